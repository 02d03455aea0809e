"""Checked mode on arrays and streams."""

import inspect

import pytest

import tilewright
import tilewright.array as xp
import tilewright.language as tl
from tilewright import streams


def store_at(x, index):
    tl.store(x + index, 7)


@pytest.mark.parametrize("make_stream", [streams.default, streams.Stream])
def test_a_store_past_the_end_is_reported_by_the_next_wait(monkeypatch, make_stream):
    monkeypatch.setenv("TILEWRIGHT_CHECK", "1")
    kernel, stream = tilewright.jit(store_at), make_stream()
    with stream:
        x = xp.zeros(10, dtype=xp.int32)
        with pytest.raises(RuntimeError) as caught:
            kernel[(1,)](x, 10)
            stream.synchronize()
        line = inspect.getsourcelines(store_at)[1] + 1
        assert str(caught.value).endswith(
            f"test_checking.py:{line}:5: store outside 'x': offset 10, extent [0, 10) "
            "(in program (0, 0, 0) of store_at)"
        )
        kernel[(1,)](x, 9)
        assert x.tolist() == [0] * 9 + [7]


def test_a_view_reaches_its_block_and_an_empty_array_nothing():
    kernel = tilewright.jit(store_at)
    x = xp.zeros(10, dtype=xp.int32)
    kernel[(1,)](x[4:6], -4, check=True)
    assert x.tolist() == [7] + [0] * 9
    with pytest.raises(RuntimeError, match=r"offset 6, extent \[-4, 6\)"):
        kernel[(1,)](x[4:6], 6, check=True)
    with pytest.raises(RuntimeError, match=r"offset 0, extent \[0, 0\)"):
        kernel[(1,)](xp.zeros(0, dtype=xp.int32), 0, check=True)


@pytest.mark.needs_cpu
def test_array_operations_raise_no_alarm(run_python):
    script = """if True:
        import tilewright.array as xp
        x = xp.arange(6000, dtype=xp.float64)[::-1]
        assert xp.sort(x).tolist() == list(range(6000))
        assert int(xp.cumulative_sum(x)[-1]) == int(xp.sum(x))
        y = xp.zeros(2, dtype=xp.float64)
        y[xp.arange(6000) % 2] = x
        assert (y % 2).tolist() == [1, 0]"""
    done = run_python("-c", script, TILEWRIGHT_CHECK="1")
    assert done.returncode == 0, done.stderr
