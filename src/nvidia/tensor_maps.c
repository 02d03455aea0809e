/* A map whose fields follow from the arguments is a parameter, whoever made its descriptor. Any
   other is built by the first warp in shared memory, and copied to the block's slot of the
   workspace. Only that warp uses it, so neither needs a barrier. */
#include "nvidia/roles.h"

enum {
    LONG_PARAMETERS_VERSION = 81,
    MOST_ARGUMENTS_BESIDE_MAPS = 256,
    /* Concurrent launches start at the same slots, so a block that finds one taken looks far off.
     */
    PROBE_STEP = 1237
};

static tw_reg *wide(tw_generator *g, uint64_t number)
{
    return tw_code_constant(g->code, TW_B64, number);
}

static const tw_region *body_of(const tw_op *op)
{
    const tw_region *region = op->parent;
    while (region->outer)
        region = region->outer;
    return region;
}

static tw_map_handle pass_map(tw_generator *g, const tw_op *op, const tw_map_recipe *recipe)
{
    tw_code *code = g->code;
    int number = g->tma->recipes.count;
    TW_INVARIANT(g->c, number < TW_MAX_HOST_MAPS);
    TW_PUSH(g->c, &g->tma->recipes, *recipe);
    if (body_of(op)->arguments.count > MOST_ARGUMENTS_BESIDE_MAPS)
        tw_gen_need_version(g, LONG_PARAMETERS_VERSION);
    code->block = code->start;
    tw_reg *place = tw_code_value(code, TW_B64, "mov.b64 %=, $map%d", number);
    tw_reg *address = tw_code_value(code, TW_B64, "cvta.param.u64 %=, %r", place);
    tw_reg *usable = tw_code_value(code, TW_B32, "ld.param.u32 %=, [$usable]");
    tw_reg *bit = tw_code_and(code, usable, tw_code_word(code, 1U << number));
    tw_reg *is_usable = tw_code_compare(code, TW_OP_NE, false, bit, tw_code_word(code, 0));
    tw_code_line(code, TW_LINE_EFFECT, "%gprefetch.tensormap [%r]",
                 tw_code_and(code, is_usable, tw_gen_is_leader(g)), address);
    return (tw_map_handle){op, address, is_usable, NULL, number};
}

static tw_reg *in_workspace(tw_generator *g, tw_reg *slot, int size)
{
    tw_reg *workspace = tw_code_value(g->code, TW_B64, "ld.param.u64 %=, [$workspace]");
    return tw_code_value(g->code, TW_B64, "mad.wide.u32 %=, %r, %d, %r", slot, size, workspace);
}

static tw_reg *block_number(tw_generator *g)
{
    tw_reg *number = tw_gen_grid(g, TW_OP_PROGRAM_ID, 2);
    for (int axis = 1; axis >= 0; axis--)
        number = tw_code_add(
            g->code, tw_code_multiply(g->code, number, tw_gen_grid(g, TW_OP_NUM_PROGRAMS, axis)),
            tw_gen_grid(g, TW_OP_PROGRAM_ID, axis));
    return number;
}

static tw_reg *claim_slot(tw_generator *g)
{
    tw_code *code = g->code;
    tw_block *current = code->block;
    code->block = code->start;
    tw_reg *last_slot = tw_code_word(code, TW_WORKSPACE_SLOTS - 1);
    tw_reg *slot = tw_code_variable(code, tw_code_and(code, block_number(g), last_slot));
    const char *label = tw_gen_begin_if(g, tw_gen_is_first_warp(g));
    const char *head = tw_code_label(code);
    tw_code_place(code, head);
    tw_reg *tried = tw_code_variable(code, slot);
    tw_reg *held = tw_code_variable(code, tw_code_word(code, 0));
    tw_code_line(code, TW_LINE_EFFECT, "%gatom.acquire.gpu.global.exch.b32 %o, [%r], 1",
                 tw_gen_is_leader(g), held, in_workspace(g, tried, sizeof(uint32_t)));
    tw_reg *is_taken =
        tw_code_value(code, TW_PREDICATE, "vote.sync.any.pred %=, %r, -1",
                      tw_code_compare(code, TW_OP_NE, false, held, tw_code_word(code, 0)));
    tw_reg *next =
        tw_code_and(code, tw_code_add(code, tried, tw_code_word(code, PROBE_STEP)), last_slot);
    tw_code_move(code, slot, tw_code_select(code, is_taken, next, tried));
    tw_code_line(code, TW_LINE_EFFECT, "%gbra.uni %s", is_taken, head);
    tw_gen_end_if(g, label);
    code->block = current;
    return slot;
}

