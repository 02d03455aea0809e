/* Reads the text form. The text need not end with NUL, and may hold anything. */
#include "base/map.h"
#include "ir/attribute.h"
#include "ir/builder.h"
#include "ir/text.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

enum {
    LONGEST_QUOTED_WORD = 40
};

typedef struct {
    const char *text;
    size_t size;
} word;

typedef struct {
    word name;
    tw_type type;
} definition;

typedef TW_LIST(definition) definitions;

typedef struct {
    tw_compiler *c;
    tw_builder builder;
    const char *file;
    const char *begin;
    const char *at; /* never on a blank or a comment between tokens */
    const char *end;
    tw_map values;
    tw_map positions;
} parser;

_Noreturn static void reject_as(const parser *p, tw_status status, const char *at, const char *why)
{
    tw_loc loc = {.file = p->file,
                  .function = p->builder.function ? p->builder.function->name : "",
                  .line = 1};
    const char *line = p->begin;
    for (const char *scan = p->begin; scan < at; scan++) {
        if (*scan == '\n') {
            loc.line++;
            line = scan + 1;
        }
    }
    loc.column = (int)(at - line) + 1;
    loc.line_text = tw_arena_string(p->c, line, (size_t)(p->end - line));
    tw_status_raise(p->c, status, &loc, "%s", why);
}

_Noreturn static void reject(const parser *p, const char *at, const char *why)
{
    reject_as(p, TW_ERROR_COMPILE, at, why);
}

_Noreturn static void reject_word(const parser *p, word found, const char *wanted)
{
    int size = found.size < LONGEST_QUOTED_WORD ? (int)found.size : LONGEST_QUOTED_WORD;
    reject(p, found.text, tw_format(p->c, "'%.*s' is not %s", size, found.text, wanted));
}

/* Tokens. Newlines are tokens, since they end ops. */

static char peek(const parser *p)
{
    if (p->at == p->end)
        return '\0';
    return *p->at;
}

static void skip_blanks(parser *p)
{
    while (peek(p) == ' ' || peek(p) == '\t' || peek(p) == '\r')
        p->at++;
    if (peek(p) == ';') {
        while (p->at < p->end && *p->at != '\n')
            p->at++;
    }
}

static bool accept(parser *p, char mark)
{
    if (peek(p) != mark)
        return false;
    p->at++;
    skip_blanks(p);
    return true;
}

static void expect(parser *p, char mark)
{
    if (!accept(p, mark))
        reject(p, p->at,
               mark == '\n' ? "expected the end of the line"
                            : tw_format(p->c, "expected '%c'", mark));
}

static void skip_empty_lines(parser *p)
{
    while (accept(p, '\n'))
        continue;
}

static bool is_word_character(char character)
{
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
           (character >= '0' && character <= '9') || character == '_' || character == '.' ||
           character == '-';
}

static word peek_word(const parser *p)
{
    const char *end = p->at;
    while (end < p->end && is_word_character(*end))
        end++;
    return (word){p->at, (size_t)(end - p->at)};
}

static word parse_word(parser *p, const char *wanted)
{
    word found = peek_word(p);
    if (!found.size)
        reject(p, p->at, tw_format(p->c, "expected %s", wanted));
    p->at += found.size;
    skip_blanks(p);
    return found;
}

static bool word_is(word found, const char *text)
{
    return strlen(text) == found.size && memcmp(found.text, text, found.size) == 0;
}

static bool accept_word(parser *p, const char *keyword)
{
    if (!word_is(peek_word(p), keyword))
        return false;
    parse_word(p, keyword);
    return true;
}

static void expect_word(parser *p, const char *keyword)
{
    if (!accept_word(p, keyword))
        reject(p, p->at, tw_format(p->c, "expected '%s'", keyword));
}

static int64_t parse_integer(parser *p, int64_t lowest, int64_t highest)
{
    word found = parse_word(p, "an integer");
    uint64_t bits = 0;
    if (!tw_constant_parse(TW_I64, found.text, found.size, &bits) || (int64_t)bits < lowest ||
        (int64_t)bits > highest)
        reject_word(p, found,
                    tw_format(p->c, "an integer from %" PRId64 " to %" PRId64, lowest, highest));
    return (int64_t)bits;
}

static char parse_escape(parser *p)
{
    const char *backslash = p->at++;
    if (peek(p) == '"' || peek(p) == '\\')
        return *p->at++;
    uint64_t byte = 0;
    if (peek(p) == 'x' && p->end - p->at >= 3) {
        char number[] = {'0', 'x', p->at[1], p->at[2]};
        if (p->at[2] && tw_constant_parse(TW_U8, number, sizeof number, &byte) && byte) {
            p->at += 3;
            return (char)byte;
        }
    }
    reject(p, backslash, "the escapes are \\\", \\\\, and \\x01 to \\xff");
}

static const char *parse_string(parser *p)
{
    if (peek(p) != '"')
        reject(p, p->at, "expected a string");
    const char *quote = p->at++;
    tw_text string = {.c = p->c};
    while (!accept(p, '"')) {
        char character = peek(p);
        if (character == '\0' || character == '\n')
            reject(p, quote, "this string has no closing quote");
        if (character == '\\')
            character = parse_escape(p);
        else
            p->at++;
        tw_text_append(&string, &character, 1);
    }
    return tw_text_string(&string);
}

