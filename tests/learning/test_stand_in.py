"""Training on stand-in GPUs gives what it gives on CPUs."""

import network
import numpy as np
import pytest
from gpu.stand_in import OnStandIn, needs_cuda
from learn import PROGRAM, Learn, Trains, assert_close, problem

pytestmark = [needs_cuda, pytest.mark.usefixtures("startile")]
TRAININGS = {
    "steps": ["--optimizer", "adam", "--average-every", 2],
    "sequences": ["--optimizer", "sgd"],
    "mlp": ["--optimizer", "kfac"],
}
OPTIONS = "--hidden", "9,6", "--replicas", 2, "--batch", 12, "--tile", 4, "--epochs", 2


class LearnOnStandIn(Trains, OnStandIn):
    pass


@pytest.mark.parametrize("kind", TRAININGS)
@pytest.mark.parametrize(
    "gpus, ranks, cpus, type", [(1, 1, "", "f32"), (2, 1, "1", "f64"), (2, 2, "", "f64")], ids=["one", "mixed", "ranks"]
)
def test_a_training(kind, gpus, ranks, cpus, type):
    x, _ = problem(kind)
    options, tolerance = (*OPTIONS, *TRAININGS[kind], "--type", type), 1e-4 if type == "f32" else 1e-11
    gpu = LearnOnStandIn(PROGRAM, gpus=gpus)
    model = gpu.train(*options, ranks=ranks, env={"STARPU_NCPU": cpus})
    assert gpu.told["cuda_workers"] == gpus and gpu.calls["launch"] > 0
    assert cpus or {name for name, counts in gpu.told["implementations"].items() if "simd" in counts} == set()
    assert_close(model, Learn().train(*options, output="cpu.npz"), tolerance)
    np.testing.assert_allclose(gpu.predict(ranks=ranks), network.scores(model, x), rtol=0, atol=tolerance)


def test_a_device_too_small_for_all_of_the_tiles():
    problem("sequences", samples=64, steps=20)
    options = "--hidden", "48,48", "--batch", 32, "--tile", 8, "--epochs", 2, "--type", "f64", "--replicas", 2
    gpu = LearnOnStandIn(PROGRAM, memory=2)
    assert_close(gpu.train(*options), Learn().train(*options), 1e-10)
    assert gpu.told["implementations"]["lstm_backward"]["cuda"] > 0


def test_a_checkpoint_moves_from_a_gpu_to_a_cpu():
    problem("mlp")
    options = *OPTIONS, "--optimizer", "kfac", "--type", "f64"
    LearnOnStandIn(PROGRAM).train(*options, "--epochs", 1, "--checkpoint", "saved")
    assert_close(Learn().train(*options, "--checkpoint", "saved"), Learn().train(*options), 1e-11)
