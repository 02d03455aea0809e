/* Reads PTX statements. A register takes its type from what is written to it, not from `.reg`. */
#include "pass/ptx.h"

#include <ctype.h>
#include <string.h>

enum {
    SHOWN_BYTES = 30,
    MAX_SCOPE_DEPTH = 16
};

typedef struct {
    tw_ptx *p;
    const char *at;
} reader;

static void skip_space(reader *r)
{
    for (;;) {
        r->at += strspn(r->at, " \t\r\n");
        if (strncmp(r->at, "//", 2) == 0) {
            r->at += strcspn(r->at, "\n");
        } else if (strncmp(r->at, "/*", 2) == 0 && strstr(r->at + 2, "*/")) {
            r->at = strstr(r->at + 2, "*/") + 2;
        } else {
            return;
        }
    }
}

static bool accept(reader *r, char mark)
{
    skip_space(r);
    bool found = *r->at == mark;
    r->at += found;
    return found;
}

_Noreturn static void fail_expecting(const reader *r, const char *wanted)
{
    int size = 0;
    while (size < SHOWN_BYTES && r->at[size] >= ' ' && r->at[size] <= '~')
        size++;
    tw_ptx_fail(r->p, "expected %s but found `%.*s`", wanted, size, r->at);
}

static bool continues_word(const char *start, const char *at)
{
    bool is_sign = (*at == '-' || *at == '+') && (at == start || at[-1] == 'e');
    return is_sign || isalnum((unsigned char)*at) || (*at && strchr("_$%.!:", *at));
}

static const char *read_word(reader *r)
{
    skip_space(r);
    const char *start = r->at;
    if (strncmp(start, "${", 2) == 0) {
        int digits = (int)strspn(start + 2, "0123456789");
        if (digits && start[2 + digits] == '}') {
            r->at += digits + 3;
            return tw_format(r->p->b->c, "$%.*s", digits, start + 2);
        }
    }
    while (continues_word(start, r->at))
        r->at++;
    if (r->at == start)
        fail_expecting(r, "a name or a number");
    return tw_arena_string(r->p->b->c, start, (size_t)(r->at - start));
}

static tw_ptx_operand read_operand(reader *r)
{
    tw_ptx_operand operand = {0};
    bool is_vector = accept(r, '{');
    do {
        operand.words[operand.count++] = read_word(r);
    } while (is_vector && operand.count < TW_PTX_MAX_WORDS && accept(r, ','));
    if (is_vector && !accept(r, '}'))
        fail_expecting(r, "`}`");
    return operand;
}

static void run_statement(reader *r)
{
    tw_ptx_statement statement = {.guard = accept(r, '@') ? read_word(r) : NULL};
    statement.name = read_word(r);
    tw_ptx_check(r->p, statement.name);
    statement.target = read_operand(r);
    while (statement.source_count < TW_PTX_MAX_SOURCES && accept(r, ','))
        statement.sources[statement.source_count++] = read_operand(r);
    if (!accept(r, ';') && *r->at)
        fail_expecting(r, "`;`");
    tw_ptx_execute(r->p, &statement);
}

/* The names that each open scope declares. */
typedef struct {
    TW_LIST(const char *) names;
    int starts[MAX_SCOPE_DEPTH];
    int depth;
} scopes;

/* All scopes share one set of registers, which is right unless an inner name hides an outer one. */
static void declare(reader *r, scopes *open)
{
    while (skip_space(r), *r->at == '.')
        read_word(r);
    do {
        const char *name = read_word(r);
        for (int i = 0; open->depth && i < open->starts[open->depth - 1]; i++) {
            if (strcmp(open->names.items[i], name) == 0)
                tw_ptx_fail(r->p, "`%s` hides a register of an outer scope; rename it", name);
        }
        TW_PUSH(r->p->b->c, &open->names, name);
        if (accept(r, '<') && (read_word(r), !accept(r, '>')))
            fail_expecting(r, "`>`");
    } while (accept(r, ','));
}

void tw_ptx_run(tw_ptx *p, const char *text)
{
    reader r = {p, text};
    scopes open = {0};
    for (skip_space(&r); *r.at; skip_space(&r)) {
        if (accept(&r, '{')) {
            if (open.depth == MAX_SCOPE_DEPTH)
                tw_ptx_fail(p, "scopes nest more than %d deep; flatten them", MAX_SCOPE_DEPTH);
            open.starts[open.depth++] = open.names.count;
        } else if (open.depth && accept(&r, '}')) {
            open.names.count = open.starts[--open.depth];
        } else if (strncmp(r.at, ".reg", strlen(".reg")) == 0) {
            declare(&r, &open);
        } else if (!accept(&r, ';')) {
            run_statement(&r);
        }
    }
}
