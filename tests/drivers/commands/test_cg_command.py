import os

import numpy as np
import pytest
import scipy.io
import scipy.sparse

S = np.array([[2.0, 1.0], [1.0, 3.0]])


def residual(a, b, x):
    return np.max(np.linalg.norm(b - a @ x, axis=0) / np.linalg.norm(b, axis=0))


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("imaginary", [0, 1j])
def test_solves_what_numpy_wrote(startile, imaginary, ranks):
    random = np.random.default_rng(1)
    q, _ = np.linalg.qr(random.standard_normal((90, 90)) + imaginary * random.standard_normal((90, 90)))
    a = (q * np.linspace(1, 100, 90)) @ q.conj().T
    assert (a != a.conj().T).any()
    b = random.standard_normal((90, 3))
    np.save("a.npy", a)
    np.save("b.npy", b)
    report = startile.report("cg", "a.npy", "b.npy", "-o", "x.npy", "--tile", 32, "--check", ranks=ranks)
    assert report["status"] == "converged"
    assert report["relative_residual"] == pytest.approx(residual(a, b, np.load("x.npy")), rel=1e-4)
    assert report["relative_residual"] <= 1e-8


@pytest.mark.parametrize("shape, solution_shape", [((2,), (2,)), ((1, 2), (2,)), ((2, 1), (2, 1))])
def test_a_row_or_a_flat_array_is_a_vector(startile, shape, solution_shape):
    np.save("a.npy", S)
    np.save("b.npy", np.reshape([3.0, 4.0], shape))
    startile.run("cg", "a.npy", "b.npy", "-o", "x.npy")
    assert np.load("x.npy").shape == solution_shape
    np.testing.assert_allclose(np.load("x.npy").ravel(), [1, 1])


@pytest.mark.parametrize("name", ["f32", "c128"])
def test_the_generated_matrix_is_positive_definite_and_not_easy(startile, name):
    startile.run("convert", "spd:700", "a.npy", "--type", name)
    a = np.load("a.npy")
    assert (a == a.conj().T).all() and np.linalg.eigvalsh(a).min() > 0
    report = startile.report("cg", "spd:700", "--type", name, "-o", "x.npy")
    assert report["iterations"] >= 20
    assert residual(a, np.ones(700), np.load("x.npy")) < 1.1e-5


def test_repeats_start_afresh_and_fixed_iterations_are_exact(startile):
    once = startile.report("cg", "spd:100")
    assert startile.report("cg", "spd:100", "--repeat", 2)["iterations"] == once["iterations"]
    fixed = startile.report("cg", "spd:100", "--iterations", 300, "--type", "f32", "--check")
    assert (fixed["status"], fixed["iterations"]) == ("fixed_iterations", 300)


def test_an_unfinished_solution_is_saved_and_can_be_continued(startile):
    report = startile.report("cg", "spd:100", "--max-iterations", 10, "-o", "x.npy", "--check", code=3)
    assert (report["status"], report["iterations"]) == ("max_iterations", 10)
    again = startile.report("cg", "spd:100", "--x0", "x.npy", "--max-iterations", 0, code=3)
    assert again["relative_residual"] == report["relative_residual"] < 0.1


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_refusal_has_a_report_one_message_and_no_file(startile, ranks):
    np.save("a.npy", [[1.0, 2.0], [0.0, 1.0]])
    message = startile.error("cg", "a.npy", "-o", "x.npy", "--tile", 1, code=3, ranks=ranks)
    assert "A(2, 1) = 0 but A(1, 2) = 2" in message
    report = startile.report("cg", "a.npy", code=3, ranks=ranks)
    assert (report["status"], report["iterations"], report["relative_residual"]) == ("not_symmetric", 0, None)


def stored(data, name, storage):
    """A public matrix, and a file of it."""
    path = data / "matrices" / f"{name}.mtx"
    a = scipy.io.mmread(path)
    if storage == "sparse":
        return a.tocsr(), path
    np.save("a.npy", a.toarray())
    return a.tocsr(), "a.npy"


