"""`solve` beside SciPy's direct solve, on random systems. STARTILE_TEST_SEEDS sets how many there are."""

import os

import numpy as np
import pytest
import scipy.sparse as sp
from conftest import needs_mumps
from scipy.sparse.linalg import splu
from systems import convection, grid, saddle_point, save, with_boundary_rows

TYPES = [np.float64, np.complex128, np.float32, np.complex64, np.float64]


def scattered(n, chance):
    """Unsymmetric in its pattern too, with a dominant diagonal."""
    a = sp.coo_matrix((chance.standard_normal(4 * n), chance.integers(n, size=(2, 4 * n))), (n, n))
    return (a + sp.diags(0.1 + abs(a) @ np.ones(n))).tocsr()


def circuit(n, chance):
    """A few nodes touch a tenth of the others."""
    ends = chance.integers(3, size=n // 3), chance.permutation(n)[: n // 3]
    rails = sp.coo_matrix((chance.random(n // 3), ends), (n, n))
    return scattered(n, chance) + rails - rails.T


KINDS = {
    "definite": lambda edge, chance: grid(edge),
    "negated": lambda edge, chance: -grid(edge),
    "boundary rows": lambda edge, chance: with_boundary_rows(edge),
    "indefinite": lambda edge, chance: grid(edge) - chance.uniform(0.01, 0.3) * sp.identity(edge**2),
    "saddle point": lambda edge, chance: saddle_point(edge),
    "convection": lambda edge, chance: convection(edge, 10 ** chance.uniform(-2, 2)),
    "central differences": lambda edge, chance: grid(edge) + 3 * (sp.triu(grid(edge)) - sp.tril(grid(edge))),
    "scattered": lambda edge, chance: scattered(edge**2 // 2, chance),
    "rows out of order": lambda edge, chance: convection(edge, 1)[chance.permutation(edge**2)],
    "circuit": lambda edge, chance: circuit(edge**2 // 2, chance),
    "triangular": lambda edge, chance: sp.tril(scattered(edge**2, chance)),
}


def random_system(seed):
    """A, b, and the scales of A's rows and columns."""
    chance = np.random.default_rng(seed)
    dtype = TYPES[seed % len(TYPES)]
    a = list(KINDS.values())[seed % len(KINDS)](int(chance.choice([4, 14, 72])), chance)
    n = a.shape[0]
    digits = np.finfo(dtype).precision // 3
    rows, columns = 10.0 ** (chance.uniform(-digits, digits, (2, n)) * chance.integers(2, size=(2, 1)))
    if np.issubdtype(dtype, np.complexfloating):
        rows = rows * np.exp(2j * np.pi * chance.random(n) * chance.integers(2))
    columns = chance.choice([columns, rows, rows.conj()])
    rows = rows * 10.0 ** (chance.integers(-4, 5) * digits)
    b = rows[:, None] * chance.standard_normal((n, chance.integers(1, 3)))
    return (sp.diags(rows) @ a @ sp.diags(columns)).astype(dtype), b.astype(dtype), rows, columns


@needs_mumps
@pytest.mark.parametrize("seed", range(int(os.environ.get("STARTILE_TEST_SEEDS", 55))))
def test_the_answer_is_scipys(startile, seed):
    a, b, rows, columns = random_system(seed)
    save(a, b)
    name = "a.npz"
    if a.shape[0] < 300 and seed % 4 == 0:
        np.save(name := "a.npy", a.toarray())
    report = startile.report("solve", name, "b.npy", "-o", "x.npy", "--check", ranks=1 + seed % 3)
    x = np.load("x.npy")
    assert x.dtype == b.dtype

    # The errors are compared without the scales, so that no unknown hides behind a larger one.
    plain = sp.csc_matrix(sp.diags(1 / rows) @ a @ sp.diags(1 / columns), dtype=complex)
    expected = splu(plain).solve((b / rows[:, None]).astype(complex))
    tolerance = 1e-8 if np.finfo(b.dtype).bits == 64 else 1e-5
    assert np.linalg.norm(columns[:, None] * x - expected) <= 1e3 * tolerance * np.linalg.norm(expected), report
