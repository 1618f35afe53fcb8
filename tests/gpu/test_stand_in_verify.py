"""info --verify on the stand-in: cuBLAS and cuSOLVER against the references, and the operands of our own kernels."""

import pytest
from stand_in import OnStandIn, needs_cuda

pytestmark = [needs_cuda, pytest.mark.usefixtures("startile")]


@pytest.mark.parametrize(
    "gpus, cpus, ranks", [(1, "", 1), (2, "1", 1), (2, "", 2)], ids=["one GPU", "two beside a CPU worker", "two ranks"]
)
def test_every_cuda_implementation_passes(gpus, cpus, ranks):
    gpu = OnStandIn(gpus=gpus, memory=4)  # too small for the samples, which shrink; a core would take long on those
    env = {"STARPU_NCPU": cpus, "MPIEXEC_TIMEOUT": "190"}
    report = gpu.report("info", "--verify", ranks=ranks, env=env, timeout=200)
    on_gpu = [record for record in report["verification"] if record["device"] == "cuda"]
    assert {record["status"] for record in on_gpu} == {"passed"} and report["cuda_workers"] == gpus
    assert {"gemm", "potrf", "spmv", "relax", "small_cgls"} <= {record["codelet"] for record in on_gpu}
