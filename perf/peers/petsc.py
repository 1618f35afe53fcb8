"""Times PETSc's Jacobi CG, with b of ones: mpirun petsc.py MATRIX aij|sbaij REPEATS [ITERATIONS]"""

import json
import statistics
import sys
import time
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
from petsc4py import PETSc


def from_scipy(whole: Any, layout: str) -> Any:
    top, bottom = PETSc.Vec().createMPI(whole.shape[0]).getOwnershipRange()
    if layout == "sbaij":
        rows = scipy.sparse.triu(whole[top:bottom], top, "csr")
        return PETSc.Mat().createSBAIJ(whole.shape, 1, csr=(rows.indptr, rows.indices, rows.data))
    rows = whole[top:bottom]
    return PETSc.Mat().createAIJ(whole.shape, csr=(rows.indptr, rows.indices, rows.data))


def jacobi_cg(matrix: Any, iterations: int | None = None) -> Any:
    """Like Startile, it stops on the norm of the residual itself, not of the preconditioned one."""
    solver = PETSc.KSP().create()
    solver.setType("cg")
    solver.getPC().setType("jacobi")
    solver.setNormType(PETSc.KSP.NormType.UNPRECONDITIONED)
    solver.setTolerances(rtol=0 if iterations else 1e-8, atol=0, divtol=1e300, max_it=iterations or 10**6)
    solver.setOperators(matrix)
    return solver


def solve(matrix: Any, iterations: int | None) -> tuple[float, int]:
    x, b = matrix.createVecs()
    b.setArray(np.ones(b.getLocalSize()))
    solver = jacobi_cg(matrix, iterations)
    PETSc.COMM_WORLD.barrier()
    start = time.perf_counter()
    solver.solve(b, x)
    return time.perf_counter() - start, solver.getIterationNumber()


def main(path: str, layout: str, repeats: str, iterations: str | None = None) -> None:
    whole = scipy.sparse.load_npz(path) if path.endswith(".npz") else scipy.io.mmread(path).tocsr()
    matrix = from_scipy(whole, layout)
    runs = [solve(matrix, int(iterations) if iterations else None) for _ in range(1 + int(repeats))][1:]
    if PETSc.COMM_WORLD.rank == 0:
        report = {"seconds": statistics.median(seconds for seconds, _ in runs), "iterations": runs[0][1]}
        print(json.dumps(report | {"version": "{}.{}.{}".format(*PETSc.Sys.getVersion())}))


if __name__ == "__main__":
    main(*sys.argv[1:])
