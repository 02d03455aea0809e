"""The simulator's copy engine, tensor maps, mbarriers and pool of registers."""

import ctypes

import numpy as np
import pytest

from ptx_support import module, refusal, run, words
from simulator import Simulator, TensorMap

S32, F32, PADDED_FP4 = 3, 7, 14
LOAD = "cp.async.bulk.tensor.{}.shared::cta.global.mbarrier::complete_tx::bytes"
WAIT = "AGAIN: mbarrier.try_wait.parity.shared.b64 %p0, [%s+4096], 0; @!%p0 bra AGAIN;"
# The manual's tables: the piece of 16 bytes that each place of each line of 128 holds.
SWIZZLES = {
    0: (128, ["01234567"]),
    1: (32, ["01234567", "10325476"]),
    2: (64, ["01234567", "10325476", "23016745", "32107654"]),
    3: (
        128,
        [
            *("01234567", "10325476", "23016745", "32107654"),
            *("45670123", "54761032", "67452301", "76543210"),
        ],
    ),
    4: (128, ["01234567", "23016745", "45670123", "67452301"]),
    6: (128, ["01234567", "45670123"]),
}


def map_of(array, kind, box, swizzle=0, **more):
    return TensorMap(
        array.ctypes.data, kind, list(array.shape), list(array.strides), box, swizzle, **more
    )


def with_map(body, tensor_map, *arrays):
    """Runs one thread. %d9 holds the address of the map, which is a parameter."""
    simulator = Simulator("sm_100")
    ptx = module(f"mov.b64 %d9, map; cvta.param.u64 %d9, %d9; {body}", len(arrays), "sm_100a")
    ptx = ptx.replace(".entry k(", ".entry k(.param .align 64 .b8 map[128], ")
    encoded = tensor_map.encode(simulator)
    return simulator.run(simulator.load(ptx, "k"), [encoded, *arrays], 8192, block=1)


def load(array, tensor_map, corner, size, mode="", expected=None):
    """The bytes of shared memory after a load."""
    out = np.zeros(size, np.uint8)
    body = f"""mbarrier.init.shared.b64 [%s+4096], 1;
mbarrier.arrive.expect_tx.shared.b64 _, [%s+4096], {expected or size};
{LOAD.format(f"{array.ndim}d{mode}")} [%s], [%d9, {{{str(list(corner))[1:-1]}}}], [%s+4096]; {WAIT}
cp.async.bulk.global.shared::cta.bulk_group [%a0], [%s], {size};
cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;"""
    with_map(body, tensor_map, out, array)
    return out


def store(array, tensor_map, corner, tile, mode="", name="cp"):
    body = f"""mbarrier.init.shared.b64 [%s+4096], 1;
mbarrier.arrive.expect_tx.shared.b64 _, [%s+4096], {tile.nbytes};
cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%s], [%a0], {tile.nbytes}, [%s+4096];
{WAIT} {name}.async.bulk.tensor.{array.ndim}d.global.shared::cta{mode}.bulk_group
[%d9, {{{str(list(corner))[1:-1]}}}], [%s];
cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"""
    with_map(body, tensor_map, tile, array)


def counting(*shape, dtype=np.int32):
    """At an address that any map allows."""
    room = np.zeros(np.prod(shape) * np.dtype(dtype).itemsize + 32, np.uint8)
    start = -room.ctypes.data % 32
    array = room[start : len(room) - 32 + start].view(dtype).reshape(shape)
    array[...] = np.arange(1, array.size + 1).reshape(shape)
    return array


