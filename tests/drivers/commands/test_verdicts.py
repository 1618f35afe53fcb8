"""Systems whose scale or rounding could pass a wrong x as right, or refuse a good one."""

import os

import numpy as np
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse as sp

storages = pytest.mark.parametrize("name", ["a.npy", "a.npz"])
SINGULAR = [[1, -1, 0], [-1, 2, -1], [0, -1, 1]]


def solve(startile, command, name, a, b, *options, **settings):
    """The report, and x if it was saved."""
    if name == "a.npz":
        sp.save_npz(name, sp.csr_matrix(a))
    else:
        np.save(name, a.toarray() if sp.issparse(a) else a)
    np.save("b.npy", b)
    if os.path.exists("x.npy"):
        os.remove("x.npy")
    report = startile.report(command, name, "b.npy", "-o", "x.npy", "--check", *options, **settings)
    return report, np.load("x.npy") if os.path.exists("x.npy") else None


def laplacian(edge, ends):
    line = sp.diags([[ends] + [2.0] * (edge - 2) + [ends], [-1.0] * (edge - 1), [-1.0] * (edge - 1)], [0, 1, -1])
    return sp.kronsum(line, line).tocsr()


@storages
@pytest.mark.parametrize("penalty, dtype", [(1e9, "f8"), (1e30, "f8"), (1e30, "f4")])
def test_a_penalty_row_does_not_hide_the_others(startile, name, penalty, dtype):
    a = np.array([[penalty, -1, 0], [-1, 2, -1], [0, -1, penalty]], dtype)
    _, x = solve(startile, "cg", name, a, np.array([penalty, 0, 3 * penalty], dtype))
    np.testing.assert_allclose(x, [1, 2, 3], rtol=1e-6)


@pytest.mark.parametrize("penalty", [1e9, 1e30])
@pytest.mark.parametrize(
    "option",
    ["--tile=300", "--preconditioner=ic0", "--variant=pipelined", "--variant=single-reduction", "--mixed-precision"],
)
def test_penalties_on_a_grids_boundary(startile, penalty, option):
    i, j = np.indices((30, 30)).reshape(2, -1)
    harmonic = 1 + (i * i - j * j) / 900
    weights = penalty * ((i % 29 == 0) | (j % 29 == 0))
    a = laplacian(30, 2) + sp.diags(weights)
    _, x = solve(startile, "cg", "a.npz", a, weights * harmonic, option, ranks=2 if "tile" in option else 1)
    np.testing.assert_allclose(x, harmonic, atol=1e-4)


def test_without_a_preconditioner_a_penalty_is_solved_or_one_is_advised(startile):
    a = laplacian(12, 2) + sp.diags(1e30 * (np.arange(144) % 11 == 0) * (1 + np.arange(144)))
    _, x = solve(startile, "cg", "a.npz", a, a @ np.ones(144), "--preconditioner=none")
    np.testing.assert_allclose(x, 1, atol=1e-4)
    scales = sp.diags(10.0 ** (np.arange(36) * 7 % 31))
    a = scales @ laplacian(6, 2) @ scales
    report, _ = solve(startile, "cg", "a.npz", a, scales @ np.ones(36), "--preconditioner=none", code=3)
    assert report["status"] in ("stagnated", "max_iterations") and "precondition" in report["message"]


def test_a_stall_without_a_preconditioner_advises_jacobi(startile):
    scales = np.logspace(0, 8, 12)
    a, b = np.outer(scales, scales) * (3 * np.eye(12) + 1), scales * np.sin(np.arange(1, 13))
    report, _ = solve(startile, "cg", "a.npy", a, b, "--preconditioner=none", "--rtol", 1e-22, code=3)
    assert report["status"] == "stagnated" and "take jacobi" in report["message"]


def test_an_absolute_tolerance_is_taken_as_it_is_given(startile):
    a = [[1e9, -1, 0], [-1, 2, -1], [0, -1, 1e9]]
    report, _ = solve(startile, "cg", "a.npy", a, [1e9, 0, 3e9], "--atol", 100)
    assert report["iterations"] == 1


def test_an_unknown_that_rounding_of_b_has_lost_is_named(startile):
    scales = np.array([1, 1e30])
    a = np.outer(scales, scales) * [[2, 1], [1, 3]]
    report, _ = solve(startile, "cg", "a.npy", a, a @ [1.1, 1.3], code=3)
    assert report["status"] == "stagnated"


@pytest.mark.parametrize("name, before", [("Trefethen_2000", 8), ("bcsstk18", 944), ("mhd1280b", 45)])
def test_the_scaled_norms_hold_on_public_matrices_for_few_more_iterations(startile, data, name, before):
    a = scipy.io.mmread(data / "matrices" / f"{name}.mtx").tocsr() * 1.0
    b = a @ np.ones(a.shape[0])
    report, x = solve(startile, "cg", "a.npz", a, b)
    assert np.linalg.norm((b - a @ x) / a.diagonal()) <= 128e-8 * np.linalg.norm(b / a.diagonal())
    assert report["iterations"] <= 1.1 * before


