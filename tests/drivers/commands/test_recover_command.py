import numpy as np
import pytest


def problem(signals, dtype="f8", sparsity=10, noise=0.0):
    random = np.random.default_rng(signals)
    a = (random.standard_normal((128, 256)) / np.sqrt(128)).astype(dtype)
    x = np.zeros((256, signals))
    for column in x.T:
        column[random.choice(256, sparsity, replace=False)] = random.standard_normal(sparsity)
    y = a @ x
    y += noise * np.linalg.norm(y, axis=0) * random.standard_normal(y.shape) / np.sqrt(128)
    np.save("a.npy", a)
    np.save("y.npy", y.astype(dtype))
    return a, x, y


def recover(startile, *options, **settings):
    return startile.report("recover", "a.npy", "y.npy", "--sparsity", 10, "-o", "x.npy", *options, **settings), np.load(
        "x.npy"
    )


def errors(found, truth):
    return np.linalg.norm(found - truth, axis=0) / np.linalg.norm(truth, axis=0)


@pytest.mark.parametrize("dtype, accuracy", [("f4", 1e-4), ("f8", 1e-7)])
def test_recovers_a_thousand_signals(startile, dtype, accuracy):
    _, truth, _ = problem(1000, dtype)
    report, found = recover(startile, "--check")
    assert (report["status"], report["signals"], report["unfitted"]) == ("converged", 1000, [])
    assert errors(found, truth).max() < accuracy and np.count_nonzero(found, axis=0).max() <= 10


@pytest.mark.parametrize("noise", [1e-4, 1e-2, 1e-1])
def test_the_error_grows_in_step_with_the_noise(startile, noise):
    _, truth, _ = problem(100, noise=noise)
    report, found = recover(startile, code=3)
    assert report["status"] == "stagnated" and len(report["unfitted"]) == 100 and "noise" in report["message"]
    assert errors(found, truth).max() < 1.5 * noise
    report, found = recover(startile, "--rtol", 1.3 * noise)
    assert report["status"] == "converged" and errors(found, truth).max() < 2 * noise


def test_lists_the_signals_that_are_not_sparse_on_any_ranks(startile):
    a, truth, y = problem(40)
    y[:, [7, 33]] = np.random.default_rng(0).standard_normal((128, 2))
    np.save("y.npy", y)
    report, found = recover(startile, code=3)
    assert report["unfitted"] == [8, 34] and "(8, 34, counting from 1)" in report["message"]
    assert report["relative_residual"] == pytest.approx(errors(a @ found, y).max())
    assert np.delete(errors(found, truth), [7, 33]).max() < 1e-7
    assert np.array_equal(found, recover(startile, "--tile", 24, code=3, ranks=3)[1])


def test_columns_and_signals_may_have_any_scale(startile):
    a, truth, y = problem(1)
    scales = 10.0 ** np.linspace(-60, 60, 256)
    np.save("a.npy", a * scales)
    np.save("y.npy", 1e200 * y[:, 0])
    np.testing.assert_allclose(recover(startile)[1] * scales / 1e200, truth[:, 0], rtol=1e-5)


def test_refusals(startile):
    _, _, y = problem(2)
    assert "at most 42" in startile.error("recover", "a.npy", "y.npy", "--sparsity", 43)
    assert "needs --sparsity" in startile.error("recover", "a.npy", "y.npy")
    assert "needs 128 rows" in startile.error("recover", "a.npy", "random:100x1", "--sparsity", 3)
    y[4, 1] = np.nan
    np.save("y.npy", y)
    assert "y(5, 2) = nan" in startile.error("recover", "a.npy", "y.npy", "--sparsity", 10, "-o", "x.npy", code=3)