@pytest.mark.parametrize("swizzle", SWIZZLES)
def test_a_swizzle_follows_the_manuals_table(swizzle):
    width, table = SWIZZLES[swizzle]
    x = counting(2048 // width, width // 4)
    described = map_of(x, S32, list(x.shape), swizzle)
    lines = x.reshape(16, 8, 4)
    wanted = np.array([lines[i, list(map(int, table[i % len(table)]))] for i in range(16)])
    assert (load(x, described, (0, 0), 2048).view(np.int32) == wanted.ravel()).all()
    before = x.copy()
    store(x, described, (0, 0), -wanted)
    assert (x == -before).all()


@pytest.mark.parametrize("fill", [0, np.nan])
def test_a_load_is_filled_on_every_side(fill):
    x = counting(3, 5, 8, dtype=np.float32)
    described = map_of(x, F32, [4, 8, 16], pads_with_nan=fill != 0)
    described.shape[-1] = 7
    wanted = np.pad(x[..., :7], [(1, 0), (2, 1), (4, 5)], constant_values=fill)
    got = load(x, described, (-4, -2, -1), 2048).view(np.float32)
    np.testing.assert_array_equal(got, wanted.ravel())


def test_a_store_is_clipped_to_whole_pieces_of_16_bytes():
    x, tile = 0 * counting(4, 16), counting(4, 16)
    described = map_of(x, S32, [4, 16])
    described.shape = [3, 9]
    store(x, described, (4, 1), tile)
    assert (x[1:3, 4:12] == tile[:2, :8]).all() and np.count_nonzero(x) == 16


def test_four_rows_are_gathered_and_scattered():
    x = counting(6, 16)
    described = map_of(x, S32, [1, 8])
    got = load(x, described, (4, 5, 0, 9, 2), 128, ".tile::gather4").view(np.int32).reshape(4, 8)
    assert (got == [x[5, 4:12], x[0, 4:12], [0] * 8, x[2, 4:12]]).all()
    wanted = x.copy()
    wanted[[3, 1, 4], 8:] = got[[0, 1, 3]]
    store(x, described, (8, 3, 1, 6, 4), got, ".tile::scatter4")
    assert (x == wanted).all()


def test_padded_elements_take_half_of_each_piece():
    x = counting(2, 64, dtype=np.uint8)
    described = map_of(x, PADDED_FP4, [2, 128])
    described.shape[-1] = 128
    got = load(x, described, (0, 0), 256, expected=128)
    assert (got.reshape(16, 16)[:, :8] == x.reshape(16, 8)).all()


@pytest.mark.parametrize(
    ("name", "combine", "kind", "dtype"),
    [("add", np.add, F32, np.float32), ("min", np.minimum, S32, np.int32)],
)
def test_a_reduction_takes_its_type_from_the_map(name, combine, kind, dtype):
    x, tile = counting(32, dtype=dtype), (20 - 2 * counting(32)).astype(dtype)
    wanted = combine(x, tile)
    store(x, map_of(x, kind, [32]), (0,), tile, f".{name}", "cp.reduce")
    assert (x == wanted).all()


def test_what_a_copy_of_a_box_cannot_do():
    x = counting(4, 16)
    described = map_of(x, S32, [2, 16])
    assert refusal(load, x, described, (1, 0), 128).rule == "misaligned"
    assert "negative coordinate" in str(refusal(store, x, described, (0, -1), counting(2, 16)))
    assert "another rank" in str(refusal(load, x.ravel(), described, (0,), 128))
    floats = map_of(x, F32, [2, 16])
    assert "no such reduction" in str(refusal(store, x, floats, (0, 0), x, ".min", "cp.reduce"))
    described.shape[0] = 5
    assert refusal(load, x, described, (0, 3), 128).rule == "out-of-bounds"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"address": 8}, "address must be a multiple of 16"),
        ({"shape": [0, 16]}, "no extent may be 0"),
        ({"shape": [(1 << 32) + 1, 16]}, "above 2^32"),
        ({"byte_strides": [72, 4]}, "each stride"),
        ({"byte_strides": [1 << 40, 4]}, "each stride"),
        ({"box": [257, 16]}, "from 1 to 256"),
        ({"box": [4, 2]}, "multiple of 16 bytes"),
        ({"swizzle": 1}, "no longer than the swizzle"),
        ({"pads_with_nan": True}, "filled with zeros"),
        ({"element_type": PADDED_FP4}, "lacks its type"),
    ],
)
def test_the_driver_refuses_what_cuda_h_forbids(change, reason):
    fields = vars(map_of(counting(4, 16), S32, [4, 16])) | change
    error = refusal(TensorMap(**fields).encode, Simulator("sm_90"))
    assert error.error == "CUDA_ERROR_INVALID_VALUE" and reason in str(error)


