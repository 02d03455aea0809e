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

/* As many as the loop asks for and may have. */
int tw_pipeline_stages(const tw_generator *g, const tw_op *loop);
/* Starts the copies for the first trips. NULL if the loop has no load to run ahead. */
tw_pipeline *tw_pipeline_start(tw_generator *g, const tw_op *loop, tw_reg *trips);
/* These go first and last in a trip. The first waits for the trip's tiles, and one of them starts
   the copies for a later trip, which unbinds the body's values. `remaining` counts this trip too.
 */
void tw_pipeline_begin_trip(tw_generator *g, tw_pipeline *pipeline, const tw_tile *variables,
                            tw_reg *remaining, tw_updates *updates);
void tw_pipeline_end_trip(tw_generator *g, tw_pipeline *pipeline, tw_reg *remaining,
                          tw_updates *updates);
/* After the last trip: waits for the products that are still in flight. */
void tw_pipeline_finish(tw_generator *g, const tw_pipeline *pipeline);
/* If the op is one of the pipeline's loads, binds its result. */
bool tw_pipeline_supplies(tw_generator *g, const tw_pipeline *pipeline, const tw_op *op);
/* The shared memory that is free again after the loop. */
int tw_pipeline_bytes(const tw_pipeline *pipeline);

/* control.c */

/* Keeps what is computed from the variables from moving out of the current block. */
void tw_gen_mark_changing(tw_generator *g, const tw_tile *variables);
void tw_updates_add(tw_generator *g, tw_updates *updates, const tw_tile *variables,
                    const tw_tile *next);

#endif
