/* The report on a variant's accesses, from compiling its IR again with remarks. */
#include "base/map.h"
#include "compile/stages.h"
#include "runtime/profile/texts.h"

typedef struct {
    tw_text *out;
    const tw_remarks *remarks;
} listing;

static void write_position(tw_text *out, const tw_loc *loc)
{
    loc = tw_loc_outside_prelude(loc);
    tw_add_name(out, loc ? loc->file : "<unknown>", TW_FOR_TERMINAL);
    tw_text_printf(out, ":%d", loc ? loc->line : 0);
}

static void write_remarks(tw_compiler *c, void *data)
{
    const listing *job = data;
    tw_map seen = {0};
    for (int i = 0; i < job->remarks->count; i++) {
        const tw_remark *remark = &job->remarks->items[i];
        tw_text line = {.c = c};
        write_position(&line, remark->loc);
        tw_text_printf(&line, ": %s", remark->text);
        if (tw_map_get(&seen, line.data, line.size))
            continue;
        tw_map_put(c, &seen, line.data, line.size, line.data);
        tw_text_printf(job->out, "  %s\n", line.data);
    }
}

void tw_write_report(tw_text *out, const tw_program_origin *origin)
{
    char chip[TW_CHIP_NAME_SIZE];
    if (origin->options.gpu.capability)
        tw_capability_name(origin->options.gpu.capability, chip);
    tw_add_name(out, origin->name, TW_FOR_TERMINAL);
    tw_text_printf(out, " for %s\n",
                   origin->options.gpu.capability ? chip : origin->options.features->name);
    tw_job job = {.ir_text = origin->front_ir, .options = origin->options, .keep_stages = true};
    tw_status status = tw_job_run_as_far_as(&job, TW_COMPILE_PLAN);
    if (status == TW_OK)
        status = tw_compiler_run(out->c, write_remarks, &(listing){out, &job.output.remarks});
    bool is_empty = job.output.remarks.count == 0;
    tw_job_free(&job);
    if (status != TW_OK)
        tw_status_rethrow(out->c, status);
    if (is_empty)
        tw_text_add(out, "  no tile is loaded or stored\n");
}

/* In the order of first launch. Variants whose reports are equal have one between them. */
void tw_write_reports(tw_text *out, const tw_profile *profile)
{
    tw_compiler *c = out->c;
    TW_LIST(const tw_program_origin *) origins = {0};
    for (const tw_account *account = profile->accounts; account; account = account->next) {
        if (account->key.program && account->key.program->origin)
            TW_PUSH(c, &origins, account->key.program->origin);
    }
    tw_map visited = {0};
    tw_map written = {0};
    for (int i = origins.count - 1; i >= 0; i--) {
        uintptr_t id = (uintptr_t)origins.items[i];
        if (tw_map_get(&visited, &id, sizeof id))
            continue;
        tw_map_put(c, &visited, &id, sizeof id, out);
        tw_text report = {.c = c};
        tw_write_report(&report, origins.items[i]);
        if (!tw_map_get(&written, report.data, report.size))
            tw_text_printf(out, "%s%s", out->size ? "\n" : "", report.data);
        tw_map_put(c, &written, report.data, report.size, out);
    }
}
