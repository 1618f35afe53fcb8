"""The solvers of scipy.sparse.linalg, with its arguments and its (x, info)."""

import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._operands import Array, Matrix, matrix_from, numbers_from
from ._options import checked, count_from
from ._result import Result, warn
from ._runtime import current
from ._system import System

Callback = Callable[[Any], object]
# Hears of a system's iteration, from 1, and its relative residual.
Listener = Callable[[System, int, float], object]

_BREAKDOWN = -10
_BAD_INPUT = -1


def cg(
    A: Any,
    b: ArrayLike,
    x0: ArrayLike | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback | None = None,
    tol: float | None = None,
) -> tuple[Array, int]:
    """Conjugate gradients, for a symmetric or Hermitian positive definite A, as scipy.sparse.linalg.cg.

    Returns x and `info`: 0 only if the recomputed residual meets the tolerance, the number of iterations if it does
    not, and a negative number after a breakdown or bad input. M may also be a Solver, or the name of a preconditioner,
    such as "amg". callback(x) hears of each iteration. `tol` is the old name of `rtol`.

    If A proves to be unsymmetric or not positive definite, it gives a SolveWarning and goes on with another method.
    """
    return _solve(
        "cg", A, b, x0, M, _each_iterate(callback), rtol=_either(rtol, tol), atol=atol, max_iterations=maxiter
    )


def bicgstab(
    A: Any,
    b: ArrayLike,
    x0: ArrayLike | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback | None = None,
    tol: float | None = None,
) -> tuple[Array, int]:
    """BiCGStab, for any square A, as scipy.sparse.linalg.bicgstab. The arguments and `info` are those of `cg`."""
    listener = _each_iterate(callback)
    return _solve("bicgstab", A, b, x0, M, listener, rtol=_either(rtol, tol), atol=atol, max_iterations=maxiter)


def minres(
    A: Any,
    b: ArrayLike,
    x0: ArrayLike | None = None,
    *,
    rtol: float = 1e-5,
    shift: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback | None = None,
    show: bool = False,
    check: bool = False,
    tol: float | None = None,
) -> tuple[Array, int]:
    """MINRES on (A - shift * I) x = b, for a symmetric or Hermitian A, as scipy.sparse.linalg.minres.

    The tolerance is that of `cg`, which is stricter than SciPy's. `show` prints each iteration. With `check`, a matrix
    that is not symmetric raises ValueError.
    """
    iterates = _each_iterate(callback)

    def showing(system: System, iteration: int, residual: float) -> None:
        print(f"minres: iteration {iteration}, relative residual {residual:.3e}")
        if iterates:
            iterates(system, iteration, residual)

    a = _shifted(current()._together(partial(matrix_from, "A", A)), shift) if shift else A
    listener = showing if show else iterates
    return _solve("minres", a, b, x0, M, listener, check, rtol=_either(rtol, tol), max_iterations=maxiter)