@storages
def test_columns_in_very_different_units(startile, name):
    a = [[1, 2e5, 0.01], [1, 4e5, 0.04], [1, 7e5, 0.02], [1, 9e5, 0.03]]
    _, x = solve(startile, "cgls", name, a, [25.4, 46.6, 75.8, 96.2])
    np.testing.assert_allclose(x, [5, 1e-4, 40], rtol=1e-8)


@storages
@pytest.mark.parametrize("step", [3600, 60, 10])
def test_a_line_through_timestamps(startile, name, step):
    a = np.column_stack([np.ones(4), 1.7e9 + step * np.arange(4)])
    _, x = solve(startile, "cgls", name, a, [10.0, 11, 12, 13])
    np.testing.assert_allclose(x, [10 - 1.7e9 / step, 1 / step], rtol=1e-6)


@pytest.mark.parametrize("name, options, ranks", [("a.npy", (), 1), ("a.npy", ("--tile=64",), 2), ("a.npz", (), 2)])
@pytest.mark.parametrize("damping", [0, 0.5])
def test_a_noisy_regression_in_mixed_units(startile, name, options, ranks, damping):
    random = np.random.default_rng(3)
    units = np.logspace(-5, 9, 120)
    even, b = random.standard_normal((500, 120)), random.standard_normal(500)
    report, x = solve(startile, "cgls", name, even * units, b, "--damp", damping, *options, ranks=ranks)
    sizes = np.hypot(units, damping)
    stacked = np.vstack([even * units, damping * np.eye(120)]) / sizes
    np.testing.assert_allclose(x * sizes, np.linalg.lstsq(stacked, np.pad(b, (0, 120)), rcond=None)[0], atol=1e-9)
    assert report["iterations"] < 400


@storages
def test_dependent_columns_in_mixed_units_still_get_the_shortest_solution(startile, name):
    random = np.random.default_rng(4)
    group = np.arange(60) % 2
    a = np.column_stack([np.ones(60), 100 * group, 1 - group, 1e5 * random.random(60)])
    b = random.standard_normal(60)
    _, x = solve(startile, "cgls", name, a, b)
    np.testing.assert_allclose(x, np.linalg.pinv(a, 1e-13) @ b, rtol=1e-5, atol=1e-9)


@storages
def test_rows_that_least_squares_cannot_weigh_are_named(startile, name):
    a = np.array([[1e30, 2e30], [1, -1], [3, 1]])
    report, _ = solve(startile, "cgls", name, a, a @ [1, 5], code=3)
    assert report["status"] == "stagnated" and "rows of A differ" in report["message"]


def test_corrections_resume_to_the_same_bits(startile):
    a = np.random.default_rng(5).standard_normal((40, 9)) * np.logspace(0, 8, 9)
    job = ("cgls", "a.npy", a, np.ones(40), "--checkpoint=saved", "--checkpoint-every=0")
    whole, x = solve(startile, *job, env={"STARPU_NCUDA": "0"})
    resumed, y = solve(startile, *job, env={"STARPU_NCUDA": "0"}, ranks=2)
    assert resumed["resumed_from"] > 0 and resumed["iterations"] == whole["iterations"] and np.array_equal(x, y)


def dependent_with_no_small_pivot():
    """Its null vector is tiny in the last row, so that the last pivot is far above rounding."""
    null = np.append(np.ones(39), 1e-5)
    basis = scipy.linalg.null_space(null[None])
    return basis @ basis.T + 2e-16 * np.eye(40)


@pytest.mark.parametrize(
    "a", [[[0.7, -0.7], [-0.7, 0.7]], 0.7 * laplacian(12, 1).toarray(), dependent_with_no_small_pivot()]
)
@pytest.mark.parametrize("sides", [[], ["b.npy"]])
def test_cholesky_names_a_singular_matrix_whose_pivots_are_positive(startile, a, sides):
    np.save("a.npy", a)
    np.save("b.npy", np.linspace(1, -0.9, len(a)))
    report = startile.report("cholesky", "a.npy", *sides, "-o", "x.npy", "--tile", 50, "--check", code=3)
    # Which way the last pivot of the larger two rounds depends on the CPU.
    assert report["status"] == "singular" or (len(a) > 2 and report["pivot"] == len(a))
    assert "singular in f64" in report["message"] and not os.path.exists("x.npy")


