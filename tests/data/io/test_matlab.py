import resource
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from matio import needs_matio, save_version_73
from scipy.sparse import csc_matrix

pytestmark = needs_matio
A = np.arange(15.0).reshape(3, 5) ** 2 % 7 - 1
SPD = np.diag([2.0, 4, 8]) + 1
B = np.array([[1.0], [-2], [3]])
SAVERS = {
    "6": scipy.io.savemat,
    "7": lambda path, variables: scipy.io.savemat(path, variables, do_compression=True),
    "7.3": save_version_73,
}


@pytest.mark.parametrize(
    "version, a, dtype",
    [
        ("6", A.astype(np.int16), float),
        ("7", A > 0, float),
        ("6", (A + 2j * A**2).astype(np.complex64), np.complex64),
        ("7", csc_matrix(A + 2j * A**2), complex),
        ("6", csc_matrix(A > 0), float),
        ("7", csc_matrix((2, 3)), float),
        ("6", np.zeros((0, 3)), float),
        ("7.3", A + 2j * A**2, complex),
        ("7.3", csc_matrix(A), float),
    ],
)
def test_reads_each_class(startile, version, a, dtype):
    SAVERS[version]("a.mat", {"a": a})
    values, said = startile.read("a.mat")
    np.testing.assert_array_equal(values, a if isinstance(a, np.ndarray) else a.toarray())
    assert values.dtype == dtype and said == ""


@pytest.mark.parametrize("version, ranks", [("7", 2), ("7.3", 1)])
def test_a_problem_of_the_suitesparse_collection_is_its_system(startile, version, ranks):
    problem = {"id": np.ones((1, 1)), "aux": {"coord": A}, "A": csc_matrix(SPD), "svals": B + 1, "b": B}
    SAVERS[version]("p.mat", {"Problem": problem})
    assert startile.report("cg", "p.mat", "-o", "x.npy", ranks=ranks)["nonzeros"] == 9
    np.testing.assert_allclose(SPD @ np.load("x.npy"), B)
    np.testing.assert_array_equal(startile.read("p.mat")[0], SPD)
    np.testing.assert_array_equal(startile.read("p.mat:Problem.aux.coord")[0], A)


def test_a_workspace_lists_its_matrices(startile):
    others = {"title": "beam", "cells": np.array([A, "a"], object), "cube": np.ones((2, 2, 2)), "n": 3}
    scipy.io.savemat("w.mat", others | {"K": csc_matrix(SPD), "M": SPD})
    assert "w.mat: holds 2 arrays ('K', 'M'); pick one as A: w.mat:K (3x3, sparse)" in startile.error("cg", "w.mat")
    assert "'cells': holds cells, not numbers" in startile.error("cg", "w.mat:cells")
    assert "3 dimensions" in startile.error("cg", "w.mat:cube")


def replaced(good, old, new):
    assert good.count(struct.pack("<2i", *old)) == 1
    return good.replace(struct.pack("<2i", *old), struct.pack("<2i", *new))


def deflated(plain):
    body = zlib.compress(plain[128:])
    return plain[:128] + struct.pack("<2i", 15, len(body)) + body


@pytest.mark.parametrize(
    "version, a, damage, cause, ranks",
    [
        ("6", A, lambda good: good[:-1], "needs 168 bytes, and 167 are left", 2),
        ("7", A, lambda good: good[:-1] + bytes([good[-1] ^ 1]), "fails its check", 1),
        ("7.3", A, lambda good: good[:-1], "truncated or damaged", 2),
        ("6", {"f": A}, lambda good: deflated(replaced(good, (3, 5), (40000, 40000))), "1600000000 values", 1),
        ("6", {"f": A}, lambda good: replaced(good, (1, 1), (40000, 40000)), "ends early", 1),
        ("6", csc_matrix(A), lambda good: replaced(good, (3, 5), (2, 5)), "index 2 is not in [0, 2)", 2),
        ("6", csc_matrix(A), lambda good: replaced(good, (3, 5), (3, 2**31 - 1)), "do not fit its shape", 1),
        ("6", A, lambda good: b"# Created by Octave 7.3.0\n", "save it with -v7", 1),
    ],
)
def test_refuses_a_damaged_file(startile, version, a, damage, cause, ranks):
    SAVERS[version]("a.mat", {"a": a})
    Path("a.mat").write_bytes(damage(Path("a.mat").read_bytes()))
    message = startile.error("convert", "a.mat", "a.mtx", ranks=ranks, limits={resource.RLIMIT_DATA: 1 << 30})
    assert "a.mat" in message and cause in message


@pytest.mark.parametrize(
    "a, name, variable, ranks",
    [(A.astype(np.float32), "x.mat", "x", 1), (A + 2j * A**2, "run-2.MAT", "A", 3), (B.ravel(), "x.mat", "x", 1)],
)
def test_scipy_reads_a_dense_result(startile, a, name, variable, ranks):
    np.save("a.npy", a)
    startile.run("convert", "a.npy", name, "--tile", 2, ranks=ranks)
    found = scipy.io.loadmat(name)[variable]
    assert found.dtype == a.dtype and found.tolist() == a.reshape(3, -1).tolist()


@pytest.mark.parametrize("a, ranks", [(A + 2j * A, 2), (0 * A, 1)])
def test_a_sparse_matrix_stays_sparse(startile, a, ranks):
    scipy.io.mmwrite("a.mtx", csc_matrix(a))
    startile.run("convert", "a.mtx", "a.mat", ranks=ranks)
    found = scipy.io.loadmat("a.mat")["a"]
    assert found.has_sorted_indices and found.toarray().tolist() == a.tolist()


def test_a_write_that_falls_just_short_keeps_the_old_file(startile):
    Path("a.mat").write_text("old")
    limits = {resource.RLIMIT_FSIZE: 8 * 1500**2 + 64}
    assert "a.mat: cannot write" in startile.error("convert", "random:1500", "a.mat", code=1, limits=limits)
    assert Path("a.mat").read_text() == "old"


def test_reads_what_matlab_saved(startile, data):
    folder = data / "formats" / "matlab"
    expected = scipy.io.loadmat(folder / "fs_183_3.mat")["Problem"]["A"][0, 0]
    startile.run("convert", folder / "fs_183_3.mat", "a.mtx")
    assert (scipy.io.mmread("a.mtx") != expected).nnz == 0
    hdf5 = folder / "tiny_system_with_x0.mat"
    startile.run("cg", hdf5, "-o", "x.npy")
    np.testing.assert_allclose(startile.read(f"{hdf5}:A")[0] @ np.load("x.npy"), startile.read(f"{hdf5}:b")[0])
