#!/usr/bin/env python3
"""Times gemm and cg over sizes, ranks, workers, tiles and schedulers. Prints a Markdown table, and writes a CSV file
and strong-scaling plots."""

import argparse
import csv
import os
import shlex
import shutil
import sys
from collections.abc import Callable
from dataclasses import asdict, astuple, dataclass, fields
from itertools import product
from pathlib import Path

from harness import BUILD, table_row
from launcher import COMMAND, Launcher, RunFailed
from oversubscription import is_oversubscribed

AUTO = "auto"
# The command's operands for a size, and the default sizes.
WORKS = {
    "gemm": ("gemm random:{0} random:{0}", "2048,4096"),
    "dense-cg": ("cg spd:{0}", "4096,8192"),
    "sparse-cg": ("cg laplace27:{0}", "64,100"),
}
# Columns of the CSV file, and the report's fields that fill them.
REPORTED = {
    **{name: name for name in ("status", "seconds_min")},
    "seconds_median": "seconds",
    **{name: name for name in ("seconds_max", "gflops", "bytes_sent", "iterations", "cpu_workers", "cuda_workers")},
    "tile_used": "tile",
    "scheduler_used": "scheduler",
}


@dataclass
class Point:
    work: str
    size: str
    workers: str
    tile: str
    scheduler: str
    ranks: str


COLUMNS = [*(field.name for field in fields(Point)), "oversubscribed", *REPORTED, "message"]
HEADINGS = [*(field.name.capitalize() for field in fields(Point)), "Minimum", "Median", "Maximum", "Note"]


def given(**settings: str) -> dict[str, str]:
    return {name: value for name, value in settings.items() if value != AUTO}


class Sweep:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.launcher = Launcher(options.launcher, options.time_limit)
        self.crowded: dict[tuple[str, str], bool] = {}

    def points(self) -> list[Point]:
        """Ranks vary fastest, so that the points of one curve are measured close together."""
        options = self.options
        axes = options.workers, options.tiles, options.schedulers, options.ranks
        return [Point(work, *values) for work, sizes in options.works for values in product(sizes, *axes)]

    def oversubscribed(self, point: Point) -> bool:
        """Asks the ranks themselves, since only the launcher knows where it puts them."""
        key = point.ranks, point.workers
        if key not in self.crowded:
            info = self.launcher.report(["info"], int(point.ranks), given(STARPU_NCPU=point.workers))
            self.crowded[key] = is_oversubscribed(info)
        return self.crowded[key]

    def arguments(self, point: Point) -> list[object]:
        arguments: list[object] = [*WORKS[point.work][0].format(point.size).split(), "--repeat", self.options.runs - 1]
        if point.work != "gemm":
            arguments += ["--iterations", self.options.iterations]
        if point.tile != AUTO:
            arguments += ["--tile", point.tile]
        return [*arguments, *shlex.split(self.options.options)]

    def measure(self, point: Point) -> dict[str, object]:
        row: dict[str, object] = asdict(point)
        try:
            row["oversubscribed"] = "yes" if self.oversubscribed(point) else "no"
            variables = given(STARPU_NCPU=point.workers, STARPU_SCHED=point.scheduler)
            report = self.launcher.report(self.arguments(point), int(point.ranks), variables)
        except (RunFailed, OSError, ValueError) as failure:
            return row | {"status": "failed", "message": str(failure)}
        return row | {column: report.get(field) for column, field in REPORTED.items()}

    def write(self, path: Path) -> int:
        """Saves and prints each row at once, so that an interrupted sweep keeps them. Returns how many failed."""
        failures = 0
        with path.open("w", newline="", buffering=1) as file:
            table = csv.DictWriter(file, COLUMNS)
            table.writeheader()
            print(table_row(*HEADINGS), table_row(*["---"] * len(HEADINGS)), sep="\n", flush=True)
            for point in self.points():
                row = self.measure(point)
                table.writerow(row)
                failures += row["status"] == "failed"
                print(describe(point, row), flush=True)
        return failures


