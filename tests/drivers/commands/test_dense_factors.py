"""`solve` by dense Cholesky, LU and QR, judged by NumPy."""

import json
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg

TYPES = [np.float32, np.float64, np.complex64, np.complex128]
EPS = np.finfo(float).eps


def normal(*shape, dtype=float):
    parts = np.random.default_rng(shape).standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if np.issubdtype(dtype, np.complexfloating) else parts[0]).astype(dtype)


def with_condition(rows, cols, condition, definite=False):
    order = min(rows, cols)
    left = np.linalg.qr(normal(rows, order + 1)[:, :order])[0]
    right = left if definite else np.linalg.qr(normal(cols, order))[0]
    a = left * np.geomspace(1, 1 / condition, order) @ right.T
    return (a + a.T) / 2 if definite else a


def wilkinson(n):
    a = np.eye(n) - np.tril(np.ones((n, n)), -1)
    a[:, -1] = 1
    return a


def run_on(startile, a, b, *options, **settings):
    """The report, and x."""
    np.save("a.npy", a)
    np.save("b.npy", b)
    Path("x.npy").unlink(missing_ok=True)
    report = startile.report("solve", "a.npy", "b.npy", "-o", "x.npy", "--check", *options, **settings)
    return report, np.load("x.npy") if Path("x.npy").exists() else None


def backward_error(a, x, b):
    return np.linalg.norm(b - a @ x) / (np.linalg.norm(a, 2) * np.linalg.norm(x) + np.linalg.norm(b))


