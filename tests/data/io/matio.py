"""Writes MATLAB files of version 7.3, which SciPy cannot, with the matio that the command was built with."""

import ctypes as c

import numpy as np
import pytest
import scipy.sparse
from conftest import linked_library

LIBRARY = linked_library("matio")
needs_matio = pytest.mark.skipif(not LIBRARY, reason="this build lacks matio")
STRUCT, SPARSE, DOUBLE, DOUBLE_VALUES, STRUCT_VALUES, COMPLEX = 2, 5, 6, 9, 22, 0x800


class Sparse(c.Structure):
    number, array = c.c_uint32, c.c_void_p
    _fields_ = list(zip("nzmax ir nir jc njc ndata data".split(), [number, array] * 2 + [number, number, array]))


def variable(matio, name, value):
    kind, shape, flags = (STRUCT, STRUCT_VALUES), (1, 1), 0
    if isinstance(value, dict):
        data = (c.c_void_p * (len(value) + 1))(*(variable(matio, *field) for field in value.items()))
    else:
        csc = scipy.sparse.csc_matrix(value) if scipy.sparse.issparse(value) else None
        values = value.ravel("F") if csc is None else csc.data
        kind, shape = (DOUBLE if csc is None else SPARSE, DOUBLE_VALUES), value.shape
        flags = COMPLEX if np.iscomplexobj(values) else 0
        parts = np.array([values.real, values.imag], float)
        split = (c.c_void_p * 2)(parts[0].ctypes.data, parts[1].ctypes.data)
        data = c.c_void_p(c.addressof(split) if flags else split[0])
        if csc is not None:
            rows, starts = csc.indices.ctypes.data, csc.indptr.ctypes.data
            data = c.pointer(Sparse(csc.nnz, rows, csc.nnz, starts, shape[1] + 1, csc.nnz, data))
    return c.c_void_p(matio.Mat_VarCreate(name.encode(), *kind, 2, (c.c_size_t * 2)(*shape), data, flags))


def save_version_73(path, variables):
    matio = c.CDLL(LIBRARY)
    matio.Mat_CreateVer.restype = matio.Mat_VarCreate.restype = c.c_void_p
    file = c.c_void_p(matio.Mat_CreateVer(path.encode(), None, 0x200))
    for name, value in variables.items():
        assert matio.Mat_VarWrite(file, variable(matio, name, value), 1) == 0
    assert matio.Mat_Close(file) == 0
