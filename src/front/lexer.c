#include "front/lexer.h"

#include "front/bounds.h"

#include <string.h>

enum {
    TAB_WIDTH = 8
};

#define SPELLING(id, text) [TW_TOKEN_##id] = (text),
static const char *const spellings[] = {TW_OTHER_TOKENS(SPELLING) TW_KEYWORDS(SPELLING)
                                            TW_SYMBOLS(SPELLING)};
#undef SPELLING

typedef struct {
    tw_compiler *c;
    const tw_source *source;
    const char *at; /* in a copy that ends with its only NUL */
    tw_position position;
    const char *counted; /* where `position` is */
    TW_LIST(tw_token) tokens;
    TW_LIST(int) indents;
    TW_LIST(tw_token) brackets;
} lexer;

typedef struct {
    char mark;
    int length;
    int flags;
    tw_position start;
} quotes;

const char *tw_token_spelling(tw_token_kind kind)
{
    return spellings[kind];
}

tw_loc tw_source_locate(const tw_source *source, tw_position position)
{
    return (tw_loc){
        .file = source->file,
        .line_text = position.line_text,
        .line = source->first_line + position.line,
        .column = source->column_offset + position.column + 1,
        .column_offset = source->column_offset,
    };
}

static tw_position here(lexer *l)
{
    for (; l->counted < l->at; l->counted++)
        l->position.column += (*l->counted & 0xC0) != 0x80;
    return l->position;
}

_Noreturn static void fail(lexer *l, tw_position position, const char *reason)
{
    tw_loc loc = tw_source_locate(l->source, position);
    tw_error_raise(l->c, &loc, "invalid syntax: %s", reason);
}

static void emit(lexer *l, tw_token_kind kind, size_t size, int detail)
{
    TW_PUSH(l->c, &l->tokens, (tw_token){kind, detail, l->at, size, here(l)});
    l->at += size;
}

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static char lower(char byte)
{
    return (char)(byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte);
}

static bool starts_name(char byte)
{
    return (lower(byte) >= 'a' && lower(byte) <= 'z') || byte == '_' || (byte & 0x80);
}

/* The spaces, dashes and quotes that come with text pasted from a web page, and are in no name. */
static bool is_typographic(const char *at)
{
    static const char *const ranges[][2] = {
        {"\u00A0", "\u00A9"}, {"\u2000", "\u200B"}, {"\u200E", "\u203E"},
        {"\u2212", "\u2212"}, {"\u3000", "\u3003"}, {"\uFEFF", "\uFEFF"},
    };
    for (int i = 0; (*at & 0x80) && i < TW_COUNT_OF(ranges); i++) {
        size_t size = strlen(ranges[i][0]);
        if (strncmp(at, ranges[i][0], size) >= 0 && strncmp(at, ranges[i][1], size) <= 0)
            return true;
    }
    return false;
}

static bool skip_newline(lexer *l)
{
    if (*l->at != '\n' && *l->at != '\r')
        return false;
    l->at += l->at[0] == '\r' && l->at[1] == '\n' ? 2 : 1;
    l->position = (tw_position){l->at, l->position.line + 1, 0};
    l->counted = l->at;
    return true;
}

static void skip_character(lexer *l)
{
    if (!skip_newline(l))
        l->at++;
}

/* Stops at a token, or at a newline that ends a statement. */
static void skip_space(lexer *l)
{
    for (;;) {
        if (*l->at == ' ' || *l->at == '\t' || *l->at == '\f') {
            l->at++;
        } else if (*l->at == '#') {
            l->at += strcspn(l->at, "\r\n");
        } else if (*l->at == '\\') {
            l->at++;
            if (!skip_newline(l))
                fail(l, here(l), "a backslash must be the last character of its line");
        } else if (!l->brackets.count || !skip_newline(l)) {
            return;
        }
    }
}

static const char *skip_digits(const char *at)
{
    while (is_digit(*at) || *at == '_')
        at++;
    return at;
}

static void read_number(lexer *l)
{
    const char *end = l->at;
    if (end[0] == '0' && end[1] && strchr("xob", lower(end[1]))) {
        end += 2;
        end += strspn(end, lower(end[-1]) == 'x' ? "0123456789abcdefABCDEF_" : "0123456789_");
    } else {
        end = skip_digits(end);
        if (*end == '.')
            end = is_digit(end[1]) ? skip_digits(end + 1) : end + 1;
        if (lower(*end) == 'e') {
            const char *digits = end + 1 + (end[1] == '+' || end[1] == '-');
            end = is_digit(*digits) ? skip_digits(digits) : end;
        }
        end += lower(*end) == 'j';
    }
    emit(l, TW_TOKEN_NUMBER, (size_t)(end - l->at), 0);
}

