/* Decides what is compiled in and what is passed at run time. Allocates nothing. */
#ifndef TW_RUNTIME_SPECIALISE_H
#define TW_RUNTIME_SPECIALISE_H

#include "runtime/frame.h"
#include "runtime/match.h"

/* With `types_are_values`, a type given for a run-time parameter stands for a value of that type.
   `gpu` is NULL for the CPU. */
tw_status tw_specialise(const tw_kernel *kernel, const tw_matched *matched, bool types_are_values,
                        const tw_gpu_options *gpu, tw_key *key, tw_frame *frame);

/* Fills the frame for a family whose key is already decided. */
tw_status tw_specialise_as(const tw_family *family, const tw_call *call, tw_frame *frame);

#endif
