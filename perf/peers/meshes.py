"""Makes a system from a mesh, with coefficients that all differ: meshes.py KIND ROWS FOLDER [CHANGE].

The folder gets a.npz and b.npy, and for an elastic body coordinates.npy. CHANGE, below 1, gives the same mesh with
each coefficient changed by up to that part of itself.
"""

import itertools
import sys
from pathlib import Path
from typing import Any

import flows
import numpy as np
import scipy.sparse
import scipy.spatial


def changed(coefficients: Any, change: float) -> Any:
    return coefficients * np.random.default_rng(0).uniform(1 - change, 1 + change, coefficients.shape)


def finite_volumes(conductivities: list[Any]) -> Any:
    """Diffusion on a box of cells that is held at zero outside. Each axis has a conductivity for each cell."""
    cells = np.arange(conductivities[0].size).reshape(conductivities[0].shape)
    diagonal = np.zeros(cells.shape)
    faces = scipy.sparse.csr_matrix((cells.size, cells.size))
    for axis, conductivity in enumerate(conductivities):
        k, numbers, sums = (np.moveaxis(array, axis, 0) for array in (conductivity, cells, diagonal))
        between = 2 / (1 / k[:-1] + 1 / k[1:])
        sums[:-1] += between
        sums[1:] += between
        sums[[0, -1]] += 2 * k[[0, -1]]
        faces += scipy.sparse.coo_matrix((between.ravel(), (numbers[:-1].ravel(), numbers[1:].ravel())), faces.shape)
    return scipy.sparse.diags(diagonal.ravel()) - faces - faces.T


def cells(rows: int, random: np.random.Generator, change: float = 0) -> Any:
    return finite_volumes(3 * [changed(random.lognormal(0, 1, 3 * [round(rows ** (1 / 3))]), change)])


def jumps(rows: int, random: np.random.Generator, change: float = 0) -> Any:
    """8×8×8 blocks, whose conductivities span six decades."""
    edge = round(rows ** (1 / 3))
    block_of = np.arange(edge) * 8 // edge
    blocks = 10 ** random.uniform(-3, 3, (8, 8, 8))[np.ix_(block_of, block_of, block_of)]
    return finite_volumes(3 * [changed(blocks * random.uniform(0.8, 1.25, blocks.shape), change)])


def anisotropic(rows: int, random: np.random.Generator, change: float = 0) -> Any:
    k = changed(random.uniform(0.5, 1.5, 2 * [round(rows**0.5)]), change)
    return finite_volumes([k / 1000, k])


def assembled(unknowns: Any, elements: Any, free: Any) -> Any:
    """The sum of element matrices, on the unknowns that are free. It is symmetric to the bit."""
    rows, cols = np.broadcast_arrays(unknowns[:, :, None], unknowns[:, None, :])
    whole = scipy.sparse.coo_matrix((elements.ravel(), (rows.ravel(), cols.ravel()))).tocsr()[free][:, free]
    return (whole + whole.T) / 2


def triangles(rows: int, random: np.random.Generator, change: float = 0) -> Any:
    """Linear elements on random points of a square, in the order they were drawn, held at zero on its sides."""
    side = np.linspace(0, 1, round(rows**0.5), endpoint=False)
    rim = np.concatenate([np.c_[side, 0 * side], np.c_[1 + 0 * side, side]])
    points = np.concatenate([random.random((rows, 2)), rim, 1 - rim])
    corners = scipy.spatial.Delaunay(points).simplices
    edges = points[np.roll(corners, 1, axis=1)] - points[np.roll(corners, -1, axis=1)]
    areas = np.abs(edges[:, 0, 0] * edges[:, 1, 1] - edges[:, 0, 1] * edges[:, 1, 0]) / 2
    weights = changed(random.uniform(0.5, 1.5, len(areas)), change) / (4 * areas)
    return assembled(corners, weights[:, None, None] * (edges @ edges.transpose(0, 2, 1)), np.arange(rows))


def corners_of(nodes: Any) -> Any:
    """The eight nodes of each brick of a grid."""
    ends = (slice(None, -1), slice(1, None))
    return np.stack([nodes[corner].ravel() for corner in itertools.product(ends, repeat=3)], axis=1)


def brick_stiffness(poisson: float) -> Any:
    """Of a trilinear unit cube with Young's modulus 1, by Gauss's rule."""
    signs = np.array(list(itertools.product((-1, 1), repeat=3)))
    shear, lame = 1 / (2 * (1 + poisson)), poisson / ((1 + poisson) * (1 - 2 * poisson))
    stiffness = np.zeros((8, 3, 8, 3))
    for point in signs / np.sqrt(3):
        factors = (1 + signs * point) / 2
        gradients = signs * factors.prod(axis=1, keepdims=True) / factors
        pairs = np.einsum("ai,bj->aibj", gradients, gradients)
        dots = np.einsum("akbk,ij->aibj", pairs, np.eye(3))
        stiffness += (lame * pairs + shear * (pairs.transpose(0, 3, 2, 1) + dots)) / 8
    return stiffness.reshape(24, 24)


def cantilever(rows: int, random: np.random.Generator, change: float = 0) -> tuple[Any, Any]:
    """A beam six times as long as it is thick, clamped at one end, and the coordinates of its free nodes."""
    thick = round((rows / 18) ** (1 / 3))
    nodes = np.arange((6 * thick - 5) * thick**2).reshape(-1, thick, thick)
    corners = corners_of(nodes)
    unknowns = (3 * corners[:, :, None] + np.arange(3)).reshape(-1, 24)
    elements = changed(random.uniform(0.5, 1.5, (len(corners), 1, 1)), change) * brick_stiffness(0.3)
    free = np.arange(3 * thick**2, 3 * nodes.size)
    return assembled(unknowns, elements, free), np.argwhere(nodes >= thick**2).astype(float)


def mass(rows: int, random: np.random.Generator, change: float = 0) -> Any:
    """Of trilinear elements on a cube."""
    edge = round(rows ** (1 / 3))
    corners = corners_of(np.arange(edge**3).reshape(edge, edge, edge))
    brick = np.kron(np.kron([[2, 1], [1, 2]], [[2, 1], [1, 2]]), [[2, 1], [1, 2]])
    densities = changed(random.uniform(0.5, 1.5, (len(corners), 1, 1)), change)
    return assembled(corners, densities * brick, np.arange(edge**3))


def main(kind: str, rows: str, folder: str, change: str = "0") -> None:
    random = np.random.default_rng(1)
    Path(folder).mkdir(parents=True, exist_ok=True)
    if kind == "cantilever":
        matrix, coordinates = cantilever(int(rows), random, float(change))
        np.save(Path(folder, "coordinates.npy"), coordinates)
    elif kind in flows.MAKERS:
        matrix = flows.MAKERS[kind](int(rows))
    else:
        makers = {make.__name__: make for make in (cells, jumps, anisotropic, triangles, mass)}
        matrix = makers[kind](int(rows), random, float(change))
    scipy.sparse.save_npz(Path(folder, "a.npz"), scipy.sparse.csr_matrix(matrix).sorted_indices(), compressed=False)
    np.save(Path(folder, "b.npy"), random.random(matrix.shape[0]))


if __name__ == "__main__":
    main(*sys.argv[1:])
