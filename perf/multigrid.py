#!/usr/bin/env python3
"""Seconds to a verified answer with --preconditioner auto, beside PETSc's GAMG and hypre's BoomerAMG.
Run nothing else meanwhile.

The case `easy` needs matrices of the SuiteSparse collection in $STARTILE_TEST_DATA/matrices.
"""

import os
import statistics
import subprocess
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from harness import BUILD, ROOT, TIME_LIMIT, Study, main, run, scratch, startile, table_row
from sparse import with_petsc

ROWS = {"cells": 1_000_000, "jumps": 512_000, "anisotropic": 640_000, "triangles": 560_000, "cantilever": 160_000}
EASY = "1138_bus 494_bus Trefethen_2000 bcsstk01 bcsstk03 bcsstk14 bcsstk18 bcsstm22 mesh3e1 mhd1280b nos4".split()

Report = dict[str, Any]


@cache
def system(kind: str, rows: int, change: float = 0) -> Path:
    """Its folder, made at first use."""
    subprocess.run([ROOT / "scripts" / "install-packages", "peers"], check=True)
    folder = scratch() / f"{kind}-{rows}-{change}"
    if not (folder / "b.npy").exists():
        script = ["/usr/bin/python3", "-B", str(ROOT / "perf" / "peers" / "meshes.py")]
        subprocess.run([*script, kind, str(rows), str(folder), str(change)], check=True, timeout=TIME_LIMIT)
    return folder


def ours(folder: Path, preconditioner: str = "auto", ranks: int = 1) -> Report:
    points = ["--coordinates", folder / "coordinates.npy"] if (folder / "coordinates.npy").exists() else []
    return timed(folder / "a.npz", folder / "b.npy", "--preconditioner", preconditioner, *points, ranks=ranks)


def timed(*arguments: object, ranks: int = 1) -> Report:
    report = startile("cg", *arguments, ranks=ranks)
    return report | {"seconds": report["setup_seconds"] + report["seconds"]}


def theirs(folder: Path, setting: str) -> Report:
    return with_petsc("petsc_multigrid.py", 2, folder, setting)


@cache
def best_setting(kind: str) -> str:
    """The fastest of those whose true residual meets the tolerance."""
    folder = system(kind, ROWS[kind])
    with_petsc("petsc_multigrid.py", 1, folder, "convert")
    settings = ["gamg", "boomeramg", "boomeramg-hmis", "boomeramg-aggressive"]
    reports = {setting: theirs(folder, setting) for setting in settings}
    solved = [setting for setting in settings if reports[setting]["relative_residual"] < 1.1e-8]
    return min(solved, key=lambda setting: float(reports[setting]["seconds"]))


def in_turns(rounds: int, *sides: Callable[[], Report]) -> list[list[Report]]:
    """Each side's reports. The order is reversed in every other round."""
    reports: list[list[Report]] = [[] for _ in sides]
    for turn in range(rounds):
        for side, own in list(zip(sides, reports))[:: -1 if turn % 2 else 1]:
            own.append(side())
    return reports


def median(reports: list[Report], field: str = "seconds") -> float:
    return float(statistics.median(report[field] for report in reports))


def header(*names: str) -> list[str]:
    return [table_row(*names), table_row(*["---"] * len(names))]


