"""The profiler, on launches with host arrays."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import tilewright
import tilewright.language as tl
from tilewright._devices import checks_gpu_code
from tilewright.profiling import ProfileWarning

cpu_only = pytest.mark.cpu_only


@tilewright.jit
def add_kernel(x, y, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, at < n) + tl.load(y + at, at < n), at < n)


def add(n=1000, kernel=add_kernel):
    x = np.ones(n, np.float32)
    return kernel[(tilewright.cdiv(n, 256),)](x, x, np.empty_like(x), n, 256)


def only_row(launch):
    with tilewright.profile() as p:
        launch()
    (row,) = p.rows
    return row


def spans_of(profile, tmp_path):
    profile.save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_bytes().decode())["traceEvents"]
    return [event for event in events if event["ph"] == "X"]


def test_a_range_that_crosses_another_leaves_the_threads_track(tmp_path):
    first, second = tilewright.profile_range("first"), tilewright.profile_range("second")
    with tilewright.profile() as p, tilewright.profile_range("outer"):
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        with tilewright.profile_range("inner"):
            pass
        second.__exit__(None, None, None)
    assert [span["name"] for span in spans_of(p, tmp_path)] == ["first", "inner", "outer"]
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    begin, end = (event for event in events if event["name"] == "second")
    assert (begin["ph"], end["ph"]) == ("b", "e")
    assert begin["id"] == end["id"] and begin["ts"] < end["ts"]


def test_three_launches_are_listed_under_the_plain_name(tmp_path):
    kernel = tilewright.jit(add_kernel.fn)
    add(kernel=add_kernel)
    with tilewright.profile() as p:
        for _ in range(3):
            add(kernel=kernel)
    add(kernel=kernel)
    (row,) = p.rows
    assert (row.kind, row.name, row.calls, row.timer) == ("kernel", "add_kernel", 3, "host")
    assert (row.bytes, row.flops, row.is_estimated) == (36000, 3000, False)
    assert row.seconds > 0 and row.compile_seconds > 0
    assert row.is_simulated == checks_gpu_code() == ("(simulated)" in p.table())
    assert (row.peak_bytes_per_second is None) == checks_gpu_code()
    assert re.search(r"^add_kernel .* 3 ", p.table(), re.M)
    launches = [span for span in spans_of(p, tmp_path) if span["cat"] == "kernel"]
    assert [span["name"] for span in launches] == ["add_kernel"] * 3
    assert launches[0]["args"]["grid"] == [4, 1, 1] and launches[0]["args"]["bytes"] == 12000
    assert sum(span["dur"] for span in launches) == pytest.approx(row.seconds * 1e6, abs=0.01)


# ---- Bytes and flops ----


def test_launches_of_different_sizes_add_up():
    row = only_row(lambda: [add(n) for n in (257, 300, 257, 512)])
    assert (row.calls, row.bytes) == (4, 12 * (257 + 300 + 257 + 512))


@cpu_only
def test_branches_and_loops_count_as_they_run():
    @tilewright.jit
    def triangle(x, limit):
        at = tl.arange(0, 16)
        for _ in range(tl.program_id(0) + 10 * tl.program_id(1)):
            tl.store(x + at, tl.load(x + at) * 2)
        if tl.program_id(0) == tl.num_programs(0) - 1:
            size = 1
            while size < limit:
                tl.atomic_add(x + at, 1.0, at < size)
                size *= 2

    row = only_row(lambda: triangle[(4, 2)](np.zeros(16, np.float32), 9))
    trips, atomics = 6 + 46, 2 * (1 + 2 + 4 + 8)
    assert (row.bytes, row.flops) == (128 * trips + 8 * atomics, 16 * trips + atomics)


@cpu_only
def test_padding_is_not_counted():
    @tilewright.jit
    def softmax(x, n):
        at = tl.arange(0, 256)
        values = tl.load(x + at, at < n, float("-inf"))
        powers = tl.exp(values - tl.max(values, 0))
        tl.store(x + at, powers / tl.sum(powers, 0), at < n)

    @tilewright.jit
    def product(a, b, c, m, n, k):
        i = tl.arange(0, 32)
        rows, columns = i[:, None], i[None, :]
        total = tl.zeros((32, 32), tl.float32)
        for start in range(0, k, 32):
            left = tl.load(a + rows * k + start + columns, (rows < m) & (start + columns < k))
            right = tl.load(b + rows * k + start + columns, (rows < n) & (start + columns < k))
            total = tl.dot(left, tl.trans(right), total)
        tl.store(c + rows * n + columns, total, (rows < m) & (columns < n))

    x = np.ones((3, 4096), np.float32)
    assert only_row(lambda: softmax[(1,)](x, 130)).flops == 5 * 130
    row = only_row(lambda: product[(1,)](*x, 20, 7, 50))
    assert (row.bytes, row.flops) == (4 * (20 * 50 + 7 * 50 + 20 * 7), 2 * 20 * 7 * 50)


@cpu_only
def test_a_descriptor_counts_what_lies_inside_it():
    @tilewright.jit
    def corner(x):
        whole = tl.make_tensor_descriptor(x, [20, 24], [24, 1], [16, 16])
        whole.store([0, 0], whole.load([16, 16]))

    assert only_row(lambda: corner[(1,)](np.zeros((20, 24), np.float32))).bytes == 4 * (32 + 256)


@cpu_only
def test_what_depends_on_memory_is_not_guessed():
    @tilewright.jit
    def indirect(x, numbers, HOW: tl.constexpr):
        at = tl.arange(0, 16)
        if HOW == "address":
            tl.store(x + at, tl.load(x + tl.load(numbers + at)) + 1)
        elif HOW == "mask":
            tl.store(x + at, tl.load(x + at) + 1, tl.load(numbers + at) > tl.load(numbers))
        else:
            values = tl.load(x + at)
            for _ in range(tl.load(numbers)):
                values = values * values
            tl.store(x + at, values)

    def work(how):
        row = only_row(lambda: indirect[(1,)](np.ones(16, np.float32), np.ones(16, np.int32), how))
        return row.bytes, row.flops

    assert work("address") == (192, 16)
    assert work("mask") == (None, 16)
    assert work("loop") == (132, None)


@pytest.mark.big
@cpu_only
def test_a_huge_grid_is_sampled_and_marked():
    @tilewright.jit
    def some(x):
        if tl.program_id(0) % 4 != 0:
            tl.store(x, 1)

    with tilewright.profile() as p:
        some[(200_000_000,)](np.zeros(1, np.int32))
    assert p.rows[0].is_estimated and "~" in p.table()
    assert p.rows[0].bytes == pytest.approx(600_000_000, rel=0.01)


# ---- Ranges, threads and limits ----

HOSTILE = "a\"b\\c\n\x1b[31m</text>&'\x7f\x85 é \U0001f600 \uffff"


@cpu_only
def test_names_stay_text(tmp_path):
    kernel = tilewright.jit(add_kernel.fn)
    kernel.__name__ = HOSTILE
    with tilewright.profile() as p, tilewright.profile_range(HOSTILE):
        with tilewright.profile_range("\0\udc80" + "é" * 200):
            add(kernel=kernel)
    names = [span["name"] for span in spans_of(p, tmp_path) if span["cat"] == "range"]
    assert names == ["\ufffd?" + "é" * 125 + "\ufffd", HOSTILE.replace("\uffff", "\ufffd")]
    assert "\x1b" not in p.table() and r"c\x0a\x1b[31m" in p.table()
    p.save_roofline(tmp_path / "plot.svg")
    assert len(ElementTree.parse(tmp_path / "plot.svg").findall("{*}circle")) == 2


@cpu_only
def test_threads_have_tracks_of_their_own_and_lose_nothing(tmp_path):
    add()
    ids = set()

    @tilewright.profile_range("worker")
    def work():
        ids.add(threading.get_native_id())
        for _ in range(200):
            add()

    threads = [threading.Thread(target=work) for _ in range(4)]
    with tilewright.profile() as p:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert [(row.name, row.calls) for row in p.rows] == [("add_kernel", 800), ("worker", 4)]
    spans = spans_of(p, tmp_path)
    ranges = {span["tid"]: span for span in spans if span["cat"] == "range"}
    assert set(ranges) == ids
    for span in spans:
        outer = ranges[span["tid"]]
        assert outer["ts"] <= span["ts"] <= outer["ts"] + outer["dur"]


@cpu_only
def test_records_are_bounded_and_the_table_still_has_every_call(tmp_path):
    with pytest.warns(ProfileWarning) as caught, tilewright.profile(trace_limit=5) as p:
        for number in range(17000):
            with tilewright.profile_range(str(number)):
                pass
        add()
    assert len(spans_of(p, tmp_path)) == 5
    assert [str(warning.message) for warning in caught] == list(p.warnings)
    assert "did not fit in the trace" in p.warnings[0] and "16384 different" in p.warnings[1]
    rows = {row.name: row for row in p.rows}
    assert rows["(other ranges)"].calls == 17000 - 16384
    assert (rows["add_kernel"].calls, rows["add_kernel"].bytes) == (1, None)


def test_misuse_is_refused_and_spoils_nothing():
    with pytest.raises(ValueError, match="at least 1"):
        tilewright.profile(trace_limit=0)
    with pytest.raises(ValueError, match="at most 2097152"), tilewright.profile(trace_limit=2**30):
        pass
    with pytest.raises(TypeError, match="is a str"), tilewright.profile_range(1):
        pass
    with pytest.raises(ZeroDivisionError), tilewright.profile() as p:
        with pytest.raises(ValueError, match="already running"), tilewright.profile():
            pass
        with pytest.raises(ValueError, match="only after"):
            p.table()
        add(0)
        add()
        raise ZeroDivisionError
    assert p.rows[0].calls == 1
    with pytest.raises(ValueError, match="runs once"), p:
        pass


# ---- The report ----


def accesses(x, numbers, stride, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    places = tl.load(numbers + at, at < n)
    total = tl.load(x + places)
    total += tl.load(x + at * stride)
    total += tl.load(x + at * 9)
    tl.store(x + at, total, places > 0)
    tl.atomic_max(numbers + at, 0)


def report_lines(kernel):
    compiled = kernel[(1,)](np.zeros(9216, np.float32), np.zeros(1024, np.int32), 3, 1001, 1024)
    first = accesses.__code__.co_firstlineno
    lines = re.findall(r"test_profile\.py:(\d+): (.*)", compiled.report())
    return {
        int(line) - first: re.sub(r"line (\d+)", lambda m: f"+{int(m[1]) - first}", text)
        for line, text in lines
    }


@cpu_only
def test_the_report_says_what_became_a_gather_and_why():
    kernel = tilewright.jit(accesses)
    with tilewright.profile() as p:
        lines = report_lines(kernel)
    assert lines[2] == "load of i32[1024]: vectors; masked only at the edges"
    assert lines[3].endswith("gather, as its addresses come from the values loaded on +2")
    assert lines[4].endswith("gather, as its stride along axis 0 is known only at run time")
    assert "gather, as its lanes are 9 elements apart" in lines[5]
    assert re.search(r"vectors; masked throughout.*from the values loaded on \+2", lines[6])
    assert "lane by lane" in lines[7]
    assert p.report().startswith("accesses for ") and p.report().count("gather") == 3


@cpu_only
def test_the_report_says_why_a_gpu_takes_no_wider_vector(simulated):
    lines = report_lines(simulated("sm_80", accesses))
    assert "4 bytes at a time, as its mask may change" in lines[2]
    assert lines[3].endswith("as its addresses come from the values loaded on +2")
    assert lines[4].endswith("as its stride is known only at run time")
    assert lines[5].endswith("as its elements are not consecutive")
    kernel, x = simulated("sm_80", add_kernel.fn), np.zeros(1024, np.float32)
    assert kernel[(1,)](x, x, x, 1024, 1024).report().count(": 16 bytes at a time\n") == 2
    assert "8 bytes at a time, as a thread has no more" in add(1024, kernel).report()


# ---- The command, and perf ----

APP = """
import os, sys, numpy as np, triton, triton.language as tl
@triton.jit
def churn(x, n):
    value = tl.load(x + tl.arange(0, 64))
    for _ in range(n):
        value = value * 0.5 + 1
    tl.store(x + tl.arange(0, 64), value)
