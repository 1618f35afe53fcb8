"""Times examples/heat.cpp's steps with one reused KSP: mpirun petsc_heat.py aij|sbaij EDGE STEPS RATIO"""

import json
import sys
import time

import numpy as np
import scipy.sparse
from petsc import from_scipy, jacobi_cg
from petsc4py import PETSc


def main(layout: str, n: int, steps: int, ratio: float) -> None:
    line = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (n, n))
    identity, half_step = scipy.sparse.identity(n * n), ratio / 2 * scipy.sparse.kronsum(line, line)
    implicit, explicit = (from_scipy((identity + sign * half_step).tocsr(), layout) for sign in (1, -1))
    u, b = implicit.createVecs()
    at = np.arange(*u.getOwnershipRange())
    u.setArray(1.0 * ((at % n < n // 2) & (at // n < n // 3)))
    PETSc.COMM_WORLD.barrier()
    start = time.perf_counter()
    solver = jacobi_cg(implicit)
    solver.setInitialGuessNonzero(True)
    iterations = 0
    for _ in range(steps):
        explicit.mult(u, b)
        solver.solve(b, u)
        iterations += solver.getIterationNumber()
    report = {"seconds": time.perf_counter() - start, "iterations": iterations, "norm": u.norm()}
    if PETSc.COMM_WORLD.rank == 0:
        print(json.dumps(report | {"version": "{}.{}.{}".format(*PETSc.Sys.getVersion())}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4]))
