import json
import os
import random
import resource
import shutil
import signal
import time
import zlib
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from conftest import DEFAULT_GEMM, ROOT, TIME_LIMIT, wait_until

ALWAYS = ("--checkpoint", "saved", "--checkpoint-every", 0)
SMALL = ("cg", "spd:40", "--tile", 16, "--history", "history.csv")
ENDLESS = ("cg", "laplace7:12", "--iterations", 10**8, "--checkpoint", "saved")


@pytest.fixture(autouse=True)
def on_cpus(monkeypatch):
    """Only they promise the same bits."""
    monkeypatch.setenv("STARPU_NCUDA", "0")


def checkpoints():
    return sorted(Path("saved").glob("checkpoint-*"))


def newest():
    return max((int(path.stem.split("-")[1]) for path in checkpoints()), default=0)


def is_writing():
    return any(name.endswith(".partial0") for name in os.listdir("saved"))


def children_of(pid):
    threads = Path(f"/proc/{pid}/task").iterdir()
    return sorted(int(child) for thread in threads for child in (thread / "children").read_text().split())


def ranks_of(launcher):
    children = children_of(launcher.pid)
    return children_of(children[0]) if len(children) == 1 else children  # MPICH starts them through a proxy


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize(
    "seed, job, stride",
    [
        (1, ("cholesky", "spd:800", "random:800x3", "--tile", 20), 7),
        (2, ("cg", "spd:300", "random:300x3", "--tile", 64, "--rtol", 1e-12), 35),
        (3, ("cg", "laplace7:40", "--variant", "pipelined", "--rtol", 1e-11), 25),
        (4, ("cg", "laplace7:9", "random:729x6", "--variant", "single-reduction", "--type", "c64", "--rtol", 2e-6), 9),
    ],
)
def test_killed_runs_end_with_the_undisturbed_bits(startile, seed, job, stride):
    """Each is killed three times: while it writes, as one rank of two, and at any moment."""
    chance = random.Random(seed)
    history = ("--history", "history.csv") if job[0] == "cg" else ()
    whole = startile.report(*job, *history, "-o", "whole.npy")
    expected_history = Path("history.csv").read_text() if history else None
    os.mkdir("saved")
    for turn, ranks in enumerate([1, 2, 1]):
        goal = newest() + chance.randint(1, stride)
        cap = ("--memory", "1M") if job[0] == "cholesky" and turn == 1 else ()
        with startile.started(*job, *ALWAYS, *cap, "-o", "resumed.npy", ranks=ranks) as process:
            wait_until(lambda: newest() >= goal and (turn > 0 or is_writing()), process)
            time.sleep(chance.uniform(0, 0.003) if turn > 0 else 0)
            os.kill(chance.choice(ranks_of(process)) if ranks > 1 else process.pid, signal.SIGKILL)
            assert process.wait(TIME_LIMIT / 2) != 0
    done = startile.run(*job, *history, "--checkpoint", "saved", "-o", "resumed.npy", "--json", ranks=3)
    resumed = json.loads(done.stdout)
    assert done.stderr == "" and resumed["resumed_from"] > 0
    assert Path("resumed.npy").read_bytes() == Path("whole.npy").read_bytes()
    if history:
        assert Path("history.csv").read_text() == expected_history
        for field in ("iterations", "restarts", "relative_residual", "condition_estimate"):
            assert resumed[field] == whole[field]


def test_a_refining_cycle_resumes_too(startile):
    q, _ = np.linalg.qr(np.random.default_rng(0).standard_normal((30, 30)))
    a = q * np.logspace(0, 7, 30) @ q.T
    np.save("a.npy", (a + a.T) / 2)
    job = ("cg", "a.npy", "--tile", 16, "--rtol", 1e-13)
    first = startile.report(*job, *ALWAYS, "-o", "whole.npy", code=3)
    assert b"state refinement.refining 1" in checkpoints()[-1].read_bytes()
    second = startile.report(*job, *ALWAYS, "-o", "resumed.npy", code=3)
    assert second["resumed_from"] > 0 and second["message"] == first["message"]
    assert Path("resumed.npy").read_bytes() == Path("whole.npy").read_bytes()


def test_the_tile_comes_from_the_checkpoint(startile):
    startile.run("cholesky", "spd:50", "--tile", 7, *ALWAYS)
    assert startile.report("cholesky", "spd:50", *ALWAYS, ranks=2)["tile"] == 7


def catches(process, number):
    status = dict(line.split(":", 1) for line in Path(f"/proc/{process.pid}/status").read_text().splitlines())
    return int(status["SigCgt"], 16) >> (number - 1) & 1