static void open_bracket(lexer *l, tw_token_kind kind)
{
    if (l->brackets.count == TW_MAX_SYNTAX_DEPTH) {
        tw_loc loc = tw_source_locate(l->source, here(l));
        tw_status_raise(l->c, TW_ERROR_LIMIT, &loc,
                        "brackets nest more than %d deep; split the expression",
                        TW_MAX_SYNTAX_DEPTH);
    }
    emit(l, kind, 1, 0);
    TW_PUSH(l->c, &l->brackets, l->tokens.items[l->tokens.count - 1]);
}

static void close_bracket(lexer *l, tw_token_kind kind)
{
    if (!l->brackets.count)
        fail(l, here(l), "this bracket closes nothing; remove it");
    l->brackets.count--;
    emit(l, kind, 1, 0);
}

static void read_symbol(lexer *l)
{
    for (int i = TW_TOKEN_COMMA; i < TW_COUNT_OF(spellings); i++) {
        if (spellings[i][0] != *l->at || strncmp(spellings[i], l->at, strlen(spellings[i])) != 0)
            continue;
        size_t size = strlen(spellings[i]);
        if (strchr("([{", *l->at))
            open_bracket(l, (tw_token_kind)i);
        else if (strchr(")]}", *l->at))
            close_bracket(l, (tw_token_kind)i);
        else if (i >= TW_TOKEN_PLUS && i <= TW_TOKEN_SHIFT_RIGHT && l->at[size] == '=')
            emit(l, TW_TOKEN_AUGMENTED, size + 1, i);
        else
            emit(l, (tw_token_kind)i, size, 0);
        return;
    }
    fail(l, here(l), "this character may appear only in a string or a comment");
}

static bool at_closing_quotes(lexer *l, const quotes *q)
{
    if (!*l->at || (q->length == 1 && (*l->at == '\n' || *l->at == '\r')))
        fail(l, q->start, "this string is never closed; add the closing quote");
    return l->at[0] == q->mark && (q->length == 1 || (l->at[1] == q->mark && l->at[2] == q->mark));
}

static void skip_escape(lexer *l, const quotes *q)
{
    l->at++;
    bool is_format = q->flags & TW_STRING_FORMAT;
    if (is_format && !(q->flags & TW_STRING_RAW) && l->at[0] == 'N' && l->at[1] == '{') {
        l->at += strcspn(l->at, "}\"'\r\n");
        l->at += *l->at == '}';
    } else if (*l->at && !(is_format && (*l->at == '{' || *l->at == '}'))) {
        skip_character(l);
    }
}

/* Reads up to the closing quotes or, in an f-string, a brace that is not doubled. */
static void read_text(lexer *l, const quotes *q, bool in_specification)
{
    tw_token token = {TW_TOKEN_STRING, q->flags, l->at, 0, q->start};
    while (!at_closing_quotes(l, q)) {
        if ((q->flags & TW_STRING_FORMAT) && (*l->at == '{' || *l->at == '}')) {
            if (in_specification || l->at[1] != l->at[0])
                break;
            l->at += 2;
        } else if (*l->at == '\\') {
            skip_escape(l, q);
        } else {
            skip_character(l);
        }
    }
    token.size = (size_t)(l->at - token.text);
    TW_PUSH(l->c, &l->tokens, token);
}

static void read_token(lexer *l);
static void read_template(lexer *l, const quotes *q, bool in_specification);

static void read_field(lexer *l, const quotes *q)
{
    open_bracket(l, TW_TOKEN_OPEN_CURLY);
    int depth = l->brackets.count;
    for (skip_space(l);; skip_space(l)) {
        if (!*l->at || l->brackets.count < depth)
            fail(l, q->start, "a `{` in this f-string is never closed; add `}`");
        if (l->brackets.count == depth && (*l->at == '}' || *l->at == ':'))
            break;
        read_token(l);
    }
    if (*l->at == ':') {
        emit(l, TW_TOKEN_COLON, 1, 0);
        read_template(l, q, true);
    }
    if (*l->at != '}')
        fail(l, q->start, "a `{` in this f-string is never closed; add `}`");
    close_bracket(l, TW_TOKEN_CLOSE_CURLY);
}

static void read_template(lexer *l, const quotes *q, bool in_specification)
{
    for (read_text(l, q, in_specification); *l->at == '{'; read_text(l, q, in_specification))
        read_field(l, q);
}

static void read_string(lexer *l, size_t prefix_size, int flags)
{
    const char *mark = l->at + prefix_size;
    quotes q = {*mark, mark[1] == *mark && mark[2] == *mark ? 3 : 1, flags, here(l)};
    if (!(flags & TW_STRING_FORMAT)) {
        l->at = mark + q.length;
        read_text(l, &q, false);
        l->at += q.length;
        return;
    }
    emit(l, TW_TOKEN_FORMAT_START, prefix_size + (size_t)q.length, 0);
    read_template(l, &q, false);
    if (*l->at == '}')
        fail(l, here(l), "a single `}` in an f-string; write `}}`");
    emit(l, TW_TOKEN_FORMAT_END, (size_t)q.length, 0);
}

