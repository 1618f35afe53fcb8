"""Trains an LSTM to raise an alarm before a machine fails, from eight sensors.

The signals are synthetic: this script makes them up, and they come from no real machine or plasma.

Usage: alarm.py [STARTILE_LEARN [OPTION...]]    default: the startile-learn on PATH
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

CHANNELS, LONGEST, WARNING = 8, 160, 30


def make_runs(count: int, seed: int) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Signals with NaN after each run's end, and the label 1 in the last steps of a run that fails."""
    random = np.random.default_rng(seed)
    signals = np.full((count, LONGEST, CHANNELS), np.nan, np.float32)
    labels = np.zeros((count, LONGEST), np.int64)
    for run in range(count):
        length = int(random.integers(LONGEST // 2, LONGEST + 1))
        time = np.arange(length)
        values = random.normal(size=(length, CHANNELS)) + random.normal(size=CHANNELS)
        # Every run has a harmless slow swell. Only before a failure does a fast one grow in two channels.
        values[:, :2] += 2 * np.sin(0.15 * time + random.uniform(0, 7))[:, None]
        if run % 2 == 1:
            growth = np.clip((time - length) / (1.2 * WARNING) + 1, 0, None)
            values[:, :2] += 5 * growth[:, None] * np.sin(1.3 * time[:, None] + np.array([0, 1.5]))
            labels[run, :length] = time >= length - WARNING
        signals[run, :length] = values * np.logspace(-2, 3, CHANNELS)  # the sensors have their own units
    return signals, labels


def main(program: str, options: list[str]) -> int:
    with tempfile.TemporaryDirectory() as name:
        x, y, test_x, test_y, model, scores = (
            Path(name, file) for file in ("x.npy", "y.npy", "xt.npy", "yt.npy", "model.npz", "scores.npy")
        )
        test_signals, test_labels = make_runs(200, seed=1)
        signals, labels = make_runs(400, seed=0)
        np.save(x, signals)
        np.save(y, labels)
        np.save(test_x, test_signals)
        np.save(test_y, test_labels)

        def learn(*words: object) -> bytes:
            return subprocess.check_output([program, *map(str, words), "--json"], timeout=600)

        shape = "--hidden", "32,32", "--epochs", 30, "--learning-rate", 0.01, "--replicas", 2
        report = json.loads(learn("train", x, y, *shape, "--test", test_x, test_y, "-o", model, *options))
        learn("predict", model, test_x, "-o", scores)
        alarms = np.nan_to_num(np.load(scores)[:, :, 1]) > 0.95

    fails, rang = test_labels.any(axis=1), alarms.any(axis=1)
    notice = (~np.isnan(test_signals[:, :, 0])).sum(axis=1) - alarms.argmax(axis=1)
    print(f"On synthetic signals, the area under the ROC curve is {report['test_auc']:.3f} over all steps.")
    print(f"The alarm rang in {rang[fails].sum()} of {fails.sum()} failing runs,", end=" ")
    print(f"a median of {np.median(notice[fails & rang]):.0f} steps before the end,", end=" ")
    print(f"and in {rang[~fails].sum()} of {(~fails).sum()} healthy ones.")
    return 0 if rang[fails].mean() > 0.9 and rang[~fails].mean() < 0.2 else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1] if len(sys.argv) > 1 else "startile-learn", sys.argv[2:]))
