import json
import os
import pty
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest

SMALL = ["gemm", "random:8", "random:8"]


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["gem"], "gemm, cg"),
        (["gemm", "random:8"], "B is missing"),
        ([*SMALL, "random:8"], "too many"),
        ([*SMALL, "--til", 4], "--til"),
        ([*SMALL, "--rtol", 1], "--rtol"),
        ([*SMALL, "--tile"], "--tile"),
        ([*SMALL, "--tile", 0], "--tile must be a whole number of at least 1"),
        ([*SMALL, "--tile", "4k"], "'4k'"),
        ([*SMALL, "--repeat", "-1"], "--repeat"),
        ([*SMALL, "--type", "f16"], "f32, f64, c64, c128"),
        ([*SMALL, "--grid", "2"], "such as 2x3"),
        ([*SMALL, "--grid", "3x3"], "3x3 grid"),
        ([*SMALL, "--alpha", "1,5"], "--alpha"),
        ([*SMALL, "--alpha", "1e300", "--type", "f32"], "beyond the range"),
        ([*SMALL, "--alpha", "1j", "--type", "f64"], "complex"),
        ([*SMALL, "--beta", 2], "--add"),
        ([*SMALL, "--add", "random:7"], "7x7"),
        ([*SMALL, "--impl", "gemm"], "CODELET=NAME"),
        ([*SMALL, "--impl", "gemm=mkl"], "reference"),
        ([*SMALL, "--config", "none.ini"], "none.ini"),
        ([*SMALL, "-o", "c.xlsx"], ".npy"),
        ([*SMALL, "-o", "nowhere/c.npy"], "folder does not exist"),
        (["gemm", "random:8x3", "random:8"], "3 columns"),
        (["gemm", "random:8x", "random:8"], "random:MxN"),
        (["gemm", "a.npy", "random:8"], "a.npy: No such file"),
        (["cg", "random:3x4"], "square"),
        (["cg", "spd:3", "random:4x1"], "3 rows"),
        (["cg", "spd:3", "--x0", "random:3x2"], "1 column"),
        (["cg", "spd:3", "--rtol", "-1"], "--rtol"),
        (["cg", "spd:3", "--variant", "fast"], "pipelined"),
        (["cg", "spd:3", "--history", "nowhere/h.csv"], "folder does not exist"),
        (["cg", "laplace7:3", "--grid", "1x2"], "by rows"),
    ],
)
def test_a_wrong_call_gets_one_message(startile, arguments, cause):
    assert cause in startile.error(*arguments)


@pytest.mark.parametrize(
    "arguments, code",
    [
        ([*SMALL, "--tiles", 3], 2),
        (["gemm", "missing.npy", "random:3"], 2),
        (["gemm", "random:3000000", "random:3000000"], 1),
        (["cg", "random:9", "--tile", 2], 3),
    ],
)
def test_every_rank_exits_with_the_same_code(startile, arguments, code):
    launch = startile.command(*arguments, ranks=3)
    launch[3:3] = ["sh", "-c", '"$@" >/dev/null; echo $?', "sh"]
    done = subprocess.run(launch, capture_output=True, text=True, env=startile.environment(), timeout=60)
    assert done.stdout.split() == [str(code)] * 3
    assert done.stderr.count("startile: ") == 1


@pytest.mark.parametrize("command", [["gemm", "spd:2000000", "random:2000000x1"], ["cg", "spd:2000000"]])
def test_a_job_too_big_for_memory_says_what_it_needs(startile, command):
    assert "needs 29." in startile.error(*command, "-o", "c.npy", code=1)


def test_a_ulimit_counts_as_memory(startile):
    limits = {resource.RLIMIT_AS: 6 << 30}
    assert "ulimit" in startile.error("gemm", "random:17000", "random:17000", code=1, limits=limits)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_failed_write_keeps_the_old_file(startile, ranks):
    np.save("c.npy", [1.0])
    limits = {resource.RLIMIT_FSIZE: 16 << 20}
    assert "c.npy: cannot write" in startile.error(
        "convert", "random:2000", "c.npy", code=1, limits=limits, ranks=ranks
    )
    assert np.load("c.npy").tolist() == [1.0]


@pytest.mark.parametrize("command", ["gemm", "cg", "convert", "info"])
def test_help_has_an_example(startile, command):
    assert f"startile {command}" in startile.run(command, "--help").stdout.split("Example:")[1]
    assert command in startile.run("--help").stdout


def test_the_command_line_beats_the_environment_which_beats_the_file(startile):
    Path("run.ini").write_text("; a comment\ntile = 2\nrtol = 1e-3\n[gemm]\ntype = f32\n[starpu]\nsched = eager\n")
    from_file = startile.report(*SMALL, "--config", "run.ini")
    assert (from_file["tile"], from_file["type"], from_file["scheduler"]) == (2, "f32", "eager")
    assert startile.report("cg", "spd:4", "--config", "run.ini")["type"] == "f64"
    env = {"STARTILE_TILE": "3", "STARPU_SCHED": "prio"}
    from_environment = startile.report(*SMALL, "--config", "run.ini", env=env)
    assert (from_environment["tile"], from_environment["scheduler"]) == (3, "prio")
    assert startile.report(*SMALL, "--config", "run.ini", "--tile", 4, env=env)["tile"] == 4


