#!/usr/bin/env python3
"""HPCG beside its reference implementations, its transports, and the stencil example. Run nothing else meanwhile."""

import math
import statistics
from functools import partial
from typing import Any

from harness import BUILD, Comparison, Study, main, peer_seconds, run, startile, table_row

EDGE = 104
TRANSPORTS = ["starpu", "two-sided", "one-sided", "shmem"]
KERNELS = ["ddot", "waxpby", "spmv", "mg"]


def hpcg(*options: object, edge: int = EDGE, ranks: int = 2, seconds: int = 0) -> dict[str, Any]:
    """On the same global grid whatever the ranks."""
    report = startile(
        "hpcg", "--nx", 2 * edge // ranks, "--ny", edge, "--nz", edge, "--rt", seconds, *options, ranks=ranks
    )
    assert report["valid"]
    return report


def rating(*options: object, ranks: int = 2) -> float:
    return float(hpcg(*options, ranks=ranks)["gflops"])


def reference_stream() -> float:
    """GB/s of the reference set, counting only its passes over the matrices and three vectors for each."""
    total = 0.0
    for level, passes in enumerate([6, 5, 5, 2]):
        size = [2 * EDGE >> level, EDGE >> level, EDGE >> level]
        total += 50 * passes * (12 * math.prod(3 * n - 2 for n in size) + 24 * math.prod(size))
    return total / float(hpcg()["reference_seconds"]) / 1e9


def read_bandwidth() -> float:
    return 8 * 16384**2 / peer_seconds("openblas", "dgemv", 16384, 9) / 1e9


def transports(edge: int, rounds: int) -> list[str]:
    reports: dict[str, list[dict[str, Any]]] = {name: [] for name in TRANSPORTS}
    for _ in range(rounds):
        for name in TRANSPORTS:
            reports[name].append(hpcg("--halo", name, edge=edge, seconds=2))

    def cells(runs: list[dict[str, Any]]) -> list[str]:
        each = [[1e3 * r[f"{kernel}_seconds"] / r["sets"] / r["iterations"] for r in runs] for kernel in KERNELS]
        return [f"{statistics.median(column):.3g}" for column in (*each, [r["gflops"] for r in runs])]

    heading = table_row(f"2 × {edge}³, ms per iteration", "DDOT", "WAXPBY", "SpMV", "MG", "GFLOP/s")
    return [heading, table_row(*["---"] * 6), *(table_row(f"`{name}`", *cells(runs)) for name, runs in reports.items())]


def stencil(edge: int, steps: int) -> Comparison:
    centres = set()

    def milliseconds(program: str) -> float:
        report = run([BUILD / "perf" / program, edge, steps], ranks=2)
        centres.add(f"{report['centre']:.10g}")
        assert len(centres) == 1
        return float(1e3 * report["seconds"] / steps)

    ours, theirs = partial(milliseconds, "stencil_example"), partial(milliseconds, "stencil_peer")
    return Comparison(f"7-point stencil, {edge}³, one step, 2 ranks", "plain MPI", ours, theirs, 0.9, unit="ms")


def rates(work: str, peer: str, ours: Any, theirs: Any, target: float, unit: str = "GFLOP/s") -> Comparison:
    return Comparison(work, peer, ours, theirs, target, unit=unit, rates=True)


if __name__ == "__main__":
    main(
        __doc__,
        {
            "baseline": partial(
                rates,
                "the reference set, bytes read",
                "threaded dgemv reading 2 GiB",
                reference_stream,
                read_bandwidth,
                0.8,
                "GB/s",
            ),
            "rating": partial(
                rates,
                f"2 ranks × {EDGE}³",
                "`--smoother reference`",
                rating,
                partial(rating, "--smoother", "reference"),
                1.6,
            ),
            "workers": partial(
                rates, "the same grid on 1 rank with 2 workers", "2 ranks", partial(rating, ranks=1), rating, 0.85
            ),
            "memory": lambda: Comparison(
                "peak memory above idle, per equation",
                "the reference program",
                lambda: float(hpcg()["bytes_per_equation"]),
                lambda: 715,
                1,
                ceiling=True,
                unit="bytes",
            ),
            "stencil": partial(stencil, 320, 40),
            "transports": lambda: Study(partial(transports, 64)),
            "transports-small": lambda: Study(partial(transports, 16)),
        },
    )
