import fcntl
import json
import os
import re
import resource
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from conftest import TIME_LIMIT, Startile
from pytest import approx
from traces import read_records, write_records, write_small_trace

SMALL = ["gemm", "random:8", "random:8"]
N, TILE = 96, 32


def task_counts(run):
    return {codelet: sum(counts.values()) for codelet, counts in run["implementations"].items()}


def chrome_events(folder, phase="X"):
    events = json.loads(Path(folder, "trace.json").read_text())["traceEvents"]
    return [event for event in events if event["ph"] == phase]


def raw_files(folder):
    return sorted(Path(folder).glob("prof_file_*"))


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new, 1))


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded") / "new" / "run"
    operand = f"random:{N}"
    options = ["--tile", TILE, "--grid", "1x2", "--algorithm", "stationary-c", "--trace", folder]
    return folder, Startile().report("gemm", operand, operand, *options, ranks=2)


@pytest.fixture
def gemm_run(startile, recorded):
    """The report of a product on two ranks, whose trace is in run/."""
    shutil.copytree(recorded[0], "run")
    return recorded[1]


def test_a_product_on_two_ranks(startile, gemm_run):
    summary = startile.report("trace", "run")
    assert {name: codelet["tasks"] for name, codelet in summary["codelets"].items()} == task_counts(gemm_run)
    assert len(summary["workers"]) == gemm_run["cpu_workers"] + gemm_run["cuda_workers"]
    # Each rank needs all of A, and rank 0 owns two of its three columns of tiles.
    bytes_sent = {(pair["from"], pair["to"]): pair["bytes"] for pair in summary["transfers"]}
    assert bytes_sent == {(0, 1): 8 * N * 2 * TILE, (1, 0): 8 * N * TILE}
    assert 0 < summary["critical_path_seconds"] < summary["task_seconds"]

    products = [event for event in chrome_events("run") if event["args"]["codelet"] == "gemm"]
    expected = [(f"gemm ({i}, {j}) #{k}", f"rank {j % 2}") for i, j, k in np.ndindex(3, 3, 3)]
    processes = {e["pid"]: e["args"]["name"] for e in chrome_events("run", "M") if e["name"] == "process_name"}
    assert sorted((event["name"], processes[event["pid"]]) for event in products) == expected
    assert sum(event["args"]["bytes"] for event in chrome_events("run", "b")) == 8 * N * N

    assert Path("run/dag.dot").read_text().count('label="gemm"') == 27
    assert "%EventDef" in Path("run/paje.trace").read_text()
    assert sorted(map(str, set(Path("run").iterdir()) - set(raw_files("run")))) == sorted(summary["files"])


def test_messages_meet_their_receives_and_link_the_critical_path_on_three_ranks(startile):
    startile.run("cg", "laplace7:6", "--tile", 72, "--iterations", 6, "--trace", "run", ranks=3)
    summary = startile.report("trace", "run")
    jobs = read_records("run/tasks.rec")
    receipts = [job for job in jobs if job.get("Name") == "_startile_receipt"]
    receives = {(job["MPIRank"], job["Line"]): job["DependsOn"].split() for job in receipts}
    messages = read_records("run/comms.rec")
    assert len(messages) == len(receives) == summary["messages"] > 0
    # For a message that came before its receive was ready, StarPU names no job, or one of its own.
    known = {job for depends_on in receives.values() for job in depends_on}
    for message in messages:
        own = receives[message["Dst"], message["Tag"]]
        assert message.get("RecvJobId") in own or message.get("RecvJobId") not in known

    # No rank can finish an iteration without the others' sums. So if one task of each iteration takes 1 ms, on the
    # ranks in turn, and the others no time, the critical path has them all.
    slow = {("cg_direction", str(k), str(k % 3)) for k in range(1, 7)}
    for job in jobs:
        job.update(StartTime=0, EndTime=int((job.get("Name"), job.get("Iteration"), job["MPIRank"]) in slow))
    write_records("run/tasks.rec", jobs)
    for file in raw_files("run"):
        file.unlink()
    assert startile.report("trace", "run")["critical_path_seconds"] == approx(0.006)


