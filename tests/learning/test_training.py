"""What training gives its user: a model, scores, a report, a history and progress."""

import os
import pty
import subprocess
import sys

import network
import numpy as np
import pytest
from conftest import ROOT
from learn import KINDS, PROGRAM, Learn, problem

pytestmark = pytest.mark.usefixtures("startile")
learn = Learn()
TEST = "--test", "xt.npy", "yt.npy"


def problem_with_test(kind, **sizes):
    return problem(kind, samples=300, **sizes), problem(kind, samples=201, seed=1, names=TEST[1:], **sizes)


@pytest.mark.parametrize("kind", KINDS)
def test_it_learns_and_numpy_reproduces_its_scores(kind):
    (x, _), (test_x, test_y) = problem_with_test(kind)
    model = learn.train("--hidden", "24,16", "--optimizer", "kfac" if kind == "mlp" else "adam", "--batch", 30, *TEST)
    report = learn.told
    assert (report["status"], report["steps"], report["bytes_sent"]) == ("ok", 200, 0) and "test_auc" not in report
    assert report["samples_per_second"] == pytest.approx(20 * 300 / report["seconds"])
    assert model["version"] == 1 and model["per_step"] == (kind == "steps") and model["weight_0"].dtype == np.float32

    features = x.reshape(-1, 5)
    spread = np.ptp(features, axis=0) / 4 if kind == "mlp" else np.nanstd(features, axis=0)
    np.testing.assert_allclose([model["input_mean"], 1 / model["input_scale"]], [np.nanmean(features, axis=0), spread])

    scores = learn.predict("yt.npy", x="xt.npy")
    np.testing.assert_allclose(scores, network.scores(model, test_x), rtol=0, atol=2e-5, equal_nan=True)
    right = (scores.argmax(axis=-1) == test_y)[~np.isnan(scores[..., 0])]
    assert report["test_accuracy"] == learn.told["test_accuracy"] == right.mean() > 0.8
    assert sum(learn.told["class_counts"]) == right.size


@pytest.mark.parametrize("kind", ["mlp", "steps"])
def test_two_classes_get_the_area_under_the_roc_curve(kind):
    _, (x, y) = problem_with_test(kind, classes=2)
    x[100:200] = x[:100]  # so that some scores tie
    np.save("xt.npy", x)
    learn.train("--hidden", 4, "--epochs", 2, *TEST)
    area = learn.told["test_auc"]
    scores = learn.predict(x="xt.npy")[..., 1]
    positives, negatives = (scores[(y == label) & ~np.isnan(scores)] for label in (1, 0))
    assert (positives[:, None] == negatives).any()
    assert area == pytest.approx((np.sign(positives[:, None] - negatives).mean(dtype=float) + 1) / 2, rel=1e-12)
    np.save("yt.npy", 0 * y)
    assert learn.report("predict", "model.npz", "xt.npy", "yt.npy")["test_auc"] is None


def test_a_model_takes_sequences_longer_than_it_was_trained_on():
    problem("steps")
    model = learn.train("--hidden", 3, "--epochs", 1, "--type", "f64")
    x, _ = problem("steps", samples=70, steps=40)
    np.testing.assert_allclose(learn.predict(ranks=3), network.scores(model, x), rtol=0, atol=1e-14, equal_nan=True)


def test_the_function_in_the_manual_gives_the_scores():
    x, _ = problem("sequences")
    model, names = learn.train("--hidden", "5,4", "--epochs", 2), {}
    exec((ROOT / "docs" / "learning.md").read_text().split("```python")[1].split("```")[0], names)
    expected = [names["scores"](model, sequence[~np.isnan(sequence[:, 0])]) for sequence in x]
    np.testing.assert_allclose(learn.predict(), expected, rtol=0, atol=1e-6)


