"""Time the Triton kernels in kernels.py against the fastest thing a torch user could run instead.

    python speed.py --inductor --goal 1.0 --floor 0.5     whichever `triton` is importable
    python speed.py --inductor --peers-only               the peers alone

The last line is the geometric mean of best_peer_time / kernel_time and the worst case. A kernel
that raises or gives a wrong result scores 0. Exit status: 0 if the goal and the floor are both met,
1 if not, 2 if the comparison cannot be made fairly.

Fairness:
- Every side allocates its outputs through torch, and malloc keeps freed memory (as a GPU caching
  allocator does), so page faults do not drown the kernels. --fresh-pages turns that off.
- Sides take turns, in rotating order. Before each turn the process must be idle, so no side
  competes with another's spinning workers; then an untimed call wakes the side's own workers.
- A side's time is its median round, and a ratio is the median of the rounds' own ratios: a shared
  host's speed drifts, and a best time would reward whichever side caught a lucky moment.
- "noise" is how far the median round lies above the best; "load" is the cores other processes used.
  Load slows torch's statically split loops 2x or more, which flatters a kernel: distrust load above
  0.2.
"""

import argparse
import ctypes
import ctypes.util
import importlib
import json
import math
import os
import statistics
import sys
import time

TURN_SECONDS = 0.06  # least length of one side's turn
SAMPLE_SECONDS = 1e-3  # calls shorter than this are timed in batches
SLOW_SECONDS = 1.0  # a call longer than this is timed only once


def give_up(reason):
    print(f"speed.py: {reason}", file=sys.stderr)
    raise SystemExit(2)


def prepare_process(options):
    """Must run before torch is imported."""
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    # Long enough to stay hot between calls; the default 200 ms only makes wait_until_idle slow.
    os.environ.setdefault("KMP_BLOCKTIME", "20")
    if not options.fresh_pages and sys.platform == "linux":
        m_trim_threshold, m_mmap_max = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(m_mmap_max, 0)
        libc.mallopt(m_trim_threshold, 2**31 - 1)


def prepare_inductor():
    """Inductor falls back to scalar code, silently, when its AVX2 probe cannot find libsleef."""
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    sleef = os.path.join(sys.prefix, "lib", "libsleef.so")
    if os.path.exists(sleef):
        ctypes.CDLL(sleef, mode=ctypes.RTLD_GLOBAL)
        os.environ["LD_PRELOAD"] = (
            f"{sleef} {os.environ.get('LD_PRELOAD', '')}".strip()
        )  # for the probe
    from torch._inductor.cpu_vec_isa import pick_vec_isa

    isa = pick_vec_isa()
    if not isa:
        give_up("Inductor found no vector instruction set, so it would be an unfairly slow peer")
    return str(isa)


def openblas_matmul():
    """The system OpenBLAS as a torch function. torch's own MKL can be slow on AMD."""
    import torch

    path = ctypes.util.find_library("openblas")
    if not path:
        give_up("OpenBLAS, the peer for matmul, is missing: install libopenblas0")
    sgemm = ctypes.CDLL(path, mode=getattr(os, "RTLD_DEEPBIND", 0)).cblas_sgemm
    i, f, p = ctypes.c_int, ctypes.c_float, ctypes.c_void_p
    sgemm.argtypes, sgemm.restype = [i] * 6 + [f, p, i, p, i, f, p, i], None
    row_major, no_trans = 101, 111

    def matmul(a, b):
        (m, k), n = a.shape, b.shape[1]
        c = torch.empty(m, n)
        sgemm(
            row_major,
            no_trans,
            no_trans,
            m,
            n,
            k,
            1,
            a.data_ptr(),
            k,
            b.data_ptr(),
            n,
            0,
            c.data_ptr(),
            n,
        )
        return c

    return matmul


