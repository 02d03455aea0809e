/* Moving registers to and from the bytes of an access. */
#ifndef TW_SIM_TRANSFER_H
#define TW_SIM_TRANSFER_H

#include "run/memory.h"

/* The step's inputs from `first` on become consecutive elements of `size` bytes. */
void sim_access_take_inputs(sim_access *access, int first, int count, int size);
/* And the other way, to all of its outputs. */
void sim_access_give_outputs(const sim_access *access, int size);

/* What an atomic operation leaves in memory that held `old`. */
uint64_t sim_atomic_result(const sim_spelling *s, uint64_t old, uint64_t b, uint64_t c,
                           bool is_global);

#endif
