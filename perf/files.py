#!/usr/bin/env python3
"""Reading and writing files beside a current SciPy and NumPy. Run nothing else meanwhile."""

import time
from collections.abc import Callable
from functools import partial

from harness import Comparison, data_file, main, python_peer, scratch, startile


def converted(entries: int, field: str, order: str = "random") -> float:
    return float(startile("convert", data_file(order, entries, ".mtx"), scratch() / "out.npz")[field])


def load(order: str, description: str) -> Comparison:
    entries = 10_000_000
    path = data_file(order, entries, ".mtx")
    peer = f"SciPy {python_peer('version')['scipy']} mmread"
    ours = partial(converted, entries, "load_seconds", order)
    work = f".mtx of 10 million entries {description}, into sorted rows"
    return Comparison(work, peer, ours, lambda: float(python_peer("mmread", path)["seconds"]), 1.0)


def scaling(field: str, unit: str, each: Callable[[int], float]) -> Comparison:
    work = f".mtx, {field} per entry at 30 million entries"
    large, small = partial(each, 30_000_000), partial(each, 3_000_000)
    return Comparison(work, "the same at 3 million", large, small, 1.25, ceiling=True, unit=unit)


def nanoseconds_each(entries: int) -> float:
    return 1e9 * converted(entries, "load_seconds") / entries


def bytes_each(entries: int) -> float:
    return (converted(entries, "peak_memory_bytes") - converted(100, "peak_memory_bytes")) / entries


def whole_process() -> Comparison:
    a, b, c = data_file("dense", 4096, ".npy"), data_file("dense", 4096, ".b.npy"), scratch() / "c.npy"

    def wall(work: Callable[[], object]) -> float:
        c.unlink(missing_ok=True)
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    ours = partial(wall, partial(startile, "gemm", a, b, "-o", c))
    theirs = partial(wall, partial(python_peer, "matmul", a, b, c))
    peer = f"NumPy {python_peer('version')['numpy']}"
    return Comparison(".npy to .npy gemm 4096, f64, whole process", peer, ours, theirs, 1.3, ceiling=True)


if __name__ == "__main__":
    main(
        __doc__,
        {
            "load": partial(load, "by-columns", "column by column"),
            "load-shuffled": partial(load, "random", "in random order"),
            "linear-time": partial(scaling, "time", "ns", nanoseconds_each),
            "linear-memory": partial(scaling, "peak memory above idle", "bytes", bytes_each),
            "npy-gemm": whole_process,
        },
    )
