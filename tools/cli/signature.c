#include "signature.h"

#include "subcommand.h"

#include <errno.h>
#include <stdlib.h>

#define SPACES " \t\r\n"
#define WORD_ENDS SPACES ",()='\""

typedef struct {
    cli_signature *signature;
    char *at;
} reader;

static char peek(reader *r)
{
    r->at += strspn(r->at, SPACES);
    return *r->at;
}

static bool accept(reader *r, char wanted)
{
    bool found = peek(r) == wanted;
    r->at += found;
    return found;
}

static bool expected(const reader *r, const char *what)
{
    if (!*r->at)
        return cli_complain("the signature ends where it needs %s", what);
    return cli_complain("the signature needs %s at \"%s\"", what, r->at);
}

static bool is_word(const char *word, size_t size, const char *name)
{
    return strlen(name) == size && memcmp(word, name, size) == 0;
}

/* Of Triton's hints, :16 matters only to a GPU, and :1 is served by giving the constant. */
static bool read_type(const char *word, size_t size, tw_arg *value)
{
    const char *hint = memchr(word, ':', size);
    size_t hint_size = hint ? (size_t)(word + size - hint) : 0;
    if (hint && !is_word(hint, hint_size, ":1") && !is_word(hint, hint_size, ":16"))
        return false;
    bool is_pointer = word[0] == '*';
    bool is_const = is_pointer && word[1] == 'k';
    word += is_pointer + is_const;
    size -= hint_size + is_pointer + is_const;
    for (tw_dtype dtype = TW_BOOL; dtype < TW_POINTER; dtype++) {
        if (is_word(word, size, tw_dtype_name(dtype)) || is_word(word, size, "i1")) {
            *value = is_pointer ? tw_arg_pointer_type(dtype) : tw_arg_type(dtype);
            value->as.type.is_const = is_const;
            value->as.type.is_multiple_of_16 = hint && is_word(hint, hint_size, ":16");
            return true;
        }
    }
    return false;
}

static bool read_number(const char *word, size_t size, tw_arg *value)
{
    char *end = NULL;
    int base = memchr(word, 'x', size) || memchr(word, 'X', size) ? 16 : 10;
    errno = 0;
    *value = word[0] == '-' ? tw_arg_int(strtoll(word, &end, base))
                            : tw_arg_uint(strtoull(word, &end, base));
    if (end == word + size)
        return errno == 0;
    *value = tw_arg_float(strtod(word, &end));
    return end == word + size;
}

static bool read_literal(const char *word, size_t size, tw_arg *value)
{
    if (is_word(word, size, "True") || is_word(word, size, "False"))
        *value = tw_arg_bool(word[0] == 'T');
    else if (is_word(word, size, "None"))
        *value = tw_arg_none();
    else if (!read_number(word, size, value))
        return false;
    value->is_constexpr = true;
    return true;
}

static bool read_word(reader *r, tw_arg *value)
{
    const char *word = r->at;
    size_t size = strcspn(word, WORD_ENDS);
    if (!size)
        return expected(r, "a type or a constant");
    r->at += size;
    return read_type(word, size, value) || read_literal(word, size, value) ||
           cli_complain("'%.*s' in the signature is neither a type, such as *fp32 or i32, nor a "
                        "constant: a number of up to 64 bits, True, False, None or a quoted string",
                        (int)size, word);
}

static bool read_string(reader *r, tw_arg *value)
{
    char *end = strchr(r->at + 1, *r->at);
    if (!end)
        return expected(r, "a closing quote for the string");
    *value = tw_arg_of_kind(TW_ARG_STRING);
    value->as.string.text = r->at + 1;
    value->as.string.size = (size_t)(end - r->at - 1);
    r->at = end + 1;
    return true;
}

static bool read_item(reader *r, int depth);

static bool read_tuple(reader *r, int depth, tw_arg *value)
{
    if (depth == TW_MAX_TUPLE_DEPTH)
        return cli_complain("the signature nests tuples more than %d deep", TW_MAX_TUPLE_DEPTH);
    cli_signature *s = r->signature;
    size_t first = s->open_count;
    while (!accept(r, ')')) {
        if (!read_item(r, depth + 1))
            return false;
        if (peek(r) != ')' && !accept(r, ','))
            return expected(r, "a comma or a closing parenthesis");
    }
    size_t count = s->open_count - first;
    *value = tw_arg_tuple(&s->closed[s->closed_count], count);
    memcpy(&s->closed[s->closed_count], &s->open[first], count * sizeof(tw_arg));
    s->closed_count += count;
    s->open_count = first;
    return true;
}

static bool read_item(reader *r, int depth)
{
    tw_arg value;
    bool is_read = peek(r) == '\'' || peek(r) == '"' ? read_string(r, &value)
                   : accept(r, '(')                  ? read_tuple(r, depth, &value)
                                                     : read_word(r, &value);
    if (!is_read)
        return false;
    cli_signature *s = r->signature;
    if (s->open_count + s->closed_count == TW_MAX_ARGUMENTS)
        return cli_complain("the signature has more than %d items", TW_MAX_ARGUMENTS);
    s->open[s->open_count++] = value;
    return true;
}

/* NULL, with nothing read, if the item has no `NAME=`. */
static const char *read_name(reader *r)
{
    char *name = r->at;
    size_t size = strcspn(name, WORD_ENDS);
    char *sign = name + size + strspn(name + size, SPACES);
    if (!size || *sign != '=')
        return NULL;
    name[size] = '\0';
    r->at = sign + 1;
    return name;
}

bool cli_signature_read(cli_signature *signature, char *text)
{
    reader r = {.signature = signature};
    r.at = text;
    size_t name_count = 0;
    while (peek(&r)) {
        const char *name = read_name(&r);
        if (!name && name_count)
            return expected(&r, "NAME=, as an earlier item has,");
        if (!read_item(&r, 0))
            return false;
        if (name)
            signature->names[name_count++] = name;
        if (peek(&r) && !accept(&r, ','))
            return expected(&r, "a comma");
    }
    signature->call = (tw_call){
        .size = sizeof(tw_call),
        .args = signature->open,
        .count = signature->open_count,
        .names = signature->names,
        .name_count = name_count,
    };
    return true;
}