@pytest.mark.parametrize(
    "storage, ranks, options",
    [
        ("dense", 1, []),
        ("dense", 2, []),
        ("sparse", 1, []),
        ("sparse", 2, ["--tile", 256]),
        ("sparse", 1, ["--variant", "single-reduction"]),
        ("sparse", 1, ["--variant", "pipelined"]),
    ],
)
@pytest.mark.parametrize("name, scalar, rtol, most", [("494_bus", "f32", 1e-6, 2500), ("nos7", "f64", 1e-10, 400)])
def test_an_unreachable_tolerance_is_reported(startile, data, name, scalar, rtol, most, storage, ranks, options):
    a, path = stored(data, name, storage)
    options = ["--type", scalar, "--rtol", rtol, "-o", "x.npy", *options]
    report = startile.report("cg", path, *options, code=3, ranks=ranks)
    assert report["status"] == "stagnated" and report["iterations"] < most
    x = np.load("x.npy")
    reached = residual(a.toarray().astype(x.dtype).astype(np.longdouble), np.ones(len(x)), x)
    assert rtol < reached / 3 < report["relative_residual"] < reached * 3


@pytest.mark.parametrize("storage, ranks", [("dense", 1), ("sparse", 1), ("sparse", 3)])
@pytest.mark.parametrize("name, status", [("west0067", "not_symmetric"), ("hangGlider_2", "not_positive_definite")])
def test_unfit_matrices_are_named(startile, data, name, status, storage, ranks):
    _, path = stored(data, name, storage)
    assert (
        startile.report("cg", path, "-o", "x.npy", "--tile", 30 if ranks > 1 else 2000, code=3, ranks=ranks)["status"]
        == status
    )
    assert not os.path.exists("x.npy")


@pytest.mark.parametrize(
    "name, iterations",
    [
        ("bcsstk01", 47),
        ("nos4", 77),
        ("bcsstk03", 129),
        ("bcsstm22", 1),
        ("mesh3e1", 16),
        ("494_bus", 393),
        ("1138_bus", 934),
        ("bcsstk14", 295),
        ("Trefethen_2000", 8),
        ("bcsstk18", 944),
        ("mhd1280b", 45),
    ],
)
def test_public_matrices_take_the_iterations_that_scipy_takes(startile, data, name, iterations):
    a, path = stored(data, name, "sparse")
    b = a @ np.ones(a.shape[0])
    np.save("b.npy", b)
    report = startile.report("cg", path, "b.npy", "-o", "x.npy")
    assert report["iterations"] == pytest.approx(iterations, rel=0.1)
    assert residual(a, b, np.load("x.npy")) <= 1.01e-8
    assert startile.report("cg", path, "b.npy", "--preconditioner", "ic0", "--check")["iterations"] <= iterations


@pytest.mark.parametrize("points, ranks", [(7, 1), (27, 3)])
def test_the_laplacians_are_sums_of_kronecker_products(startile, points, ranks):
    near, same = np.eye(5, k=1) + np.eye(5, k=-1), np.eye(5)
    if points == 7:
        neighbours = np.kron(np.kron(near, same) + np.kron(same, near), same) + np.kron(np.eye(25), near)
    else:
        neighbours = np.kron(np.kron(near + same, near + same), near + same) - np.eye(125)
    a = (points - 1) * np.eye(125) - neighbours
    np.testing.assert_array_equal(startile.read(f"laplace{points}:5", "--tile", 40, ranks=ranks)[0], a)
    options = ["random:125x2", "-o", "x.csv", "--tile", 20, "--history", "history.csv", "--check"]
    report = startile.report("cg", f"laplace{points}:5", *options, ranks=ranks)
    assert report["nonzeros"] == np.count_nonzero(a)
    assert report["condition_estimate"] == pytest.approx(np.linalg.cond(a), rel=0.02)
    history = np.genfromtxt("history.csv", delimiter=",", names=True)
    for column in (1, 2):
        own = history[history["column"] == column]
        assert own["iteration"].tolist() == list(range(len(own)))
        assert own["relative_residual"][0] == pytest.approx(1) and own["relative_residual"][-1] <= 1e-8
    assert history["iteration"].max() == report["iterations"]


