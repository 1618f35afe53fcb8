from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

FORMS = [("a.npy",), ("a.npy", "--stepwise"), ("a.npy", "--tile", 4), ("a.npz", "--tile", 4)]
forms = pytest.mark.parametrize("form", FORMS, ids=["fused", "stepwise", "panels", "sparse"])


def solve(startile, form, a, b, *options, **settings):
    np.save("a.npy", a)
    sp.save_npz("a.npz", sp.csr_matrix(a))
    np.save("b.npy", b)
    Path("x.npy").unlink(missing_ok=True)
    report = startile.report("cgls", form[0], "b.npy", *form[1:], *options, "-o", "x.npy", **settings)
    return report, np.load("x.npy") if Path("x.npy").exists() else None


def gaussian(*shape, dtype=float):
    random = np.random.default_rng(shape)
    values = random.standard_normal(shape) + 1j * random.standard_normal(shape)
    return (values if np.dtype(dtype).kind == "c" else values.real).astype(dtype)


@forms
@pytest.mark.parametrize("shape, dtype", [((41, 13), "f4"), ((13, 41), "f8"), ((41, 13), "c16"), ((13, 41), "c8")])
def test_gives_the_shortest_minimiser_of_a_matrix_without_full_rank(startile, form, shape, dtype):
    a = gaussian(*shape, dtype=dtype)
    a[:, 3], a[5] = a[:, 2], 0
    b = gaussian(shape[0], 2, dtype=dtype)
    report, x = solve(startile, form, a, b, "--check")
    assert report["status"] == "converged" and x.dtype == dtype
    assert report["fused_columns"] == (2 if len(form) == 1 else 0)
    np.testing.assert_allclose(x, np.linalg.pinv(a.astype(complex), 1e-6) @ b, atol=20 * np.finfo(dtype).eps ** 0.5)
    assert report["residual_norm"] == pytest.approx(np.linalg.norm(b - a @ x, axis=0).max(), rel=1e-5)
    normal = np.linalg.norm(a.conj().T @ (b - a @ x.astype(complex)), axis=0) / np.linalg.norm(a.conj().T @ b, axis=0)
    assert report["relative_residual"] == pytest.approx(normal.max(), abs=10 * np.finfo(dtype).eps)


@forms
def test_damping_weighs_x_itself_whatever_the_first_guess(startile, form):
    a, b = gaussian(9, 14), gaussian(9)
    np.save("x0.npy", gaussian(14))
    report, x = solve(startile, form, a, b, "--damp", 0.7, "--x0", "x0.npy", "--rtol", 1e-13, "--check", ranks=2)
    np.testing.assert_allclose(x, np.linalg.solve(a.T @ a + 0.49 * np.eye(14), a.T @ b), atol=1e-11)
    np.save("x0.npy", x)
    report, again = solve(startile, form, a, b, "--damp", 0.7, "--x0", "x0.npy")
    assert report["iterations"] == 0 and np.array_equal(again, x)


@forms
@pytest.mark.parametrize(
    "a, b, expected",
    [
        (np.eye(5), np.arange(5.0) / 7, np.arange(5.0) / 7),
        (np.ones((2, 1)), [1.0, -1.0], [0]),
        (np.zeros((3, 2)), [1.0, 2.0, 3.0], [0, 0]),
        (np.ones((2, 3)), [0.0, 0.0], [0, 0, 0]),
        (np.zeros((0, 2)), np.zeros(0), [0, 0]),
        (np.zeros((2, 0)), [3.0, 4.0], []),
    ],
)
def test_never_divides_zero_by_zero(startile, form, a, b, expected):
    report, x = solve(startile, form, a, b, "--rtol", 0)
    assert (report["status"], report["relative_residual"]) == ("converged", 0) and np.array_equal(x, expected)
    assert report["residual_norm"] == pytest.approx(np.linalg.norm(b - a @ x))


@pytest.mark.parametrize("form", [FORMS[0], FORMS[3]])
@pytest.mark.parametrize(
    "dtype, of_a, of_b",
    [("f8", 1e-170, 1e-170), ("f8", 1e160, 1e300), ("f8", 1, 1e-300), ("f4", 1e25, 1), ("f4", 1e-25, 1e-30)],
)
def test_no_scale_overflows_or_vanishes(startile, form, dtype, of_a, of_b):
    a = np.array([[2, 1], [1, 3], [1, 0]])
    report, x = solve(startile, form, (of_a * a).astype(dtype), (of_b * a.sum(axis=1)).astype(dtype), "--check")
    np.testing.assert_allclose(x, [of_b / of_a] * 2, rtol=1e-4)