/* Types, values and positions */

static tw_type parse_shape(parser *p, tw_type element)
{
    int32_t shape[TW_MAX_RANK];
    int rank = 0;
    int64_t count = 1;
    do {
        const char *start = p->at;
        int64_t length = parse_integer(p, 1, TW_MAX_TILE_ELEMENTS);
        count *= length;
        if (rank == TW_MAX_RANK || count > TW_MAX_TILE_ELEMENTS)
            reject_as(p, TW_ERROR_LIMIT, start,
                      tw_format(p->c, "a tile has at most %d axes and %d elements", TW_MAX_RANK,
                                TW_MAX_TILE_ELEMENTS));
        shape[rank++] = (int32_t)length;
    } while (accept(p, ','));
    expect(p, ']');
    return tw_type_tile(p->c, element, rank, shape);
}

static tw_type parse_type(parser *p)
{
    bool is_pointer = accept(p, '*');
    word name = parse_word(p, "a type");
    tw_dtype dtype = TW_BOOL;
    if (!tw_dtype_parse(name.text, name.size, &dtype) || (dtype == TW_POINTER && !is_pointer))
        reject_word(p, name, "a type such as u1, i32 or *fp16");
    tw_type element = is_pointer ? tw_type_pointer(dtype) : tw_type_scalar(dtype);
    return accept(p, '[') ? parse_shape(p, element) : element;
}

static word parse_name(parser *p, char sigil)
{
    expect(p, sigil);
    return parse_word(p, "a name");
}

static void bind(parser *p, tw_map *names, word name, void *meaning)
{
    if (tw_map_get(names, name.text, name.size))
        reject_word(p, name, "a new name");
    tw_map_put(p->c, names, name.text, name.size, meaning);
}

static void *parse_reference(parser *p, const tw_map *names, char sigil)
{
    word name = parse_name(p, sigil);
    void *meaning = tw_map_get(names, name.text, name.size);
    if (!meaning)
        reject_word(p, name, "defined above");
    return meaning;
}

static definition parse_definition(parser *p)
{
    word name = parse_name(p, '%');
    expect(p, ':');
    return (definition){name, parse_type(p)};
}

static definitions parse_definitions(parser *p)
{
    definitions list = {0};
    do
        TW_PUSH(p->c, &list, parse_definition(p));
    while (accept(p, ','));
    return list;
}

static tw_values parse_uses(parser *p)
{
    tw_values list = {0};
    for (bool more = peek(p) == '%'; more; more = accept(p, ','))
        TW_PUSH(p->c, &list, parse_reference(p, &p->values, '%'));
    return list;
}

static void parse_position(parser *p)
{
    word name = parse_name(p, '#');
    tw_loc *loc = TW_NEW(p->c, tw_loc);
    expect(p, '=');
    loc->file = parse_string(p);
    expect(p, ':');
    loc->line = (int)parse_integer(p, 0, INT_MAX);
    expect(p, ':');
    loc->column = (int)parse_integer(p, 0, INT_MAX);
    expect_word(p, "in");
    loc->function = parse_string(p);
    loc->in_prelude = accept_word(p, "prelude");
    if (accept_word(p, "from"))
        loc->caller = parse_reference(p, &p->positions, '#');
    bind(p, &p->positions, name, loc);
}

/* Ops */

static tw_opcode parse_opcode(parser *p)
{
    word name = parse_word(p, "an op");
    for (int code = 0; code < tw_op_table_size; code++) {
        if (word_is(name, tw_op_table[code].name))
            return (tw_opcode)code;
    }
    reject_word(p, name, "an op");
}

static int64_t parse_choice(parser *p, tw_choices choices)
{
    word found = parse_word(p, "an attribute");
    for (int i = 0; i < choices.count; i++) {
        if (word_is(found, choices.words[i]))
            return i;
    }
    tw_text wanted = {.c = p->c};
    for (int i = 0; i < choices.count; i++)
        tw_text_printf(&wanted, "%s%s", i ? ", " : "one of ", choices.words[i]);
    reject_word(p, found, tw_text_string(&wanted));
}

static int64_t parse_constant(parser *p, tw_dtype dtype)
{
    word found = parse_word(p, "a number");
    uint64_t bits = 0;
    if (!tw_constant_parse(dtype, found.text, found.size, &bits))
        reject_word(p, found, tw_format(p->c, "a number that fits %s", tw_dtype_name(dtype)));
    return (int64_t)bits;
}

static int64_t parse_attribute(parser *p, const tw_op_spec *spec, int position)
{
    if (spec->code == TW_OP_CONSTANT && spec->result_count == 1)
        return parse_constant(p, spec->types[0].dtype);
    tw_choices choices = tw_attribute_choices(spec->code, position);
    return choices.count ? parse_choice(p, choices) : parse_integer(p, INT64_MIN, INT64_MAX);
}

