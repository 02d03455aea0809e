"""Tensor memory, tcgen05 and block-scaled mma.sync in the simulator: what they compute, and that
each rule catches its mistakes and passes the mended kernel."""

import numpy as np
import pytest

from ptx_support import assemble, module, needs_ptxas, refusal, run, words
from simulator import Simulator, SimulatorError

BEFORE, AFTER = "tcgen05.fence::before_thread_sync;", "tcgen05.fence::after_thread_sync;"
BARRIER = "bar.sync 0;"
HAND_OVER = BEFORE + BARRIER + AFTER
WAIT_LD, WAIT_ST = "tcgen05.wait::ld.sync.aligned;", "tcgen05.wait::st.sync.aligned;"
RELINQUISH = "@%p0 tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;"
COMMIT = "@%p1 tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%s+8];"
WAIT = "{ L: mbarrier.try_wait.parity.shared.b64 %p2, [%s+8], 0; @!%p2 bra L; }"
PROXY_FENCE = "fence.proxy.async;"


def allocate(columns=64):
    return f"@%p0 tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%s], {columns};"


def release(columns=64):
    return f"@%p0 tcgen05.dealloc.cta_group::1.sync.aligned.b32 %r30, {columns};"


# %p0 is the first warp and %p1 the first thread. %r30 is the allocation and %r31 the warp's lanes
# of it. %d30 describes unswizzled rows of 32 bytes, 1024 bytes into shared memory.
START = f"""setp.lt.u32 %p0, %t, 32; setp.eq.u32 %p1, %t, 0; {allocate()}
@%p1 mbarrier.init.shared.b64 [%s+8], 1; {BARRIER} ld.shared.b32 %r30, [%s];
and.b32 %r31, %t, 96; mad.lo.u32 %r31, %r31, 65536, %r30;
add.u32 %r29, %s, 1024; shr.u32 %r29, %r29, 4; cvt.u64.u32 %d30, %r29;
or.b64 %d30, %d30, {1 << 46 | 16 << 32 | 8 << 16};"""
END = HAND_OVER + release()
# Each thread fills 32 bytes there, with fp16 ones.
ONES = """mad.lo.u32 %r0, %t, 32, %s; mov.b32 %r1, 0x3C003C00;
st.shared.v4.b32 [%r0+1024], {%r1, %r1, %r1, %r1};
st.shared.v4.b32 [%r0+1040], {%r1, %r1, %r1, %r1};"""
READY = ONES + PROXY_FENCE + BARRIER
STORE = "tcgen05.st.sync.aligned.32x32b.x1.b32 [%r31], {%t};"
LOAD = "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r2}, [%r31];"
OUTPUT = "st.global.b32 [%own], %r2;"
READ = LOAD + WAIT_LD + OUTPUT
FINISH = COMMIT + WAIT + AFTER


def product(adds=0, rows=128, columns=16, sums=0, left="%d30", kind="f16", types=1 << 4):
    descriptor = types | columns >> 3 << 17 | rows >> 4 << 24
    return (
        f"mov.b32 %r28, {descriptor}; setp.ne.u32 %p3, {adds}, 0; "
        f"@%p1 tcgen05.mma.cta_group::1.kind::{kind} [%r30+{sums}], {left}, %d30, %r28, %p3;"
    )


def launch(body, *arrays, end=END, block=128, **options):
    arrays = arrays or (words(block),)
    run(START + body + end, *arrays, chip="sm_100", block=block, shared=8192, **options)
    return arrays[0]


def registers(count, first=0):
    return "{" + ", ".join(f"%r{first + i}" for i in range(count)) + "}"


# Each word says where it lies: 256 * lane + column.
NUMBERED = "".join(f"mad.lo.u32 %r{i}, %t, 256, {i};" for i in range(16))
NUMBERED += f"tcgen05.st.sync.aligned.32x32b.x16.b32 [%r31], {registers(16)};" + WAIT_ST


