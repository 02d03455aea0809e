/* The parts of the instruction table, and the lists of words that several of them use. */
#ifndef TW_SIM_TABLES_H
#define TW_SIM_TABLES_H

#include "run/registers.h"

#define SIM_INTEGERS "u16|u32|u64|s16|s32|s64"
#define SIM_BITS "b16|b32|b64"
#define SIM_ROUNDINGS "rn|rz|rm|rp"
#define SIM_SCOPES "cta|cluster|gpu|sys"
#define SIM_SHARED_SPACES "shared|shared::cta"
#define SIM_PREFETCH "?L2::64B|L2::128B|L2::256B"

extern const sim_form sim_integer_forms[];
extern const sim_form sim_bit_forms[];
extern const sim_form sim_move_forms[];
extern const sim_form sim_comparison_forms[];
extern const sim_form sim_float_forms[];
extern const sim_form sim_narrow_float_forms[];
extern const sim_form sim_approximate_forms[];
extern const sim_form sim_conversion_forms[];
extern const sim_form sim_transfer_forms[];
extern const sim_form sim_atomic_forms[];
extern const sim_form sim_async_copy_forms[];
extern const sim_form sim_mbarrier_forms[];
extern const sim_form sim_bulk_copy_forms[];
extern const sim_form sim_box_copy_forms[];
extern const sim_form sim_tensor_map_forms[];
extern const sim_form sim_register_pool_forms[];
extern const sim_form sim_collective_forms[];
extern const sim_form sim_synchronisation_forms[];
extern const sim_form sim_control_forms[];
extern const sim_form sim_matrix_forms[];
extern const sim_form sim_warpgroup_forms[];
extern const sim_form sim_matrix_move_forms[];
extern const sim_form sim_scaled_matrix_forms[];
extern const sim_form sim_tensor_core_forms[];
extern const sim_form sim_tensor_move_forms[];
extern const sim_form sim_tensor_product_forms[];

/* For an instruction with no effect that the simulator could show. */
void sim_do_nothing(const sim_step *step);

#endif
