#!/usr/bin/env python3
"""startile-learn beside PyTorch, and its accuracy on public data. Run nothing else meanwhile.

The cases accuracy and batches read Japanese Vowels and 5,000 MNIST digits from $STARTILE_TEST_DATA/learning, as
{vowels,mnist}_{train,test}_{x,y}.npy or .npz. They take five seeds, whatever --rounds says. The case batches takes
20 minutes on two cores.
"""

import csv
import itertools
import math
import os
import random
import statistics
import subprocess
from array import array
from functools import partial
from pathlib import Path
from typing import Any

from harness import BUILD, ROOT, TIME_LIMIT, Comparison, Study, main, python_with, run, scratch, table_row

Report = dict[str, Any]
SEEDS = range(5)
GOAL = 0.93
STACKED = "--hidden", "200,200", "--batch", 128, "--epochs", 2


def train(*arguments: object, ranks: int = 1, variables: tuple[str, ...] = ()) -> Report:
    return run(["env", *variables, BUILD / "startile-learn", "train", *arguments, "--json", "--quiet"], ranks)


def noise(shape: tuple[int, ...], labels: bool = False) -> Path:
    """A .npy file of normal numbers, or of zeros and ones."""
    path = scratch() / f"{'labels' if labels else 'noise'}-{'x'.join(map(str, shape))}.npy"
    source = random.Random(0)
    values = array("f", (source.randrange(2) if labels else source.gauss(0, 1) for _ in range(math.prod(shape))))
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}".ljust(117) + "\n"
    path.write_bytes(b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode() + values.tobytes())
    return path


def beside_pytorch(per_step: bool) -> Comparison:
    files = noise((1024, 128, 14)), noise((1024, 128) if per_step else (1024,), labels=True)
    # PyTorch gains a third if malloc keeps its memory, and has huge pages.
    heap = "MALLOC_TRIM_THRESHOLD_=4000000000", "MALLOC_MMAP_MAX_=0", "GLIBC_TUNABLES=glibc.malloc.hugetlb=1"
    peer = ["env", *heap, python_with("torch", "torch", "numpy"), ROOT / "perf" / "peers" / "pytorch.py"]

    def theirs(backend: str) -> float:
        return float(run([*peer, *files, 200, 2, 128, 2, backend])["samples_per_second"])

    best = max(2 * ["onednn", "native"], key=theirs)
    return Comparison(
        f"2 layers of 200 units, 128 steps, batch 128, a label for each {'step' if per_step else 'sequence'}",
        f"PyTorch, {best}",
        lambda: float(train(*files, *STACKED)["samples_per_second"]),
        partial(theirs, best),
        1.2,
        unit="samples/s",
        rates=True,
    )


def public(name: str) -> list[object]:
    folder = Path(os.environ.get("STARTILE_TEST_DATA", "."), "learning")
    files = [next(folder.glob(f"{name}_{part}_{axis}.np[yz]"), None) for part in ("train", "test") for axis in "xy"]
    if None in files:
        raise SystemExit(f"{folder} lacks the files of {name}; see --help")
    return [*files[:2], "--test", *files[2:]]


def to_goal(most_steps: int, batch: int, *options: object, ranks: int = 1) -> Report | None:
    """A training on the digits that stops at the goal, or None if it does not get there."""
    limits = (
        "--epochs",
        math.ceil(most_steps / math.ceil(4000 / batch)),
        "--stop-at-accuracy",
        GOAL,
        "--record-every",
        1,
    )
    try:
        return train(*public("mnist"), "--hidden", 256, "--batch", batch, *limits, *options, ranks=ranks)
    except subprocess.CalledProcessError as error:
        if error.returncode != 3:
            raise
        return None


def median_of(field: str, reports: list[Report | None]) -> float:
    return float(statistics.median(report[field] if report else math.inf for report in reports))