@pytest.mark.parametrize(
    ("shape", "suffix", "of_thread_5", "of_thread_18"),
    [
        ("32x32b.x2", "", [(5, 0), (5, 1)], [(18, 0), (18, 1)]),
        ("16x32bx2.x2", ", 8", [(5, 0), (5, 1)], [(2, 8), (2, 9)]),
        ("16x64b.x2", "", [(9, 0), (9, 2)], [(4, 1), (4, 3)]),
        ("16x128b.x2", "", [(1, 1), (9, 1), (1, 5), (9, 5)], [(4, 2), (12, 2), (4, 6), (12, 6)]),
        ("16x256b.x1", "", [(1, 2), (1, 3), (9, 2), (9, 3)], [(4, 4), (4, 5), (12, 4), (12, 5)]),
    ],
)
def test_the_shapes_of_loads(shape, suffix, of_thread_5, of_thread_18):
    count = len(of_thread_5)
    body = f"""{NUMBERED} tcgen05.ld.sync.aligned.{shape}.b32 {registers(count)}, [%r31]{suffix};
    {WAIT_LD} mad.wide.u32 %d0, %t, {4 * count}, %a0;
    st.global.v{count}.b32 [%d0], {registers(count)};"""
    got = launch(body, words(128 * count)).reshape(4, 32, count)
    for thread, places in ((5, of_thread_5), (18, of_thread_18)):
        assert [divmod(word, 256) for word in got[2, thread]] == [(64 + y, x) for y, x in places]


def test_halves_take_a_column_each():
    body = f"""mad.lo.u32 %r0, %t, 65536, 7;
    tcgen05.st.sync.aligned.32x32b.x1.unpack::16b.b32 [%r31], {{%r0}}; {WAIT_ST}
    tcgen05.st.sync.aligned.32x32b.x1.b32 [%r31+2], {{%t}}; {WAIT_ST}
    tcgen05.ld.sync.aligned.32x32b.x1.pack::16b.b32 {{%r2}}, [%r31+1]; {WAIT_LD} {OUTPUT}"""
    assert list(launch(body)) == [t * 65537 for t in range(128)]