@pytest.mark.parametrize("variant", ["classic", "single-reduction", "pipelined"])
def test_a_large_singular_system_without_a_solution_ends_promptly(startile, variant):
    line = scipy.sparse.diags([[1] + [2] * 98 + [1], [-1] * 99, [-1] * 99], [0, 1, -1])
    scipy.sparse.save_npz("a.npz", scipy.sparse.kronsum(line, line).tocsr())
    report = startile.report("cg", "a.npz", "random:10000x1", "--variant", variant, code=3)
    assert report["status"] in ("stagnated", "not_positive_definite") and "singular" in report["message"]
    assert report["iterations"] < 10_000  # a tenth of the limit; the number itself depends on rounding


def test_one_triangle_under_a_general_banner_is_named(startile):
    scipy.io.mmwrite("a.mtx", scipy.sparse.tril(S), symmetry="general")
    assert "other triangle is empty" in startile.error("cg", "a.mtx", "--history", "history.csv", code=3)


@pytest.mark.parametrize("edge, code, cause", [(0, 0, ""), (20000, 1, "not enough memory"), (70000, 2, "beyond")])
def test_laplacians_of_extreme_sizes(startile, edge, code, cause):
    assert cause in startile.run("cg", f"laplace27:{edge}", code=code).stderr


@pytest.mark.parametrize("preconditioner", ["none", "jacobi"])
def test_a_first_cycle_that_ends_far_off_is_still_refined(startile, data, preconditioner):
    path = data / "matrices" / "1138_bus.mtx"
    report = startile.report("cg", path, "--type", "f32", "--preconditioner", preconditioner, code=3)
    assert report["status"] == "stagnated" and report["relative_residual"] < 0.1


def conditioned(n, condition, dtype=float):
    random = np.random.default_rng(n)
    q = np.linalg.qr(random.standard_normal((n, n, 2)) @ [1, 1j if dtype is complex else 0])[0]
    a = (q * np.geomspace(1, condition, n)) @ q.conj().T
    return (a + a.conj().T) / 2


@pytest.mark.parametrize("name", ["a.npy", "a.npz"])
@pytest.mark.parametrize(
    "condition, scale, dtype, options, outcome",
    [
        (100, 1, float, (), "used"),
        (100, 1e-100, complex, ("--preconditioner=sgs", "--variant=single-reduction"), "used"),
        (1e10, 1e80, float, ("--preconditioner=none",), "fell_back"),
    ],
)
def test_mixed_precision_converges_or_falls_back(startile, name, condition, scale, dtype, options, outcome):
    a = scale * conditioned(60, condition, dtype)
    b = a @ np.ones(60) if outcome == "used" else scale * np.ones(60)
    np.save("a.npy", a)
    scipy.sparse.save_npz("a.npz", scipy.sparse.csr_matrix(a))
    np.save("b.npy", b)
    rtol = 1e-12 if outcome == "used" else 1e-5
    job = ("cg", name, "b.npy", "--mixed-precision", "--rtol", rtol, "--tile", 25, *options)
    report = startile.report(*job, "-o", "x.npy", env={"STARPU_NCUDA": "0"})
    assert report["mixed_precision"] == outcome and report["restarts"] > 0
    assert np.linalg.norm(b - a @ np.load("x.npy")) <= 1.1 * rtol * np.linalg.norm(b)
    if outcome == "used":
        startile.run(*job, "-o", "y.npy", ranks=2, env={"STARPU_NCUDA": "0"})
        assert np.array_equal(np.load("x.npy"), np.load("y.npy"))


def test_mixed_precision_needs_double(startile):
    assert "needs f64 or c128" in startile.error("cg", "spd:9", "--type=f32", "--mixed-precision")


