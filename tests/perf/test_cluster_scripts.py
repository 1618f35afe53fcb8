"""The sweep, the table of transports and the Slurm script. A mock stands in for srun."""

import csv
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
# Like srun, it takes -n and long options. It notes them, and hands the command to mpirun.
MOCK_SRUN = """#!/bin/sh
echo "$@" >>srun.log
ranks=$SLURM_NTASKS
while :; do
  case $1 in
    -n) ranks=$2; shift 2 ;;
    --*) shift ;;
    *) break ;;
  esac
done
case $ranks in
  3) echo "srun: error: More processors requested than permitted" >&2; exit 1 ;;
  4) exec sleep 50 ;;
  5) ranks=1 ;;
esac
exec "${MPIEXEC:-mpirun}" -np "$ranks" "$@"
"""


@pytest.fixture
def script(startile, tmp_path):
    srun = tmp_path / "srun"
    srun.write_text(MOCK_SRUN)
    srun.chmod(0o755)

    def run(path, *arguments, code=0, **variables):
        variables = {"SLURM_JOB_ID": None, "PATH": f"{tmp_path}:{os.environ['PATH']}", "STARPU_NCUDA": "0"} | variables
        variables["STARTILE_COMMAND"] = startile.command()[0]
        command = [sys.executable, "-B"] * path.endswith(".py") + [ROOT / path, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, env=startile.environment(variables), timeout=120)
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def perf(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "perf")
    return importlib.import_module


def rows():
    with open("sweep.csv", newline="") as file:
        return list(csv.DictReader(file))


def test_a_sweep_times_each_work_and_draws_it(script):
    settings = ["--ranks", "2", "--tiles", "16", "--schedulers", "eager", "--iterations", "3", "-o", "."]
    done = script("perf/sweep.py", "gemm=32", "dense-cg=32", "sparse-cg=4", *settings)
    assert [line.split(" | ")[0] for line in done.stdout.splitlines()[2:]] == ["| gemm", "| dense-cg", "| sparse-cg"]
    assert [(row["work"], row["status"], row["iterations"]) for row in rows()] == [
        ("gemm", "ok", ""),
        ("dense-cg", "fixed_iterations", "3"),
        ("sparse-cg", "fixed_iterations", "3"),
    ]
    for row in rows():
        assert (row["cpu_workers"], row["tile_used"], row["scheduler_used"]) == ("2", "16", "eager")
        assert 0 < float(row["seconds_min"]) <= float(row["seconds_median"]) <= float(row["seconds_max"])
        if importlib.util.find_spec("matplotlib"):
            assert Path(f"sweep-{row['work']}.png").read_bytes().startswith(b"\x89PNG")
        else:
            assert "with a Python that has Matplotlib" in done.stderr
    assert not Path("srun.log").exists()


def test_a_sweep_in_a_slurm_job_outlives_its_failures(script):
    settings = ["--ranks", "3,5,1", "--schedulers", "dmdsa,auto", "-o", "."]
    done = script("perf/sweep.py", "gemm=32", *settings, code=1, SLURM_JOB_ID="1")
    assert "5 of the points failed" in done.stderr
    causes = ["More processors", "separate jobs", "unknown scheduler", "More processors", "separate jobs"]
    assert [cause in row["message"] for cause, row in zip(causes, rows())] == [True] * 5
    assert (rows()[5]["status"], rows()[5]["oversubscribed"]) == ("ok", "no")
    assert "--repeat 5" in Path("srun.log").read_text()


def test_a_point_that_hangs_is_ended(script):
    script("perf/sweep.py", "gemm=32", "--ranks", "4", "--launcher", "srun", "--time-limit", "1", "-o", ".", code=1)
    assert [row["message"] for row in rows()] == ["no result within 1 s"]


@pytest.mark.parametrize("arguments", [["lu"], ["gemm=1k"], ["--ranks", "0"], ["--launcher", "nowhere"]])
def test_a_wrong_sweep_is_refused(script, arguments):
    assert arguments[-1].split("=")[-1] in script("perf/sweep.py", *arguments, code=2).stderr.splitlines()[-1]


@pytest.mark.parametrize(
    "ranks, expected",
    [
        ([(2, "0-1,4-5", "a", 0), (2, "2-3,6-7", "a", 0), (4, "0-7", "b", 0)], False),
        ([(5, "0-7", "a", 0)], True),  # hardware threads are not cores
        ([(4, "0-7", "a", 1)], True),
        ([(1, "0", "a", 0), (1, "0", "a", 0)], True),
        ([(1, "0", "a", 0), (1, "0", "b", 0)], False),
    ],
)
def test_oversubscription_counts_each_nodes_cores(perf, ranks, expected):
    workers = ["{} CPU workers on CPUs {} of {}.invalid, {} GPUs".format(*rank) for rank in ranks]
    info = {"topology": "A CPU, 1 package, 1 NUMA node, 4 cores, 8 threads", "workers": workers}
    assert perf("oversubscription").is_oversubscribed(info) == expected


def test_plots_mark_oversubscribed_points(perf):
    pytest.importorskip("matplotlib")
    same = {"size": "8", "workers": "1", "tile": "auto", "scheduler": "auto", "iterations": ""}
    points = [
        same
        | {"ranks": ranks, "oversubscribed": crowded}
        | {f"seconds_{name}": time for name in ("min", "median", "max")}
        for ranks, crowded, time in [("4", "yes", "5"), ("1", "no", "8"), ("2", "no", "4")]
    ]
    speedup = perf("plot_sweep").draw_work("gemm", points, 0).axes[1]
    marks = [(*line.get_xydata()[0], line.get_markerfacecolor()) for line in speedup.lines if line.get_marker() == "o"]
    assert marks == [(1, 1, "C0"), (2, 2, "C0"), (4, 1.6, "white")]


def test_the_table_of_transports_has_both(script):
    lines = script("perf/transports.py", "--sizes", "4K", "--repeat", "2").stdout.splitlines()
    heading, _, latency, rate = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    assert [name.split(",")[0] for name in heading] == ["Size", *["Shared memory"] * 3, *["TCP"] * 3]
    assert (latency[0], rate[0]) == ("latency", "4 KiB")
    # The last needs an Open MPI with UCX.
    assert [(a.split()[1], b.split()[1]) for a, b in zip(latency[1:-1], rate[1:-1])] == [("µs", "GB/s")] * 5


def test_the_slurm_script_gives_each_rank_its_cores_and_the_preset(script):
    job = {"SLURM_NTASKS": "2", "SLURM_NTASKS_PER_NODE": "2", "SLURM_CPUS_ON_NODE": "64", "SLURM_SUBMIT_DIR": str(ROOT)}
    done = script("config/presets/slurm.sbatch", "gemm", "random:32", "random:32", **job)
    assert '"ranks":2' in done.stdout
    assert "--cpus-per-task=32" in Path("srun.log").read_text()
