"""The profiler on arrays, streams and graphs, and with CUPTI and NVTX."""

import json

import numpy as np
import pytest
import vendor_support

import tilewright
import tilewright.array as xp
import tilewright.language as tl
from tilewright import streams
from tilewright.profiling import ProfileWarning


@tilewright.jit
def add_kernel(x, n):
    at = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(x + at, tl.load(x + at, at < n) + 1, at < n)


def calls_of(profile, kind):
    return {row.name: row.calls for row in profile.rows if row.kind == kind and row.calls}


def test_operations_appear_under_their_own_names(device):
    @tilewright.jit
    def twice(value):
        return 2 * value

    x = xp.ones(100, dtype=xp.float32)
    with tilewright.profile() as p:
        xp.sum(x + x)
        xp.argmax(x)
        xp.cumulative_sum(x)
        xp.map(twice, x)
        xp.any(xp.arange(100))
    names = ("add", "sum", "argmax", "cumulative_sum", "map(twice)", "create", "any")
    assert calls_of(p, "kernel") == {f"array.{name}": 1 for name in names}
    added = next(row for row in p.rows if row.name == "array.add")
    assert (added.device, added.bytes, added.flops) == (str(device), 800, 100)
    assert added.peak_bytes_per_second > 0 and added.peak_flops_per_second > 0
    assert sum(calls_of(p, "allocation").values()) >= len(names)


def test_copies_and_library_calls_are_listed(device):
    x = xp.asarray(np.eye(80) + 1)
    with tilewright.profile() as p:
        xp.fft.fft(x)
        xp.linalg.cholesky(x)
        xp.blas.gemm(1.0, x, x)
        xp.asarray(np.ones(100), copy=True)
    rows = {row.name: row for row in p.rows}
    assert {"linalg Cholesky factor", "FFT" if device.type == "cpu" else "cuFFT"} <= set(rows)
    assert rows["BLAS gemm"].flops == 2 * 80**3
    if device.type == "cuda":
        assert (rows["copy from host"].calls, rows["copy from host"].bytes) == (1, 800)


def test_work_that_is_still_on_a_stream_is_waited_for():
    x = xp.zeros(100, dtype=xp.float32)
    with tilewright.profile() as p, streams.Stream():
        for _ in range(50):
            add_kernel[(1,)](x, 100)
    assert calls_of(p, "kernel") == {"add_kernel": 50} and p.rows[0].bytes == 50 * 800


def test_a_capture_counts_for_nothing_and_each_replay_once(device):
    x = xp.zeros(100, dtype=xp.float32)
    graph = streams.Graph()
    with tilewright.profile() as p:
        with graph.capture():
            add_kernel[(1,)](x, 100)
            add_kernel[(1,)](x, 100)
        for _ in range(3):
            graph.replay()
    graph.replay()
    assert float(x[0]) == 8
    assert calls_of(p, "graph") == {"graph": 3}
    assert calls_of(p, "kernel") == ({"add_kernel": 6} if device.type == "cpu" else {})


# ---- CUPTI and NVTX ----


def three_launches(**options):
    x = xp.zeros(100, dtype=xp.float32)
    with tilewright.profile(**options) as p:
        for _ in range(3):
            add_kernel[(1,)](x, 100)
    assert calls_of(p, "kernel") == {"add_kernel": 3} and float(x[0]) == 3
    return p


@pytest.mark.needs_stand_in
def test_cupti_times_three_launches_under_the_plain_name(tmp_path):
    p = three_launches()
    (row,) = p.rows
    assert (row.timer, row.is_simulated, p.warnings) == ("cupti", True, ())
    assert row.seconds == pytest.approx(3 * 7e-6, rel=0.01)
    assert vendor_support.figure("libcupti", "enabled") == 0
    p.save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    launches = [event for event in events if event.get("cat") == "kernel"]
    assert [event["name"] for event in launches] == ["add_kernel"] * 3
    processes = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    assert processes[launches[0]["pid"]] == "cuda:0 (simulated)"


