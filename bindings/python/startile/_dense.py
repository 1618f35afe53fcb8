"""Products, and the Cholesky factor."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._operands import Array, DType, Matrix, array_from, is_sparse, matrix_from, numbers_from, working_type
from ._result import Result, raise_or_warn
from ._runtime import Runtime, current, run_on

# Beyond so many multiplications, a product takes more than a moment.
_LONG_PRODUCT = 1e9


def matmul(a: Any, b: Any, out: Array | None = None) -> Any:
    """The product a @ b, as numpy.matmul gives it for one and two dimensions. A sparse factor is not made dense.

    Integers are multiplied exactly. Where double precision cannot do that, and for long doubles, objects or two sparse
    factors, NumPy or SciPy does the work. With a communicator, each rank passes its own rows of a and of b, and gets
    the rows of the product that go with its rows of a.
    """
    runtime = current()
    if runtime.ranks == 1 and is_sparse(b) and len(b.shape) == 2:
        right = matrix_from("b", b).checked()
        product = matrix_from("a", a).checked() @ right if is_sparse(a) else matmul(right.T, array_from("a", a).T).T
        if out is None:
            return product
        _check_out(out, product.shape, product.dtype)
        out[...] = array_from("out", product)
        return out

    left, right, shape = runtime._together(lambda: _factors(a, b, runtime))
    facts = runtime._gather((left.kind, left.cols, right.shape, left.dtype, right.dtype))
    inner = sum(own[2][0] for own in facts)
    if any((kind, cols, size[1]) != (left.kind, inner, right.shape[1]) for kind, cols, size, *_ in facts):
        raise ValueError(f"cannot multiply: a has {left.cols} columns, and b has {inner} rows{_on_ranks(runtime)}")
    dtype = np.result_type(*(dtype for own in facts for dtype in own[3:]))
    runtime._together(lambda: None if out is None else _check_out(out, shape, dtype))

    working = _exact_type(left, right, dtype, runtime)
    if working is None:
        product = left.checked() @ np.concatenate(runtime._gather(right))
    else:
        product = _multiply(left, right, working, runtime, out if working == dtype else None)
        if out is not None and np.may_share_memory(product, out):
            return out
        product = (product if dtype.kind in "fc" else product.astype(np.int64)).astype(dtype, copy=False)
    if out is None:
        return product.reshape(shape)[()]
    out[...] = product.reshape(shape)
    return out


def _on_ranks(runtime: Runtime) -> str:
    return "" if runtime.ranks == 1 else " in all, or the ranks' operands differ in kind or columns"


def _factors(a: Any, b: Any, runtime: Runtime) -> tuple[Matrix, Array, tuple[int, ...]]:
    """Both with two dimensions, and the shape of their product."""
    a, b = a if is_sparse(a) and len(a.shape) == 2 else array_from("a", a), array_from("b", b)
    if not 1 <= b.ndim <= 2 or not (1 if runtime.ranks == 1 else 2) <= len(a.shape) <= 2:
        raise ValueError(f"matmul takes matrices and vectors, not the shapes {a.shape} and {b.shape}")
    shape = (*a.shape[:-1], *b.shape[1:])
    a = a if len(a.shape) == 2 else a[None]
    left = matrix_from("a", a) if is_sparse(a) else Matrix("a", "dense", a, a.dtype, *a.shape)
    return left, b if b.ndim == 2 else b[:, None], shape


def _check_out(out: Any, shape: tuple[int, ...], dtype: DType) -> None:
    if not isinstance(out, np.ndarray) or not np.can_cast(dtype, out.dtype, "same_kind"):
        raise TypeError(f"out must be an array that can hold {dtype}")
    if out.shape != shape or not out.flags.writeable:
        raise ValueError(f"out must be writeable, with the shape {shape}; its own is {out.shape}")


def _exact_type(left: Matrix, right: Array, dtype: DType, runtime: Runtime) -> DType | None:
    """One of Startile's types that loses nothing of such a product, if there is one."""
    if dtype.char in "efdFD":
        return working_type(dtype)
    if dtype.kind not in "biu":
        return None
    entries = left.value.data if left.kind == "sparse" else left.value
    terms = int(np.diff(left.value.indptr).max(initial=0)) if left.kind == "sparse" else left.cols
    own = [terms, *(max(int(array.max(initial=0)), -int(array.min(initial=0))) for array in (entries, right))]
    largest_sum = math.prod(max(of_ranks) for of_ranks in zip(*runtime._gather(own)))
    return np.dtype(float) if largest_sum <= 2**53 else None


def _multiply(left: Matrix, right: Array, dtype: DType, runtime: Runtime, out: Array | None) -> Array:
    """Writes into `out` where its type and layout allow."""
    is_spread = runtime.ranks > 1
    needs_columns = is_spread or left.kind == "sparse"
    a, b = runtime._together(
        lambda: (left.native(dtype, is_spread), matrix_from("b", right).native(dtype, needs_columns))
    )
    shape = left.rows, right.shape[1]
    if out is not None and out.dtype == dtype and out.flags.aligned and out.flags.forc:
        c = np.asarray(out).reshape(shape)
        is_apart = not any(isinstance(own, np.ndarray) and np.may_share_memory(c, own) for own in (a, b))
        out = c if is_apart and (c.flags.f_contiguous or not needs_columns) else None
    else:
        out = None
    c = runtime._together(lambda: np.empty(shape, dtype, "F" if needs_columns else "C") if out is None else out)
    operands = (a, b, c) if c.flags.f_contiguous else (b.T, a.T, c.T)
    work = (left.value.nnz * 100 if left.kind == "sparse" else left.rows * left.cols) * max(shape[1], 8)
    run_on(runtime, lambda: _native.matmul(dtype.char, *operands), work > _LONG_PRODUCT)
    return c


def cholesky(a: ArrayLike) -> Array:
    """The lower triangular L for which a = L @ L.conj().T.

    Unlike NumPy, it examines both triangles, and raises SolveError unless `a` is symmetric or Hermitian, positive
    definite and not singular to rounding. With a communicator, each rank passes its own rows and gets those of L.
    """
    runtime = current()
    matrix = runtime._together(lambda: matrix_from("a", numbers_from("a", a)))
    rows, cols, dtypes = zip(*runtime._gather((matrix.rows, matrix.cols, matrix.dtype)))
    if set(cols) != {sum(rows)}:
        raise np.linalg.LinAlgError(f"cholesky needs a square matrix, not {sum(rows)}x{max(cols)}")
    dtype = working_type(*dtypes)
    given, lower = runtime._together(
        lambda: (matrix.native(dtype, runtime.ranks > 1), np.empty((matrix.rows, matrix.cols), dtype, "F"))
    )
    raise_or_warn(
        Result._of(run_on(runtime, lambda: _native.cholesky(dtype.char, given, lower), matrix.is_large)), None
    )
    return lower