def peers_of(case, options):
    import torch

    peers = {"eager": case.eager, **case.alternatives}
    if options.inductor:
        torch._dynamo.reset()
        source = case.alternatives.get("via_f32", case.eager)
        peers["inductor"] = torch.compile(
            lambda *args: source(*args), dynamic=False, fullgraph=True
        )
    if case.name.startswith("matmul"):
        blas = openblas_matmul()
        peers["openblas"] = lambda a, b: blas(a.float(), b.float()).to(a.dtype)
    return peers


def wait_until_idle(limit=2.0):
    deadline = time.perf_counter() + limit
    while time.perf_counter() < deadline:
        before = time.process_time()
        time.sleep(0.012)
        if time.process_time() - before < 0.001:
            return
    give_up(
        "worker threads are still spinning after 2 s (OMP_WAIT_POLICY=active?), "
        "which slows the other side"
    )


def outside_cpu_seconds():
    """CPU time used so far by all but this process, including time stolen by the hypervisor."""
    try:
        with open("/proc/stat") as file:
            user, nice, system, _, _, irq, softirq, steal = map(int, file.readline().split()[1:9])
    except OSError:
        return 0.0
    return (user + nice + system + irq + softirq + steal) / os.sysconf(
        "SC_CLK_TCK"
    ) - time.process_time()


def seconds_per_call(fn, args, calls=1):
    start = time.perf_counter()
    for _ in range(calls):
        fn(*args)
    return (time.perf_counter() - start) / calls


def one_turn(fn, args):
    wait_until_idle()
    first = seconds_per_call(fn, args)
    if first > SLOW_SECONDS:
        return first
    calls = 1
    while first < SAMPLE_SECONDS and seconds_per_call(fn, args, calls) * calls < SAMPLE_SECONDS:
        calls *= 2
    samples = []
    while len(samples) < 3 or sum(samples) * calls < TURN_SECONDS:
        samples.append(seconds_per_call(fn, args, calls))
    return statistics.median(samples)


def time_sides(sides, args, rounds):
    turns = {name: [] for name in sides}
    order = list(sides)
    for _ in range(rounds):
        for name in order:
            if not turns[name] or turns[name][0] <= SLOW_SECONDS:
                turns[name].append(one_turn(sides[name], args))
        order.append(order.pop(0))
    return turns


def measure(case, options):
    args = case.make(options.scale)
    want = case.reference(args)
    sides, error = peers_of(case, options), None
    for fn in sides.values():
        got = fn(*args)
        if case.name != "dropout":  # the peers draw different random numbers
            case.check(got, want)
    peers = list(sides)
    if not options.peers_only:
        try:
            # A recycled output buffer may hold a peer's answer, so check on new inputs.
            fresh = case.make(options.scale, seed=1)
            case.check(case.launch(*fresh), case.reference(fresh))
            sides["kernel"] = case.launch
        except Exception as failure:
            error = f"{type(failure).__name__}: {' '.join(str(failure).split())[:160]}"
    outside, start = outside_cpu_seconds(), time.perf_counter()
    turns = time_sides(sides, args, options.rounds)
    load = max(0.0, outside_cpu_seconds() - outside) / (time.perf_counter() - start)
    seconds = {name: statistics.median(values) for name, values in turns.items()}
    best = min(peers, key=seconds.get)
    amount, unit = case.work(*case.shapes[options.scale])
    return {
        "case": case.name,
        "seconds": seconds,
        "turns": turns,
        "best_peer": best,
        "error": error,
        "load": load,
        "peer_rate": amount / seconds[best] / 1e9,
        "rate_unit": f"G{unit}/s",
        "noise": max(seconds[n] / min(turns[n]) - 1 for n in (best, "kernel") if n in turns),
        "ratio": statistics.median(
            peer / ours for peer, ours in zip(turns[best], turns["kernel"], strict=False)
        )
        if "kernel" in turns
        else 0.0,
    }


ROW = "{:<14} {:>10} {:>10} {:>10} {:>10}  {:<9} {:>14} {:>6} {:>5} {:>9}"


