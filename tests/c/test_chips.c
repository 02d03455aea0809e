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
    NEWEST_VERSION = 90,
    STATIC_SHARED_BYTES = 48 * 1024
};

static const struct {
    unsigned feature;
    const char *instruction;
} probes[] = {
    {TW_CHIP_MMA, "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                  "{f,f,f,f}, {r,r,r,r}, {r,r}, {f,f,f,f};"},
    {TW_CHIP_MMA, "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
                  "{f,f,f,f}, {r,r,r,r}, {r,r}, {f,f,f,f};"},
    {TW_CHIP_MMA, "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
                  "{f,f,f,f}, {r,r,r,r}, {r,r}, {f,f,f,f};"},
    {TW_CHIP_MMA, "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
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
    {TW_CHIP_MMA_SCALED, "mma.sync.aligned.m16n8k32.row.col.kind::mxf8f6f4.block_scale"
                         ".scale_vec::1X.f32.e4m3.e4m3.f32.ue8m0 "
                         "{f,f,f,f}, {r,r,r,r}, {r,r}, {f,f,f,f}, r, {0,0}, r, {0,0};"},
    {TW_CHIP_MBARRIER, "mbarrier.arrive.expect_tx.shared::cta.b64 _, [r], 16;"},
    {TW_CHIP_MBARRIER, "mbarrier.try_wait.parity.shared::cta.b64 q, [r], 0;"},
    {TW_CHIP_MBARRIER, "elect.sync _|q, 0xffffffff;"},
    {TW_CHIP_MBARRIER, "fence.proxy.async.shared::cta;"},
    {TW_CHIP_WGMMA, "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 "
                    "{f,f,f,f}, p, p, q, 1, 1, 0, 0;"},
    {TW_CHIP_TMA, "cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [p, {r}], [r];"},
    {TW_CHIP_TMA_CLUSTER_LOADS, "cp.async.bulk.tensor.1d.shared::cluster.global"
                                ".mbarrier::complete_tx::bytes [r], [p, {r}], [r];"},
    {TW_CHIP_TENSORMAP_REPLACE, "tensormap.replace.tile.rank.shared::cta.b1024.b32 [r], 1;"},
    {TW_CHIP_TMA_GATHER, "cp.async.bulk.tensor.2d.tile::gather4.shared::cta.global"
                         ".mbarrier::complete_tx::bytes [r], [p, {r,r,r,r,r}], [r];"},
    {TW_CHIP_TMA_SCATTER, "cp.async.bulk.tensor.2d.tile::scatter4.global.shared::cta.bulk_group "
                          "[p, {r,r,r,r,r}], [r];"},
    {TW_CHIP_TCGEN05, "tcgen05.mma.cta_group::1.kind::f16 [r], p, p, r, q;"},
    {TW_CHIP_TCGEN05_INT8, "tcgen05.mma.cta_group::1.kind::i8 [r], p, p, r, q;"},
    {TW_CHIP_TCGEN05_SCALED, "tcgen05.mma.cta_group::1.kind::mxf8f6f4.block_scale.scale_vec::1X "
                             "[r], p, p, r, [r], [r], q;"},
    {TW_CHIP_TCGEN05_SCALED, "tcgen05.mma.cta_group::1.kind::mxf4nvf4.block_scale.scale_vec::4X "
                             "[r], p, p, r, [r], [r], q;"},
    {TW_CHIP_SETMAXNREG, "setmaxnreg.inc.sync.aligned.u32 64;"},
    {TW_CHIP_FP4_CASTS, ".reg .b8 b;\ncvt.rn.f16x2.e2m1x2 r, b;"},
    {TW_CHIP_PAIRED_FP32, "fma.rn.f32x2 p, p, p, p;"},
};

/* Code that calls a routine of the driver's costs gigabytes of memory, so it counts as refused. */
static bool assembles(const tw_chip *chip, int version, const char *body)
{
    char ptx[1024];
    (void)snprintf(ptx, sizeof ptx,
                   ".version %d.%d\n.target %s\n.address_size 64\n.entry probe() {\n"
                   ".reg .b16 h;\n.reg .b32 r;\n.reg .f32 f;\n.reg .b64 p;\n.reg .pred q;\n"
                   "%s\nret;\n}\n",
                   version / 10, version % 10, chip->target, body);
    tw_cuda_code code = {.entry = "probe", .ptx = ptx};
    assert_int_equal(tw_capability_read(chip->name, &code.capability), TW_OK);
    void *cubin = NULL;
    size_t size = 0;
    tw_status status = tw_assemble(&(tw_assembly){&code, .without_cache = true}, &cubin, &size);
    bool calls_driver = cubin && memmem(cubin, size, "__cuda_syscall", strlen("__cuda_syscall"));
    free(cubin);
    assert_true(status == TW_OK || status == TW_ERROR_ASSEMBLER);
    return status == TW_OK && !calls_driver;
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
        unsigned unprobed = chip->features;
        for (int j = 0; j < TW_COUNT_OF(probes); j++) {
            unsigned feature = probes[j].feature;
            bool has_it = (chip->features & feature) == feature;
            expect(chip, has_it ? tw_chip_ptx_version(chip, feature) : NEWEST_VERSION,
                   probes[j].instruction, has_it);
            unprobed &= ~feature;
        }
        assert_int_equal(unprobed, 0);
    }
}

static void every_chip_with_tma_loads_into_its_own_block(void **state)
{
    (void)state;
    need_ptxas();
    const int first_version = 86;
    for (int i = 0; tw_chip_at(i); i++) {
        const tw_chip *chip = tw_chip_at(i);
        expect(chip, chip->ptx_version > first_version ? chip->ptx_version : first_version,
               "cp.async.bulk.tensor.1d.shared::cta.global.mbarrier::complete_tx::bytes "
               "[r], [p, {r}], [r];",
               chip->features & TW_CHIP_TMA);
    }
}

static void withholding_a_feature_takes_what_rests_on_it(void **state)
{
    (void)state;
    const tw_chip *chip = tw_chip_named("sm_100");
    assert_int_equal(tw_chip_without(chip, 0).features, chip->features);
    assert_int_equal(chip->features & ~tw_chip_without(chip, TW_CHIP_TCGEN05).features,
                     TW_CHIP_TCGEN05 | TW_CHIP_TCGEN05_INT8 | TW_CHIP_TCGEN05_SCALED);
    assert_false(tw_chip_without(chip, TW_CHIP_MBARRIER).features & TW_CHIP_TMA_GATHER);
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
        cmocka_unit_test(every_chip_with_tma_loads_into_its_own_block),
        cmocka_unit_test(withholding_a_feature_takes_what_rests_on_it),
        cmocka_unit_test(shared_memory_ends_where_a_specific_target_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