@pytest.mark.parametrize(
    ("shape", "row_of_lane"),
    [
        ("128x256b", lambda lane: lane),
        ("128x128b", lambda lane: lane),
        ("64x128b.warpx2::02_13", lambda lane: lane % 64),
        ("64x128b.warpx2::01_23", lambda lane: lane // 64 * 32 + lane % 32),
        ("32x128b.warpx4", lambda lane: lane % 32),
    ],
)
def test_copies_from_shared_memory(shape, row_of_lane):
    body = f"""and.b32 %r0, %t, 7; mad.lo.u32 %r0, %r0, 16, %s; shr.u32 %r1, %t, 3;
    mad.lo.u32 %r0, %r1, 256, %r0; st.shared.b32 [%r0+1024], %t; {PROXY_FENCE} {BARRIER}
    @%p1 tcgen05.cp.cta_group::1.{shape} [%r30], %d30; {FINISH} {READ}"""
    assert list(launch(body)) == [row_of_lane(lane) for lane in range(128)]


def test_products_into_the_same_sums_need_no_wait():
    got = launch(READY + product() + product(adds=1) + FINISH + READ)
    assert (got.view(np.float32) == 32).all()


def test_sums_of_64_rows_take_half_of_each_warps_lanes():
    body = READY + STORE + WAIT_ST + HAND_OVER + product(rows=64, sums=16 << 16) + FINISH + READ
    sixteen = np.float32(16).view(np.uint32)
    assert list(launch(body)) == [sixteen if t & 16 else t for t in range(128)]


def test_a_left_factor_in_tensor_memory_and_a_negated_right_one():
    body = f"""{READY} cvt.rn.f16.u32 %h0, %t; mov.b32 %r0, {{%h0, %h0}};
    tcgen05.st.sync.aligned.32x32b.x8.b32 [%r31+32], {{{", ".join(["%r0"] * 8)}}}; {WAIT_ST}
    {HAND_OVER} {product(left="[%r30+32]", types=1 << 4 | 1 << 14)} {FINISH} {READ}"""
    assert list(launch(body).view(np.float32)) == [-16 * t for t in range(128)]


def test_sums_of_bytes():
    body = READY + product(kind="i8", types=2 << 4 | 1 << 7) + FINISH + READ
    assert (launch(body) == 16 * 0x3C * 0x3C).all()


STORED = [READY, STORE, WAIT_ST, BEFORE, BARRIER, AFTER, product(adds=1), FINISH, READ]
MULTIPLIED = [ONES, PROXY_FENCE, BARRIER, product(), COMMIT, WAIT, AFTER, LOAD, WAIT_LD, OUTPUT]


@pytest.mark.parametrize(
    ("steps", "left_out", "rule"),
    [
        (STORED, WAIT_ST, "tensor-race"),
        (STORED, BARRIER, "tensor-race"),
        (STORED, BEFORE, "tensor-fence"),
        (STORED, AFTER, "tensor-fence"),
        ([STORE, WAIT_ST, READ], WAIT_ST, "tensor-race"),
        ([STORE, WAIT_ST, READ], STORE, "undefined-value"),
        ([LOAD, WAIT_LD, STORE, WAIT_ST], WAIT_LD, "tensor-race"),
        (MULTIPLIED, PROXY_FENCE, "proxy-fence"),
        (MULTIPLIED, COMMIT, "deadlock"),
        (MULTIPLIED, WAIT, "tensor-race"),
        (MULTIPLIED, AFTER, "tensor-fence"),
        (MULTIPLIED, WAIT_LD, "async-register"),
        (MULTIPLIED, ONES, "undefined-value"),
    ],
)
def test_each_step_is_needed(steps, left_out, rule):
    launch("".join(steps))
    broken = "".join(step for step in steps if step != left_out)
    assert refusal(launch, broken).rule == rule


def test_a_fence_counts_only_after_the_wait():
    body = READY + STORE + BEFORE + WAIT_ST + BARRIER + AFTER + product() + FINISH
    assert refusal(launch, body).rule == "tensor-fence"
    launch(body, waived="tensor-fence")


def test_factors_in_shared_memory_are_locked_until_the_wait():
    overwrite = "st.shared.b32 [%own_s+1024], %t;"
    launch(READY + product() + FINISH + overwrite)
    assert refusal(launch, READY + product() + BARRIER + overwrite + FINISH).rule == "async-copy"


def test_products_of_different_shapes_are_not_ordered():
    body = READY + product() + product(columns=32) + FINISH
    assert refusal(launch, body).rule == "tensor-pipeline"
    launch(body, waived="tensor-pipeline")


def test_two_warps_share_each_lane():
    body = f"setp.ge.u32 %p4, %t, 128; @%p4 {STORE} {WAIT_ST} {{}} {READ}"
    body = body.replace("{%t}", "{{%t}}").replace("{%r2}", "{{%r2}}")
    assert list(launch(body.format(HAND_OVER), block=256)) == 2 * list(range(128, 256))
    assert refusal(launch, body.format(BARRIER), block=256).rule == "tensor-fence"


@pytest.mark.parametrize("address", ["%r30", f"%r31+{16 << 16}", f"%r31+{32 << 16}"])
def test_a_warp_has_only_its_own_lanes(address):
    assert refusal(launch, STORE.replace("%r31", address) + WAIT_ST).rule == "tensor-lanes"


@pytest.mark.parametrize(
    ("body", "end", "reason"),
    [
        ("", "", "without having released"),
        ("", release(32), "no allocation of 32 columns"),
        ("", release() + release(), "no allocation of 64 columns"),
        ("", END + BARRIER + LOAD, "does not hold"),
        (LOAD.replace("%r31", "%r31+64"), END, "does not hold"),
        (BARRIER + allocate(48), END, "powers of two"),
        (BARRIER + allocate(128), END, "may not grow"),
        (BARRIER + RELINQUISH + allocate(32), END, "relinquished"),
        (BARRIER + 8 * allocate(), END, "leaves too few"),
    ],
)
def test_mistakes_in_allocation(body, end, reason):
    error = refusal(launch, body, end=end)
    assert error.rule == "tensor-allocation"
    assert reason in str(error)


def test_columns_are_released_only_after_their_last_use():
    launch(STORE + WAIT_ST + RELINQUISH, grid=3)
    assert refusal(launch, STORE + WAIT_ST, end=release()).rule.startswith("tensor-")
    assert refusal(launch, READY + product() + COMMIT).rule == "tensor-race"


@pytest.mark.parametrize(
    "mistake", [{"rows": 32}, {"columns": 264}, {"types": 2 << 4}, {"sums": 16 << 16}]
)
def test_bad_descriptions_of_products(mistake):
    assert refusal(launch, READY + product(**mistake) + FINISH).rule == "bad-operand"


def test_a_matrix_descriptor_has_a_version():
    body = READY + f"xor.b64 %d30, %d30, {1 << 46};" + product() + FINISH
    assert refusal(launch, body).rule == "tensor-version"
    launch(body, waived="tensor-version")


E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6])


