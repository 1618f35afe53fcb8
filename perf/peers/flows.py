"""Systems for `solve`, on uniform grids. meshes.py saves them."""

from functools import reduce
from typing import Any

import numpy as np
import scipy.sparse as sp


def along(axis: int, matrix: Any, shape: tuple[int, ...]) -> Any:
    """It acts along one axis of a grid that is numbered as NumPy's arrays are."""
    return reduce(sp.kron, [matrix if k == axis else sp.identity(n) for k, n in enumerate(shape)]).tocsr()


def second_difference(n: int, ends: float = 2) -> Any:
    return sp.diags([-np.ones(n - 1), np.r_[ends, np.full(n - 2, 2.0), ends], -np.ones(n - 1)], [-1, 0, 1])


def swirl(rows: int, viscosity: float) -> Any:
    """−ν Δu + w·∇u on the unit cube by upwind differences, for a flow w of speed about 1 that circles and rises."""
    n = round(rows ** (1 / 3))
    h = 1 / (n + 1)
    z, y, x = np.meshgrid(*3 * [h * np.arange(1, n + 1)], indexing="ij")
    rising = np.sin(np.pi * z) * (x - y) / 2
    flow = [rising, -np.cos(np.pi * x) * np.sin(np.pi * y), np.sin(np.pi * x) * np.cos(np.pi * y)]
    backward = sp.identity(n) - sp.eye(n, k=-1)
    matrix = sp.csr_matrix((n**3, n**3))
    for axis, speed in enumerate(flow):
        matrix += along(axis, viscosity / h * second_difference(n), x.shape)
        matrix += sp.diags(np.maximum(speed, 0).ravel()) @ along(axis, backward, x.shape)
        matrix += sp.diags(np.maximum(-speed, 0).ravel()) @ along(axis, backward.T, x.shape)
    return matrix


def stokes(rows: int) -> Any:
    """In a closed square, on a staggered grid. The pressure of the last cell is held at zero."""
    n = round((rows / 3) ** 0.5)
    difference = sp.eye(n, n - 1) - sp.eye(n, n - 1, k=-1)
    inner, walled = second_difference(n - 1), second_difference(n, 3)
    viscous = sp.block_diag([sp.kronsum(inner, walled), sp.kronsum(walled, inner)])
    divergence = sp.hstack([along(1, difference, (n, n)), along(0, difference, (n, n))]).tocsr()[:-1] / n
    return sp.bmat([[viscous, divergence.T], [divergence, None]])


def helmholtz(rows: int, absorbing: bool) -> Any:
    """−Δu − k²u on a square with 20 points to a wavelength. Its walls reflect, or absorb and make it complex."""
    n = round(rows**0.5)
    kh = 2 * np.pi / 20
    line = second_difference(n) - (sp.diags(np.r_[1, np.zeros(n - 2), 1]) * (1 + 1j * kh) if absorbing else 0)
    return sp.kronsum(line, line) - kh**2 * sp.identity(n * n)


def poisson(rows: int, clears_columns: bool) -> Any:
    """On a cube, with the rows of its faces cleared to a 1 on the diagonal."""
    n = round(rows ** (1 / 3))
    inner = np.pad(np.ones(3 * [n - 2]), 1).ravel()
    matrix = sp.diags(inner) @ reduce(sp.kronsum, 3 * [second_difference(n)])
    return (matrix @ sp.diags(inner) if clears_columns else matrix) + sp.diags(1 - inner)


MAKERS: dict[str, Any] = {
    "swirl": lambda rows: swirl(rows, 1e-2),
    "slow-swirl": lambda rows: swirl(rows, 1),
    "fast-swirl": lambda rows: swirl(rows, 1e-3),
    "boundary-rows": lambda rows: poisson(rows, False),
    "boundary-rows-and-columns": lambda rows: poisson(rows, True),
    "stokes": stokes,
    "helmholtz": lambda rows: helmholtz(rows, False),
    "absorbing": lambda rows: helmholtz(rows, True),
}
