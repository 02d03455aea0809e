#include "runtime/profile/origin.h"

#include "ir/text.h"
#include "pass/count.h"
#include "pass/pass.h"

#include <stdlib.h>
#include <string.h>

static void free_origin(tw_program_origin *origin)
{
    free(atomic_load(&origin->deciding));
    free(origin);
}

tw_status tw_origin_attach(const tw_compiled *compiled, const char *name)
{
    size_t name_size = strlen(name) + 1;
    size_t ir_size = strlen(compiled->front_ir) + 1;
    tw_program_origin *origin = malloc(sizeof *origin + name_size + ir_size);
    if (!origin)
        return tw_fail_memory();
    char *tail = (char *)(origin + 1);
    origin->name = memcpy(tail, name, name_size);
    origin->front_ir = memcpy(tail + name_size, compiled->front_ir, ir_size);
    origin->options = compiled->options;
    atomic_init(&origin->deciding, NULL);
    compiled->program->origin = origin;
    compiled->program->free_origin = free_origin;
    return TW_OK;
}

tw_twin tw_origin_twin(tw_compiler *c, const tw_program_origin *origin)
{
    tw_function *kernel = tw_ir_parse(c, "<ir>", origin->front_ir, strlen(origin->front_ir));
    tw_region_drop_encodings(kernel->body);
    return tw_pass_count(c, origin->options.wide_addresses ? tw_pass_widen_addresses(c, kernel)
                                                           : kernel);
}

typedef struct {
    const tw_program_origin *origin;
    int count;
    uint16_t slots[TW_MAX_ARGUMENTS];
} search;

static void find_slots(tw_compiler *c, void *data)
{
    search *s = data;
    const tw_function *twin = tw_origin_twin(c, s->origin).function;
    const tw_values *arguments = &twin->body->arguments;
    const int *uses = tw_function_use_counts(c, twin);
    for (int i = 0; i < arguments->count - TW_TWIN_ARGUMENTS; i++) {
        if (uses[arguments->items[i]->id])
            s->slots[s->count++] = (uint16_t)i;
    }
}

/* Only a lack of memory may pass. After any other failure the twin is not built at the end either,
   so no slot matters. */
const tw_deciding_slots *tw_origin_find_deciding(tw_program_origin *origin)
{
    search s = {.origin = origin};
    tw_compiler arena = {0};
    tw_status status = tw_compiler_run(&arena, find_slots, &s);
    tw_compiler_free(&arena);
    size_t size = (size_t)s.count * sizeof *s.slots;
    tw_deciding_slots *found = status == TW_ERROR_MEMORY ? NULL : malloc(sizeof *found + size);
    if (!found)
        return NULL;
    found->count = s.count;
    memcpy(found->slots, s.slots, size);
    tw_deciding_slots *rival = NULL;
    if (atomic_compare_exchange_strong(&origin->deciding, &rival, found))
        return found;
    free(found);
    return rival;
}
