#include "ops/tables.h"

const sim_form *const sim_form_tables[] = {
    sim_integer_forms,
    sim_bit_forms,
    sim_move_forms,
    sim_comparison_forms,
    sim_float_forms,
    sim_narrow_float_forms,
    sim_approximate_forms,
    sim_conversion_forms,
    sim_transfer_forms,
    sim_atomic_forms,
    sim_async_copy_forms,
    sim_mbarrier_forms,
    sim_bulk_copy_forms,
    sim_box_copy_forms,
    sim_tensor_map_forms,
    sim_register_pool_forms,
    sim_collective_forms,
    sim_synchronisation_forms,
    sim_control_forms,
    sim_matrix_forms,
    sim_warpgroup_forms,
    sim_matrix_move_forms,
    sim_scaled_matrix_forms,
    sim_tensor_core_forms,
    sim_tensor_move_forms,
    sim_tensor_product_forms,
    NULL,
};

void sim_do_nothing(const sim_step *step)
{
    (void)step;
}