def test_a_small_solve_shows_its_iterations_and_keeps_its_bits(startile):
    solve = ["cg", "spd:40", "--iterations", 5]
    startile.run(*solve, "-o", "plain.npy")
    run = startile.report(*solve, "-o", "traced.npy", env={"STARPU_FXT_TRACE": "1", "STARPU_FXT_PREFIX": "run"})
    assert Path("plain.npy").read_bytes() == Path("traced.npy").read_bytes()
    startile.run("trace", "run")
    tasks = [event["args"] for event in chrome_events("run")]
    directions = Counter(task.get("iteration") for task in tasks if task["codelet"] == "cg_direction")
    assert [directions[k] for k in range(6)] == [0] + [1] * 5  # iteration 0 is the opening
    assert 0 <= directions.total() - task_counts(run)["cg_direction"] <= 2  # surplus tasks are traced, but not counted
    assert [task.get("iteration") for task in tasks if task["codelet"] == "write"] == [None]


def test_copies_between_memories_are_found_in_the_converters_own_output(startile):
    # A disk stands in for a GPU: 6 MiB of tiles do not fit in 4.
    env = {"STARPU_DISK_SWAP": ".", "STARPU_LIMIT_CPU_MEM": "4", "STARPU_NCPU": "1", "STARPU_NCUDA": "0"}
    startile.run("gemm", "random:512", "random:512", "--tile", 128, "--trace", "run", env=env)
    buses = startile.report("trace", "run")["buses"]
    assert [(bus["from"], bus["to"]) for bus in buses] == [("RAM", "disk"), ("disk", "RAM")]
    assert all(bus["bytes"] == bus["copies"] * 8 * 128 * 128 for bus in buses)
    assert sum(bus["copies"] for bus in buses) == Path("run/paje.trace").read_text().count("\tcom_") / 2


def test_a_rerun_on_fewer_ranks_leaves_no_stale_rank(startile, gemm_run):
    Path("run/notes_1").write_text("mine")
    startile.run(*SMALL, "--trace", "run")
    assert len(raw_files("run")) == 1 and Path("run/notes_1").exists()
    assert startile.report("trace", "run", "-o", "results/new")["ranks"] == 1
    assert Path("results/new/trace.html").exists() and not Path("run/trace.html").exists()


def test_starpus_variable_wins(startile):
    done = startile.run(*SMALL, "--trace", "run", env={"STARPU_FXT_TRACE": "0"})
    assert "no trace is recorded" in done.stderr and os.listdir() == []


@pytest.mark.parametrize(
    "folder, env, cause",
    [
        ("file/run", {}, "cannot record a trace there"),
        ("/proc", {}, "cannot record a trace there"),
        ("long/" * 250, {}, "too long"),
        ("run", {"STARPU_FXT_TRACE": "yes"}, "STARPU_FXT_TRACE must be"),
    ],
    ids=["file", "unwritable", "long", "variable"],
)
def test_a_recording_that_cannot_work_is_refused_first(startile, folder, env, cause):
    Path("file").touch()
    assert cause in startile.error(*SMALL, "--trace", folder, env=env)


def test_ranks_that_disagree_are_refused(startile):
    launcher, _, _, *command = startile.command(*SMALL, ranks=2)
    both = [launcher, "-np", "1", *command, ":", "-np", "1", *command, "--trace", "run"]
    done = subprocess.run(both, capture_output=True, text=True, env=startile.environment(), timeout=TIME_LIMIT)
    assert done.returncode == 2 and done.stderr.count("rank 1 would record a trace, but not rank 0") == 1
    assert os.listdir() == []


def cut_out_the_middle(raw):
    middle, end = len(raw) // 2, raw.rindex(b"startile-seal") - 64
    return raw[:middle] + raw[end:]


