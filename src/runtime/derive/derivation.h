/* One launch of a derivative, which may take several of its stages and some chores. */
#ifndef TW_RUNTIME_DERIVE_DERIVATION_H
#define TW_RUNTIME_DERIVE_DERIVATION_H

#include "runtime/derive/derivative.h"
#include "runtime/derive/leaves.h"
#include "runtime/destination.h"

/* What a survey has shown of one region. */
typedef struct tw_region_use {
    int64_t first; /* the elements touched lie from here up to `end` */
    int64_t end;
    int64_t accesses;
    int64_t stores;
    bool is_marked;
    bool has_clash;
    bool repeats_access;
    bool repeats_store;
} tw_region_use;

/* A stretch of memory that one or more shadows reach. */
typedef struct tw_shadow_region {
    tw_arg whole; /* points to its first element */
    uintptr_t begin;
    uintptr_t end;
    tw_dtype dtype;
    int group; /* of the buffer that it is the shadow of */
    bool is_read_only;
    bool is_of_written; /* the kernel writes to what it is the shadow of */
    tw_region_use use;
    tw_memory *stand_in; /* marks, the workers' copies, or one writable copy */
    int64_t spacing;     /* between the workers' copies; 0 if they have none */
} tw_shadow_region;

typedef struct tw_shadow {
    int region;     /* -1 if it is in none */
    int64_t offset; /* in elements, from its region's first */
} tw_shadow;

typedef struct tw_derivation {
    tw_kernel *kernel;
    const tw_call *call;
    const int32_t *grid;
    const tw_variant *original;
    bool is_on_cpu;
    int device; /* to allocate on */
    tw_compiler arena;

    tw_shadow *shadows; /* by slot */
    tw_shadow_region *regions;
    int region_count;
    bool has_unknown_extent;
    int64_t programs;
    int64_t workers;
    int64_t tape_bytes; /* for each worker */
    tw_memory *workspace;
    tw_arg *lists[TW_HIDDEN_COUNT];
    tw_arg hidden[TW_HIDDEN_COUNT];
    tw_variant *variant; /* of the stage that was last prepared */
    tw_destination destination;

    /* These are large, and do not start as zeros. */
    tw_derive_plan plan;
    tw_leaves leaves;
    tw_matched matched;
    tw_frame frame;
} tw_derivation;

/* These run under the arena's guard, and raise what fails. Memory that they allocate is the job's
   at once. */

/* derivation.c */
void tw_derivation_require(tw_derivation *job, tw_status status);
tw_arg tw_derivation_allocate(tw_derivation *job, tw_memory **memory, tw_dtype dtype,
                              int64_t count);
void tw_derivation_release_memory(tw_derivation *job);
tw_arg tw_arg_of_block(tw_memory *memory, tw_dtype dtype);
/* The same buffer, from so many elements further on. */
tw_arg tw_arg_moved(tw_arg buffer, int64_t elements);
/* Finds the variant for a stage. A region's stand-in is a survey's aide, and else its shadow. */
void tw_derivation_prepare(tw_derivation *job, tw_derive_stage stage);
bool tw_derivation_writes_parameter(const tw_derivation *job, int parameter);
void tw_derivation_launch(tw_derivation *job, const int32_t grid[3]);
/* `args` lacks the last two: the count of elements, and the block's size. */
void tw_derivation_chore(tw_derivation *job, tw_chore chore, const tw_arg *args, int count,
                         int64_t elements);

/* regions.c: checks the shadows, and finds their regions. */
void tw_derivation_find_regions(tw_derivation *job);
static inline int64_t tw_region_length(const tw_shadow_region *region)
{
    return (int64_t)((region->end - region->begin) / tw_dtype_size(region->dtype));
}

/* survey.c: sets `tape_bytes`, and the regions' uses if it is asked to mark and can. */
void tw_derivation_survey(tw_derivation *job, const uint64_t *slots, bool marks);

#endif
