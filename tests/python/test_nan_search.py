"""The line that made a stored NaN is found, on the CPU and in the simulator."""

import re
import textwrap

import numpy as np
import pytest

from snippets import kernel_of

# It picks its own devices.
pytestmark = pytest.mark.cpu_only


@pytest.fixture(params=["cpu", "sm_90"])
def launch(request, monkeypatch):
    if request.param != "cpu":
        monkeypatch.setenv("TILEWRIGHT_SIMULATE", request.param)

    def run(code, values=None, check="nan", out=None, dtype=np.float32):
        """Two programs each have 16 elements as `v`, which are 1 but for `values`."""
        x = np.ones(32, dtype)
        for at, value in (values or {}).items():
            x[at] = value
        out = np.zeros(512, dtype) if out is None else out
        head = "i = tl.arange(0, 16); at = tl.program_id(0) * 16 + i\nv = tl.load(x + at)\n"
        kernel = kernel_of(["x", "out", "n"], head + textwrap.dedent(code).strip())
        kernel[(2,)](x, out, 3, check=check)
        return out

    return run


def report(launch, *arguments, **options):
    with pytest.raises(RuntimeError) as caught:
        launch(*arguments, **options)
    return re.sub(r"snippet_\d+\.py:", "", str(caught.value))


def test_a_report_names_the_line_that_made_it_and_the_store_does_not_happen(launch):
    out = np.zeros(32, np.float32)
    code = """
        root = tl.sqrt(v)
        tl.store(out + at, root / tl.sum(root) + 1)"""
    assert re.fullmatch(
        r"5:12: sqrt made a NaN, on its way to the store at 6:5 "
        r"\(in lane 5 of program \(1, 0, 0\) of kernel\)",
        report(launch, code, {21: -1}, out=out),
    )
    assert not np.isnan(out).any()


SQUARE = "out + at[:, None] * 16 + i[None, :]"
# Element 18, which is lane 2 of program 1, is 0. Each gives a line, an op and a lane.
MADE = {
    "a quotient": ("tl.store(out + at, v / v)", "5 div 2"),
    "a function": ("tl.store(out + at, tl.log(v - 0.5))", "5 log 2"),
    "the first of two": ("a = v / v\nb = tl.sqrt(v - 1)\ntl.store(out + at, b + a)", "5 div 2"),
    "the one that is kept": (
        "a = v / v\nb = tl.sqrt(v - 1)\ntl.store(out + at, tl.where(v > 0, a, b))",
        "6 sqrt 2",
    ),
    "a row of padding": (
        """
        s = tl.where(v[:, None] > 0, v[None, :], float("-inf"))
        e = tl.exp(s - tl.max(s, 1)[:, None])
        tl.store(out + at, tl.sum(tl.where(i[None, :] == 4, e, 0), 1))""",
        "6 sub (2, 4)",
    ),
    "a sum": (
        "w = tl.where(i == 0, -1 / tl.min(v), 1 / v)\ntl.store(out + at, tl.sum(w))",
        "6 reduce",
    ),
    "through a scan": ("w = v / v\ntl.store(out + at, tl.cumsum(w), mask=i == 9)", "5 div 2"),
    "a product": (
        f"""
        a = tl.where(i[None, :] == 0, 1 / v[:, None], 1)
        b = tl.where(i[None, :] == 7, 0, v[:, None] + 1)
        tl.store({SQUARE}, tl.dot(a, b, input_precision="ieee"))""",
        "7 dot (2, 7)",
    ),
    "through a product": (
        f"""
        a = tl.where(i[:, None] == 1, v[None, :], 1)
        b = tl.trans(a / a)
        tl.store({SQUARE}, tl.dot(a, b))""",
        "6 div (1, 2)",
    ),
    "a later line of a loop": (
        "for _ in range(n):\n    tl.store(out + at, v)\n    v = v / v",
        "7 div 2",
    ),
    "a branch in a while": (
        "while n > 0:\n    n -= 1\n    if n == 1:\n        v /= v\ntl.store(out + at, v)",
        "8 div 2",
    ),
    "narrowed, for an atomic": (
        "w = (v / v).to(tl.bfloat16)\ntl.atomic_add(out + i, w)",
        "5 div 2",
    ),
    "a block": (
        "w = v / v\ntl.store(tl.make_block_ptr(out, [32], [1], [tl.min(at)], [16], [0]), w)",
        "5 div 2",
    ),
}


@pytest.mark.parametrize("name", MADE)
def test_a_nan_is_traced_to_its_line(launch, name):
    code, expected = MADE[name]
    found = re.fullmatch(
        r"(\d+):\d+: (\w+) made a NaN, .* \(in (?:lane (.+) of )?program \(1, 0, 0\) of kernel\)",
        report(launch, code, {18: 0}),
    )
    assert " ".join(filter(None, found.groups())) == expected


HARMLESS = {
    "masked": "tl.store(out + at, v / v, mask=v != 0)",
    "discarded": "tl.store(out + at, tl.sum(tl.where(v != 0, v / v, 0)))",
    "ignored by a maximum": "tl.store(out + at, tl.maximum(v / v, 0.5))",
    "written on purpose": "tl.store(out + at, tl.where(v > 0, v, float('nan')) * 2)",
    "a padded row of a product": f"""
        a = (v / v)[:, None] + tl.zeros([16, 16], tl.float32)
        b = tl.full([16, 16], 2, tl.float32)
        tl.store({SQUARE}, tl.dot(a, b), mask=v[:, None] != 0)""",
}


@pytest.mark.parametrize("name", HARMLESS)
def test_a_nan_that_does_no_harm_is_not_reported(launch, name):
    expected = launch(HARMLESS[name], {18: 0}, check=False)
    np.testing.assert_equal(launch(HARMLESS[name], {18: 0}, check="loaded_nan"), expected)


def test_a_nan_from_memory_is_told_apart(launch):
    code = "tl.store(out + at, v / v)"
    assert np.isnan(launch(code, {3: np.nan}, dtype=np.float16)[3])
    assert "div made a NaN" in report(launch, code, {3: np.nan, 4: 0}, dtype=np.float16)
    assert report(launch, code, {3: np.nan}, check="loaded_nan") == (
        "4:9: load read a NaN from memory, on its way to the store at 5:5 "
        "(in lane 3 of program (0, 0, 0) of kernel)"
    )


def test_the_usual_checks_let_nan_be(launch):
    assert np.isnan(launch("tl.store(out + at, v / v)", {3: 0}, check=True)[3])
