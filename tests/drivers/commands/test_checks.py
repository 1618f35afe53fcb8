"""Each command's own check fails when a kernel is wrong, and then nothing is saved."""

import os

import numpy as np
import pytest
from conftest import SAMPLE_PLUGIN
from hpcg_runs import hpcg

ON_CPUS = {"STARPU_NCUDA": "0"}


def skewed(codelet):
    return ("--plugin", SAMPLE_PLUGIN.with_name("libskewed_plugin.so"), "--impl", f"{codelet}=skewed")


@pytest.mark.parametrize(
    "job, codelet", [("cg spd:60", "symv"), ("cgls random:60x9 random:60x1 --stepwise", "normal_product")]
)
def test_a_solver_that_its_kernel_fools_fails_the_check(startile, job, codelet):
    fooled = (*job.split(), *skewed(codelet))
    assert startile.report(*fooled, env=ON_CPUS)["status"] == "converged"
    report = startile.report(*fooled, "--check", "-o", "x.npy", code=3, env=ON_CPUS)
    assert report["status"] == "check_failed" and report["check_error"] > 100 and os.listdir() == []


@pytest.mark.parametrize("codelet, operator", [("relax", "MG"), ("rows_product", "SpMV")])
def test_an_unsymmetric_kernel_makes_hpcg_invalid(startile, codelet, operator):
    report = hpcg(startile, *skewed(codelet), "-o", "summary.txt", code=3, env=ON_CPUS)
    assert (report["status"], report["valid"], report["official"]) == ("check_failed", False, False)
    assert "the symmetry test" in report["message"]
    with open("summary.txt") as summary:
        lines = {line.split("::")[-1].split("=")[0]: line.rstrip().rsplit("=")[-1] for line in summary}
    assert float(lines[f"Departure for {operator}"]) > 1 and lines["HPCG result is"] == "INVALID."


@pytest.mark.parametrize("shape", [(30, 60), (60, 30)])
def test_the_diagonal_of_a_sensing_matrix_has_no_say_in_the_check(startile, shape):
    a = np.random.default_rng(0).standard_normal(shape)
    a[0, 0], a[1, 1] = 1e-12, 1
    y = a[:, 7] - a[0, 7] * np.eye(len(a))[0] * (1 - 1e-3)
    np.save("a.npy", a)
    np.save("y.npy", y)
    report = startile.report("recover", "a.npy", "y.npy", "--sparsity", 1, "--rtol", 0.5, "--check")
    assert report["status"] == "converged"
