#include "nvidia/code.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_LINES = 1 << 21,
    LINE_BYTES = 600,
    LINE_REGISTERS = 36,
    DECIMAL_BYTES = 24
};

/* A format with its arguments filled in, but for the result. */
typedef struct {
    tw_code *code;
    char text[LINE_BYTES];
    size_t size;
    size_t result_at;
    tw_reg *uses[LINE_REGISTERS];
    int use_count;
    tw_reg *outputs[LINE_REGISTERS];
    int output_count;
} draft;

tw_code tw_code_begin(tw_compiler *c)
{
    tw_block *body = TW_NEW(c, tw_block);
    tw_block *start = TW_NEW(c, tw_block);
    body->first = body->last = TW_NEW(c, tw_line);
    *body->first = (tw_line){.kind = TW_LINE_BLOCK, .inner = start};
    return (tw_code){.c = c, .body = body, .start = start, .block = body, .barrier = "bar.sync 0;"};
}

const char *tw_reg_type(tw_reg_kind kind)
{
    static const char *const types[] = {"pred", "b16", "b32", "b64"};
    return types[kind];
}

const char *tw_reg_prefix(tw_reg_kind kind)
{
    /* Inline assembly often declares the usual names, which would hide its own operands. */
    static const char *const prefixes[] = {"%_p", "%_rs", "%_r", "%_rd"};
    return prefixes[kind];
}