def describe(point: Point, row: dict[str, object]) -> str:
    if row["status"] == "failed":
        return table_row(*astuple(point), "", "", "", f"failed: {row['message']}")
    times = [f"{row[f'seconds_{name}']:.4g} s" for name in ("min", "median", "max")]
    return table_row(*astuple(point), *times, "oversubscribed" * (row["oversubscribed"] == "yes"))


def at_least(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least {least}")
        return int(text)

    return parse


def names(text: str) -> list[str]:
    if "" in text.split(","):
        raise argparse.ArgumentTypeError(f"{text!r} has an empty item")
    return list(dict.fromkeys(text.split(",")))


def counts(text: str) -> list[str]:
    return [str(at_least(1)(item)) for item in names(text)]


def counts_or_auto(text: str) -> list[str]:
    return [item if item == AUTO else str(at_least(1)(item)) for item in names(text)]


def work_and_sizes(text: str) -> tuple[str, list[str]]:
    work, equals, sizes = text.partition("=")
    if work not in WORKS:
        raise argparse.ArgumentTypeError(f"there is no work {work!r}; there are {', '.join(WORKS)}")
    return work, counts(sizes if equals else WORKS[work][1])


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="Example: perf/sweep.py gemm=4096,8192 sparse-cg --ranks 1,2,4 --tiles 512,1024 --schedulers lws,dmdas",
    )
    add = parser.add_argument
    defaults = " ".join(f"{work}={sizes}" for work, (_, sizes) in WORKS.items())
    add("works", nargs="*", type=work_and_sizes, metavar="WORK[=SIZES]", help=f"default: {defaults}")
    add("--ranks", type=counts, default="1,2,4", help="default: %(default)s")
    add("--workers", type=counts_or_auto, default="1", help="CPU workers of each rank; auto for all its cores (1)")
    add("--tiles", type=counts_or_auto, default=AUTO, help="default: auto, Startile's choice")
    add("--schedulers", type=names, default=AUTO, help="default: auto, Startile's choice")
    add("--runs", type=at_least(2), default=6, help="of each point; the first is a warm-up (%(default)s)")
    add("--iterations", type=at_least(1), default=50, help="of each cg run (%(default)s)")
    add("--options", default="", help="more options for every command, as in --options='--type f32'")
    launcher = "srun" if "SLURM_JOB_ID" in os.environ else "mpirun"
    add("--launcher", default=launcher, help="with its options; default: srun in a Slurm job, else mpirun")
    add("--time-limit", type=at_least(1), default=600, help="seconds for each point (%(default)s)")
    add("-o", "--output", type=Path, default=BUILD / "perf" / "sweep", help="the folder for sweep.csv and the plots")
    options = parser.parse_args()
    options.works = options.works or [work_and_sizes(work) for work in WORKS]
    if not shutil.which(COMMAND):
        parser.error(f"there is no {COMMAND}; run scripts/build, or name the command in STARTILE_COMMAND")
    if not shutil.which((options.launcher.split() or [""])[0]):
        parser.error(f"cannot find the launcher {options.launcher!r}")
    return options


def main() -> None:
    options = parse_options()
    path = options.output / "sweep.csv"
    try:
        options.output.mkdir(parents=True, exist_ok=True)
        failures = Sweep(options).write(path)
    except OSError as error:
        sys.exit(f"cannot write the results: {error}")
    except KeyboardInterrupt:
        sys.exit(f"interrupted; perf/plot_sweep.py {path} draws the points so far")
    print(f"wrote {path}", file=sys.stderr)
    try:
        import plot_sweep  # compute nodes often lack Matplotlib
    except ImportError as error:
        print(f"no plots ({error}); run perf/plot_sweep.py {path} with a Python that has Matplotlib", file=sys.stderr)
    else:
        plot_sweep.draw_all(path, "png")
    if failures:
        sys.exit(f"{failures} of the points failed; the column 'message' says why")


if __name__ == "__main__":
    main()
