"""StarPU's variables, the presets, and the folder of calibrations."""

import subprocess
from pathlib import Path

import pytest

PRESETS = Path(__file__).resolve().parents[3] / "config" / "presets"
GEMM = ["gemm", "random:32", "random:32", "--tile", 8, "--check"]
NO_GPU = {"STARPU_NCUDA": "0"}


def calibrating(host="node", **variables):
    """No timing counts as an outlier: on a busy machine, StarPU would drop those and could leave a model empty."""
    own = {"STARPU_PERF_MODEL_DIR": "models", "STARPU_HOSTNAME": host, "STARPU_HISTORY_MAX_ERROR": "2000000000"}
    return own | {"STARPU_CALIBRATE": "1"} | NO_GPU | variables


def gemm_model(folder="models", host="node"):
    (path,) = Path(folder).glob(f"codelets/*/startile_gemm_*.{host}")
    return path


def samples(model):
    """The last number counts the timings of the one tile shape."""
    return int(model.read_text().split()[-1])


@pytest.mark.parametrize(
    "name, value, cause",
    [
        ("STARPU_CALIBRATE", "yes", "a whole number"),
        ("STARPU_LIMIT_CUDA_0_MEM", "4G", "a whole number"),
        ("STARPU_LIMIT_CUDA_MEM", "0", "at least 1"),
        ("STARPU_BACKOFF_MAX", "-1", "a whole number"),
        ("STARPU_DISK_SWAP", "nowhere", "a folder"),
        ("STARPU_MAX_PRIO", "0", "at least 1"),
        ("STARPU_SCHED_BETA", "1,5", "a number"),
        ("STARPU_WORKERS_CPUID", "all", "a list"),
        ("STARPU_NWORKER_PER_CUDA", "0", "at least 1"),
        ("STARPU_MPI_THREAD_CPUID", "99999", "at most"),
        ("STARPU_WORKER_STATS_FILE", "nowhere/stats", "a file that can be written"),
        ("STARPU_MPI_FAKE_SIZE", "4", "unset"),
    ],
)
def test_a_value_that_starpu_would_abort_on_is_refused(startile, name, value, cause):
    assert f"{name} must be {cause}" in startile.error("info", env={name: value})


def test_empty_and_foreign_variables_do_no_harm(startile):
    env = {"STARPU_NCPU": "", "STARPU_SCHED": "", "STARPU_NWORKER_PER_CUDA": "", "STARPU_DISK_SWAP": ""}
    env |= {"STARPU_ROOT": "/opt/starpu"}
    assert startile.report(*GEMM, env=env)["status"] == "ok"


def test_a_misspelt_scheduler_is_told_of_the_real_ones(startile):
    listed = startile.error("info", env={"STARPU_SCHED": "dmdsa"}).split("StarPU has ")[1].split(", ")
    assert {"dmdas", "eager", "lws"} <= set(listed)
    done = startile.run("info", env={"STARPU_SCHED": "mine", "STARPU_SCHED_LIB": "none.so"}, code=2)
    assert "has a scheduler 'mine'" in done.stderr


def test_a_core_is_reserved_once(startile):
    cores = startile.report("info", env=NO_GPU)["cpu_workers"]
    for name in "STARPU_RESERVE_NCPU", "STARPU_MAIN_THREAD_BIND":
        assert startile.report("info", env=NO_GPU | {name: "1"})["cpu_workers"] == max(cores - 1, 1)
    env = NO_GPU | {"STARPU_NCPU": "3", "STARPU_RESERVE_NCPU": "1", "STARPU_MAIN_THREAD_BIND": "1"}
    assert startile.report("info", env=env)["cpu_workers"] == 3


def test_a_job_beyond_starpus_memory_limit_is_refused(startile):
    env = {"STARPU_LIMIT_CPU_MEM": "8"}
    assert "STARPU_LIMIT_CPU_MEM leaves 8" in startile.error("gemm", "random:1000", "random:1000", env=env, code=1)


@pytest.mark.parametrize("name", ["workstation", "gpu-node", "slurm"])
def test_a_preset_runs_and_yields_to_the_environment(startile, name):
    env = {"STARPU_SCHED": "prio", "STARPU_NCPU": "2"}
    report = startile.report(*GEMM, "--config", PRESETS / f"{name}.ini", env=env)
    assert (report["status"], report["scheduler"], report["cpu_workers"]) == ("ok", "prio", 2)


