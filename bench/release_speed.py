"""Times `tilewright release check` and `contains` on a long history, against two seconds.

Run it with `python bench/release_speed.py build/bin/tilewright`.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

GOAL_SECONDS = 2.0
RUNS = 5
FILES = 2000
TAG_SPACING = 100
BRANCH = "release/9.9.x"
SETTINGS = '{"format": 1, "versions": [{"file": "version", "pattern": "{version}"}]}'
ENVIRONMENT = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def run(folder: Path, *words: str | Path, stdin: str = "") -> str:
    return subprocess.check_output(words, cwd=folder, env=ENVIRONMENT, input=stdin, text=True)


def commit(branch: str, number: int, message: str, files: dict[str, str], parent: str = "") -> str:
    """In the language of `git fast-import`."""
    lines = [
        f"commit refs/heads/{branch}",
        f"committer Bench <> {1_600_000_000 + 600 * number} +0000",
        f"data {len(message)}\n{message}",
        *([f"from {parent}"] if parent else []),
        *(f"M 644 inline {name}\ndata {len(text)}\n{text}" for name, text in files.items()),
    ]
    return "\n".join(lines) + "\n"


def change(number: int) -> tuple[str, dict[str, str]]:
    message = f"Change {number} (#{number})\n\n" + "Why this change is needed.\n" * 10
    return message, {f"folder{number % 50}/file{number % FILES}": f"{number}\n" * 100}


def make_history(folder: Path, commits: int, picks: int) -> str:
    """A trunk with a tag every so often, and a branch with its last commits. Gives the tracker."""
    run(folder, "git", "init", "--quiet", "--initial-branch=main")
    script = [commit("main", 0, "Begin", {"release.json": SETTINGS, "version": "9.9.0"})]
    for number in range(1, commits):
        script.append(commit("main", number, *change(number)))
        if number % TAG_SPACING == 0:
            script.append(f"reset refs/tags/v1.{number // TAG_SPACING}.0\nfrom refs/heads/main\n")
    run(folder, "git", "fast-import", "--quiet", stdin="".join(script))

    hashes = run(folder, "git", "rev-list", "--reverse", "main").split()
    first = commits - picks
    script, tracker = [], []
    for number in range(first, commits):
        message, files = change(number)
        message += f"\n(cherry picked from commit {hashes[number]})\n"
        parent = hashes[first - 1] if number == first else ""
        script.append(commit(BRANCH, number + picks, message, files, parent))
        tracker.append(f"Link to landed trunk PR: #{number}\nCriteria Category: critical\n")
    run(folder, "git", "fast-import", "--quiet", stdin="".join(script))
    run(folder, "git", "switch", "--quiet", "--force", BRANCH)
    return "\n".join(tracker)


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(folder: Path, words: list[str | Path], stdin: str) -> tuple[float, float]:
    """The medians of elapsed and processor time, git's included."""
    elapsed, used = [], []
    for _ in range(RUNS):
        clock, processor = time.perf_counter(), processor_seconds()
        run(folder, *words, stdin=stdin)
        elapsed.append(time.perf_counter() - clock)
        used.append(processor_seconds() - processor)
    return statistics.median(elapsed), statistics.median(used)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path, help="the tilewright executable")
    parser.add_argument("--commits", type=int, default=10_000)
    parser.add_argument("--picks", type=int, default=100)
    options = parser.parse_args()
    slowest = 0.0
    with tempfile.TemporaryDirectory() as name:
        tracker = make_history(Path(name), options.commits, options.picks)
        for words in (["check", "--tracker", "-"], ["contains", str(options.commits - 1)]):
            command = [options.command.resolve(), "release", *words]
            elapsed, used = measure(Path(name), command, tracker)
            print(f"{words[0]:<9} {elapsed:.2f} s elapsed, {used:.2f} s of processor time")
            slowest = max(slowest, elapsed)
    if slowest >= GOAL_SECONDS:
        sys.exit(f"The goal is {GOAL_SECONDS} s")


if __name__ == "__main__":
    main()
