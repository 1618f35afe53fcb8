"""The replicas and the seed decide the bits. Ranks, workers and interruptions do not."""

import signal
from pathlib import Path

import pytest
from conftest import TIME_LIMIT, wait_until
from learn import Learn, assert_same_bits, problem

pytestmark = pytest.mark.usefixtures("startile")
learn = Learn()
SHARED = "--replicas", 3, "--batch", 20, "--tile", 3, "--history", "history.csv", "--test", "x.npy", "y.npy"
TRAININGS = [
    ("steps", ["--hidden", "40,7", "--average-every", 4, *SHARED]),
    ("sequences", ["--hidden", 9, "--optimizer", "sgd", "--type", "f64", *SHARED]),
    ("mlp", ["--hidden", "270,8", "--optimizer", "kfac", "--damping", 0, "--refresh-every", 4, *SHARED]),
]


@pytest.mark.parametrize("kind, options", TRAININGS, ids=[kind for kind, _ in TRAININGS])
def test_on_any_ranks_and_workers_and_after_a_checkpoint(kind, options):
    problem(kind, samples=50)
    expected = learn.train(*options, "--epochs", 5)
    history, scores = Path("history.csv").read_text(), learn.predict("--tile", 4)

    def check(*more, **settings):
        assert_same_bits(learn.train(*options, "--epochs", 5, *more, **settings), expected)
        assert Path("history.csv").read_text() == history

    check(env={"STARPU_NCPU": "3", "STARPU_SCHED": "random"})
    check(ranks=4)
    assert learn.told["bytes_sent"] > 0
    learn.train(*options, "--epochs", 3, "--checkpoint", "saved", ranks=2)
    check("--checkpoint", "saved", env={"STARPU_NCPU": "1"})
    assert learn.told["resumed_from"] == 9
    check("--checkpoint", "saved")
    assert (learn.told["resumed_from"], learn.told["samples_per_second"]) == (15, 0)
    assert learn.predict("--tile", 4, ranks=3).tobytes() == scores.tobytes()


def test_the_seed_and_the_replicas_do_matter():
    problem("sequences")
    choices = [], ["--seed", 1], ["--replicas", 2]
    assert len({learn.train("--hidden", 3, "--epochs", 2, *choice)["weight_0"].tobytes() for choice in choices}) == 3


@pytest.mark.parametrize("ending, code", [(signal.SIGTERM, 143), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_run_that_was_ended_goes_on_to_the_same_bits(ending, code):
    problem("steps", samples=100)
    options = "--hidden", 5, "--batch", 2, "--replicas", 2, "--average-every", 7, "--checkpoint"
    with learn.started("train", "x.npy", "y.npy", *options, "saved", "--checkpoint-every", 0, "--epochs", 10**6) as run:
        wait_until(lambda: any(Path("saved").glob("checkpoint-*.startile")), run)
        run.send_signal(ending)
        assert run.wait(TIME_LIMIT) == code
    resumed = learn.train(*options, "saved", "--epochs", 50)
    assert 0 < learn.told["resumed_from"] < learn.told["steps"]
    assert_same_bits(resumed, learn.train(*options, "other", "--epochs", 50))


def test_a_checkpoint_of_another_training_is_refused():
    problem("mlp")
    command = "train", "x.npy", "y.npy", "--hidden", 4, "--epochs", 2, "--checkpoint", "saved"
    learn.run(*command)
    for option, value in ("seed", 1), ("hidden", 5), ("replicas", 2), ("scaling", "none"), ("learning-rate", 1):
        assert f"its {option} is" in learn.error(*command, f"--{option}", value)
    assert "beyond --epochs 1" in learn.error(*command, "--epochs", 1)
    problem("mlp", seed=1)
    assert "its X is" in learn.error(*command)
