"""Runs that must end promptly, leave nothing half written, and say what they saved."""

import os
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import TIME_LIMIT, wait_until

HUGE = 2**47


@pytest.mark.parametrize(
    "job, shape",
    [
        (f"gemm random:0x{HUGE} random:{HUGE}x0", (0, 0)),
        (f"gemm random:0x0 random:0x{HUGE}", (0, HUGE)),
        (f"gemm random:{HUGE}x0 random:0x0", (HUGE, 0)),
        (f"cg spd:0 random:0x{HUGE}", (0, HUGE)),
        (f"cholesky spd:0 random:0x{HUGE}", (0, HUGE)),
        (f"cgls spd:0 random:0x{HUGE}", (0, HUGE)),
    ],
)
def test_a_long_matrix_without_entries_takes_no_time(startile, job, shape):
    startile.run(*job.split(), "-o", "c.npy", "--check", timeout=20)
    assert np.load("c.npy").shape == shape


def test_any_ulimit_gives_the_answer_or_exit_1(startile):
    """Up to where the job fits. Under some limits cuBLAS crashes while it loads, before Startile has started."""
    codes = []
    env = {"STARPU_NCUDA": "0", "STARPU_NCPU": "2", "OPENBLAS_NUM_THREADS": "2", "LD_DEBUG": "files"}
    for mebibytes in range(256, 1 << 16, 48):
        limit = (mebibytes << 20,) * 2
        done = subprocess.run(
            startile.command("gemm", "random:1500", "random:1500", "--tile", 300),
            env=startile.environment(env),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, limit),
            capture_output=True,
            text=True,
            timeout=20,
        )
        if "transferring control" in done.stderr:
            refused = done.returncode == 1 and re.search("^startile: .*memory", done.stderr, re.MULTILINE)
            assert done.returncode == 0 or refused, (mebibytes, done.returncode, done.stderr[-1000:])
            codes.append(done.returncode)
        if done.returncode == 0:
            break
    assert codes[0] == 1 and codes[-1] == 0


def has_partial_file():
    return any(".partial" in entry.name for entry in os.scandir() if size_of(entry) > 0)


def size_of(entry):
    try:
        return entry.stat().st_size
    except FileNotFoundError:
        return 0


@pytest.mark.parametrize("number, ranks", [(signal.SIGTERM, 1), (signal.SIGTERM, 2), (signal.SIGHUP, 1)])
def test_a_signal_leaves_the_old_file_and_no_partial_one(startile, number, ranks):
    Path("a.csv").write_text("old")
    patient = {"OMPI_MCA_odls_base_sigkill_timeout": "1"}
    with startile.started("convert", "random:12000", "a.csv", ranks=ranks, env=patient) as run:
        wait_until(has_partial_file, run)
        run.send_signal(number)
        code = run.wait(TIME_LIMIT)
    assert ranks > 1 or code == -number
    deadline = time.monotonic() + 5  # a launcher may end before its ranks
    while os.listdir() != ["a.csv"] and time.monotonic() < deadline:
        time.sleep(0.01)
    assert os.listdir() == ["a.csv"] and Path("a.csv").read_text() == "old"


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("option, name", [("--history", "history.csv"), ("--trace", "recorded")])
def test_a_full_disk_names_the_file_and_what_was_saved(startile, option, name, ranks):
    # MPI's shared memory is a file too.
    limits, env = {resource.RLIMIT_FSIZE: 8 << 20}, {"STARPU_NCUDA": "0"}
    iterations = 800_000 if option == "--history" else 3000
    job = ("cg", "laplace7:3", "--iterations", iterations, "-o", "x.npy", option, name)
    message = startile.run(*job, code=1, ranks=ranks, limits=limits, env=env).stderr.splitlines()[-1]
    assert name in message and "cannot write" in message and message.endswith("; x.npy was saved")
    assert np.load("x.npy").shape == (27,)
