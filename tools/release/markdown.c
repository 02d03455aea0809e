#include "markdown.h"

#include "encoding.h"
#include "words.h"

const char *rel_markdown_text(rel_tool *r, const char *text)
{
    text = rel_text_line(r, text);
    const char *after_digits = rel_skip(text, "0123456789");
    tw_text escaped = {.c = r->c};
    for (const char *at = text; *at; at++) {
        bool opens_block = at == text ? strchr("#+-", *at) != NULL
                                      : at == after_digits && strchr(".)", *at) && at[1] == ' ';
        if (opens_block || strchr("\\`*_[]<>&~$|", *at))
            tw_text_add(&escaped, "\\");
        tw_text_append(&escaped, at, 1);
        /* GitHub would notify whoever has that handle, and a backslash does not stop it. */
        if (*at == '@' && rel_is_alphanumeric(at[1]))
            tw_text_add(&escaped, "<!---->");
    }
    return tw_text_string(&escaped);
}

const char *rel_markdown_handle(rel_tool *r, const char *handle)
{
    /* The brackets of a bot's name are GitHub's own, and make no link at the end of a line. */
    const char *name = rel_replace(r, rel_markdown_text(r, handle + 1), "\\[bot\\]", "[bot]");
    return tw_format(r->c, "@%s", name);
}

const char *rel_markdown_url(rel_tool *r, const char *url)
{
    tw_text escaped = {.c = r->c};
    for (const char *at = url; *at; at++) {
        if (rel_is_alphanumeric(*at) || strchr("+-./:_~", *at))
            tw_text_append(&escaped, at, 1);
        else
            tw_text_printf(&escaped, "%%%02X", (unsigned char)*at);
    }
    return tw_text_string(&escaped);
}
