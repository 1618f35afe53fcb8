"""info --verify on the stand-in: cuBLAS and cuSOLVER against the references, and the operands of our own kernels."""

import pytest
from stand_in import OnStandIn, needs_cuda

pytestmark = [needs_cuda, pytest.mark.usefixtures("startile")]


# Ranks verify apart from each other, and on two cores their thousands of waits for a polling worker take minutes.
@pytest.mark.parametrize("gpus, cpus", [(1, ""), (2, "1")])
def test_every_cuda_implementation_passes(gpus, cpus):
    gpu = OnStandIn(gpus=gpus, memory=4)  # the samples shrink to fit, and a core could not time larger ones soon
    report = gpu.report("info", "--verify", env={"STARPU_NCPU": cpus}, timeout=120)
    on_gpu = [record for record in report["verification"] if record["device"] == "cuda"]
    assert {record["status"] for record in on_gpu} == {"passed"}
    assert {"gemm", "potrf", "spmv", "relax", "small_cgls"} <= {record["codelet"] for record in on_gpu}
