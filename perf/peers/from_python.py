"""Times one call from Python, in a fresh process: from_python.py WORK ARGUMENT. It prints a JSON object.

The operands are NumPy's and SciPy's, so all conversions count. So does the start of Startile's runtime in `first`
alone, as the command's report leaves that out too.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.linalg


def seconds_of(call: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def started() -> Any:
    import startile

    startile.Runtime()
    return startile


def rigid_body_modes(points: Any) -> Any:
    turns = [np.cross(axis, points).ravel() for axis in np.eye(3)]
    return np.column_stack([np.tile(np.eye(3), (len(points), 1)), *turns])


def by_pyamg(setting: str, a: Any, b: Any, points: Any) -> Any:
    import pyamg

    if setting == "classical":
        levels = pyamg.ruge_stuben_solver(a)
    else:
        hints = (a, None) if points is None else (a.tobsr((3, 3)), rigid_body_modes(points))
        strength = ("symmetric", {"theta": 0.08 if setting == "aggregation-strong" else 0})
        levels = pyamg.smoothed_aggregation_solver(*hints, strength=strength)
    return scipy.sparse.linalg.cg(a, b, rtol=1e-8, M=levels.aspreconditioner(), maxiter=500)[0]


def solve(solver: str, folder: Path) -> dict[str, float]:
    a = scipy.sparse.load_npz(folder / "a.npz") if (folder / "a.npz").exists() else np.load(folder / "a.npy")
    b = np.load(folder / "b.npy")
    points = np.load(folder / "coordinates.npy") if (folder / "coordinates.npy").exists() else None
    ours = started() if solver == "startile" else __import__("pyamg")
    solvers: dict[str, Callable[[], Any]] = {
        "startile": lambda: ours.solve(a, b, coordinates=points),
        "jacobi": lambda: scipy.sparse.linalg.cg(a, b, rtol=1e-8, M=scipy.sparse.diags(1 / a.diagonal()), maxiter=3000)[
            0
        ],
    }
    found = []
    seconds = seconds_of(
        lambda: found.append(solvers[solver]() if solver in solvers else by_pyamg(solver, a, b, points))
    )
    return {"seconds": seconds, "relative_residual": float(np.linalg.norm(b - a @ found[0]) / np.linalg.norm(b))}


def matmul(library: str, order: int) -> float:
    a, b = np.random.default_rng(0).random((2, order, order))
    multiply = started().matmul if library == "startile" else np.matmul
    multiply(a, b)
    return seconds_of(lambda: multiply(a, b), 3)


def small(work: str, storage: str) -> float:
    import startile

    line = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(10, 10))
    a, b = scipy.sparse.kronsum(line, line, "csr"), np.ones(100)
    a = a.toarray() if storage == "dense" else a
    if work == "first":
        return seconds_of(lambda: startile.solve(a, b))
    solver = startile.Solver(a)
    return seconds_of(lambda: solver.solve(b), 2000)


def main(work: str, first: str, second: str = "") -> dict[str, float]:
    if work == "solve":
        return solve(first, Path(second))
    return {"seconds": matmul(first, int(second)) if work == "matmul" else small(work, first)}


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
