/* Steps a warp. Lanes that branch apart form paths; the path at the earliest instruction runs, so
   paths meet again where their branches join. A path that loops for long lets the others run. */
#include "run/faulty.h"
#include "run/holds.h"
#include "run/registers.h"

#include <limits.h>

enum {
    TURN_INSTRUCTIONS = 1 << 14
};

static void split(sim_warp *warp, sim_lanes lanes, int target)
{
    warp->path->lanes &= ~lanes;
    warp->paths[warp->path_count++] = (sim_path){.next = target, .lanes = lanes};
    warp->must_choose = true;
}

/* Whether a loop has gone round looking at memory that nothing changed meanwhile. */
static bool polled_in_vain(sim_warp *warp)
{
    bool in_vain = warp->has_polled && warp->last_progress == warp->launch->progress;
    warp->block->has_polled |= warp->has_polled;
    warp->block->idle_polls += in_vain;
    warp->has_polled = false;
    warp->last_progress = warp->launch->progress;
    return in_vain;
}

void sim_warp_jump(sim_warp *warp, sim_lanes lanes, int target)
{
    sim_path *path = warp->path;
    bool is_backward = target < path->next;
    if (lanes == path->lanes) {
        path->next = target;
        warp->must_choose |= warp->path_count > 1;
    } else {
        split(warp, lanes, target);
        path = &warp->paths[warp->path_count - 1];
    }
    if (is_backward &&
        (polled_in_vain(warp) || warp->launch->counts->instructions >= warp->turn_ends)) {
        path->has_yielded = true;
        warp->must_pause = true;
    }
}

void sim_warp_end_lanes(sim_warp *warp, sim_lanes lanes)
{
    warp->path->lanes &= ~lanes;
    warp->live &= ~lanes;
    warp->must_choose = true;
    warp->launch->progress++;
    for (int i = 0; i < warp->path_count; i++)
        warp->paths[i].is_waiting = false;
    if (!warp->live) {
        warp->must_pause = true;
        warp->block->live_warps &= ~(1U << warp->index);
        sim_barriers_review(warp->launch, warp->block);
    }
}

static sim_lanes lanes_awaited(const sim_step *step)
{
    sim_gathering gathering = step->spelling->form->gathering;
    if (gathering == SIM_WARP || gathering == SIM_WARP_ANYWHERE)
        return step->warp->live;
    int last = step->instruction->input_count - 1;
    sim_require_defined(step, &step->instruction->inputs[last], "a mask of lanes");
    const sim_row *masks = sim_input(step, last);
    sim_lanes members = 0;
    sim_lanes outsiders = 0;
    SIM_ALL_LANES (l) {
        members |= step->lanes & sim_lane_bits[l] ? masks->u32[l] : 0;
        outsiders |= sim_lane_bits[l] & ~masks->u32[l];
    }
    if (outsiders & step->lanes)
        sim_object(step, sim_first_lane(outsiders & step->lanes), SIM_RULE_DIVERGENCE,
                   "a lane runs this without being in its own mask");
    return members & step->warp->live;
}

static void execute(const sim_step *step)
{
    sim_warp *warp = step->warp;
    const sim_form *form = step->spelling->form;
    if (form->gathering == SIM_ANY_LANES || !(lanes_awaited(step) & ~step->lanes)) {
        form->execute(step);
        if (sim_is_faulty(step))
            sim_spoil_outputs(step);
        return;
    }
    if (warp->path->lanes != step->lanes)
        split(warp, warp->path->lanes & ~step->lanes, warp->path->next);
    warp->path->next--;
    warp->path->is_waiting = true;
    warp->must_choose = true;
}

static void compute_in_part(const sim_step *step, sim_values *v, sim_lanes undefined)
{
    const sim_instruction *instruction = step->instruction;
    sim_row results[SIM_MAX_COMPUTED];
    for (int i = 0; i < instruction->output_count; i++)
        v->out[i] = &results[i];
    if (undefined) {
        sim_compute_with_undefined(step, v);
        return;
    }
    instruction->compute(v);
    for (int i = 0; i < instruction->output_count; i++)
        sim_register_write(step, &instruction->outputs[i], &results[i]);
}

SIM_INLINE void compute(sim_warp *warp, const sim_instruction *instruction, sim_lanes lanes,
                        sim_values *v)
{
    sim_lanes undefined = 0;
    for (int i = 0; i < instruction->input_count; i++) {
        v->in[i] = sim_register(warp, &instruction->inputs[i]);
        undefined |= warp->undefined[instruction->inputs[i].slot];
    }
    v->instruction = instruction;
    v->spelling = instruction->spelling;
    if (!(undefined & lanes) && lanes == warp->live && instruction->output_count == 1) {
        v->out[0] = sim_register(warp, instruction->outputs);
        warp->undefined[instruction->outputs->slot] = 0;
        instruction->compute(v);
    } else {
        sim_step step = {warp, instruction, instruction->spelling, lanes};
        compute_in_part(&step, v, undefined & lanes);
    }
}

