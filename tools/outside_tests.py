"""A pytest plugin for other projects' tests: `PYTHONPATH=tools python -m tilewright -m pytest -p
outside_tests`. docs/compatibility.md and docs/libraries.md have the whole commands."""

import collections
import importlib.util
import math
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

import tilewright

# Triton's tests import these from Triton's own package.
TEST_SUPPORT = {
    "triton._internal_testing": "python/triton/_internal_testing.py",
    "triton.tools.mxfp": "python/triton/tools/mxfp.py",
}
# For the product of a case's integer parameters: past the trivial, and quick on a CPU.
SMALL_SIZES = range(64, 300_001)

launches: list[object] = []


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--triton-checkout", type=Path, help="the Triton whose tests these are")
    parser.addoption(
        "--small-cases", type=int, metavar="N", help="run N small cases of each test function"
    )


def pytest_configure(config: pytest.Config) -> None:
    tilewright.knobs.runtime.launch_enter_hook.add(launches.append)
    if checkout := config.getoption("--triton-checkout"):
        for name, path in TEST_SUPPORT.items():
            spec = importlib.util.spec_from_file_location(name, checkout / path)
            assert spec and spec.loader
            sys.modules[name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules[name])


def size_of(parameter: object) -> int:
    if isinstance(parameter, tuple | list):
        return math.prod(map(size_of, parameter))
    return max(1, abs(parameter)) if isinstance(parameter, int) else 1


def case_size(item: pytest.Item) -> int:
    call = getattr(item, "callspec", None)
    return size_of(list(call.params.values())) if call else 1


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not (count := config.getoption("--small-cases")):
        return
    functions = collections.defaultdict(list)
    for item in items:
        functions[item.nodeid.partition("[")[0]].append(item)
    items.clear()
    for cases in functions.values():
        small = [case for case in cases if case_size(case) in SMALL_SIZES]
        small = small or sorted(cases, key=case_size)[:count]
        items += small[:: max(1, len(small) // count)][:count]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    launches.clear()
    yield
    item.user_properties.append(("launched", bool(launches)))


def pytest_terminal_summary(terminalreporter: Any) -> None:
    passed = terminalreporter.stats.get("passed", [])
    launched = [report for report in passed if ("launched", True) in report.user_properties]
    files = {report.fspath for report in launched}
    terminalreporter.write_line(
        f"{len(launched)} of {len(passed)} passes launched a kernel, in {len(files)} files"
    )
