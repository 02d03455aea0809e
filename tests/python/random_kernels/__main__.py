import argparse
import os
import sys
import tempfile
import time

from emulation import PROCESSORS

from .kernel import TooLargeError
from .runner import reproducer, run_seeds


def run(seeds, jobs, processor):
    started, failed, too_large = time.monotonic(), [], []
    for done, (seed, failure) in enumerate(run_seeds(seeds, jobs, processor), 1):
        if failure:
            (too_large if failure.startswith(TooLargeError.__name__) else failed).append(seed)
            print(f"seed {seed}: {failure}", flush=True)
        if done % 1000 == 0 or done == len(seeds):
            seconds = time.monotonic() - started
            counts = f"{done} kernels, {len(failed)} failed, {len(too_large)} too large"
            print(f"{counts}, {seconds:.0f} s", flush=True)
    if failed:
        print(f"--show {min(failed)} prints the first as a short script")
    return bool(failed)


def main():
    parser = argparse.ArgumentParser("random_kernels", description="Check random kernels.")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--show", type=int, metavar="SEED", help="print one, shrunk if it fails")
    parser.add_argument("--emulate", choices=PROCESSORS, help="run them under qemu-user")
    options = parser.parse_args()
    if options.count < 1 or options.jobs < 1:
        parser.error("--count and --jobs must be at least 1")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TILEWRIGHT_CACHE_DIR"] = cache
        os.environ["TRITON_F32_DEFAULT"] = "ieee"  # for TILEWRIGHT_SIMULATE: results are exact
        if options.show is not None:
            print(reproducer(options.show), end="")
            return False
        seeds = range(options.first, options.first + options.count)
        return run(seeds, options.jobs, options.emulate)


sys.exit(main())
