/* Devices, and the programs loaded onto them. Any thread may make any call. */
#ifndef TW_DEVICE_DEVICE_H
#define TW_DEVICE_DEVICE_H

#include "device/image.h"

#include <stdatomic.h>

typedef struct tw_program tw_program;

/* Which GPU a launch goes to, and on which of its streams. */
typedef struct tw_placement {
    struct tw_gpu *gpu;
    void *stream;
} tw_placement;

/* The addresses that a kernel may reach through one pointer. */
typedef struct tw_reach {
    uintptr_t begin;
    uintptr_t end;
    uint16_t slot;
    uint16_t parameter;
    uint16_t device;
    bool read_only;
} tw_reach;

static inline bool tw_reach_is_known(const tw_reach *reach)
{
    return reach->end != UINTPTR_MAX;
}

/* Devices are static, and never freed. Call them through the functions below. */
typedef struct tw_device {
    const char *name;
    /* Sets `program->state`. */
    tw_status (*load)(tw_program *program, const void *code, size_t code_size);
    void (*unload)(tw_program *program);
    /* The next two never see an empty grid. */
    bool (*is_brief)(const tw_program *program, const int32_t grid[3]);
    tw_status (*launch)(tw_program *program, const int32_t grid[3], const uint64_t *arguments,
                        const tw_placement *place);
} tw_device;

struct tw_program {
    const tw_device *device;
    tw_image image; /* the program's own copy, without the code */
    void *state;    /* the device's */
    atomic_size_t references;
    /* The profiler's, and NULL for a program that was compiled ahead of time. */
    struct tw_program_origin *origin;
    void (*free_origin)(struct tw_program_origin *origin);
};

const tw_device *tw_cpu_device(void);
/* Stands for every NVIDIA GPU. Loading a program onto it needs no driver. */
const tw_device *tw_cuda_device(void);
/* How many threads, the caller included, a long launch from this thread would use now. */
int tw_cpu_thread_count(void);

/* Keeps nothing of `image`. The caller owns the one reference to `*program`. */
tw_status tw_program_load(const tw_device *device, const tw_image *image, tw_program **program);
/* Returns `program`. */
tw_program *tw_program_retain(tw_program *program);
/* Accepts NULL. */
void tw_program_release(tw_program *program);

/* Refuses a grid that is negative or too large. */
tw_status tw_grid_read(const int64_t sizes[3], int32_t grid[3]);
/* Whether this launch should return within about a hundred microseconds, so that a caller need not
   give up its own locks for it. False whenever that is unknown. */
bool tw_program_is_brief(const tw_program *program, const int32_t grid[3]);
/* Runs the grid on the CPU, with one slot in `arguments` for each of the image's parameters. An
   empty grid does nothing and a negative one is TW_ERROR_VALUE. A failed assertion is
   TW_ERROR_FAULT. The caller holds a reference throughout. */
tw_status tw_program_launch(tw_program *program, const int32_t grid[3], const uint64_t *arguments);
/* The same on any device. A GPU needs a `place`, and may return before the grid has run. */
tw_status tw_program_launch_at(tw_program *program, const int32_t grid[3],
                               const uint64_t *arguments, const tw_placement *place);

/* An image as one blob that is the same on every machine. The caller frees `*blob`. */
tw_status tw_image_serialise(const tw_image *image, void **blob, size_t *size);
/* `*image` borrows from `blob`, which needs no alignment. A blob that is damaged (it carries a
   checksum) or of another version is TW_ERROR_VALUE. */
tw_status tw_image_deserialise(const void *blob, size_t size, tw_image *image);

#endif
