"""Matrix products and linear solvers on every core, GPU and MPI rank, for NumPy's arrays and SciPy's sparse matrices.

>>> import startile
>>> startile.solve([[2, 1], [1, 3]], [3, 4])
array([1., 1.])

`solve` picks a method and checks its answer, and a `Solver` keeps its set-up for many solves. `cg`, `minres`, `gmres`
and `bicgstab` stand in for SciPy's. A `Runtime` is needed only to choose ranks, workers or a trace.
"""

try:
    from . import _native  # noqa: F401
except ImportError as error:
    raise ImportError(
        f"{error}. Startile needs the MPI that it was built with: on Debian, run `apt-get install openmpi-bin`, and "
        "uninstall any MPI that pip has put into this environment"
    ) from None

from ._dense import cholesky, matmul
from ._kernels import get_prefix, kernels, load_plugin, select_kernel
from ._krylov import bicgstab, cg, gmres, minres
from ._result import Attempt, Result, SolveError, SolveWarning
from ._runtime import Runtime
from ._solver import Solver, lstsq, solve
from ._trace import Trace

__version__ = "0.1.0"

__all__ = [
    "Attempt",
    "Result",
    "Runtime",
    "SolveError",
    "SolveWarning",
    "Solver",
    "Trace",
    "bicgstab",
    "cg",
    "cholesky",
    "get_prefix",
    "gmres",
    "kernels",
    "load_plugin",
    "lstsq",
    "matmul",
    "minres",
    "select_kernel",
    "solve",
]
