#include "ops/warpgroup.h"

#include "ops/tables.h"
#include "run/async.h"
#include "run/holds.h"

enum {
    QUAD = 4,
    MOST_NARROW_INTEGER_COLUMNS = 32 /* beyond this they go in steps of 16 */
};

typedef struct {
    const sim_instruction *instruction;
    uint32_t group;
} flight;

/* What the four warps must agree on. */
typedef struct {
    const sim_instruction *instruction;
    uint64_t descriptors[2];
} issue;

typedef struct sim_warpgroup_work {
    TW_LIST(flight) flights; /* oldest first */
    uint64_t fenced_at;      /* by the launch's count of instructions; 0 before the first fence */
    TW_LIST(issue) issues;   /* in a group's first warp: since all four were last level */
    int issued;              /* how many of those this warp has reached */
} work;

static work *work_of(sim_warp *warp)
{
    if (!warp->wgmma)
        warp->wgmma = TW_NEW(&warp->launch->arena, work);
    return warp->wgmma;
}

static sim_warp *first_of_group(const sim_warp *warp)
{
    return &warp->block->warps[warp->index - warp->index % SIM_GROUP_WARPS];
}

static sim_queue *queue_of(const sim_step *step)
{
    return sim_queue_find(step, SIM_QUEUE_WGMMA, (uint32_t)step->warp->index);
}

static void keep_in_step(const sim_step *step, issue own)
{
    sim_warp *warps = first_of_group(step->warp);
    if (step->lanes != UINT32_MAX || warps->index + SIM_GROUP_WARPS > warps->launch->warp_count)
        sim_fault(step, sim_first_lane(step->lanes), SIM_RULE_DIVERGENCE,
                  "this needs all 128 threads of a warpgroup");
    work *first = work_of(warps);
    int number = work_of(step->warp)->issued++;
    if (number == first->issues.count)
        TW_PUSH(&warps->launch->arena, &first->issues, own);
    const issue *agreed = &first->issues.items[number];
    if (agreed->instruction != own.instruction)
        sim_object(step, 0, SIM_RULE_DIVERGENCE,
                   "another warp of the warpgroup ran PTX line %d in place of this",
                   agreed->instruction->line);
    if (memcmp(agreed->descriptors, own.descriptors, sizeof own.descriptors) != 0)
        sim_object(step, 0, SIM_RULE_DIVERGENCE,
                   "the warps of a warpgroup give different matrix descriptors");
    for (int i = 0; i < SIM_GROUP_WARPS; i++)
        if (work_of(&warps[i])->issued < first->issues.count)
            return;
    first->issues.count = 0;
    for (int i = 0; i < SIM_GROUP_WARPS; i++)
        warps[i].wgmma->issued = 0;
}

static uint64_t descriptor_at(const sim_step *step, int input)
{
    sim_require_defined(step, &step->instruction->inputs[input], "a matrix descriptor");
    const sim_row *row = sim_input(step, input);
    SIM_EACH_LANE (lane, step->lanes)
        if (row->u64[lane] != row->u64[0])
            sim_object(step, lane, SIM_RULE_DIVERGENCE,
                       "the lanes of a warp give different matrix descriptors");
    return row->u64[0];
}

/* Whether a constant operand is `marked` rather than `plain`. */
static bool flag_at(const sim_step *step, int input, int32_t plain, int32_t marked)
{
    if (input >= step->instruction->input_count)
        return false;
    int32_t value = sim_input(step, input)->s32[0];
    if (value != plain && value != marked)
        sim_fault(step, 0, SIM_RULE_BAD_OPERAND, "expected %d or %d as an operand, not %d", plain,
                  marked, value);
    return value == marked;
}

static void check_register(const sim_step *step, const sim_operand *operand, bool is_result)
{
    const sim_hold *hold = sim_hold_of(step->warp, operand);
    if (hold->last_user && hold->last_use > work_of(step->warp)->fenced_at)
        sim_object(step, 0, SIM_RULE_WGMMA_FENCE,
                   "PTX line %d used one of this instruction's registers, and no wgmma.fence lies "
                   "between",
                   hold->last_user->line);
    if (!hold->holder || (!is_result && !hold->is_result))
        return;
    const sim_spelling *other = hold->holder->spelling;
    bool has_same_shape =
        other->number == step->spelling->number &&
        sim_types[other->types[1]].bits == sim_types[step->spelling->types[1]].bits;
    if (!is_result || !hold->is_result || !has_same_shape)
        sim_holds_object(step, hold, is_result ? "writes" : "reads");
}

static void check_registers(const sim_step *step)
{
    const sim_instruction *instruction = step->instruction;
    if (!work_of(step->warp)->fenced_at)
        sim_object(step, 0, SIM_RULE_WGMMA_FENCE, "a warp's first wgmma needs a wgmma.fence");
    for (int i = 0; i < instruction->output_count; i++)
        check_register(step, &instruction->outputs[i], true);
    for (int i = 0; instruction->inputs[i].lingers; i++)
        check_register(step, &instruction->inputs[i], false);
}

