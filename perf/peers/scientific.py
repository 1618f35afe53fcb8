"""What the benchmarks ask of NumPy and SciPy: scientific.py ACTION ARGUMENTS. It prints a JSON object."""

import itertools
import json
import sys
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np


def laplacian(size: int, first: Any, second: Any, random: np.random.Generator) -> Any:
    """A graph's Laplacian with random weights, made definite by a small shift."""
    import scipy.sparse

    edges = scipy.sparse.coo_array((random.uniform(0.5, 1.5, len(first)), (first, second)), (size, size))
    edges = (edges + edges.T).tocsr()
    return scipy.sparse.csr_matrix(scipy.sparse.diags(edges.sum(axis=1) + 1e-3 * random.random(size)) - edges)


def stencil_edges(edge: int) -> tuple[Any, Any]:
    """Each point of a cube with half of its 26 neighbours."""
    points = np.arange(edge**3).reshape(edge, edge, edge)
    steps = [step for step in itertools.product((-1, 0, 1), repeat=3) if step > (0, 0, 0)]

    def ends(sign: int) -> Any:
        return [points[tuple(slice(max(0, sign * s), edge + min(0, sign * s)) for s in step)].ravel() for step in steps]

    return np.concatenate(ends(1)), np.concatenate(ends(-1))


def geometric_edges(size: int, random: np.random.Generator) -> tuple[Any, Any]:
    """Random points of a square, numbered strip by strip, each joined to those within a radius: 13 on average."""
    import scipy.spatial

    radius = np.sqrt(13 / (np.pi * size))
    points = random.random((size, 2))
    points = points[np.lexsort((points[:, 0], points[:, 1] // radius))]
    pairs = scipy.spatial.KDTree(points).query_pairs(radius, output_type="ndarray")
    return pairs[:, 0], pairs[:, 1]


def make(kind: str, size: int, path: str) -> None:
    import scipy.io
    import scipy.sparse

    random = np.random.default_rng(list(Path(path).name.encode()))
    if kind == "dense":
        np.save(path, random.random((size, size)))
    elif kind in ("general", "vector"):
        np.save(path, random.uniform(-1, 1, (size, size) if kind == "general" else size))
    elif kind in ("sensing", "measured"):
        np.save(path, random.standard_normal((128, size), np.float32))
    elif kind == "stencil":
        scipy.sparse.save_npz(path, laplacian(size**3, *stencil_edges(size), random), compressed=False)
    elif kind == "geometric":
        scipy.sparse.save_npz(path, laplacian(size, *geometric_edges(size, random), random), compressed=False)
    else:
        places = random.integers(0, size // 10, (2, size))
        matrix = scipy.sparse.coo_array((random.random(size), places), (size // 10, size // 10))
        scipy.io.mmwrite(path, matrix.tocsc() if kind == "by-columns" else matrix)


def mmread(path: str) -> float:
    import scipy.io

    start = time.perf_counter()
    scipy.io.mmread(path)
    return time.perf_counter() - start


def lsqr(a_path: str, b_path: str, iterations: int) -> float:
    from scipy.sparse.linalg import lsqr as solve

    a, b = np.load(a_path), np.load(b_path).T.copy()
    start = time.perf_counter()
    counts = {solve(a, column, atol=0, btol=0, conlim=0, iter_lim=iterations)[2] for column in b}
    assert counts == {iterations}
    return time.perf_counter() - start


def spsolve(folder: str, ordering: str) -> float:
    import scipy.sparse.linalg

    a, b = scipy.sparse.load_npz(f"{folder}/a.npz").tocsc(), np.load(f"{folder}/b.npy")
    start = time.perf_counter()
    x = scipy.sparse.linalg.spsolve(a, b, ordering)
    seconds = time.perf_counter() - start
    assert np.linalg.norm(b - a @ x) < 1e-6 * np.linalg.norm(b)
    return seconds


def act(action: str, *arguments: str) -> dict[str, Any]:
    if action == "version":
        return {name: version(name) for name in ("numpy", "scipy")}
    if action == "mmread":
        return {"seconds": mmread(arguments[0])}
    if action == "lsqr":
        return {"seconds": lsqr(arguments[0], arguments[1], int(arguments[2]))}
    if action == "spsolve":
        return {"seconds": spsolve(*arguments)}
    if action == "matmul":
        np.save(arguments[2], np.load(arguments[0]) @ np.load(arguments[1]))
    elif action == "make":
        make(arguments[0], int(arguments[1]), arguments[2])
    else:
        raise SystemExit(f"there is no action {action}")
    return {}


if __name__ == "__main__":
    print(json.dumps(act(*sys.argv[1:])))
