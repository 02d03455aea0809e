/* The devices that kernels run on. Those after the CPU are NVIDIA GPUs, whose driver is opened when
   first needed. Only launching and waiting create a context: the GPU's primary one, which CUDA's
   runtime also uses, so its memory and streams serve as they are. */
#ifndef TILEWRIGHT_DEVICE_H
#define TILEWRIGHT_DEVICE_H

#include <tilewright/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The CPU included, so 1 if there is no working driver. tw_device_describe then says why. */
TW_API int tw_device_count(void);

/* The strings last as long as the process. */
typedef struct tw_device_info {
    size_t size;        /* sizeof(tw_device_info), set by the caller */
    const char *name;   /* for people */
    const char *target; /* as tw_target_name spells them: "sm_90" */
    int processors;     /* a GPU's multiprocessors, or the threads of a launch */
    /* The rest are 0 for the CPU. */
    int shared_bytes; /* the most that one program may have */
    int registers;    /* likewise */
    uint64_t memory_bytes;
} tw_device_info;

TW_API tw_status tw_device_describe(int device, tw_device_info *info);

/* The GPU whose memory this is, or else TW_CPU. Loads no driver that the process has not. */
TW_API int tw_device_of(const void *address);

/* Waits for the work on a CUstream, NULL being the default one, and reports its failures. */
TW_API tw_status tw_device_wait(int device, void *stream);

#ifdef __cplusplus
}
#endif
#endif
