/* What the debugging modes need to know of a variant, read from its IR. */
#ifndef TW_RUNTIME_DEBUG_SURVEY_H
#define TW_RUNTIME_DEBUG_SURVEY_H

#include "runtime/kernel.h"

typedef struct tw_surveyed_argument {
    const char *name;
    tw_dtype element;
    /* The relative difference between devices that the arithmetic behind its stores may make. */
    double tolerance;
    TW_LIST(const tw_loc *) writes; /* one for each line */
} tw_surveyed_argument;

/* Starts zeroed. The caller frees the arena whatever the outcome. */
typedef struct tw_survey {
    tw_compiler arena;
    tw_surveyed_argument *arguments; /* by slot */
    bool makes_pointers;             /* so it may reach more than its arguments do */
    bool has_breakpoint;
} tw_survey;

tw_status tw_survey_take(tw_survey *survey, const tw_variant *variant);

#endif
