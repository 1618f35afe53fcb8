"""What a trace says about a run: its settings, rates, phases, idle time and findings, and two runs side by side."""

import shlex
from pathlib import Path

import pytest
from conftest import DEFAULT_GEMM
from pytest import approx
from traces import facts, receipt, task, write_small_trace, write_trace


def idle_milliseconds(summary):
    """By worker, the causes that have any."""
    times = [worker["idle_seconds"] for worker in summary["workers"]]
    return [{cause: round(1e3 * seconds, 6) for cause, seconds in own.items() if seconds > 1e-9} for own in times]


def remove_recording(folder):
    for file in Path(folder).glob("prof_file_*"):
        file.unlink()


def flops_of(codelet):
    return codelet["gflops"] * codelet["seconds"] * 1e9


def test_the_settings_and_the_rates_of_a_run(startile):
    name = "a 'b' \"c\"\n.npy"
    startile.run("convert", "spd:96", name, "--type", "c64")
    arguments = ["cholesky", name, "--tile", "32", "--impl", "trsm=reference", "--trace", "run"]
    startile.run(*arguments, env={"STARPU_SCHED": "eager"})
    summary = startile.report("trace", "run")
    run = summary["run"]
    assert shlex.split(run["command"])[1:] == [word.replace("\n", "?") for word in arguments]
    assert (run["scheduler"], run["tile"], run["grid"]) == ("eager", 32, "1x1")
    codelets = summary["codelets"]
    assert flops_of(codelets["potrf"]) == approx(4 * 3 * 32**3 / 3)
    assert flops_of(codelets["herk"]) == approx(4 * 3 * 32**3)
    assert list(codelets["trsm"]["implementations"]) == ["reference"]
    assert DEFAULT_GEMM in codelets["gemm"]["implementations"]
    assert summary["phases"]["cholesky"]["tasks"] >= 10 and summary["submitters"][0]["reading"] > 0
    text = startile.run("trace", "run").stdout
    assert "scheduler eager, tile 32, grid 1x1" in text and "GFLOP/s" in text and "GB/s" in text


def test_a_kernel_without_flops_has_its_bytes(startile):
    startile.run("cg", "spd:64", "--tile", 32, "--iterations", 3, "--trace", "run")
    pair = startile.report("trace", "run")["codelets"]["symv_pair"]["implementations"]["simd"]
    assert "gflops" not in pair
    assert pair["bytes_per_second"] * pair["seconds"] == approx(pair["tasks"] * 8 * (32 * 32 + 4 * 32))


@pytest.mark.parametrize("ranks", [1, 2])
def test_phases_and_levels_are_labelled_and_a_conversion_tells_the_same(startile, ranks):
    solve = ["solve", "laplace7:24", "--preconditioner", "amg", "--tile", 7000, "-o", "x.npy", "--trace", "run"]
    levels = startile.report(*solve, ranks=ranks)["levels"]
    summary = startile.report("trace", "run")
    phases = summary["phases"]
    for level in range(levels):
        assert phases[f"solve / iterations / multigrid level {level}"]["tasks"] > 0
        assert phases[f"set-up / multigrid level {level}"]["seconds"] > 0
    assert levels > 1 and {"load", "save"} < set(phases)
    assert sum(phase["seconds"] for phase in phases.values()) == approx(summary["run_seconds"])
    for times in summary["submitters"]:
        assert sum(times.values()) == approx(summary["run_seconds"])
        assert min(times[activity] for activity in ("reading", "set-up", "submission", "waiting", "writing")) > 0
    for worker in summary["workers"]:
        assert sum(worker["idle_seconds"].values()) + worker["busy_seconds"] == approx(summary["elapsed_seconds"])

    # Startile reads the recording itself, and StarPU's converter is the oracle for that.
    remove_recording("run")
    converted = startile.report("trace", "run")
    for field in ("run", "tasks", "messages", "transfers"):
        assert converted[field] == summary[field]
    for field in ("run_seconds", "task_seconds", "critical_path_seconds"):
        assert converted[field] == approx(summary[field], rel=0.01)
    for table in ("codelets", "phases"):
        counts = [{name: row["tasks"] for name, row in own[table].items()} for own in (converted, summary)]
        assert counts[0] == counts[1]
    for own, other in zip(converted["workers"], summary["workers"]):
        assert own["idle_seconds"] == approx(other["idle_seconds"], rel=0.05, abs=1e-3)


def test_a_recording_without_notes_opens(startile):
    """As e456ba8 wrote them: the same events and seal, and nothing else."""
    startile.run("gemm", "random:64", "random:64", "--tile", 32, "--trace", "run", ranks=2)
    for file in Path("run").glob("prof_file_*"):
        file.write_bytes(file.read_bytes().replace(b"startile-note", b"another event"))
    for _ in ("the recording", "its conversion"):
        summary = startile.report("trace", "run")
        assert set(summary["run"].values()) == {None} and list(summary["phases"]) == ["no phase"]
        assert summary["codelets"]["gemm"]["tasks"] == 8 and summary["submitters"][1]["unrecorded"] > 0
        assert "gemm" in startile.run("trace", "run", "run").stdout
        remove_recording("run")


