"""Times a Krylov method of PETSc, set-up included: mpirun petsc_general.py FOLDER METHOD SIDE [ITERATIONS]

petsc_multigrid.py has converted the folder. The preconditioner is ILU(0) on each rank's block, on that side. With a
number of iterations it is Jacobi, and the time is that of a second solve.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

from petsc4py import PETSc
from petsc_multigrid import load


def solve(folder: Path, method: str, side: str, iterations: int = 0) -> dict[str, Any]:
    matrix, x, b = load(folder, definite=False)
    solver = PETSc.KSP().create()
    solver.setType(method)
    solver.getPC().setType("jacobi" if iterations else "bjacobi")
    solver.setPCSide(getattr(PETSc.PC.Side, side.upper()))
    solver.setTolerances(rtol=0 if iterations else 1e-8, atol=0, divtol=1e300, max_it=iterations or 3000)
    solver.setOperators(matrix)
    if iterations:
        solver.solve(b, x)
    PETSc.COMM_WORLD.barrier()
    start = time.perf_counter()
    solver.solve(b, x)
    return {
        "seconds": time.perf_counter() - start,
        "iterations": solver.getIterationNumber(),
        "relative_residual": (b - matrix * x).norm() / b.norm(),
    }


if __name__ == "__main__":
    report = solve(Path(sys.argv[1]), sys.argv[2], sys.argv[3], *map(int, sys.argv[4:]))
    if PETSc.COMM_WORLD.rank == 0:
        print(json.dumps(report))
