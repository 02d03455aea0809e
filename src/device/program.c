/* What programs on every device share: ownership, and the checks on a grid. */
#include "base/status.h"
#include "device/device.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* One allocation holds the program, its parameters and its name. */
static tw_program *program_create(const tw_device *device, const tw_image *image)
{
    const char *name = image->name ? image->name : "";
    size_t name_size = strlen(name) + 1;
    size_t parameters_size = (size_t)image->parameter_count * sizeof(tw_image_parameter);
    tw_program *program = calloc(1, sizeof *program + parameters_size + name_size);
    if (!program)
        return NULL;
    char *tail = (char *)(program + 1);
    if (parameters_size > 0)
        memcpy(tail, image->parameters, parameters_size);
    memcpy(tail + parameters_size, name, name_size);

    program->device = device;
    program->image = *image;
    program->image.parameters = (const tw_image_parameter *)tail;
    program->image.name = tail + parameters_size;
    program->image.code = NULL;
    program->image.code_size = 0;
    atomic_init(&program->references, 1);
    return program;
}

tw_status tw_program_load(const tw_device *device, const tw_image *image, tw_program **program)
{
    *program = NULL;
    if (image->parameter_count < 0)
        return tw_fail(TW_ERROR_VALUE, "an image cannot have %d parameters",
                       image->parameter_count);
    tw_program *created = program_create(device, image);
    if (!created)
        return tw_fail_memory();
    tw_status status = device->load(created, image->code, image->code_size);
    if (status != TW_OK) {
        free(created);
        return status;
    }
    *program = created;
    return TW_OK;
}

tw_program *tw_program_retain(tw_program *program)
{
    atomic_fetch_add_explicit(&program->references, 1, memory_order_relaxed);
    return program;
}

void tw_program_release(tw_program *program)
{
    if (!program || atomic_fetch_sub(&program->references, 1) != 1)
        return;
    program->device->unload(program);
    if (program->origin)
        program->free_origin(program->origin);
    free(program);
}

tw_status tw_grid_read(const int64_t sizes[3], int32_t grid[3])
{
    for (int axis = 0; axis < 3; axis++) {
        if (sizes[axis] < 0 || sizes[axis] > INT32_MAX)
            return tw_fail(TW_ERROR_VALUE,
                           "the grid has %" PRId64 " programs on axis %d; each axis takes from 0 "
                           "to %d",
                           sizes[axis], axis, INT32_MAX);
        grid[axis] = (int32_t)sizes[axis];
    }
    int64_t total = 0;
    if (__builtin_mul_overflow((int64_t)grid[0] * grid[1], (int64_t)grid[2], &total))
        return tw_fail(TW_ERROR_VALUE, "the grid has more than 2^63 - 1 programs in all");
    return TW_OK;
}

static bool has_programs(const int32_t grid[3])
{
    return grid[0] > 0 && grid[1] > 0 && grid[2] > 0;
}

bool tw_program_is_brief(const tw_program *program, const int32_t grid[3])
{
    return !has_programs(grid) || program->device->is_brief(program, grid);
}

tw_status tw_program_launch(tw_program *program, const int32_t grid[3], const uint64_t *arguments)
{
    return tw_program_launch_at(program, grid, arguments, NULL);
}

tw_status tw_program_launch_at(tw_program *program, const int32_t grid[3],
                               const uint64_t *arguments, const tw_placement *place)
{
    if (has_programs(grid))
        return program->device->launch(program, grid, arguments, place);
    if (grid[0] < 0 || grid[1] < 0 || grid[2] < 0)
        return tw_fail(TW_ERROR_VALUE, "the grid is (%d, %d, %d); no size may be negative", grid[0],
                       grid[1], grid[2]);
    return TW_OK;
}
