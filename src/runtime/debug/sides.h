/* What interpreted and compared launches share: a call, prepared for the CPU and for a GPU. */
#ifndef TW_RUNTIME_DEBUG_SIDES_H
#define TW_RUNTIME_DEBUG_SIDES_H

#include "runtime/debug/mirror.h"
#include "runtime/debug/survey.h"
#include "runtime/destination.h"

typedef struct tw_side {
    tw_destination destination;
    tw_frame frame;
    tw_variant *variant;
} tw_side;

/* Too large for a stack. Starts zeroed. */
typedef struct tw_debugged {
    tw_kernel *kernel;
    const tw_call *call;
    tw_call quiet; /* the same, for use between its `before_wait` and `after_wait` */
    int32_t grid[3];
    tw_matched matched;
    tw_key key;
    tw_destination home; /* where it would run without either mode */
    tw_side cpu;
    tw_side gpu;
    tw_survey survey;
    tw_mirror before;
    tw_mirror copy;
    tw_mirror after;
} tw_debugged;

/* Finds the variant for the side's destination. */
tw_status tw_side_compile(tw_debugged *w, tw_side *side);
/* Runs it, within tw_debugged_wait_for. The frame is its own or a mirror's, and is left as it is.
 */
tw_status tw_side_run(const tw_debugged *w, const tw_side *side, const tw_frame *frame);

/* These give the end of a sentence, or NULL if there is no obstacle. The second needs the survey.
 */
const char *tw_debugged_why_no_wait(const tw_debugged *w);
const char *tw_debugged_why_no_copy(const tw_debugged *w);
/* Waits for all the work so far on the launch's memory and on its streams. */
tw_status tw_debugged_settle(const tw_debugged *w);
/* Does `work` once that is settled, and without the host's lock. */
tw_status tw_debugged_wait_for(tw_debugged *w, tw_status (*work)(tw_debugged *w));

#endif