static void parse_attributes(parser *p, tw_op_spec *spec)
{
    TW_LIST(int64_t) attributes = {0};
    if (!accept(p, '['))
        return;
    do
        TW_PUSH(p->c, &attributes, parse_attribute(p, spec, attributes.count));
    while (accept(p, ','));
    expect(p, ']');
    spec->attributes = attributes.items;
    spec->attribute_count = attributes.count;
}

static void check_count(const parser *p, const char *at, int found, int wanted, const char *what)
{
    if (wanted != TW_ANY_COUNT && found != wanted)
        reject(p, at, tw_format(p->c, "the number of %s is %d, not %d", what, found, wanted));
}

static tw_op_spec parse_head(parser *p, definitions results)
{
    tw_type *types = TW_NEW_ARRAY(p->c, tw_type, results.count);
    for (int i = 0; i < results.count; i++)
        types[i] = results.items[i].type;
    const char *start = p->at;
    tw_op_spec spec = {.code = parse_opcode(p), .types = types, .result_count = results.count};
    if (peek(p) == '"')
        spec.text = parse_string(p);
    tw_values operands = parse_uses(p);
    spec.operands = operands.items;
    spec.operand_count = operands.count;
    parse_attributes(p, &spec);
    const tw_op_info *info = &tw_op_table[spec.code];
    check_count(p, start, spec.operand_count, info->operand_count, "operands");
    check_count(p, start, spec.attribute_count, info->attribute_count, "attributes");
    return spec;
}

static void parse_block(parser *p);

static tw_region *parse_region(parser *p, tw_opcode owner)
{
    tw_region *region = tw_ir_open(&p->builder, owner == TW_OP_FOR || owner == TW_OP_WHILE);
    if (region->depth > TW_MAX_TEXT_NESTING)
        reject_as(p, TW_ERROR_LIMIT, p->at,
                  tw_format(p->c, "regions nest at most %d deep", TW_MAX_TEXT_NESTING));
    if (accept(p, '(')) {
        definitions arguments = parse_definitions(p);
        expect(p, ')');
        for (int i = 0; i < arguments.count; i++) {
            tw_value *argument = tw_ir_argument(&p->builder, region, arguments.items[i].type);
            bind(p, &p->values, arguments.items[i].name, argument);
        }
    }
    parse_block(p);
    return region;
}

static void parse_op(parser *p)
{
    definitions results = {0};
    if (peek(p) == '%') {
        results = parse_definitions(p);
        expect(p, '=');
    }
    tw_op_spec spec = parse_head(p, results);
    const tw_loc *loc = accept_word(p, "at") ? parse_reference(p, &p->positions, '#') : NULL;
    for (int i = 0; i < tw_op_table[spec.code].region_count; i++)
        spec.regions[i] = parse_region(p, spec.code);
    p->builder.loc = loc;
    const tw_op *op = tw_ir_append(&p->builder, &spec);
    for (int i = 0; i < results.count; i++)
        bind(p, &p->values, results.items[i].name, op->results[i]);
}

/* Fills and closes the builder's current region. */
static void parse_block(parser *p)
{
    expect(p, '{');
    skip_empty_lines(p);
    while (p->at < p->end && peek(p) != '}' && !word_is(peek_word(p), "yield")) {
        if (peek(p) == '#')
            parse_position(p);
        else
            parse_op(p);
        expect(p, '\n');
        skip_empty_lines(p);
    }
    tw_values yields = accept_word(p, "yield") ? parse_uses(p) : (tw_values){0};
    skip_empty_lines(p);
    expect(p, '}');
    tw_ir_close(&p->builder, yields.items, yields.count);
}

static void parse_parameter(parser *p)
{
    skip_empty_lines(p);
    definition argument = parse_definition(p);
    tw_parameter parameter = {.divisibility = 1, .alias_group = TW_ALIAS_ANY};
    if (peek(p) == '"')
        parameter.name = parse_string(p);
    if (accept_word(p, "divisible"))
        parameter.divisibility = (int)parse_integer(p, 0, INT_MAX);
    if (accept_word(p, "alias"))
        parameter.alias_group = (int)parse_integer(p, INT_MIN, INT_MAX);
    bind(p, &p->values, argument.name, tw_ir_parameter(&p->builder, argument.type, parameter));
}

tw_function *tw_ir_parse(tw_compiler *c, const char *file, const char *text, size_t size)
{
    parser p = {.c = c, .file = file, .begin = text, .at = text, .end = text + size};
    if (size >= INT_MAX)
        tw_status_raise(c, TW_ERROR_LIMIT, NULL, "%s: IR text must be smaller than 2 GiB", file);
    skip_blanks(&p);
    skip_empty_lines(&p);
    expect_word(&p, "function");
    p.builder = tw_ir_begin(c, parse_string(&p));
    expect(&p, '(');
    for (bool more = peek(&p) != ')'; more; more = accept(&p, ','))
        parse_parameter(&p);
    expect(&p, ')');
    parse_block(&p);
    skip_empty_lines(&p);
    if (p.at < p.end)
        reject(&p, p.at, "expected nothing after the function");
    return p.builder.function;
}
