/* The back end's steps in order, and the module around the code. */
#include "nvidia/nvidia.h"

#include "device/cuda_abi.h"
#include "nvidia/emit.h"
#include "nvidia/prepare.h"
#include "nvidia/remarks.h"
#include "nvidia/roles.h"
#include "nvidia/tensor_sums.h"
#include "nvidia/tma.h"
#include "pass/address.h"
#include "pass/alias.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

enum {
    LONGEST_NAME = 200,
    /* Users' PTX may need anything, and Triton gives it a recent version. */
    ASSEMBLY_VERSION = 84,
    /* mma.sync may fit where these do not, since it can keep an operand in registers. */
    READS_SHARED_OPERANDS = TW_CHIP_WGMMA | TW_CHIP_TCGEN05
};

static tw_function *lower(tw_compiler *c, tw_function *kernel, const tw_nvidia_request *request)
{
    tw_expand_options expansion = {
        .scalar_body = request->scalar_body,
        .converted = 1U << TW_F16 | 1U << TW_BF16,
        .computes = tw_gen_computes,
    };
    if (request->chip->features & TW_CHIP_FP8_CASTS)
        expansion.converted |= 1U << TW_F8E4NV | 1U << TW_F8E5;
    bool verify = request->verify;
    /* Padding spoils a kernel, and this one is lowered again if its scaled products do not fit. */
    if (tw_region_has_encodings(kernel->body))
        kernel = tw_pass_simplify(c, kernel);
    kernel = tw_pass_checked(c, tw_nvidia_keep_boxes(c, kernel, request->chip->features),
                             "spell blocks", verify);
    kernel = tw_pass_checked(c, tw_nvidia_pad(c, kernel), "pad", verify);
    kernel = tw_pass_checked(c, tw_nvidia_prepare(c, kernel, request), "prepare", verify);
    return tw_pass_checked(c, tw_pass_expand(c, kernel, &expansion), "expand", verify);
}

/* Our own symbols start with `$` or `%`. These are the others, and the words that ptxas keeps. */
static bool is_taken(const char *name)
{
    static const char *const taken[] = {"vprintf",       "_",         "WARP_SZ", "A7",
                                        "function_name", "inlined_at"};
    for (int i = 0; i < TW_COUNT_OF(taken); i++)
        if (strcmp(name, taken[i]) == 0)
            return true;
    return false;
}

static const char *entry_name(tw_compiler *c, const char *name)
{
    size_t size = strlen(name) < LONGEST_NAME ? strlen(name) : LONGEST_NAME;
    char *entry = tw_arena_string(c, name, size);
    for (char *at = entry; *at; at++)
        if ((unsigned char)*at > SCHAR_MAX || !isalnum((unsigned char)*at))
            *at = '_';
    bool is_allowed = size && !is_taken(entry) && !isdigit((unsigned char)*entry);
    return is_allowed ? entry : tw_format(c, "kernel_%s", entry);
}

/* Returns the bytes of shared memory that the code needs. */
static int64_t emit_kernel(tw_generator *g, const tw_function *kernel)
{
    g->code = TW_NEW(g->c, tw_code);
    *g->code = tw_code_begin(g->c);
    g->holdings = TW_NEW_ARRAY(g->c, tw_holding, kernel->value_count);
    g->tma = TW_NEW(g->c, tw_tma);
    g->guard = tw_code_truth(g->code, true);
    tw_gen_bind_parameters(g, kernel);
    if (tw_region_has_op(kernel->body, TW_OP_ASSERT)) {
        g->fault = tw_gen_parameter(g, kernel->body->arguments.count, TW_POINTER);
        g->failed = tw_code_variable(g->code, tw_code_truth(g->code, false));
    }
    if (tw_has_tensor_products(g, kernel->body))
        tw_tensor_memory_begin(g);
    if (g->roles)
        tw_feeds_open(g);
    tw_gen_emit_region(g, kernel->body);
    tw_gen_release_maps(g);
    if (g->roles)
        tw_producer_emit(g, kernel);
    if (g->tensor)
        tw_tensor_memory_end(g);
    return tw_code_allocate(g->code);
}

static int block_warps(const tw_generator *g)
{
    return g->request->warps + (g->roles ? TW_PRODUCER_WARPS : 0);
}

