/* Derivatives of programs over arrays. A tape follows the arrays that it is told to trace through
   all that its thread does, the caller's own kernels included:

       tw_tape_start(TW_REVERSE_MODE, &tape);
       tw_tape_trace(tape, x, NULL, &traced);
       tw_array_sum(TW_APPLY(TW_ARRAY_SQUARE, tw_of(traced)), NULL, &total);
       tw_tape_stop(tape);
       tw_tape_pull_back(tape, 1, &total, &one, 1, &gradient);

   Until it stops, a block of memory that a traced value is written to is traced whole. What has no
   derivative refuses such a block with TW_ERROR_VALUE: reading it out, waiting for it, lending it,
   and any work from another thread. docs/derivatives.md lists what has one. */
#ifndef TILEWRIGHT_TAPE_H
#define TILEWRIGHT_TAPE_H

#include <tilewright/array.h>
#include <tilewright/derivative.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tw_tape tw_tape;

/* A thread runs one tape at a time. Only that thread may use the tape until it has stopped. The
   handles that a host gave to the kernels that are launched meanwhile must outlive it. */
TW_API tw_status tw_tape_start(tw_derivative_mode mode, tw_tape **tape);
/* Traced arrays become ordinary ones. A tape that has stopped already is left as it is. */
TW_API tw_status tw_tape_stop(tw_tape *tape);
/* Stops it first. Accepts NULL. */
TW_API void tw_tape_free(tw_tape *tape);

/* Gives a traced, row-major copy of an array of real floats. `tangent` has the array's shape in
   forward mode, and is NULL in reverse mode. */
TW_API tw_status tw_tape_trace(tw_tape *tape, const tw_array *array, const tw_array *tangent,
                               tw_array **traced);

/* In forward mode, before the tape stops: a copy of the tangent of any array of real floats. */
TW_API tw_status tw_tape_tangent(tw_tape *tape, const tw_array *array, tw_array **tangent);

/* In reverse mode, after the tape has stopped, and as often as wanted. Each cotangent has its
   output's shape, and belongs to what that held when the tape stopped. `gradients` receives an
   array for each call of tw_tape_trace, in order, and `gradient_count` is the room in it. */
TW_API tw_status tw_tape_pull_back(const tw_tape *tape, size_t count,
                                   const tw_array *const *outputs,
                                   const tw_array *const *cotangents, size_t gradient_count,
                                   tw_array **gradients);

/* A row-major copy that this thread's tape, if it has one, takes for a constant. */
TW_API tw_status tw_array_stop_gradient(const tw_array *array, tw_array **result);

/* For a binding that is about to give out a block's address without tw_memory_wait or
   tw_memory_hand_over. As they do, it refuses a traced block, and keeps tapes from tracing this. */
TW_API tw_status tw_memory_lend(tw_memory *memory);

#ifdef __cplusplus
}
#endif
#endif
