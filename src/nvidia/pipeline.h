/* Runs a loop's loads some trips ahead, as asynchronous copies into slots of shared memory. */
#ifndef TW_NVIDIA_PIPELINE_H
#define TW_NVIDIA_PIPELINE_H

#include "nvidia/emit.h"

typedef struct tw_pipeline tw_pipeline;

/* Pairs of a variable and what it holds in the next trip. */
typedef struct tw_updates {
    TW_LIST(tw_reg *) variables;
    TW_LIST(tw_reg *) values;
} tw_updates;

/* Starts the copies for the first trips. NULL if the loop has no load to run ahead. */
tw_pipeline *tw_pipeline_start(tw_generator *g, const tw_op *loop, tw_reg *trips);
/* First in a trip: waits for its tiles, and starts the copies for a later one. `remaining` counts
   this trip too. Leaves the body's arguments to be bound. */
void tw_pipeline_step(tw_generator *g, tw_pipeline *pipeline, tw_reg *remaining,
                      tw_updates *updates);
/* If the op is one of the pipeline's loads, binds its result. */
bool tw_pipeline_supplies(tw_generator *g, const tw_pipeline *pipeline, const tw_op *op);
int tw_pipeline_bytes(const tw_pipeline *pipeline);

/* control.c */

/* Keeps what is computed from the variables from moving out of the current block. */
void tw_gen_mark_changing(tw_generator *g, const tw_tile *variables);
void tw_updates_add(tw_generator *g, tw_updates *updates, const tw_tile *variables,
                    const tw_tile *next);

#endif