static void print_signature(tw_text *out, const tw_generator *g, const tw_function *kernel,
                            const char *entry)
{
    const tw_values *arguments = &kernel->body->arguments;
    tw_text_printf(out, "\n.visible .entry %s(", entry);
    for (int i = 0; i < arguments->count + (g->fault != NULL); i++) {
        tw_dtype dtype = i < arguments->count ? arguments->items[i]->type.dtype : TW_POINTER;
        tw_text_printf(out, "%s\n\t.param .u%d $p%d", i ? "," : "", 8 * (int)tw_dtype_size(dtype),
                       i);
    }
    tw_gen_print_map_parameters(g, out);
    tw_text_printf(out, "\n)\n.reqntid %d\n", TW_WARP_SIZE * block_warps(g));
    int registers = g->roles ? g->roles->launch_registers : g->request->max_registers;
    if (registers)
        tw_text_printf(out, ".maxnreg %d\n", registers);
}

static tw_text print_module(tw_generator *g, const tw_function *kernel, const char *entry)
{
    tw_text body = {.c = g->c};
    tw_text files = {.c = g->c};
    tw_code_print(g->code, &body, g->request->line_table ? &files : NULL);

    tw_text out = {.c = g->c};
    tw_text_printf(&out, ".version %d.%d\n.target %s\n.address_size 64\n\n%s%s",
                   g->ptx_version / 10, g->ptx_version % 10, g->request->chip->target,
                   tw_text_string(&files), tw_text_string(&g->globals));
    if (g->code->shared.count)
        tw_text_printf(&out, ".extern .shared .align %d .b8 $shared[];\n",
                       tw_code_shared_alignment(g->code));
    if (g->print_bytes)
        tw_text_add(&out, ".extern .func (.param .b32 status) vprintf(.param .b64 format, "
                          ".param .b64 arguments);\n");
    print_signature(&out, g, kernel, entry);
    tw_text_add(&out, "{\n");
    if (g->print_bytes)
        tw_text_printf(&out, "\t.local .align 8 .b8 $printed[%d];\n", g->print_bytes);
    tw_text_append(&out, body.data, body.size);
    tw_text_add(&out, "}\n");
    return out;
}

static tw_generator analyse(tw_compiler *c, const tw_function *kernel,
                            const tw_nvidia_request *request)
{
    tw_generator g = {
        .c = c,
        .request = request,
        .thread_bits = tw_bit_position((uint32_t)(TW_WARP_SIZE * request->warps)),
        .most_stages = INT_MAX,
        .value_count = kernel->value_count,
        .facts = tw_facts_find(c, kernel),
        .aliases = tw_aliases_find(c, kernel),
        .addresses = tw_addresses_find(c, kernel),
        .use_counts = tw_function_use_counts(c, kernel),
        .has_assembly = tw_region_has_op(kernel->body, TW_OP_ASM) ||
                        tw_region_has_op(kernel->body, TW_OP_IMPURE_ASM),
        .globals = {.c = c},
        .ptx_version = request->chip->ptx_version,
    };
    g.layouts = tw_layouts_assign(c, kernel, g.facts.hoped, request);
    return g;
}

/* With a producer, and as many stages as shared memory holds. Returns the bytes that it needs, or
   -1 if the kernel is to have none. */
static int64_t emit_specialised(tw_generator fresh, const tw_function *kernel, tw_generator *g)
{
    for (;;) {
        *g = fresh;
        g->roles = tw_roles_plan(g, kernel);
        if (!g->roles)
            return -1;
        int64_t shared_bytes = emit_kernel(g, kernel);
        if (g->roles->has_misjudged)
            return -1;
        if (shared_bytes <= g->request->shared_limit) {
            tw_registers_share(g, kernel, shared_bytes);
            return shared_bytes;
        }
        fresh.most_stages = g->stages_used - 1;
    }
}

/* With as many stages as shared memory holds. Returns the bytes that it needs. */
static int64_t emit_with_stages(tw_compiler *c, const tw_function *kernel,
                                const tw_nvidia_request *request, tw_generator *g)
{
    tw_generator fresh = analyse(c, kernel, request);
    int64_t shared_bytes = emit_specialised(fresh, kernel, g);
    if (shared_bytes >= 0)
        return shared_bytes;
    *g = fresh;
    shared_bytes = emit_kernel(g, kernel);
    while (shared_bytes > request->shared_limit && g->stages_used) {
        fresh.most_stages = g->stages_used - 1;
        *g = fresh;
        shared_bytes = emit_kernel(g, kernel);
    }
    return shared_bytes;
}

