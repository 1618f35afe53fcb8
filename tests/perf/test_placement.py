"""The study of placement, which fails unless both placements give the same bits, and the count of bytes behind it."""

import subprocess
from pathlib import Path

import pytest

TILE_MIB = 128 * 128 * 8 / 2**20
UNITS = {"KiB": 2**-10, "MiB": 1}


def study(startile, *arguments, ranks=1, code=0):
    *launcher, command = startile.command(ranks=ranks)
    words = [*launcher, Path(command).parent / "perf" / "placement", *arguments]
    done = subprocess.run(words, capture_output=True, text=True, env=startile.environment(), timeout=60)
    assert done.returncode == code, done.stdout + done.stderr
    return done


def mebibytes_sent(done):
    """For gemm and then for CG: where owners compute, and with the server."""
    rows = [line.split(" | ") for line in done.stdout.splitlines()[2:]]
    assert [row[1] for row in rows] == ["owner computes", "parameter server"] * 2
    return [float(row[3].split()[0]) * UNITS[row[3].split()[1]] for row in rows]


def test_a_server_sends_every_operand_of_every_task(startile):
    sent = mebibytes_sent(study(startile, "gemm=512", "cg=512", "tile=128", "iterations=5", "runs=1", ranks=2))
    # Owners send each tile of B once. The server deals out 32 of 64 tasks: A, B and C go, and C returns, but the
    # first 8 of them do not read C.
    assert sent[:2] == [16 * TILE_MIB, (4 * 32 - 8) * TILE_MIB]
    # Owners send only pieces of vectors. The server sends 5 of the 10 tiles that each product reads.
    assert sent[2] < 2 * TILE_MIB and sent[3] > 5 * 5 * TILE_MIB


@pytest.mark.parametrize("cg", ["cg=100", "cg=30"])
def test_the_placements_agree_on_ragged_tiles_and_on_one_block(startile, cg):
    done = study(startile, "gemm=100", cg, "tile=32", "iterations=5", "runs=1", ranks=3)
    assert done.stdout.count("parameter server") == 2


@pytest.mark.parametrize("arguments, cause", [([], "mpirun"), (["tile=0"], "'tile=0'"), (["lu=4"], "'lu=4'")])
def test_a_wrong_study_is_refused(startile, arguments, cause):
    assert cause in study(startile, *arguments, code=2).stderr


def test_the_report_counts_the_bytes_of_one_run(startile):
    gemm = ["gemm", "random:64", "random:64", "--tile", 16, "--check", "--repeat", 2]
    assert startile.report(*gemm, "--grid", "2x1", ranks=2)["bytes_sent"] == 64 * 64 * 8
    assert startile.report("cg", "spd:64", "--tile", 16)["bytes_sent"] == 0
    assert startile.report("cg", "laplace7:4", "--tile", 32, ranks=2)["bytes_sent"] > 0
