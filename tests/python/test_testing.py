"""`triton.testing`, the driver and the knobs."""

import itertools
import os
import types

import numpy as np
import pytest
import torch
import triton
from triton import knobs, testing
from triton.backends.compiler import GPUTarget


@pytest.fixture
def slowing_call(monkeypatch):
    """A function whose nth call takes n seconds on a pretended clock."""
    clock = types.SimpleNamespace(now=0, perf_counter=lambda: clock.now)
    monkeypatch.setattr(testing, "time", clock)
    durations = itertools.count(1)

    def call():
        clock.now += next(durations)

    return call


@pytest.mark.parametrize(
    ("options", "milliseconds"),
    [
        ({"return_mode": "all"}, [3000, 4000, 5000]),
        ({}, 4000),
        ({"return_mode": "min"}, 3000),
        ({"quantiles": [0.5, 0.25, 1]}, [4000, 3500, 5000]),
        ({"quantiles": [0.75]}, 4500),
    ],
)
def test_do_bench_leaves_out_compiling_and_warming(slowing_call, options, milliseconds):
    assert testing.do_bench(slowing_call, rep=10_000, **options) == milliseconds


def test_do_bench_drops_gradients():
    x = torch.ones(1, requires_grad=True)
    testing.do_bench(lambda: x.sum().backward(), warmup=0, rep=0, grad_to_none=[x])
    assert x.grad == 1


@pytest.mark.parametrize("options", [{"return_mode": "best"}, {"quantiles": [50]}])
def test_do_bench_refuses_bad_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        testing.do_bench(pytest.fail, **options)


def test_assert_close():
    x = torch.tensor([1, float("nan")], dtype=torch.bfloat16, requires_grad=True)
    testing.assert_close(x, np.array([1.005, np.nan]))
    testing.assert_close(100, 101, atol=0, rtol=lambda dtype: 0.02)
    with pytest.raises(AssertionError, match="my note"):
        testing.assert_close(x, [1.02, np.nan], err_msg="my note")


@pytest.mark.filterwarnings("ignore:install matplotlib")
def test_perf_report(capsys, tmp_path):
    sweep = testing.Benchmark(["m", "n"], [2, (3, 4)], "k", [1, 10], ["a", "b"], "p", {"c": 0.5})

    @testing.perf_report(sweep)
    def measure(m, n, k, c):
        return m * n * k + c, 0, 1000

    measure.run(print_data=True, save_path=str(tmp_path), save_precision=1)
    assert capsys.readouterr().out.splitlines()[-1].split() == ["3", "4", "12.500000", "120.500000"]
    assert (tmp_path / "p.csv").read_text().split() == ["m,n,a,b", "2,2,4.5,40.5", "3,4,12.5,120.5"]


def test_the_driver_describes_a_cpu():
    active = triton.runtime.driver.active
    assert active.get_current_target() == GPUTarget("cpu", "", 32)
    assert active.get_active_torch_device() == torch.device("cpu")
    assert isinstance(active, triton.backends.backends["cpu"].driver)
    properties = active.utils.get_device_properties(active.get_current_device())
    assert 1 <= properties["multiprocessor_count"] <= os.cpu_count()


def test_a_backend_keeps_only_its_own_options():
    backend = triton.compiler.compiler.make_backend(GPUTarget("cpu", "", 32))
    options = vars(backend.parse_options({"num_warps": 8, "waves_per_eu": 2}))
    assert options["num_warps"] == 8
    assert "waves_per_eu" not in options


def test_a_knob_follows_its_variable_until_assigned(monkeypatch):
    monkeypatch.setenv("TRITON_PRINT_AUTOTUNING", "On")
    assert knobs.autotuning.print is True
    with knobs.autotuning.scope():
        knobs.autotuning.print = False
        assert knobs.autotuning.knobs["print"] is False
        assert os.environ["TRITON_PRINT_AUTOTUNING"] == "0"
    assert knobs.autotuning.print is True


def test_our_cache_variable_wins(monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", "theirs")
    monkeypatch.setenv("TILEWRIGHT_CACHE_DIR", "ours")
    assert knobs.cache.dir == "ours"
    monkeypatch.delenv("TILEWRIGHT_CACHE_DIR")
    assert knobs.cache.dir == "theirs"
