"""Random matmuls and attentions, compiled for each chip and simulated under every rule.

    python -m tilewright -m matrix_sweep [--chips 90,100] [--first 0] [--count 200] [--assemble]
    python -m tilewright -m matrix_sweep --scaled
    TILEWRIGHT_HOST_ON_GPU=1 python -m tilewright -m matrix_sweep --launch

Needs bench/ and tests/python/ in PYTHONPATH. A seed gives the same case on every chip, and also
varies the order in which the simulator runs warps.
"""

import argparse
import random
import warnings

import matrix_kernels
from beside_triton import assemble, ptxas_notes
from matrix_kernels import ACCESSES, DTYPES, Attention, Matmul, ScaledMatmul
from simulated_launch import OwnLaunch, intercepted
from simulator import TilewrightsSimulator, find_ptxas

CHIPS = (90, 100, 103, 121)
# Within these, every case fits every chip, and no thread has more sums than registers.
MOST_TILE_BYTES = 64 * 1024
MOST_SUMS_OF_WARP = 32 * 128


def extent(draw, tile, most_tiles, raggedness):
    """Whole tiles, or a ragged length that is or is not a multiple of 16."""
    whole = tile * draw.randint(1, most_tiles)
    return whole - draw.randrange(0, tile, raggedness) if raggedness else whole


def draw_matmul(draw, raggedness, **common):
    size = DTYPES[common["dtype"]].itemsize
    rows, columns = (draw.choice((16, 32, 64, 64, 128, 128, 128, 256)) for _ in range(2))
    depth = max(16, draw.choice((32, 64, 128, 128, 256)) // size)
    tile_bytes = max((rows + columns) * depth * size, rows * columns * 4)
    if tile_bytes > MOST_TILE_BYTES or rows * columns > MOST_SUMS_OF_WARP * common["warps"]:
        return None
    lengths = ((rows, 2), (columns, 2), (depth, 7))
    return Matmul(
        size=tuple(extent(draw, tile, most, raggedness) for tile, most in lengths),
        tile=(rows, columns, depth),
        a_transposed=draw.random() < 0.3,
        b_transposed=draw.random() < 0.5,
        **common,
    )


def draw_attention(draw, raggedness, **common):
    size = DTYPES[common["dtype"]].itemsize
    queries, keys, dim = (draw.choice((32, 64, 64, 128)) for _ in range(3))
    if (
        common["dtype"] == "i8"
        or (queries + 2 * keys) * dim * max(size, 2) > MOST_TILE_BYTES
        or queries * (keys + dim) > MOST_SUMS_OF_WARP * common["warps"]
    ):
        return None
    length = extent(draw, max(queries, keys), 4, raggedness)
    return Attention(length=length, dim=dim, tile=(queries, keys), **common)


def draw_scaled(draw, raggedness, **common):
    formats = tuple(draw.choice(("e2m1", "e2m1", "e2m1", "e4m3", "e5m2")) for _ in range(2))
    group = draw.choice((16, 32)) if formats == ("e2m1", "e2m1") else 32
    rows = draw.choice((16, 64, 128, 128, 128, 128, 256))
    columns, depth = draw.choice((16, 32, 64, 128, 128, 256)), draw.choice((32, 64, 128, 128, 256))
    if (
        common["dtype"] not in ("f16", "tf32")
        or max((rows + columns) * depth, rows * columns * 2) > MOST_TILE_BYTES
        or rows * columns > MOST_SUMS_OF_WARP * common["warps"]
    ):
        return None
    # Scales come in words only if their rows are multiples of 16 bytes.
    terms = draw.choice((extent(draw, depth, 7, raggedness and 32), 16 * group, 32 * group))
    return ScaledMatmul(
        size=(extent(draw, rows, 2, raggedness), extent(draw, columns, 2, raggedness), terms),
        tile=(rows, columns, depth),
        formats=formats,
        group=group,
        b_transposed=draw.random() < 0.7,
        has_negative_scales=group == 16 and draw.random() < 0.5,
        holds_bytes=draw.random() < 0.3,
        **common,
    )


def case_of(seed, is_scaled=False):
    draw = random.Random(seed)
    draw_case = draw_scaled if is_scaled else draw_attention if seed % 3 == 2 else draw_matmul
    case = None
    while case is None:
        case = draw_case(
            draw,
            raggedness=draw.choice((0, 16, 16, 1)),
            dtype=draw.choice(("f16", "f16", *DTYPES)),
            access=draw.choice(ACCESSES),
            warps=draw.choice((1, 2, 4, 4, 4, 8, 8, 16)),
            stages=draw.randint(1, 5),
            specialise=draw.random() < 0.3,
            ctas=draw.choice((1, 1, 1, 2)),
        )
    return case


def compile_case(case, chip, seed=0):
    """Returns the launch, and a function that checks its result once it has run."""
    inputs, launches = case.make(seed), []
    with intercepted([matrix_kernels], chip, launches.append, OwnLaunch):
        result = case.launch(*inputs)
    (launch,) = launches
    return launch, lambda: case.check(inputs, result)


def simulate(case, chip, seed=0):
    """Raises unless the case keeps every rule and gets the right answer. Returns its PTX."""
    launch, check = compile_case(case, chip, seed)
    simulator = TilewrightsSimulator()
    simulator.configure(seed=seed)
    launch.run(simulator)
    check()
    return launch.ptx


def launch_plainly(case, seed):
    """Wherever launches on host memory go. A path that fails its self-check is a failure here."""
    inputs = case.make(seed)
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        case.check(inputs, case.launch(*inputs))


def try_case(case, seed, chip, assembles):
    if chip is None:
        launch_plainly(case, seed)
        return
    ptx = simulate(case, chip, seed)
    notes = ptxas_notes(*assemble(find_ptxas(), ptx)) if assembles else "-"
    assert notes == "-", f"ptxas notes {notes}"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--chips", type=lambda text: list(map(int, text.split(","))), default=CHIPS)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=200, help="of seeds")
    parser.add_argument("--scaled", action="store_true", help="draw block-scaled matmuls")
    parser.add_argument("--assemble", action="store_true", help="ptxas must accept it, silently")
    parser.add_argument("--launch", action="store_true", help="launch instead of simulating")
    options = parser.parse_args()
    chips = [None] if options.launch else options.chips
    failures = 0
    for seed in range(options.first, options.first + options.count):
        case = case_of(seed, options.scaled)
        for chip in chips:
            try:
                try_case(case, seed, chip, options.assemble)
            except (Exception, SystemExit) as error:
                failures += 1
                where = f" on sm_{chip}" if chip else ""
                print(f"FAIL  seed {seed}{where}: {case}\n{error}\n", flush=True)
    print(f"{failures} of {options.count * len(chips)} cases failed.")
    return 1 if failures else 0


if __name__ == "__main__":
    raise SystemExit(main())
