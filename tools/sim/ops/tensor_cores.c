/* tcgen05's allocations, fences, commits and copies from shared memory. */
#include "ops/tensor_cores.h"

#include "ops/tables.h"
#include "run/mbarrier.h"
#include "run/order.h"

enum {
    QUARTER = SIM_TENSOR_LANES / 4,
    CHUNK_COLUMNS = SIM_CHUNK / 4
};

static sim_queue *queue_of(const sim_step *step, unsigned lane)
{
    return sim_queue_find(step, SIM_QUEUE_TCGEN05, (uint32_t)step->warp->index * SIM_LANES + lane);
}

sim_issue sim_issue_begin(const sim_step *step, unsigned lane)
{
    for (int i = 0; i < step->instruction->input_count; i++)
        sim_require_defined(step, &step->instruction->inputs[i], "an operand of the tensor cores");
    return (sim_issue){step, lane, sim_queue_join(step, queue_of(step, lane)),
                       sim_tensor_memory_of(step->warp)};
}

void sim_issue_require(const sim_issue *issue, bool condition, const char *reason)
{
    if (!condition)
        sim_fault(issue->step, issue->lane, SIM_RULE_BAD_OPERAND, "%s", reason);
}

sim_tensor_address sim_issue_address(const sim_issue *issue, int input)
{
    return (sim_tensor_address)(sim_input_get(issue->step, input, issue->lane) +
                                (uint64_t)issue->step->instruction->inputs[input].offset);
}

sim_canonical sim_issue_matrix(const sim_issue *issue, int input, bool is_k_major)
{
    static const uint32_t line_bytes[8] = {[0] = SIM_CHUNK_BYTES, [2] = 128, [4] = 64, [6] = 32};
    uint64_t descriptor = sim_input_get(issue->step, input, issue->lane);
    uint64_t swizzle = descriptor >> 61;
    if ((descriptor >> 46 & 7) != 1)
        sim_object(issue->step, issue->lane, SIM_RULE_TENSOR_VERSION,
                   "a matrix descriptor has 1 in bits 46 to 48");
    sim_issue_require(issue, !(descriptor >> 53 & 0xFF),
                      "a matrix descriptor has 0 in bits 53 to 60");
    sim_issue_require(issue, swizzle != 1 && !(descriptor >> 52 & 1),
                      "swizzles of 32-byte atoms and absolute strides are not simulated");
    sim_issue_require(issue, line_bytes[swizzle], "the matrix descriptor names no swizzle");
    return sim_canonical_from(descriptor, line_bytes[swizzle], is_k_major);
}

static void require_whole_warp(const sim_step *step)
{
    if (step->lanes != UINT32_MAX)
        sim_fault(step, sim_first_lane(step->lanes), SIM_RULE_DIVERGENCE,
                  "this needs all 32 lanes, but has only 0x%08x", step->lanes);
}

static void allocate(const sim_step *step)
{
    require_whole_warp(step);
    sim_tensor_address address =
        sim_tensor_allocate(step, sim_input_uniform(step, 1, "a count of columns"));
    sim_access access;
    sim_access_begin(&access, step, 0, step->instruction->space, SIM_STORE, sizeof address);
    access.lanes = 1;
    memcpy(access.data[0], &address, sizeof address);
    sim_access_perform(&access);
    /* The warp as a whole has written it. */
    sim_stamp now = sim_order_tick(step->warp->launch, step->warp->block);
    step->warp->knows.warps[step->warp->index] = now;
}

static void release(const sim_step *step)
{
    require_whole_warp(step);
    sim_tensor_release(step, sim_input_uniform(step, 0, "an address in tensor memory"),
                       sim_input_uniform(step, 1, "a count of columns"));
}

static void relinquish(const sim_step *step)
{
    require_whole_warp(step);
    sim_tensor_memory_of(step->warp)->is_relinquished = true;
}

