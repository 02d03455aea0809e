#include "nvidia/assign.h"

#include "ir/text.h"
#include "nvidia/coalesce.h"

enum {
    /* A longer formula is held. This bounds recursion, and the layouts that one value is asked in.
     */
    MAX_FORMULA_LENGTH = 96,
    LENGTH_OF_A_TURN = 12,
    MAX_SEARCH_DEPTH = 48,
    TRIPS_GUESSED = 8,
    MAX_WEIGHT = 512,
    MINOR_SLOWDOWN = 4
};

typedef enum {
    FORMULA,
    VIEW, /* of a held tile */
    HELD
} presence;

typedef enum {
    UNDECIDED,
    DECIDING,
    DECIDED
} progress;

typedef struct {
    const tw_op *dot;
    bool by_rows;
    const tw_value *source; /* a view or a reduction's result, which arrives in some layout */
    TW_LIST(const tw_op *) accesses;
    int64_t heaviest; /* of their weights */
    TW_LIST(const tw_value *) members;
    progress progress;
    tw_layout layout;
} group;

typedef struct {
    presence presence;
    int length; /* of a formula or view */
    int leader; /* the id of a value that is nearer the head of its group */
    const tw_op *first_user;
    group *group; /* at the head */
} entry;

struct tw_layouts {
    tw_compiler *c;
    const tw_facts *facts;
    const tw_nvidia_request *request;
    int thread_bits;
    entry *entries;
    int depth;
};

static presence presence_of(const tw_layouts *l, const tw_value *value)
{
    return value->type.rank ? l->entries[value->id].presence : FORMULA;
}

bool tw_layouts_holds(const tw_layouts *layouts, const tw_value *value)
{
    return !value->type.rank || presence_of(layouts, value) == HELD;
}

static int head_of(const tw_layouts *l, int id)
{
    while (l->entries[id].leader != id) {
        l->entries[id].leader = l->entries[l->entries[id].leader].leader;
        id = l->entries[id].leader;
    }
    return id;
}

static group *group_of(const tw_layouts *l, const tw_value *value)
{
    entry *head = &l->entries[head_of(l, value->id)];
    if (!head->group)
        head->group = TW_NEW(l->c, group);
    return head->group;
}

static bool is_access(const tw_op *op)
{
    return op->code == TW_OP_LOAD || op->code == TW_OP_STORE || op->code == TW_OP_ATOMIC ||
           op->code == TW_OP_ATOMIC_CAS;
}

static void classify_result(const tw_layouts *l, const tw_op *op, entry *result)
{
    bool moves = tw_op_moves_elements(op);
    bool is_placed = false;
    for (int i = 0; i < op->operand_count; i++) {
        const entry *operand = &l->entries[op->operands[i]->id];
        is_placed |= presence_of(l, op->operands[i]) != FORMULA;
        if (operand->presence != HELD && operand->length > result->length)
            result->length = operand->length;
    }
    bool turns = moves && op->code != TW_OP_BROADCAST && op->code != TW_OP_RESHAPE;
    result->length += turns ? LENGTH_OF_A_TURN : 1;
    if (result->length > MAX_FORMULA_LENGTH)
        result->presence = HELD;
    else if (op->code == TW_OP_IOTA || op->code == TW_OP_BROADCAST)
        result->presence = FORMULA;
    else if (moves)
        result->presence = is_placed ? VIEW : FORMULA;
    else
        result->presence = is_placed || !tw_op_has(op, TW_ELEMENTWISE) ? HELD : FORMULA;
}

typedef void meeting_visitor(tw_layouts *l, const tw_value *a, const tw_value *b);

static void meet_in_control(tw_layouts *l, const tw_op *op, meeting_visitor *meet)
{
    for (int i = 0; i < op->result_count; i++) {
        const tw_value *result = op->results[i];
        if (op->code != TW_OP_IF)
            meet(l, result, op->operands[op->operand_count - op->result_count + i]);
        for (int which = 0; which < tw_op_region_count(op); which++) {
            const tw_region *region = op->regions[which];
            if (op->code != TW_OP_IF)
                meet(l, result, region->arguments.items[i + (op->code == TW_OP_FOR)]);
            if (op->code != TW_OP_WHILE || which == 1)
                meet(l, result, region->yields.items[i]);
        }
    }
}

