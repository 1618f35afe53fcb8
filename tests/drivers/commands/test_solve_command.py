"""What `solve` chooses for each kind of system, and what it says."""

import functools
import json
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
import systems
from conftest import needs_mumps
from systems import convection, grid, saddle_point, save, with_boundary_rows

solve = functools.partial(systems.solve, command="solve")
STORAGES = pytest.mark.parametrize("storage", ["dense", "sparse"])


def run_on(startile, storage, a, b, *options, code=0, **settings):
    """The report, and x."""
    a = np.array(a) * 1.0
    save(a, np.array(b) * 1.0)
    np.save("a.npy", a)
    name = "a.npy" if storage == "dense" else "a.npz"
    report = startile.report("solve", name, "b.npy", "-o", "x.npy", *options, code=code, **settings)
    return report, np.load("x.npy") if Path("x.npy").exists() else None


def tried(report):
    return [(attempt["method"], attempt["preconditioner"]) for attempt in report["attempts"]]


@STORAGES
@pytest.mark.parametrize(
    "a, b, expected",
    [
        ([[1, 0, 0], [-1, 2, -1], [0, 0, 1]], [1, 0, 3], [1, 2, 3]),
        ([[-2, -1], [-1, -3]], [3, 4], [-1, -1]),
        ([[2 + 1j, 1j], [1j, 3]], [2 + 2j, 3 + 1j], [1, 1]),
        ([[2, 0, 1], [0, 2, 1], [1, 1, 0]], [5, 7, 3], [1, 2, 3]),
        ([[0, 1], [-1, 0]], [1, 0], [0, 1]),
        ([[1, 3], [3, 1]], [7, 5], [1, 2]),
        ([[1, 0], [1, 1], [1, 2]], [0, 2, 1], [0.5, 0.5]),
        ([[1, 1]], [2], [1, 1]),
    ],
    ids=["boundary rows", "negated", "complex symmetric", "saddle point", "skew", "indefinite", "tall", "wide"],
)
def test_small_systems_of_every_kind(startile, storage, a, b, expected):
    report, x = run_on(startile, storage, a, b, "--check")
    np.testing.assert_allclose(x, expected, atol=1e-7)
    assert report["status"] == "converged" and report["reason"]


@STORAGES
@pytest.mark.parametrize("method", ["bicgstab", "gmres", "minres"])
def test_a_multiple_of_the_identity_takes_one_step(startile, storage, method):
    report, x = run_on(startile, storage, 2 * np.eye(2), [2, 4], "--method", method, "--preconditioner", "none")
    np.testing.assert_allclose(x, [1, 2], rtol=1e-15)
    assert report["iterations"] == 1


@STORAGES
def test_a_named_method_breaks_down_and_is_not_replaced(startile, storage):
    report, _ = run_on(startile, storage, [[0, 1], [-1, 0]], [1, 0], "--method", "bicgstab", code=3)
    assert (report["status"], report["method"]) == ("breakdown", "bicgstab") and "gmres" in report["message"].lower()


@STORAGES
@pytest.mark.parametrize("kind", ["none", "auto"])
def test_minres_stops_by_the_true_residual(startile, storage, kind):
    options = ["--method", "minres", "--rtol", 1e-5, "--preconditioner", kind]
    _, x = run_on(startile, storage, np.diag([1e6, -1, 2]), [1, 1, 1], *options)
    np.testing.assert_allclose(x, [1e-6, -1, 0.5], rtol=1e-4)


@STORAGES
@pytest.mark.parametrize("method", ["gmres", "minres"])
def test_a_singular_matrix_leaves_the_best_x(startile, storage, method):
    report, x = run_on(startile, storage, np.diag([1, 0]), [1, 1], "--method", method, code=3)
    assert report["status"] == "breakdown" and "singular" in report["message"]
    assert report["relative_residual"] == pytest.approx(0.5**0.5)
    assert x[0] == pytest.approx(1) and np.isfinite(x[1])


def test_advice_fits_the_method_that_was_named(startile):
    save(convection(70, 1))
    assert "take the method direct" in startile.error("solve", "a.npz", "--max-iterations", 2, code=3)
    assert "gmres needs a square matrix" in startile.error("solve", "random:3x4", "--method", "gmres")