@pytest.mark.needs_stand_in
@pytest.mark.parametrize(("mode", "warning"), [("silent", "no records"), ("busy", "refused")])
def test_without_cuptis_records_there_is_a_warning_and_event_timings(monkeypatch, mode, warning):
    monkeypatch.setenv("STAND_IN_CUPTI", mode)
    with pytest.warns(ProfileWarning, match=f"CUPTI .*{warning}.*come from events"):
        p = three_launches()
    assert p.rows[0].timer == "events" and p.rows[0].seconds > 0 and warning in p.table()
    assert vendor_support.figure("libcupti", "enabled") == 0


@pytest.mark.needs_stand_in
def test_cupti_can_be_left_alone():
    before = vendor_support.figure("libcupti", "registrations")
    assert three_launches(cupti=False).rows[0].timer == "events"
    assert vendor_support.figure("libcupti", "registrations") == before


@pytest.mark.needs_stand_in
def test_a_missing_cupti_and_a_reset_cost_only_themselves(script, tmp_path):
    code = """
        import warnings
        with warnings.catch_warnings(action="ignore"), tilewright.profile() as p:
            xp.ones(10)
            device.reset()
            xp.ones(10) + 1
        print(p.warnings, [(row.timer, row.calls) for row in p.rows if row.name == "array.add"])
    """
    printed = script(code, TILEWRIGHT_CUDA_LIBRARIES=tmp_path)
    assert printed == "('1 call went untimed, since a GPU failed or was reset',) [('events', 1)]\n"


@pytest.mark.needs_stand_in
def test_ranges_reach_nvtx_without_a_profile(script):
    code = """
        import vendor_support
        def open_characters():
            return vendor_support.figure("libnvtx3interop", "open characters")
        with tilewright.profile_range("step"):
            with tilewright.profile_range("forward"):
                print(open_characters())
            print(open_characters())
        print(open_characters())
    """
    assert script(code, NVTX_INJECTION64_PATH="a tool").split() == ["11", "4", "0"]


@pytest.mark.needs_cpu
def test_our_declarations_are_those_of_cupti_and_nvtx():
    header = "runtime/profile/cupti_api.h"
    checks = """
        #include <nvtx3/nvToolsExt.h>
        #define CONSTANT(name, value) SAME_VALUE(CUPTI_##name, TW_CUPTI_##name)
        TW_CUPTI_CONSTANTS(CONSTANT)
        #define FUNCTION(ours, theirs, parameters) SAME_TYPE(theirs, ((tw_cupti_api *)0)->ours)
        TW_CUPTI_FUNCTIONS(FUNCTION)
        #define FIELD(their_type, theirs, our_type, ours) \\
            SAME_VALUE(offsetof(their_type, theirs), offsetof(our_type, ours)) \\
            SAME_SIZE(((their_type *)0)->theirs, ((our_type *)0)->ours)
        FIELD(CUpti_Activity, kind, tw_cupti_kernel, kind)
        FIELD(CUpti_ActivityExternalCorrelation, externalKind, tw_cupti_link, tag_kind)
        FIELD(CUpti_ActivityExternalCorrelation, externalId, tw_cupti_link, tag)
        FIELD(CUpti_ActivityExternalCorrelation, correlationId, tw_cupti_link, correlation)
        SAME_TYPE(nvtxRangeStartA, ((tw_nvtx_api *)0)->start)
        SAME_TYPE(nvtxRangeEnd, ((tw_nvtx_api *)0)->end)
    """
    for release in range(4, 11):
        for theirs, ours in [("start",) * 2, ("end",) * 2, ("correlationId", "correlation")]:
            checks += f"FIELD(CUpti_ActivityKernel{release}, {theirs}, tw_cupti_kernel, {ours})\n"
    vendor_support.check_declarations("cupti.h", header, checks)
    rows = "#define ROW(ours, theirs, parameters) NAME(theirs)\nTW_CUPTI_FUNCTIONS(ROW)"
    vendor_support.check_symbols("libcupti", vendor_support.names_in(header, rows))
    vendor_support.check_symbols("libnvtx3interop", ["nvtxRangeStartA", "nvtxRangeEnd"])
