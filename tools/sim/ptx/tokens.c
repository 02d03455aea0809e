/* Splits PTX into tokens, one ahead of the parser. */
#include "base/text.h"
#include "ptx/parser.h"

#include <string.h>

void sim_parser_fail(sim_parser *p, int line, const char *format, ...)
{
    tw_text text = {.c = p->c};
    va_list args;
    va_start(args, format);
    tw_text_vprintf(&text, format, args);
    va_end(args);
    *p->error_line = line;
    tw_error_raise(p->c, NULL, "%s", tw_text_string(&text));
}

void sim_parser_expected(sim_parser *p, const char *what)
{
    if (p->token.kind == SIM_TOKEN_END)
        sim_parser_fail(p, p->token.line, "expected %s, but the text ends", what);
    sim_parser_fail(p, p->token.line, "expected %s, but found `%.60s`", what,
                    sim_token_string(p, p->token));
}

void sim_parser_enter(sim_parser *p)
{
    if (++p->depth > SIM_MAX_NESTING)
        sim_parser_fail(p, p->token.line, "this nests more than %d deep", SIM_MAX_NESTING);
}

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static bool is_in_name(char letter)
{
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           is_digit(letter) || letter == '_' || letter == '$';
}

static const char *skip_comment(sim_parser *p, const char *at)
{
    const char *end = strstr(at + 2, "*/");
    if (!end)
        sim_parser_fail(p, p->line, "this comment never ends");
    for (; at < end; at++)
        p->line += *at == '\n';
    return end + 2;
}

static const char *skip_blanks(sim_parser *p, const char *at)
{
    for (;;) {
        if (*at == ' ' || (*at >= '\t' && *at <= '\r'))
            p->line += *at++ == '\n';
        else if (at[0] == '/' && at[1] == '/')
            at += strcspn(at, "\n");
        else if (at[0] == '/' && at[1] == '*')
            at = skip_comment(p, at);
        else
            return at;
    }
}

static const char *skip_word(const char *at, bool with_dots)
{
    for (;;) {
        if (is_in_name(*at) || (with_dots && *at == '.'))
            at++;
        else if (at[0] == ':' && at[1] == ':')
            at += 2;
        else
            return at;
    }
}

static const char *skip_number(const char *start)
{
    const char *end = skip_word(start, true);
    bool is_decimal = start + strspn(start, "0123456789.") == end - 1;
    if (is_decimal && (end[-1] == 'e' || end[-1] == 'E') && (*end == '-' || *end == '+'))
        return skip_word(end + 1, false);
    return end;
}

static const char *skip_string(sim_parser *p, const char *at)
{
    for (at++; *at != '"'; at++) {
        at += at[0] == '\\' && at[1];
        if (!*at || *at == '\n')
            sim_parser_fail(p, p->line, "this string never ends");
    }
    return at + 1;
}

sim_token sim_token_next(sim_parser *p)
{
    sim_token taken = p->token;
    const char *start = skip_blanks(p, p->rest);
    sim_token_kind kind = SIM_TOKEN_MARK;
    const char *end = start + 1;
    if (!*start) {
        kind = SIM_TOKEN_END;
        end = start;
    } else if (is_digit(*start)) {
        kind = SIM_TOKEN_NUMBER;
        end = skip_number(start);
    } else if (is_in_name(*start) || *start == '%') {
        kind = SIM_TOKEN_NAME;
        end = skip_word(end, true);
    } else if (*start == '.') {
        kind = SIM_TOKEN_DIRECTIVE;
        end = skip_word(end, false);
    } else if (*start == '"') {
        kind = SIM_TOKEN_STRING;
        end = skip_string(p, start);
    } else if (*start < ' ' || *start > '~') {
        sim_parser_fail(p, p->line, "PTX is ASCII text, but this has the byte 0x%02X",
                        (unsigned char)*start);
    }
    p->token = (sim_token){kind, start, (size_t)(end - start), p->line};
    p->rest = end;
    return taken;
}

void sim_token_expect(sim_parser *p, const char *text)
{
    if (!sim_token_accept(p, text))
        sim_parser_expected(p, tw_format(p->c, "`%s`", text));
}

sim_token sim_token_expect_name(sim_parser *p)
{
    if (p->token.kind != SIM_TOKEN_NAME)
        sim_parser_expected(p, "a name");
    return sim_token_next(p);
}

const char *sim_token_string(sim_parser *p, sim_token token)
{
    return tw_arena_string(p->c, token.text, token.size);
}
