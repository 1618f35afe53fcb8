"""Solving any system."""

import math
import os
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._operands import Array, DType, is_sparse, numbers_from, working_type
from ._options import FileName, checked, path_from, size_from
from ._result import Result, SolveError, raise_or_warn
from ._runtime import current
from ._system import System

# After these, x is no more than the first guess.
_REFUSALS = ("not_symmetric", "not_positive_definite", "not_finite")


def solve(A: Any, b: ArrayLike, *, x0: ArrayLike | None = None, **options: Any) -> Array:
    """The x for which A @ x = b, checked by its residual. A rectangular A gets least squares.

    A is dense, sparse, or a LinearOperator. Each column of b gives one of x. The options are the command's:

    method: "auto", "cg", "minres", "gmres", "bicgstab", "cgls", "cholesky", "lu", "qr" or "direct".
    preconditioner: "auto", "none", "jacobi", "sgs", "ic0", "ilu0" or "amg"; or an approximate inverse of A, as a
        matrix, a LinearOperator or a Solver.
    rtol, atol: success means norm(b - A @ x) <= max(rtol * norm(b), atol). The default rtol is 1e-8, or 1e-5 in single
        precision.
    max_iterations, restart, reorder, variant, mixed_precision: for the iteration.
    coordinates, block_size, near_null_space: for multigrid. `coordinates` has a row for each node of the mesh.
    progress: True for a line on standard error, or a function to call with each iteration and its residual.
    check, history, checkpoint, checkpoint_every, factors, save_factors, intercept, iterations, type, tile, grid: as in
        the manual.

    Raises SolveError if it finds no answer, and gives a SolveWarning if the answer is in doubt. For the details of a
    success, use a Solver.
    """
    return _solve_once(A, b, x0, current()._together(lambda: checked(options)))


def lstsq(A: Any, b: ArrayLike, damp: float = 0, *, x0: ArrayLike | None = None, **options: Any) -> Array:
    """The shortest x that minimises norm(A @ x - b)**2 + damp**2 * norm(x)**2, for a matrix of any shape and rank.

    A dense A without damping is factored. Otherwise it iterates until the residual of the normal equations meets the
    tolerance. The options and failures are those of `solve`.
    """
    runtime = current()
    given, damp = runtime._together(lambda: (checked(options), size_from("damp", damp)))
    if damp > 0 and (given.get("method", "cgls") not in ("cgls", "auto") or "preconditioner" in given):
        raise ValueError("a damped fit is by the method cgls, which takes no preconditioner")
    if given.get("method", "auto") == "auto":
        given["method"] = "cgls" if damp > 0 or is_sparse(A) or hasattr(A, "matvec") else "auto"
    return _solve_once(A, b, x0, given | {"damp": damp}, is_fit=True)


def _solve_once(a: Any, b: Any, x0: Any, options: dict[str, Any], is_fit: bool = False) -> Array:
    b = current()._together(lambda: numbers_from("b", b))
    columns = max(b.shape[1], 1) if b.ndim == 2 else 1
    system = System(a, {"right_hand_sides": columns, "will_update": False} | options)
    if is_fit and system.options["method"] == "auto" and system.shape[0] == system.shape[1]:
        system.options["method"] = "qr"
    return _verified(system, *system.solve(b, x0))


def _verified(system: System, x: Array, result: Result) -> Array:
    if "history" in system.options:
        path = os.fsdecode(system.options["history"])
        system.runtime._together(lambda: _save_history(result, path) if system.runtime.rank == 0 else None)
    raise_or_warn(result, None if result.status in _REFUSALS else x)
    return x


def _save_history(result: Result, path: str) -> None:
    """As the command does: whole or not at all, and with columns that count from 1."""
    with TemporaryDirectory(dir=os.path.dirname(path) or ".") as folder:
        with open(os.path.join(folder, "history"), "w", encoding="ascii") as file:
            file.write("column,iteration,relative_residual\n")
            file.writelines(f"{column + 1},{step},{residual}\n" for column, step, residual in result.history.tolist())
        os.replace(file.name, path)


