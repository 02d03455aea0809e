"""Runs kernels in child processes, so that a crash or a hang is one more failure to report."""

import multiprocessing
import multiprocessing.connection
import re
import signal
from dataclasses import replace

import numpy as np

from .dtypes import RejectedError
from .kernel import Launch
from .statements import generate

PATIENCE_SECONDS = 120
SEEDS_PER_CHILD = 250


def work(check, items, pipe):
    for item in items:
        signal.alarm(PATIENCE_SECONDS)
        try:
            with np.errstate(all="ignore"):
                check(item)
            pipe.send(None)
        except Exception as error:
            pipe.send(f"{type(error).__name__}: {error}")


def describe_ending(exit_code):
    if exit_code == -signal.SIGALRM:
        return f"Timeout: not done in {PATIENCE_SECONDS} s"
    return f"Crash: exit code {exit_code}"


def outcomes(check, batches, jobs):
    """Yields each item with its failure, or with None. This process itself launches nothing."""
    context = multiprocessing.get_context("fork")
    waiting, running = [list(batch) for batch in batches], {}
    while waiting or running:
        while waiting and len(running) < jobs:
            items = waiting.pop(0)
            reader, writer = context.Pipe(duplex=False)
            child = context.Process(target=work, args=(check, items, writer), daemon=True)
            child.start()
            writer.close()
            running[reader] = child, items
        for reader in multiprocessing.connection.wait(running):
            child, items = running[reader]
            try:
                failure = reader.recv()
            except EOFError:
                child.join()
                reader.close()
                del running[reader]
                if not items:
                    continue
                failure = describe_ending(child.exitcode)
                waiting[:0] = [items[1:]] if items[1:] else []
            yield items.pop(0), failure


def run_seeds(seeds, jobs, processor):
    size = min(SEEDS_PER_CHILD, len(seeds) // jobs + 1)
    batches = [seeds[at : at + size] for at in range(0, len(seeds), size)]
    return outcomes(lambda seed: generate(seed)[1].check(processor), batches, jobs)


def failure_of(launch):
    [(_, failure)] = outcomes(Launch.check, [[launch]], 1)
    return failure


def kind_of(failure):
    """What stays the same while a failing kernel shrinks."""
    return re.sub(r"\d+|differs.*", "", failure.splitlines()[0]) if failure else None


def smaller(kernel, at):
    """Kernels without the line, or with its stand-in."""
    line = kernel.lines[at]
    end = at + 1
    while end < len(kernel.lines) and kernel.lines[end].depth > line.depth:
        end += 1
    yield kernel.without(at, end)
    if line.stand_in not in (None, line.text):
        yield kernel.without(at, end, replace(line, text=line.stand_in))


def reduce_at(kernel, at, kind):
    if kernel.lines[at].text.endswith("+= 1"):
        return kernel  # a `while` would not end
    for candidate in smaller(kernel, at):
        try:
            launch = Launch(candidate)
        except (RejectedError, NameError, SyntaxError):
            continue
        if kind_of(failure_of(launch)) == kind:
            return candidate
    return kernel


def reproducer(seed):
    """A script that shows the seed's failure with as few lines as deleting them allows."""
    with np.errstate(all="ignore"):
        kernel, launch = generate(seed)
        kind = kind_of(failure_of(launch))
        previous = None
        while kind and kernel is not previous:
            previous = kernel
            for at in reversed(range(len(kernel.lines))):
                kernel = reduce_at(kernel, at, kind)
        launch = Launch(kernel)
    outcome = "".join(f"# {line}\n" for line in (failure_of(launch) or "It passes.").splitlines())
    return launch.script() + outcome