def test_sigusr1_saves_and_sigterm_saves_and_stops(startile):
    with startile.started(*ENDLESS) as process:
        wait_until(lambda: catches(process, signal.SIGTERM), process)
        assert checkpoints() == []
        process.send_signal(signal.SIGUSR1)
        wait_until(lambda: newest() == 1, process)
        assert "another run is using" in startile.error(*ENDLESS)
        process.terminate()
        assert "the same command resumes" in process.communicate(timeout=TIME_LIMIT)[1]
        assert (process.returncode, newest()) == (143, 2)


@pytest.mark.parametrize(
    "job",
    [
        ("cg", "laplace7:10", "random:1000x2000", "--variant", "pipelined"),
        ("cg", "spd:256", "random:256x2000", "--rtol", 0.5, "--tile", 64),
        ("cholesky", "spd:1200", "--tile", 600, "--impl", "potrf=reference,trsm=reference,herk=reference"),
    ],
    ids=["brief cycles in one task", "brief cycles", "two steps"],
)
def test_sigterm_is_never_passed_over(startile, job):
    with startile.started(*job, "--checkpoint", "saved") as process:
        wait_until(lambda: catches(process, signal.SIGTERM), process)
        time.sleep(0.01)
        process.terminate()
        assert (process.wait(TIME_LIMIT), newest()) == (143, 1)


def test_a_signal_to_one_rank_stops_all(startile):
    with startile.started(*ENDLESS, "--tile", 500, "--checkpoint-every", 0.05, ranks=2) as process:
        wait_until(lambda: newest() >= 1, process)
        os.kill(ranks_of(process)[1], signal.SIGTERM)
        assert process.communicate(timeout=TIME_LIMIT)[1].count("stopped by SIGTERM") == 1
        assert process.returncode == 143


def flip(position):
    return lambda data: data[:position] + bytes([data[position] ^ 2]) + data[position:][1:]


@pytest.mark.parametrize(
    "damage",
    [flip(20), flip(200), flip(-9), lambda data: data[:-8], lambda data: b""],
    ids=["version", "header", "tile", "truncated", "empty"],
)
def test_a_damaged_checkpoint_falls_back_with_a_warning(startile, damage):
    whole = startile.report(*SMALL, *ALWAYS, "-o", "whole.npy")
    older, latest = checkpoints()
    latest.write_bytes(damage(latest.read_bytes()))
    done = startile.run(*SMALL, "--checkpoint", "saved", "-o", "resumed.npy", "--json")
    assert f"{latest} is damaged" in done.stderr and "previous" in done.stderr
    assert json.loads(done.stdout)["resumed_from"] == whole["iterations"] - 2
    assert Path("resumed.npy").read_bytes() == Path("whole.npy").read_bytes()

    older.write_bytes(damage(older.read_bytes()))
    done = startile.run(*SMALL, *ALWAYS, "--json")
    assert "from the beginning" in done.stderr and json.loads(done.stdout)["resumed_from"] == 0
    assert len(checkpoints()) == 2 and not older.exists() and not latest.exists()


def test_another_problem_is_refused_and_leaves_it_untouched(startile):
    startile.run(*SMALL, *ALWAYS)
    before = contents("saved")
    for job, field in [
        ((*SMALL, "--seed", 1), "A"),
        ((*SMALL, "random:40x1"), "b"),
        ((*SMALL, "--rtol", 1e-3), "rtol"),
        ((*SMALL, "--atol", 1e-3), "atol"),
        ((*SMALL, "--max-iterations", 99), "max-iterations"),
        ((*SMALL, "--iterations", 99), "iterations"),
        ((*SMALL, "--x0", "random:40x1"), "x0"),
        ((*SMALL, "--preconditioner", "none"), "preconditioner"),
        ((*SMALL, "--variant", "pipelined"), "variant"),
        ((*SMALL, "--mixed-precision"), "variant"),
        ((*SMALL, "--type", "f32"), "type"),
        ((*SMALL, "--impl", "symv=auto"), "impl"),
        ((*SMALL, "--impl", "symv=reference"), "impl"),
        (("cg", "spd:40", "--tile", 8), "tile"),
        (("cholesky", "spd:40"), "command"),
    ]:
        assert f"is of another problem: its {field} is" in startile.error(*job, *ALWAYS)
    assert contents("saved") == before


@pytest.mark.parametrize("command", ["cg", "cgls", "cholesky"])
def test_one_changed_entry_of_a_sparse_file_is_another_problem(startile, command):
    a = sp.diags([-1.0, 4.0, -1.0], [-1, 0, 1], (20, 20), "csr")
    job = (command, "a.npz", "random:20x1", "--tile", 8, *ALWAYS)
    sp.save_npz("a.npz", a)
    startile.run(*job)
    a[19, 19] = np.nextafter(4, 5)
    sp.save_npz("a.npz", a)
    assert "is of another problem: its A is" in startile.error(*job)


def rewrite_header(path, old, new):
    first, rest = path.read_bytes().split(b"\n", 1)
    length = int(first.split()[3])
    header = rest[:length].replace(old, new)
    start = b"startile checkpoint %s %016d" % (first.split()[2], len(header))
    path.write_bytes(start + b" %08x\n" % zlib.crc32(start + header) + header + rest[length:])