class Solver:
    """Solves A @ x = b for one b after another. It examines A and builds the preconditioner or the factors once.

    The options are those of `solve`, and `right_hand_sides` says how many columns you expect in all. It refers to A:
    after changing that, call `update`. `result` says how the last solve went, and is None before the first.
    """

    def __init__(self, A: Any, **options: Any) -> None:
        given = current()._together(lambda: checked(options))
        if "checkpoint" in given:
            raise TypeError("a checkpoint is of one solve, so give it to startile.solve")
        self.result: Result | None = None
        self._system = System(A, given)
        self._system.summary()

    @property
    def shape(self) -> tuple[int, int]:
        """Of A, over all ranks."""
        return self._system.shape

    @property
    def dtype(self) -> DType:
        """What A is held in. A right-hand side of a wider type makes it set up again, in that type too."""
        return self._system.dtype

    def solve(self, b: ArrayLike, x0: ArrayLike | None = None) -> Array:
        """Returns x, starting from x0 or else from zeros. Raises SolveError if it finds no answer."""
        x, result = self._system.solve(b, x0)
        self.result = result
        return _verified(self._system, x, result)

    def update(self, A: Any) -> None:
        """Takes another A of the same shape. For the same pattern, it keeps the ordering and much of multigrid."""
        self._system.update(A)

    def slogdet(self) -> tuple[complex, float]:
        """The sign of A's determinant and the logarithm of its magnitude; 0 and -inf if A is singular to rounding.

        Unless the solver has factors in A's own precision, it factors A for this.
        """
        system = self._system
        if system.a.kind == "operator" or self.shape[0] != self.shape[1]:
            raise np.linalg.LinAlgError("a determinant needs a square matrix")
        if self.shape[0] == 0:
            return 1.0, 0.0
        facts = system.summary()
        if facts["log_determinant"] is None:
            method = "direct" if system.a.kind == "sparse" else "lu"
            exact = System(system.a.value, {"method": method, "type": system.dtype})
            facts = exact.summary()
            if facts["log_determinant"] is None:
                _, result = exact.solve(np.zeros(system.a.rows, system.dtype))
                if result.status == "not_finite":
                    raise SolveError(result, None)
                return 0.0, -math.inf
        sign = facts["determinant_sign"]
        return sign if system.dtype.kind == "c" else sign.real, facts["log_determinant"]

    def logdet(self) -> float:
        """The natural logarithm of the magnitude of A's determinant, as from `slogdet`."""
        return self.slogdet()[1]

    def aspreconditioner(self) -> Any:
        """A LinearOperator that solves with A, as the M of SciPy's solvers or of Startile's.

        Each product is a whole solve to this solver's tolerance; one that falls short gives its best x. It pays when
        A is close to the matrix that you solve with, or is a block of it.
        """
        from scipy.sparse.linalg import LinearOperator

        def inverse(system: System, r: Any) -> Array:
            r = numbers_from("the vector", r)
            own = np.result_type(system.dtype, np.complex64) if r.dtype.kind == "c" else system.dtype
            x, result = system.solve(r.astype(own, copy=False))
            if result.status in _REFUSALS:
                raise SolveError(result, None)
            return x.astype(working_type(r.dtype, own), copy=False)

        def of_adjoint(r: Any) -> Array:
            system = self._system
            if system.a.kind == "operator" or system.runtime.ranks > 1:
                raise NotImplementedError("the adjoint needs a whole matrix on one rank")
            if not adjoints or adjoints[0] is not system.a:
                adjoints[:] = system.a, System(system.a.checked().conj().T, {"rtol": system.options.get("rtol", 1e-8)})
            return inverse(adjoints[1], r)

        adjoints: list[Any] = []
        forward = partial(inverse, self._system)
        shape = self._system.own_unknowns, self._system.a.rows
        return LinearOperator(shape, matvec=forward, matmat=forward, rmatvec=of_adjoint, dtype=self.dtype)

    def save_factors(self, path: FileName) -> None:
        """Writes the factors of a dense A, for the option `factors` here or in the command."""
        self._system.save_factors(path_from("path", path))

    def __repr__(self) -> str:
        return f"<Solver for a {self._system.a.kind} A of {self.shape[0]}x{self.shape[1]}, in {self.dtype}>"

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a Solver cannot be pickled or copied; make another from A")