void tw_gen_release_maps(tw_generator *g)
{
    if (g->tma->slot)
        tw_code_line(g->code, TW_LINE_EFFECT, "%gst.release.gpu.global.u32 [%r], 0",
                     tw_gen_is_leader(g), in_workspace(g, g->tma->slot, sizeof(uint32_t)));
}

static tw_reg *stride_in_bytes(tw_generator *g, const tw_op *op, int axis)
{
    return tw_code_multiply(g->code, tw_gen_scalar(g, tw_block_axis(op, axis, TW_AXIS_STRIDE)),
                            wide(g, tw_dtype_size(tw_block_type(op).dtype)));
}

static tw_reg *is_describable(tw_generator *g, const tw_op *op)
{
    tw_code *code = g->code;
    tw_type type = tw_block_type(op);
    tw_reg *low_bits = tw_gen_scalar(g, op->operands[TW_BLOCK_BASE]);
    tw_reg *fits = tw_code_truth(code, true);
    for (int axis = 0; axis < type.rank; axis++) {
        tw_reg *last = tw_code_add(code, tw_gen_scalar(g, tw_block_axis(op, axis, TW_AXIS_LENGTH)),
                                   wide(g, UINT64_MAX));
        fits = tw_code_and(code, fits,
                           tw_code_compare(code, TW_OP_LT, false, last, wide(g, UINT32_MAX)));
        if (axis == type.rank - 1)
            continue;
        tw_reg *stride = tw_gen_scalar(g, tw_block_axis(op, axis, TW_AXIS_STRIDE));
        tw_reg *limit = wide(g, TW_MAP_STRIDE_LIMIT / tw_dtype_size(type.dtype));
        fits = tw_code_and(code, fits, tw_code_compare(code, TW_OP_LT, false, stride, limit));
        low_bits = tw_code_or(code, low_bits, stride_in_bytes(g, op, axis));
    }
    low_bits = tw_code_and(code, low_bits, wide(g, TW_MAP_ALIGNMENT - 1));
    return tw_code_and(code, fits, tw_code_compare(code, TW_OP_EQ, false, low_bits, wide(g, 0)));
}

typedef struct {
    tw_generator *g;
    tw_reg *leads;
    tw_reg *draft; /* in shared memory */
} builder;

/* `axis` is negative for a field of the whole map. */
static void replace(const builder *b, const char *field, int axis, tw_reg *value)
{
    tw_code_line(b->g->code, TW_LINE_EFFECT,
                 "%gtensormap.replace.tile.%s.shared::cta.b1024.%s [%r], %s%v", b->leads, field,
                 tw_reg_type(value->kind), b->draft,
                 axis < 0 ? "" : tw_format(b->g->c, "%d, ", axis), value);
}

static void write_draft(const builder *b, const tw_op *op, const tw_map_recipe *recipe)
{
    tw_generator *g = b->g;
    tw_code *code = g->code;
    int rank = (int)recipe->rank;
    for (int at = 0; at < TW_MAP_BYTES; at += TW_VECTOR_BYTES)
        tw_code_line(code, TW_LINE_EFFECT, "%gst.shared.v4.b32 [%r+%d], {0, 0, 0, 0}", b->leads,
                     b->draft, at);
    replace(b, "global_address", -1, tw_gen_scalar(g, op->operands[TW_BLOCK_BASE]));
    replace(b, "rank", -1, tw_code_word(code, recipe->rank - 1));
    for (int i = 0; i < rank; i++) {
        tw_reg *length = tw_gen_scalar(g, tw_block_axis(op, rank - 1 - i, TW_AXIS_LENGTH));
        replace(b, "box_dim", i, tw_code_word(code, recipe->box[i]));
        replace(b, "global_dim", i, tw_gen_cast(g, length, TW_I64, TW_U32));
        replace(b, "element_stride", i, tw_code_word(code, 1));
        if (i)
            replace(b, "global_stride", i - 1, stride_in_bytes(g, op, rank - 1 - i));
    }
    replace(b, "elemtype", -1, tw_code_word(code, recipe->type));
    replace(b, "interleave_layout", -1, tw_code_word(code, 0));
    replace(b, "swizzle_mode", -1, tw_code_word(code, recipe->swizzle));
    replace(b, "fill_mode", -1, tw_code_word(code, 0));
}