/* The first held value among those of an op that meet element by element, or NULL. */
static const tw_value *held_member(const tw_layouts *l, const tw_op *op)
{
    if (op->result_count && op->code != TW_OP_REDUCE)
        return presence_of(l, op->results[0]) == HELD ? op->results[0] : NULL;
    for (int i = op->operand_count - 1; i >= 0; i--)
        if (presence_of(l, op->operands[i]) == HELD)
            return op->operands[i];
    return NULL;
}

/* Shows `meet` a held value and each value that it should have one layout with. */
static void visit_meetings(tw_layouts *l, const tw_op *op, meeting_visitor *meet)
{
    if (tw_op_is_control(op)) {
        meet_in_control(l, op, meet);
        return;
    }
    const tw_value *member = held_member(l, op);
    if (!member || tw_op_moves_elements(op) || tw_op_is_block(op) || op->code == TW_OP_HISTOGRAM ||
        op->code == TW_OP_PRINT)
        return;
    int count = op->code == TW_OP_DOT ? TW_DOT_ADDEND + 1 : op->operand_count;
    bool only_last = op->code == TW_OP_DOT || op->code == TW_OP_GATHER;
    for (int i = only_last ? count - 1 : 0; i < count; i++)
        meet(l, member, op->operands[i]);
    for (int i = 1; i < op->result_count && op->code != TW_OP_REDUCE; i++)
        meet(l, member, op->results[i]);
}

static void unite(tw_layouts *l, const tw_value *a, const tw_value *b)
{
    if (presence_of(l, a) == HELD && presence_of(l, b) == HELD)
        l->entries[head_of(l, a->id)].leader = head_of(l, b->id);
}

static void form_groups(tw_layouts *l, const tw_region *region)
{
    for (int i = 0; i < region->arguments.count; i++)
        l->entries[region->arguments.items[i]->id].presence = HELD;
    TW_EACH_OP (op, region) {
        for (int i = 0; i < op->operand_count; i++)
            if (!l->entries[op->operands[i]->id].first_user)
                l->entries[op->operands[i]->id].first_user = op;
        for (int i = 0; i < op->result_count; i++)
            if (op->results[i]->type.rank)
                classify_result(l, op, &l->entries[op->results[i]->id]);
        for (int i = 0; tw_op_is_control(op) && i < tw_op_region_count(op); i++)
            form_groups(l, op->regions[i]);
        visit_meetings(l, op, unite);
    }
}

static void note_source(tw_layouts *l, const tw_value *member, const tw_value *other)
{
    if (presence_of(l, other) == VIEW && !group_of(l, member)->source)
        group_of(l, member)->source = other;
}

/* How many times as often as the kernel an op might run. */
static int64_t weight_of(const tw_op *op)
{
    int64_t weight = 1;
    for (const tw_region *region = op->parent; region; region = region->outer)
        weight *= region->repeats && weight < MAX_WEIGHT ? TRIPS_GUESSED : 1;
    return weight;
}

static void note_access(tw_layouts *l, const tw_op *access)
{
    group *own = group_of(l, held_member(l, access));
    TW_PUSH(l->c, &own->accesses, access);
    if (weight_of(access) > own->heaviest)
        own->heaviest = weight_of(access);
}

static bool is_sums(const tw_layouts *l, const tw_value *value)
{
    return presence_of(l, value) == HELD && group_of(l, value)->dot;
}

static void note_dot(tw_layouts *l, const tw_op *dot)
{
    group *sums = group_of(l, dot->results[0]);
    if (!sums->dot || tw_layouts_engine(l, dot) >= tw_layouts_engine(l, sums->dot))
        sums->dot = dot;
    const tw_value *left = dot->operands[0];
    if (is_sums(l, left))
        sums->by_rows = group_of(l, left)->by_rows = true;
}

