#!/usr/bin/env python3
"""Seconds to a verified answer with `startile solve`, beside PETSc and SciPy. Run nothing else meanwhile.

The case `collection` needs matrices of the SuiteSparse collection in $STARTILE_TEST_DATA/matrices. Its b is A·ones.
"""

import os
import statistics
import time
from functools import cache, partial
from pathlib import Path

from harness import Comparison, Study, main, python_peer, scratch, startile, table_row
from multigrid import header, system
from sparse import with_petsc

ITERATIONS = 120
LEAST_SQUARES = ("illc1033", "well1850")


def to_the_answer(folder: Path, ranks: int) -> float:
    report = startile("solve", folder / "a.npz", folder / "b.npy", ranks=ranks)
    return float(report["setup_seconds"] + report["seconds"])


def petsc_seconds(folder: Path, *setting: object) -> float:
    return float(with_petsc("petsc_general.py", 2, folder, *setting)["seconds"])


@cache
def converted(kind: str, rows: int) -> Path:
    with_petsc("petsc_multigrid.py", 1, system(kind, rows), "convert")
    return system(kind, rows)


def convection(kind: str, ranks: int) -> Comparison:
    """On the left, PETSc stops by another residual. That counts even if the true one is then ten times too large."""
    folder = converted(kind, 80**3)
    settings = [(method, side) for method in ("bcgs", "gmres") for side in ("left", "right")]
    reports = [(with_petsc("petsc_general.py", 2, folder, *setting), setting) for setting in 2 * settings]
    _, best = min((report["seconds"], setting) for report, setting in reports if report["relative_residual"] < 1e-7)
    return Comparison(
        f"{kind}, 80³, {ranks} rank{'s' * (ranks > 1)}",
        "PETSc {}, {} ILU(0)".format(*best),
        partial(to_the_answer, folder, ranks),
        partial(petsc_seconds, folder, *best),
        1.2,
    )


def gmres_iteration(ranks: int) -> Comparison:
    folder = converted("swirl", 100**3)
    options = ["--method", "gmres", "--preconditioner", "jacobi", "--iterations", ITERATIONS, "--repeat", 1]
    side = min(2 * ("left", "right"), key=lambda side: petsc_seconds(folder, "gmres", side, ITERATIONS))

    def ours() -> float:
        return float(startile("solve", folder / "a.npz", folder / "b.npy", *options, ranks=ranks)["seconds"])

    return Comparison(
        f"a GMRES(30) iteration, 100³, {ranks} rank{'s' * (ranks > 1)}",
        f"PETSc, {side} Jacobi",
        lambda: 1e3 / ITERATIONS * ours(),
        lambda: 1e3 / ITERATIONS * petsc_seconds(folder, "gmres", side, ITERATIONS),
        1.3,
        unit="ms",
    )


def indefinite(kind: str, ranks: int) -> Comparison:
    """SuperLU's other orderings are slower on these, since pivoting undoes them."""
    folder = system(kind, 250_000)
    return Comparison(
        f"{kind}, 250,000 rows, {ranks} rank{'s' * (ranks > 1)}",
        "SciPy's spsolve",
        partial(to_the_answer, folder, ranks),
        lambda: float(python_peer("spsolve", folder, "COLAMD")["seconds"]),
        2,
    )


def boundary_rows(ranks: int) -> Comparison:
    return Comparison(
        f"Poisson with cleared boundary rows, 100³, {ranks} rank{'s' * (ranks > 1)}",
        "Startile with their columns cleared too",
        partial(to_the_answer, system("boundary-rows", 100**3), ranks),
        partial(to_the_answer, system("boundary-rows-and-columns", 100**3), ranks),
        0.9,
    )


def collection(rounds: int) -> list[str]:
    lines = header("Matrix", "Method", "Set-up and solve, ms", "The whole command, s")
    for path in sorted(Path(os.environ.get("STARTILE_TEST_DATA", "."), "matrices").glob("*.mtx")):
        if path.stem.startswith(LEAST_SQUARES):
            continue
        ones, b = scratch() / "ones.csv", scratch() / "row-sums.npy"
        ones.write_text("1\n" * startile("convert", path, scratch() / "copy.npz")["rows"])
        startile("gemm", path, ones, "-o", b)
        inside, whole = [], []
        for _ in range(rounds):
            start = time.perf_counter()
            report = startile("solve", path, b)
            whole.append(time.perf_counter() - start)
            inside.append(1e3 * (report["setup_seconds"] + report["seconds"]))
        seconds = f"{statistics.median(whole):.2f}{'' if statistics.median(whole) <= 2 else ', missed'}"
        lines.append(table_row(path.stem, report["method"], f"{statistics.median(inside):.0f}", seconds))
    return lines


if __name__ == "__main__":
    by_ranks = {kind: partial(convection, kind) for kind in ("swirl", "slow-swirl", "fast-swirl")}
    by_ranks |= {"gmres": partial(gmres_iteration), "boundary": partial(boundary_rows)}
    by_ranks |= {kind: partial(indefinite, kind) for kind in ("stokes", "helmholtz", "absorbing")}
    cases = {
        name + suffix: partial(case, ranks)
        for name, case in by_ranks.items()
        for suffix, ranks in (("", 1), ("-ranks", 2))
    }
    main(__doc__, {**cases, "collection": partial(Study, collection)})
