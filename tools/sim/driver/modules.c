/* Loading modules from PTX, or from cubins that carry theirs. */
#include "driver/cubin.h"
#include "driver/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    JIT_INFO_LOG = 3,
    JIT_ERROR_LOG = 5 /* each followed by the option for its size */
};

typedef struct {
    sim_loaded *loaded;
    const void *image;
    int line;
    CUresult error;
} loading;

static _Thread_local const char *substitute;

void tw_sim_substitute_ptx(const char *ptx)
{
    substitute = ptx;
}

static CUresult check_chip(const sim_loaded *loaded, const void *image)
{
    const sim_chip *chip = loaded->device->chip;
    sim_target target = loaded->module->target;
    if (sim_is_cubin(image)) {
        int built_for = sim_cubin_chip(image);
        if (built_for / 10 != chip->number / 10 || built_for > chip->number)
            return sim_refuse(CUDA_ERROR_NO_BINARY_FOR_GPU, "target",
                              "a cubin for sm_%d does not run on sm_%d", built_for, chip->number);
    }
    if (!sim_chip_runs(chip, target))
        return sim_refuse(sim_is_cubin(image) ? CUDA_ERROR_NO_BINARY_FOR_GPU
                                              : CUDA_ERROR_INVALID_PTX,
                          "target", "PTX for sm_%d%.1s does not run on sm_%d", target.chip->number,
                          &target.suffix, chip->number);
    return CUDA_SUCCESS;
}

static CUresult place_variables(const sim_loaded *loaded)
{
    const sim_module *module = loaded->module;
    for (int i = 0; i < module->globals.count; i++) {
        sim_variable *variable = module->globals.items[i];
        sim_region region;
        SIM_TRY(sim_allocate(loaded->device, SIM_OF_MODULE, variable->size, &region));
        variable->address = region.address;
        memset(region.bytes, 0, region.size);
        if (variable->initial.count)
            memcpy(region.bytes, variable->initial.items, (size_t)variable->initial.count);
        /* A variable can only name those before it. */
        for (int k = 0; k < variable->relocations.count; k++) {
            const sim_relocation *relocation = &variable->relocations.items[k];
            uint64_t address = 0;
            memcpy(&address, region.bytes + relocation->offset, sizeof address);
            address += relocation->variable->address;
            memcpy(region.bytes + relocation->offset, &address, sizeof address);
        }
        sim_allocation_holding(region.address, 1)->region.is_read_only =
            variable->space == SIM_CONST;
    }
    return CUDA_SUCCESS;
}

static void describe_kernels(sim_loaded *loaded, const void *image)
{
    const sim_module *module = loaded->module;
    loaded->kernels = TW_NEW_ARRAY(&loaded->arena, sim_kernel, module->functions.count);
    for (int i = 0; i < module->functions.count; i++) {
        const sim_function *function = module->functions.items[i];
        sim_kernel *kernel = &loaded->kernels[i];
        int room = SIM_SHARED_WITHOUT_OPT_IN - (int)function->static_shared_bytes;
        *kernel = (sim_kernel){loaded, function, .dynamic_shared_limit = room > 0 ? room : 0};
        if (sim_is_cubin(image)) {
            kernel->registers = sim_cubin_read(image, function->name, SIM_CUBIN_REGISTERS);
            kernel->local_bytes = sim_cubin_read(image, function->name, SIM_CUBIN_LOCAL_BYTES);
        }
    }
}

static void read_image(tw_compiler *c, void *data)
{
    loading *job = data;
    bool is_cubin = sim_is_cubin(job->image);
    const char *text = is_cubin ? sim_cubin_ptx(c, job->image) : job->image;
    if (!text) {
        job->error = sim_refuse(CUDA_ERROR_INVALID_IMAGE, "image",
                                "the simulator runs a cubin's PTX, which only -lineinfo keeps");
        return;
    }
    int newest = is_cubin ? SIM_NEWEST_PTX : sim.ptx_version;
    job->loaded->module = sim_module_parse(c, text, newest, &job->line);
    job->error = check_chip(job->loaded, job->image);
    describe_kernels(job->loaded, job->image);
}

static CUresult build(sim_loaded *loaded, const void *image)
{
    loading job = {.loaded = loaded, .image = image};
    tw_status status = tw_compiler_run(&loaded->arena, read_image, &job);
    if (status == TW_OK)
        return job.error ? job.error : place_variables(loaded);
    if (status != TW_ERROR_COMPILE && status != TW_ERROR_VALUE)
        return sim_refuse(CUDA_ERROR_OUT_OF_MEMORY, "memory",
                          "the host has too little for this PTX");
    CUresult error =
        status == TW_ERROR_VALUE ? CUDA_ERROR_UNSUPPORTED_PTX_VERSION : CUDA_ERROR_INVALID_PTX;
    sim_refuse(error, "ptx", "line %d: %s", job.line, tw_last_error()->message);
    sim.report.ptx_line = job.line;
    return error;
}