def to_the_answer(ranks: int, rounds: int) -> list[str]:
    idle = startile("cg", "laplace7:2", ranks=ranks)["peak_memory_bytes"]
    lines = header("System", "Best peer", "Startile: s (set-up), iterations", "Peer", "Ratio (range)", "MB", "Peer's")
    medians = []
    for kind, rows in ROWS.items():
        folder, setting = system(kind, rows), best_setting(kind)
        own, peer = in_turns(rounds, partial(ours, folder, ranks=ranks), partial(theirs, folder, setting))
        ratios = [b["seconds"] / a["seconds"] for a, b in zip(own, peer)]
        medians.append(statistics.median(ratios))
        times = [f"{median(s):.2f} ({median(s, 'setup_seconds'):.2f}), {s[0]['iterations']}" for s in (own, peer)]
        peaks = [
            (ranks * median(own, "peak_memory_bytes"), ranks * idle),  # it reports the largest rank's
            (median(peer, "peak_memory_bytes"), peer[0]["idle_memory_bytes"]),
        ]
        memory = [f"{start / 1e6:.0f} + {(peak - start) / 1e6:.0f}" for peak, start in peaks]
        ratio = f"{medians[-1]:.2f} ({min(ratios):.2f} to {max(ratios):.2f}){'' if medians[-1] >= 1.2 else ', missed'}"
        lines.append(table_row(kind, setting, *times, ratio, *memory))
    mean = statistics.geometric_mean(medians)
    return [*lines, table_row("geometric mean", "", "", "", f"{mean:.2f}{'' if mean >= 2 else ', missed'}", "", "")]


def updates(rounds: int) -> list[str]:
    changes = (0.2, 0.9)
    lines = header("System", "First set-up: s, iterations", *(f"Update by ±{change:.0%}" for change in changes))
    for kind, rows in ROWS.items():
        program = [BUILD / "perf" / "updated", system(kind, rows)]
        sides = in_turns(rounds, *(partial(run, [*program, system(kind, rows, change)]) for change in changes))
        cells = []
        for side in sides:
            part = statistics.median(report["update"] / report["first"] for report in side)
            cells.append(f"{part:.2f} of that{'' if part <= 0.5 else ' (missed)'}, {side[0]['update_iterations']}")
        lines.append(table_row(kind, f"{median(sides[0], 'first'):.2f}, {sides[0][0]['first_iterations']}", *cells))
    return lines


def growth(rounds: int) -> list[str]:
    lines = header("System", "Rows", "Iterations", "Set-up, µs a row", "Bytes a row")
    idle = startile("cg", "laplace7:2")["peak_memory_bytes"]
    for kind, rows in ROWS.items():
        sides = in_turns(rounds, *(partial(ours, system(kind, size), "amg") for size in (rows // 4, rows // 4 * 10)))
        sizes = [side[0]["level_rows"][0] for side in sides]
        seconds = [1e6 * median(side, "setup_seconds") / size for side, size in zip(sides, sizes)]
        memory = [(median(side, "peak_memory_bytes") - idle) / size for side, size in zip(sides, sizes)]
        cells = [
            f"{small:{style}} → {large:{style}}{'' if large <= limit * small else ', missed'}"
            for (small, large), style, limit in [
                (sizes, ",", 11),
                ([side[0]["iterations"] for side in sides], "d", 1.5),
                (seconds, ".2f", 1.3),
                (memory, ".0f", 1.3),
            ]
        ]
        lines.append(table_row(kind, *cells))
    return lines


def easy(rounds: int) -> list[str]:
    lines = header("System", "auto, ms", "Best fixed choice, ms", "Allowed, ms")
    collection = Path(os.environ.get("STARTILE_TEST_DATA", "."), "matrices")
    paths = {name: collection / f"{name}.mtx" for name in EASY} | {"mass": system("mass", 500_000) / "a.npz"}
    kinds = ["auto", "jacobi", "sgs", "ic0", "amg"]
    for name, path in paths.items():
        sides = in_turns(rounds, *(partial(timed, path, "--preconditioner", kind) for kind in kinds))
        auto, *fixed = [(1e3 * median(side), side[0]["preconditioner"]) for side in sides]
        allowed = 1.3 * min(fixed)[0] + 20
        cells = ["{:.1f}, {}".format(*choice) for choice in (auto, min(fixed))]
        lines.append(table_row(name, *cells, f"{allowed:.0f}{'' if auto[0] <= allowed else ', missed'}"))
    return lines


if __name__ == "__main__":
    studies = {
        "answer": partial(to_the_answer, 1),
        "answer-ranks": partial(to_the_answer, 2),
        "updates": updates,
        "growth": growth,
        "easy": easy,
    }
    main(__doc__, {name: partial(Study, lines) for name, lines in studies.items()})
