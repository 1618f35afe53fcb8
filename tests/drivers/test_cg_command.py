import os

import numpy as np
import pytest
import scipy.io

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


def dense(data, name):
    a = scipy.io.mmread(data / "matrices" / f"{name}.mtx").toarray()
    np.save("a.npy", a)
    return a


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("name, scalar, rtol, most", [("494_bus", "f32", 1e-6, 2500), ("nos7", "f64", 1e-10, 400)])
def test_an_unreachable_tolerance_is_reported(startile, data, name, scalar, rtol, most, ranks):
    a = dense(data, name)
    report = startile.report("cg", "a.npy", "--type", scalar, "--rtol", rtol, "-o", "x.npy", code=3, ranks=ranks)
    assert report["status"] == "stagnated" and report["iterations"] < most
    x = np.load("x.npy")
    reached = residual(a.astype(x.dtype).astype(np.longdouble), np.ones(len(a)), x)
    assert rtol < reached / 3 < report["relative_residual"] < reached * 3


@pytest.mark.parametrize("name, status", [("west0067", "not_symmetric"), ("hangGlider_2", "not_positive_definite")])
def test_unfit_matrices_are_named(startile, data, name, status):
    dense(data, name)
    assert startile.report("cg", "a.npy", "-o", "x.npy", code=3)["status"] == status
    assert not os.path.exists("x.npy")