def distance(x, expected):
    return np.linalg.norm(x - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("dtype, ranks", zip(TYPES, [1, 2, 3, 1]))
def test_lu_gives_the_solution_the_determinant_and_the_condition(startile, dtype, ranks):
    a, b, eps = normal(70, 70, dtype=dtype), normal(70, 20, dtype=dtype), np.finfo(dtype).eps
    report, x = run_on(startile, 3 * a, 3 * b, "--tile", 16, ranks=ranks)
    sign, logarithm = np.linalg.slogdet(3 * a.astype(complex))
    assert (report["method"], report["attempts"], report["rank"], x.dtype) == ("lu", [], 70, dtype)
    assert backward_error(a, x, b) < 3 * eps and "warning" not in report
    assert report["log_determinant"] == pytest.approx(logarithm, rel=20 * eps)
    assert np.iscomplexobj(a) or report["determinant_sign"] == sign
    assert 0.1 < report["condition_estimate"] / np.linalg.cond(a) < 3


def test_cholesky_gives_the_determinant_by_either_command(startile):
    a = with_condition(50, 50, 100, definite=True) * np.outer(*2 * [np.geomspace(1e-20, 1e30, 50)])
    report, _ = run_on(startile, a, a @ np.ones(50), "--tile", 16)
    assert report["method"] == "cholesky" and report["condition_estimate"] < 300
    for found in report, startile.report("cholesky", "a.npy"):
        assert found["log_determinant"] == pytest.approx(np.linalg.slogdet(a)[1], rel=1e-12)


@pytest.mark.parametrize("grid", ["2x1", "2x2"])
def test_every_pivot_may_lie_on_another_rank(startile, grid):
    a = np.kron(np.eye(4), np.kron([[0, 1], [1, 0]], np.eye(2))) + 1e-20 * normal(16, 16)
    options = ["--method", "lu", "--tile", 2, "--grid", grid]
    _, x = run_on(startile, a, a @ np.arange(16.0), *options, ranks=2 * int(grid[-1]))
    np.testing.assert_allclose(x, np.arange(16), atol=1e-15)


def test_growth_makes_auto_take_qr_and_a_named_lu_say_so(startile):
    a, b = wilkinson(200), normal(200)
    report, x = run_on(startile, a, b, "--tile", 32)
    assert report["method"] == "qr" and "grew" in report["attempts"][0]["ending"] and "warning" not in report
    assert backward_error(a, x, b) < 3 * EPS
    report, _ = run_on(startile, a, b, "--method", "lu", code=3)
    assert (report["method"], report["status"]) == ("lu", "stagnated") and "grew" in report["message"]
    a, expected = wilkinson(100), normal(100)
    assert distance(run_on(startile, a, a @ expected)[1], expected) < 1e-13


@pytest.mark.parametrize("method", ["auto", "lu"])
@pytest.mark.parametrize("exactly", [True, False])
def test_a_singular_matrix_names_its_column(startile, method, exactly):
    a = normal(40, 40)
    a[:, 26] = 0 if exactly else a[:, :26] @ normal(26)
    report, x = run_on(startile, a, normal(40), "--method", method, "--tile", 16, code=3, ranks=2)
    assert report["status"] == "singular" and "column 27 " in report["message"] and x is None


@pytest.mark.parametrize(
    "shape, rank, dtype, ranks",
    [
        ((150, 20), 20, np.complex64, 2),
        ((20, 150), 20, np.complex128, 3),
        ((150, 20), 13, np.complex128, 1),
        ((20, 150), 13, np.float64, 2),
        ((30, 30), 9, np.float32, 1),
        ((30, 30), 29, np.float64, 3),
        ((5, 3), 0, np.float64, 1),
    ],
)
def test_qr_gives_the_shortest_best_fit_and_the_rank(startile, shape, rank, dtype, ranks):
    a = normal(shape[0], rank, dtype=complex if np.iscomplexobj(dtype()) else float) @ normal(shape[1], rank).T
    a = a * np.geomspace(1, 20, shape[0])[:, None] * np.geomspace(30, 1, shape[1])
    b = normal(shape[0], 2, dtype=dtype)
    report, x = run_on(startile, a.astype(dtype), b, "--method", "qr", "--tile", 4, ranks=ranks)
    expected = np.linalg.lstsq(a, b, rcond=1e-11)[0]
    assert np.linalg.norm(x - expected) <= np.finfo(dtype).eps ** 0.6 * np.linalg.norm(expected)
    assert report["rank"] == rank and ("warning" in report) == (rank < min(shape))
    assert report["residual_norm"] == pytest.approx(max(np.linalg.norm(b - a @ expected, axis=0)), abs=1e-4)


@pytest.mark.parametrize("size", [1e-100, 1e100])
def test_a_square_fit_is_the_shortest_whatever_the_guess_and_the_size(startile, size):
    a, b = np.outer([1, 2, 3], [1, 1, 2]) * size, np.array([1, 0, 2]) * size
    np.save("x0.npy", [0.5, 0, 0])
    report, x = run_on(startile, a, b, "--method", "qr", "--x0", "x0.npy")
    np.testing.assert_allclose(x, np.array([1, 1, 2]) / 12, rtol=1e-14)
    assert report["rank"] == 1


def test_auto_gives_a_singular_system_its_shortest_solution(startile):
    a = normal(30, 11) @ normal(11, 30)
    report, x = run_on(startile, a, a @ np.ones(30))
    assert (report["method"], report["rank"]) == ("qr", 11) and "singular" in report["warning"]
    assert distance(x, np.linalg.pinv(a, 1e-11) @ a @ np.ones(30)) < 1e-12


def test_a_polynomial_of_degree_eleven_is_recovered(startile):
    a, coefficients = np.vander(np.linspace(0, 1, 3000), 12), normal(12)
    report, x = run_on(startile, a, a @ coefficients)
    assert (report["method"], report["rank"]) == ("qr", 12) and abs(x - coefficients).max() < 1e-6


def test_units_of_the_columns_do_not_change_the_rank(startile):
    group, hours = np.arange(40) % 2, np.arange(40.0)
    a = np.column_stack([np.ones(40), group, 1 - group, 1.7e9 + 3600 * hours, 1e-30 * hours**2])
    b = hours + 3 * group + 0.1 * hours**2
    report, x = run_on(startile, a[:, 1:], b)
    np.testing.assert_allclose(x[2:], [1 / 3600, 1e29], rtol=1e-8)
    assert report["rank"] == 4
    report, x = run_on(startile, a[:, :4], hours + 3 * group)
    np.testing.assert_allclose([x[0], x[1] - x[2], x[3]], [x[1] + x[2], 3, 1 / 3600], rtol=1e-6)
    assert report["rank"] == 3


def test_rows_that_are_lost_in_rounding_are_not_taken_for_a_low_rank(startile):
    a = np.array([[1, 2], [1e20, 1e20], [2, 1]])
    report, _ = run_on(startile, a, a @ [1, 2], code=3)
    assert report["status"] == "singular" and "rows differ" in report["message"]


@pytest.mark.parametrize("condition, method", [(1e4, "cholesky"), (1e9, "qr")])
@pytest.mark.parametrize("shape", [(40000, 30), (30, 40000)])
def test_the_normal_equations_serve_only_where_they_are_as_accurate_as_qr(startile, shape, condition, method):
    a = with_condition(*shape, condition)
    expected = normal(30) if shape[1] == 30 else a.T @ normal(30)
    report, x = run_on(startile, a, a @ expected, "--tile", 4096)
    assert report["method"] == method and distance(x, expected) < 2 * condition * EPS


@pytest.mark.parametrize("method, rows", [("lu", 90), ("cholesky", 90), ("qr", 200)])
@pytest.mark.parametrize("condition, outcome", [(100, "used"), (1e10, "fell_back")])
def test_mixed_precision_reaches_the_error_of_double(startile, method, rows, condition, outcome):
    a = with_condition(rows, 90, condition, definite=method == "cholesky")
    b = a @ normal(90, 3)
    report, x = run_on(startile, a, b, "--method", method, "--mixed-precision", "--tile", 32)
    assert (report["method"], report["mixed_precision"]) == (method, outcome)
    assert backward_error(a, x, b) < 3 * EPS and distance(x, normal(90, 3)) < 20 * condition * EPS
    assert ("log_determinant" in report) == (outcome == "fell_back" and method != "qr")


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_the_range_of_single_precision_is_no_trap(startile, dtype):
    rows, columns = np.geomspace(1e-120, 1e90, 60), np.geomspace(1e60, 1e-50, 60)
    a, x = normal(60, 60, dtype=dtype), normal(60, 2, dtype=dtype) * [1e-70, 1e80]
    report, found = run_on(startile, rows[:, None] * a * columns, rows[:, None] * (a @ x), "--mixed-precision")
    np.testing.assert_allclose(columns[:, None] * found, x, rtol=1e-10)
    assert report["mixed_precision"] == "used"


def test_auto_takes_single_precision_for_a_large_matrix_and_few_right_sides(startile):
    for a, method in ("random:2048", "lu"), ("spd:2048", "cholesky"):
        report = startile.report("solve", a, "random:2048x2", "--check")
        assert (report["method"], report["mixed_precision"]) == (method, "used")
        assert report["relative_residual"] < 1e-11
    assert "mixed_precision" not in startile.report("solve", "spd:2048", "random:2048x40")


@pytest.mark.parametrize("a", [scipy.linalg.hilbert(10), with_condition(60, 60, 1e13), with_condition(90, 40, 1e12)])
def test_few_digits_get_a_warning(startile, a):
    report, _ = run_on(startile, a, normal(len(a)))
    assert "ill-conditioned" in report["warning"] and 0.03 < report["condition_estimate"] / np.linalg.cond(a) < 10


def test_a_tolerance_that_was_named_is_not_relaxed(startile):
    report, x = run_on(startile, with_condition(60, 60, 1e12), normal(60), "--rtol", 1e-12, code=3)
    assert report["status"] == "stagnated" and x is not None


@pytest.mark.parametrize("method", ["lu", "qr", "cholesky"])
def test_a_solution_beyond_the_range_is_refused(startile, method):
    report, x = run_on(startile, 1e-200 * np.eye(2), [1e200, 1], "--method", method, code=3)
    assert report["status"] == "not_finite" and x is None


JOBS = {
    "lu": ("random:500", "random:500x3", "--method", "lu"),
    "mixed": ("random:500", "random:500x1", "--mixed-precision"),
    "cholesky": ("spd:500", "random:500x3", "--mixed-precision"),
    "qr": ("random:1700x130", "random:1700x50"),
}


@pytest.mark.parametrize("name", JOBS)
def test_the_bits_are_the_same_on_any_grid_under_a_cap_and_from_any_file(startile, name, monkeypatch):
    monkeypatch.setenv("STARPU_NCUDA", "0")
    job, saving = ("solve", *JOBS[name], "-o", "x.npy"), ("--checkpoint", "saved", "--checkpoint-every", 0)

    def bits(*options, **settings):
        report = startile.report(*job, *options, **settings)
        return Path("x.npy").read_bytes(), report["condition_estimate"], report.get("log_determinant")

    expected = bits("--tile", 48, "--save-factors", "a.factors")
    assert bits("--tile", 48, "--grid", "2x2", ranks=4) == expected
    assert bits("--tile", 48, "--memory", "1M", *saving) == expected
    max(Path("saved").glob("checkpoint-*")).unlink()
    assert startile.report(*job, *saving, "--grid", "2x1", ranks=2)["resumed_from"] > 0
    assert Path("x.npy").read_bytes() == expected[0]
    assert bits("--factors", "a.factors", ranks=3) == expected


def test_saved_factors_serve_other_right_sides_and_no_other_matrix(startile):
    a, b = normal(30, 30), normal(30, 4)
    run_on(startile, a, np.ones(30), "--tile", 8, "--save-factors", "a.factors")
    report, x = run_on(startile, a, b, "--factors", "a.factors")
    assert backward_error(a, x, b) < 3 * EPS and "getrf" not in report["implementations"]
    job = ("solve", "a.npy", "--factors", "a.factors")
    assert "not those of the method qr" in startile.error(*job, "--method", "qr")
    assert "their tile is '8'" in startile.error(*job, "--tile", 9)
    assert "go with the methods" in startile.error(*job, "--method", "gmres")
    assert "not a file of factors" in startile.error("solve", "a.npy", "--factors", "b.npy")
    a[3, 4] += 1e-12
    np.save("a.npy", a)
    assert "of another matrix" in startile.error(*job)
    Path("a.factors").write_bytes(Path("a.factors").read_bytes()[:-1] + b"?")
    assert "damaged" in startile.error(*job)


def test_a_panel_that_does_not_fit_is_refused_or_avoided(startile):
    job = ("solve", "spd:1500", "--tile", 128, "--memory", "1M")
    assert "a panel of LU needs" in startile.error(*job, "--method", "lu", code=1, ranks=2)
    np.save("a.npy", normal(1500, 1500) + 100 * np.eye(1500))
    report = json.loads(startile.run("solve", "a.npy", *job[2:], "--json").stdout)
    assert (report["method"], report["attempts"][0]["method"]) == ("gmres", "lu")
