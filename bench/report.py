"""Turns the timings that all.sh leaves in a folder into Markdown tables, and a plot there."""

import json
import statistics
import sys
from pathlib import Path

import matplotlib.pyplot as plt

PEER_NAMES = {"inductor": "torch.compile", "openblas": "OpenBLAS", "via_f32": "eager in fp32"}
PLOTTED = {"kernels": "Common kernels", "libraries": "Other projects' kernels"}


def ratio_to(result, peer):
    turns = result["turns"]
    pairs = zip(turns[peer], turns["kernel"], strict=False)
    return statistics.median(theirs / ours for theirs, ours in pairs)


def print_table(results, peer=None):
    print("| Case | Tilewright, ms | Peer | Peer, ms | Speed-up |\n|---|---|---|---|---|")
    for result in results:
        name, seconds = peer or result["best_peer"], result["seconds"]
        ratio = ratio_to(result, name)
        shown = f"{ratio:.2f}" if round(ratio, 2) >= 1 else f"**{ratio:.2f}**"
        print(
            f"| `{result['case']}` | {1e3 * seconds['kernel']:.3g} | {PEER_NAMES.get(name, name)} "
            f"| {1e3 * seconds[name]:.3g} | {shown} |"
        )
    print()


def draw(axes, title, results):
    results = sorted(results, key=lambda result: result["ratio"])
    ratios = [result["ratio"] for result in results]
    bars = axes.barh(
        [result["case"] for result in results],
        [ratio - 1 for ratio in ratios],
        left=1,
        color=["tab:blue" if ratio >= 1 else "tab:red" for ratio in ratios],
    )
    axes.bar_label(bars, [f"{ratio:.2f}" for ratio in ratios], padding=2)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(title=title, xscale="log", xlabel="Speed-up over the best peer")
    axes.set_xlim(0.1, max(14, 3 * ratios[-1]))
    axes.set_xticks([0.25, 0.5, 1, 2, 4, 8], ["1/4", "1/2", "1", "2", "4", "8"])
    axes.minorticks_off()


def main():
    folder = Path(sys.argv[1])
    results = {path.stem: json.loads(path.read_text()) for path in folder.glob("*.json")}
    print_table(results["kernels"])
    print_table(results["libraries"])
    print_table(results["matmuls"], "openblas")
    plt.rcParams["svg.fonttype"] = "none"
    figure, panels = plt.subplots(1, len(PLOTTED), figsize=(10, 5), layout="constrained")
    for axes, (name, title) in zip(panels, PLOTTED.items(), strict=True):
        draw(axes, title, results[name])
    figure.savefig(folder / "performance.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
