#!/usr/bin/env python3
"""An unchanged ScaLAPACK program on two ranks, with and without the drop-in. A first call includes our start."""

import itertools
import statistics
from collections.abc import Callable
from functools import partial

from harness import BUILD, Comparison, Study, main, run, table_row

Call = tuple[str, int, int, int]  # a routine of peers/scalapack.cpp, with m, n and k
BLOCK = 64
LARGE: dict[str, tuple[Call, float]] = {
    "gemm": (("pdgemm", 4096, 4096, 4096), 1.4),
    "potrf": (("pdpotrf-L", 8192, 8192, 8192), 1.1),
    "getrf": (("pdgetrf", 6144, 6144, 6144), 1.2),
    "deep": (("pdgemm-T", 512, 512, 200000), 1.4),
}


def measure(*arguments: object, ours: bool, takes_all: bool = False) -> dict[str, float]:
    variables = [f"LD_PRELOAD={BUILD / 'libstartile_scalapack.so'}"] if ours else []
    variables += ["STARTILE_SCALAPACK_MIN_SIZE=0"] if takes_all else []
    return run(["env", *variables, BUILD / "perf" / "scalapack_peer", *arguments], ranks=2)


def seconds(call: Call, block: int, grid_rows: int, *timing: object, ours: bool = False) -> float:
    return measure(*call, block, grid_rows, *timing, ours=ours)["seconds"]


def name_of(call: Call) -> str:
    routine, m, n, k = call
    return f"{routine} {m}" if m == k else f"{routine} {m}×{n}, k = {k}"


def at_block_64(call: Call, target: float, grid_rows: int, is_first: bool) -> Comparison:
    time = partial(seconds, call, BLOCK, grid_rows, *((1, "cold") if is_first else (1,)))
    work = f"{name_of(call)}, grid {grid_rows}x{2 // grid_rows}, {'first' if is_first else 'second'} call"
    return Comparison(work, "ScaLAPACK", partial(time, ours=True), time, target if is_first else None)


def at_best_block(call: Call) -> Comparison:
    """The drop-in gets the same setting, since the program is the same."""
    settings = itertools.product((32, 64, 128, 256, 512), (1, 2))
    block, rows = min(settings, key=lambda setting: seconds(call, *setting, 1, "cold"))
    time = partial(seconds, call, block, rows, 1, "cold")
    peer = f"best of 10 settings: block {block}, grid {rows}x{2 // rows}"
    return Comparison(f"{name_of(call)}, first call", peer, partial(time, ours=True), time, None)


def at_round_size(call: Call) -> Comparison:
    """Whose columns do not compete for sets of the cache. The call is taken, whatever the defaults say."""
    routine, n = call[0], call[1] // 1000 * 1000

    def time(ours: bool) -> float:
        return measure(routine, n, n, n, BLOCK, 1, 1, ours=ours, takes_all=True)["seconds"]

    return Comparison(
        f"{routine} {n}, grid 1x2, second call", "ScaLAPACK", partial(time, True), partial(time, False), None
    )


def by_size(rounds: int) -> list[str]:
    """The sum of as many calls as take about a second, from the first."""
    sizes = 16, 32, 64, 256, 1024, 2000, 3072, 4096, 5000
    lines = [table_row("Order", *map(str, sizes)), table_row(*["---"] * (len(sizes) + 1))]
    for routine in "pdgemm", "pdsyrk", "pdtrsm", "pdpotrf-L", "pdgetrf":
        ratios = []
        for n in sizes:
            time = partial(seconds, (routine, n, n, n), BLOCK, 1, max(2, min(50_000, 30_000_000_000 // n**3)), "cold")
            ratios.append(statistics.median(time() / time(ours=True) for _ in range(rounds)))
        lines.append(table_row(routine, *(f"{ratio:.2f}" for ratio in ratios)))
    return lines


def memory(call: Call, entries: int) -> Comparison:
    """The growth of the first rank's peak over ScaLAPACK's, without what the smallest call that is taken adds."""

    def peak(of: Call, ours: bool) -> float:
        return measure(*of, BLOCK, 1, 1, "cold", ours=ours, takes_all=True)["peak_mib"]

    def extra() -> float:
        small = call[0], 16, 16, 16
        return peak(call, True) - peak(small, True) - (peak(call, False) - peak(small, False))

    share = entries * 8 / 2 / 2**20
    return Comparison(
        f"{name_of(call)}, extra memory", "its share of the operands", extra, lambda: share, 1, True, "MiB"
    )


if __name__ == "__main__":
    cases: dict[str, Callable[[], Comparison | Study]] = {}
    for name, (large, target) in LARGE.items():
        _, m, n, k = large
        cases[name] = partial(at_block_64, large, target, 1, True)
        cases[f"{name}-2x1"] = partial(at_block_64, large, target, 2, True)
        cases[f"{name}-again"] = partial(at_block_64, large, target, 1, False)
        if m == k:
            cases[f"{name}-round"] = partial(at_round_size, large)
        cases[f"{name}-best"] = partial(at_best_block, large)
        cases[f"{name}-memory"] = partial(memory, large, m * n + (k * (m + n) if "gemm" in large[0] else 0))
    main(__doc__, cases | {"sizes": lambda: Study(by_size)})
