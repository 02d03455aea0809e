"""Our matmul and attention need every barrier, wait, fence and commit that they have, and the
simulator would notice if the compiler lost one."""

import dataclasses
import re

import pytest

from beside_triton import SCALING_CHIPS
from matrix_kernels import CASES, Attention
from matrix_sweep import CHIPS, compile_case
from simulated_kernels import check, launch_case, make_inputs
from simulated_launch import OwnLaunch
from simulator import SimulatorError, TilewrightsSimulator

SYNCHRONISES = re.compile(
    r"""(?<![\w.$%])(@!?[\w%$]+\s+)?
    (?P<statement>
        ( (bar|barrier|membar|fence)\.
        | cp\.async\.(bulk\.)?(wait|commit) | cp\.async\.mbarrier
        | (wgmma|tcgen05)\.(fence|commit|wait)
        | mbarrier\.(arrive|expect_tx|(try|test)_wait\S*\s+(?P<is_over>[\w%$]+))
        | tensormap\.cp_fenceproxy
        )[^;]*;
    )(?=[^\n]*?//[ ](?P<mark>[^\n]*)|)""",
    re.VERBOSE,
)
# Not objections to the deletion's effect, but signs that the altered text never ran.
REFUSALS = {"ptx", "target", "launch", "settings", "memory"}
PATIENCE = 1 << 22


@dataclasses.dataclass
class Redundant:
    """A statement that a run can do without, and why the compiler emits it all the same."""

    statement: str  # a pattern for its start
    reason: str
    before: str = ""  # a pattern for the end of the synchronising statements before it
    after: str = ""  # and for the start of those after it

    def covers(self, statements, index):
        return (
            re.match(self.statement, statements[index])
            and re.search(f"({self.before})$", " ".join(statements[:index]))
            and re.match(self.after, " ".join(statements[index + 1 :]))
        )


REDUNDANT = [
    Redundant(
        r"bar\.sync 0, ",
        "it frees the last tile that was stored, as the first warp's commit of products happens to",
        before=r"tcgen05\.wait::ld[^;]*;",
        after=r"cp\.async\.bulk\.wait_group 0",
    ),
    Redundant(
        r"bar\.sync 0, ",
        "it hands on tensor memory's address, as the first warp's load of the queries happens to",
        before=r"mbarrier\.try_wait[^;]*;",
        after=r"tcgen05\.wait::st",
    ),
    Redundant(
        r"bar\.warp\.sync",
        "one lane's arrival releases only its own reads, but the simulator orders whole warps",
        after=r"mbarrier\.arrive\.shared",
    ),
    Redundant(
        r"bar\.sync",
        "attention's result takes the place of its queries, and the loop between may have no trip",
        before=r"try_wait.*try_wait[^;]*;",
        after=r"fence\.proxy\.async[^;]*; bar\.sync[^;]*; cp\.async\.bulk\.commit",
    ),
]
# The same by the comment with which the compiler ends the line.
MARKED = {
    "cold": "it serves addresses that TMA cannot take, which these cases never have",
    "for ptxas": "the manual does not ask for it, but Triton found that ptxas needs it",
}


def without(ptx, place):
    """A wait for an mbarrier lies in a loop, so it is replaced by its success."""
    start, end = place.span("statement" if place["is_over"] else 0)
    success = f"setp.eq.u32 {place['is_over']}, 0, 0;" if place["is_over"] else ""
    return ptx[:start] + success + ptx[end:]


def objects(launch, ptx):
    """Tries more than one order of the warps before it gives up."""
    simulator = TilewrightsSimulator()
    for seed in range(3):
        simulator.configure(seed=seed, patience=PATIENCE)
        try:
            launch.run(simulator, ptx)
        except SimulatorError as error:
            if error.rule in REFUSALS:
                raise
            return True
    return False


def assert_all_are_needed(launch, check_result):
    assert not objects(launch, launch.ptx)
    check_result()
    places = list(SYNCHRONISES.finditer(launch.ptx))
    statements = [place["statement"] for place in places]
    assert places
    unnoticed = [
        f"line {len(launch.ptx[: place.end()].splitlines())}: {place[0]}"
        for i, place in enumerate(places)
        if place["mark"] not in MARKED
        and not any(excuse.covers(statements, i) for excuse in REDUNDANT)
        and not objects(launch, without(launch.ptx, place))
    ]
    assert not unnoticed, "\n".join(unnoticed)


NAMES = [
    "matmul_f16",
    "matmul_f32",
    "matmul_f32_ieee",
    "attention_f16",
    "attention",
    "attention_ieee",
]


# The ragged matmuls cannot copy 16 bytes at a time, so they are compiled differently.
@pytest.mark.parametrize(
    ("name", "scale"),
    [*((name, "aligned") for name in NAMES), ("matmul_f16", "small"), ("matmul_f32", "small")],
)
def test_deleting_any_one_is_noticed(name, scale):
    inputs, launches = make_inputs(name, scale), []
    result = launch_case(name, inputs, 80, launches.append, OwnLaunch)
    (launch,) = launches
    assert_all_are_needed(launch, lambda: check(name, inputs, result))


def shortened(case):
    """To the fewest programs in which a loop still reuses every stage."""
    if isinstance(case, Attention):
        return dataclasses.replace(case, length=384)
    return dataclasses.replace(case, size=(*case.tile[:2], min(case.size[2], 8 * case.tile[2])))


QUICK = {
    (90, "matmul_f16_pointers"),
    (90, "attention_f16_host"),
    (100, "matmul_f16_host"),
    (103, "attention_f16_pointers"),
    (103, "scaled_mxfp8_specialised"),
    (121, "matmul_f16_device"),
}


@pytest.mark.parametrize(
    ("chip", "name"),
    [
        pytest.param(chip, name, marks=() if (chip, name) in QUICK else pytest.mark.big)
        for chip in CHIPS
        for name in CASES
        if chip in SCALING_CHIPS or not name.startswith("scaled_")
    ],
)
def test_deleting_any_one_is_noticed_on_later_chips(chip, name):
    assert_all_are_needed(*compile_case(shortened(CASES[name]), chip))


def test_a_wait_for_an_mbarrier_is_replaced_by_its_success():
    ptx = "$w: @%p1 mbarrier.try_wait.parity.shared::cta.b64 %p2, [%r1], 0;\n@!%p2 bra $w;"
    (place,) = SYNCHRONISES.finditer(ptx)
    assert without(ptx, place) == "$w: @%p1 setp.eq.u32 %p2, 0, 0;\n@!%p2 bra $w;"
