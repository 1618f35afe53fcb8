"""The GPU's other paths: each implementation, solver options, and how ranks and host programs share devices."""

from pathlib import Path

import numpy as np
import pytest
from conftest import DEFAULT_GEMM
from stand_in import FOLDER, OnStandIn, needs_cuda

pytestmark = [needs_cuda, pytest.mark.usefixtures("startile")]
GEMM = ("gemm", "random:700", "random:700", "--tile", 128, "--check")  # 11 MiB
MEBIBYTE = 1 << 20


@pytest.mark.parametrize(
    "job",
    [
        "cg spd:200",
        "cg spd:200 --tile 64 --mixed-precision --type c128",
        "cg spd:2048 random:2048x4 --rtol 1e-3 --type f32",
        "cg laplace27:10 --tile 300 --preconditioner ic0",
        "cg laplace7:10 --variant pipelined --preconditioner sgs --type c64",
        "cg laplace7:10 --variant single-reduction --checkpoint saved --checkpoint-every 0",
        "cg laplace7:10 --tile 300 --trace recorded",
        "cgls random:60x20 random:60x5",
        "cgls random:60x20 random:60x5 --impl small_cgls=staged --type c64",
        "cgls laplace7:6 random:216x1 --tile 100",
        "cholesky spd:200 --tile 64 --type c64",
        "gemm random:300 random:300 --tile 64 --algorithm strassen",
        "gemm random:300 random:300 --type f32 --impl gemm=bf16",
    ],
)
def test_an_option_runs_on_the_gpu_and_passes_its_check(job):
    gpu = OnStandIn()
    report = gpu.report(*job.split(), "--check")
    assert report["check_error"] <= 1 and report["cuda_workers"] == 1
    on_gpu = {"cuda", "cublas", "cusolver", "best", "staged", "bf16"}
    assert all(set(counts) <= on_gpu for counts in report["implementations"].values())


@pytest.mark.parametrize("gpus, ranks", [(1, 1), (2, 1), (2, 2)])
def test_the_functions_that_no_command_calls_pass_their_tests_on_the_gpu(gpus, ranks):
    suites = ["Solver.*", "ReusedSolver/1.*", "UsersOperator.*", "Arithmetic/3.*", "SparseMultiply/1.*"]
    if ranks == 1:  # the polling workers of several ranks would take minutes over so many small solves
        suites += ["GeneralMethods/1.*", "Gmres.*", "Ilu0.*"] if gpus == 1 else ["GeneralMethods/2.*"]
    suites += ["Triangular/3.*", "Cholesky/2.*", "Lu/3.*", "Qr/3.*"] if gpus == 1 else []
    suites += ["SolverOnAView/0.*", "SolverOnAView/1.*", "Pause.*", "Interrupt.*"] if gpus == ranks == 1 else []
    suites += ["BlockCyclicCopy.*", "BlockCyclicGemm.*"] if gpus == ranks else []
    gpu = OnStandIn(FOLDER.parent / "library_tests", gpus=gpus)
    chosen = "--gtest_filter=" + ":".join(suites) + ("-Solver.ShowsTheSolutionSoFar*" if ranks > 1 else "")
    printed = gpu.run(chosen, ranks=ranks, env={"MPIEXEC_TIMEOUT": "190"}, timeout=200).stdout
    assert all(suite[:-1] in printed for suite in suites) and gpu.calls["launch"] > 0


def test_a_bad_pivot_has_the_row_that_it_has_on_a_cpu():
    np.save("a.npy", np.diag([1.0, 2, 3, 4, -1, 5]))
    assert OnStandIn().report("cholesky", "a.npy", "--tile", 3, code=3)["pivot"] == 5


def test_a_task_too_large_for_the_device_runs_on_a_core():
    report = OnStandIn(memory=2).report("gemm", "random:400", "random:400", "--tile", 400, "--check")
    assert report["implementations"]["gemm"] == {DEFAULT_GEMM: 1}


def test_every_scheduler_ends_on_a_device_that_is_too_small():
    gpu = OnStandIn(memory=2)
    job = ("cholesky", "spd:700", "random:700x3", "--tile", 100, "--check")
    listed = gpu.run("info", env={"STARPU_SCHED": "none"}, code=2).stderr.split("StarPU has ")[1]
    for name in listed.strip().split(", "):
        if name == "modular-gemm":
            assert "cannot use a GPU" in gpu.error(*job, env={"STARPU_SCHED": name})
        else:
            assert gpu.report(*job, env={"STARPU_SCHED": name})["scheduler"] == name and gpu.calls["gemm"] > 0


