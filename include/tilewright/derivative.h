/* Derivatives of kernels. docs/derivatives.md says what can be differentiated. */
#ifndef TILEWRIGHT_DERIVATIVE_H
#define TILEWRIGHT_DERIVATIVE_H

#include <tilewright/kernel.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum tw_derivative_mode {
    TW_FORWARD_MODE,
    TW_REVERSE_MODE
} tw_derivative_mode;

/* Gives a kernel's derivative, to be run by tw_kernel_launch or tw_kernel_call on the same grid.
   The caller owns a reference in `*derived`, which keeps `kernel` alive. Asking again is cheap.

   It takes the kernel's arguments and options, and a *shadow* for each parameter: by position
   after all the parameters, or under the name "x.shadow" for the parameter "x". A shadow that is
   missing or TW_ARG_NONE marks a constant. A tuple's shadow is a tuple.

   A float buffer's shadow is a buffer of fp16, bf16, fp32 or fp64 on the same device. Element i of
   one belongs to element i of the other, for any i that the kernel reaches, so shadows must overlap
   just where their buffers do.

   Forward mode does all that the kernel does, and wherever it writes a value it writes the value's
   tangent to the shadow. A float scalar's shadow is its tangent.

   Reverse mode needs each buffer that the kernel reads to hold what it held BEFORE the launch. It
   may overwrite the buffers that the kernel both reads and writes, and changes no others. On entry
   a shadow holds the gradient with respect to its buffer's contents after the launch, and on exit
   with respect to those before it: so an input's is added to, and an output's becomes zero where it
   was stored to. An output's shadow may be read-only, which is faster, and is then left as it is.
   Outputs that have extents and do not overlap may share such a shadow.
   A float scalar's shadow is a buffer of one element, which is added to. */
TW_API tw_status tw_kernel_derive(tw_kernel *kernel, tw_derivative_mode mode, tw_kernel **derived);

/* Shows `visit` each run-time buffer among the call's arguments, and whether the launch may read or
   write through it. `parameter` is the index of the parameter that holds it, alone or in a tuple.
   Compiles the variant if need be, and launches nothing. */
TW_API tw_status tw_kernel_uses(tw_kernel *kernel, const tw_call *call,
                                void (*visit)(void *data, size_t parameter, const tw_arg *buffer,
                                              bool is_read, bool is_written),
                                void *data);

#ifdef __cplusplus
}
#endif
#endif
