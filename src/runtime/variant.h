/* Finds the variant for a launch, and compiles it if there is none. A hit allocates nothing and
   writes no shared memory. Threads that miss together all compile, and one result is kept. */
#ifndef TW_RUNTIME_VARIANT_H
#define TW_RUNTIME_VARIANT_H

#include "runtime/frame.h"

tw_status tw_family_get(tw_kernel *kernel, const tw_key *key, tw_family **family);
/* Frees the families below it too. Accepts NULL. */
void tw_family_free(tw_family *family);

/* What the compiler is asked, for a launch and ahead of time alike. */
tw_front_request tw_family_request(const tw_family *family, const tw_binding *bindings);
tw_compile_options tw_family_options(const tw_family *family);
/* "cpu", or the chip's name. */
void tw_family_target(const tw_family *family, char name[TW_CHIP_NAME_SIZE]);

/* `distrusted` are features of the chip that the code may not use. */
tw_status tw_variant_get_without(tw_family *family, const tw_frame *frame, unsigned distrusted,
                                 tw_variant **variant);

static inline tw_status tw_variant_get(tw_family *family, const tw_frame *frame,
                                       tw_variant **variant)
{
    return tw_variant_get_without(family, frame, 0, variant);
}

#endif
