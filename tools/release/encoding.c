#include "encoding.h"

#include "words.h"

#include <iconv.h>

/* NULL if the bytes are not valid in that encoding. */
static const char *convert(rel_tool *r, const char *encoding, const char *bytes, size_t size)
{
    size_t room = 3 * size;
    char *text = tw_arena_alloc(r->c, room + 1, 1);
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (converter == (iconv_t)-1)
        rel_fail(r, "this system's iconv cannot read %s; save the text as UTF-8", encoding);
    char *end = text;
    bool is_valid = iconv(converter, (char **)&bytes, &size, &end, &room) != (size_t)-1;
    iconv_close(converter);
    return is_valid && text + strlen(text) == end ? text : NULL;
}

/* Without a byte-order mark, UTF-16 shows by which half of its first character is zero. */
static const char *likely_encoding(const char *bytes, size_t size)
{
    if (size >= 2 && (!bytes[1] || rel_after(bytes, "\xFF\xFE")))
        return "UTF-16LE";
    if (size >= 2 && (!bytes[0] || rel_after(bytes, "\xFE\xFF")))
        return "UTF-16BE";
    return "UTF-8";
}

/* Text that is captured from a terminal has these. */
static const char *skip_colours(const char *text)
{
    while (text[0] == '\x1B' && text[1] == '[' && *rel_skip(text + 2, "0123456789;") == 'm')
        text = strchr(text, 'm') + 1;
    return text;
}

static const char *tidy(rel_tool *r, const char *text)
{
    static const char *const changes[][2] = {
        {"\r\n", "\n"},  {"\r", "\n"},    {"\u00A0", " "}, {"\u2009", " "},
        {"\u202F", " "}, {"\u3000", " "}, {"\uFEFF", ""},  {"\u200B", ""},
    };
    for (int i = 0; i < TW_COUNT_OF(changes); i++) {
        if (strstr(text, changes[i][0]))
            text = rel_replace(r, text, changes[i][0], changes[i][1]);
    }
    char *copy = TW_NEW_ARRAY(r->c, char, strlen(text) + 1);
    for (char *out = copy; *(text = skip_colours(text)); text++) {
        bool is_control = ((unsigned char)*text < ' ' && *text != '\n') || *text == '\x7F';
        *out++ = (char)(is_control ? ' ' : *text);
    }
    return copy;
}

const char *rel_text_decode(rel_tool *r, const char *bytes, size_t size)
{
    const char *encoding = likely_encoding(bytes, size);
    const char *text = convert(r, encoding, bytes, size);
    if (!text && rel_same(encoding, "UTF-8"))
        text = convert(r, "WINDOWS-1252", bytes, size);
    return text ? tidy(r, text) : NULL;
}

const char *rel_text_line(rel_tool *r, const char *text)
{
    const char *valid = convert(r, "UTF-8", text, strlen(text));
    /* Any bytes at all are valid Latin-1. */
    valid = valid ? valid : convert(r, "ISO-8859-1", text, strlen(text));
    return rel_trim(r, rel_replace(r, tidy(r, valid), "\n", " "));
}
