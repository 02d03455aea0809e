/* Stands for a kernel compiled ahead of time: program x squares the x'th 2 by 2 matrix. */
#include "device/cpu_abi.h"

tw_cpu_entry tw_entry;

void tw_entry(const uint64_t *arguments, tw_cpu_context *context, void *scratch, int64_t x_begin,
              int64_t x_end, int64_t y, int64_t z)
{
    (void)y;
    (void)z;
    for (int64_t x = x_begin; x < x_end; x++) {
        float *data = (float *)(uintptr_t)arguments[0] + 4 * x;
        tw_matrix matrix = {data, TW_F32, 2, 1, 2, 2, TW_LIVES_FOR_CALL};
        tw_cpu_dot(context, &(tw_product){matrix, matrix, NULL, scratch, 2, 2, 2});
        tw_cpu_copy(data, scratch, 4 * sizeof *data);
    }
}
