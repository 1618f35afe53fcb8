"""Runs startile-learn as a user would, on small problems."""

from pathlib import Path

import numpy as np
from conftest import COMMAND, Startile

PROGRAM = Path(COMMAND).with_name("startile-learn")
KINDS = "mlp", "sequences", "steps"


class Trains:
    """For a class that runs the program."""

    def train(self, *options, output="model.npz", **settings):
        """The model from x.npy and y.npy. The report is then in `told`."""
        self.told = self.report("train", "x.npy", "y.npy", "-o", output, *options, **settings)
        return dict(np.load(output))

    def predict(self, *options, x="x.npy", model="model.npz", **settings):
        self.told = self.report("predict", model, x, *options, "-o", "scores.npy", **settings)
        return np.load("scores.npy")


class Learn(Trains, Startile):
    program = PROGRAM


def problem(kind, samples=23, features=5, steps=6, classes=3, seed=0, names=("x.npy", "y.npy")):
    """Saves and returns samples with labels that can be learnt. Sequences have from one step to all."""
    random = np.random.default_rng(seed)
    x = random.standard_normal((samples, steps, features))
    y = np.cumsum(x, axis=1)[:, :, :classes].argmax(axis=2)
    lengths = random.permutation(samples) % steps + 1
    x = x * np.logspace(-2, 2, features) + 7
    if kind != "steps":
        y = y[np.arange(samples), lengths - 1 if kind == "sequences" else 0]
    if kind == "mlp":
        x = x[:, 0]
    else:
        x[np.arange(steps) >= lengths[:, None]] = np.nan
    np.save(names[0], x)
    np.save(names[1], y)
    return x, y


def assert_close(model, expected, tolerance):
    for name, values in expected.items():
        np.testing.assert_allclose(model[name], values, rtol=0, atol=tolerance, equal_nan=False, err_msg=name)


def assert_same_bits(model, expected):
    assert {name: a.tobytes() for name, a in model.items()} == {name: a.tobytes() for name, a in expected.items()}
