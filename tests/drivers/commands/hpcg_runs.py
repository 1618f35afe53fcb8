"""Short runs of hpcg, and the residuals that they should reach."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import splu

RESULTS = ["scaled_residual", "reached_residual", "relative_residual", "iterations"]


def hpcg(startile, *options, edge=16, **settings):
    return startile.report("hpcg", f"--nx={edge}", "--rt=0", *options, **settings)


def model_residual(local, ranks, iterations, key=None):
    """The benchmark from its definition, with each rank relaxing its points in the order of key(x, y, z, level)."""
    levels = []
    for level in range(4):
        size = [n * p >> level for n, p in zip(local, ranks)]
        x, y, z = (axis.ravel(order="F") for axis in np.indices(size))
        line = [sp.diags([1, 1, 1], [-1, 0, 1], (n, n)) for n in size]
        a = (27 * sp.eye(len(x)) - sp.kron(line[2], sp.kron(line[1], line[0]))).tocsr()
        own = [axis // (n >> level) for axis, n in zip((x, y, z), local)]
        owner = own[0] + ranks[0] * (own[1] + ranks[1] * own[2])
        turn = np.arange(len(x)) + len(x) * (key(x, y, z, level) if key else 0)
        e = a.tocoo()
        inside = owner[e.row] == owner[e.col]

        def part(mask):
            return sp.csc_matrix((e.data[mask], (e.row[mask], e.col[mask])), a.shape)

        lower, upper = part(inside & (turn[e.col] <= turn[e.row])), part(inside & (turn[e.col] >= turn[e.row]))
        solves = [splu(half, permc_spec="NATURAL").solve for half in (lower, upper)]
        levels.append((a, part(inside), part(~inside), solves, np.flatnonzero((x | y | z) % 2 == 0)))

    def cycle(level, r):
        a, inside, outside, solves, coarse = levels[level]

        def sweep(u):
            b = r - outside @ u
            for solve in solves:
                u = u + solve(b - inside @ u)
            return u

        u = sweep(np.zeros_like(r))
        if level == 3:
            return u
        u[coarse] += cycle(level + 1, (r - a @ u)[coarse])
        return sweep(u)

    a = levels[0][0]
    r = b = a @ np.ones(a.shape[0])
    p, rho = 0, 1
    for _ in range(iterations):
        z = cycle(0, r)
        previous, rho = rho, r @ z
        p = z + rho / previous * p
        q = a @ p
        r = r - rho / (p @ q) * q
    return np.linalg.norm(r) / np.linalg.norm(b)