def test_the_history_has_a_row_for_each_epoch_or_as_asked():
    problem_with_test("mlp")
    options = "--hidden", 8, "--epochs", 3, "--batch", 50, "--history", "history.csv"
    learn.train(*options, *TEST)
    by_epoch = np.genfromtxt("history.csv", delimiter=",", names=True)
    assert by_epoch[["epoch", "step"]].tolist() == [(1, 6), (2, 12), (3, 18)]
    assert by_epoch[["loss", "test_accuracy"]][-1].tolist() == (learn.told["loss"], learn.told["test_accuracy"])
    learn.train(*options, "--record-every", 4)
    by_step = np.genfromtxt("history.csv", delimiter=",", names=True)
    assert by_step.dtype.names == ("epoch", "step", "loss") and by_step["step"].tolist() == [4, 8, 12, 16, 18]
    assert by_step["loss"][:3].mean() == pytest.approx(by_epoch["loss"][:2].mean())


def test_it_stops_at_an_accuracy_or_says_that_it_did_not():
    problem_with_test("mlp")
    learn.train(*TEST, "--stop-at-accuracy", 0.8, "--record-every", 1, "--history", "history.csv")
    accuracies = np.genfromtxt("history.csv", delimiter=",", names=True)["test_accuracy"]
    assert len(accuracies) == learn.told["steps"] and accuracies[:-1].max() < 0.8 <= learn.told["test_accuracy"]
    assert learn.train(*TEST, "--stop-at-accuracy", 1, "--epochs", 1, output="short.npz", code=3)["version"] == 1
    assert learn.told["status"] == "max_epochs"


@pytest.mark.parametrize("quiet", [False, True])
def test_a_terminal_shows_progress(quiet):
    problem("mlp")
    ours, theirs = pty.openpty()
    command = learn.command("train", "x.npy", "y.npy", "--epochs", 2, *["--quiet"] * quiet)
    text = subprocess.check_output(command, stderr=theirs, env=learn.environment(), timeout=60, text=True)
    os.write(theirs, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(ours, 1000)
    assert shown == b"end" if quiet else b"epoch 1 of 2, step 1 of 1, loss " in shown
    assert "status    ok" in text


def test_memory_does_not_grow_with_the_epochs():
    problem("steps", samples=64)
    peaks = []
    for epochs in 20, 400:
        learn.train("--hidden", 32, "--replicas", 2, "--batch", 16, "--tile", 4, "--epochs", epochs)
        peaks.append(learn.told["peak_memory_bytes"])
    assert peaks[1] < peaks[0] + 4e6


def test_only_triangles_of_the_factors_travel():
    problem("mlp", samples=8, features=199)

    def sent(*options):
        learn.train("--hidden", 2, "--replicas", 2, "--epochs", 10, *options, ranks=2)
        return learn.told["bytes_sent"]

    extra = sent("--optimizer", "kfac", "--refresh-every", 1) - sent("--optimizer", "kfac", "--refresh-every", 2)
    assert extra == 4 * sum(order * (order + 1) // 2 for order in (200, 2, 3, 3))
    assert sent("--average-every", 1) - sent("--average-every", 2) == 5 * 2 * 4 * learn.told["parameters"]


def test_a_trace_names_the_codelets(startile):
    problem("sequences")
    learn.train("--hidden", 4, "--epochs", 2, "--trace", "trace")
    assert "lstm_backward" in startile.run("trace", "trace").stdout


def test_the_example_raises_its_alarms():
    command = [sys.executable, ROOT / "examples" / "alarm.py", PROGRAM]
    assert "synthetic" in subprocess.check_output(command, env=learn.environment(), timeout=200, text=True)


@pytest.mark.parametrize(
    "name, options, least",
    [
        ("vowels", ["--hidden", 100, "--epochs", 60, "--optimizer", "sgd"], 0.96),
        ("vowels", ["--hidden", 100, "--epochs", 60, "--replicas", 4], 0.93),
        ("mnist", ["--hidden", 256, "--optimizer", "kfac", "--batch", 1000, "--epochs", 4], 0.92),
    ],
)
def test_public_data(data, name, options, least):
    """With Adam, one seed's accuracy on one CPU type may lie 0.02 below the median that perf/learning.py reports."""
    files = [next((data / "learning").glob(f"{name}_{part}_{axis}.*")) for part in ("train", "test") for axis in "xy"]
    assert learn.report("train", *files[:2], "--test", *files[2:], *options)["test_accuracy"] >= least