def test_an_older_chip_has_no_tensor_maps():
    encode = map_of(counting(4, 16), S32, [4, 16]).encode
    assert refusal(encode, Simulator("sm_89")).error == "CUDA_ERROR_NOT_SUPPORTED"


@pytest.mark.parametrize("seed", range(3))
def test_one_warp_feeds_another_through_mbarriers(seed):
    def wait(offset, parity):
        return f"""{{ AGAIN: mbarrier.try_wait.parity.shared.b64 %p0, [%s+{offset}], {parity};
@!%p0 bra AGAIN; }}"""

    body = f"""setp.eq.u32 %p1, %t, 0; @%p1 mbarrier.init.shared.b64 [%s+512], 32;
@%p1 mbarrier.init.shared.b64 [%s+520], 32; bar.sync 0;
mov.u32 %r0, 0; mov.u32 %r3, 0; setp.lt.u32 %p1, %t, 32;
TRIP: and.b32 %r1, %r0, 1; @!%p1 bra TAKE;
xor.b32 %r1, %r1, 1; {wait(520, "%r1")} add.u32 %r2, %r0, %t; st.shared.u32 [%own_s+128], %r2;
mbarrier.arrive.shared.b64 _, [%s+512]; bra NEXT;
TAKE: {wait(512, "%r1")} ld.shared.u32 %r2, [%own_s]; add.u32 %r3, %r3, %r2;
mbarrier.arrive.shared.b64 _, [%s+520];
NEXT: add.u32 %r0, %r0, 1; setp.lt.u32 %p2, %r0, 5; @%p2 bra TRIP; st.global.u32 [%own], %r3;"""
    out = words(64)
    run(body, out, chip="sm_90", block=64, grid=2, seed=seed)
    assert list(out[32:]) == [10 + 5 * lane for lane in range(32)]


def test_an_arrival_gives_the_phase_and_what_it_lacked():
    body = """mbarrier.init.shared.b64 [%s], 3; mbarrier.arrive.noComplete.shared.b64 %d0, [%s], 2;
mbarrier.pending_count.b64 %r0, %d0; mbarrier.test_wait.shared.b64 %p0, [%s], %d0;
mbarrier.arrive_drop.shared.b64 _, [%s]; mbarrier.test_wait.shared.b64 %p1, [%s], %d0;
mbarrier.arrive.noComplete.shared.b64 %d0, [%s], 1; mbarrier.pending_count.b64 %r3, %d0;
selp.u32 %r1, 1, 0, %p0; selp.u32 %r2, 1, 0, %p1; st.global.v4.u32 [%a0], {%r0, %r1, %r2, %r3};"""
    out = words(4)
    run(body, out, block=1)
    assert list(out) == [3, 0, 1, 2]


@pytest.mark.parametrize(
    ("given_back", "asked", "rule"),
    [(24, 232, None), (32, 232, "deadlock"), (24, 120, "bad-operand"), (20, 232, "bad-operand")],
)
def test_warps_take_only_the_registers_that_others_gave_back(given_back, asked, rule):
    body = f"""setp.lt.u32 %p0, %t, 128; @%p0 setmaxnreg.inc.sync.aligned.u32 {asked};
@!%p0 setmaxnreg.dec.sync.aligned.u32 {given_back}; st.global.u32 [%own], 1;"""
    simulator, out = Simulator("sm_90"), words(256)
    kernel = simulator.load(module(body, target="sm_90a", tuning=".maxnreg 128"), "k")
    if rule:
        assert refusal(simulator.run, kernel, [out], block=256).rule == rule
    else:
        simulator.run(kernel, [out], block=256)
        assert out.all()


def test_a_maps_address_can_be_replaced():
    x, y = counting(32), -counting(32)

    class Moved:
        def encode(self, simulator):
            encoded = map_of(x, S32, [32]).encode(simulator)
            simulator.call("cuTensorMapReplaceAddress", encoded, ctypes.c_void_p(y.ctypes.data))
            return encoded

    assert (load(y, Moved(), (0,), 128).view(np.int32) == y).all()
