"""Sparse systems for the tests of the solvers, and a run that SciPy judges."""

from functools import reduce

import numpy as np
import scipy.sparse as sp
from scipy.sparse import csgraph


def line(n, ends=2.0):
    a = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (n, n)).tolil()
    a[0, 0] = a[-1, -1] = ends
    return a.tocsr()


def grid(edge, ends=2.0, across=1.0):
    return sp.kronsum(line(edge, ends), across * line(edge, ends)).tocsr()


def with_conductivities(a, k):
    """Each coupling takes the harmonic mean of its two cells' k."""
    couplings = sp.triu(a, 1).tocoo()
    couplings.data = couplings.data * 2 / (1 / k[couplings.row] + 1 / k[couplings.col])
    couplings = couplings + couplings.T
    return (couplings + sp.diags(k * (a @ np.ones(len(k))) - couplings @ np.ones(len(k)))).tocsr()


def graph_laplacian(n, first, second, weights):
    links = sp.coo_matrix((weights, (first, second)), (n, n))
    return csgraph.laplacian((links + links.T).tocsr()).tocsr()


def convection(edge, speed, dimensions=2):
    """Upwind differences, with that many times as much flow as diffusion between neighbours."""
    one = line(edge) + speed * (sp.identity(edge) - sp.eye(edge, k=-1))
    return sp.csr_matrix(reduce(sp.kronsum, dimensions * [one]))


def saddle_point(edge):
    """Diffusion in which each pair of cells must have a given difference."""
    pairs = sp.kron(sp.identity(edge * edge // 2), [[1.0, -1.0]])
    return sp.bmat([[grid(edge), pairs.T], [pairs, None]]).tocsr()


def with_boundary_rows(edge):
    """The rows of the outermost cells are cleared, and their columns are not."""
    inner = np.pad(np.ones((edge - 2, edge - 2)), 1).ravel()
    a = (sp.diags(inner) @ grid(edge) + sp.diags(1 - inner)).tocsr()
    a.eliminate_zeros()
    return a


def shuffled(a):
    order = np.random.default_rng(0).permutation(a.shape[0])
    return a[order][:, order]


def save(a, b=None):
    b = np.random.default_rng(1).random(a.shape[0]) if b is None else b
    sp.save_npz("a.npz", sp.csr_matrix(a), compressed=False)
    np.save("b.npy", b)
    return b


def solve(startile, a, *options, b=None, rtol=1e-8, command="cg", **settings):
    b = save(a, b)
    report = startile.report(command, "a.npz", "b.npy", "-o", "x.npy", "--rtol", rtol, *options, **settings)
    assert np.all(np.linalg.norm(b - a @ np.load("x.npy"), axis=0) <= 1.05 * rtol * np.linalg.norm(b, axis=0))
    return report