def test_a_resumed_run_keeps_the_default_kernels_of_the_first(startile):
    startile.run(*SMALL, *ALWAYS)
    assert f"problem kernel.gemm {DEFAULT_GEMM}\n".encode() in checkpoints()[-1].read_bytes()
    rewrite_header(checkpoints()[-1], b"kernel.symv simd\n", b"kernel.symv reference\n")
    for _ in range(2):
        report = startile.report(*SMALL, *ALWAYS)
        assert report["resumed_from"] > 0 and list(report["implementations"]["symv"]) == ["reference"]


def test_a_later_version_is_refused(startile):
    os.mkdir("saved")
    start = b"startile checkpoint 3 %016d" % 3
    Path("saved/checkpoint-000001.startile").write_bytes(start + b" %08x\nnew" % zlib.crc32(start + b"new"))
    assert "is a checkpoint of version 3" in startile.error(*SMALL, *ALWAYS)


def test_a_checkpoint_that_cannot_be_written_is_a_warning(startile):
    done = startile.run(
        "cholesky", "spd:2000", "--tile", 1000, *ALWAYS, "--check", limits={resource.RLIMIT_FSIZE: 2**23}
    )
    assert "going on without a new checkpoint" in done.stderr
    assert os.listdir("saved") == []


def test_wrong_options_are_refused(startile):
    Path("file").touch()
    assert "cannot keep checkpoints in file" in startile.error(*SMALL, "--checkpoint", "file")
    assert "--repeat" in startile.error(*SMALL, *ALWAYS, "--repeat", 1)
    assert "at least 0" in startile.error(*SMALL, "--checkpoint", "saved", "--checkpoint-every=-1")


def write_fixture_problem(first_scale=1):
    """The system of the files in checkpoints-v1, whose solution is 1, 2, ... 12."""
    a = 4 * np.eye(12) - np.eye(12, k=1) - np.eye(12, k=-1) + 1
    a[:, 0] *= first_scale
    a[0] *= first_scale
    np.save("a.npy", a)
    np.save("b.npy", a @ np.arange(1, 13))


@pytest.mark.parametrize("command, resumed_from", [("cg", 8), ("cgls", 0)])
def test_a_checkpoint_without_the_scaled_tests_still_ends_by_them(startile, command, resumed_from):
    write_fixture_problem(first_scale=1024)
    shutil.copytree(ROOT / "tests" / "drivers" / "checkpoints-v1" / f"uneven-{command}", "saved")
    done = startile.run(command, "a.npy", "b.npy", "--checkpoint", "saved", "-o", "x.npy", "--json", "--check")
    report = json.loads(done.stdout)
    assert (done.stderr, report["resumed_from"], report["tile"]) == ("", resumed_from, 3)
    np.testing.assert_allclose(np.load("x.npy"), np.arange(1, 13), rtol=1e-4)


@pytest.mark.parametrize(
    "folder, resumed_from", [("cg", 9), ("cholesky", 3), ("pipelined", 9), ("single-reduction", 9)]
)
def test_version_1_still_opens(startile, folder, resumed_from):
    write_fixture_problem()
    shutil.copytree(ROOT / "tests" / "drivers" / "checkpoints-v1" / folder, "saved")
    job = (folder,) if folder in ("cg", "cholesky") else ("cg", "--variant", folder)
    done = startile.run(*job, "a.npy", "b.npy", "--checkpoint", "saved", "-o", "x.npy", "--json", ranks=2)
    report = json.loads(done.stdout)
    assert (done.stderr, report["resumed_from"], report["tile"]) == ("", resumed_from, 3)
    assert report.get("restarts", 0) == 0
    np.testing.assert_allclose(np.load("x.npy"), np.arange(1, 13), rtol=1e-6)


def test_version_1_may_hold_a_breakdown_that_its_run_had_not_seen(startile):
    write_fixture_problem()
    shutil.copytree(ROOT / "tests" / "drivers" / "checkpoints-v1" / "cg", "saved")
    rewrite_header(checkpoints()[-1], b"ending 0\nstate step.frozen 0", b"ending 5\nstate step.frozen 1")
    assert startile.report("cg", "a.npy", "b.npy", "--checkpoint", "saved", code=3)["status"] != "converged"


def test_a_cycle_resumes_from_its_start_with_the_same_kernels_and_blocks(startile):
    job = ("cg", "laplace27:32", "random:32768x1", "--impl", "cg_residual=reference", "--max-iterations", 1, *ALWAYS)
    first = startile.report(*job, "-o", "whole.npy", code=3, env={"STARPU_NCPU": "1"})
    assert startile.report(*job, "-o", "resumed.npy", code=3)["tile"] == first["tile"]
    assert Path("resumed.npy").read_bytes() == Path("whole.npy").read_bytes()
