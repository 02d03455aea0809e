"""TRITON_INTERPRET=1 and the comparing mode on arrays of either device, with streams and graphs."""

import pytest

import tilewright
import tilewright.array as xp
import tilewright.language as tl
from tilewright import streams


def bump(x, alias):
    at = tl.arange(0, 4)
    tl.store(x + at, tl.load(x + at) + 1)
    print(tl.load(alias + at))


def test_an_interpreted_launch_takes_its_turn_on_a_stream(device, monkeypatch, capsys):
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    kernel = tilewright.jit(bump)
    with streams.Stream(device):
        x = xp.arange(6, dtype=xp.int32) * 10
        compiled = kernel[(2,)](x, x[2:])
        compiled[(1, 1, 1)](x, x[2:])
        x += 100
    assert capsys.readouterr().out == "[21 31 40 50]\n[22 32 40 50]\n[23 33 40 50]\n"
    assert x.tolist() == [103, 113, 123, 133, 140, 150]


def test_a_graph_records_an_ordinary_launch_unless_it_was_to_stop(device, monkeypatch):
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    monkeypatch.delenv("PYTHONBREAKPOINT", raising=False)

    @tilewright.jit
    def count(x, STOPS: tl.constexpr):
        if STOPS:
            breakpoint()
        tl.atomic_add(x, 1)

    x = xp.zeros(1, dtype=xp.int32)
    graph = streams.Graph(device)
    with graph.capture():
        count[(1,)](x, False)
        with pytest.raises(ValueError, match="TRITON_INTERPRET, since a graph is capturing it"):
            count[(1,)](x, True)
        with pytest.raises(ValueError, match="compared, since a graph is capturing it"):
            count[(1,)](x, False, compare=True)
    graph.replay()
    graph.replay()
    assert x.tolist() == [2]


@pytest.mark.needs_cuda
def test_a_gpus_arrays_are_compared_and_keep_its_result():
    @tilewright.jit
    def square(x):
        at = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
        tile = tl.load(x + at)
        tl.store(x + at, tl.dot(tile, tile, input_precision="tf32"))

    x = xp.eye(16, dtype=xp.float32) * (2 + 2.0**-12)
    square[(1,)](x, compare=True)
    assert float(x[0, 0]) == 4
    x += 2.0**-12
    with pytest.raises(RuntimeError, match=r"'x' differs at element 0: 16\.00.* 16\S* on cuda:0"):
        square[(1,)](x, compare=True, compare_rtol=1e-6)