/* Several times as fast as printf, which would take most of the back end's time. */
static const char *decimal(char digits[DECIMAL_BYTES], const char *prefix, int64_t number)
{
    char *first = digits + DECIMAL_BYTES - 1;
    *first = '\0';
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do {
        *--first = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (number < 0)
        *--first = '-';
    for (size_t i = strlen(prefix); i > 0; i--)
        *--first = prefix[i - 1];
    return first;
}

static const char *numbered(tw_code *code, const char *prefix, int64_t number)
{
    char digits[DECIMAL_BYTES];
    const char *name = decimal(digits, prefix, number);
    return tw_arena_string(code->c, name, strlen(name));
}

tw_reg *tw_code_register(tw_code *code, tw_reg_kind kind)
{
    tw_reg *reg = TW_NEW(code->c, tw_reg);
    reg->name = numbered(code, tw_reg_prefix(kind), code->register_counts[kind]++);
    reg->kind = kind;
    reg->block = code->block;
    return reg;
}

tw_reg *tw_code_constant(tw_code *code, tw_reg_kind kind, uint64_t bits)
{
    static const uint64_t masks[] = {1, UINT16_MAX, UINT32_MAX, UINT64_MAX};
    tw_reg *reg = TW_NEW(code->c, tw_reg);
    *reg = (tw_reg){.kind = kind, .is_constant = true, .bits = bits & masks[kind]};
    if (reg->bits > INT64_MAX)
        reg->name = tw_format(code->c, "0x%" PRIX64, reg->bits);
    else
        reg->name = numbered(code, "", kind == TW_B32 ? (int32_t)bits : (int64_t)reg->bits);
    return reg;
}

tw_reg *tw_code_in_register(tw_code *code, tw_reg *x)
{
    if (!x->is_constant)
        return x;
    return tw_code_value(code, x->kind, "mov.%s %=, %s", tw_reg_type(x->kind), x->name);
}

tw_reg *tw_code_variable(tw_code *code, tw_reg *first)
{
    tw_reg *variable = tw_code_register(code, first->kind);
    tw_code_move(code, variable, first);
    return variable;
}

void tw_code_move(tw_code *code, tw_reg *to, tw_reg *from)
{
    if (to != from)
        tw_code_line(code, TW_LINE_REMOVABLE, "mov.%s %o, %v", tw_reg_type(to->kind), to, from);
}

static void add_text(draft *d, const char *text)
{
    size_t size = strlen(text);
    TW_INVARIANT(d->code->c, d->size + size + DECIMAL_BYTES < LINE_BYTES);
    memcpy(d->text + d->size, text, size);
    d->size += size;
}

static void add_register(draft *d, tw_reg *reg, char use)
{
    TW_INVARIANT(d->code->c, d->use_count + d->output_count < LINE_REGISTERS);
    if (use == 'r')
        reg = tw_code_in_register(d->code, reg);
    if (use == 'o')
        d->outputs[d->output_count++] = reg;
    else if (!reg->is_constant)
        d->uses[d->use_count++] = reg;
    add_text(d, reg->name);
}

static void add_list(draft *d, va_list *args, char use)
{
    tw_reg *const *registers = va_arg(*args, tw_reg *const *);
    int count = va_arg(*args, int);
    add_text(d, count > 1 ? "{" : "");
    for (int i = 0; i < count; i++) {
        add_text(d, i ? ", " : "");
        add_register(d, registers[i], use);
    }
    add_text(d, count > 1 ? "}" : "");
}

static void add_guard(draft *d, tw_reg *predicate)
{
    if (tw_reg_is(predicate, 1))
        return;
    add_text(d, "@");
    add_register(d, predicate, 'r');
    add_text(d, " ");
}

static void add_argument(draft *d, char letter, va_list *args)
{
    char digits[DECIMAL_BYTES];
    if (letter == '=')
        d->result_at = d->size;
    else if (letter == 's')
        add_text(d, va_arg(*args, const char *));
    else if (letter == 'd')
        add_text(d, decimal(digits, "", va_arg(*args, int)));
    else if (letter == 'g')
        add_guard(d, va_arg(*args, tw_reg *));
    else if (letter == 'O' || letter == 'R')
        add_list(d, args, letter == 'O' ? 'o' : 'r');
    else
        add_register(d, va_arg(*args, tw_reg *), letter);
}

static void write_draft(draft *d, tw_code *code, const char *format, va_list *args)
{
    d->code = code;
    d->size = 0;
    d->result_at = 0;
    d->use_count = 0;
    d->output_count = 0;
    for (const char *at = format; *at; at++) {
        TW_INVARIANT(code->c, d->size + DECIMAL_BYTES < LINE_BYTES);
        if (*at == '%')
            add_argument(d, *++at, args);
        else
            d->text[d->size++] = *at;
    }
    d->text[d->size++] = ';';
}

static tw_line *append(tw_code *code, tw_line_kind kind)
{
    if (++code->line_count > MAX_LINES)
        tw_status_raise(code->c, TW_ERROR_LIMIT, code->loc,
                        "the kernel needs more than %d PTX instructions; use smaller tiles, more "
                        "warps, or `range` in place of `tl.static_range`",
                        MAX_LINES);
    tw_line *line = TW_NEW(code->c, tw_line);
    line->kind = kind;
    line->loc = code->loc;
    tw_block *block = code->block;
    *(block->last ? &block->last->next : &block->first) = line;
    block->last = line;
    return line;
}

static void define(tw_code *code, tw_line *line, tw_reg *const *registers, int count)
{
    tw_definition *definitions = TW_NEW_ARRAY(code->c, tw_definition, count);
    for (int i = 0; i < count; i++) {
        definitions[i] = (tw_definition){line, registers[i]->definitions};
        registers[i]->definitions = &definitions[i];
    }
}

static void append_draft(const draft *d, tw_line_kind kind)
{
    tw_line *line = append(d->code, kind);
    line->text = tw_arena_string(d->code->c, d->text, d->size);
    line->uses = TW_COPY_ARRAY(d->code->c, tw_reg *, d->uses, d->use_count);
    line->use_count = d->use_count;
    define(d->code, line, d->outputs, d->output_count);
}

static tw_block *home_of(const draft *d)
{
    int needed_depth = 0;
    for (int i = 0; i < d->use_count; i++)
        if (d->uses[i]->block->depth > needed_depth)
            needed_depth = d->uses[i]->block->depth;
    tw_block *home = d->code->block;
    while (home->repeats && home->depth > needed_depth)
        home = home->outer;
    return home;
}

tw_reg *tw_code_value(tw_code *code, tw_reg_kind kind, const char *format, ...)
{
    draft d;
    va_list args;
    va_start(args, format);
    write_draft(&d, code, format, &args);
    va_end(args);
    tw_reg *result = tw_map_get(&code->values, d.text, d.size);
    if (result && tw_code_sees(code, result->block))
        return result;

    tw_block *current = code->block;
    code->block = home_of(&d);
    result = tw_code_register(code, kind);
    tw_map_put(code->c, &code->values, d.text, d.size, result);
    size_t name_size = strlen(result->name);
    memmove(d.text + d.result_at + name_size, d.text + d.result_at, d.size - d.result_at);
    memcpy(d.text + d.result_at, result->name, name_size);
    d.size += name_size;
    d.outputs[d.output_count++] = result;
    append_draft(&d, TW_LINE_REMOVABLE);
    code->block = current;
    return result;
}

void tw_code_line(tw_code *code, tw_line_kind kind, const char *format, ...)
{
    draft d;
    va_list args;
    va_start(args, format);
    write_draft(&d, code, format, &args);
    va_end(args);
    append_draft(&d, kind);
}

void tw_code_verbatim(tw_code *code, tw_line_kind kind, const char *text, tw_reg **registers,
                      int written, int count)
{
    tw_line *line = append(code, kind);
    line->text = text;
    line->use_count = count - written;
    line->uses = TW_COPY_ARRAY(code->c, tw_reg *, registers + written, line->use_count);
    define(code, line, registers, written);
}

void tw_code_annotate(tw_code *code, const char *comment)
{
    tw_line *line = code->block->last;
    line->text = tw_format(code->c, "%s // %s", line->text, comment);
}

void tw_code_barrier(tw_code *code)
{
    append(code, TW_LINE_BARRIER)->text = code->barrier;
}

void tw_code_proxy_fence(tw_code *code)
{
    tw_code_line(code, TW_LINE_PROXY_FENCE, TW_PROXY_FENCE);
}

void tw_code_touch(tw_code *code, tw_touch touch)
{
    if (touch.shared && !touch.is_async && !touch.is_late)
        touch.shared->is_touched_by_threads = true;
    append(code, TW_LINE_TOUCH)->touch = TW_COPY_ARRAY(code->c, tw_touch, &touch, 1);
}

tw_shared *tw_code_shared(tw_code *code, int size)
{
    tw_shared *shared = TW_NEW(code->c, tw_shared);
    shared->size = size;
    shared->base = tw_code_register(code, TW_B32);
    shared->base->block = code->body;
    TW_PUSH(code->c, &code->shared, shared);
    return shared;
}

const char *tw_code_label(tw_code *code)
{
    return numbered(code, "$L", code->label_count++);
}

void tw_code_place(tw_code *code, const char *label)
{
    append(code, TW_LINE_EFFECT)->text = tw_format(code->c, "%s:", label);
}

tw_block *tw_code_open(tw_code *code, const tw_op *loop)
{
    tw_block *block = TW_NEW(code->c, tw_block);
    block->outer = code->block;
    block->depth = code->block->depth + 1;
    block->repeats = loop != NULL;
    block->loop = loop;
    code->block = block;
    return block;
}

void tw_code_close(tw_code *code)
{
    tw_block *inner = code->block;
    code->block = inner->outer;
    append(code, TW_LINE_BLOCK)->inner = inner;
}

bool tw_code_sees(const tw_code *code, const tw_block *block)
{
    const tw_block *around = code->block;
    while (around->depth > block->depth)
        around = around->outer;
    return around == block;
}