static void commit(const sim_step *step)
{
    SIM_EACH_LANE (lane, step->lanes) {
        /* Triton gives an offset in shared memory where the manual asks for a generic address. */
        sim_instruction instruction = *step->instruction;
        if (sim_lane_address(step, lane, 0) <= UINT32_MAX)
            instruction.space = SIM_SHARED;
        sim_step lenient = {step->warp, &instruction, step->spelling, step->lanes};
        sim_mbarrier *mbarrier = sim_mbarrier_find(&lenient, lane, 0);
        sim_mbarrier_arrive_after(step, lane, mbarrier, sim_queue_commit(queue_of(step, lane)));
    }
}

/* The row of the source that a lane of tensor memory receives. */
static uint32_t source_row(const sim_spelling *s, uint32_t lane)
{
    if (s->has[SIM_TO_ALL_WARPS])
        return lane % QUARTER;
    if (s->has[SIM_TO_NEIGHBOURS])
        return lane / (2 * QUARTER) * QUARTER + lane % QUARTER;
    return s->has[SIM_TO_ALTERNATES] ? lane % (2 * QUARTER) : lane;
}

static void copy_for(const sim_issue *issue)
{
    const sim_step *step = issue->step;
    sim_tensor_address address = sim_issue_address(issue, 0);
    sim_canonical source = sim_issue_matrix(issue, 1, true);
    sim_issue_require(issue, !sim_tensor_lane(address), "a copy starts at lane 0");
    uint32_t chunks = step->spelling->has[SIM_128X256B] ? 2 : 1;
    sim_tensor_area area = {SIM_ALL_BANDS, address, chunks * CHUNK_COLUMNS};
    sim_tensor_access(step, issue->lane, SIM_TENSOR_COPY, area, issue->ticket);
    for (uint32_t lane = 0; lane < SIM_TENSOR_LANES; lane++) {
        for (uint32_t i = 0; i < chunks; i++) {
            uint32_t column = area.first + i * CHUNK_COLUMNS;
            uint8_t *undefined = (uint8_t *)&issue->memory->undefined[lane][column];
            uint32_t from =
                sim_canonical_address(&source, source_row(step->spelling, lane), i * SIM_CHUNK);
            if (sim_async_read(step, issue->lane, issue->ticket, from,
                               (uint8_t *)&issue->memory->cells[lane][column], undefined))
                memset(undefined, 0, SIM_CHUNK);
        }
    }
}

static void copy(const sim_step *step)
{
    SIM_EACH_LANE (lane, step->lanes) {
        sim_issue issue = sim_issue_begin(step, lane);
        copy_for(&issue);
    }
}

#define NEEDS .needs = {86, SIM_TENSOR_MEMORY}
#define BY_WARP .gathering = SIM_WARP, NEEDS
#define COPY "tcgen05 cp cta_group::1 "

const sim_form sim_tensor_core_forms[] = {
    {"tcgen05 alloc cta_group::1 sync aligned ?shared::cta b32", "[] u32", .execute = allocate,
     BY_WARP},
    {"tcgen05 dealloc cta_group::1 sync aligned b32", "0 u32", .execute = release, BY_WARP},
    {"tcgen05 relinquish_alloc_permit cta_group::1 sync aligned", "", .execute = relinquish,
     BY_WARP},
    {"tcgen05 fence::before_thread_sync", "", .execute = sim_tensor_fence_before, NEEDS},
    {"tcgen05 fence::after_thread_sync", "", .execute = sim_tensor_fence_after, NEEDS},
    {"tcgen05 commit cta_group::1 mbarrier::arrive::one ?shared::cluster b64", "[]",
     .execute = commit, NEEDS},
    {COPY "128x256b|128x128b", "[t] b64", .execute = copy, NEEDS},
    {COPY "64x128b warpx2::02_13|warpx2::01_23", "[t] b64", .execute = copy, NEEDS},
    {COPY "32x128b warpx4", "[t] b64", .execute = copy, NEEDS},
    {0},
};