@pytest.mark.parametrize(
    "text, cause", [("tiles = 3", "'tiles'"), ("\ntile 3", "run.ini:2"), ("tile = big", "run.ini: tile must be")]
)
def test_a_wrong_file_of_options_is_named(startile, text, cause):
    Path("run.ini").write_text(text)
    assert cause in startile.error(*SMALL, "--config", "run.ini")


def test_impl_chooses_what_runs(startile):
    report = startile.report(*SMALL, "--tile", 4, "--impl", "gemm=reference", "--impl", "generate=reference", ranks=2)
    assert report["implementations"] == {"gemm": {"reference": 8}, "generate": {"reference": 8}}


@pytest.mark.parametrize("ranks", [1, 2])
def test_all_cores_are_used_by_default(startile, ranks):
    topology = Path("/sys/devices/system/cpu")
    cores = {(topology / f"cpu{cpu}/topology/core_cpus_list").read_text() for cpu in os.sched_getaffinity(0)}
    quota = Path("/sys/fs/cgroup/cpu.max")
    if quota.exists() and not quota.read_text().startswith("max"):
        granted, period = map(int, quota.read_text().split())
        if granted < period * len(cores):
            pytest.skip("a CPU quota allows fewer cores than are visible")
    report = startile.report("info", ranks=ranks)
    for_mpi = ranks if ranks > 1 and len(cores) >= 16 * ranks else 0
    assert report["cpu_workers"] + report["cuda_workers"] == max(len(cores) - for_mpi, ranks)
    assert len(set(report["workers"])) == min(ranks, len(cores))


def test_info_keeps_the_codelets_columns_apart(startile):
    lines = [line for line in startile.run("info").stdout.splitlines() if " CPU: " in line]
    assert any(" gemm " in line for line in lines)
    assert all(" GPU: " in line for line in lines if "GPU:" in line)


@pytest.mark.parametrize("name, value", [("STARPU_SCHED", "dmad"), ("STARPU_NCPU", "two"), ("STARPU_NCPU", "0")])
def test_a_wrong_starpu_variable_gets_one_message(startile, name, value):
    message = startile.error("info", env={name: value})
    assert value in message or "at least one" in message


def test_a_generic_blas_kernel_is_named_and_warned_of(startile):
    if "avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("needs a CPU with AVX2")
    old = {"OPENBLAS_CORETYPE": "Prescott"}
    assert startile.report("info", env=old)["blas_kernel"] == "Prescott"
    assert startile.run(*SMALL, env=old, ranks=2).stderr.count("generic Prescott kernel") == 1
    assert startile.run(*SMALL, env={"OPENBLAS_CORETYPE": "Haswell"}).stderr == ""


def test_starts_with_an_unwritable_home(startile, tmp_path):
    env = {"HOME": "/proc/none", "XDG_CACHE_HOME": None, "STARPU_PERF_MODEL_DIR": None, "TMPDIR": str(tmp_path)}
    assert startile.report(*SMALL, env=env, ranks=4)["status"] == "ok"


@pytest.mark.parametrize("quiet", [False, True])
def test_progress_goes_to_a_terminal_unless_quiet(startile, quiet):
    screen, terminal = pty.openpty()
    command = startile.command("cg", "spd:3000", "--iterations", 60, "--impl", "symv_pair=reference", "--repeat", 2)
    command += ["--quiet"] * quiet
    subprocess.run(
        command, stderr=terminal, stdout=subprocess.DEVNULL, env=startile.environment(), timeout=60, check=True
    )
    os.write(terminal, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(screen, 4096)
    assert (b"iteration" in shown) != quiet


def test_a_preset_may_have_quotes_comments_and_any_letter_case(startile):
    lines = ['TILE = "2"  ; small', "Json='yes' # always", "[ GEMM ]", "Type = f32 ; enough", 'output = "a #1; b.npy"']
    Path("run.ini").write_text("\n".join([*lines, "[StarPU]", 'Sched = "eager"']))
    report = json.loads(startile.run("gemm", "random:4", "random:4", "--config", "run.ini").stdout)
    assert (report["tile"], report["type"], report["scheduler"]) == (2, "f32", "eager")
    assert np.load("a #1; b.npy").shape == (4, 4)
    for value in '"2', '"2" 3':
        Path("run.ini").write_text(f"\ntile = {value}\n")
        assert "2: expected one value between a pair of quotes" in startile.error("info", "--config", "run.ini")


def test_an_explicit_binding_is_obeyed(startile):
    launcher = startile.command(ranks=2)[0]
    cores = startile.report("info", env={"STARPU_NCUDA": "0"})["cpu_workers"]
    if cores == 1:
        pytest.skip("there is only one core")

    def workers(*options):
        env = startile.environment({"STARPU_NCUDA": "0", "PRTE_MCA_rmaps_default_mapping_policy": None})
        command = [launcher, "-np", "1", *options, *startile.command("info", "--json")]
        return json.loads(subprocess.run(command, env=env, capture_output=True, timeout=60).stdout)["cpu_workers"]

    assert (workers(), workers("--bind-to", "core")) == (cores, 1)