def test_calibration_adds_up_and_starts_anew(startile):
    env = calibrating(STARPU_NCPU="1")
    counts = []
    for mode in "1", "1", "2":
        startile.run(*GEMM, env=env | {"STARPU_CALIBRATE": mode})
        counts.append(samples(gemm_model()))
    assert counts[1] > counts[0] == counts[2] > 0


def test_many_ranks_calibrate_at_once_and_read_it_back(startile):
    for ranks in 8, 2:
        assert startile.report(*GEMM, ranks=ranks, env=calibrating(STARPU_SCHED="dmdas"))["status"] == "ok"
        assert samples(gemm_model()) > 0


def test_a_lone_process_needs_no_session_folder_that_another_could_remove(startile):
    assert startile.report(*GEMM, env={"OMPI_MCA_orte_tmpdir_base": "/proc/none"})["status"] == "ok"


def test_jobs_of_several_nodes_start_at_once_in_one_home(startile, tmp_path):
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": "", "STARPU_HOME": None, "STARPU_PERF_MODEL_DIR": None}
    jobs = [
        subprocess.Popen(
            ["timeout", "50", *startile.command(*GEMM)], env=startile.environment(calibrating(host) | home)
        )
        for host in "aabb"
    ]
    assert [job.wait() for job in jobs] == [0] * 4
    assert all(samples(gemm_model(".starpu/sampling", host)) > 0 for host in "ab")


@pytest.mark.parametrize(
    "damage",
    [lambda text: text[: len(text) // 2], lambda text: text[: text.rindex("\n", 0, -2) + 1], lambda text: "?\n"],
    ids=["half", "last line", "other text"],
)
def test_damaged_calibrations_are_measured_anew(startile, damage):
    env = calibrating(STARPU_SCHED="dmdas")
    startile.run(*GEMM, env=env)
    config = Path("models/bus/node.config")
    whole = config.read_text()
    foreign = gemm_model().with_suffix(".other")
    foreign.write_text("?")
    for path in [gemm_model(), *Path("models/bus").iterdir()]:
        path.write_text(damage(path.read_text()) if path.read_text().count("\n") > 2 else "")
    assert startile.report(*GEMM, env=env)["status"] == "ok"
    assert samples(gemm_model()) > 0
    assert (config.read_text(), foreign.read_text()) == (whole, "?")


def test_a_model_does_not_double_once_workers_share_their_timings(startile):
    env = calibrating(STARPU_NCPU="2", STARPU_SCHED="dmdas")
    startile.run(*GEMM, env=env | {"STARPU_PERF_MODEL_HOMOGENEOUS_CPU": "0"})
    assert gemm_model().read_text().count("# COMB_") == 2
    for _ in range(2):
        startile.run(*GEMM, env=env)
    assert gemm_model().read_text().count("# COMB_") == 1


def test_heteroprio_can_read_what_it_learnt(startile):
    for _ in range(2):
        assert "HETEROPRIO" not in startile.run(*GEMM, env=calibrating(STARPU_SCHED="heteroprio")).stderr
    assert "\ngemm " in Path("models/heteroprio/startile.data").read_text()


def test_a_home_that_cannot_serve_is_left_alone(startile, tmp_path):
    env = {"XDG_CACHE_HOME": str(tmp_path), "TMPDIR": str(tmp_path), "STARPU_PERF_MODEL_DIR": None}
    startile.run(*GEMM, env=calibrating() | env)
    # The tests may run as root, whom permissions do not stop.
    Path(".starpu/sampling/bus/node.lock").unlink()
    Path(".starpu/sampling/bus/node.lock").mkdir()
    gemm_model(".starpu/sampling").write_text("?")
    startile.run(*GEMM, env=calibrating() | env)
    assert samples(gemm_model(next(tmp_path.glob("startile-models-*")))) > 0
    assert gemm_model(".starpu/sampling").read_text() == "?"


@pytest.mark.parametrize("folder", ["/proc/none", "m" * 200])
def test_a_model_folder_that_cannot_serve_is_named(startile, folder):
    assert folder in startile.error("info", env={"STARPU_PERF_MODEL_DIR": folder}, code=1)