void sim_loaded_release(sim_loaded *module)
{
    if (--module->references)
        return;
    tw_compiler_free(&module->arena);
    free(module);
}

static void unload(sim_loaded *loaded)
{
    for (int i = 0; loaded->module && i < loaded->module->globals.count; i++) {
        if (loaded->module->globals.items[i]->address)
            sim_allocation_free(loaded->module->globals.items[i]->address);
    }
    sim_set_remove(&sim.modules, loaded);
    sim_loaded_release(loaded);
}

void sim_modules_clear(const sim_device *device)
{
    for (size_t i = sim.modules.count; i-- > 0;) {
        sim_loaded *loaded = sim.modules.items[i];
        if (loaded->device == device)
            unload(loaded);
    }
}

static CUresult load(sim_loaded **module, const void *image)
{
    sim_device *device = NULL;
    SIM_TRY(sim_device_current(&device));
    if (!module || !image)
        return CUDA_ERROR_INVALID_VALUE;
    sim_loaded *loaded = sim_set_create(&sim.modules, sizeof *loaded);
    if (!loaded)
        return CUDA_ERROR_OUT_OF_MEMORY;
    loaded->references = 1;
    loaded->device = device;
    CUresult result = build(loaded, image);
    if (result)
        unload(loaded);
    else
        *module = loaded;
    return result;
}

static void write_log(unsigned count, const int *options, void **values, int log, const char *text)
{
    char *buffer = NULL;
    void **size = NULL;
    for (unsigned i = 0; i < count; i++) {
        buffer = options[i] == log ? values[i] : buffer;
        size = options[i] == log + 1 ? &values[i] : size;
    }
    if (!buffer || !size || !(unsigned)(uintptr_t)*size)
        return;
    (void)snprintf(buffer, (unsigned)(uintptr_t)*size, "%s", text);
    *size = (void *)(uintptr_t)strlen(buffer);
}

TW_API CUresult cuModuleLoadDataEx(sim_loaded **module, const void *image, unsigned count,
                                   const int *options, void **values)
{
    SIM_LOCK;
    if (count && (!options || !values))
        return CUDA_ERROR_INVALID_VALUE;
    CUresult result = load(module, substitute ? substitute : image);
    bool has_reason = result == CUDA_ERROR_INVALID_PTX || result == CUDA_ERROR_INVALID_IMAGE ||
                      result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION ||
                      result == CUDA_ERROR_NO_BINARY_FOR_GPU;
    write_log(count, options, values, JIT_INFO_LOG, "");
    write_log(count, options, values, JIT_ERROR_LOG, has_reason ? sim.report.message : "");
    return result;
}

TW_API CUresult cuModuleLoadData(sim_loaded **module, const void *image)
{
    return cuModuleLoadDataEx(module, image, 0, NULL, NULL);
}

static CUresult check_module(const sim_loaded *module)
{
    if (!sim.is_initialised)
        return CUDA_ERROR_NOT_INITIALIZED;
    return sim_set_has(&sim.modules, module) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

TW_API CUresult cuModuleUnload(sim_loaded *module)
{
    SIM_LOCK;
    SIM_TRY(check_module(module));
    sim_queue_finish_device(module->device);
    unload(module);
    return CUDA_SUCCESS;
}

TW_API CUresult cuModuleGetFunction(sim_kernel **kernel, sim_loaded *module, const char *name)
{
    SIM_LOCK;
    SIM_TRY(check_module(module));
    if (!kernel || !name)
        return CUDA_ERROR_INVALID_VALUE;
    for (int i = 0; i < module->module->functions.count; i++) {
        const sim_function *function = module->kernels[i].function;
        if (function->is_kernel && function->is_defined && strcmp(function->name, name) == 0) {
            *kernel = &module->kernels[i];
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_NOT_FOUND;
}

TW_API CUresult cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *size, sim_loaded *module,
                                     const char *name)
{
    SIM_LOCK;
    SIM_TRY(check_module(module));
    if (!name)
        return CUDA_ERROR_INVALID_VALUE;
    for (int i = 0; i < module->module->globals.count; i++) {
        const sim_variable *variable = module->module->globals.items[i];
        if (strcmp(variable->name, name) != 0)
            continue;
        if (address)
            *address = variable->address;
        if (size)
            *size = variable->size;
        return CUDA_SUCCESS;
    }
    return CUDA_ERROR_NOT_FOUND;
}

CUresult sim_kernel_check(const sim_kernel *kernel)
{
    if (!sim.is_initialised)
        return CUDA_ERROR_NOT_INITIALIZED;
    for (size_t i = sim.modules.count; i-- > 0;) {
        const sim_loaded *loaded = sim.modules.items[i];
        uintptr_t offset = (uintptr_t)kernel - (uintptr_t)loaded->kernels;
        if (offset % sizeof *kernel == 0 &&
            offset / sizeof *kernel < (size_t)loaded->module->functions.count)
            return CUDA_SUCCESS;
    }
    return CUDA_ERROR_INVALID_HANDLE;
}
