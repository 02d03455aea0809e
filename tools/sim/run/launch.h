/* Runs one grid to its end. This is all that the driver knows of running kernels. */
#ifndef TW_SIM_LAUNCH_H
#define TW_SIM_LAUNCH_H

#include "ptx/module.h"
#include "run/errors.h"
#include "simulator.h"

/* Memory that kernels can address. */
typedef struct sim_region {
    uint64_t address;
    uint64_t size;
    uint8_t *bytes;
    bool is_read_only;
} sim_region;

/* No host address reaches these, so a device's pointer is of no use on the host. */
#define SIM_DEVICE_ADDRESSES ((uint64_t)1 << 52)
#define SIM_SHARED_WINDOW ((uint64_t)1 << 53)
#define SIM_LOCAL_WINDOW ((uint64_t)1 << 54)
#define SIM_PARAMETER_WINDOW ((uint64_t)1 << 55)

typedef struct sim_settings {
    uint32_t waived; /* a bit for each sim_rule */
    uint64_t seed;
    char faulty[32]; /* how the instructions that err begin; empty for none */
    uint64_t patience;
    void (*print)(const char *text, size_t size, void *data);
    void *print_data;
} sim_settings;

typedef struct sim_request {
    const sim_function *kernel;
    const sim_chip *chip;
    int multiprocessors;
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t dynamic_shared_bytes;
    uint8_t *parameters;
    sim_settings settings;

    /* Finds the driver's allocation at an address, or else the nearest one below it. */
    bool (*find_allocation)(const void *owner, uint64_t address, sim_region *region);
    const void *owner;
    tw_sim_range *lent;
    size_t lent_count;
    bool has_unknown_pointers;
} sim_request;

/* Adds to the counts. Fills in the report unless it succeeds. */
CUresult sim_request_run(const sim_request *request, tw_sim_counts *counts, tw_sim_report *report);

#endif
