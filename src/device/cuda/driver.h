/* NVIDIA's driver, or the simulator that stands in for it. Each is opened at most once, and never
   closed. Opening one creates no context. */
#ifndef TW_DEVICE_CUDA_DRIVER_H
#define TW_DEVICE_CUDA_DRIVER_H

#include "base/status.h"
#include "device/cuda/api.h"
#include "sim/simulator.h"

#include <stdatomic.h>

enum {
    TW_MAX_GPUS = 64
};

typedef struct tw_gpu {
    const struct tw_cuda_driver *driver;
    int ordinal;
    int handle;
    int capability; /* 80 for 8.0 */
    int processors;
    int shared_bytes; /* the most that a block may have */
    int registers;    /* likewise */
    size_t memory_bytes;
    char name[128];
    char chip[16];                  /* "sm_80" */
    _Atomic(tw_cu_context) context; /* the primary one, retained on first use */
    _Atomic(struct tw_fault_records *) faults;
    _Atomic(tw_cu_address) workspace; /* for tensor maps; 0 until a kernel needs it */
    atomic_uint resets;               /* each destroys all that the context held */
    /* The chip's features that have had their self-check, and those that failed it. */
    atomic_uint paths_checked;
    atomic_uint paths_wrong;
    atomic_uint too_new; /* for its driver and every ptxas; known before any path is checked */
    /* A bit for each other GPU. */
    _Atomic uint64_t peers_asked;
    _Atomic uint64_t peers_reached;
} tw_gpu;

/* All NULL in NVIDIA's own driver. */
typedef struct tw_simulator_api {
    __typeof__(tw_sim_reset) *reset;
    __typeof__(tw_sim_lend_host_memory) *lend_host_memory;
    __typeof__(tw_sim_take_report) *take_report;
    __typeof__(tw_sim_clear_faults) *clear_faults;
} tw_simulator_api;

typedef struct tw_cuda_driver {
    tw_cuda_api api;
    tw_simulator_api simulator;
    bool is_private; /* only we use it, and we wait for every launch */
    int version;     /* 12080 for CUDA 12.8 */
    int gpu_count;
    tw_gpu *gpus;
} tw_cuda_driver;

/* The system's libcuda. A failure says what was searched for, and is the same ever after. */
tw_status tw_cuda_driver_open(const tw_cuda_driver **driver);
/* Whether anything in this process has loaded the system's libcuda. */
bool tw_cuda_driver_is_loaded(void);
/* The simulator that was installed with us. The first call to succeed gives it its `chips`, one for
   each device, as in "sm_80,sm_121". */
tw_status tw_cuda_simulator_open(const char *chips, const tw_cuda_driver **driver);

/* TW_OK for success. Otherwise fails with "cannot", the deed, and the driver's reason. */
tw_status tw_cuda_check(const tw_cuda_driver *driver, tw_cu_result result, const char *deed, ...)
    TW_PRINTF(3, 4);

#endif
