/* What the stand-in libcuda offers beyond the driver's API. Private to this project: it may change
   in any release. Calls that return int give a CUresult.

   As on a GPU, work on a stream runs later: when something waits for it. A kernel's fault is
   returned by the call that waited, and by later calls in its context. */
#ifndef TW_SIM_SIMULATOR_H
#define TW_SIM_SIMULATOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <tilewright/types.h>

/* A field left zero takes its value from the variable named beside it, or else its default. */
typedef struct tw_sim_machine {
    const char *chips;     /* one for each device, as in "sm_80,sm_121"; TILEWRIGHT_SIM_CHIPS */
    uint64_t memory_bytes; /* of each device; TILEWRIGHT_SIM_MEMORY_MB */
    int multiprocessors;   /* of each device; TILEWRIGHT_SIM_MULTIPROCESSORS */
    int ptx_version;       /* the newest that the driver compiles: 87 for 8.7; TILEWRIGHT_SIM_PTX */
    bool lacks_peer_access; /* TILEWRIGHT_SIM_NO_PEERS */
} tw_sim_machine;

/* Likewise. */
typedef struct tw_sim_options {
    /* Rules not to enforce, as in "global-race,pending-at-exit"; TILEWRIGHT_SIM_WAIVE. */
    const char *waived;
    /* If not zero, varies the order of blocks and warps, and errs as far as the manual lets
       approximate instructions err; TILEWRIGHT_SIM_SEED. */
    uint64_t seed;
    /* How many warp instructions may run with no change to global memory and no thread ending;
       TILEWRIGHT_SIM_PATIENCE. */
    uint64_t patience;
    /* Takes what kernels print, in place of standard output. It may not call the driver. */
    void (*print)(const char *text, size_t size, void *data);
    void *print_data;
} tw_sim_options;

/* Host memory that a kernel may use in place. */
typedef struct tw_sim_range {
    uint64_t address;
    uint64_t size;
    bool is_read_only;
} tw_sim_range;

typedef struct tw_sim_report {
    char rule[32];
    char message[2048]; /* complete: it repeats the fields below */
    int ptx_line;       /* 0 if no line is at fault */
    int source_line;    /* from .loc, or 0 */
    uint32_t block[3];
    uint32_t thread[3];
} tw_sim_report;

/* Instructions and requests count once for a warp. */
typedef struct tw_sim_counts {
    uint64_t launches;
    uint64_t instructions;
    uint64_t global_requests;
    uint64_t global_load_sectors; /* of 32 bytes, distinct within a request */
    uint64_t global_store_sectors;
    uint64_t global_atomic_sectors;
    uint64_t shared_requests;
    uint64_t shared_passes;
    uint64_t bank_conflicts; /* the passes beyond those that the access's width needs */
    uint64_t barriers;       /* once for all the warps that meet */
    uint64_t matrix_instructions;
    uint64_t matrix_multiply_adds;
    uint64_t async_copy_bytes;
    uint64_t most_bytes_in_flight; /* to one block's shared memory, at any wait for some of them */
} tw_sim_counts;

/* Copies that have run, by their way. */
typedef struct tw_sim_traffic {
    uint64_t uploads;
    uint64_t downloads;
    uint64_t local_copies;
    uint64_t direct_peer_copies;
    uint64_t staged_peer_copies; /* which a driver takes through the host, for want of access */
    uint64_t hints;              /* prefetches and advice */
} tw_sim_traffic;

/* Destroys all that the driver holds and forgets cuInit and the options. Takes NULL. */
TW_API int tw_sim_reset(const tw_sim_machine *machine);
/* For the launches that are submitted from now on. Takes NULL. */
TW_API int tw_sim_set_options(const tw_sim_options *options);
/* For the next launch that the calling thread makes, whether or not it succeeds; copies the ranges.
   Besides the driver's own allocations, the kernel reaches these ranges, which may overlap. With
   `has_unknown_pointers` it also reaches all else that the process has mapped. */
TW_API int tw_sim_lend_host_memory(const tw_sim_range *ranges, size_t count,
                                   bool has_unknown_pointers);
/* Until it is called with NULL, the calling thread loads this PTX in place of any module. Borrows
   the text. This lets a test run altered code under a launch that it does not control. */
TW_API void tw_sim_substitute_ptx(const char *ptx);
/* Why the latest module, launch or kernel failed. False if none has since the last call. */
TW_API bool tw_sim_take_report(tw_sim_report *report);
/* The totals of what has run since the last call. */
TW_API void tw_sim_take_counts(tw_sim_counts *counts);
TW_API void tw_sim_take_traffic(tw_sim_traffic *traffic);
/* Makes contexts usable again after a kernel's fault, which on a GPU only a reset does. */
TW_API void tw_sim_clear_faults(void);
/* Where the host keeps the byte at this address. NULL if none of the driver's allocations has it.
 */
TW_API void *tw_sim_host_address(uint64_t address);

#endif