static void describe_groups(tw_layouts *l, const tw_region *region)
{
    TW_EACH_OP (op, region) {
        for (int i = 0; tw_op_is_control(op) && i < tw_op_region_count(op); i++)
            describe_groups(l, op->regions[i]);
        visit_meetings(l, op, note_source);
        for (int i = 0; i < op->result_count; i++) {
            if (presence_of(l, op->results[i]) != HELD)
                continue;
            group *own = group_of(l, op->results[i]);
            TW_PUSH(l->c, &own->members, op->results[i]);
            if (op->code == TW_OP_REDUCE && !own->source)
                own->source = op->results[i];
        }
        if (is_access(op) && held_member(l, op))
            note_access(l, op);
        if (op->code == TW_OP_DOT)
            note_dot(l, op);
    }
}

tw_layouts *tw_layouts_assign(tw_compiler *c, const tw_function *kernel, const tw_facts *facts,
                              const tw_nvidia_request *request)
{
    int thread_bits = TW_LANE_BITS + tw_bit_position((uint32_t)request->warps);
    tw_layouts *l = TW_NEW(c, tw_layouts);
    *l = (tw_layouts){c, facts, request, thread_bits, TW_NEW_ARRAY(c, entry, kernel->value_count),
                      0};
    for (int id = 0; id < kernel->value_count; id++)
        l->entries[id].leader = id;
    form_groups(l, kernel->body);
    describe_groups(l, kernel->body);
    return l;
}

static tw_layout default_layout(const tw_layouts *l, tw_type type)
{
    tw_bit_list order = {0};
    tw_bit_list_add(&order, tw_index_mask(type));
    int vector_bits = tw_bit_position(TW_VECTOR_BYTES / (uint32_t)tw_dtype_size(type.dtype));
    while (vector_bits > 0 && vector_bits + l->thread_bits > order.count)
        vector_bits--;
    return tw_layout_blocked(&order, vector_bits, l->thread_bits);
}

/* Each of the searches below gives false if it finds nothing, or comes back to where it began. */
static bool decide(tw_layouts *l, const tw_value *value, tw_layout *layout);

static bool find_placed(tw_layouts *l, const tw_value *value, tw_layout *layout)
{
    if (presence_of(l, value) != VIEW)
        return presence_of(l, value) == HELD && decide(l, value, layout);
    const tw_op *op = value->op;
    const tw_value *source = op->operands[presence_of(l, op->operands[0]) == FORMULA];
    if (!find_placed(l, source, layout))
        return false;
    tw_view view = tw_view_of(op);
    *layout = tw_view_push(&view, layout, tw_index_mask(value->type));
    return true;
}

static bool find_among_operands(tw_layouts *l, const tw_op *op, tw_layout *layout)
{
    for (int i = op->operand_count - 1; i >= 0; i--)
        if (find_placed(l, op->operands[i], layout))
            return true;
    return false;
}

static bool find_arriving(tw_layouts *l, const tw_value *source, tw_layout *layout)
{
    if (presence_of(l, source) == VIEW)
        return find_placed(l, source, layout);
    const tw_op *reduce = source->op;
    tw_type type = reduce->operands[0]->type;
    if (!find_among_operands(l, reduce, layout))
        *layout = default_layout(l, type);
    tw_view view = tw_view_dropping(tw_axis_mask(type, (int)reduce->attributes[0]));
    *layout = tw_view_pull(&view, layout);
    return true;
}

/* The layout in which a value is first used, once it is broadcast to a larger tile. */
static bool find_wanted(tw_layouts *l, const tw_value *value, bool has_grown, tw_layout *layout)
{
    const tw_op *user = l->entries[value->id].first_user;
    if (!user)
        return false;
    if (user->code == TW_OP_BROADCAST || user->code == TW_OP_RESHAPE) {
        has_grown |= user->code == TW_OP_BROADCAST;
        if (tw_layouts_holds(l, user->results[0]) ||
            !find_wanted(l, user->results[0], has_grown, layout))
            return false;
        tw_view view = tw_view_of(user);
        *layout = tw_view_pull(&view, layout);
        return true;
    }
    if (has_grown && is_access(user)) {
        *layout = tw_layout_of_access(l, user);
        return true;
    }
    if (!tw_op_has(user, TW_ELEMENTWISE))
        return false;
    if (presence_of(l, user->results[0]) == FORMULA)
        return find_wanted(l, user->results[0], has_grown, layout);
    return decide(l, user->results[0], layout);
}

