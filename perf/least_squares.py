#!/usr/bin/env python3
"""cgls on small and large dense problems, beside SciPy and OpenBLAS. Run nothing else meanwhile."""

from functools import partial

from harness import Comparison, data_file, main, peer_seconds, python_peer, startile

ITERATIONS = 20
SMALL = f"128×256, f32, {ITERATIONS} iterations"


def small(columns: int, repeats: int, *options: str) -> float:
    a, b = data_file("sensing", 256, ".npy"), data_file("measured", columns, ".npy")
    return float(1e3 * startile("cgls", a, b, "--iterations", ITERATIONS, "--repeat", repeats, *options)["seconds"])


def many() -> Comparison:
    def theirs() -> float:
        files = data_file("sensing", 256, ".npy"), data_file("measured", 1000, ".npy")
        return float(1e3 * python_peer("lsqr", *files, ITERATIONS)["seconds"])

    peer = f"a loop over lsqr of SciPy {python_peer('version')['scipy']}"
    return Comparison(f"1,000 solves, {SMALL}", peer, partial(small, 1000, 9), theirs, 10, unit="ms")


def one() -> Comparison:
    def theirs() -> float:
        return 1e3 * peer_seconds("openblas", "sgemv-40", 128, 2000)

    return Comparison("one such solve", "40 OpenBLAS sgemv calls", partial(small, 1, 2000), theirs, 1.0, unit="ms")


def stepwise() -> Comparison:
    ours, theirs = partial(small, 1, 2000), partial(small, 1, 100, "--stepwise")
    return Comparison("one such solve", "`--stepwise`: a task for each step", ours, theirs, None, unit="ms")


def large(rows: int, cols: int) -> Comparison:
    def ours() -> float:
        report = startile("cgls", f"random:{rows}x{cols}", f"random:{rows}x1", "--iterations", 30)
        return float(1e3 * report["seconds"] / 30)

    def theirs() -> float:
        return 2e3 * peer_seconds("openblas", "dgemv", 16384, 9)

    return Comparison(
        f"{rows}×{cols}, f64, one iteration", "two threaded dgemv on as many entries", ours, theirs, None, unit="ms"
    )


if __name__ == "__main__":
    main(
        __doc__,
        {
            "many": many,
            "one": one,
            "stepwise": stepwise,
            "tall": partial(large, 131072, 2048),
            "wide": partial(large, 8192, 32768),
        },
    )
