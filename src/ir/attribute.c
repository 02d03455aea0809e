#include "ir/attribute.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_NUMBER = 64,
    DOUBLE_DIGITS = 17
};

static const char *const roundings[] = {"nearest", "to_zero"};
static const char *const precisions[] = {"ieee", "tf32", "tf32x3", "default"};
static const char *const atomic_kinds[] = {"add", "min", "max", "and", "or", "xor", "exchange"};
static const char *const orders[] = {"relaxed", "acquire", "release", "acquire_release"};
static const char *const scopes[] = {"program", "device", "system", "none"};
static const char *const load_kinds[] = {"plain", "volatile", "coherent"};
static const char *const bases[] = {"decimal", "hexadecimal", "site"};
static const char *const directions[] = {"forward", "reverse"};
static const char *const likelihoods[] = {"common", "rare"};
static const char *const warp_roles[] = {"alike", "specialised"};

#define CHOICES(words)            \
    {                             \
        words, TW_COUNT_OF(words) \
    }

static const tw_choices choices[][3] = {
    [TW_OP_CAST] = {CHOICES(roundings)},
    [TW_OP_LOAD] = {CHOICES(load_kinds)},
    [TW_OP_ATOMIC] = {CHOICES(atomic_kinds), CHOICES(orders), CHOICES(scopes)},
    [TW_OP_ATOMIC_CAS] = {CHOICES(orders), CHOICES(scopes)},
    [TW_OP_BLOCK_ATOMIC] = {CHOICES(atomic_kinds)},
    [TW_OP_PRINT] = {CHOICES(bases)},
    [TW_OP_SCAN] = {[1] = CHOICES(directions)},
    [TW_OP_DOT] = {CHOICES(precisions)},
    [TW_OP_IF] = {CHOICES(likelihoods)},
    [TW_OP_FOR] = {[1] = CHOICES(warp_roles)},
};

tw_choices tw_attribute_choices(tw_opcode code, int position)
{
    bool is_listed = (int)code < TW_COUNT_OF(choices) && position < TW_COUNT_OF(choices[0]);
    return is_listed ? choices[code][position] : (tw_choices){0};
}

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static bool parse_digits(const char *text, unsigned base, uint64_t *number)
{
    static const char digits[] = "0123456789abcdef";
    *number = 0;
    for (const char *at = text; *at; at++) {
        const char *digit = memchr(digits, *at, base);
        if (!digit || __builtin_mul_overflow(*number, base, number) ||
            __builtin_add_overflow(*number, digit - digits, number))
            return false;
    }
    return *text != '\0';
}

static bool parse_integer(tw_dtype dtype, const char *text, uint64_t *bits)
{
    bool is_negative = *text == '-';
    uint64_t magnitude = 0;
    if (!parse_digits(text + is_negative, 10, &magnitude))
        return false;
    *bits = is_negative ? -magnitude : magnitude;
    return magnitude <= (is_negative ? -tw_integer_lowest(dtype) : tw_integer_highest(dtype));
}

/* strtod wants the locale's decimal point, so the point is moved into the exponent. */
static bool parse_decimal(const char *text, double *number)
{
    char plain[2 * LONGEST_NUMBER];
    size_t size = 0;
    int64_t exponent = 0;
    if (*text == '-')
        plain[size++] = *text++;
    if (!is_digit(*text))
        return false;
    while (is_digit(*text))
        plain[size++] = *text++;
    if (*text == '.') {
        for (text++; is_digit(*text); exponent--)
            plain[size++] = *text++;
    }
    uint64_t written = 0;
    if (*text && (*text != 'e' || !parse_integer(TW_I16, text + 1, &written)))
        return false;
    (void)snprintf(plain + size, sizeof plain - size, "e%" PRId64, exponent + (int64_t)written);
    *number = strtod(plain, NULL);
    return isfinite(*number);
}

static bool parse_float(tw_dtype dtype, const char *text, uint64_t *bits)
{
    double number = 0;
    if (strcmp(text, "nan") == 0)
        number = NAN;
    else if (strcmp(text + (*text == '-'), "inf") == 0)
        number = *text == '-' ? -INFINITY : INFINITY;
    else if (!parse_decimal(text, &number))
        return false;
    *bits = tw_float_encode(dtype, number);
    return fpclassify(number) == fpclassify(tw_float_decode(dtype, *bits)) ||
           (isfinite(number) && isfinite(tw_float_decode(dtype, *bits)));
}

bool tw_constant_parse(tw_dtype dtype, const char *text, size_t size, uint64_t *bits)
{
    char word[LONGEST_NUMBER] = {0};
    if (size >= sizeof word)
        return false;
    memcpy(word, text, size);
    if (word[0] == '0' && word[1] == 'x') {
        uint64_t raw = 0;
        bool is_number = parse_digits(word + 2, 16, &raw);
        *bits = tw_integer_wrap(dtype, raw);
        return is_number && raw <= UINT64_MAX >> (64 - tw_dtype_bits(dtype));
    }
    return tw_dtype_is_float(dtype) ? parse_float(dtype, word, bits)
                                    : parse_integer(dtype, word, bits);
}

/* Writes a finite number with at most `digits` significant digits, and always a '.' or an 'e'. */
static void spell_decimal(char *word, double number, int digits)
{
    char local[LONGEST_NUMBER - sizeof ".0"];
    (void)snprintf(local, sizeof local, "%.*g", digits, number);
    size_t size = 0;
    for (const char *at = local; *at; at++) {
        if (is_digit(*at) || *at == '-' || *at == 'e')
            word[size++] = *at;
        else if (*at != '+' && size && word[size - 1] != '.')
            word[size++] = '.';
    }
    word[size] = '\0';
    if (!strpbrk(word, ".e"))
        memcpy(word + size, ".0", sizeof ".0");
}

static bool spells(const char *word, tw_dtype dtype, uint64_t bits)
{
    uint64_t parsed = 0;
    return parse_float(dtype, word, &parsed) && parsed == bits;
}

static bool print_float(tw_text *out, tw_dtype dtype, uint64_t bits)
{
    double number = tw_float_decode(dtype, bits);
    if (!isfinite(number)) {
        const char *infinity = number < 0 ? "-inf" : "inf";
        const char *name = isnan(number) ? "nan" : infinity;
        if (!spells(name, dtype, bits))
            return false;
        tw_text_add(out, name);
        return true;
    }
    for (int digits = dtype == TW_F64 ? 15 : 6; digits <= DOUBLE_DIGITS; digits++) {
        char word[LONGEST_NUMBER] = {0};
        spell_decimal(word, number, digits);
        if (spells(word, dtype, bits)) {
            tw_text_add(out, word);
            return true;
        }
    }
    return false;
}

void tw_constant_print(tw_text *out, tw_dtype dtype, uint64_t bits)
{
    if (tw_dtype_is_signed(dtype))
        tw_text_printf(out, "%" PRId64, (int64_t)bits);
    else if (tw_dtype_is_integer(dtype))
        tw_text_printf(out, "%" PRIu64, bits);
    else if (!tw_dtype_is_float(dtype) || !print_float(out, dtype, bits))
        tw_text_printf(out, "0x%" PRIx64, bits);
}