def test_minres_refuses_an_unsymmetric_matrix(startile):
    save(convection(4, 1))
    assert startile.report("solve", "a.npz", "--method", "minres", code=3)["status"] == "not_symmetric"
    assert "solve" in startile.error("cg", "a.npz", code=3)


@pytest.mark.parametrize("sign", [1, -1])
def test_boundary_rows_and_a_sign_cost_no_iterations(startile, sign):
    report = solve(startile, sign * with_boundary_rows(302), "--check", ranks=2)
    assert (report["method"], report["preconditioner"], report["attempts"]) == ("cg", "amg", [])
    assert "1204 boundary rows" in report["reason"] and ("negating" in report["reason"]) == (sign < 0)
    assert report["iterations"] <= solve(startile, grid(300))["iterations"] + 1


@pytest.mark.parametrize("speed, kind, most", [(0.1, "amg", 12), (30, "ilu0", 12)])
def test_the_speed_of_a_flow_picks_the_preconditioner(startile, speed, kind, most):
    report = solve(startile, convection(30, speed, 3), "--check")
    assert (report["method"], report["preconditioner"], report["attempts"]) == ("bicgstab", kind, [])
    assert report["iterations"] <= most


@pytest.mark.parametrize("method", ["minres", "gmres", "bicgstab"])
def test_each_method_takes_multigrid_and_mixed_precision(startile, method):
    a = grid(100) if method == "minres" else convection(100, 0.02)
    assert solve(startile, a, "--method", method, "--preconditioner", "amg")["iterations"] < 25
    report = solve(startile, a, "--method", method, "--preconditioner", "amg", "--mixed-precision")
    assert report["mixed_precision"] == "used"


@needs_mumps
def test_an_iteration_that_stalls_gives_way_early_and_the_summary_says_so(startile):
    report = solve(startile, grid(100) - 0.1 * sp.identity(100**2), "--history", "history.csv")
    assert report["method"] == "direct" and tried(report)[-1] == ("minres", "jacobi")
    assert report["iterations"] < 200 and all(attempt["seconds"] > 0 for attempt in report["attempts"])
    assert len(Path("history.csv").read_text().splitlines()) == report["iterations"] + 2
    said = startile.run("solve", "a.npz", "b.npy").stdout
    assert "minres with jacobi for" in said and f"direct, since {report['reason']}" in said


@needs_mumps
@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("factor", [1, 1 + 2j])
def test_ranks_share_a_large_factorisation(startile, ranks, factor):
    report = solve(startile, factor * saddle_point(230), "--method", "direct", "--check", ranks=ranks)
    assert report["relative_residual"] < 1e-11


@needs_mumps
def test_pivots_that_are_put_off_get_more_room(startile):
    """The analysis plans for the diagonal, which is too small to pivot on."""
    a = sp.triu(grid(60), 1).tocsr()
    a.data = np.random.default_rng(0).standard_normal(a.nnz)
    solve(startile, a + a.T + 1e-9 * sp.identity(60**2), "--method", "direct")


@needs_mumps
def test_factors_that_would_not_fit_are_refused_or_avoided(startile):
    a = sp.kronsum(grid(40), systems.line(40)) - 0.03 * sp.identity(40**3)
    report = solve(startile, a, "--memory", "100M")
    assert report["method"] == "minres"
    said = startile.error("solve", "a.npz", "--method", "direct", "--memory", "100M", code=1)
    assert "factoring this matrix" in said


@needs_mumps
@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize(
    "make",
    [
        lambda: sp.csr_matrix([[1.0, 2], [2, 4]]),
        lambda: sp.csr_matrix((3, 3)),
        lambda: grid(12, ends=1),
        lambda: grid(250, ends=1),
        lambda: sp.diags(np.linspace(1, 2, 100**2)) @ grid(100, ends=1),
        lambda: convection(50, 1) @ sp.diags(np.arange(50**2) != 77, dtype=float),
        lambda: sp.vstack([saddle_point(40)[:-1], saddle_point(40)[-2]]),
    ],
    ids=["rank one", "zero", "Neumann", "large Neumann", "unsymmetric", "empty column", "repeated row"],
)
def test_a_system_without_a_solution_is_singular(startile, make, ranks):
    save(make())
    report = startile.report("solve", "a.npz", "b.npy", code=3, ranks=ranks)
    assert report["status"] == "singular" and report["iterations"] < 500


