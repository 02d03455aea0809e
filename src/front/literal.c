/* The values of number and string literals. */
#include "front/evaluator.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    NOT_A_DIGIT = 99,
    HUGE_EXPONENT = 100000000,
    LAST_CODE_POINT = 0x10FFFF
};

static int digit_value(char digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    char letter = (char)(digit | ' ');
    return letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : NOT_A_DIGIT;
}

/* NULL unless the text is digits of this base, with any underscores. */
static tw_ref read_integer(tw_front *f, const char *text, const char *end, int base)
{
    tw_wide value = 0;
    bool has_digit = false;
    for (; text < end; text++) {
        if (*text == '_')
            continue;
        if (digit_value(*text) >= base)
            return NULL;
        has_digit = true;
        if (__builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit_value(*text), &value))
            tw_front_refuse(f, "this integer needs more than 128 bits; write it as a float");
    }
    return has_digit ? tw_object_int(f, value) : NULL;
}

/* strtod is given digits and an exponent alone, since its decimal mark depends on the locale. */
static tw_ref read_float(tw_front *f, const char *text, const char *end)
{
    tw_text digits = {.c = f->c};
    long exponent = 0;
    bool in_fraction = false;
    for (; text < end && (*text | ' ') != 'e'; text++) {
        if (digit_value(*text) < 10) {
            tw_text_append(&digits, text, 1);
            exponent -= in_fraction;
        } else if (*text == '.' && !in_fraction) {
            in_fraction = true;
        } else if (*text != '_') {
            return NULL;
        }
    }
    if (text < end) {
        bool is_signed = ++text < end && (*text == '-' || *text == '+');
        tw_ref written = read_integer(f, text + is_signed, end, 10);
        if (!written)
            return NULL;
        long size = written->integer < HUGE_EXPONENT ? (long)written->integer : HUGE_EXPONENT;
        exponent += *text == '-' ? -size : size;
    }
    if (!digits.size)
        return NULL;
    tw_text_printf(&digits, "e%ld", exponent);
    return tw_object_float(f, strtod(tw_text_string(&digits), NULL));
}

tw_ref tw_literal_number(tw_front *f, const char *text, size_t size)
{
    const char *end = text + size;
    int letter = size > 1 && *text == '0' ? text[1] | ' ' : 0;
    tw_ref number = NULL;
    tw_front_spend(f, (int64_t)(size / sizeof(tw_object)));
    if (letter == 'x' || letter == 'o' || letter == 'b')
        number = read_integer(f, text + 2, end, letter == 'x' ? 16 : letter == 'o' ? 8 : 2);
    else if ((end[-1] | ' ') == 'j')
        tw_front_fail(f, "a kernel has no complex numbers; keep the two parts in separate values");
    else if (strspn(text, "0123456789_") >= size)
        number = read_integer(f, text, end, 10);
    else
        number = read_float(f, text, end);
    if (!number)
        tw_front_fail(f, "invalid syntax: this number has a digit that its base does not allow");
    return number;
}

static bool is_word(const char *text, const char *end, const char *word)
{
    return (size_t)(end - text) == strlen(word) && strncasecmp(text, word, strlen(word)) == 0;
}

tw_ref tw_text_to_number(tw_front *f, tw_ref string, tw_object_kind kind)
{
    static const char spaces[] = " \t\r\n";
    const char *text = string->text + strspn(string->text, spaces);
    const char *end = string->text + string->size;
    while (end > text && strchr(spaces, end[-1]))
        end--;
    bool is_negative = *text == '-';
    text += is_negative || *text == '+';
    tw_ref number = NULL;
    if (kind == TW_OBJECT_INT)
        number = read_integer(f, text, end, 10);
    else if (is_word(text, end, "inf") || is_word(text, end, "infinity"))
        number = tw_object_float(f, INFINITY);
    else if (is_word(text, end, "nan"))
        number = tw_object_float(f, NAN);
    else
        number = read_float(f, text, end);
    if (!number)
        tw_front_fail(f, "%s is not %s", tw_object_describe(f, string),
                      kind == TW_OBJECT_INT ? "an integer such as '12'"
                                            : "a number such as '1.5', '-inf' or 'nan'");
    return is_negative ? tw_apply_unary(f, TW_TOKEN_MINUS, number) : number;
}

static void add_code_point(tw_text *out, uint32_t point)
{
    static const unsigned char leads[] = {0, 0xC0, 0xE0, 0xF0};
    int trailing = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    char bytes[4];
    for (int i = trailing; i > 0; i--, point >>= 6)
        bytes[i] = (char)(0x80 | (point & 0x3F));
    bytes[0] = (char)(leads[trailing] | point);
    tw_text_append(out, bytes, (size_t)trailing + 1);
}

/* `at` follows a backslash. Returns the end of the escape. */
static const char *add_escape(tw_front *f, const char *at, const char *end, tw_text *out)
{
    static const char letters[] = "\\'\"abfnrtv";
    static const char meanings[] = "\\'\"\a\b\f\n\r\t\v";
    if (*at == '\r' || *at == '\n')
        return at + (at[0] == '\r' && at[1] == '\n' ? 2 : 1);
    const char *letter = strchr(letters, *at);
    if (letter) {
        tw_text_append(out, &meanings[letter - letters], 1);
        return at + 1;
    }
    if (*at == 'N')
        tw_front_fail(f, "a kernel's string cannot use \\N{...}; write the character itself");
    int wanted = *at == 'x' ? 2 : *at == 'u' ? 4 : *at == 'U' ? 8 : 0;
    int base = wanted ? 16 : 8;
    int count = 0;
    uint32_t point = 0;
    for (at += wanted != 0; at < end && count < (wanted ? wanted : 3) && digit_value(*at) < base;
         count++)
        point = point * (uint32_t)base + (uint32_t)digit_value(*at++);
    if (count < wanted || point > LAST_CODE_POINT)
        tw_front_fail(f, "invalid syntax: an escape in this string is malformed; use a raw string");
    add_code_point(out, count ? point : '\\');
    return at;
}

void tw_literal_string(tw_front *f, const tw_node *node, tw_text *out)
{
    if (node->detail & TW_STRING_BYTES)
        tw_front_fail(f, "a kernel cannot use bytes; use a string");
    const char *end = node->text + node->size;
    for (const char *at = node->text; at < end && out->size <= TW_MAX_STRING_BYTES;) {
        char byte = *at++;
        if (byte == '\\' && !(node->detail & TW_STRING_RAW) && at < end) {
            at = add_escape(f, at, end, out);
            continue;
        }
        if ((node->detail & TW_STRING_FORMAT) && (byte == '{' || byte == '}'))
            at++;
        if (byte == '\r' && at < end && *at == '\n')
            at++;
        tw_text_append(out, byte == '\r' ? "\n" : &byte, 1);
    }
}
