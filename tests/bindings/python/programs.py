"""Systems to solve, and Python programs in processes of their own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from conftest import LAUNCHERS_NOTE, TIME_LIMIT, Startile

S = [[2, 1], [1, 3]]
PRELUDE = "import os, sys, time\nimport numpy as np\nimport startile\n"


def laplacian(edge, dimensions=2):
    line = a = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(edge, edge))
    for _ in range(dimensions - 1):
        a = sp.kronsum(a, line)
    return sp.csr_matrix(a)


def convection(edge):
    return (laplacian(edge) + sp.diags([-0.4, 0.4], [-1, 1], shape=(edge**2, edge**2))).tocsr()


def random(*shape, dtype=float, seed=0):
    values = np.random.default_rng([seed, *shape]).uniform(-1, 1, (2, *shape))
    return (values[0] + 1j * values[1] if np.dtype(dtype).kind == "c" else values[0]).astype(dtype)


def residual(a, x, b):
    return np.linalg.norm(b - a @ x) / np.linalg.norm(b)


def python(program, ranks=1, code=0, env=None, prelude=PRELUDE, before=(), options=()):
    """What a program prints. It may import this module, and must say nothing on standard error unless it fails."""
    launcher = [os.environ.get("MPIEXEC", "mpirun"), "-np", str(ranks)] if ranks > 1 else []
    here = Path(__file__).parent
    path = os.pathsep.join(filter(None, [str(here), str(here.parent.parent), os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [*launcher, *before, sys.executable, "-B", *options, "-c", prelude + textwrap.dedent(program)],
        capture_output=True,
        text=True,
        env=Startile().environment({"PYTHONPATH": path} | (env or {})),
        stdin=subprocess.DEVNULL,
        timeout=TIME_LIMIT,
    )
    assert done.returncode == code, done.stdout + done.stderr
    assert code != 0 or LAUNCHERS_NOTE.sub("", done.stderr) == ""
    return done.stdout if code == 0 else done.stderr
