"""Ranks that write one file, on a model of Linux's NFS client."""

import json
from pathlib import Path

import numpy as np
import pytest
from conftest import COMMAND

CLIENT = Path(COMMAND).parent / "tests" / "hosts" / "libnfs_client.so"
ON_CPUS = {"STARPU_NCUDA": "0"}


def on_nfs(locks):
    # ASan would insist on being the first library.
    under_asan = {"ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0"}
    return ON_CPUS | under_asan | {"LD_PRELOAD": str(CLIENT), "NFS_CLIENT_LOCKS": locks}


@pytest.mark.parametrize("locks, is_whole", [("granted", True), ("refused", True), ("ignored", False)])
@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.csv"])
def test_no_rank_overwrites_anothers_values(startile, name, locks, is_whole):
    startile.run("convert", "random:50", "alone" + name)
    startile.run("convert", "random:50", name, "--tile", 7, ranks=2, env=on_nfs(locks))
    assert (Path(name).read_bytes() == Path("alone" + name).read_bytes()) == is_whole


def test_a_checkpoint_is_sound(startile):
    job = ("cholesky", "spd:50", "--tile", 7, "--checkpoint", "saved")
    startile.run(*job, "--checkpoint-every", 0, "-o", "first.npy", ranks=2, env=on_nfs("granted"))
    done = startile.run(*job, "-o", "resumed.npy", "--json", env=ON_CPUS)
    assert done.stderr == "" and json.loads(done.stdout)["resumed_from"] > 0
    assert np.array_equal(np.load("resumed.npy"), np.load("first.npy"))