def test_the_readmes_solve_ends_under_its_small_cap():
    assert OnStandIn(memory=4096).report("cholesky", "spd:2048", "--memory", "16M", "--check")["status"] == "ok"


def test_transfers_are_measured_and_verified():
    rates = OnStandIn().report("bandwidth", "--sizes", "1M", "--repeat", 2)["rates"]
    assert [rate["status"] for rate in rates] == ["ok"] * 4


@pytest.mark.parametrize("env, device", [({}, 0), ({"STARPU_NCUDA": "0"}, 0), ({"STARPU_WORKERS_CUDAID": "1"}, 0)])
def test_a_host_program_keeps_its_memory_and_its_device_at_a_first_start(env, device):
    host = OnStandIn(FOLDER / "cuda_host", gpus=2)
    if "STARPU_WORKERS_CUDAID" not in env:
        env = {"STARPU_NCUDA": "1"} | env
    assert host.run("solve", env=env).stdout == f"converged {device} {device} 2"
    assert host.calls["cudaDeviceReset"] == 0


def test_without_cuda_workers_no_device_is_touched():
    gpu = OnStandIn(gpus=2)
    gpu.run(*GEMM, env={"STARPU_NCUDA": "0", "STARPU_BUS_CALIBRATE": "1"})
    assert gpu.contexts == [[]] and not gpu.calls


def test_the_bus_is_measured_once_a_gpu_is_used_and_again_on_request():
    def copies(**env):
        gpu = OnStandIn()
        gpu.run("info", env=env)
        return gpu.calls["copy to device"]

    assert [copies(STARPU_NCUDA="0"), copies(), copies(), copies(STARPU_BUS_CALIBRATE="1")] == [0, 10, 0, 10]
    next(Path("models").glob("gpus-*/bus/*.latency")).write_text("1e")
    assert copies() == 10


@pytest.mark.parametrize("job", [GEMM, ("cg", "spd:2048", "random:2048x4", "--rtol", 0.1), ("cg", "laplace7:20")])
def test_a_rank_for_each_gpu_makes_no_stray_context(job):
    gpu = OnStandIn(gpus=2)
    gpu.run(*job, ranks=2)
    assert gpu.contexts == [[0], [1]]


def test_ranks_on_one_gpu_share_its_memory():
    gpu = OnStandIn(memory=8)
    gpu.run("info")  # which measures the bus, with a buffer of its own
    gpu.run(*GEMM, ranks=2)
    assert 4 * MEBIBYTE < sum(process["peak_bytes"][0] for process in gpu.processes) < 8 * MEBIBYTE


@pytest.mark.parametrize("limit", ["", "200"])
@pytest.mark.parametrize("when", ["taken", "taken_later"])
def test_a_gpu_that_others_occupy_serves_with_what_is_left(when, limit):
    report = OnStandIn(memory=64, **{when: 56}).report(*GEMM, env={"STARPU_LIMIT_CUDA_MEM": limit})
    assert set(report["implementations"]["gemm"]) == {"cublas"}


def test_a_full_gpu_is_left_out_unless_it_was_asked_for():
    gpu = OnStandIn(taken=256)
    assert "GPU 0 has only 0" in gpu.run(*GEMM).stderr and not gpu.calls
    assert "GPU 0 has only 0" in gpu.error(*GEMM, code=1, env={"STARPU_NCUDA": "1"})


def test_more_gpus_than_starpu_can_number():
    gpu = OnStandIn(gpus=20)
    done = gpu.run("gemm", "random:64", "random:64", "--tile", 16, "--check", ranks=2)
    assert "of the 20 GPUs" in done.stderr
    first, second = gpu.contexts
    assert first + second == list(range(2 * len(first)))
    assert "usable GPUs" in gpu.error("info", env={"STARPU_WORKERS_CUDAID": "19"})


def test_a_trace_names_the_kernels_and_copies_of_a_gpu(startile):
    OnStandIn().run("gemm", "random:200", "random:200", "--tile", 100, "--check", "--trace", "run")
    summary = startile.report("trace", "run")
    cublas = summary["codelets"]["gemm"]["implementations"]["cublas"]
    assert cublas["device"] == "cuda" and cublas["gflops"] * cublas["seconds"] == pytest.approx(2e-9 * 200**3)
    buses = {(bus["from"], bus["to"]): bus["bytes"] for bus in summary["buses"]}
    assert buses["CUDA 0", "RAM"] >= 8 * 200**2
    for file in Path("run").glob("prof_file_*"):
        file.unlink()
    assert [bus["bytes"] for bus in startile.report("trace", "run")["buses"]] == list(buses.values())
