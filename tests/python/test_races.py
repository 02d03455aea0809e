"""Programs that race are reported, and programs that atomics put in order are not."""

import random
import re
import textwrap

import numpy as np
import pytest
import triton
import triton.language as tl

import waiting_kernels
from snippets import kernel_of

pytestmark = pytest.mark.cpu_only


def launch(code, grid=(4,), check="races", **arguments):
    body = "me = tl.program_id(0); i = tl.arange(0, 8)\n" + textwrap.dedent(code).strip()
    kernel_of(list(arguments), body)[grid](*arguments.values(), check=check)


def report(code, **arguments):
    with pytest.raises(RuntimeError, match="races with") as caught:
        launch(code, **arguments)
    return re.sub(r"snippet_\d+\.py:", "", str(caught.value))


def memory():
    return {name: np.zeros(64, np.int32) for name in ("x", "y", "flag")}


def test_a_report_names_both_programs_and_the_store_does_not_happen():
    x = np.zeros(20, np.int32)
    code = """
        if tl.program_id(1) == 0:
            tl.store(x + 6 + i, 1)
        else:
            tl.store(x + i, 2)"""
    assert report(code, grid=(1, 2), x=x) == (
        "7:9: store to 'x' races with the store to 'x' at 5:9 in program (0, 0, 0): "
        "offset 6, extent [0, 20) (in lane 6 of program (0, 1, 0) of kernel)"
    )
    assert x.tolist() == [0] * 6 + [1] * 8 + [0] * 6
    launch("tl.store(x + me * 8 + i, 3)", grid=(2,), x=x)
    assert x[:16].tolist() == [3] * 16


ACCESSES = {
    "load": "tl.store(y + me, tl.load(x + 5))",
    "store": "tl.store(x + 5, me + 1)",
    "atomic": "tl.atomic_add(x + 5, 1)",
}


@pytest.mark.parametrize("first", ACCESSES)
@pytest.mark.parametrize("second", ACCESSES)
def test_only_two_loads_or_two_atomics_may_meet(first, second):
    code = f"""
        if me == 1:
            {ACCESSES[first]}
        if me == 3:
            {ACCESSES[second]}
        tl.store(x + 8 + me, 1)"""
    if first == second != "store":
        launch(code, **memory())
    else:
        pattern = (
            rf"{second} \w+ 'x' races with the {first} \w+ 'x' at 5:\d+ in program \(1, 0, 0\)"
        )
        assert re.search(pattern, report(code, **memory()))


LOCKED = """
    {before}
    while tl.atomic_cas({lock}, 0, 1{take}) == 1:
        pass
    tl.store(x + i, tl.load(x + i) + 1)
    {give}
    {after}"""
LAST_DONE = """
    tl.store(x + me, me + 1)
    if tl.atomic_add(flag, 1, sem="{sem}") == {count} - 1:
        tl.store(y, tl.sum(tl.load(x + i, mask=i < 4)))
        tl.store(flag, 0)"""
SIGNALLED = """
    if me == {sender}:
        tl.store(x + i, 7)
        {send}
        {after}
    else:
        while {poll} == 0:
            pass
        {fence}
        tl.store(y + me * 8 + i, tl.load(x + i))"""


def locked(**changes):
    parts = {"lock": "flag", "take": "", "give": "tl.atomic_xchg(flag, 0)"}
    return LOCKED.format(**{"before": "", "after": "", **parts, **changes})


def signalled(**changes):
    parts = {"sender": 3, "send": "tl.atomic_xchg(flag, 1)", "poll": "tl.atomic_add(flag, 0)"}
    return SIGNALLED.format(**{"after": "", "fence": "", **parts, **changes})