def test_each_cause_of_idle_time(startile):
    jobs = [
        task("0_1", "a", 1, 0, 10, SubmitTime=0),
        task("0_2", "b", 1, 11, 12, after="0_1", SubmitTime=0),  # ready for 1 ms before it starts
        task("0_3", "c", 0, 20, 22, SubmitTime=17),  # submitted late, and then its tile is copied
        dict(Name="_starpu_data_acquire_cb_release", JobId="0_4"),
        receipt("0_5", "0_4", tag=6),
        task("0_6", "d", 1, 30, 31, after="0_4", SubmitTime=18),
        task("1_1", "e", 0, 0, 31, SubmitTime=0),
    ]
    message = dict(Src=1, Dst=0, Tag=6, SendTime=29, RecvTime=30, Size=8)
    notes = [(0, 0, "phase submission solve"), (0, 18, "wait"), (0, 31, "end")]
    write_trace("run", [(1, 1), (0, 1)], jobs, [message], [("com_1", "0_mm0", "0_mm1", 8, 17, 20)], notes)
    shared = dict(scheduling=1, submission=5, transfer=3)
    gpu, cpu, other_rank = idle_milliseconds(startile.report("trace", "run"))
    assert cpu == shared | dict(message=10) and other_rank == {}
    assert gpu == shared | dict(dependency=11, message=8, submission=6)


def test_the_bounds_of_a_known_graph(startile):
    write_small_trace("run")
    summary = startile.report("trace", "run")
    assert (summary["work_bound_seconds"], summary["bound_seconds"]) == approx((0.014 / 4, 0.009))
    assert "9.00 ms (45.0% of elapsed), set by the critical path" in startile.run("trace", "run").stdout


def write_chain(folder, implementation, milliseconds, pause=0):
    """Four tasks in a row on one of two workers, after the program's own work."""
    starts = [pause + k * milliseconds for k in range(5)]
    jobs = [task(f"0_{k + 1}", "gemm", 0, *starts[k:][:2], after=f"0_{k}", SubmitTime=pause) for k in range(4)]
    rival = "simd 4" if implementation == "reference" else "- 0"
    notes = [(0, 0, note) for note in facts(["startile", implementation], "lws", tile=1024)]
    notes += [(0, pause, "phase submission gemm"), (0, pause, "wait"), (0, starts[4], "end")]
    notes += [(0, starts[4], f"kernel gemm {implementation} cpu 4 8e9 1e6 0.4 0 1024 {rival}")]
    write_trace(folder, [(0, 2)], jobs, notes=notes)


@pytest.mark.parametrize("pause", [0, 60_000])
def test_findings_come_largest_first_however_long_the_program_pauses(startile, pause):
    write_chain("run", "reference", 100, pause)
    findings = startile.report("trace", "run")["findings"]
    found = [(finding["kind"], finding["seconds"], finding["option"]) for finding in findings]
    assert found == [("slow_kernel", approx(0.3), "--impl gemm=simd"), ("too_few_tiles", approx(0.2), "--tile 256")]
    assert "20.0 GFLOP/s; simd was 4.0 times as fast" in findings[0]["evidence"]
    assert "1. gemm ran a slow kernel (about 300.00 ms)" in startile.run("trace", "run").stdout


def test_notes_survive_other_line_ends(startile):
    write_chain("run", "simd", 1)
    paje = Path("run/paje.trace")
    paje.write_bytes(paje.read_bytes().replace(b"\n", b" \r\n"))
    assert startile.report("trace", "run")["run"] == dict(
        command="startile simd", scheduler="lws", tile=1024, grid="1x1"
    )


def test_a_gpu_that_waits_for_its_tiles(startile):
    jobs = [task(f"0_{k}", "gemm", 0, 20 * k + 15, 20 * k + 20, SubmitTime=0) for k in range(10)]
    copies = [(f"com_{k}", "0_mm0", "0_mm1", 8, 20 * k, 20 * k + 15) for k in range(10)]
    write_trace("run", [(1, 4)], jobs, copies=copies)
    [finding] = startile.report("trace", "run")["findings"]
    assert (finding["kind"], finding["seconds"]) == ("gpu_transfers", approx(0.135))


def test_two_runs_side_by_side(startile):
    write_chain("slow", "reference", 100)
    write_chain("fast", "simd", 25)
    write_small_trace("other")
    report = startile.report("trace", "slow", "fast")
    assert [run["run"]["command"] for run in report["runs"]] == ["startile reference", "startile simd"]
    for table in ("codelets", "phases"):
        assert report[table]["gemm"] == dict(seconds=approx([0.4, 0.1]), ratio=approx(0.25))
    lines = [" ".join(line.split()) for line in startile.run("trace", "slow", "fast").stdout.splitlines()]
    assert "gemm 400.00 ms 100.00 ms 0.25 reference 20.0 GFLOP/s simd 80.0 GFLOP/s" in lines
    assert "gemm 400.00 ms 100.00 ms 0.25" in lines and "scheduler lws lws" in lines
    assert startile.report("trace", "slow", "other")["codelets"]["factor"] == dict(
        seconds=approx([0, 0.004]), ratio=None
    )
    assert "no trace in this folder" in startile.error("trace", "slow", ".")
    assert "writes no files" in startile.error("trace", "slow", "fast", "-o", "results")
    assert not list(Path().glob("*/trace.html"))


def test_without_conversion_none_of_an_earlier_run_is_left(startile):
    startile.run("gemm", "random:8", "random:8", "--trace", "run")
    startile.run("trace", "run")
    assert startile.report("trace", "run", "--convert", "no")["files"] == ["run/trace.html", "run/trace.json"]
    assert not Path("run/tasks.rec").exists()


@pytest.mark.parametrize(
    "note, cause",
    [("phase dozing x", "no activity 'dozing'"), ("kernel gemm", "cut short"), ("layout 1 -2 1", "whole number")],
)
def test_a_damaged_note_gets_one_message(startile, note, cause):
    write_trace("run", [(0, 1)], [task("0_1", "a", 0, 0, 1)], notes=[(0, 0, "from a later release"), (0, 0, note)])
    assert cause in startile.error("trace", "run")