churn[(1,)](np.ones(64, np.float32), int(sys.argv[1]))
print(os.getpid())
"""


@cpu_only
def test_the_command_reports_even_if_the_program_fails(run_python, tmp_path):
    (tmp_path / "app.py").write_text(APP + "os.chdir('/')\nsys.exit(3)")
    process = run_python("-m", "tilewright", "--profile=out", "app.py", 5)
    assert process.returncode == 3 and process.stdout.strip().isdigit()
    assert re.search(r"^churn +cpu +1 ", process.stderr, re.M)
    saved = {path.name: path.read_text() for path in (tmp_path / "out").iterdir()}
    assert set(saved) == {"table.txt", "report.txt", "trace.json", "roofline.svg"}
    assert saved["table.txt"] == process.stderr and all("churn" in text for text in saved.values())
    assert not Path(f"/tmp/perf-{process.stdout.strip()}.map").exists()
    process = run_python("-m", "tilewright", "--profile=app.py/out", "app.py", 5)
    assert (process.returncode, process.stdout) == (2, "") and "cannot make" in process.stderr


@cpu_only
def test_the_perf_map_names_a_kernel(run_python, tmp_path):
    (tmp_path / "app.py").write_text(APP)
    process = run_python("-m", "tilewright", "app.py", 5, TILEWRIGHT_PERF_MAP=1)
    path = Path(f"/tmp/perf-{process.stdout.strip()}.map")
    text = path.read_text()
    path.unlink()
    assert re.fullmatch(r"[0-9a-f]+ [0-9a-f]+ churn\n", text)


@pytest.mark.big
@cpu_only
def test_perf_shows_a_kernel_by_name(tmp_path):
    def perf(*arguments):
        variables = {**os.environ, "TILEWRIGHT_PERF_MAP": "1"}
        return subprocess.run(
            ["perf", *arguments], cwd=tmp_path, env=variables, capture_output=True, text=True
        )

    record = ("record", "--no-buildid-cache", "-o", "samples", "-e", "cpu-clock:u")
    if not shutil.which("perf") or perf(*record, "true").returncode:
        pytest.skip("needs perf, and the right to use it")
    (tmp_path / "app.py").write_text(APP)
    process = perf(*record, sys.executable, "-m", "tilewright", "app.py", "100000000")
    listing = perf("report", "-i", "samples", "--stdio", "--sort", "symbol").stdout
    Path(f"/tmp/perf-{process.stdout.strip()}.map").unlink()
    assert re.search(r"% +\[\.\] churn", listing), listing
