#include "runtime/paths/trials.h"

#include "base/dtype.h"
#include "base/embedded.h"
#include "device/cuda/memory.h"
#include "device/cuda/module.h"
#include "device/cuda/work.h"
#include "runtime/destination.h"

#include <stdlib.h>
#include <tilewright/args.h>

extern const tw_embedded_file tw_self_check_files[];

enum {
    SIDE = 128,  /* of the result */
    DEPTH = 512, /* enough steps to reuse each stage of the pipeline */
    TERMS_PER_SCALE = 32,
    OPERAND_BYTES = SIDE * DEPTH * 4,
    RESULT_BYTES = SIDE * SIDE * 4,
    AT_RESULT = 2 * OPERAND_BYTES,
    ALL_BYTES = AT_RESULT + RESULT_BYTES,
    UNWRITTEN = 0x7F /* as any result's bytes, a value that none has */
};

#define PATH(name) (1U << TW_PATH_##name)

enum {
    ASYNCHRONOUS = PATH(WGMMA) | PATH(TCGEN05),
    ANY_UNIT = PATH(MMA) | ASYNCHRONOUS
};

typedef struct {
    unsigned paths; /* that it is a check of */
    tw_dtype factor;
    tw_dtype result;
    bool is_transposed; /* the right factor, in memory */
    int warps;
    int rows;         /* of one program */
    int step_bytes;   /* along the depth, which decide the swizzle */
    const char *form; /* see self_check.py */
} trial;

/* clang-format off */
static const trial trials[] = {
    {ANY_UNIT,                      TW_F16,    TW_F16, false, 4, 128, 128, "pointers"},
    {ANY_UNIT,                      TW_BF16,   TW_F32, true,  8, 128, 128, "registers"},
    {ANY_UNIT,                      TW_F32,    TW_F32, true,  4, 128, 128, "pointers"},
    {ANY_UNIT,                      TW_I8,     TW_I32, true,  4, 128, 128, "pointers"},
    {PATH(MMA_FP8) | ASYNCHRONOUS,  TW_F8E4NV, TW_F32, true,  4, 128, 128, "pointers"},
    {ASYNCHRONOUS,                  TW_F16,    TW_F16, true,  4, 128,  64, "chained"},
    {ASYNCHRONOUS,                  TW_F16,    TW_F16, false, 4,  64,  32, "chained"},
    {PATH(STMATRIX),                TW_F16,    TW_F16, false, 4, 128, 128, "restaged"},
    {PATH(STMATRIX),                TW_F16,    TW_F32, true,  8, 128, 128, "kept"},
    {PATH(SCALED),                  TW_F8E4NV, TW_F32, true,  4, 128, 128, "mxfp8"},
    {PATH(SCALED),                  TW_F8E4NV, TW_F32, true,  4, 128, 128, "mixed"},
    {PATH(SCALED),                  TW_F8E4NV, TW_F32, true,  4, 128, 128, "mxfp4"},
    {PATH(SCALED),                  TW_F8E4NV, TW_F32, true,  4, 128, 128, "nvfp4"},
    {PATH(TMA) | PATH(STMATRIX),    TW_F16,    TW_F16, false, 4, 128, 128, "host"},
    {PATH(TMA),                     TW_BF16,   TW_F32, true,  4, 128, 128, "device"},
    {PATH(GATHER),                  TW_F16,    TW_F16, true,  4, 128, 128, "gather"},
    {PATH(SPECIALISE),              TW_F16,    TW_F16, true,  4, 128, 128, "specialised"},
};
/* clang-format on */

typedef struct {
    tw_placement place;
    tw_kernel *kernel;
    char *on_host;
    char *on_gpu;
} bench;

typedef struct {
    tw_arg shape[2];
    tw_arg strides[2];
    tw_arg block[2];
    tw_arg items[6];
} descriptor;

static int step_of(const trial *t)
{
    return t->step_bytes / (int)tw_dtype_size(t->factor);
}

/* From -3 to 3, with no pattern that a mistake in a layout could keep. */
static int factor_at(int side, int line, int term)
{
    uint32_t mixed = (uint32_t)((side * SIDE + line) * DEPTH + term) * 0x9E3779B1U;
    mixed = (mixed ^ mixed >> 15) * 0x85EBCA77U;
    return (int)((mixed >> 16) % 7) - 3;
}

static void put(char *array, tw_dtype dtype, int index, int value)
{
    uint64_t bits = tw_dtype_is_float(dtype) ? tw_float_encode(dtype, value) : (uint64_t)value;
    memcpy(array + (size_t)index * tw_dtype_size(dtype), &bits, tw_dtype_size(dtype));
}