@pytest.mark.parametrize(
    "damage, cause",
    [
        (None, "rank 1's file is missing"),
        (lambda raw: b"", "empty"),
        (lambda raw: raw[: len(raw) // 2], "cut short"),
        (lambda raw: re.sub(rb"(startile-seal )\d+", lambda m: m[1].ljust(len(m[0]), b"0"), raw), "another run"),
        (lambda raw: bytes(64) + raw[64:], "damaged"),
        (cut_out_the_middle, "damaged|unusable"),
    ],
    ids=["missing", "empty", "cut", "mixed", "header", "middle"],
)
def test_a_damaged_recording_gets_one_message_and_no_results(startile, gemm_run, damage, cause):
    file = raw_files("run")[1]
    if damage is None:
        file.unlink()
    else:
        file.write_bytes(damage(file.read_bytes()))
    assert re.search(cause, startile.error("trace", "run"))
    assert sorted(Path("run").iterdir()) == raw_files("run")


def test_a_conversion_that_cannot_be_written_leaves_nothing(startile, gemm_run):
    # MPI's shared memory is a file too.
    limits, env = {resource.RLIMIT_FSIZE: 20_000}, {"OMPI_MCA_btl": "self", "UCX_TLS": "self"}
    assert "File size" in startile.error("trace", "run", code=1, limits=limits, env=env)
    assert sorted(Path("run").iterdir()) == raw_files("run")


def test_a_conversion_takes_over_from_a_killed_one_but_not_from_a_live_one(startile, gemm_run):
    Path("run/.converting").mkdir()
    Path("run/.converting/tasks.rec").write_text("half a rec")
    lock = os.open("run/.converting", os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    assert "another conversion" in startile.error("trace", "run")
    os.close(lock)
    assert startile.report("trace", "run")["ranks"] == 2
    assert not Path("run/.converting").exists()


def test_a_folder_without_a_trace(startile):
    assert "No such file" in startile.error("trace", "nowhere")
    assert "no trace in this folder" in startile.error("trace", ".")


def test_the_summary_of_a_known_graph(startile):
    write_small_trace("run")
    summary = startile.report("trace", "run")
    assert (summary["elapsed_seconds"], summary["critical_path_seconds"]) == approx((0.020, 0.009))
    assert (summary["critical_path_tasks"], summary["critical_path_messages"]) == (2, 1)
    assert summary["codelets"]["update"] == approx(dict(tasks=2, seconds=0.005, share=5 / 14, critical_path_seconds=0))
    busy = {(worker["rank"], worker["name"]): worker["busy_share"] for worker in summary["workers"]}
    assert busy == approx({(0, "CUDA 0"): 0.2, (0, "CPU 0"): 0.2, (1, "CPU 0"): 0.25, (1, "CPU 1"): 0})
    buses = [(bus["from"], bus["to"], bus["copies"], bus["bytes"], bus["busy_share"]) for bus in summary["buses"]]
    assert buses == [("RAM", "CUDA 0", 2, 3072, approx(0.15)), ("CUDA 0", "RAM", 1, 512, approx(0.05))]
    copies = [(event["name"], event["ts"]) for event in chrome_events("run", "b") if event["cat"] == "copy"]
    assert copies == [("RAM to CUDA 0", 1000), ("RAM to CUDA 0", 2000), ("CUDA 0 to RAM", 19000)]
    critical = [(task["name"], task["ts"], task["dur"]) for task in chrome_events("run") if task["args"]["critical"]]
    assert critical == [("factor (2, 3) #7", 0, 4000), ("solve (1, 0)", 15000, 5000)]

    lines = [" ".join(line.split()) for line in startile.run("trace", "run").stdout.splitlines()]
    assert "critical path 9.00 ms (45.0% of elapsed), through 2 tasks and 1 message" in lines
    assert {"update 2 5.00 ms 35.7% 2.50 ms -", "rank 0 CUDA 0 2 20.0% 80.0%", "0 to 1 1 4.0 KiB"} <= set(lines)
    assert "rank 0 RAM to CUDA 0 2 3.0 KiB 15.0%" in lines


def test_any_name_stays_text(startile):
    write_small_trace("run", name='a"},{\\ é \x1b[2J \udcff')
    assert 'a"},{\\ é ?[2J \ufffd' in startile.report("trace", "run")["codelets"]
    assert chrome_events("run")[-1]["name"] == 'a"},{\\ é ?[2J \ufffd (1, 0)'


@pytest.mark.parametrize(
    "file, old, new, cause",
    [
        ("tasks.rec", "EndTime: 104", "EndTime: 1,5", "tasks.rec:1: EndTime must be a time"),
        ("tasks.rec", "EndTime: 120\n", "", "has no EndTime"),
        ("tasks.rec", "WorkerId: 1", "WorkerId: 2", "WorkerId must be a whole number from 0 to 1"),
        ("tasks.rec", "DependsOn: \n", "DependsOn: 1_4\n", "in a circle"),
        ("ranks.rec", "Tasks: 3", "Tasks: 4", "it has 4 of the run's 5 tasks"),
        ("paje.trace", "0_mm1", "0_mm2", "paje.trace:15: StartContainer must be a whole number from 0 to 1"),
        ("comms.rec", "Tag: 6", "Tag: 8", "no receive for this message"),
    ],
)
def test_a_damaged_conversion_gets_one_message(startile, file, old, new, cause):
    write_small_trace("run")
    edit(f"run/{file}", old, new)
    assert cause in startile.error("trace", "run")