@pytest.mark.parametrize(
    ("kind", "depth", "count", "byte"),
    [("mxf8f6f4", 32, 1, 3), ("mxf4", 64, 2, 2), ("mxf4nvf4", 64, 4, 0)],
)
def test_scaled_products_of_a_warp(kind, depth, count, byte):
    random = np.random.default_rng(0)
    codes, powers = random.integers(0, 16, (24, depth)), random.integers(-2, 3, (24, count))
    packed = codes << 2 if depth == 32 else codes[:, ::2] | codes[:, 1::2] << 4
    rows = packed.astype(np.uint8, order="C").view(np.uint32)
    scales = np.full((24, 4), 255, np.uint8)
    scales[:, byte : byte + count] = powers + 7 << 3 if count == 4 else powers + 127
    scales = scales.view(np.uint32)[:, 0]
    inputs = np.zeros((32, 8), np.uint32)
    for lane in range(32):
        g, t = divmod(lane, 4)
        inputs[lane, :4] = rows[g, t], rows[g + 8, t], rows[g, t + 4], rows[g + 8, t + 4]
        inputs[lane, 4:6] = rows[16 + g, t], rows[16 + g, t + 4]
        inputs[lane, 6:] = scales[g + 8 * (t - 2)] * (t >= 2), scales[16 + g] * (t == 3)
    out = np.zeros((8, 4, 2, 2), np.float32)
    body = f"""mad.wide.u32 %d0, %t, 32, %a1; ld.global.v4.b32 {registers(4)}, [%d0];
    ld.global.v4.b32 {registers(4, 4)}, [%d0+16]; mov.f32 %r8, 1.0;
    mma.sync.aligned.m16n8k{depth}.row.col.kind::{kind}.block_scale.scale_vec::{count}X
    .f32.e2m1.e2m1.f32.{"ue4m3" if count == 4 else "ue8m0"} {registers(4, 10)}, {registers(4)},
    {registers(2, 4)}, {{%r8, %r8, %r8, %r8}}, %r6, {{{byte}, 1}}, %r7, {{{byte}, 3}};
    mad.wide.u32 %d0, %t, 16, %a0; st.global.v4.b32 [%d0], {registers(4, 10)};"""
    run(body, out, inputs, chip="sm_121")
    values = E2M1[codes] * np.repeat(2.0**powers, depth // count, axis=1)
    assert (out.transpose(2, 0, 1, 3).reshape(16, 8) == values[:16] @ values[16:].T + 1).all()


SCALED = "tcgen05.mma.cta_group::1.kind::{} [%r0], %d0, %d1, %r1, [%r2], [%r3], %p0;"
PROBES = [
    LOAD,
    LOAD.replace("x1", "x2"),
    product(),
    product(kind="i8"),
    SCALED.format("mxf4.block_scale"),
    SCALED.format("mxf4nvf4.block_scale.block16"),
    SCALED.format("mxf8f6f4.block_scale.scale_vec::1X"),
    f"mma.sync.aligned.m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0 "
    f"{registers(4)}, {registers(4)}, {registers(2)}, {registers(4)}, "
    "%r6, {0, 0}, %r7, {0, 0};",
]


@needs_ptxas
@pytest.mark.parametrize("target", ["90a", "100", "100a", "100f", "103a", "110a", "120f", "121a"])
def test_each_target_has_the_instructions_that_ptxas_gives_it(target, tmp_path):
    for probe in PROBES:
        ptx = module(probe, target=f"sm_{target}")
        try:
            is_loaded = bool(Simulator(f"sm_{target.rstrip('af')}").load(ptx, "k"))
        except SimulatorError:
            is_loaded = False
        assert is_loaded == (assemble(ptx, tmp_path, f"sm_{target}").returncode == 0), probe