/* Two to a byte. */
static void fill_e2m1(uint8_t *codes)
{
    static const uint8_t from_minus_3[] = {0xD, 0xC, 0xA, 0x0, 0x2, 0x4, 0x5};
    for (int i = 0; i < SIDE * DEPTH; i += 2)
        codes[i / 2] = (uint8_t)(from_minus_3[3 + factor_at(1, i / DEPTH, i % DEPTH)] |
                                 from_minus_3[3 + factor_at(1, i / DEPTH, i % DEPTH + 1)] << 4);
}

static void fill(const trial *t, char *memory)
{
    memset(memory, UNWRITTEN, ALL_BYTES);
    for (int line = 0; line < SIDE; line++) {
        for (int term = 0; term < DEPTH; term++) {
            int index = line * DEPTH + term;
            put(memory, t->factor, index, factor_at(0, line, term));
            put(memory + OPERAND_BYTES, t->factor, t->is_transposed ? index : term * SIDE + line,
                factor_at(1, line, term));
        }
    }
    if (strcmp(t->form, "mixed") == 0)
        fill_e2m1((uint8_t *)memory + OPERAND_BYTES);
}

static int scale_at(const trial *t, int line, int term)
{
    if (t->paths != PATH(SCALED))
        return 1;
    if (strcmp(t->form, "nvfp4") == 0)
        return (int[]){1, 2, -4}[(line + term / (TERMS_PER_SCALE / 2)) % 3];
    return 1 << (line + term / TERMS_PER_SCALE) % 3;
}

/* Overwrites the inputs, which are no longer needed. */
static bool is_right(const trial *t, char *memory)
{
    int period = strcmp(t->form, "kept") == 0 ? step_of(t) : DEPTH; /* of the left factor */
    int8_t(*factors)[SIDE][DEPTH] = (void *)memory;
    for (int side = 0; side < 2; side++) {
        for (int i = 0; i < SIDE * DEPTH; i++) {
            int line = i / DEPTH;
            int term = i % DEPTH;
            factors[side][line][term] =
                (int8_t)(scale_at(t, line, term) * factor_at(side, line, term));
        }
    }
    char *wanted = memory + OPERAND_BYTES;
    for (int i = 0; i < SIDE * SIDE; i++) {
        int sum = 0;
        for (int term = 0; term < DEPTH; term++)
            sum += factors[0][i / SIDE][term & (period - 1)] * factors[1][i % SIDE][term];
        put(wanted, t->result, i, sum);
    }
    return memcmp(wanted, memory + AT_RESULT, tw_dtype_size(t->result) * SIDE * SIDE) == 0;
}

static tw_arg constant(tw_arg value)
{
    value.is_constexpr = true;
    return value;
}

/* The named tuple that the front end takes for a descriptor made on the host. */
static tw_arg describe(descriptor *d, tw_arg base, const int shape[2], const int block[2])
{
    static const char *const fields[] = {
        "descriptor.base",        "descriptor.shape",         "descriptor.strides",
        "descriptor.block_shape", "descriptor.pads_with_nan", "descriptor.rounds_to_tf32",
    };
    *d = (descriptor){
        .shape = {tw_arg_int(shape[0]), tw_arg_int(shape[1])},
        .strides = {tw_arg_int(shape[1]), tw_arg_int(1)},
        .block = {tw_arg_int(block[0]), tw_arg_int(block[1])},
        .items = {base, tw_arg_tuple(d->shape, 2), tw_arg_tuple(d->strides, 2),
                  constant(tw_arg_tuple(d->block, 2)), constant(tw_arg_bool(false)),
                  constant(tw_arg_bool(false))},
    };
    tw_arg tuple = tw_arg_tuple(d->items, TW_COUNT_OF(fields));
    tuple.as.tuple.fields = fields;
    return tuple;
}

static tw_arg matrix(const bench *b, int offset, tw_dtype dtype, int count)
{
    return tw_arg_on_device(tw_arg_array(b->on_gpu + offset, dtype, (size_t)count),
                            TW_CUDA(b->place.gpu->ordinal));
}

static tw_status run(const bench *b, const trial *t, tw_variant *variant, const tw_call *call)
{
    fill(t, b->on_host);
    tw_status status = tw_gpu_copy(&b->place, b->on_gpu, b->on_host, ALL_BYTES, NULL);
    if (status == TW_OK)
        status = tw_variant_call(variant, call);
    if (status == TW_OK)
        status = tw_gpu_copy(&b->place, b->on_host + AT_RESULT, b->on_gpu + AT_RESULT, RESULT_BYTES,
                             NULL);
    /* Even after a failure, since the memory is about to be freed. */
    if (status != TW_OK)
        TW_GPU_CALL_QUIETLY(b->place.gpu, stream_wait, b->place.stream);
    return status != TW_OK ? status : tw_gpu_wait(b->place.gpu, b->place.stream);
}

