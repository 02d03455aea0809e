/* Sorts a launch's pointers into alias groups. The back end reorders accesses between groups, so
   two pointers share one whenever they may reach the same byte and either may be stored through. */
#ifndef TW_RUNTIME_ALIAS_H
#define TW_RUNTIME_ALIAS_H

#include "device/image.h"
#include "runtime/frame.h"

/* Names each pointer's group after its first member. With NULL for `uses`, which has an entry for
   each slot, every pointer counts as written. */
void tw_alias_groups(const tw_frame *frame, const tw_image_parameter *uses, uint16_t *groups);

#endif
