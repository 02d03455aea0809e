/* Work on arrays that is a function in C, not a kernel: on the CPU the work itself, and on a GPU
   the calls that give it to one of NVIDIA's libraries. It takes its place on the current stream as
   a launch does, so it may run later, on another thread, or many times in a graph. It must
   therefore call no array function, and leave whatever it finds out in an array. */
#ifndef TW_ARRAY_ROUTINE_H
#define TW_ARRAY_ROUTINE_H

#include "array/array.h"
#include "array/vendor.h"

#define TW_ROUTINE_ARRAYS 12

typedef struct tw_routine {
    /* `site` is NULL on the CPU. Its failure is the stream's. */
    tw_status (*run)(const void *data, const tw_vendor_site *site);
    tw_vendor *vendor; /* on a GPU: the library that it calls, which must be open */
} tw_routine;

typedef struct tw_routine_call {
    const tw_routine *routine; /* static */
    const char *name;          /* a literal, for the profiler */
    double flops;              /* likewise; 0 if unknown */
    int device;
    const void *data; /* copied if the call is put off, so it may not point to the stack */
    size_t size;
    /* Both or neither. They count a copy's hold on what the data points to, such as a plan. */
    void (*retain)(const void *data);
    void (*release)(const void *data);
    /* The memory that it uses, which is kept for it. Any may be NULL. */
    const tw_array *reads[TW_ROUTINE_ARRAYS];
    const tw_array *writes[TW_ROUTINE_ARRAYS];
    bool is_brief; /* under about 100 microseconds, so the host need not give up its lock */
} tw_routine_call;

tw_status tw_routine_submit(const tw_routine_call *call);

#endif
