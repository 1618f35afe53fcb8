"""Workers and the builds of OpenBLAS that a system may have."""

from pathlib import Path

import pytest

GEMM = ("gemm", "random:1024", "random:1024", "--tile", 512, "--check")


def test_no_worker_starts_a_team_of_an_openmp_build(startile):
    folders = list(Path("/usr/lib").glob("*/openblas-openmp"))
    if not folders:
        pytest.skip("there is no OpenMP build of OpenBLAS beside the usual one")
    # OpenMP then tells of each thread of each team, and of its settings once it is loaded.
    env = {"LD_LIBRARY_PATH": str(folders[0]), "OMP_DISPLAY_AFFINITY": "true", "OMP_AFFINITY_FORMAT": "team of %N"}
    env |= {"OMP_NUM_THREADS": "2", "OMP_DISPLAY_ENV": "true", "STARPU_NCUDA": "0"}
    told = startile.run(*GEMM, env=env).stderr
    assert "OPENMP DISPLAY ENVIRONMENT" in told and "team of 2" not in told


def test_more_workers_than_openblas_has_buffers(startile):
    job = ("gemm", "random:8192x512", "random:512x8192", "--tile", 512, "--type", "f32")
    done = startile.run(*job, env={"STARPU_NCPU": "256", "STARPU_NCUDA": "0"})
    assert "OpenBLAS" not in done.stdout + done.stderr.replace("warning: OpenBLAS is using", "")
