/* Chooses a table of routines, and holds the small routines of cpu_abi.h. */
#include "device/routines/routines.h"

#include "base/compiler.h"
#include "device/cpu_abi.h"
#include "device/cpu_features.h"
#include "device/processor.h"

#include <stdatomic.h>
#include <string.h>

static const tw_routines *const tables[] = {
    &tw_routines_baseline,
#if defined(__x86_64__)
    &tw_routines_avx2,     &tw_routines_avx512, &tw_routines_avx512_vnni, &tw_routines_avx512_bf16,
#endif
};

static const tw_routines *_Atomic current;

const tw_routines *tw_routines_runnable(int index)
{
    if (index >= TW_COUNT_OF(tables) || (tables[index]->needs & ~tw_processor_abilities()))
        return NULL;
    return tables[index];
}

static const tw_routines *best_for_host(void)
{
    const tw_routines *best = &tw_routines_baseline;
    const tw_cpu_features *features;
    if (tw_cpu_features_of_host(&features) != TW_OK)
        return best;
    const tw_routines *table;
    for (int i = 0; (table = tw_routines_runnable(i)) != NULL; i++) {
        if (strcmp(table->row, features->name) == 0)
            best = table;
    }
    return best;
}

const tw_routines *tw_routines_current(void)
{
    const tw_routines *routines = atomic_load_explicit(&current, memory_order_relaxed);
    if (!routines) {
        routines = best_for_host();
        tw_routines_choose(routines);
    }
    return routines;
}

void tw_routines_choose(const tw_routines *routines)
{
    atomic_store(&current, routines);
}

void tw_cpu_transpose(void *to, const void *from, int64_t rows, int64_t columns, int64_t size)
{
    tw_move move = {to, rows * size, from, columns * size, rows, columns};
    tw_routines_current()->transpose(&move, size);
}

void tw_cpu_copy(void *to, const void *from, int64_t bytes)
{
    if (bytes > 0)
        memmove(to, from, (size_t)bytes);
}

static void add_one_atomically(void *to, float value)
{
    uint32_t *word = to;
    uint32_t seen = __atomic_load_n(word, __ATOMIC_RELAXED);
    uint32_t wanted;
    do {
        float sum;
        memcpy(&sum, &seen, sizeof sum);
        sum += value;
        memcpy(&wanted, &sum, sizeof sum);
    } while (!__atomic_compare_exchange_n(word, &seen, wanted, true, __ATOMIC_SEQ_CST,
                                          __ATOMIC_RELAXED));
}

/* For two or four. */
static bool all_set(const uint8_t *mask, int64_t count)
{
    return mask[0] && mask[1] && mask[count - 2] && mask[count - 1];
}

void tw_cpu_atomic_add_f32(float *to, const float *values, const uint8_t *mask, int64_t count)
{
    const tw_routines *routines = tw_routines_current();
    uintptr_t misalignment = (uintptr_t)routines->atomic_bytes - 1;
    int64_t group = routines->atomic_bytes / (int64_t)sizeof(float);
    for (int64_t i = 0; i < count;) {
        if (!((uintptr_t)(to + i) & misalignment) && i + group <= count &&
            all_set(mask + i, group)) {
            routines->add_atomically(to + i, values + i);
            i += group;
            continue;
        }
        if (mask[i])
            add_one_atomically(to + i, values[i]);
        i++;
    }
}