RELAXED_POLL = "tl.atomic_add(flag, 0, sem='relaxed')"
RACES = {
    "an update": "tl.store(x, tl.load(x) + 1)",
    "a shift in place": "tl.store(x + me * 8 + i, tl.load(x + me * 8 + i + 1))",
    "a scatter": "tl.store(x + (me * 8 + i) * 5 % 31, me)",
    "a block": "tl.store(tl.make_block_ptr(x, [64], [1], [me * 7], [8], [0]), i)",
    "a value that differs for a while": "if me == 0: tl.store(x, 5)\ntl.store(x, 1)",
    "the same value, and a load": "if me == 0: tl.store(y, tl.load(x))\ntl.store(x, 1)",
    "zeroed by one for all": "if me == 0: tl.store(x, 0)\ntl.atomic_add(x, 1)",
    "atomics that nobody looks at": """
        tl.atomic_add(flag, 1)
        tl.store(x, me)
        tl.atomic_add(flag, 1)""",
    "before the lock": locked(before="tl.store(y, me)"),
    "after the lock": locked(after="tl.store(y, me)"),
    "two locks": locked(lock="flag + me % 2", give="tl.atomic_xchg(flag + me % 2, 0)"),
    "a relaxed lock": locked(take=", sem='relaxed'"),
    "a relaxed unlock": locked(give="tl.atomic_xchg(flag, 0, sem='relaxed')"),
    "a lock for one program": locked(take=", scope='cta'"),
    "unlocked by a store": locked(give="tl.store(flag, 0)"),
    "a relaxed counter": LAST_DONE.format(sem="relaxed", count=4),
    "one short of the last": LAST_DONE.format(sem="acq_rel", count=3),
    "after the signal": signalled(sender=0, after="tl.store(x, 8)"),
    "a relaxed poll": signalled(poll=RELAXED_POLL),
    "signalled by a store": signalled(
        send="tl.store(flag, 1)", poll="tl.load(flag, volatile=True)"
    ),
    "an exchange that fails": signalled(
        send="tl.atomic_cas(flag, 5, 6); tl.atomic_xchg(flag, 1, sem='relaxed')"
    ),
}
ORDERED = {
    "neighbours": "tl.store(x + me + i * 4, tl.load(x + me + i * 4) + me)",
    "masked lanes": "tl.store(x + me + i, me, mask=i == 0)",
    "the same value": "tl.store(x + i // 2, 9)",
    "the same value in a loop": "for _ in range(me + 2): tl.store(x + i, i + 1)",
    "a lock": locked(),
    "a lock in halves": locked(
        take=", sem='acquire'", give="tl.atomic_xchg(flag, 0, sem='release')"
    ),
    "a lock and a count, as in layer norm": """
        while tl.atomic_cas(flag + me % 2, 0, 1) == 1:
            pass
        part = i + me
        if tl.load(flag + 2 + me % 2) == 0:
            tl.atomic_xchg(flag + 2 + me % 2, 1)
        else:
            part += tl.load(x + me % 2 * 8 + i)
        tl.store(x + me % 2 * 8 + i, part)
        tl.debug_barrier()
        tl.atomic_xchg(flag + me % 2, 0)""",
    "the last one done": LAST_DONE.format(sem="acq_rel", count=4),
    "a counter that the last resets": """
        if tl.atomic_add(flag, 1, sem="relaxed") == 3:
            tl.store(flag, 0)""",
    "sums that the last reads": """
        tl.atomic_add(x + i, me, sem="relaxed")
        if tl.atomic_add(flag, 1) == 3:
            tl.store(y + i, tl.load(x + i))""",
    "a signal": signalled(),
    "a volatile poll": signalled(poll="tl.load(flag, volatile=True)"),
    "a relaxed poll, then an acquire": signalled(
        poll=RELAXED_POLL, fence="tl.atomic_add(flag, 0, sem='acquire')"
    ),
    "through a third": """
        if me < 3:
            while tl.atomic_add(flag + me + 1, 0, sem="acquire") == 0:
                pass
        if me % 3 == 0:
            tl.store(x, tl.load(x) + 1)
        tl.atomic_xchg(flag + me, 1, sem="release")""",
}


@pytest.mark.parametrize("name", RACES)
def test_a_race_is_found(name):
    with pytest.raises(RuntimeError, match="races with"):
        launch(RACES[name], check=True, **memory())


@pytest.mark.parametrize("name", ORDERED)
def test_no_false_alarm(name):
    checked, unchecked = memory(), memory()
    launch(ORDERED[name], **checked)
    launch(ORDERED[name], check=False, **unchecked)
    np.testing.assert_equal(checked, unchecked)


