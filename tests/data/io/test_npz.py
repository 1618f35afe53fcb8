import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

DENSE = np.arange(24.0).reshape(4, 6) ** 2 % 7 - 2
CSR = {"format": "csr", "shape": [2, 3], "indptr": [0, 3, 4], "indices": [2, 0, 2, 1], "data": [1.0, 2, 3, 4]}


@pytest.mark.parametrize("compressed, dtype", [(False, np.float64), (True, np.complex64)])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "dia", "bsr"])
def test_reads_what_scipy_saves(startile, layout, compressed, dtype):
    a = scipy.sparse.coo_matrix((DENSE * (1 + 2j) if compressed else DENSE).astype(dtype))
    scipy.sparse.save_npz("a.npz", a.tobsr((2, 3)) if layout == "bsr" else a.asformat(layout), compressed)
    values, said = startile.read("a.npz", ranks=1 + compressed)
    np.testing.assert_array_equal(values, a.toarray())
    assert values.dtype == dtype and said == ""


@pytest.mark.parametrize("layout", ["dia", "bsr"])
def test_reads_values_in_fortran_order(startile, layout):
    a = scipy.sparse.bsr_matrix(DENSE, blocksize=(2, 3)) if layout == "bsr" else scipy.sparse.dia_matrix(DENSE)
    a.data = np.asfortranarray(a.data)
    scipy.sparse.save_npz("a.npz", a)
    np.testing.assert_array_equal(startile.read("a.npz")[0], DENSE)


@pytest.mark.parametrize(
    "arrays, values",
    [
        (CSR, [[2, 0, 4], [0, 4, 0]]),
        ({**CSR, "shape": [3], "indptr": [0, 4], "_is_array": True}, [2, 4, 4]),
        ({"format": "coo", "shape": [2, 2], "coords": [[0, 1, 1], [1, 0, 1]], "data": [1, 2, 3]}, [[0, 1], [2, 3]]),
        ({"format": "coo", "shape": [3], "coords": [[2, 0]], "data": [True, True]}, [1, 0, 1]),
        ({"matrix": np.asfortranarray(DENSE.astype(">i2"))}, DENSE.tolist()),
        ({"data": [1.5, 2]}, [1.5, 2]),
    ],
)
def test_reads_unsorted_duplicate_flat_and_dense_arrays(startile, arrays, values):
    np.savez_compressed("a.npz", **arrays)
    assert startile.read("a.npz")[0].tolist() == values


def test_reads_zip64_sizes(startile, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    np.savez("a.npz", **CSR)
    assert b"PK\6\6" in Path("a.npz").read_bytes()
    assert startile.read("a.npz")[0].tolist() == [[2, 0, 4], [0, 4, 0]]


@pytest.mark.parametrize(
    "arrays, cause",
    [
        ({"A": DENSE, "b": DENSE[0]}, "2 arrays ('A', 'b')"),
        ({}, "no array"),
        ({"a": np.array([{}], object)}, "pickled"),
        ({**CSR, "data": np.array([1, 2, 3, None])}, "pickled"),
        ({**CSR, "format": "lil"}, "'lil' is unknown"),
        ({**CSR, "indices": [2, 0, 3, 1]}, "index 3 is not in [0, 3)"),
        ({**CSR, "indices": [2, 0, 0.5, 1]}, "integers"),
        ({**CSR, "indptr": [0, 4, 3]}, "falls"),
        ({**CSR, "indptr": [0, 1, 3]}, "ends at 3"),
        ({**CSR, "shape": [5, 3]}, "3 values, where the matrix calls for 6"),
        ({**CSR, "format": "coo"}, "lacks the array 'col'"),
    ],
)
def test_refuses_what_is_not_one_matrix(startile, arrays, cause):
    np.savez("a.npz", **arrays)
    assert cause in startile.error("convert", "a.npz", "a.mtx")


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_changed_bit_or_a_cut_is_noticed(startile, ranks):
    np.savez("a.npz", np.ones((800, 800)))
    good = Path("a.npz").read_bytes()
    for bad in (good[:99999] + b"x" + good[100000:], good[:-30]):
        Path("a.npz").write_bytes(bad)
        assert "damaged" in startile.error("convert", "a.npz", "a.npy", ranks=ranks)


def test_a_pickle_is_never_run(startile):
    Path("a.npz").write_bytes(pickle.dumps(DENSE))
    assert "pickle" in startile.error("convert", "a.npz", "a.npy")