/* With lane = 4g + t, register 2j + band has word 4j + t of row 8 * band + g. */
static void read_fragments(const sim_step *step, sim_factor *a)
{
    memset(a->is_undefined, false, SIM_WARP_ROWS);
    for (int i = 0; i < SIM_FRAGMENT_REGISTERS; i++) {
        sim_lanes undefined = step->warp->undefined[step->instruction->inputs[i].slot];
        for (int lane = 0; lane < SIM_LANES; lane++) {
            int row = i % 2 * SIM_ATOM_LINES + lane / QUAD;
            int first_byte = 4 * (i / 2 * QUAD + lane % QUAD);
            memcpy(&a->bytes[row][first_byte], &sim_input(step, i)->u32[lane], 4);
            a->is_undefined[row] |= undefined >> lane & 1;
        }
    }
}

typedef struct {
    const sim_step *step;
    sim_ticket ticket;
    sim_canonical layout;
    uint32_t first_row;
    uint32_t rows;
} reading;

static void read_rows(const reading *r, sim_factor *factor)
{
    uint8_t undefined[SIM_CHUNK];
    for (uint32_t row = 0; row < r->rows; row++) {
        for (uint32_t byte = 0; byte < SIM_DEPTH_BYTES; byte += SIM_CHUNK) {
            uint32_t address = sim_canonical_address(&r->layout, r->first_row + row, byte);
            factor->is_undefined[row] |= !sim_async_read(r->step, 0, r->ticket, address,
                                                         &factor->bytes[row][byte], undefined);
        }
    }
}

/* Only elements of two bytes can be transposed. */
static void read_transposed(const reading *r, sim_factor *factor)
{
    for (size_t k = 0; k < SIM_DEPTH_BYTES / 2; k++) {
        for (uint32_t row = 0; row < r->rows; row += SIM_CHUNK / 2) {
            uint8_t data[SIM_CHUNK];
            uint8_t undefined[SIM_CHUNK];
            uint32_t address =
                sim_canonical_address(&r->layout, (uint32_t)k, 2 * (r->first_row + row));
            bool is_defined = sim_async_read(r->step, 0, r->ticket, address, data, undefined);
            for (size_t i = 0; i < SIM_CHUNK / 2; i++) {
                memcpy(&factor->bytes[row + i][2 * k], &data[2 * i], 2);
                if (!is_defined && undefined[2 * i] | undefined[2 * i + 1])
                    factor->is_undefined[row + i] = true;
            }
        }
    }
}

static void read_shared(reading r, uint64_t descriptor, bool is_transposed, sim_factor *factor)
{
    static const uint32_t line_bytes[] = {SIM_CHUNK, 128, 64, 32};
    r.layout = sim_canonical_from(descriptor, line_bytes[descriptor >> 62], !is_transposed);
    memset(factor->is_undefined, false, r.rows);
    if (is_transposed)
        read_transposed(&r, factor);
    else
        read_rows(&r, factor);
}

static bool adds_to_sums(const sim_step *step, int input)
{
    const sim_operand *operand = &step->instruction->inputs[input];
    sim_require_defined(step, operand, "a condition");
    sim_lanes truth = sim_truth(sim_input(step, input), operand);
    if (truth && ~truth)
        sim_object(step, 0, SIM_RULE_DIVERGENCE,
                   "the lanes of a warp disagree on whether to add to the sums");
    return truth;
}

static void count_work(const sim_step *step, int shared_rows)
{
    tw_sim_counts *counts = step->warp->launch->counts;
    int depth = 8 * SIM_DEPTH_BYTES / sim_types[step->spelling->types[1]].bits;
    int columns = step->spelling->number;
    counts->matrix_instructions++;
    counts->matrix_multiply_adds += (uint64_t)(SIM_WARP_ROWS * columns * depth);
    /* The four warps share one reading of B. */
    int bytes = (shared_rows + columns / SIM_GROUP_WARPS) * SIM_DEPTH_BYTES;
    counts->shared_passes += (uint64_t)(bytes + SIM_SLOT_BYTES - 1) / SIM_SLOT_BYTES;
}

static void multiply(const sim_step *step)
{
    sim_warp *warp = step->warp;
    bool has_fragments = step->instruction->inputs[0].lingers;
    int b_at = has_fragments ? SIM_FRAGMENT_REGISTERS : 1;
    issue own = {step->instruction,
                 {has_fragments ? 0 : descriptor_at(step, 0), descriptor_at(step, b_at)}};
    keep_in_step(step, own);
    check_registers(step);

    sim_factor factors[2];
    for (int side = 0; side < 2; side++) {
        factors[side].type = step->spelling->types[1 + side];
        factors[side].is_negated = flag_at(step, b_at + 2 + side, 1, -1);
    }
    sim_ticket ticket = sim_queue_join(step, queue_of(step));
    reading left = {step, ticket, .rows = SIM_WARP_ROWS,
                    .first_row = (uint32_t)warp->index % SIM_GROUP_WARPS * SIM_WARP_ROWS};
    reading right = {step, ticket, .rows = (uint32_t)step->spelling->number};
    int transposes_at = b_at + 4;
    if (has_fragments)
        read_fragments(step, &factors[0]);
    else
        read_shared(left, own.descriptors[0], flag_at(step, transposes_at++, 0, 1), &factors[0]);
    read_shared(right, own.descriptors[1], flag_at(step, transposes_at, 0, 1), &factors[1]);
    sim_warpgroup_multiply(step, &factors[0], &factors[1], adds_to_sums(step, b_at + 1));

    sim_holds_take(warp, step->instruction);
    TW_PUSH(&warp->launch->arena, &work_of(warp)->flights,
            (flight){step->instruction, ticket.group});
    count_work(step, has_fragments ? 0 : SIM_WARP_ROWS);
}

