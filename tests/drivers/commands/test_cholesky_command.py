import json

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from conftest import SAMPLE_PLUGIN


def positive_definite(n, dtype):
    random = np.random.default_rng(n)
    m = random.standard_normal((n, n)) + (1j * random.standard_normal((n, n)) if np.dtype(dtype).kind == "c" else 0)
    return (m @ m.conj().T + n * np.eye(n)).astype(dtype)


@pytest.mark.parametrize("dtype, ranks", [("f4", 1), ("f8", 2), ("c8", 3), ("c16", 1)])
def test_the_factor_and_solutions_match_numpy(startile, dtype, ranks):
    a = positive_definite(45, dtype)
    b = positive_definite(45, dtype)[:, :19] + 1
    np.save("a.npy", a)
    np.save("b.npy", b)
    tolerance = 100 * np.finfo(dtype).eps
    report = startile.report("cholesky", "a.npy", "-o", "l.npy", "--tile", 8, "--check", ranks=ranks)
    factor = np.load("l.npy")
    assert factor.dtype == a.dtype and not np.triu(factor, 1).any()
    np.testing.assert_allclose(factor, np.linalg.cholesky(a), atol=10 * tolerance)
    tasks = {name: sum(report["implementations"][name].values()) for name in ("potrf", "trsm", "herk", "gemm")}
    assert tasks == {"potrf": 6, "trsm": 15 + 12, "herk": 15, "gemm": 20 + 30}  # one solve shows that A is not singular
    assert report["gflops"] * report["seconds"] * 1e9 == pytest.approx(45**3 / 3 * (4 if a.dtype.kind == "c" else 1))

    report = startile.report("cholesky", "a.npy", "b.npy", "-o", "x.npy", "--tile", 8, "--check", ranks=ranks)
    np.testing.assert_allclose(np.load("x.npy"), np.linalg.solve(a, b), atol=tolerance)
    assert 0 < report["relative_residual"] < tolerance


def test_a_sparse_file_and_a_row_give_a_vector_on_every_repeat(startile):
    scipy.io.mmwrite("a.mtx", scipy.sparse.coo_matrix(np.array([[2.0, 1], [1, 3]])), symmetry="symmetric")
    np.savetxt("b.csv", [[3, 4]], delimiter=",")
    startile.run("cholesky", "a.mtx", "b.csv", "-o", "x.npy", "--tile", 1, "--repeat", 2, "--check", ranks=2)
    assert np.load("x.npy") == pytest.approx([1, 1], rel=1e-15)


def test_the_bits_depend_on_the_tile_alone(startile):
    results = set()
    for ranks, scheduler in [(1, "lws"), (2, "prio"), (4, "dmdas")]:
        env = {"STARPU_SCHED": scheduler, "STARPU_NCUDA": "0"}
        startile.run("cholesky", "spd:300", "-o", "l.npy", "--tile", 40, ranks=ranks, env=env)
        results.add(np.load("l.npy").tobytes())
    assert len(results) == 1


def test_only_one_triangle_takes_memory(startile):
    def peak(n):
        return startile.report("cholesky", f"spd:{n}", "--tile", 512, "--check")["peak_memory_bytes"]

    # The lower tiles are 54% of the matrix, and the mirrors on their way through up to 12%.
    assert peak(6144) - peak(512) < 0.8 * 6144**2 * 8


def last_pivot_negative():
    a = positive_definite(9, "f8")
    a[8, 8] = 0
    return a


def with_entry(row, col, value):
    a = positive_definite(9, "f8")
    a[row, col] = value
    return a


@pytest.mark.parametrize(
    "a, name, ranks, status, pivot, words",
    [
        ([[1, 2], [2, 1]], "a.npy", 1, "not_positive_definite", 2, "pivot 2 is not positive"),
        (np.diag([-1 + 0j, -1]), "a.npy", 2, "not_positive_definite", 1, "pivot 1 is not positive"),
        (last_pivot_negative(), "a.npy", 3, "not_positive_definite", 9, "leading 9x9 block"),
        (np.diag([1, np.nan]), "a.npy", 2, "not_finite", 2, "A(2, 2) = nan"),
        (with_entry(1, 7, np.inf), "a.npy", 2, "not_finite", 8, "A(2, 8) = inf"),
        (with_entry(1, 7, 100), "a.npy", 2, "not_symmetric", None, "but A(2, 8) = 100 (counting from 1). For"),
        (with_entry(1, 7, 100), "a.csv", 2, "not_symmetric", None, "but A(2, 8) = 100 (counting from 1). For"),
        (np.triu(positive_definite(9, "f8")), "a.npy", 1, "not_symmetric", None, "The other triangle is empty"),
        (np.diag([1, 1 + 1j]), "a.npy", 1, "not_symmetric", None, "A(2, 2) = 1+1j is not real"),
    ],
)
def test_an_unfit_matrix_is_named_and_nothing_is_saved(startile, tmp_path, a, name, ranks, status, pivot, words):
    np.save(name, a) if name.endswith("npy") else np.savetxt(name, a, delimiter=",")
    done = startile.run("cholesky", name, "-o", "l.npy", "--tile", 2, "--json", ranks=ranks, code=3)
    report = json.loads(done.stdout)
    assert (report["status"], report.get("pivot")) == (status, pivot)
    assert done.stderr.count(words) == 1
    assert not (tmp_path / "l.npy").exists()


def test_a_bad_pivot_ends_the_work_early(startile):
    a = np.eye(400)
    a[3, 3] = -1
    np.save("a.npy", a)
    report = startile.report("cholesky", "a.npy", "--tile", 10, code=3)
    assert report["pivot"] == 4
    assert sum(report["implementations"]["potrf"].values()) < 20


@pytest.mark.parametrize(
    "a, b, words",
    [
        (np.eye(2), [1, np.nan], "b(2, 1) = nan"),
        (1e200 * np.eye(2), [3e-200, 4e-200], "leaves the range of f64"),
        (np.diag([1, 1e-300]), [1, 1e300], "leaves the range of f64"),
        (np.array([[3, 1], [1, 1 / 3 + 6e-17]]), [1, -1], "singular in f64"),
    ],
)
def test_a_solve_that_cannot_succeed_says_why(startile, a, b, words):
    np.save("a.npy", a)
    np.save("b.npy", b)
    assert words in startile.error("cholesky", "a.npy", "b.npy", "-o", "x.npy", code=3)


@pytest.mark.parametrize("sides", [[], ["random:12x2"]])
def test_the_check_catches_a_wrong_kernel(startile, sides):
    options = ("--tile", 4, "--check", "--plugin", SAMPLE_PLUGIN, "--impl", "gemm=sloppy")
    assert "failed its check" in startile.error(
        "cholesky", "spd:12", *sides, *options, code=3, env={"SAMPLE_FAULT": "kernels"}
    )


def test_shapes_are_refused(startile):
    assert "needs a square matrix" in startile.error("cholesky", "random:3x4")
    assert "it needs 3 rows" in startile.error("cholesky", "spd:3", "random:4x2")


@pytest.mark.parametrize("name", ["bcsstk14", "mhd1280b"])
def test_public_matrices_are_solved(startile, data, name):
    (path,) = (data / "matrices").rglob(f"{name}.mtx*")
    a = scipy.io.mmread(path).tocsr()
    b = a @ np.ones(a.shape[0])
    np.save("b.npy", b)
    startile.run("cholesky", path, "b.npy", "-o", "x.npy", "--check", ranks=2)
    assert np.linalg.norm(b - a @ np.load("x.npy")) < 1e-13 * np.linalg.norm(b)
