import os
import resource
import signal
from pathlib import Path

import numpy as np
import pytest
from conftest import TIME_LIMIT, wait_until

MIB = 2**20
ON_CPUS = {"STARPU_NCUDA": "0"}
LONG_RUN = ("cg", "spd:1500", "--iterations", 10**6, "--memory", "4M", "--scratch", "scratch")


@pytest.fixture(autouse=True)
def scratch(startile):
    os.mkdir("scratch")
    yield
    assert os.listdir("scratch") == []


def capped(size):
    return ("--memory", size, "--scratch", "scratch")


@pytest.mark.parametrize(
    "job, output, ranks, scheduler",
    [
        (("gemm", "random:500x610", "random:610x450", "--add", "random:500x450"), "c.npy", 1, "lws"),
        (("gemm", "random:610x700", "random:610x650", "--op-a", "t", "--type", "c64"), "c.npz", 4, "eager"),
        (("gemm", "random:900", "random:900x5", "--algorithm", "stationary-a"), "c.csv", 2, "dmdas"),
        (("cholesky", "spd:700"), "l.mtx", 1, "dmda"),
        (("cholesky", "spd:900", "random:900x300"), "x.npy", 3, "lws"),
        (("cg", "spd:800", "--variant", "pipelined"), "x.npy", 2, "lws"),
    ],
)
def test_the_result_has_the_bits_of_a_run_in_memory(startile, job, output, ranks, scheduler):
    common = (*job, "--tile", 64, "--check")
    in_memory = startile.report(*common, "-o", "whole-" + output, env=ON_CPUS)
    env = ON_CPUS | {"STARPU_SCHED": scheduler}
    spilled = startile.report(*common, "-o", output, *capped("1M"), ranks=ranks, env=env)
    assert Path(output).read_bytes() == Path("whole-" + output).read_bytes()
    assert (in_memory["bytes_read"], in_memory["bytes_written"]) == (0, 0)
    assert spilled["bytes_read"] > MIB


def test_many_right_hand_sides_of_a_sparse_system_spill(startile):
    report = startile.report("cg", "laplace7:10", "random:1000x200", "--check", *capped("2M"))
    assert report["status"] == "converged" and report["bytes_read"] > 0


def test_a_text_file_is_loaded_under_a_cap(startile):
    startile.run("convert", "spd:600", "a.mtx")
    startile.run("cholesky", "a.mtx", "-o", "l.npy", *capped("1M"), ranks=2)
    startile.run("convert", "a.mtx", "a.npy", *capped("1M"))
    np.testing.assert_allclose(np.load("l.npy"), np.linalg.cholesky(np.load("a.npy")), atol=1e-13)


@pytest.mark.parametrize(
    "job, weight", [(("gemm", "random:2048", "random:2048"), 2), (("cholesky", "spd:3072"), 1 / 3)]
)
def test_the_traffic_is_near_its_bound(startile, job, weight):
    n = int(job[1].split(":")[1])
    report = startile.report(*job, *capped("8M"))
    ideal = 8 * (weight * n**3 / np.sqrt(8 * MIB / 8) + n**2)
    assert ideal / 2 < report["bytes_read"] < 1.8 * ideal
    assert report["bytes_written"] < 1.3 * 8 * n**2


@pytest.mark.parametrize(
    "job", [("gemm", "a.npy", "random:4096x1500"), ("cholesky", "a.npy"), ("cg", "a.npy", "--iterations", 3)]
)
def test_the_cap_holds_through_loading_checking_and_saving(startile, job):
    idle = startile.report("convert", "spd:4", "small.npy", env=ON_CPUS)["peak_memory_bytes"]
    startile.run("convert", "spd:4096", "a.npy")
    report = startile.report(*job, "--check", "-o", "result.npy", *capped("16M"), env=ON_CPUS)
    assert report["peak_memory_bytes"] - idle < (16 + 32) * MIB


@pytest.mark.parametrize(
    "job, code, words",
    [
        (
            ("gemm", "random:900", "random:900", "--tile", 300, *capped("2M")),
            2,
            "--memory 5M or more, or --tile 209 or less",
        ),
        (("cg", "spd:9", *capped("100K")), 2, "at least 1M"),
        (("cg", "spd:9", *capped("lots")), 2, "a size such as 256M"),
        (("cg", "spd:9", "--memory", "8M", "--scratch", "nowhere"), 2, "cannot use nowhere as the scratch folder"),
        (("cg", "spd:9", "--preconditioner", "ic0", *capped("8M")), 2, "take jacobi"),
        (("cg", "laplace27:40", *capped("8M")), 1, "only dense tiles can spill"),
        (("cholesky", "spd:20000000", *capped("1G")), 1, "in the scratch folder scratch, which has"),
        (("cholesky", "spd:2000000"), 1, "--scratch DIR"),
    ],
)
def test_what_cannot_work_is_refused_beforehand(startile, job, code, words):
    assert words in startile.error(*job, code=code)


def scratch_files(process):
    def target(descriptor):
        try:
            return os.readlink(descriptor)
        except FileNotFoundError:
            return ""

    return [
        path
        for path in Path(f"/proc/{process.pid}/fd").iterdir()
        if target(path).startswith(os.path.abspath("scratch"))
    ]


def has_claimed_its_disk(process):
    return any(path.stat().st_size > 0 for path in scratch_files(process))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_killed_run_leaves_nothing(startile, number):
    with startile.started(*LONG_RUN) as process:
        wait_until(lambda: has_claimed_its_disk(process), process)
        process.send_signal(number)
        assert process.wait(TIME_LIMIT) == -number


@pytest.mark.parametrize("job", [("gemm", "random:1500", "random:1500"), ("cholesky", "spd:1500"), ("cg", "spd:1500")])
def test_a_disk_that_fails_later_is_named(startile, job):
    with startile.started(*job, "--repeat", 1000, "-o", "result.npy", *capped("4M")) as process:
        wait_until(lambda: has_claimed_its_disk(process), process)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (MIB, MIB))
        assert "the scratch folder scratch failed" in process.communicate(timeout=TIME_LIMIT)[1]
        assert process.returncode == 1
    assert os.listdir() == ["scratch"]