def test_bytes_are_told_apart_across_dtypes_and_arguments():
    words = np.zeros(8, np.int32)
    code = """
        if me == 0:
            tl.store(octets + n, 1)
        if me == 1:
            tl.store(words + 1 + i, 0x02020202, mask=i < 2)"""
    arguments = {"words": words, "octets": words.view(np.int8)[2:]}
    launch(code, n=1, **arguments)
    launch(code, n=10, **arguments)
    assert "'octets' at 5:9 in program (0, 0, 0): offset 1," in report(code, n=2, **arguments)
    assert "offset 2, extent [0, 8) (in lane 1 of" in report(code, n=9, **arguments)


def test_a_pointer_made_from_an_integer_is_watched():
    x = np.zeros(4, np.int32)
    code = "tl.store(tl.load(table).to(tl.pointer_type(tl.int32)), me)"
    assert f"store to address {x.ctypes.data:#x}" in report(code, table=np.int64([x.ctypes.data]))


def test_checks_are_picked_by_name(monkeypatch):
    code = RACES["an update"]
    launch(code, check="bounds", **memory())
    report(code, check="NaN, races", **memory())
    with pytest.raises(RuntimeError, match="store outside"):
        launch("tl.store(x + 64, 1)", check="races", **memory())
    with pytest.raises(ValueError, match="'check' names no check 'race'"):
        launch(code, check="bounds,race", **memory())
    with pytest.raises(TypeError, match="or a string"):
        launch(code, check=["nan"], **memory())
    monkeypatch.setenv("TILEWRIGHT_CHECK", "1")
    report(code, check=None, **memory())
    monkeypatch.setenv("TILEWRIGHT_CHECK", "bounds")
    launch(code, check=None, **memory())
    monkeypatch.setenv("TILEWRIGHT_CHECK", "all")
    with pytest.raises(ValueError, match="TILEWRIGHT_CHECK names no check 'all'"):
        launch(code, check=None, **memory())


def test_too_many_programs_are_refused():
    with pytest.raises(ValueError, match=r"fewer than 2\^32 programs"):
        launch("tl.store(x, 1)", grid=(1 << 16, 1 << 16), **memory())


def test_locks_scans_stream_k_and_grid_barriers_raise_no_alarm(run_python):
    done = run_python(waiting_kernels.__file__, TILEWRIGHT_CHECK="races")
    assert done.stdout.endswith("finished\n"), done.stderr


@triton.jit
def follow_script(x, script, sink, steps):
    """A step is an action, a first element, a stride and a count."""
    i = tl.arange(0, 64)
    me = tl.program_id(0)
    for step in range(steps):
        row = script + (me * steps + step) * 4
        at = x + tl.load(row + 1) + i * tl.load(row + 2)
        live = i < tl.load(row + 3)
        if tl.load(row) == 0:
            tl.store(sink + me * 64 + i, tl.load(at, mask=live))
        elif tl.load(row) == 1:
            tl.store(at, me + 1, mask=live)
        else:
            tl.atomic_add(at, 0, mask=live)


def test_random_accesses_are_reported_exactly_when_they_race():
    rng = random.Random(0)
    outcomes = []
    for _ in range(400):
        script = np.int32(
            [
                (rng.randrange(3), rng.randrange(2200), rng.choice([1, 1, 2, 7]), rng.randrange(65))
                for _ in range(9)
            ]
        ).reshape(3, 3, 4)
        touches = [
            (program, action, {first + lane * stride for lane in range(count)})
            for program, steps in enumerate(script.tolist())
            for action, first, stride, count in steps
        ]
        expected = any(
            p != q and (a != b or a == 1) and here & there
            for p, a, here in touches
            for q, b, there in touches
        )
        outcomes.append(expected)
        for order in (script, script[::-1].copy()):
            arguments = np.zeros(2700, np.int32), order, np.zeros(3 * 64, np.int32), 3
            if expected:
                with pytest.raises(RuntimeError, match="races with"):
                    follow_script[(3,)](*arguments, check=True)
            else:
                follow_script[(3,)](*arguments, check=True)
    assert 50 < sum(outcomes) < 350
