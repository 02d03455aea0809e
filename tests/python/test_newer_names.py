"""The less common functions of `tl`, and those that recent releases of Triton added."""

import collections

import numpy as np
import pytest

import tilewright
from snippets import check, evaluate, kernel_of


def test_dot_takes_several_batch_axes():
    rng = np.random.default_rng(0)
    a, b, c = (
        rng.integers(-4, 5, (2, 3, *shape)).astype(np.float32) for shape in ((4, 5), (5, 6), (4, 6))
    )
    check("tl.dot(a, b, c) + 0.5", a @ b + c + np.float32(0.5), a=a, b=b, c=c)


@tilewright.jit
def swap_and_add(a0, a1, b0, b1):
    return a1, a0, a0 + b0, a1 + b1


def test_map_elementwise_packs_neighbours():
    x = np.arange(24, dtype=np.int32).reshape(4, 6)
    swapped = x.reshape(12, 2)[:, ::-1].reshape(4, 6)
    code = "p, q = tl.map_elementwise(f, x, 7, pack=2)\np * 100 + q"
    check(code, swapped * 100 + x + 7, x=x, f=swap_and_add)
    with pytest.raises(tilewright.CompilationError, match="divide the number of elements"):
        evaluate("tl.map_elementwise(f, x, x, pack=5)", x, x=x, f=swap_and_add)


def test_atomic_load_and_store():
    x = np.array([-0.0, 1.5, 2.5], np.float32)
    code = "p = x_ptr + tl.arange(0, 3)\ntl.atomic_store(p, 9, x > 2)\np.atomic_load()"
    check(code, np.array([-0.0, 1.5, 9], np.float32), x=x)


def test_atomic_poll_reports_what_it_saw():
    x = np.array([5, 0, 5], np.int32)
    check("tl.atomic_poll(x_ptr + tl.arange(0, 3), 5, timeout_ns=100)", x == 5, x=x)
    check("tl.atomic_poll(x_ptr, 5)", np.True_, x=x)


def test_expect_zero_is_checked_under_debug():
    kernel = kernel_of(["p"], "tl.store(p, tl.expect_zero(tl.load(p), True) + 1)")
    x = np.zeros(1, np.float32)
    kernel[(1,)](x, debug=True)
    kernel[(1,)](x)
    assert x[0] == 2
    with pytest.raises(RuntimeError, match="expected x == 0"):
        kernel[(1,)](x, debug=True)


@pytest.mark.parametrize(
    "condition",
    [
        "(5, 6).type == tl.constexpr_type((5, 6)) != tl.constexpr_type(5)",
        "(tl.program_id(0), 2).type == tl.tuple_type([tl.int32, tl.constexpr_type(2)])",
        "isinstance((2.5).type, tl.constexpr_type)",
        "not isinstance(tl.program_id(0).type, tl.constexpr_type)",
        "not tl.target_info.is_cuda() and not tl.target_info.cuda_capability_geq(8)",
        "tl.target_info.current_target().backend == 'cpu'",
        "tl.cumprod(tl.arange(1, 3), dtype=tl.int64).dtype == tl.int64",
        "tl.arange(0, 8)[tl.slice(2, 5, None)].shape == (3,)",
    ],
)
def test_facts_known_while_compiling(condition):
    check(f"tl.full((), {condition}, tl.int1)", np.True_)


@tilewright.must_use_result("It changes nothing.")
@tilewright.jit
def doubled(x):
    return 2 * x


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        ("doubled(3)", "It changes nothing"),
        ("tl.advance(tl.make_block_ptr(p, (4,), (1,), (0,), (4,), (0,)), (4,))", "Assign it"),
    ],
)
def test_a_result_that_must_be_used(call, advice):
    x = np.zeros(4, np.int32)
    kernel_of(["p"], f"_ = {call}", doubled=doubled)[(1,)](x)
    with pytest.raises(tilewright.CompilationError, match=f"is not being used. {advice}"):
        kernel_of(["p"], call, doubled=doubled)[(1,)](x)


def test_a_named_tuple_gives_a_changed_copy():
    pair = collections.namedtuple("Pair", "a b")(2, 3)
    check("q = pair._replace(b=pair.a * 5)\nq.a + q.b + pair.b", np.int32(15), pair=pair)


def test_a_declared_constant_stays_one_in_a_named_expression():
    code = "n: tl.constexpr\n(n := 2)\ntl.full((), isinstance(n, tl.constexpr), tl.int1)"
    check(code, np.True_)


def test_assigning_an_item_rebinds_the_tuple():
    x = np.arange(4, dtype=np.int32)
    code = """
        sums = [x, (x, 5)]
        before = sums
        for i in range(n):
            sums[0] += i
            sums[-1][0][1] = i
        sums[0] + 10 * sums[1][0] + 100 * before[0]
    """
    check(code, x + 6 + 10 * np.array([0, 3, 2, 3], np.int32) + 100 * x, x=x, n=4)


def test_rcp64h_works_on_the_upper_word():
    x = np.array([3, 2 + 2.0**-30, -0.0, 1e-310, -1e308, np.inf, np.nan])
    third = float.fromhex("0x1.55555p-2")
    check("libdevice.rcp64h(x)", np.array([third, 0.5, -np.inf, np.inf, -0.0, 0, np.nan]), x=x)


def test_static_print_writes_through_sys_stdout(capsys):
    kernel_of([], "tl.static_print('größe', 3, sep='=')")[(1,)]()
    assert capsys.readouterr().out == "größe=3\n"


@pytest.mark.parametrize(
    ("arguments", "is_volatile"),
    [
        ("'.cg'", False),
        ("'.cv'", True),
        ("'', 'evict_last', True", True),
        ("'.ca', volatile=True", True),
        ("(), '', '.cg', '', True", True),
    ],
)
def test_cache_hints_may_come_in_either_order(arguments, is_volatile):
    body = f"tl.store(p, tl.load(p, None, None, {arguments}) + 1, None, '.wb', 'evict_first')"
    x = np.int32([4])
    assert ("volatile" in kernel_of(["p"], body)[(1,)](x).asm["front"]) == is_volatile
    assert x[0] == 5


def test_a_hint_given_twice_is_refused():
    with pytest.raises(tilewright.CompilationError, match="too many arguments"):
        kernel_of(["p"], "tl.load(p, None, None, '.cg', cache_modifier='.ca')")[(1,)](np.int32([4]))


def test_builtin_max_can_propagate_nan():
    x = np.float32([np.nan, 1, 3])
    check("max(x, 2.0, propagate_nan=tl.PropagateNan.ALL)", np.float32([np.nan, 2, 3]), x=x)


@pytest.mark.parametrize(
    "fact",
    [
        "NAME.startswith('gelu') and NAME.upper().split('_') == ['GELU', 'TANH']",
        "'{}x'.format(3) == '3x'",
        "(8).bit_length() == 4 and (5, 7, 7).index(7) == 1",
        "tl.float16.kind() == tl.dtype.KIND.FLOATING != tl.int8.kind()",
        "tl.uint8.int_signedness == tl.dtype.SIGNEDNESS.UNSIGNED",
        "not hasattr(tl.float32, 'int_signedness')",
        "tl.zeros([2, 3], tl.float16).type.nbytes == 12",
    ],
)
def test_constants_have_their_python_members(fact):
    kernel = kernel_of(["out", "NAME: tl.constexpr"], f"tl.store(out, {fact})")
    out = np.zeros(1, np.bool_)
    kernel[(1,)](out, "gelu_tanh")
    assert out[0]