/* Whether other accesses of its group run more often. Shared memory for such a minor one would be
 * taken from the major ones' occupancy. */
static bool is_minor(const tw_layouts *l, const tw_op *access)
{
    const tw_value *member = held_member(l, access);
    return member && weight_of(access) < group_of(l, member)->heaviest;
}

/* The cost of an access whose tiles are in `layout`, and the layout in which to make it. */
static int64_t plan_access(const tw_layouts *l, const tw_op *access, tw_layout *layout)
{
    tw_layout best = tw_access_best_layout(l->facts, access, l->thread_bits);
    int64_t direct = tw_access_cost(l->facts, access, layout, l->thread_bits);
    int64_t least = tw_access_cost(l->facts, access, &best, l->thread_bits);
    int64_t converted = least + tw_conversion_cost(access->operands[TW_ACCESS_VALUE]->type);
    for (int i = 0; i < TW_ACCESS_VALUE; i++)
        if (presence_of(l, access->operands[i]) != FORMULA)
            converted += tw_conversion_cost(access->operands[i]->type);
    if (direct <= converted || (is_minor(l, access) && direct <= MINOR_SLOWDOWN * least))
        return direct;
    *layout = best;
    return converted;
}

static int64_t cost_of_accesses(const tw_layouts *l, const group *g, const tw_layout *layout)
{
    int64_t cost = 0;
    for (int i = 0; i < g->accesses.count; i++) {
        tw_layout copy = *layout;
        cost += plan_access(l, g->accesses.items[i], &copy) * weight_of(g->accesses.items[i]);
    }
    return cost;
}

static tw_layout choose(tw_layouts *l, const group *g, tw_type type)
{
    if (g->dot)
        return tw_dot_result_layout(g->dot, tw_layouts_engine(l, g->dot), l->thread_bits,
                                    g->by_rows);
    tw_layout chosen = {0};
    bool is_given = g->source && find_arriving(l, g->source, &chosen);
    bool is_small = tw_type_count(type) < 1 << l->thread_bits;
    for (int i = 0; is_small && !is_given && i < g->members.count; i++)
        is_given = find_wanted(l, g->members.items[i], false, &chosen);
    if (is_given && is_small)
        return chosen;
    if (!is_given)
        chosen = default_layout(l, type);

    int64_t least = is_given ? cost_of_accesses(l, g, &chosen) : INT64_MAX;
    tw_layout previous = chosen;
    for (int i = 0; i < g->accesses.count; i++) {
        tw_layout best = tw_access_best_layout(l->facts, g->accesses.items[i], l->thread_bits);
        if (i > 0 && tw_layout_equal(&best, &previous))
            continue;
        previous = best;
        int64_t cost = cost_of_accesses(l, g, &best) +
                       (is_given ? tw_conversion_cost(type) * weight_of(g->source->op) : 0);
        if (cost < least) {
            least = cost;
            chosen = best;
        }
    }
    return chosen;
}

static bool decide(tw_layouts *l, const tw_value *value, tw_layout *layout)
{
    group *g = group_of(l, value);
    if (g->progress == UNDECIDED && l->depth < MAX_SEARCH_DEPTH) {
        g->progress = DECIDING;
        l->depth++;
        g->layout = choose(l, g, value->type);
        l->depth--;
        g->progress = DECIDED;
    }
    if (g->progress == DECIDED)
        *layout = g->layout;
    return g->progress == DECIDED;
}