def gmres(
    A: Any,
    b: ArrayLike,
    x0: ArrayLike | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback | None = None,
    callback_type: str | None = None,
    tol: float | None = None,
) -> tuple[Array, int]:
    """Restarted GMRES, for any square A, as scipy.sparse.linalg.gmres. The other arguments are those of `cg`.

    `maxiter` and a positive `info` count cycles of `restart` iterations, 20 by default. With callback_type "x", the
    callback gets x after each cycle. With "pr_norm" it gets each iteration's relative residual, which is that of your
    own system, since M is applied on the right. "legacy", the default, is the same, but `maxiter` counts iterations.
    """
    if callback_type not in (None, "x", "pr_norm", "legacy"):
        raise ValueError(f"callback_type must be 'x', 'pr_norm' or 'legacy', not {callback_type!r}")
    basis = 20 if restart is None else count_from("restart", restart, 1)
    basis = max(1, min(basis, sum(current()._gather(np.shape(b)[0] if np.ndim(b) else 1))))
    unit = 1 if callback is not None and callback_type in (None, "legacy") else basis
    limit = None if maxiter is None else min(unit * count_from("maxiter", maxiter, 0), 2**62)
    heard = 0

    def listener(system: System, iteration: int, residual: float) -> None:
        nonlocal heard
        heard = iteration
        if callback is not None and callback_type != "x":
            callback(residual)
        elif callback is not None and iteration > basis and (iteration - 1) % basis == 0:
            callback(system.solution_so_far())

    options = {"rtol": _either(rtol, tol), "atol": atol, "restart": basis, "max_iterations": limit}
    x, info = _solve("gmres", A, b, x0, M, None if callback is None else listener, False, **options)
    if callback is not None and callback_type == "x" and heard:
        callback(x.copy())
    return x, -(-info // unit) if info > 0 else info


def _either(rtol: float, tol: float | None) -> float:
    return rtol if tol is None else tol


def _each_iterate(callback: Callback | None) -> Listener | None:
    def listener(system: System, iteration: int, residual: float) -> None:
        if callback is not None:
            callback(system.solution_so_far())

    return None if callback is None else listener


def _shifted(a: Matrix, shift: float) -> Any:
    """A - shift * I, which stays a matrix if A is one."""
    from scipy.sparse import eye
    from scipy.sparse.linalg import LinearOperator

    if a.kind == "operator":
        return LinearOperator(a.value.shape, lambda x: np.ravel(a.value.matvec(x)) - shift * x, dtype=a.dtype)
    runtime = current()
    identity = eye(a.rows, a.cols, sum(runtime._gather(a.rows)[: runtime.rank]), np.float32, "csr")
    scaled = identity.astype(np.result_type(a.dtype, np.float32)) * float(shift)
    return runtime._together(a.checked) - (scaled if a.kind == "sparse" else scaled.toarray())


def _solve(
    method: str, a: Any, b: Any, x0: Any, m: Any, listener: Listener | None, insists: bool = False, **options: Any
) -> tuple[Array, int]:
    runtime = current()
    if options.get("atol") in (None, "legacy"):
        options["atol"] = 0
    given, b = runtime._together(lambda: (checked(options | {"preconditioner": m}), _vector_from(b)))
    if isinstance(x0, str):
        x0 = runtime._together(partial(_named_guess, x0, m, b))

    x, result = _attempt(a, b, x0, listener, {"preconditioner": "none", "method": method} | given)
    if result.status == "not_symmetric" and insists:
        raise ValueError(result.message)
    if result.status in ("not_symmetric", "not_positive_definite"):
        unfit, spent = result.message, result.iterations
        other = "minres" if result.status == "not_positive_definite" and m is None else "bicgstab"
        x, result = _attempt(a, b, x0, listener, {"preconditioner": "none", "method": other} | given)
        warn(f"{method} does not suit this system, so {other} took over after {spent} iterations: {unfit}")
    if result.status == "converged":
        return x, 0
    if result.status != "max_iterations":
        warn(result.message)
    if result.status in ("max_iterations", "stagnated"):
        return x, max(result.iterations, 1)
    return x, _BAD_INPUT if result.status == "not_finite" else _BREAKDOWN


def _attempt(a: Any, b: Array, x0: Any, listener: Listener | None, options: dict[str, Any]) -> tuple[Array, Result]:
    def hear(column: int, iteration: int, residual: float) -> None:
        if listener and iteration > 0:
            listener(own, iteration, residual)

    if listener:
        options["listener"] = hear
    system = System(a, options | {"will_update": False})
    own: System = weakref.proxy(system)  # a cycle would keep A's copies until the collector runs
    if system.shape[0] != system.shape[1]:
        raise ValueError(f"A must be square, not of the shape {system.shape}")
    return system.solve(b, x0)


def _vector_from(b: Any) -> Array:
    array = numbers_from("b", b)
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise ValueError(f"b must be one vector, not of the shape {array.shape}; startile.solve takes several")
    return array.reshape(-1)


def _named_guess(x0: str, m: Any, b: Array) -> Any:
    if x0 != "Mb" or isinstance(m, str):
        raise ValueError(f"x0 must be a vector, or 'Mb' beside a matrix or operator M, not {x0!r}")
    if m is None:
        return b
    given = matrix_from("M", m.aspreconditioner() if hasattr(m, "aspreconditioner") else m)
    return given.value.matvec(b) if given.kind == "operator" else given.checked() @ b
