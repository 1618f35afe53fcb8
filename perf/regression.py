#!/usr/bin/env python3
"""This build beside the command of another, which $STARTILE_BASELINE names. Run nothing else meanwhile."""

import os
from functools import partial

from harness import Comparison, main, run, startile

JOBS = {
    "gemm": ("gemm random:4096 random:4096 --repeat 1", 1),
    "gemm-ranks": ("gemm random:4096 random:4096", 2),
    "gemm-small": ("gemm random:512 random:512 --repeat 50", 1),
    "gemm-capped": ("gemm random:4096 random:4096 --memory 96M", 1),
    "cholesky": ("cholesky spd:6144 random:6144x64", 1),
    "cholesky-ranks": ("cholesky spd:6144 random:6144x64", 2),
    "sparse-cg": ("cg laplace27:100 --iterations 100", 1),
    "sparse-cg-ranks": ("cg laplace27:100 --iterations 100", 2),
    "dense-cg": ("cg spd:8192 --iterations 50", 1),
    "cgls": ("cgls random:32768x1024 random:32768x1", 1),
}


def compare(job: str, ranks: int) -> Comparison:
    baseline = os.environ.get("STARTILE_BASELINE")
    if not baseline:
        raise SystemExit("STARTILE_BASELINE is not set; see --help")
    return Comparison(
        f"`{job}`, {ranks} rank{'s' * (ranks > 1)}",
        "the baseline",
        lambda: float(startile(*job.split(), ranks=ranks)["seconds"]),
        lambda: float(run([baseline, *job.split(), "--json", "--quiet"], ranks)["seconds"]),
        0.97,
    )


if __name__ == "__main__":
    main(__doc__, {name: partial(compare, *job) for name, job in JOBS.items()})