/* -1 if the letters are not a string's prefix. */
static int prefix_flags(const char *text, size_t size)
{
    int flags = 0;
    for (size_t i = 0; i < size; i++) {
        char letter = lower(text[i]);
        if (size > 2 || !strchr("rbftu", letter))
            return -1;
        flags |= letter == 'r' ? TW_STRING_RAW : 0;
        flags |= letter == 'b' ? TW_STRING_BYTES : 0;
        flags |= letter == 'f' || letter == 't' ? TW_STRING_FORMAT : 0;
    }
    return flags;
}

static tw_token_kind word_kind(const char *text, size_t size)
{
    for (int i = TW_TOKEN_FALSE; i <= TW_TOKEN_YIELD; i++) {
        if (spellings[i][0] == *text && strncmp(spellings[i], text, size) == 0 &&
            !spellings[i][size])
            return (tw_token_kind)i;
    }
    return TW_TOKEN_NAME;
}

static void read_token(lexer *l)
{
    if (is_digit(l->at[0]) || (l->at[0] == '.' && is_digit(l->at[1]))) {
        read_number(l);
        return;
    }
    size_t size = 0;
    for (; starts_name(l->at[size]) || is_digit(l->at[size]); size++) {
        if (is_typographic(l->at + size)) {
            l->at += size;
            fail(l, here(l), "this is a typographic space or sign; retype it in ASCII");
        }
    }
    int flags = l->at[size] == '"' || l->at[size] == '\'' ? prefix_flags(l->at, size) : -1;
    if (flags >= 0)
        read_string(l, size, flags);
    else if (size)
        emit(l, word_kind(l->at, size), size, 0);
    else
        read_symbol(l);
}

static int read_indentation(lexer *l)
{
    for (int width = 0;; l->at++) {
        if (*l->at == ' ')
            width++;
        else if (*l->at == '\t')
            width += TAB_WIDTH - width % TAB_WIDTH;
        else if (*l->at == '\f')
            width = 0;
        else
            return width;
    }
}

static void indent_to(lexer *l, int width)
{
    if (!l->indents.count || width > l->indents.items[l->indents.count - 1]) {
        if (l->indents.count)
            emit(l, TW_TOKEN_INDENT, 0, 0);
        TW_PUSH(l->c, &l->indents, width);
    }
    while (l->indents.count > 1 && width < l->indents.items[l->indents.count - 1]) {
        l->indents.count--;
        emit(l, TW_TOKEN_DEDENT, 0, 0);
    }
    if (width != l->indents.items[l->indents.count - 1])
        fail(l, here(l), "this line's indentation matches no block around it; align it with one");
}

static void read_line(lexer *l)
{
    int width = read_indentation(l);
    skip_space(l);
    if (!*l->at || skip_newline(l))
        return;
    indent_to(l, width);
    for (; *l->at && *l->at != '\n' && *l->at != '\r'; skip_space(l))
        read_token(l);
    if (l->brackets.count)
        fail(l, l->brackets.items[l->brackets.count - 1].position, "this bracket is never closed");
    emit(l, TW_TOKEN_NEWLINE, 0, 0);
    skip_newline(l);
}

static void refuse_nul(lexer *l, const char *end)
{
    const char *nul = l->at + strlen(l->at);
    if (nul == end)
        return;
    while (l->at < nul)
        skip_character(l);
    fail(l, here(l), "the source holds a NUL byte; save it as UTF-8 text");
}

const tw_token *tw_source_tokenise(tw_compiler *c, const tw_source *source)
{
    if (source->size > TW_MAX_SOURCE_BYTES) {
        tw_loc loc = tw_source_locate(source, (tw_position){0});
        tw_status_raise(c, TW_ERROR_LIMIT, &loc,
                        "the source has %zu bytes and the limit is %d; split it", source->size,
                        TW_MAX_SOURCE_BYTES);
    }
    const char *text = tw_arena_string(c, source->text, source->size);
    const char *start = text + (strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
    lexer l = {.c = c, .source = source, .at = start, .counted = start, .position = {start, 0, 0}};
    refuse_nul(&l, text + source->size);
    l.tokens.capacity = (int)(source->size / 3) + 8;
    l.tokens.items = TW_NEW_ARRAY(c, tw_token, l.tokens.capacity);
    while (*l.at)
        read_line(&l);
    if (l.indents.count)
        indent_to(&l, l.indents.items[0]);
    emit(&l, TW_TOKEN_END, 0, 0);
    return l.tokens.items;
}
