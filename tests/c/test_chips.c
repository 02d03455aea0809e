/* Asks ptxas about every cell of the table of chips. */
#include "base/compiler.h"
#include "compile/assemble.h"
#include "compile/gpu_target.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum {
    EVERY_CHIP = 0,
    NEWEST_NEEDED = 84,
    STATIC_SHARED_BYTES = 48 * 1024
};

static const struct {
    unsigned feature;
    const char *instruction;
} probes[] = {
    {EVERY_CHIP, "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                 "{f,f,f,f}, {r,r,r,r}, {r,r}, {f,f,f,f};"},
    {EVERY_CHIP, "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
                 "{f,f,f,f}, {r,r,r,r}, {r,r}, {f,f,f,f};"},
    {EVERY_CHIP, "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
                 "{f,f,f,f}, {r,r,r,r}, {r,r}, {f,f,f,f};"},
    {EVERY_CHIP, "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
                 "{r,r,r,r}, {r,r,r,r}, {r,r}, {r,r,r,r};"},
    {EVERY_CHIP, "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {r}, [r];"},
    {EVERY_CHIP, "cp.async.cg.shared.global [r], [p], 16;"},
    {EVERY_CHIP, "redux.sync.add.s32 r, r, 0xffffffff;"},
    {TW_CHIP_FP8_CASTS, "cvt.rn.satfinite.e4m3x2.f32 h, f, f;"},
    {TW_CHIP_FP8_CASTS, "cvt.rn.f16x2.e5m2x2 r, h;"},
    {TW_CHIP_FP8_MMA, "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e5m2.f32 "
                      "{f,f,f,f}, {r,r,r,r}, {r,r}, {f,f,f,f};"},
    {TW_CHIP_BF16_ARITHMETIC, "add.rn.bf16 h, h, h;"},
    {TW_CHIP_BF16_ARITHMETIC, "atom.global.add.noftz.bf16 h, [p], h;"},
    {TW_CHIP_STMATRIX, "stmatrix.sync.aligned.m8n8.x1.shared.b16 [r], {r};"},
};

static bool assembles(const tw_chip *chip, int version, const char *body)
{
    char ptx[1024];
    (void)snprintf(ptx, sizeof ptx,
                   ".version %d.%d\n.target %s\n.address_size 64\n.entry probe() {\n"
                   ".reg .b16 h;\n.reg .b32 r;\n.reg .f32 f;\n.reg .b64 p;\n%s\nret;\n}\n",
                   version / 10, version % 10, chip->target, body);
    tw_cuda_code code = {.entry = "probe", .ptx = ptx};
    assert_int_equal(tw_capability_read(chip->name, &code.capability), TW_OK);
    void *cubin = NULL;
    size_t size = 0;
    tw_status status = tw_assemble(&(tw_assembly){&code, .without_cache = true}, &cubin, &size);
    free(cubin);
    assert_true(status == TW_OK || status == TW_ERROR_ASSEMBLER);
    return status == TW_OK;
}

static void expect(const tw_chip *chip, int version, const char *body, bool is_accepted)
{
    if (assembles(chip, version, body) != is_accepted)
        fail_msg("PTX %d for %s with `%s`: %s", version, chip->name, body,
                 is_accepted ? tw_last_error()->message : "ptxas accepts it");
}

static void need_ptxas(void)
{
    for (int i = 0; tw_chip_at(i); i++) {
        if (!assembles(tw_chip_at(i), tw_chip_at(i)->ptx_version, "") &&
            strstr(tw_last_error()->message, "needs a ptxas"))
            skip();
    }
}

static void each_version_is_the_first_that_knows_the_target(void **state)
{
    (void)state;
    need_ptxas();
    for (int i = 0; tw_chip_at(i); i++) {
        const tw_chip *chip = tw_chip_at(i);
        expect(chip, chip->ptx_version, "", true);
        /* No major version has a ninth minor one. */
        expect(chip, chip->ptx_version - (chip->ptx_version % 10 ? 1 : 2), "", false);
    }
}

static void a_chip_has_exactly_the_features_of_its_row(void **state)
{
    (void)state;
    need_ptxas();
    for (int i = 0; tw_chip_at(i); i++) {
        const tw_chip *chip = tw_chip_at(i);
        int version = chip->ptx_version > NEWEST_NEEDED ? chip->ptx_version : NEWEST_NEEDED;
        unsigned unprobed = chip->features;
        for (int j = 0; j < TW_COUNT_OF(probes); j++) {
            unsigned feature = probes[j].feature;
            expect(chip, feature ? version : chip->ptx_version, probes[j].instruction,
                   (chip->features & feature) == feature);
            unprobed &= ~feature;
        }
        assert_int_equal(unprobed, 0);
    }
}

/* For the other chips ptxas knows only the limit on static memory. */
static void shared_memory_ends_where_a_specific_target_says(void **state)
{
    (void)state;
    need_ptxas();
    for (int i = 0; tw_chip_at(i); i++) {
        const tw_chip *chip = tw_chip_at(i);
        bool is_specific = strcmp(chip->name, chip->target) != 0;
        int limit = is_specific ? chip->shared_bytes : STATIC_SHARED_BYTES;
        for (int size = limit; size <= limit + 1; size++) {
            char body[128];
            (void)snprintf(body, sizeof body, ".shared .b8 s[%d];\nst.volatile.shared.u8 [s], 1;",
                           size);
            expect(chip, chip->ptx_version, body, size == limit);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_version_is_the_first_that_knows_the_target),
        cmocka_unit_test(a_chip_has_exactly_the_features_of_its_row),
        cmocka_unit_test(shared_memory_ends_where_a_specific_target_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