@forms
def test_names_each_failure(startile, form):
    a, b = gaussian(30, 12), gaussian(30)
    report, x = solve(startile, form, a, b, "--max-iterations", 3, code=3)
    assert (report["status"], report["iterations"]) == ("max_iterations", 3)
    assert np.linalg.norm(b - a @ x) == pytest.approx(report["residual_norm"])

    report, x = solve(startile, form, a.T, b[:12], "--rtol", 0, code=3)
    assert report["status"] == "stagnated" and report["iterations"] < 200
    np.testing.assert_allclose(x, np.linalg.pinv(a.T) @ b[:12], atol=1e-12)

    report, x = solve(startile, form, 1e-200 * a, 1e200 * b, code=3)
    assert report["status"] == "not_finite" and x is None

    b[6] = np.inf
    assert "b(7, 1) = inf" in solve(startile, form, a, b, code=3)[0]["message"]
    a[20, 4] = np.nan
    report, x = solve(startile, form, a, b, code=3, ranks=2)
    assert "A(21, 5) = nan" in report["message"] and x is None


@forms
def test_a_fixed_count_runs_on_past_the_solution_without_harm(startile, form):
    a, b = gaussian(8, 20, dtype="f4"), gaussian(8, dtype="f4")
    report, x = solve(startile, form, a, b, "--iterations", 300)
    assert (report["status"], report["iterations"]) == ("fixed_iterations", 300)
    np.testing.assert_allclose(x, np.linalg.pinv(a) @ b, atol=1e-5)


@pytest.mark.parametrize("form", [("a.npy",), ("a.npy", "--tile", 32), ("a.npz", "--tile", 32)])
def test_same_bits_on_any_ranks_and_under_a_cap(startile, form):
    a, b = gaussian(150, 70), gaussian(150, 5)
    env = {"STARPU_NCUDA": "0"}
    first = solve(startile, form, a, b, env=env | {"STARPU_NCPU": "1"})[1]
    assert np.array_equal(first, solve(startile, form, a, b, env=env, ranks=3)[1])
    if len(form) > 1:
        assert np.array_equal(first, solve(startile, form, a, b, "--memory", "1M", env=env, ranks=2)[1])
    assert np.array_equal(first, solve(startile, form, a, b, "--history", "h.csv", env=env)[1])
    assert Path("h.csv").read_text().splitlines()[1] == "1,0,1"


@pytest.mark.parametrize("job", [("random:300x280", "random:300x3"), ("laplace7:12", "random:1728x2", "--tile", 500)])
def test_a_checkpoint_resumes_to_the_same_bits(startile, job):
    job = ("cgls", *job, "--damp", 0.01, "--rtol", 1e-12)
    env = {"STARPU_NCUDA": "0"}
    whole = startile.report(*job, "-o", "whole.npy", env=env)
    startile.run(*job, "--checkpoint", "saved", "--checkpoint-every", 0, env=env)  # its last is from before its end
    resumed = startile.report(*job, "--checkpoint", "saved", "-o", "resumed.npy", ranks=2, env=env)
    assert resumed["resumed_from"] > 0 and Path("resumed.npy").read_bytes() == Path("whole.npy").read_bytes()
    assert (resumed["iterations"], resumed["residual_norm"]) == (whole["iterations"], whole["residual_norm"])
    assert "damp" in startile.error(*job, "--damp", 1, "--checkpoint", "saved")


@pytest.mark.parametrize("name, least", [("illc1033", 0.7521578687), ("well1850", 1.278139346)])
@pytest.mark.parametrize("dense", [False, True])
def test_reaches_the_known_minima(startile, data, name, least, dense):
    a, b = (data / "matrices" / f"{name}{suffix}.mtx" for suffix in ("", "_rhs1"))
    np.save("a.npy", scipy.io.mmread(a).toarray())
    report = startile.report("cgls", "a.npy" if dense else a, b, "--rtol", 1e-13, "--check")
    assert report["residual_norm"] == pytest.approx(least, rel=1e-9)


def test_shapes_must_fit(startile):
    assert "needs 5 rows" in startile.error("cgls", "random:5x3", "random:4x1")
    assert "needs 3 rows" in startile.error("cgls", "random:5x3", "random:5x1", "--x0", "random:5x1")
    assert "at least 0" in startile.error("cgls", "random:5x3", "random:5x1", "--damp=-1")
