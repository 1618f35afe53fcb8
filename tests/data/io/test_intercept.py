import numpy as np
import pytest
import scipy.sparse


@pytest.mark.parametrize(
    "a, columns, tile, ranks", [("d.csv:u,v,w", 3, 8, 1), ("a.npy", 3, 2, 2), ("u.npy", 1, 1, 1), ("a.npz", 3, 4, 2)]
)
def test_the_first_coefficient_is_the_constant_term(startile, a, columns, tile, ranks):
    data = np.random.default_rng(1).standard_normal((9, 4))
    np.savetxt("d.csv", data, delimiter=",", header="u,v,w,y", comments="")
    np.save("a.npy", data[:, :3])
    np.save("u.npy", data[:, 0])
    scipy.sparse.save_npz("a.npz", scipy.sparse.csr_matrix(data[:, :3]))
    options = ("--intercept", "--check", "--rtol", 1e-12, "--tile", tile)
    startile.run("cgls", a, "d.csv:y", "-o", "x.npy", *options, ranks=ranks)
    expected = np.linalg.lstsq(np.c_[np.ones(9), data[:, :columns]], data[:, 3:], None)[0]
    np.testing.assert_allclose(np.load("x.npy"), expected, rtol=1e-9)


def test_a_generator_takes_none(startile):
    assert "--intercept is for a file" in startile.error("cgls", "random:4x2", "random:4x1", "--intercept")
