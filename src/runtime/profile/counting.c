/* Runs each kernel's counting twin over the grids and arguments that it was launched with. A grid
   that would take too long is sampled, in an order that spreads evenly over it. */
#include "device/system.h"
#include "ir/text.h"
#include "runtime/profile/records.h"

#include <math.h>
#include <string.h>

enum {
    PROGRAMS_PER_ROUND = 256,
    LEAST_SAMPLE = 32
};

/* Nanoseconds of this thread's time. All grids share the first, and each is sampled once its part
   has passed. Past the second, a grid whose sample has not settled stays unknown. */
#define EXACT_TIME INT64_C(500000000)
#define MOST_TIME INT64_C(5000000000)
#define SETTLED_ERROR 0.01
#define GOLDEN_SECTION 0.6180339887498949

typedef struct {
    const tw_program_origin *origin;
    bool counts[TW_QUANTITY_COUNT];
    const char *text;
    tw_compiled compiled;
} twin;

typedef struct {
    int64_t share; /* of the time for exact counts */
    int64_t left;  /* of the time in all */
} budget;

typedef struct {
    uint64_t size;
    double sums[TW_QUANTITY_COUNT];
    double squares[TW_QUANTITY_COUNT];
} sample;

static void write_twin(tw_compiler *c, void *data)
{
    twin *t = data;
    tw_twin made = tw_origin_twin(c, t->origin);
    memcpy(t->counts, made.counts, sizeof t->counts);
    made.function->name = "counting_twin";
    tw_text text = {.c = c};
    tw_ir_print(&text, made.function, false);
    t->text = tw_text_string(&text);
}

static void compile_twin(twin *t)
{
    tw_compiler arena = {0};
    if (tw_compiler_run(&arena, write_twin, t) == TW_OK &&
        (t->counts[TW_BYTES] || t->counts[TW_FLOPS]))
        tw_compile_ir(t->text, &(tw_compile_options){0}, &t->compiled);
    tw_compiler_free(&arena);
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

/* Steps of this size visit every program once. */
static uint64_t spreading_step(uint64_t programs)
{
    uint64_t step = (uint64_t)((double)programs * GOLDEN_SECTION);
    while (common_divisor(programs, step) != 1)
        step++;
    return step;
}

/* Whether the standard error of each mean is small. */
static bool has_settled(const sample *s)
{
    double size = (double)s->size;
    for (int i = 0; i < TW_QUANTITY_COUNT; i++) {
        double mean = s->sums[i] / size;
        double variance = s->squares[i] / size - mean * mean;
        if (variance / size > SETTLED_ERROR * SETTLED_ERROR * mean * mean)
            return false;
    }
    /* If no program has done anything, the work is in those that were left out. */
    return s->size >= LEAST_SAMPLE && s->sums[TW_BYTES] + s->sums[TW_FLOPS] > 0;
}

static bool add_program(const twin *t, uint64_t *arguments, uint64_t number, sample *s)
{
    tw_program *program = t->compiled.program;
    uint64_t *own = arguments + program->image.parameter_count - TW_TWIN_ARGUMENTS;
    double totals[TW_QUANTITY_COUNT] = {0};
    for (int axis = 0; axis < 3; axis++) {
        own[TW_TWIN_PROGRAM + axis] = number % own[TW_TWIN_GRID + axis];
        number /= own[TW_TWIN_GRID + axis];
    }
    own[TW_TWIN_TOTALS] = (uintptr_t)totals;
    tw_status status = tw_program_launch(program, (const int32_t[]){1, 1, 1}, arguments);
    own[TW_TWIN_TOTALS] = 0;
    s->size++;
    for (int i = 0; i < TW_QUANTITY_COUNT; i++) {
        s->sums[i] += totals[i];
        s->squares[i] += totals[i] * totals[i];
    }
    return status == TW_OK;
}

static bool take_sample(const twin *t, uint64_t *arguments, uint64_t programs, budget *time,
                        sample *s)
{
    int64_t start = tw_clock_thread();
    int64_t spent = 0;
    uint64_t step = spreading_step(programs);
    bool is_enough = false;
    for (uint64_t number = 0; !is_enough && spent < time->left;
         number = (number + step) % programs) {
        if (!add_program(t, arguments, number, s))
            return false;
        is_enough = s->size == programs;
        if (is_enough || s->size <= LEAST_SAMPLE || s->size % PROGRAMS_PER_ROUND == 0) {
            spent = tw_clock_thread() - start;
            is_enough |= spent > time->share && has_settled(s);
        }
    }
    time->left -= spent;
    return is_enough;
}

static void count_account(const twin *t, tw_account *account, budget *time)
{
    uint64_t arguments[TW_MAX_ARGUMENTS + TW_TWIN_ARGUMENTS] = {0};
    const tw_deciding_slots *deciding = tw_origin_deciding(account->key.program->origin);
    for (int i = 0; i < account->word_count; i++)
        arguments[deciding->slots[i]] = account->words[i];
    uint64_t *own = arguments + t->compiled.program->image.parameter_count - TW_TWIN_ARGUMENTS;
    uint64_t programs = 1;
    for (int axis = 0; axis < 3; axis++) {
        own[TW_TWIN_GRID + axis] = (uint64_t)account->key.grid[axis];
        programs *= (uint64_t)account->key.grid[axis];
    }
    sample s = {0};
    if (!programs || !take_sample(t, arguments, programs, time, &s))
        return;
    account->is_estimated = s.size < programs;
    for (int i = 0; i < TW_QUANTITY_COUNT; i++) {
        if (t->counts[i])
            account->work[i] =
                s.sums[i] * ((double)programs / (double)s.size) * (double)account->calls;
    }
}

static bool is_countable(const tw_account *account)
{
    return account->key.program && account->key.grid[0] && !account->is_counted;
}

void tw_profile_count_work(tw_profile *profile)
{
    int64_t grids = 0;
    for (tw_account *account = profile->accounts; account; account = account->next) {
        grids += is_countable(account);
        for (int i = 0; account->key.program && i < TW_QUANTITY_COUNT; i++)
            account->work[i] = NAN;
    }
    budget time = {EXACT_TIME / (grids ? grids : 1), MOST_TIME};
    for (tw_account *first = profile->accounts; first && time.left > 0; first = first->next) {
        if (!is_countable(first))
            continue;
        twin t = {.origin = first->key.program->origin};
        compile_twin(&t);
        for (tw_account *account = first; account; account = account->next) {
            if (account->key.program != first->key.program || !is_countable(account))
                continue;
            account->is_counted = true;
            if (t.compiled.program)
                count_account(&t, account, &time);
        }
        tw_compiled_free(&t.compiled);
    }
}
