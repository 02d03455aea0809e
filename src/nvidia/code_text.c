/* Drops the lines that nothing needs, and prints the rest with their source positions. */
#include "nvidia/code.h"

#include <string.h>

typedef TW_LIST(tw_line *) lines;

typedef struct {
    tw_text *body;
    tw_text *files;
    const char *barrier;
    TW_LIST(const char *) paths;
    const tw_loc *position;
} printer;

static void collect_effects(tw_compiler *c, const tw_block *block, lines *live)
{
    TW_EACH_LINE (line, block) {
        if (line->inner)
            collect_effects(c, line->inner, live);
        line->is_live = line->kind != TW_LINE_REMOVABLE && !line->is_idle;
        if (line->is_live)
            TW_PUSH(c, live, line);
    }
}

static void mark_live(tw_code *code)
{
    lines pending = {0};
    collect_effects(code->c, code->body, &pending);
    while (pending.count > 0) {
        const tw_line *line = pending.items[--pending.count];
        for (int i = 0; i < line->use_count; i++) {
            tw_reg *used = line->uses[i];
            for (tw_definition *at = used->definitions; at && !used->is_live; at = at->next) {
                if (!at->line->is_live)
                    TW_PUSH(code->c, &pending, at->line);
                at->line->is_live = true;
            }
            used->is_live = true;
        }
    }
}

/* PTX strings have no escapes, and ptxas takes only ASCII. */
static void print_path(tw_text *out, const char *path)
{
    for (const char *at = path; *at; at++) {
        bool is_plain = *at >= ' ' && *at <= '~' && *at != '"' && *at != '\\';
        tw_text_append(out, is_plain ? at : "_", 1);
    }
}

static int file_number(printer *p, const char *path)
{
    for (int i = 0; i < p->paths.count; i++)
        if (strcmp(p->paths.items[i], path) == 0)
            return i + 1;
    TW_PUSH(p->body->c, &p->paths, path);
    tw_text_printf(p->files, ".file %d \"", p->paths.count);
    print_path(p->files, path);
    tw_text_add(p->files, "\"\n");
    return p->paths.count;
}

static void print_line(printer *p, const tw_loc *loc, const char *text)
{
    loc = tw_loc_outside_prelude(loc);
    if (p->files && loc && loc != p->position) {
        tw_text_printf(p->body, "\t.loc %d %d %d\n", file_number(p, loc->file), loc->line,
                       loc->column);
        p->position = loc;
    }
    tw_text_add(p->body, *text == '$' ? "" : "\t");
    tw_text_add(p->body, text);
    tw_text_add(p->body, "\n");
}

static void print_block(printer *p, const tw_block *block)
{
    TW_EACH_LINE (line, block) {
        if (line->needs_fence)
            print_line(p, line->loc,
                       line->fences_global ? "fence.proxy.async;" : TW_PROXY_FENCE ";");
        if (line->fences_tensors_before)
            print_line(p, line->loc, "tcgen05.fence::before_thread_sync;");
        if (line->needs_barrier)
            print_line(p, line->loc, p->barrier);
        if (line->fences_tensors_after)
            print_line(p, line->loc, "tcgen05.fence::after_thread_sync;");
        if (line->inner)
            print_block(p, line->inner);
        else if (line->is_live && line->text)
            print_line(p, line->loc, line->text);
    }
}

void tw_code_print(tw_code *code, tw_text *body, tw_text *files)
{
    mark_live(code);
    for (tw_reg_kind kind = 0; kind < TW_REG_KINDS; kind++)
        if (code->register_counts[kind])
            tw_text_printf(body, "\t.reg .%s %s<%d>;\n", tw_reg_type(kind), tw_reg_prefix(kind),
                           code->register_counts[kind]);
    for (int i = 0; i < code->shared.count; i++) {
        const tw_shared *shared = code->shared.items[i];
        const char *base = shared->base->name;
        tw_text_printf(body, "\tmov.u32 %s, $shared;\n", base);
        if (shared->offset)
            tw_text_printf(body, "\tadd.s32 %s, %s, %d;\n", base, base, shared->offset);
    }
    print_block(&(printer){.body = body, .files = files, .barrier = code->barrier}, code->body);
    tw_text_add(body, "\tret;\n");
}
