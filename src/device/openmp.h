/* PyTorch's OpenMP runtime. Its threads spin after each of PyTorch's operations, so any other
   threads would have to fight them for the processors. */
#ifndef TW_DEVICE_OPENMP_H
#define TW_DEVICE_OPENMP_H

typedef struct tw_openmp {
    void (*parallel)(void (*run)(void *), void *data, unsigned threads, unsigned flags);
    int (*thread_count)(void);
    int (*thread_number)(void);
    int (*in_parallel)(void);
} tw_openmp;

/* NULL while PyTorch is not loaded. After a fork, `parallel` must not be called. */
const tw_openmp *tw_openmp_find(void);

#endif
