"""Turns what users pass into the arrays that the extension takes, with a copy only where there must be one."""

import copy
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
DType = np.dtype[Any]

_WORKING = {"e": "f", "f": "f", "d": "d", "g": "d", "F": "F", "D": "D", "G": "D"}


def working_type(*dtypes: DType) -> DType:
    """As in numpy.linalg: single precision if all are, and complex if any is. Integers count as double."""
    codes = "".join(_WORKING.get(dtype.char, "d") for dtype in dtypes)
    code = "d" if "d" in codes.lower() else "f"
    return np.dtype(code if codes.islower() else code.upper())


def is_sparse(value: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(value))


def array_from(name: str, value: Any) -> Array:
    """An array of numbers, or of objects."""
    if type(value) is not np.ndarray:
        if "numpy.ma" in sys.modules and sys.modules["numpy.ma"].is_masked(value):
            raise ValueError(f"{name} has masked entries; fill them, or drop their rows")
        if is_sparse(value):
            value = _check_indices(name, compressed_rows(name, value)).toarray().reshape(value.shape)
        value = np.asarray(value)
    if value.dtype.kind not in "biufcO":
        raise TypeError(f"{name} must hold numbers, not {value.dtype}")
    array: Array = value
    return array


def numbers_from(name: str, value: Any) -> Array:
    array = array_from(name, value)
    if array.dtype != object:
        return array
    if any(entry is None or isinstance(entry, (str, bytes)) for entry in array.flat):
        raise TypeError(f"{name} must hold numbers, not {'text or None' if array.ndim else repr(value)}")
    wide = array.astype(complex)
    return wide if wide.imag.any() else wide.real


def compressed_rows(name: str, a: Any) -> Any:
    """SciPy converts without looking at the indices, and would crash on bad ones, so it checks a shallow copy first."""
    if len(a.shape) > 2:
        raise ValueError(f"{name} must have two dimensions, not the shape {a.shape}")
    if a.format in ("csr", "csc", "bsr"):
        a = copy.copy(a)
        a.check_format(full_check=False)
        if a.format != "csr" or len(a.shape) == 1:  # the library checks CSR as it copies
            _check_indices(name, a)
    elif a.format == "coo":
        a = type(a)((a.data, getattr(a, "coords", None) or (a.row, a.col)), shape=a.shape)
    elif a.format == "dia":
        a = type(a)((a.data, a.offsets), shape=a.shape)
    elif a.format == "lil" and [*map(len, a.rows)] != [*map(len, a.data)]:
        raise ValueError(f"the rows and data of {name} do not fit together")
    return (a if len(a.shape) == 2 else a.reshape(1, -1)).tocsr()


def _check_indices(name: str, a: Any) -> Any:
    if (np.diff(a.indptr) < 0).any():
        raise ValueError(f"the indptr of {name} must not fall")
    a.check_format(full_check=True)
    return a


def in_type(name: str, array: Array, dtype: DType, order: Any = "K") -> Array:
    if array.dtype.kind == "c" and dtype.kind != "c":
        raise TypeError(f"{name} is complex, and the solve is in {dtype}")
    converted = np.asarray(array, dtype, order)
    return converted if converted.flags.aligned else converted.copy(order)


def by_columns(name: str, array: Array, dtype: DType) -> Array:
    """Contiguous, with two dimensions."""
    return in_type(name, array[:, None] if array.ndim == 1 else array, dtype, "F")


def by_either_axis(name: str, array: Array, dtype: DType) -> Array:
    """Rows or columns may lie any way apart, as in a slice of a larger array, but each must be contiguous."""
    array = in_type(name, array, dtype)
    if array.flags.forc:
        return array
    size = array.itemsize
    for along, across in (0, 1), (1, 0):
        gap = array.strides[across]
        if array.strides[along] == size and gap % size == 0 and array.shape[along] <= gap // size < 2**30:
            return array if min(array.shape) > 1 else array.copy()
    return array.copy("K")


@dataclass
class Matrix:
    """A dense or sparse matrix, or an operator. On several ranks, it has this rank's rows."""

    name: str
    kind: str
    value: Any
    dtype: DType
    rows: int
    cols: int

    @property
    def is_large(self) -> bool:
        """Whether any method could take more than a moment with it."""
        return bool(self.value.nnz + self.rows > 10_000 if self.kind == "sparse" else self.rows * self.cols > 250_000)

    def densified(self) -> "Matrix":
        return matrix_from(self.name, self.checked().toarray(order="F")) if self.kind == "sparse" else self

    def checked(self) -> Any:
        """Its value, for SciPy to work on."""
        return _check_indices(self.name, self.value) if self.kind == "sparse" else self.value

    def native(self, dtype: DType, is_spread: bool) -> Any:
        """As the extension takes it. The caller keeps that alive."""
        if self.kind == "dense":
            return (by_columns if is_spread else by_either_axis)(self.name, self.value, dtype)
        if self.kind == "operator":
            return lambda x: self._apply(np.frombuffer(x, dtype))
        a = self.value
        index = np.dtype(np.int32 if a.indptr.dtype == a.indices.dtype == np.int32 else np.int64)
        starts, columns = (in_type(self.name, part, index, "C") for part in (a.indptr, a.indices))
        return starts, columns, in_type(self.name, a.data, dtype, "C"), self.cols

    def _apply(self, x: Array) -> Array:
        name = f"the product with {self.name}"
        y = numbers_from(name, self.value.matvec(x))
        if y.size != self.rows:
            raise ValueError(f"{name} must have {self.rows} entries, not the shape {y.shape}")
        return in_type(name, y.reshape(-1), x.dtype, "C")


def matrix_from(name: str, value: Any) -> Matrix:
    """An operator is any object with `shape` and `matvec`, such as SciPy's LinearOperator."""
    if is_sparse(value):
        kind, shape, value = "sparse", value.shape, compressed_rows(name, value)
    elif hasattr(value, "matvec") and hasattr(value, "shape"):
        kind, shape = "operator", tuple(value.shape)
    else:
        value = numbers_from(name, value)
        kind, shape = "dense", value.shape
    if len(shape) != 2:
        raise ValueError(f"{name} must have two dimensions, not the shape {shape}")
    dtype = getattr(value, "dtype", None)
    if dtype is None:
        dtype = numbers_from(f"the product with {name}", value.matvec(np.zeros(shape[1]))).dtype
    return Matrix(name, kind, value, np.dtype(dtype), int(shape[0]), int(shape[1]))