static sim_lanes guarded_lanes(sim_warp *warp, const sim_instruction *instruction)
{
    sim_step step = {warp, instruction, instruction->spelling, warp->path->lanes};
    sim_require_defined(&step, &instruction->guard, "a condition");
    return step.lanes & sim_truth(sim_register(warp, &instruction->guard), &instruction->guard);
}

/* Runs the chosen path until something happens to it or it reaches `meeting`. */
static void run_path(sim_warp *warp, int meeting)
{
    sim_launch *launch = warp->launch;
    sim_path *path = warp->path;
    sim_values v = {.seed = launch->request->settings.seed};
    for (int i = 0; i < SIM_MAX_COMPUTED; i++)
        v.in[i] = (const sim_row *)warp->registers;
    warp->must_choose = false;
    do {
        const sim_instruction *instruction = &launch->code[path->next++];
        sim_lanes lanes = instruction->is_guarded ? guarded_lanes(warp, instruction) : path->lanes;
        launch->counts->instructions++;
        if (!lanes)
            continue;
        if (instruction->is_watched)
            sim_holds_watch(&(sim_step){warp, instruction, instruction->spelling, lanes});
        if (instruction->compute) {
            compute(warp, instruction, lanes, &v);
            continue;
        }
        execute(&(sim_step){warp, instruction, instruction->spelling, lanes});
        if (warp->must_choose || warp->must_pause)
            return;
    } while (path->next != meeting);
}

static void merge_paths(sim_warp *warp)
{
    int kept = 0;
    for (int i = 0; i < warp->path_count; i++) {
        sim_path path = warp->paths[i];
        if (!path.lanes)
            continue;
        int same = 0;
        while (same < kept && warp->paths[same].next != path.next)
            same++;
        if (same == kept) {
            warp->paths[kept++] = path;
        } else {
            warp->paths[same].lanes |= path.lanes;
            warp->paths[same].is_waiting = false;
        }
    }
    warp->path_count = kept;
}

static sim_path *earliest_ready_path(sim_warp *warp)
{
    sim_path *best = NULL;
    for (sim_path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
        if (!path->is_waiting && !path->has_yielded && (!best || path->next < best->next))
            best = path;
    }
    return best;
}

static sim_step waiting_step(sim_warp *warp, const sim_path *path)
{
    const sim_instruction *instruction = &warp->launch->code[path->next];
    return (sim_step){warp, instruction, instruction->spelling, path->lanes};
}

/* The lanes that wait at any instruction that can stand in for the step's. */
static sim_lanes lanes_at_equivalents(const sim_step *step)
{
    const sim_form *form = step->spelling->form;
    if (form->gathering != SIM_MEMBERS_ANYWHERE && form->gathering != SIM_WARP_ANYWHERE)
        return step->lanes;
    sim_lanes lanes = 0;
    uint64_t wanted = sim_input_get(step, 0, sim_first_lane(step->lanes));
    for (int i = 0; i < step->warp->path_count; i++) {
        sim_step other = waiting_step(step->warp, &step->warp->paths[i]);
        if (other.spelling->form == form &&
            sim_input_get(&other, 0, sim_first_lane(other.lanes)) == wanted)
            lanes |= other.lanes;
    }
    return lanes;
}

static void release(const sim_step *step, sim_lanes lanes)
{
    sim_warp *warp = step->warp;
    for (sim_path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
        if (path->lanes & lanes) {
            path->next++;
            path->is_waiting = false;
        }
    }
    step->spelling->form->execute(step);
}

/* Every path waits for lanes that are waiting somewhere else. */
static void resolve_standstill(sim_warp *warp)
{
    for (int i = 0; i < warp->path_count; i++) {
        sim_step step = waiting_step(warp, &warp->paths[i]);
        sim_lanes present = lanes_at_equivalents(&step);
        if (!(lanes_awaited(&step) & ~present)) {
            release(&step, present);
            return;
        }
    }
    sim_step step = waiting_step(warp, &warp->paths[0]);
    sim_object(&step, sim_first_lane(step.lanes), SIM_RULE_DIVERGENCE,
               "lanes 0x%08x wait here for lanes 0x%08x of their warp, which wait elsewhere",
               step.lanes, lanes_awaited(&step) & ~step.lanes);
    release(&step, step.lanes);
}

static int next_meeting(const sim_warp *warp)
{
    int meeting = INT_MAX;
    for (int i = 0; i < warp->path_count; i++) {
        int next = warp->paths[i].next;
        if (next > warp->path->next && next < meeting)
            meeting = next;
    }
    return meeting;
}

void sim_warp_run(sim_warp *warp)
{
    warp->turn_ends = warp->launch->counts->instructions + TURN_INSTRUCTIONS;
    warp->must_pause = false;
    while (!warp->must_pause) {
        merge_paths(warp);
        warp->path = earliest_ready_path(warp);
        if (!warp->path) {
            for (int i = 0; i < warp->path_count; i++)
                warp->paths[i].has_yielded = false;
            warp->path = earliest_ready_path(warp);
        }
        if (warp->path)
            run_path(warp, next_meeting(warp));
        else
            resolve_standstill(warp);
    }
}
