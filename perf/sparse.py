#!/usr/bin/env python3
"""Sparse CG with Jacobi beside PETSc's. Run nothing else meanwhile.

The bcsstk cases need those matrices of the SuiteSparse collection in $STARTILE_TEST_DATA/matrices.
"""

import os
import subprocess
from functools import cache, partial
from pathlib import Path
from typing import Any

from harness import BUILD, ROOT, Comparison, data_file, main, peer_seconds, run, startile

ITERATIONS = 200
LARGE = {"stencil": (100, "27-point matrix, 100³ rows"), "geometric": (10**6, "random geometric graph, a million rows")}


def with_petsc(script: str, ranks: int, *arguments: object) -> dict[str, Any]:
    """Its malloc gets huge pages, as Startile's arrays do."""
    module = sorted(Path("/usr/lib/petscdir").glob("*/*-real/lib/python3/dist-packages"))[-1]
    settings = [f"PYTHONPATH={module}", "OPENBLAS_NUM_THREADS=1", "GLIBC_TUNABLES=glibc.malloc.hugetlb=1"]
    return run(["env", *settings, "/usr/bin/python3", "-B", ROOT / "perf/peers" / script, *arguments], ranks)


def petsc(path: Path, layout: str, ranks: int, *arguments: int) -> dict[str, Any]:
    return with_petsc("petsc.py", ranks, path, layout, *arguments)


@cache
def best_petsc(path: Path, rank_counts: tuple[int, ...], *arguments: int) -> tuple[str, int, str]:
    """The fastest layout and rank count, by the better of two runs each, and their description."""
    subprocess.run([ROOT / "scripts" / "install-packages", "peers"], check=True)
    settings = 2 * [(layout, ranks) for layout in ("aij", "sbaij") for ranks in rank_counts]
    reports = [(petsc(path, *setting, *arguments), *setting) for setting in settings]
    report, layout, ranks = min(reports, key=lambda entry: float(entry[0]["seconds"]))
    return layout, ranks, f"PETSc {report['version']}, {layout.upper()}, {ranks} rank{'s' * (ranks > 1)}"


def iterate(kind: str, ranks: int) -> dict[str, Any]:
    path = data_file(kind, LARGE[kind][0], ".npz")
    return startile("cg", path, "--iterations", ITERATIONS, "--repeat", 1, ranks=ranks)


def per_iteration(kind: str, ranks: int, target: float) -> Comparison:
    path = data_file(kind, LARGE[kind][0], ".npz")
    layout, _, peer = best_petsc(path, (2,), 1, ITERATIONS)

    def milliseconds(report: dict[str, Any]) -> float:
        return float(1e3 * report["seconds"] / report["iterations"])

    return Comparison(
        f"{LARGE[kind][1]}, one iteration, {ranks} rank{'s' * (ranks > 1)}",
        peer,
        lambda: milliseconds(iterate(kind, ranks)),
        lambda: milliseconds(petsc(path, layout, 2, 1, ITERATIONS)),
        target,
        unit="ms",
    )


def to_solution(name: str) -> Comparison:
    path = Path(os.environ.get("STARTILE_TEST_DATA", "."), "matrices", f"{name}.mtx")
    if not path.exists():
        raise SystemExit(f"{path} is missing; see --help")
    layout, ranks, peer = best_petsc(path, (1, 2), 9)

    def ours() -> float:
        report = startile("cg", path, "--repeat", 9)
        return float(1e3 * (report["setup_seconds"] + report["seconds"]))

    def theirs() -> float:
        return float(1e3 * petsc(path, layout, ranks, 9)["seconds"])

    return Comparison(f"{name}, set-up and solve, 1 rank", peer, ours, theirs, 0.9, unit="ms")


def set_up(kind: str) -> Comparison:
    def ours() -> float:
        report = iterate(kind, 1)
        return float(report["setup_seconds"] / report["seconds"] * ITERATIONS)

    return Comparison(f"{LARGE[kind][1]}, set-up", "the goal", ours, lambda: 30, 1, ceiling=True, unit="iterations")


def bandwidth(kind: str) -> Comparison:
    def ours() -> float:
        return float(iterate(kind, 1)["bytes_per_second"] / 1e9)

    def theirs() -> float:
        return 8 * 16384**2 / peer_seconds("openblas", "dgemv", 16384, 5) / 1e9

    peer = "threaded dgemv reading 2 GiB"
    return Comparison(f"{LARGE[kind][1]}, bytes moved", peer, ours, theirs, None, ceiling=True, unit="GB/s")


def heat(edge: int, ranks: int) -> Comparison:
    subprocess.run([ROOT / "scripts" / "install-packages", "peers"], check=True)
    problem = (edge, 200, 2)
    reports = [(with_petsc("petsc_heat.py", 2, layout, *problem), layout) for layout in ("aij", "sbaij")]
    expected, layout = min(reports, key=lambda entry: float(entry[0]["seconds"]))

    def ours() -> float:
        report = run([BUILD / "perf" / "heat_example", *problem], ranks)
        if abs(report["norm"] / expected["norm"] - 1) > 1e-6:
            raise SystemExit(f"the answers differ: {report} against {expected}")
        return float(report["seconds"])

    return Comparison(
        f"200 heat steps, {edge}² rows, {ranks} rank{'s' * (ranks > 1)}",
        f"PETSc {expected['version']}, {layout.upper()}, 2 ranks, one KSP",
        ours,
        lambda: float(with_petsc("petsc_heat.py", 2, layout, *problem)["seconds"]),
        1.3,
    )


def solved_again(ranks: int) -> Comparison:
    def milliseconds(step: str) -> float:
        return float(1e3 * run([BUILD / "perf" / "solved_again", data_file("stencil", 100, ".npz")], ranks)[step])

    work = f"{LARGE['stencil'][1]}, a solve whose x is right, {ranks} rank{'s' * (ranks > 1)}"
    ours, theirs = partial(milliseconds, "solve"), partial(milliseconds, "product")
    return Comparison(work, "one `multiply`", ours, theirs, 4, ceiling=True, unit="ms")


if __name__ == "__main__":
    main(
        __doc__,
        {
            "stencil": partial(per_iteration, "stencil", 1, 1.3),
            "stencil-ranks": partial(per_iteration, "stencil", 2, 1.2),
            "geometric": partial(per_iteration, "geometric", 1, 1.1),
            "geometric-ranks": partial(per_iteration, "geometric", 2, 1.1),
            "heat": partial(heat, 512, 1),
            "heat-ranks": partial(heat, 512, 2),
            "solved-again": partial(solved_again, 1),
            "solved-again-ranks": partial(solved_again, 2),
            "bcsstk14": partial(to_solution, "bcsstk14"),
            "bcsstk18": partial(to_solution, "bcsstk18"),
            **{f"{kind}-set-up": partial(set_up, kind) for kind in LARGE},
            **{f"{kind}-bandwidth": partial(bandwidth, kind) for kind in LARGE},
        },
    )