@needs_mumps
@STORAGES
def test_a_singular_system_with_solutions_gets_one_and_a_warning(startile, storage):
    a = np.array([[1.0, 2, 3], [4, 5, 6], [7, 8, 9]])
    report, x = run_on(startile, storage, a, [6, 15, 24])
    np.testing.assert_allclose(a @ x, [6, 15, 24])
    assert "singular" in report["warning"]
    assert run_on(startile, storage, a, [6, 15, 25], code=3)[0]["status"] == "singular"


def test_a_dense_definite_matrix_is_factored(startile):
    report = startile.report("solve", "spd:300", "random:300x3", "--tile", 64, "--check", ranks=2)
    assert report["method"] == "cholesky" and report["relative_residual"] < 1e-14


def test_a_fit_takes_an_intercept(startile):
    Path("t.csv").write_text("hours,score\n0,0\n1,2\n2,1\n")
    report = startile.report("solve", "t.csv:hours", "t.csv:score", "--intercept", "-o", "x.npy")
    np.testing.assert_allclose(np.load("x.npy").ravel(), [0.5, 0.5])
    assert report["method"] == "qr" and report["residual_norm"] == pytest.approx(1.5**0.5)


@pytest.mark.parametrize(
    "options, words",
    [
        (["--method", "direct", "--preconditioner", "ilu0"], "takes no preconditioner"),
        (["--method", "direct", "--mixed-precision"], "takes no mixed precision"),
        (["--method", "gmres", "--restart", 0], "--restart"),
        (["--method", "sor"], "bicgstab"),
        (["--method", "gmres", "--preconditioner", "amg"], "positive diagonal"),
    ],
)
def test_options_that_do_not_go_together(startile, options, words):
    save(saddle_point(4))
    assert words in startile.error("solve", "a.npz", *options)


@STORAGES
def test_a_nan_is_named(startile, storage):
    report, _ = run_on(startile, storage, [[1, 2], [np.nan, 1]], [1, 1], code=3)
    assert report["status"] == "not_finite"


@pytest.mark.parametrize(
    "make, options",
    [
        (lambda: grid(20) - 0.1 * sp.identity(400), ["--method", "minres"]),
        (lambda: convection(20, 1), ["--method", "bicgstab", "--preconditioner", "ilu0"]),
        (lambda: convection(20, 1), ["--method", "gmres", "--preconditioner", "sgs", "--restart", 5]),
        (lambda: sp.diags(np.logspace(0, 5, 400)) @ convection(20, 1), ["--method", "gmres", "--restart", 15]),
        (lambda: grid(70) - 0.1 * sp.identity(4900), ["--max-iterations", 3000]),
    ],
)
def test_a_resumed_solve_has_the_same_bits_and_history(startile, make, options):
    save(make())
    job = ["solve", "a.npz", "b.npy", "--tile", 128, "--checkpoint", "saved", "--checkpoint-every", 0, *options]
    env = {"STARPU_NCUDA": "0"}
    whole = startile.report(*job, "-o", "whole.npy", "--history", "whole.csv", env=env)
    done = startile.run(*job, "-o", "resumed.npy", "--history", "resumed.csv", "--json", env=env, ranks=2)
    resumed = json.loads(done.stdout)
    assert resumed["resumed_from"] > 0 and resumed["iterations"] == whole["iterations"]
    for kind in ("npy", "csv"):
        assert Path(f"resumed.{kind}").read_bytes() == Path(f"whole.{kind}").read_bytes()


@needs_mumps
@pytest.mark.parametrize("name", ["west0479", "west0067", "rajat19", "watt_2", "cryg2500", "young1c", "hangGlider_2"])
def test_matrices_of_the_collection(startile, data, name):
    path = data / "matrices" / f"{name}.mtx"
    a = scipy.io.mmread(path).tocsr()
    b = a @ np.ones(a.shape[0])
    np.save("b.npy", b)
    startile.run("solve", path, "b.npy", "-o", "x.npy", "--check")
    assert np.linalg.norm(b - a @ np.load("x.npy")) <= 1e-8 * np.linalg.norm(b)