static void fence(const sim_step *step)
{
    keep_in_step(step, (issue){step->instruction});
    work_of(step->warp)->fenced_at = step->warp->launch->counts->instructions;
}

static void commit_group(const sim_step *step)
{
    keep_in_step(step, (issue){step->instruction});
    sim_queue_commit(queue_of(step));
}

static void wait_for_groups(const sim_step *step)
{
    keep_in_step(step, (issue){step->instruction});
    const sim_queue *queue = queue_of(step);
    sim_queue_wait(step->warp, queue, sim_input(step, 0)->u32[0]);
    work *own = work_of(step->warp);
    int kept = 0;
    for (int i = 0; i < own->flights.count; i++) {
        flight f = own->flights.items[i];
        if (sim_ticket_is_done(step->warp, (sim_ticket){.queue = queue->index, .group = f.group}))
            sim_holds_release(step->warp, f.instruction);
        else
            own->flights.items[kept++] = f;
    }
    own->flights.count = kept;
}

void sim_warpgroup_leave(const sim_step *step)
{
    work *own = step->warp->wgmma;
    if (!own || step->lanes != step->warp->live)
        return;
    if (own->flights.count)
        sim_object(step, sim_first_lane(step->lanes), SIM_RULE_PENDING_AT_EXIT,
                   "the warp ends without having waited for the wgmma on PTX line %d",
                   own->flights.items[0].instruction->line);
    own->flights.count = 0;
    own->fenced_at = 0;
}

void sim_warpgroups_check_at_exit(const sim_step *step)
{
    sim_block *block = step->warp->block;
    for (int i = 0; i < step->warp->launch->warp_count; i++) {
        work *own = block->warps[i].wgmma;
        if (!own)
            continue;
        if (own->issues.count)
            sim_object(step, sim_first_lane(step->lanes), SIM_RULE_DIVERGENCE,
                       "only some warps of a warpgroup ran PTX line %d",
                       own->issues.items[own->issues.count - 1].instruction->line);
        own->issues.count = own->issued = 0;
    }
}

static const char *refuse_shape(const sim_instruction *instruction)
{
    int columns = instruction->spelling->number;
    sim_type sums = instruction->spelling->types[0];
    int step = sums == SIM_S32 && columns > MOST_NARROW_INTEGER_COLUMNS ? 16 : 8;
    if (columns % step || columns > SIM_MAX_COLUMNS)
        return "wgmma has no shape with this many columns";
    if (instruction->output_count != columns / (sums == SIM_F16 ? 4 : 2))
        return "the sums take a register for every two columns, or in f16 for every four";
    return NULL;
}

/* clang-format off */
#define FORM(words, operands, version) \
    {"wgmma mma_async sync aligned " words, "=+{n}b32 " operands, .execute = multiply, \
     .gathering = SIM_WARP, .needs = {version, SIM_WGMMA}, .refuse = refuse_shape}
/* With A in registers, and in shared memory. */
#define FORMS(words, constants, transposes_a, version) \
    FORM(words, "+{4}b32 b64 pred" constants, version), \
    FORM(words, "b64 b64 pred" constants transposes_a, version)
#define ORDERING(words, operands, function) \
    {"wgmma sync aligned " words, operands, .execute = (function), .gathering = SIM_WARP, \
     .needs = {80, SIM_WGMMA}}
/* clang-format on */

const sim_form sim_warpgroup_forms[] = {
    FORMS("m64n*k16 f32|f16 f16 f16", " #s32 #s32 #s32", " #s32", 80),
    FORMS("m64n*k16 f32 bf16 bf16", " #s32 #s32 #s32", " #s32", 80),
    FORMS("m64n*k8 f32 tf32 tf32", " #s32 #s32", "", 80),
    FORMS("m64n*k32 f32|f16 e4m3|e5m2 e4m3|e5m2", " #s32 #s32", "", 80),
    FORMS("m64n*k32 ?satfinite s32 s8 s8", "", "", 80),
    FORMS("m64n*k32 ?satfinite s32 u8 u8", "", "", 80),
    FORMS("m64n*k32 ?satfinite s32 u8|s8 u8|s8", "", "", 84),
    ORDERING("fence", "", fence),
    ORDERING("commit_group", "", commit_group),
    ORDERING("wait_group", "#u32", wait_for_groups),
    {0},
};
