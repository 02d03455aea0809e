#!/bin/sh
# The kernels' figures in docs/performance.md, into the folder given. `make bench-all` runs it.
set -u
results=$1
mkdir -p "$results"
missed=0

speed() {
    cases=$1
    shift
    "$PYTHON" -m tilewright bench/speed.py --cases "$cases" --json "$results/$cases.json" "$@"
}

speed kernels --inductor --rounds 15 --goal 1.5 || missed=1
speed matmuls --rounds 15 --goal 0.95 || missed=1
(export PYTHONPATH="$APART-libraries" && speed libraries --inductor --goal 1.3 --floor 0) || missed=1
"$PYTHON" -m tilewright bench/derivatives.py --rounds 15 || missed=1
PYTHONPATH="$APART-triton" "$PYTHON" bench/compile_time.py cpu --goal 8 || missed=1
for chip in 90 100; do
    PYTHONPATH="$APART-triton" "$PYTHON" bench/compile_time.py ptx --goal 15 --chip $chip || missed=1
done
PYTHONPATH="$APART-triton" "$PYTHON" bench/overheads.py launch import || missed=1
"$PYTHON" bench/overheads.py scaling memory threads || missed=1
"$PYTHON" bench/checking.py || missed=1
"$PYTHON" -m tilewright bench/profiler.py || missed=1
"$PYTHON" bench/report.py "$results" || missed=1
exit $missed