static tw_status try_product(const bench *b, const trial *t, unsigned features, tw_verdict *verdict)
{
    int step = step_of(t);
    tw_arg args[] = {
        matrix(b, 0, t->factor, SIDE * DEPTH),
        matrix(b, OPERAND_BYTES, t->factor, SIDE * DEPTH),
        matrix(b, AT_RESULT, t->result, SIDE * SIDE),
        tw_arg_int(DEPTH),
        tw_arg_int(t->rows),
        tw_arg_int(SIDE),
        tw_arg_int(step),
        tw_arg_bool(t->is_transposed),
        tw_arg_string(t->form),
        tw_arg_int(t->warps),
        tw_arg_bool(false),
    };
    descriptor descriptors[3];
    if (strcmp(t->form, "host") == 0) {
        args[0] = describe(&descriptors[0], args[0], (int[]){SIDE, DEPTH}, (int[]){SIDE, step});
        args[1] = describe(&descriptors[1], args[1], (int[]){DEPTH, SIDE}, (int[]){step, SIDE});
        args[2] = describe(&descriptors[2], args[2], (int[]){SIDE, SIDE}, (int[]){SIDE, SIDE});
    }
    static const char *const names[] = {"num_warps", "check"};
    tw_call call = {
        .size = sizeof call,
        .grid = {SIDE / t->rows, 1, 1},
        .args = args,
        .count = TW_COUNT_OF(args),
        .names = names,
        .name_count = TW_COUNT_OF(names),
        .stream = b->place.stream,
    };
    tw_variant *variant = NULL;
    tw_status status = tw_kernel_compile(b->kernel, &call, &variant);
    if (status != TW_OK || !(tw_cuda_program_code(variant->compiled.program)->features & features))
        return status;
    call.count -= call.name_count;
    call.name_count = 0;
    status = run(b, t, variant, &call);
    if (status == TW_OK)
        *verdict = is_right(t, b->on_host) ? TW_VERDICT_RIGHT : TW_VERDICT_WRONG;
    return status;
}

static tw_status make_kernel(unsigned withheld, tw_kernel **kernel)
{
    const char *source = (const char *)tw_self_check_files[0].text;
    tw_module *module = NULL;
    tw_status status = tw_module_create("self_check.py", source, strlen(source), &module);
    if (status == TW_OK)
        status = tw_kernel_from_module(module, "self_check", kernel);
    tw_module_release(module);
    if (status != TW_OK)
        return status;
    tw_kernel_ignore_detours(*kernel);
    (*kernel)->withheld = withheld;
    (*kernel)->wide_addresses = false;
    (*kernel)->is_self_check = true;
    return TW_OK;
}

static tw_status try_products(bench *b, tw_path_id path, unsigned withheld, tw_verdict *verdict)
{
    tw_gpu *gpu = b->place.gpu;
    tw_cu_stream stream = NULL;
    void *on_gpu = NULL;
    tw_status status = make_kernel(withheld, &b->kernel);
    if (status == TW_OK)
        status = tw_gpu_stream_create(gpu, 0, &stream);
    if (status == TW_OK)
        status = tw_gpu_allocate(gpu, TW_MEMORY_DEVICE, ALL_BYTES, &on_gpu);
    b->place.stream = stream;
    b->on_gpu = on_gpu;
    for (int i = 0; status == TW_OK && *verdict != TW_VERDICT_WRONG && i < TW_COUNT_OF(trials);
         i++) {
        if (trials[i].paths >> path & 1)
            status = try_product(b, &trials[i], tw_paths[path].features, verdict);
    }
    if (on_gpu)
        tw_gpu_free(gpu, TW_MEMORY_DEVICE, on_gpu);
    if (stream)
        tw_gpu_stream_destroy(&b->place);
    tw_kernel_release(b->kernel);
    return status;
}

tw_status tw_path_try(tw_gpu *gpu, tw_path_id path, unsigned withheld, tw_verdict *verdict)
{
    *verdict = TW_VERDICT_UNUSED;
    bench b = {.place.gpu = gpu, .on_host = malloc(ALL_BYTES)};
    if (!b.on_host)
        return tw_fail_memory();
    unsigned mode = tw_gpu_ignore_captures(gpu);
    tw_status status = try_products(&b, path, withheld, verdict);
    tw_gpu_heed_captures(gpu, mode);
    free(b.on_host);
    return status;
}
