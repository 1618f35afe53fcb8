"""info --verify on the stand-in: cuBLAS and cuSOLVER against the references, and the operands of our own kernels."""

import pytest
from stand_in import OnStandIn, needs_cuda

pytestmark = [needs_cuda, pytest.mark.usefixtures("startile")]


# One set-up: on two cores, its thousands of waits take minutes once several CUDA workers poll.
def test_every_cuda_implementation_passes():
    gpu = OnStandIn(memory=4)  # the samples shrink to fit, and a core could not time larger ones soon
    report = gpu.report("info", "--verify", timeout=280)
    on_gpu = [record for record in report["verification"] if record["device"] == "cuda"]
    assert {record["status"] for record in on_gpu} == {"passed"}
    assert {"gemm", "potrf", "spmv", "relax", "small_cgls"} <= {record["codelet"] for record in on_gpu}