tw_layout tw_layout_of(tw_layouts *layouts, const tw_value *value)
{
    tw_layout layout = {0};
    if (!value->type.rank || find_placed(layouts, value, &layout))
        return layout;
    return default_layout(layouts, value->type);
}

tw_layout tw_layout_of_access(tw_layouts *layouts, const tw_op *access)
{
    tw_layout layout = {0};
    if (!access->operands[0]->type.rank)
        return layout;
    bool is_placed = access->result_count ? decide(layouts, access->results[0], &layout)
                                          : find_among_operands(layouts, access, &layout);
    if (!is_placed)
        return tw_access_best_layout(layouts->facts, access, layouts->thread_bits);
    if (tw_type_count(access->operands[0]->type) >= 1 << layouts->thread_bits)
        plan_access(layouts, access, &layout);
    return layout;
}

tw_layout tw_layout_of_operands(tw_layouts *layouts, const tw_op *op)
{
    tw_layout layout;
    return find_among_operands(layouts, op, &layout)
               ? layout
               : default_layout(layouts, op->operands[0]->type);
}

tw_dot_engine tw_layouts_engine(const tw_layouts *layouts, const tw_op *dot)
{
    return tw_dot_engine_of(dot, layouts->request);
}

tw_dot_plan tw_layout_of_dot(tw_layouts *layouts, const tw_op *dot)
{
    tw_layout result = tw_layout_of(layouts, dot->results[0]);
    const group *sums = group_of(layouts, dot->results[0]);
    if (tw_layouts_engine(layouts, dot) == TW_DOT_MMA &&
        tw_layouts_engine(layouts, sums->dot) == TW_DOT_TCGEN05)
        result = tw_dot_result_layout(dot, TW_DOT_MMA, layouts->thread_bits, sums->by_rows);
    const tw_value *left = dot->operands[0];
    tw_layout left_layout = tw_layout_of(layouts, left);
    return tw_dot_plan_make(dot, tw_layouts_engine(layouts, dot), &result,
                            is_sums(layouts, left) ? &left_layout : NULL);
}

bool tw_layouts_has_fragments(tw_layouts *layouts, const tw_op *dot)
{
    if (!is_sums(layouts, dot->operands[0]))
        return false;
    tw_layout held = tw_layout_of(layouts, dot->operands[0]);
    tw_layout wanted = tw_layout_of_dot(layouts, dot).operands[0].whole;
    for (int i = TW_LANE_BITS; i < TW_THREAD_BITS; i++)
        if (held.thread[i] && held.thread[i] != wanted.thread[i])
            return false;
    return true;
}

static void print_region(tw_text *out, tw_layouts *l, const tw_region *region)
{
    TW_EACH_OP (op, region) {
        for (int i = 0; tw_op_is_control(op) && i < tw_op_region_count(op); i++)
            print_region(out, l, op->regions[i]);
        const tw_value *shown = op->code == TW_OP_DOT ? op->results[0] : NULL;
        if (is_access(op) || op->code == TW_OP_REDUCE || op->code == TW_OP_SCAN)
            shown = op->operands[is_access(op) ? TW_ACCESS_VALUE : 0];
        if (!shown || !shown->type.rank)
            continue;
        tw_layout layout = is_access(op)              ? tw_layout_of_access(l, op)
                           : op->code == TW_OP_REDUCE ? tw_layout_of_operands(l, op)
                                                      : tw_layout_of(l, op->results[0]);
        tw_text_printf(out, "%s %s: ", tw_op_table[op->code].name, tw_type_text(l->c, shown->type));
        tw_layout_print(out, &layout, l->thread_bits);
        if (is_access(op))
            tw_text_printf(out, "; vectors of %d",
                           1 << tw_access_vector(l->facts, op, layout.registers).count);
        const tw_loc *loc = tw_loc_outside_prelude(op->loc);
        tw_text_printf(out, "  (line %d)\n", loc ? loc->line : 0);
    }
}

void tw_layouts_print(tw_text *out, tw_layouts *layouts, const tw_function *kernel)
{
    print_region(out, layouts, kernel->body);
}