@pytest.mark.parametrize("options", [("--variant=single-reduction",), ("--preconditioner=sgs", "--tile", 128)])
def test_a_group_takes_guesses_and_drops_the_columns_that_have_ended(startile, options):
    startile.run("convert", "spd:2048", "a.npy", "--type", "c128")
    rng = np.random.default_rng(0)
    a, x = np.load("a.npy"), rng.standard_normal((2048, 6)) + 0j
    a[5, 9] *= 1 + 1e-9
    np.save("a.npy", a)
    np.save("b.npy", a @ x)
    np.save("x0.npy", x * (1 - np.array([1e-5, 0, 1, 1e-5, 1e-5, 1e-4]) * rng.random((2048, 1)) ** [1, 1, 0, 1, 1, 1]))
    job = ("cg", "a.npy", "b.npy", "--x0", "x0.npy", "--rtol", 1e-7, "--check", "--history", "history.csv", *options)
    tasks = startile.report(*job, "-o", "x.npy", ranks=2)["implementations"]
    assert np.all(np.linalg.norm(a @ (x - np.load("x.npy")), axis=0) <= 1e-7 * np.linalg.norm(a @ x, axis=0))
    lengths = np.bincount(np.loadtxt("history.csv", delimiter=",", skiprows=1)[:, 0].astype(int))[1:]
    assert lengths[1] == 0 and lengths[2] > 1.5 * lengths[0] and "symm_pair" in tasks and "symv_pair" in tasks


@pytest.mark.parametrize("options", [(), ("--variant=pipelined", "--preconditioner=none")])
def test_many_columns_share_their_products_and_end_each_in_its_own_time(startile, options):
    startile.run("convert", "spd:2048", "a.npy")
    a, b = np.load("a.npy"), np.random.default_rng(0).standard_normal((2048, 21))
    b[:, 2], b[:, 5] = 0, 1e200 * b[:, 5]
    np.save("b.npy", b)
    job = ("cg", "a.npy", "b.npy", "--tile", 700, "--rtol", 1e-6, *options)
    report = startile.report(*job, "-o", "x.npy", "--history", "history.csv", env={"STARPU_NCUDA": "0"})
    x = np.load("x.npy")
    residual, b[:, 5] = b - a @ x, b[:, 5] / 1e200
    residual[:, 5] /= 1e200
    assert np.all(np.linalg.norm(residual, axis=0) <= 1e-6 * np.linalg.norm(b, axis=0))
    assert report["implementations"]["symm_pair"]["simd"] <= 2 * 6 * (1.2 * report["iterations"] + 4)
    columns = np.loadtxt("history.csv", delimiter=",", skiprows=1)[:, 0]
    assert np.all(np.diff(columns) >= 0) and len(set(columns)) == 20
    startile.run(*job, "-o", "y.npy", ranks=3, env={"STARPU_NCUDA": "0"})
    assert np.array_equal(x, np.load("y.npy"))


@pytest.mark.parametrize("iterations", [2, 4])
def test_the_condition_estimate_counts_the_last_step(startile, iterations):
    job = ("cg", "laplace7:8", "--tile=200", "--preconditioner=sgs", "--iterations", iterations)
    estimate = startile.report(*job)["condition_estimate"]
    assert estimate == pytest.approx(startile.report(*job, "--checkpoint=saved")["condition_estimate"], rel=1e-9)
    assert estimate > 1.01


def test_the_report_counts_an_iterations_work_and_names_its_method(startile):
    report = startile.report("cg", "spd:100", "--iterations", 10)
    each = report["seconds"] / 10
    assert report["bytes_per_second"] * each == pytest.approx(8 * (100 * 101 / 2 + 12 * 100))
    assert report["gflops"] * each * 1e9 == pytest.approx(2 * 100**2 + 12 * 100)
    assert (report["storage"], report["preconditioner"], report["variant"]) == ("dense", "jacobi", "classic")

    np.save("kershaw.npy", [[3.0, -2, 0, 2], [-2, 3, -2, 0], [0, -2, 3, -2], [2, 0, -2, 3]])
    shifts = [startile.report("cg", a, "--preconditioner=ic0")["diagonal_shift"] for a in ("kershaw.npy", "spd:9")]
    assert shifts == [pytest.approx(0.256), 0]
