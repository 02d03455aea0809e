"""Our matmul and attention need every barrier and wait that they have, and the simulator would
notice if the compiler lost one."""

import re

import pytest

from simulated_kernels import check, launch_case, make_inputs
from simulator import Simulator, SimulatorError

SYNCHRONISES = re.compile(r"\b(bar|barrier|membar|fence)\.|\bcp\.async\.(wait|commit)")
OBJECTIONS = {"shared-race", "warp-race", "global-race", "async-copy", "pending-at-exit"}
NAMES = [
    "matmul_f16",
    "matmul_f32",
    "matmul_f32_ieee",
    "attention_f16",
    "attention",
    "attention_ieee",
]


def objects(launch, ptx):
    try:
        launch.run(Simulator(), ptx)
    except SimulatorError as error:
        return error.rule in OBJECTIONS
    return False


# The ragged matmuls cannot copy 16 bytes at a time, so they are compiled differently.
@pytest.mark.parametrize(
    ("name", "scale"),
    [*((name, "aligned") for name in NAMES), ("matmul_f16", "small"), ("matmul_f32", "small")],
)
def test_deleting_any_one_is_noticed(name, scale):
    inputs, launches = make_inputs(name, scale), []
    result = launch_case(name, inputs, 80, launches.append)
    (launch,) = launches
    launch.run(Simulator())
    check(name, inputs, result)

    lines = launch.ptx.splitlines()
    places = [i for i, line in enumerate(lines) if SYNCHRONISES.search(line)]
    assert places
    unnoticed = [
        f"line {i + 1}: {lines[i].strip()}"
        for i in places
        if not objects(launch, "\n".join([*lines[:i], "", *lines[i + 1 :]]))
    ]
    assert unnoticed == []
