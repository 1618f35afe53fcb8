"""Times one threaded call: lapack.py debian|wheel ROUTINE REPEATS M [N [K]]. It prints a JSON object.

`debian` is the system's OpenBLAS, and `wheel` the one in NumPy's wheel. solve and lstsq are those of the NumPy that
runs this.
"""

import ctypes
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np


def fortran_routine(library: str, name: str) -> Callable[..., None]:
    """It takes arrays, letters, integers and reals, and passes each by its address."""
    integer: Any = ctypes.c_int
    real = ctypes.c_float if name.startswith("s") else ctypes.c_double
    if library == "wheel":
        path = next((Path(np.__file__).parent.parent / "numpy.libs").glob("libscipy_openblas64_*"))
        routine, integer = ctypes.CDLL(str(path))[f"scipy_{name}_64_"], ctypes.c_int64
    else:
        routine = ctypes.CDLL("libopenblas.so.0")[f"{name}_"]

    def address(value: Any) -> Any:
        if isinstance(value, (int, float)):
            return ctypes.byref(integer(value) if isinstance(value, int) else real(value))
        return value.encode() if isinstance(value, str) else ctypes.c_void_p(value.ctypes.data)

    return lambda *arguments: routine(*map(address, arguments))


def median_seconds(library: str, routine: str, repeats: int, m: int, n: int = 0, k: int = 0) -> float:
    """After a warm-up. dpotrf and dposv end in -L or -U, for the triangle."""
    name, _, triangle = routine.partition("-")
    n, k, random = n or m, k or m, np.random.default_rng(0)
    multiplies = name.endswith("gemm")
    scalar: Any = np.float32 if name == "sgemm" else np.float64
    given = random.random((n, m), scalar).T
    if triangle:
        given[np.diag_indices(n)] += n
    a, b, pivots, info = given.copy("F"), random.random(m), np.zeros(n, np.int64), np.zeros(1, np.int64)
    left, right = (random.random(shape, scalar).T for shape in ((k, m), (n, k))) if multiplies else (a, a)
    tau, work = np.zeros(n), np.zeros(256 * n)
    arguments: dict[str, tuple[Any, ...]] = {
        "gemm": ("N", "N", m, n, k, 1.0, left, m, right, k, 0.0, a, m),
        "dgetrf": (m, n, a, m, pivots, info),
        "dgeqrf": (m, n, a, m, tau, work, work.size, info),
        "dpotrf": (triangle, n, a, n, info),
        "dposv": (triangle, n, 1, a, n, b, n, info),
        "solve": (a, b),
        "lstsq": (a, b, None),
    }
    call = getattr(np.linalg, name, None) or fortran_routine(library, name)
    times = []
    for _ in range(repeats + 1):
        if not multiplies:
            a[:] = given
        start = time.perf_counter()
        call(*arguments["gemm" if multiplies else name])
        times.append(time.perf_counter() - start)
        assert info[0] == 0
    return statistics.median(times[1:])


if __name__ == "__main__":
    print(json.dumps({"seconds": median_seconds(sys.argv[1], sys.argv[2], *map(int, sys.argv[3:]))}))
