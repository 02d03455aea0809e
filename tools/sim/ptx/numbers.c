/* Constants, and sums and products of integers. */
#include "base/dtype.h"
#include "ptx/parser.h"

#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

/* The process's own locale may want a decimal comma. */
static double read_decimal(sim_parser *p, const char *text, char **end)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        tw_status_rethrow(p->c, tw_fail_memory());
    double value = strtod_l(text, end, plain);
    freelocale(plain);
    return value;
}

static sim_number parse_literal(sim_parser *p)
{
    sim_token token = p->token;
    if (token.kind != SIM_TOKEN_NUMBER)
        sim_parser_expected(p, "a number");
    int prefix = token.text[0] == '0' && token.size > 2 ? token.text[1] | 0x20 : 0;
    sim_number number = {SIM_S64, 0};
    char *end = NULL;
    errno = 0;
    if ((prefix == 'f' && token.size == 10) || (prefix == 'd' && token.size == 18)) {
        number.type = prefix == 'f' ? SIM_F32 : SIM_F64;
        number.bits = strtoull(token.text + 2, &end, 16);
    } else if (prefix != 'x' && strcspn(token.text, ".eE,;\n") < token.size) {
        number.type = SIM_F64;
        number.bits = tw_float_encode(TW_F64, read_decimal(p, token.text, &end));
        errno = 0;
    } else {
        number.bits =
            prefix == 'b' ? strtoull(token.text + 2, &end, 2) : strtoull(token.text, &end, 0);
        end += *end == 'U';
    }
    if (errno || end != token.text + token.size)
        sim_parser_expected(p, "a number of at most 64 bits");
    sim_token_next(p);
    return number;
}

static uint64_t integer_of(sim_parser *p, sim_number number)
{
    if (number.type != SIM_S64)
        sim_parser_fail(p, p->token.line, "expected an integer, but found a float");
    return number.bits;
}

static sim_number parse_factor(sim_parser *p)
{
    sim_number number = {SIM_S64, SIM_LANES};
    sim_parser_enter(p);
    if (sim_token_accept(p, "-")) {
        number = parse_factor(p);
        uint64_t sign = (uint64_t)1 << (sim_types[number.type].bits - 1);
        number.bits = number.type == SIM_S64 ? -number.bits : number.bits ^ sign;
    } else if (sim_token_accept(p, "~")) {
        number.bits = ~integer_of(p, parse_factor(p));
    } else if (sim_token_accept(p, "+")) {
        number = parse_factor(p);
    } else if (sim_token_accept(p, "(")) {
        number = sim_parse_number(p);
        sim_token_expect(p, ")");
    } else if (!sim_token_accept(p, "WARP_SZ")) {
        number = parse_literal(p);
    }
    p->depth--;
    return number;
}

static sim_number parse_product(sim_parser *p)
{
    sim_number number = parse_factor(p);
    while (sim_token_accept(p, "*"))
        number.bits = integer_of(p, number) * integer_of(p, parse_factor(p));
    return number;
}

sim_number sim_parse_number(sim_parser *p)
{
    sim_number number = parse_product(p);
    while (sim_token_is(p->token, "+") || sim_token_is(p->token, "-"))
        number.bits = integer_of(p, number) + integer_of(p, parse_product(p));
    return number;
}

uint64_t sim_parse_count(sim_parser *p, uint64_t most)
{
    int line = p->token.line;
    uint64_t count = integer_of(p, sim_parse_number(p));
    if (count > most)
        sim_parser_fail(p, line, "expected a number from 0 to %llu, but found %lld",
                        (unsigned long long)most, (long long)count);
    return count;
}

bool sim_number_convert(sim_number number, sim_type type, uint64_t *bits)
{
    const sim_type_facts *wanted = &sim_types[type];
    *bits = number.bits & sim_low_bits(wanted->bits);
    if (number.type == SIM_S64) {
        if (type == SIM_PRED)
            *bits = number.bits ? UINT32_MAX : 0;
        return wanted->kind != SIM_FLOAT;
    }
    if (type == number.type || wanted->kind == SIM_UNTYPED)
        return wanted->bits == sim_types[number.type].bits;
    double value = tw_float_decode(number.type == SIM_F32 ? TW_F32 : TW_F64, number.bits);
    *bits = tw_float_encode(type == SIM_F32 ? TW_F32 : TW_F64, value);
    return type == SIM_F32 || type == SIM_F64;
}