/* Also with as much in tensor memory as that holds: operands give way first, then the largest
   sums. Scaled products have no other engine to give way to, and count as too large. */
static int64_t emit_to_fit(tw_compiler *c, const tw_function *kernel, tw_nvidia_request *request,
                           tw_generator *g)
{
    int64_t shared_bytes = emit_with_stages(c, kernel, request, g);
    while (g->tensor && tw_tensor_memory_is_crowded(g, shared_bytes)) {
        if (request->spares_tensor_memory && g->features_used & TW_CHIP_ANY_SCALED)
            return INT64_MAX;
        request->tensor_halvings += request->spares_tensor_memory;
        request->spares_tensor_memory = true;
        shared_bytes = emit_with_stages(c, kernel, request, g);
    }
    return shared_bytes;
}

/* A plain product can be taken in parts, and by any engine. */
static tw_nvidia_output generate_unscaled(tw_compiler *c, tw_function *kernel,
                                          const tw_nvidia_request *request)
{
    tw_chip chip = tw_chip_without(request->chip, TW_CHIP_ANY_SCALED);
    tw_nvidia_request unscaled = *request;
    unscaled.chip = &chip;
    return tw_nvidia_generate(c, kernel, &unscaled);
}

tw_nvidia_output tw_nvidia_generate(tw_compiler *c, tw_function *kernel,
                                    const tw_nvidia_request *request)
{
    const tw_nvidia_request *asked = request;
    tw_nvidia_request complete = *request;
    if (!complete.shared_limit)
        complete.shared_limit = request->chip->shared_bytes;
    request = &complete;
    tw_function *given = kernel;
    kernel = lower(c, given, request);
    int limit = request->shared_limit;
    tw_generator g;
    int64_t shared_bytes = emit_to_fit(c, kernel, &complete, &g);
    /* Tiles that pass through shared memory only for the copy engine's sake need not. */
    tw_chip without_engine = tw_chip_without(request->chip, TW_CHIP_TMA);
    if (shared_bytes > limit && g.features_used & TW_CHIP_TMA) {
        complete.chip = &without_engine;
        kernel = lower(c, given, request);
        shared_bytes = emit_to_fit(c, kernel, &complete, &g);
    }
    if (shared_bytes > limit && g.features_used & TW_CHIP_ANY_SCALED)
        return generate_unscaled(c, given, asked);
    tw_chip plainer = tw_chip_without(request->chip, READS_SHARED_OPERANDS);
    if (shared_bytes > limit && g.features_used & READS_SHARED_OPERANDS) {
        complete.chip = &plainer;
        shared_bytes = emit_to_fit(c, kernel, &complete, &g);
    }
    if (shared_bytes > limit)
        tw_status_rethrow(c, tw_fail_resources("shared memory", shared_bytes, limit));
    tw_code_order(g.code, g.aliases);
    if (g.tensor)
        tw_tensor_place_fences(&g);
    if (g.has_assembly)
        tw_gen_need_version(&g, ASSEMBLY_VERSION);

    const char *entry = entry_name(c, kernel->name);
    tw_text ptx = print_module(&g, kernel, entry);
    tw_text layouts = {.c = c};
    if (request->keep_stages)
        tw_layouts_print(&layouts, g.layouts, kernel);
    return (tw_nvidia_output){
        .image = tw_aliases_describe(c, g.aliases, kernel),
        .entry = entry,
        .ptx = ptx.data,
        .ptx_size = ptx.size,
        .ptx_version = g.ptx_version,
        .features_used = g.features_used,
        .warps = block_warps(&g),
        .shared_bytes = (int)shared_bytes,
        .stages = request->stages < g.most_stages ? request->stages : g.most_stages,
        .maps = g.tma->recipes.items,
        .map_count = g.tma->recipes.count,
        .builds_maps = g.tma->slot != NULL,
        .asserts = g.fault != NULL,
        .prints = g.print_bytes > 0,
        .layouts_text = tw_text_string(&layouts),
        .remarks = request->keep_stages ? tw_gen_remark(&g, kernel) : (tw_remarks){0},
    };
}
