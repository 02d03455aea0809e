"""Time forward plus derived backward beside PyTorch's eager forward and backward.

    python -m tilewright derivatives.py [--only CASE ...] [--goal 0.7]

The kernels are the forward ones of kernels.py, and the timing is that of speed.py. Both sides take
the gradient of the first result with respect to the same inputs, from the same dense gradient.
The last line is the geometric mean of eager_time / our_time. A case that raises or gives a wrong
gradient scores 0. Exit status: 0 if the goal is met, 1 if not, 2 if the comparison cannot be fair.
"""

import argparse
import statistics
import time

import speed

# The inputs that training differentiates: not rope's tables, nor the labels.
TRAINED = {
    "bias_gelu": (0, 1),
    "softmax": (0,),
    "layernorm_fwd": (0, 1, 2),
    "cross_entropy": (0,),
    "rope": (0,),
    "cumsum": (0,),
    "transpose": (0,),
    "matmul_f32": (0, 1),
    "attention": (0, 1, 2),
}
ROW = "{:<14} {:>10} {:>10} {:>5} {:>7}"


def first_of(result):
    return result[0] if isinstance(result, tuple) else result


def with_backward(function, trained, gradient):
    import torch

    def both(*args):
        return torch.autograd.grad(first_of(function(*args)), [args[i] for i in trained], gradient)

    return both


def measure(case, options):
    """Prints the case's row, and returns its ratio."""
    import torch

    import tilewright

    args = case.make(options.scale)
    trained = TRAINED[case.name]
    gradient = torch.randn_like(first_of(case.eager(*args)))
    for i in trained:
        args[i].requires_grad_()
    sides = {
        "ours": with_backward(tilewright.differentiable(case.launch), trained, gradient),
        "eager": with_backward(case.eager, trained, gradient),
    }
    try:
        for got, want in zip(sides["ours"](*args), sides["eager"](*args), strict=True):
            torch.testing.assert_close(got, want, rtol=1e-4, atol=1e-5 * want.abs().max().item())
    except Exception as failure:
        reason = " ".join(str(failure).split())[:160]
        print(f"{case.name:<14} FAILED {type(failure).__name__}: {reason}", flush=True)
        return 0.0
    outside, start = speed.outside_cpu_seconds(), time.perf_counter()
    turns = speed.time_sides(sides, args, options.rounds)
    load = max(0.0, speed.outside_cpu_seconds() - outside) / (time.perf_counter() - start)
    pairs = zip(turns["eager"], turns["ours"], strict=False)
    ratio = statistics.median(eager / ours for eager, ours in pairs)
    times = (f"{1e3 * statistics.median(turns[side]):.4g}" for side in sides)
    print(ROW.format(case.name, *times, f"{load:.2f}", f"{ratio:.3g}"), flush=True)
    return ratio


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", nargs="+", choices=TRAINED, metavar="CASE")
    parser.add_argument("--scale", choices=("small", "medium", "full"), default="full")
    parser.add_argument("--goal", type=float, default=0.7, help="least geometric mean (0.7)")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--fresh-pages", action="store_true", help="leave malloc at its defaults")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    speed.prepare_process(options)
    import torch

    from kernels import CASES

    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads, scale {options.scale}")
    print(ROW.format("case", "ours ms", "eager ms", "load", "ratio"))
    ratios = {name: measure(CASES[name], options) for name in options.only or TRAINED}
    mean, worst = speed.geomean(ratios.values()), min(ratios, key=ratios.get)
    passed = mean >= options.goal and mean > 0
    print(
        f"geomean {mean:.3g} worst {ratios[worst]:.3g} ({worst}) over {len(ratios)} of "
        f"{len(TRAINED)} cases; goal {options.goal:g}: {'PASS' if passed else 'FAIL'}"
    )
    return 0 if passed else 1


if __name__ == "__main__":
    raise SystemExit(main())
