"""Times PETSc's CG with a multigrid preconditioner, set-up included: mpirun petsc_multigrid.py FOLDER SETTING

The folder is one of meshes.py. A first run converts its files to PETSc's, so that each rank reads only its own rows.
"""

import json
import resource
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from petsc4py import PETSc

HMIS = {"coarsen_type": "HMIS", "interp_type": "ext+i", "P_max": 4}
SETTINGS: dict[str, tuple[str, dict[str, object]]] = {
    "gamg": ("gamg", {}),
    "boomeramg": ("hypre", {}),
    "boomeramg-hmis": ("hypre", HMIS),
    "boomeramg-aggressive": ("hypre", HMIS | {"agg_nl": 1}),
}


def convert(folder: Path) -> dict[str, Any]:
    import scipy.sparse

    whole = scipy.sparse.load_npz(folder / "a.npz")
    matrix = PETSc.Mat().createAIJ(whole.shape, csr=(whole.indptr, whole.indices, whole.data))
    matrix.view(PETSc.Viewer().createBinary(str(folder / "a.petsc"), "w"))
    (folder / "a.petsc.info").unlink()  # it would set the block size to 1
    return {"rows": whole.shape[0]}


def load(folder: Path, definite: bool = True) -> tuple[Any, Any, Any]:
    matrix = PETSc.Mat().create()
    points = np.load(folder / "coordinates.npy") if (folder / "coordinates.npy").exists() else None
    matrix.setType("aij")
    matrix.setBlockSize(1 if points is None else points.shape[1])
    matrix.load(PETSc.Viewer().createBinary(str(folder / "a.petsc")))
    matrix.setOption(PETSc.Mat.Option.SPD, definite)
    x, b = matrix.createVecs()
    own = slice(*b.getOwnershipRange())
    b.setArray(np.load(folder / "b.npy")[own])
    if points is not None:
        coordinates = b.duplicate()
        coordinates.setArray(points.ravel()[own])
        matrix.setNearNullSpace(PETSc.NullSpace().createRigidBody(coordinates))
    return matrix, x, b


def peak_bytes() -> float:
    """Summed over the ranks."""
    peaks = PETSc.Vec().createMPI((1, None))
    peaks.setArray([1024.0 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss])
    return float(peaks.sum())


def solve(folder: Path, setting: str) -> dict[str, Any]:
    idle = peak_bytes()
    matrix, x, b = load(folder)
    kind, options = SETTINGS[setting]
    for name, value in options.items():
        PETSc.Options()[("pc_gamg_" if kind == "gamg" else "pc_hypre_boomeramg_") + name] = value
    solver = PETSc.KSP().create()
    solver.setType("cg")
    solver.getPC().setType(kind)
    solver.setNormType(PETSc.KSP.NormType.UNPRECONDITIONED)
    solver.setTolerances(rtol=1e-8, atol=0, divtol=1e300, max_it=150)
    solver.setOperators(matrix)
    solver.setFromOptions()
    PETSc.COMM_WORLD.barrier()
    start = time.perf_counter()
    solver.setUp()
    set_up = time.perf_counter() - start
    solver.solve(b, x)
    seconds = time.perf_counter() - start
    return {
        "seconds": seconds,
        "setup_seconds": set_up,
        "iterations": solver.getIterationNumber(),
        "relative_residual": (b - matrix * x).norm() / b.norm(),
        "peak_memory_bytes": peak_bytes(),
        "idle_memory_bytes": idle,
        "version": "{}.{}.{}".format(*PETSc.Sys.getVersion()),
    }


if __name__ == "__main__":
    report = convert(Path(sys.argv[1])) if sys.argv[2] == "convert" else solve(Path(sys.argv[1]), sys.argv[2])
    if PETSc.COMM_WORLD.rank == 0:
        print(json.dumps(report))
