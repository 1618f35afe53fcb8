from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from systems import grid, line, save, shuffled, solve

SCATTERED = shuffled(grid(190) + 0.1 * sp.eye(190**2))


@pytest.fixture(autouse=True)
def on_cpus(monkeypatch):
    """Only they promise the same bits."""
    monkeypatch.setenv("STARPU_NCUDA", "0")


def test_a_scattered_mesh_is_renumbered_and_sends_less(startile):
    before = solve(startile, SCATTERED, "--reorder", "none", "--tile", 9025, ranks=2)
    after = solve(startile, SCATTERED, "--tile", 9025, ranks=2)
    assert (before["ordering"], after["ordering"]) == ("none", "rcm")
    assert after["bytes_sent"] < before["bytes_sent"] / 10 and abs(after["iterations"] - before["iterations"]) <= 1
    bits = Path("x.npy").read_bytes()
    for ranks in (1, 3):
        solve(startile, SCATTERED, "--tile", 9025, ranks=ranks)
        assert Path("x.npy").read_bytes() == bits


def test_auto_leaves_alone_what_it_cannot_improve(startile):
    n = 40_000
    links = sp.coo_matrix((np.ones(4 * n), np.random.default_rng(0).integers(0, n, (2, 4 * n))), (n, n))
    pairs = shuffled(sp.kron(sp.eye(n // 2), line(2), "csr"))
    for a in (grid(200) + sp.eye(n), shuffled(grid(30)), pairs, links + links.T + 40 * sp.eye(n)):
        assert solve(startile, a)["ordering"] == "none"


@pytest.mark.parametrize("ranks", [1, 3])
def test_any_graph_can_be_renumbered_and_the_first_guess_follows(startile, ranks):
    one_sided = sp.csr_matrix(([1.0, 0.0, 1.0, 0.0, 1.0], [0, 1, 1, 0, 2], [0, 2, 3, 5]))  # by stored zeros
    a = shuffled(sp.block_diag([sp.eye(5), grid(7), one_sided, line(40), line(2)]).tocsr())
    b = np.random.default_rng(0).random((a.shape[0], 2))
    assert solve(startile, a, "--reorder", "rcm", "--tile", 9, b=b, rtol=1e-12, ranks=ranks)["ordering"] == "rcm"
    Path("x.npy").rename("guess.npy")
    assert solve(startile, a, "--reorder", "rcm", "--x0", "guess.npy", b=b, ranks=ranks)["iterations"] == 0


def test_messages_keep_the_users_numbers(startile):
    a = SCATTERED.tolil()
    a[776, :] = a[:, 776] = 0
    b = save(a)
    assert "row 777 is zero" in startile.error("cg", "a.npz", "b.npy", code=3, ranks=2)
    b[1233] = np.nan
    save(SCATTERED, b)
    assert "b(1234, 1) = nan" in startile.error("cg", "a.npz", "b.npy", code=3)
    assert "only a square sparse matrix" in startile.error("cg", "spd:9", "--reorder", "rcm")


@pytest.mark.parametrize("ordering, other", [("rcm", "none"), ("none", "rcm")])
def test_a_resumed_run_takes_the_checkpoints_ordering(startile, ordering, other):
    solve(startile, SCATTERED, "--reorder", ordering, "--checkpoint", "saved", "--checkpoint-every", 0, rtol=1e-3)
    bits = Path("x.npy").read_bytes()
    report = solve(startile, SCATTERED, "--checkpoint", "saved", rtol=1e-3, ranks=2)
    assert report["resumed_from"] > 0 and report["ordering"] == ordering and Path("x.npy").read_bytes() == bits
    job = ("cg", "a.npz", "b.npy", "--checkpoint", "saved", "--rtol", 1e-3)
    assert f"its ordering is '{ordering}" in startile.error(*job, "--reorder", other)