def print_row(result, options):
    ms = {
        name: f"{1e3 * value:.4g}" if value < 10 else f"{1e3 * value:.0f}"
        for name, value in result["seconds"].items()
    }
    other = min(
        (ms[name] for name in ms if name not in ("kernel", "eager", "inductor")),
        key=float,
        default="-",
    )
    print(
        ROW.format(
            result["case"],
            ms.get("kernel", "-"),
            ms["eager"],
            ms.get("inductor", "-"),
            other,
            result["best_peer"],
            f"{result['peer_rate']:.1f} {result['rate_unit']}",
            f"{result['noise']:.0%}",
            f"{result['load']:.2f}",
            "-" if options.peers_only else f"{result['ratio']:.3g}",
        ),
        *([f"FAILED {result['error']}"] if result["error"] else []),
        flush=True,
    )


def geomean(values):
    return math.exp(statistics.fmean(map(math.log, values))) if min(values) > 0 else 0.0


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--cases",
        default="kernels",
        metavar="MODULE",
        help="module that defines CASES (default kernels)",
    )
    parser.add_argument("--only", nargs="+", metavar="CASE", help="run only these cases")
    parser.add_argument("--scale", choices=("small", "medium", "full"), default="full")
    parser.add_argument("--inductor", action="store_true", help="add torch.compile as a peer")
    parser.add_argument("--peers-only", action="store_true", help="do not run the Triton kernels")
    parser.add_argument(
        "--goal", type=float, default=1.0, help="least geometric mean (default 1.0)"
    )
    parser.add_argument("--floor", type=float, default=0.5, help="least single ratio (default 0.5)")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--fresh-pages", action="store_true", help="leave malloc at its defaults")
    parser.add_argument("--json", metavar="FILE", help="also write every timing here")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    prepare_process(options)
    import torch
    import triton

    CASES = importlib.import_module(options.cases).CASES
    if unknown := set(options.only or ()) - set(CASES):
        parser.error(f"unknown case {', '.join(sorted(unknown))}; choose from {', '.join(CASES)}")
    isa = prepare_inductor() if options.inductor else "off"

    print(f"triton {getattr(triton, '__version__', '?')} from {os.path.dirname(triton.__file__)}")
    print(
        f"torch {torch.__version__}, {torch.get_num_threads()} threads, "
        f"inductor {isa}, scale {options.scale}"
    )
    print(
        ROW.format(
            "case",
            "kernel ms",
            "eager ms",
            "inductor",
            "other",
            "best peer",
            "its rate",
            "noise",
            "load",
            "ratio",
        )
    )
    results = []
    for name in options.only or CASES:
        results.append(measure(CASES[name], options))
        print_row(results[-1], options)
    if options.json:
        with open(options.json, "w") as file:
            json.dump(results, file, indent=1)

    if busy := [r["case"] for r in results if r["load"] > 0.2 or r["noise"] > 1]:
        print(f"warning: the machine was disturbed during {', '.join(busy)}; run those again")
    if options.peers_only:
        mean_ms = 1e3 * geomean([r["seconds"][r["best_peer"]] for r in results])
        print(f"peers only: geomean best peer time {mean_ms:.4g} ms over {len(results)} cases")
        return 0
    mean, worst = geomean([r["ratio"] for r in results]), min(results, key=lambda r: r["ratio"])
    passed = (
        mean >= options.goal
        and worst["ratio"] >= options.floor
        and not any(r["error"] for r in results)
    )
    print(
        f"geomean {mean:.3g} worst {worst['ratio']:.3g} ({worst['case']}) "
        f"over {len(results)} of {len(CASES)} cases; "
        f"goal {options.goal:g} floor {options.floor:g}: {'PASS' if passed else 'FAIL'}"
    )
    return 0 if passed else 1


if __name__ == "__main__":
    raise SystemExit(main())