/* Ahead of the outermost loop that none of the map's fields come from. */
static tw_block *place_to_build(const tw_generator *g, const tw_op *op)
{
    const tw_region *home = tw_block_map_region(op);
    tw_block *place = g->code->block;
    for (tw_block *block = place; block->outer; block = block->outer)
        if (block->repeats && tw_region_contains(home, block->loop->parent))
            place = block->outer;
    return place;
}

static bool is_in_loop(const tw_block *block)
{
    while (block && !block->repeats)
        block = block->outer;
    return block != NULL;
}

/* Every copy that used an earlier map in this place has been waited for, but for a producer's. */
static tw_map_handle build_map(tw_generator *g, const tw_op *op, const tw_map_recipe *recipe)
{
    tw_code *code = g->code;
    tw_gen_use(g, TW_CHIP_TENSORMAP_REPLACE);
    if (!g->tma->slot)
        g->tma->slot = claim_slot(g);
    int built_before = g->tma->built_count++;
    int number = built_before;
    for (int i = 0; i < g->tma->maps.count; i++) {
        if (tw_blocks_share_map(g->tma->maps.items[i].op, op)) {
            number = g->tma->maps.items[i].number;
            g->tma->built_count--;
            break;
        }
    }
    TW_INVARIANT(g->c, number < TW_SLOT_BYTES / TW_MAP_BYTES);
    code->block = place_to_build(g, op);
    if (g->is_producer && (number < built_before || is_in_loop(code->block)))
        tw_producer_drain(g);
    tw_reg *address =
        tw_code_add(code, in_workspace(g, g->tma->slot, TW_SLOT_BYTES),
                    wide(g, TW_WORKSPACE_LOCK_BYTES + (uint64_t)number * TW_MAP_BYTES));
    tw_map_handle map = {op, address, is_describable(g, op), code->block, number};
    tw_shared *draft = tw_code_shared(code, TW_MAP_BYTES);
    draft->alignment = TW_MAP_BYTES;
    draft->is_lasting = true;

    const char *label =
        tw_gen_begin_if(g, tw_code_and(code, map.is_usable, tw_gen_is_first_warp(g)));
    write_draft(&(builder){g, tw_gen_is_leader(g), draft->base}, op, recipe);
    tw_code_line(code, TW_LINE_EFFECT,
                 "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync"
                 ".aligned [%r], [%r], %d",
                 address, draft->base, TW_MAP_BYTES);
    tw_code_line(code, TW_LINE_EFFECT, "fence.proxy.tensormap::generic.acquire.gpu [%r], %d",
                 address, TW_MAP_BYTES);
    /* ptxas is reported to leave a wait out of that fence, which these make up for. */
    tw_code_line(code, TW_LINE_EFFECT, "cp.async.bulk.commit_group");
    tw_code_annotate(code, "for ptxas");
    tw_code_line(code, TW_LINE_EFFECT, "cp.async.bulk.wait_group.read 0");
    tw_code_annotate(code, "for ptxas");
    tw_gen_end_if(g, label);
    return map;
}

tw_map_handle tw_gen_map_of(tw_generator *g, const tw_op *op)
{
    for (int i = 0; i < g->tma->maps.count; i++) {
        const tw_map_handle *known = &g->tma->maps.items[i];
        if (tw_blocks_share_map(known->op, op) &&
            (!known->block || tw_code_sees(g->code, known->block)))
            return *known;
    }
    tw_map_recipe recipe = tw_gen_box_plan(g, op).recipe;
    tw_block *current = g->code->block;
    tw_map_handle map = recipe.step_count ? pass_map(g, op, &recipe) : build_map(g, op, &recipe);
    g->code->block = current;
    TW_PUSH(g->c, &g->tma->maps, map);
    return map;
}

void tw_gen_print_map_parameters(const tw_generator *g, tw_text *out)
{
    for (int i = 0; i < g->tma->recipes.count; i++)
        tw_text_printf(out, ",\n\t.param .align 64 .b8 $map%d[%d]", i, TW_MAP_BYTES);
    if (g->tma->recipes.count)
        tw_text_add(out, ",\n\t.param .u32 $usable");
    if (g->tma->slot)
        tw_text_add(out, ",\n\t.param .u64 $workspace");
}
