import resource
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

MATRIX, VECTOR, INDEX_SET = 1211216, 1211214, 1211218
A = np.arange(15.0).reshape(3, 5) ** 2 % 7 * [[1], [0], [-1]]
SPD = np.diag([2.0, 4, 8]) + 1
B = np.array([1.0, -2, 3])


def packed(integers, values=(), bits=32):
    values = np.asarray(values)
    kind = ">c16" if np.iscomplexobj(values) else ">f8"
    return np.array(integers, f">i{bits // 8}").tobytes() + values.astype(kind).tobytes()


def matrix(a, bits=32):
    a = scipy.sparse.csr_matrix(a)
    return packed([MATRIX, *a.shape, a.nnz, *np.diff(a.indptr), *a.indices], a.data, bits)


def vector(b, bits=32):
    return packed([VECTOR, len(b)], b, bits)


@pytest.mark.parametrize("name, bits, factor", [("a", 32, 1), ("a.bin", 64, 1), ("a.petsc", 32, 2j), ("a.dat", 64, 1j)])
def test_reads_each_index_size_and_scalar(startile, name, bits, factor):
    objects = matrix(A * factor, bits) + packed([INDEX_SET, 1, 7], bits=bits) + vector(B * factor, bits)
    Path(name).write_bytes(objects + vector(B, bits) * 2)
    np.testing.assert_array_equal(startile.read(f"{name}:0", ranks=1 + (name == "a"))[0], A * factor)
    np.testing.assert_array_equal(startile.read(f"{name}:2")[0], B * factor)


def test_reads_a_dense_matrix_by_rows(startile):
    Path("a").write_bytes(packed([MATRIX, 3, 5, -1], A))
    np.testing.assert_array_equal(startile.read("a")[0], A)


def test_the_vector_after_the_matrix_is_b(startile):
    Path("system").write_bytes(matrix(SPD) + vector(B) + vector(B + 1))
    startile.run("cg", "system", "-o", "x.npy", ranks=2)
    np.testing.assert_allclose(SPD @ np.load("x.npy"), B)
    assert "system:0 (3x3, sparse), :1 (3x1), :2 (3x1)" in startile.error("convert", "system", "a.npy")


@pytest.mark.parametrize(
    "contents, cause, ranks",
    [
        (b"1,2\n3,4\n", "needs its extension", 1),
        (matrix(A)[:-1], "needs 108 bytes, and 107 are left", 2),
        (matrix(A) + vector(B)[:6], "starts at byte 124", 1),
        (matrix(1j * A) + vector(1j * B)[:-24], "needs 48 bytes, and 24 are left", 1),
        (vector(np.ones(4))[:-16], "single precision", 1),
        (packed([MATRIX, 10**12, 10**12, 10**13], bits=64), "truncated", 1),
        (packed([MATRIX, 2**40, 2**40, -1], bits=64), "truncated", 1),
        (packed([MATRIX, 1, -2, 0, 0]), "cannot be 1x-2", 1),
        (packed([MATRIX, 1, 2, 1, 1, 2], [1.0]), "index 2 in row 1 is not in [0, 2)", 2),
        (packed([MATRIX, 1, 2, 1, 2, 0], [1.0]), "row 1 declares 2 entries", 1),
        (packed([MATRIX, 1, 2, 1, 0, 0], [1.0]), "0 of the declared 1", 1),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refuses_a_damaged_file(startile, contents, cause, ranks):
    Path("a.bin").write_bytes(contents)
    message = startile.error("convert", "a.bin", "a.mtx", ranks=ranks, limits={resource.RLIMIT_DATA: 1 << 30})
    assert "a.bin" in message and cause in message


def test_it_is_not_written(startile):
    assert "not written" in startile.error("convert", "random:2", "a.petsc")


@pytest.mark.parametrize("name", ["tiny_system", "hpd-complex-int32-float64"])
def test_solves_petscs_own_systems(startile, data, name):
    path = data / "formats" / "petsc" / name
    startile.run("cg", path, "-o", "x.npy", "--rtol", 1e-12)
    a, b = startile.read(f"{path}:0")[0], startile.read(f"{path}:1")[0]
    np.testing.assert_allclose(np.load("x.npy"), np.linalg.solve(a, b), atol=1e-9)
