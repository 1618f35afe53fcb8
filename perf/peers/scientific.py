"""What the benchmarks ask of NumPy and SciPy: scientific.py ACTION ARGUMENTS. It prints a JSON object."""

import json
import sys
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np


def make(kind: str, size: int, path: str) -> None:
    import scipy.io
    import scipy.sparse

    random = np.random.default_rng(list(Path(path).name.encode()))
    if kind == "dense":
        np.save(path, random.random((size, size)))
    else:
        places = random.integers(0, size // 10, (2, size))
        matrix = scipy.sparse.coo_array((random.random(size), places), (size // 10, size // 10))
        scipy.io.mmwrite(path, matrix.tocsc() if kind == "by-columns" else matrix)


def mmread(path: str) -> float:
    import scipy.io

    start = time.perf_counter()
    scipy.io.mmread(path)
    return time.perf_counter() - start


def act(action: str, *arguments: str) -> dict[str, Any]:
    if action == "version":
        return {name: version(name) for name in ("numpy", "scipy")}
    if action == "mmread":
        return {"seconds": mmread(arguments[0])}
    if action == "matmul":
        np.save(arguments[2], np.load(arguments[0]) @ np.load(arguments[1]))
    elif action == "make":
        make(arguments[0], int(arguments[1]), arguments[2])
    else:
        raise SystemExit(f"there is no action {action}")
    return {}


if __name__ == "__main__":
    print(json.dumps(act(*sys.argv[1:])))
