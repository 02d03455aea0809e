/* What the cases in tests/ir cannot spell: every constant, limits, and broken links. */
#include "ir/attribute.h"
#include "ir/text.h"
#include "ir/verify.h"

#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static const char sample[] = "function \"f\"(%p: *fp32 \"p\" divisible 16 alias 1, %c: u1) {\n"
                             "  #0 = \"a\\x0a.py\":1:2 in \"f\" prelude\n"
                             "  %half: fp32 = constant [5e-1] at #0\n"
                             "  %tile: fp32[2, 3] = broadcast %half\n"
                             "  %x: fp32 = if %c [rare] { yield %half } { yield %half }\n"
                             "  store %p, %c, %x\n"
                             "}";

static void check_constant(tw_compiler *c, tw_dtype dtype, uint64_t bits)
{
    tw_text text = {.c = c};
    uint64_t parsed = 0;
    tw_constant_print(&text, dtype, tw_integer_wrap(dtype, bits));
    assert_true(tw_constant_parse(dtype, text.data, text.size, &parsed));
    assert_int_equal(parsed, tw_integer_wrap(dtype, bits));
}

static void check_constants(tw_compiler *c, void *data)
{
    (void)data;
    for (int dtype = 0; dtype < TW_DTYPE_COUNT; dtype++) {
        int bits = tw_dtype_bits((tw_dtype)dtype);
        uint64_t count = UINT64_C(1) << (bits < 16 ? bits : 16);
        /* An odd multiplier reaches every pattern of a narrow type. */
        for (uint64_t i = 0; i < count; i++)
            check_constant(c, (tw_dtype)dtype, i * UINT64_C(0x9E3779B97F4A7C15));
    }
}

static void parse_and_verify(tw_compiler *c, void *data)
{
    const tw_text *text = data;
    tw_ir_verify(c, tw_ir_parse(c, "input", text->data, text->size), "parsing", false);
}

static tw_status run(void (*work)(tw_compiler *c, void *data), void *data)
{
    tw_compiler c = {0};
    tw_status status = tw_compiler_run(&c, work, data);
    tw_compiler_free(&c);
    return status;
}

static void constants_keep_every_bit(void **state)
{
    (void)state;
    assert_int_equal(run(check_constants, NULL), TW_OK);
}

static void text_cut_short_is_refused(void **state)
{
    (void)state;
    for (size_t size = 1; size < sizeof sample; size++) {
        /* An exact copy, so that a sanitiser sees any read past the end. */
        tw_text text = {.data = malloc(size), .size = size};
        assert_non_null(text.data);
        memcpy(text.data, sample, size);
        tw_status status = run(parse_and_verify, &text);
        free(text.data);
        assert_int_equal(status, size == strlen(sample) ? TW_OK : TW_ERROR_COMPILE);
    }
}

static void parse_nested(tw_compiler *c, void *depth)
{
    tw_text text = {.c = c};
    tw_text_add(&text, "function \"f\"(%c: u1) {\n");
    for (int i = 0; i < *(int *)depth; i++)
        tw_text_add(&text, "if %c [common] {\n");
    for (int i = 0; i < *(int *)depth; i++)
        tw_text_add(&text, "} {}\n");
    tw_text_add(&text, "}");
    parse_and_verify(c, &text);
}

static void nesting_is_limited(void **state)
{
    (void)state;
    assert_int_equal(run(parse_nested, &(int){TW_MAX_TEXT_NESTING}), TW_OK);
    assert_int_equal(run(parse_nested, &(int){TW_MAX_TEXT_NESTING + 1}), TW_ERROR_LIMIT);
}

typedef enum {
    REMOVE_DEFINITION,
    DROP_OPERAND,
    SHARE_ID,
    BREAK_LIST,
    DISOWN_REGION,
    OVERFLOW_CONSTANT,
    FORGET_PARAMETER
} damage;

static void verify_damaged(tw_compiler *c, void *data)
{
    static const int64_t too_wide = INT64_MAX;
    tw_function *function = tw_ir_parse(c, "input", sample, strlen(sample));
    tw_op *constant = function->body->first;
    tw_op *store = function->body->last;
    switch (*(damage *)data) {
    case REMOVE_DEFINITION:
        tw_op_remove(constant);
        break;
    case DROP_OPERAND:
        store->operands[TW_ACCESS_MASK] = NULL;
        break;
    case SHARE_ID:
        constant->results[0]->id = 0;
        break;
    case BREAK_LIST:
        store->previous = constant;
        break;
    case DISOWN_REGION:
        store->previous->regions[1]->owner = NULL;
        break;
    case OVERFLOW_CONSTANT:
        constant->attributes = &too_wide;
        break;
    case FORGET_PARAMETER:
        function->parameters.count--;
        break;
    }
    tw_ir_verify(c, function, "damage", false);
}

static void damage_is_reported(void **state)
{
    (void)state;
    static const char *const faults[] = {
        [REMOVE_DEFINITION] = "operand 0 is not in scope",
        [DROP_OPERAND] = "operand 1 is not in scope",
        [SHARE_ID] = "two values share an id",
        [BREAK_LIST] = "the op does not point back",
        [DISOWN_REGION] = "a region does not point back",
        [OVERFLOW_CONSTANT] = "the bits do not fit",
        [FORGET_PARAMETER] = "the number of parameters is 1, not 2",
    };
    for (int i = 0; i < TW_COUNT_OF(faults); i++) {
        assert_int_equal(run(verify_damaged, &(damage){(damage)i}), TW_ERROR_INTERNAL);
        assert_non_null(strstr(tw_last_error()->message, faults[i]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_keep_every_bit),
        cmocka_unit_test(text_cut_short_is_refused),
        cmocka_unit_test(nesting_is_limited),
        cmocka_unit_test(damage_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