def test_cholesky_takes_small_pivots_that_come_from_scaling(startile):
    scales = np.array([1e30, 1e-30, 1])
    a = np.outer(scales, scales) * [[4, 1, 1], [1, 4, 1], [1, 1, 4]]
    _, x = solve(startile, "cholesky", "a.npy", a, scales * [0, 0, 18])
    np.testing.assert_allclose(x * scales, [-1, -1, 5], rtol=1e-14)


@storages
@pytest.mark.parametrize("command", ["cg", "cholesky"])
def test_asymmetry_from_rounding_is_solved_against_a_as_given(startile, command, name):
    inverse = np.linalg.inv(scipy.linalg.hilbert(5))
    assert (inverse != inverse.T).any()
    _, x = solve(startile, command, name, inverse, np.ones(5), "--tile", 2)
    np.testing.assert_allclose(x, scipy.linalg.hilbert(5).sum(axis=1), rtol=1e-8)

    a = laplacian(8, 2).toarray() + 1e-6 * np.triu(np.ones((64, 64)), 1)
    tight = ("--rtol", 1e-13) if command == "cg" else ()
    report, x = solve(startile, command, name, a, a @ np.ones(64), "--tile", 24, *tight, ranks=2)
    np.testing.assert_allclose(x, 1, rtol=1e-11)
    assert report["relative_residual"] <= 1e-13


def test_single_precision_values_with_a_b_in_text(startile):
    np.save("a.npy", np.array([[2, 0.1], [np.nextafter(np.float32(0.1), 1, dtype="f4"), 3]], "f4"))
    np.savetxt("b.txt", [2.1, 3.1])
    startile.run("cg", "a.npy", "b.txt", "-o", "x.npy")
    np.testing.assert_allclose(np.load("x.npy"), [[1], [1]], rtol=1e-7)


@pytest.mark.parametrize("command", ["cg", "cholesky"])
def test_a_penalty_does_not_hide_a_cleared_row(startile, command):
    _, x = solve(startile, command, "a.npy", [[1e30, 0, 0], [-1, 2, -1], [0, 0, 1e30]], [1e30, 0, 3e30])
    np.testing.assert_allclose(x, [1, 2, 3], rtol=1e-8)


@storages
@pytest.mark.parametrize("option", ["--preconditioner=jacobi", "--preconditioner=none", "--variant=pipelined"])
def test_a_b_slightly_outside_the_range_gets_the_best_x(startile, name, option):
    report, x = solve(startile, "cg", name, SINGULAR, [0.333333, 0.333333, -0.666667], option, code=3)
    assert report["status"] == "stagnated" and "b is slightly outside its range" in report["message"]
    np.testing.assert_allclose(x - x.mean(), [4 / 9, 1 / 9, -5 / 9], atol=1e-5)


def test_the_same_on_a_grid_without_a_fixed_boundary(startile):
    a, wanted = laplacian(40, 1), np.random.default_rng(6).standard_normal(1600)
    b = a @ wanted + 1e-5
    report, x = solve(startile, "cg", "a.npz", a, b, "--tile", 500, code=3, ranks=2)
    assert "slightly outside" in report["message"] and report["relative_residual"] < 2e-5
    np.testing.assert_allclose(x - x.mean(), wanted - wanted.mean(), atol=0.01)


@storages
@pytest.mark.parametrize("option", ["--tile=1", "--preconditioner=sgs", "--preconditioner=ic0", "--mixed-precision"])
def test_an_unused_unknown_is_zero(startile, name, option):
    a = [[2.0, 1, 0], [1, 3, 0], [0, 0, 0]]
    ranks = 2 if "tile" in option else 1
    np.testing.assert_allclose(solve(startile, "cg", name, a, [3, 4, 0], option, ranks=ranks)[1], [1, 1, 0], atol=1e-8)
    report, x = solve(startile, "cg", name, a, [3, 4, 5], option, code=3, ranks=ranks)
    assert report["status"] == "singular" and "row 3 is zero, but b(3, 1) = 5" in report["message"] and x is None


@storages
@pytest.mark.parametrize(
    "a, negates", [([[-2, 1], [1, -3]], True), ([[2, 1], [1, -3]], False), ([[2, 1], [1, 0]], False)]
)
def test_negating_is_advised_only_where_it_could_help(startile, name, a, negates):
    report, _ = solve(startile, "cg", name, np.array(a, float), [1, 1], code=3)
    assert report["status"] == "not_positive_definite" and ("negate" in report["message"]) == negates


def test_advice_keeps_a_large_sparse_matrix_sparse(startile):
    message = startile.error("cholesky", "laplace7:200", code=1)
    assert "solve with cg" in message and "--memory" not in message
    for operand, remedy in ("laplace7:9", "the preconditioner auto"), ("spd:99", "with cholesky"):
        assert remedy in startile.error("cg", operand, "--max-iterations", 2, code=3)
