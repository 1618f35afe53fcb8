"""A matrix with its options, and the library's solvers for it."""

import contextlib
import time
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from . import _native
from ._operands import Array, DType, Matrix, by_columns, is_sparse, matrix_from, numbers_from, working_type
from ._progress import progress_line
from ._result import Result
from ._runtime import Runtime, current, new_key, run_on

Value = TypeVar("Value")

_DENSE_METHODS = ("cholesky", "lu", "qr")
_FOR_MULTIGRID = ("coordinates", "near_null_space", "block_size")


@dataclass
class _SetUp:
    """One of the extension's solvers, and the arrays and functions that it refers to."""

    key: int
    kept: list[Any]
    seconds: float = 0


class System:
    """It sets a solver up when it needs one: for each type, and again after an error or on another runtime.

    All calls are collective. The options have passed _options.checked, and may have `damp`, `will_update=False` for
    a single solve, and a `listener` that is called with the column, the iteration and the residual.
    """

    def __init__(self, a: Any, options: dict[str, Any]) -> None:
        self.runtime = current()
        self.options = dict(options)
        self._set_ups: dict[DType, _SetUp] = {}
        self._is_busy = False
        self._m: Matrix | None = None
        weakref.finalize(self, _release, self.runtime, self._set_ups).atexit = False
        self.a, self.shape, self.dtype = self._examine(self.runtime._together(lambda: self._read(a)))

    def _read(self, a: Any) -> Matrix:
        options = self.options
        if not isinstance(options.get("preconditioner", ""), str):
            given = options.pop("preconditioner")
            self._m = matrix_from("M", given.aspreconditioner() if hasattr(given, "aspreconditioner") else given)
        matrix = self._matrix_from(a)
        has_multigrid = (
            matrix.kind == "sparse" and not self._m and options.get("preconditioner", "amg") in ("amg", "auto")
        )
        for name in options.keys() & _FOR_MULTIGRID:
            if not has_multigrid:
                raise ValueError(f"{name} is for multigrid, which needs a sparse A and the preconditioner auto or amg")
            if name != "block_size":
                options[name] = _columns_from(name, options[name])
        if matrix.kind == "operator" and options.get("preconditioner", "none") not in ("none", "auto"):
            raise ValueError(f"the preconditioner {options['preconditioner']} needs a matrix, not an operator")
        if matrix.kind == "operator" and any(map(options.get, ("check", "intercept", "damp", "factors"))):
            raise ValueError("check, intercept, damp and factors need a matrix, not an operator")
        if callable(options.get("progress")):
            options["listener"] = lambda column, iteration, residual: options["progress"](iteration, residual)
        return matrix

    def _matrix_from(self, a: Any) -> Matrix:
        matrix = matrix_from("A", a)
        if self.options.get("method") in _DENSE_METHODS or self.options.keys() & ("factors", "save_factors"):
            matrix = matrix.densified()
        if self.options.get("intercept") and matrix.kind != "operator":
            matrix = matrix_from("A", _after_ones(matrix))
        return matrix

    def _examine(self, a: Matrix) -> tuple[Matrix, tuple[int, int], DType]:
        """Returns A with its shape and type over all ranks, which must agree on the rest."""
        m, options = self._m, self.options
        plain = {name: value for name, value in options.items() if isinstance(value, (str, int, float, tuple))}
        plain.pop("progress", None)
        alike = a.kind, m and m.kind, a.kind == "operator" or a.cols, plain, options.keys() & _FOR_MULTIGRID
        own = [a.dtype, *([m.dtype] if m and m.dtype.kind == "c" else [])]
        facts = self.runtime._gather((alike, a.rows, own, "listener" in options))
        if any(other[0] != alike for other in facts):
            raise ValueError("the ranks disagree on the options, or on the kind or the columns of A")
        if any(other[3] for other in facts):
            options.setdefault("listener", lambda column, iteration, residual: None)
        rows = sum(other[1] for other in facts)

        def check_shapes() -> None:
            for part in filter(None, [a if a.kind == "operator" else None, m]):
                if part.rows != a.rows or part.cols not in ((rows, a.rows) if part.kind == "operator" else (rows,)):
                    raise ValueError(f"{part.name} must be square with {a.rows} rows, not {part.rows}x{part.cols}")

        self.runtime._together(check_shapes)
        dtype = working_type(*(dtype for other in facts for dtype in other[2]))
        return a, (rows, rows if a.kind == "operator" else a.cols), options.get("type", dtype)

    @property
    def own_unknowns(self) -> int:
        """Those of its own rows, or for a rectangular A an even share, as by numpy.array_split."""
        rows, cols = self.shape
        share, rest = divmod(cols, self.runtime.ranks)
        return self.a.rows if rows == cols else share + (self.runtime.rank < rest)

    def _check_runtime(self) -> None:
        if current() is not self.runtime and max(current().ranks, self.runtime.ranks) > 1:
            raise RuntimeError("this Solver was made for the ranks of another Runtime; make it again")

    def _drop(self, *dtypes: DType) -> None:
        """Within a job."""
        for dtype in dtypes:
            _native.release(self._set_ups[dtype].key)
            del self._set_ups[dtype]

    def _run(self, doing: str, work: Callable[[], Value], columns: int = 1) -> Value:
        self._check_runtime()

        def alone() -> Value:
            if self._is_busy:
                raise RuntimeError("a Solver cannot be used within its own operator or callback")
            try:
                self._is_busy = True
                return work()
            except BaseException:
                self._drop(*self._set_ups)  # they may have been cut short
                raise
            finally:
                self._is_busy = False

        calls_back = "listener" in self.options or any(part and part.kind == "operator" for part in (self.a, self._m))
        shows = self.options.get("progress") is True and self.runtime.rank == 0
        with progress_line(doing) if shows else contextlib.nullcontext():
            return run_on(self.runtime, alone, (self.a.is_large or columns > 64) and not calls_back)

    def _set_up(self, dtype: DType) -> _SetUp:
        """Within a job."""
        known = self._set_ups.get(dtype)
        if known and _native.has_solver(known.key):
            return known
        start = time.perf_counter()
        made = _SetUp(new_key(), self.runtime._together(lambda: self._native_arguments(dtype)))
        self._set_ups[dtype] = made
        _native.set_up(made.key, dtype.char, *made.kept)
        made.seconds = time.perf_counter() - start
        return made

    def _native_arguments(self, dtype: DType) -> list[Any]:
        is_spread = self.runtime.ranks > 1
        options: dict[str, Any] = {**self.options, "polls_signals": not is_spread}
        for name, its_type in ("coordinates", np.dtype(float)), ("near_null_space", dtype):
            if name in options:
                options[name] = by_columns(name, options[name], its_type)
        if self._m:
            options["M"] = self._m.native(dtype, is_spread)
        return [self.a.native(dtype, is_spread), options]

    def summary(self) -> dict[str, Any]:
        """Sets it up in A's own type."""
        return self._run("setting up", lambda: _native.summary(self._set_up(self.dtype).key))

    def update(self, given: Any) -> None:
        self._check_runtime()
        a, shape, dtype = self._examine(self.runtime._together(lambda: self._matrix_from(given)))
        if shape != self.shape or any(self.runtime._gather(a.rows != self.a.rows)):
            raise ValueError(f"the solver is for the shape {self.shape}, with the same rows on each rank, not {shape}")

        def work() -> None:
            start = time.perf_counter()
            can_keep = a.kind == self.a.kind != "operator" and "factors" not in self.options
            self.options.pop("factors", None)
            self.a, self.dtype = a, dtype
            self._drop(*(other for other in self._set_ups if other != dtype or not can_keep))
            kept = self._set_ups.get(dtype)
            if kept and _native.has_solver(kept.key):
                kept.kept.append(self.runtime._together(partial(a.native, dtype, self.runtime.ranks > 1)))
                _native.update(kept.key, kept.kept[-1])
                kept.kept[0] = kept.kept.pop()
            self._set_up(dtype).seconds = time.perf_counter() - start

        self._run("setting up", work)

    def solve(self, b: Any, x0: Any = None) -> tuple[Array, Result]:
        self._check_runtime()
        runtime = self.runtime
        b, x0 = runtime._together(lambda: self._vectors_from(b, x0))
        facts = runtime._gather((b.shape[1:], b.dtype if x0 is None or x0.dtype.kind != "c" else np.result_type(b, 1j)))
        if any(columns != b.shape[1:] for columns, _ in facts):
            raise ValueError("the ranks disagree on the columns of b")
        dtype = self.options.get("type") or working_type(self.dtype, *(dtype for _, dtype in facts))
        shape = (self.own_unknowns, *b.shape[1:])
        sides, x = runtime._together(lambda: (by_columns("b", b, dtype), _first_guess(x0, shape, dtype)))

        def work() -> dict[str, Any]:
            set_up = self._set_up(dtype)
            self._solving = set_up.key, dtype
            start = time.perf_counter()
            fields = _native.solve(set_up.key, sides, x)
            fields["setup_seconds"], fields["seconds"] = set_up.seconds, time.perf_counter() - start
            if "save_factors" in self.options and fields["status"] == "converged":
                _native.save_factors(set_up.key, self.options.pop("save_factors"))
            if not self.options.get("will_update", True):
                self._drop(dtype)
            return fields

        result = Result._of(self._run("solving", work, sides.shape[1]))
        return x if b.ndim == 2 else x[:, 0], result

    def _vectors_from(self, b: Any, x0: Any) -> tuple[Array, Array | None]:
        b = _columns_from("b", b)
        if len(b) != self.a.rows:
            raise ValueError(f"A has {self.a.rows} rows, but b has the shape {b.shape}")
        if x0 is None:
            return b, None
        x0, shape = _columns_from("x0", x0), (self.own_unknowns, *b.shape[1:])
        if len(x0) != shape[0] or np.prod(x0.shape[1:]) != np.prod(shape[1:]):
            raise ValueError(f"x0 must have the shape {shape}, not {x0.shape}")
        return b, x0

    def solution_so_far(self) -> Array:
        """Within the listener."""
        key, dtype = self._solving
        x = np.empty((self.own_unknowns, 1), dtype)
        _native.solution_so_far(key, x)
        return x[:, 0]

    def save_factors(self, path: bytes) -> None:
        self._run("saving", lambda: _native.save_factors(self._set_up(self.dtype).key, path))


def _release(runtime: Runtime, set_ups: dict[DType, _SetUp]) -> None:
    for set_up in set_ups.values():
        runtime._release(set_up.key, set_up.kept)


def _columns_from(name: str, value: Any) -> Array:
    array = numbers_from(name, value)
    if not 1 <= array.ndim <= 2:
        raise ValueError(f"{name} must have one or two dimensions, not the shape {array.shape}")
    return array


def _first_guess(x0: Array | None, shape: tuple[int, ...], dtype: DType) -> Array:
    x = np.zeros((*shape, 1)[:2], dtype, "F")
    if x0 is not None:
        x[...] = by_columns("x0", x0, dtype)
    return x


def _after_ones(a: Matrix) -> Any:
    ones = np.ones((a.rows, 1), a.dtype)
    if not is_sparse(a.value):
        return np.hstack([ones, a.value])
    import scipy.sparse

    return scipy.sparse.hstack([scipy.sparse.csr_matrix(ones), a.checked()], "csr")