def tuned(method: str, batch: int) -> list[object]:
    """The options that need the fewest steps, as the median of the seeds."""
    scale = min(1, batch / 1000) ** 0.5
    rates: tuple[float, ...]
    momenta: tuple[float, ...]
    rates, momenta, clips = (0.15, 0.3, 0.6, 1.2, 2.4), (0.45, 0.6, 0.8, 0.9), (0.5, 1.0, 2.0)
    if method == "kfac":
        rates, momenta, clips = (0.01, 0.02, 0.04, 0.08, 0.16), (0.3,), (0.075 * scale, 0.15 * scale, 0.3 * scale)
    fewest, best = 12 * 4000 / batch + 50, None
    for rate, momentum, clip in itertools.product(reversed(rates), momenta, clips):
        options: list[object] = ["--optimizer", method, "--learning-rate", f"{rate * scale:.2g}"]
        options += "--momentum", momentum, "--clip", f"{clip:.2g}", "--decay", 1
        trials = (to_goal(int(fewest), batch, *options, "--seed", seed) for seed in SEEDS)
        reports = list(itertools.islice(trials, len(SEEDS) // 2 + 1))
        if any(reports) and (steps := median_of("steps", [*reports, *trials])) < fewest:
            fewest, best = steps, options
    if best is None:
        raise SystemExit(f"{method} does not reach {GOAL} with a batch of {batch}")
    return best


def accuracy(_: int) -> list[str]:
    def row(work: str, field: str, target: str, reports: list[Report | None]) -> str:
        values = ", ".join(f"{report[field]:.3g}" if report else "never" for report in reports)
        return table_row(
            work, f"{median_of(field, reports):.3g}", values, f"{median_of('seconds', reports):.2f}", target
        )

    lines = [table_row("Work", "Median", "Seeds 0 to 4", "Seconds", "Target"), table_row(*["---"] * 5)]
    for method, replicas in itertools.product(("adam", "sgd"), (1, 4)):
        options = *public("vowels"), "--hidden", 100, "--epochs", 60, "--optimizer", method, "--replicas", replicas
        reports: list[Report | None] = [train(*options, "--seed", seed) for seed in SEEDS]
        lines.append(row(f"vowels, {method}, replicas {replicas}: accuracy", "test_accuracy", "≥ 0.95", reports))
    options = *public("mnist"), "--hidden", 256, "--epochs", 4, "--optimizer", "kfac", "--batch", 1000
    reports = [train(*options, "--seed", seed) for seed in SEEDS]
    lines.append(row("digits, kfac: accuracy", "test_accuracy", "≥ 0.92", reports))

    def steps(choice: list[object], target: str) -> str:
        trials = [to_goal(400, 1000, *choice, "--seed", seed) for seed in SEEDS]
        return row(f"digits, {' '.join(map(str, choice[1:]))}: steps to {GOAL}", "steps", target, trials)

    lines.append(steps(["--optimizer", "kfac"], "≤ a third of sgd's"))
    lines.append(steps(tuned("sgd", 1000), ""))  # on the very seeds that count, which favours it
    return lines


def batches(_: int) -> list[str]:
    """Where large batches stop paying. Each method is tuned anew for each batch."""
    rows = []
    for method, batch in itertools.product(("sgd", "kfac"), (125, 250, 500, 1000, 2000, 4000)):
        choice = tuned(method, batch)
        for replicas in (1, 2, 4, 8) if batch == 1000 else (1, 2):
            options = *choice, "--replicas", replicas
            reports = [
                to_goal(100 * 4000 // batch, batch, *options, "--seed", s, ranks=min(replicas, 2)) for s in SEEDS
            ]
            # The bytes are those of a rank for each replica, even where those ranks would crowd the cores.
            spread = *public("mnist")[:2], "--hidden", 256, "--batch", batch, "--epochs", 2, *options
            probe = train(*spread, ranks=replicas)
            steps, seconds = median_of("steps", reports), median_of("seconds", reports)
            megabytes = probe["bytes_sent"] / probe["steps"] * steps / 1e6
            rows.append(
                [
                    method,
                    batch,
                    replicas,
                    steps,
                    round(seconds, 3),
                    round(megabytes, 1),
                    " ".join(map(str, choice[3:9:2])),
                ]
            )
    names = ["optimizer", "batch", "replicas", "steps", "seconds", "megabytes", "rate, momentum, clip"]
    table = scratch() / "batches.csv"
    with table.open("w", newline="") as file:
        csv.writer(file).writerows([names, *rows])
    plot = python_with("plots", "matplotlib"), ROOT / "perf" / "plot_batches.py", table, "-o", table.with_suffix(".png")
    subprocess.run(plot, check=True, timeout=TIME_LIMIT)
    lines = [table_row(*map(str, row)) for row in [names, ["---"] * len(names), *rows]]
    return [*lines, "", f"The plot is {table.with_suffix('.png')}."]


if __name__ == "__main__":
    os.environ.setdefault("OMPI_MCA_rmaps_base_oversubscribe", "1")
    main(
        __doc__,
        {
            "lstm": partial(beside_pytorch, False),
            "lstm-steps": partial(beside_pytorch, True),
            "accuracy": partial(Study, accuracy),
            "batches": partial(Study, batches),
        },
    )
