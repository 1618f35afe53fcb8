"""FILE:NAME, and the choice among a file's arrays."""

import os
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

A = np.diag([2.0, 4, 8]) + 1
B = np.array([1.0, -2, 3])


def test_a_name_picks_an_array(startile):
    np.savez("f.npz", A=A, b=B, settings={"pickled": True})
    np.testing.assert_array_equal(startile.read("f.npz:A", ranks=2)[0], A)
    np.testing.assert_array_equal(startile.read("f.npz:b")[0], B)
    assert "pick one: f.npz:A (3x3), :b (3x1), :settings" in startile.error("convert", "f.npz", "a.npy")
    assert "no array 'B'; it holds 2 arrays ('A', 'b')" in startile.error("convert", "f.npz:B", "a.npy", ranks=2)


def test_scalars_and_text_are_no_candidates(startile):
    np.savez("f.npz", tolerance=1e-8, title="stiffness", K=A, cube=np.ones((2, 2, 2)))
    values, said = startile.read("f.npz")
    assert values.tolist() == A.tolist() and said == ""


def test_a_sparse_archive_stays_its_matrix_beside_other_arrays(startile):
    scipy.sparse.save_npz("a.npz", scipy.sparse.csr_matrix(A))
    np.savez("f.npz", **np.load("a.npz"), b=B)
    values, said = startile.read("f.npz")
    assert values.tolist() == A.tolist() and "skipped the array 'b'" in said
    np.testing.assert_array_equal(startile.read("f.npz:b")[0], B)


def test_a_colon_may_be_part_of_a_path(startile):
    os.mkdir("12:30")
    np.savez("12:30/f.npz", **{"b.npy": A, "a:b": B})
    np.save("12:30/f.npz:b.npy", B)
    np.testing.assert_array_equal(startile.read("12:30/f.npz:b.npy")[0], B)
    np.testing.assert_array_equal(startile.read("12:30/f.npz:a:b")[0], B)


def test_a_wrong_name_gets_its_cause(startile):
    np.save("a.npy", A)
    Path("random").write_text("1\n")
    assert "a.npy: holds one matrix" in startile.error("convert", "a.npy:A", "b.npy")
    assert "f.npz: No such file" in startile.error("convert", "f.npz:A", "b.npy")
    assert startile.read("random:2")[0].shape == (2, 2)


@pytest.mark.parametrize(
    "call, arrays, note",
    [
        ("cg f.npz", {"x0": B + 1, "M": A + 1, "b": B, "A": A}, ""),
        ("cg f.npz ./f.npz", {"f": B[None], "K": A, "x": B + 1, "n": 3}, "took 'f' as b"),
        ("cgls f.npz", {"X": A, "y": B}, "took 'y' as b"),
        ("cholesky f.npz:K f.npz", {"K": A, "M": A + 1, "f": B}, "took 'f' as b"),
        ("gemm f.npz f.npz", {"A": np.linalg.inv(A), "b": B}, "took 'b' as B"),
    ],
)
def test_one_file_serves_as_both_operands(startile, call, arrays, note):
    np.savez("f.npz", **arrays)
    said = startile.run(*call.split(), "-o", "x.npy").stderr
    np.testing.assert_allclose(A @ np.load("x.npy").ravel(), B, rtol=1e-7)
    assert note in said if note else said == ""


@pytest.mark.parametrize("name, arrays, note", [("f.npz:A", {"b": B}, ""), ("f.npz", {"M": A}, "took none")])
def test_b_stays_ones_beside_a_named_array_or_without_a_vector(startile, name, arrays, note):
    np.savez("f.npz", A=A, **arrays)
    said = startile.run("cg", name, "-o", "x.npy").stderr
    np.testing.assert_allclose(A @ np.load("x.npy"), 1)
    assert note in said if note else said == ""


@pytest.mark.parametrize(
    "command, arrays, cause",
    [
        ("cg", {"K": A, "M": A}, "pick one as A: f.npz:K (3x3), :M (3x3)"),
        ("cg", {"A": A, "f": B, "g": B}, "pick one as b"),
        ("cgls", {"A": A}, "b is missing"),
    ],
)
def test_an_open_choice_is_left_to_the_user(startile, command, arrays, cause):
    np.savez("f.npz", **arrays)
    assert cause in startile.error(command, "f.npz")
