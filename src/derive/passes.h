/* The steps of tw_derive, in order. */
#ifndef TW_DERIVE_PASSES_H
#define TW_DERIVE_PASSES_H

#include "derive/activity.h"

/* Turns maps of floats, and their reductions and scans by users' functions, into ops on tiles. */
tw_function *tw_derive_spell_lanes(tw_compiler *c, const tw_function *kernel);
/* Has branches and loops carry offsets in place of pointers that may have a shadow. */
tw_function *tw_derive_root_pointers(tw_compiler *c, const tw_function *kernel,
                                     const tw_derive_request *request);

tw_function *tw_derive_forward(const tw_activity *activity, const tw_function *kernel);
tw_function *tw_derive_survey(const tw_activity *activity, const tw_function *kernel);
tw_function *tw_derive_reverse(const tw_activity *activity, const tw_function *kernel);

#endif
