from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from systems import grid, line, save, solve

AUTO = ("--preconditioner", "auto")


@pytest.fixture(autouse=True)
def on_cpus(monkeypatch):
    """Only they promise the same bits."""
    monkeypatch.setenv("STARPU_NCUDA", "0")


def test_easy_systems_get_jacobi_and_nothing_else(startile):
    mass = abs(line(200) + 2 * sp.eye(200))
    save(sp.kron(mass, mass))
    for matrix, reason in [("a.npz", "hardly any"), ("laplace27:30", "boundary"), ("spd:40", "dense")]:
        report = startile.report("cg", matrix, *AUTO)
        assert (report["preconditioner"], report["attempts"]) == ("jacobi", []) and reason in report["reason"]
        assert report["iterations"] == startile.report("cg", matrix)["iterations"]


def test_collection_matrices_never_take_more_work_than_with_jacobi(startile, data):
    for name in "1138_bus 494_bus Trefethen_2000 bcsstk01 bcsstk03 bcsstk14 bcsstk18 mesh3e1 mhd1280b nos4".split():
        auto, jacobi = (startile.report("cg", data / "matrices" / f"{name}.mtx", *options) for options in (AUTO, ()))
        assert auto["iterations"] <= jacobi["iterations"], name


def test_a_slow_jacobi_gives_way_to_multigrid(startile):
    report = solve(startile, line(3000), *AUTO, "--history", "history.csv")
    (attempt,) = report["attempts"]
    assert (attempt["preconditioner"], report["preconditioner"]) == ("jacobi", "amg")
    assert attempt["iterations"] < report["iterations"] <= attempt["iterations"] + 25
    assert 0 < attempt["seconds"] < report["seconds"]
    assert list(np.loadtxt("history.csv", delimiter=",", skiprows=1)[:, 1]) == list(range(report["iterations"] + 1))
    limited = startile.report("cg", "a.npz", "b.npy", *AUTO, "--max-iterations", attempt["iterations"] + 2, code=3)
    assert f"after {attempt['iterations'] + 2} iterations" in limited["message"]


def test_multigrid_gives_way_if_it_does_not_help(startile):
    """The near-null vector has random signs, and the one that is given says otherwise."""
    signs = sp.diags(np.random.default_rng(0).choice([-1.0, 1.0], 3000))
    np.save("ones.npy", np.ones(3000))
    report = solve(startile, signs @ line(3000) @ signs, *AUTO, "--near-null-space", "ones.npy")
    assert (report["preconditioner"], report["reason"]) == ("jacobi", "multigrid did not help")
    assert [(attempt["preconditioner"], attempt["iterations"]) for attempt in report["attempts"]] == [("amg", 100)]

    flat = solve(startile, sp.eye(3000), *AUTO, "--near-null-space", "ones.npy")
    assert flat["preconditioner"] == "jacobi" and flat["attempts"][0]["ending"] == "it found no coarse level"
    assert "tried" in startile.run("cg", "a.npz", *AUTO, "--near-null-space", "ones.npy").stdout


def test_jacobi_serves_where_multigrid_does_not_fit(startile):
    report = solve(startile, grid(300), *AUTO, "--memory", "30M")
    assert report["preconditioner"] == "jacobi" and "too little memory" in report["attempts"][0]["ending"]
    assert "and multigrid" in startile.error("cg", "a.npz", "--preconditioner", "amg", "--memory", "30M", code=1)


@pytest.mark.parametrize("a", [line(3000), grid(150)], ids=["after Jacobi", "at once"])
def test_a_checkpoint_resumes_with_the_same_bits(startile, a):
    save(a, np.random.default_rng(0).random((a.shape[0], 2)))
    job = ("cg", "a.npz", "b.npy", *AUTO, "--tile", 2000, "--history", "history.csv", "-o", "x.npy")
    whole = startile.report(*job)
    expected = Path("x.npy").read_bytes(), Path("history.csv").read_text()
    startile.run(*job, "--checkpoint", "saved", "--checkpoint-every", 0)
    max(Path("saved").glob("checkpoint-*")).unlink()
    resumed = startile.report(*job, "--checkpoint", "saved", ranks=2)
    assert resumed["resumed_from"] > 0 and resumed["preconditioner"] == "amg"
    assert (Path("x.npy").read_bytes(), Path("history.csv").read_text()) == expected
    assert resumed["iterations"] == whole["iterations"]
    assert "its block-size is" in startile.error(*job, "--checkpoint", "saved", "--block-size", 2)


def test_a_slow_jacobi_solve_suggests_auto(startile):
    save(grid(450))
    assert startile.run("cg", "a.npz").stdout.count("--preconditioner auto") == 1
    assert "auto" not in startile.run("cg", "laplace7:20").stdout
