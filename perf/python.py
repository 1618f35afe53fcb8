#!/usr/bin/env python3
"""Startile from Python, conversions included, beside PyAMG, SciPy, NumPy and its own command. Run nothing else
meanwhile."""

import statistics
import subprocess
from functools import cache, partial
from pathlib import Path

from harness import ROOT, Comparison, Study, main, python_peer, run, scratch, startile, table_row
from multigrid import ROWS, Report, header, in_turns, median, system

PEERS = ["aggregation", "aggregation-strong", "classical", "jacobi"]


@cache
def python() -> str:
    """One in which the wheel of this checkout is installed."""
    return subprocess.run(
        [ROOT / "scripts" / "python-env", "pyamg"], stdout=subprocess.PIPE, text=True, check=True
    ).stdout.strip()


def from_python(*arguments: object) -> Report:
    return run([python(), "-B", ROOT / "perf" / "peers" / "from_python.py", *arguments])


def seconds(*arguments: object) -> float:
    return float(from_python(*arguments)["seconds"])


def by_command(folder: Path) -> Report:
    points = ["--coordinates", folder / "coordinates.npy"] if (folder / "coordinates.npy").exists() else []
    report = startile("solve", next(folder.glob("a.np?")), folder / "b.npy", *points)
    return {"seconds": report["setup_seconds"] + report["seconds"]}


def best_peer(folder: Path) -> str:
    """The fastest of those whose true residual meets the tolerance."""
    reports = {peer: from_python("solve", peer, folder) for peer in PEERS}
    return min(
        (peer for peer in PEERS if reports[peer]["relative_residual"] < 1.1e-8),
        key=lambda peer: float(reports[peer]["seconds"]),
    )


def median_ratio(theirs: list[Report], ours: list[Report]) -> float:
    return float(statistics.median(a["seconds"] / b["seconds"] for a, b in zip(theirs, ours)))


def judged(ratio: float, target: float) -> str:
    return f"{ratio:.2f}{'' if ratio >= target else ', missed'}"


def beside_peers(rounds: int) -> list[str]:
    lines, ratios = header("System", "Best peer", "Startile, s", "Peer, s", "Ratio"), []
    for kind, rows in ROWS.items():
        folder = system(kind, rows)
        peer = best_peer(folder)
        ours, theirs = in_turns(rounds, *(partial(from_python, "solve", side, folder) for side in ("startile", peer)))
        ratios.append(median_ratio(theirs, ours))
        lines.append(table_row(kind, peer, f"{median(ours):.2f}", f"{median(theirs):.2f}", f"{ratios[-1]:.2f}"))
    return [*lines, table_row("geometric mean", "", "", "", judged(statistics.geometric_mean(ratios), 3))]


def dense_system(order: int) -> Path:
    folder = scratch() / f"row-major-{order}"
    if not (folder / "b.npy").exists():
        folder.mkdir(exist_ok=True)
        python_peer("make", "general", order, folder / "a.npy")
        python_peer("make", "vector", order, folder / "b.npy")
    return folder


def beside_command(rounds: int) -> list[str]:
    lines = header("System", "From Python, s", "The command, s", "Ratio")
    folders = {kind: system(kind, rows) for kind, rows in ROWS.items()} | {"dense 8192": dense_system(8192)}
    for kind, folder in folders.items():
        ours, theirs = in_turns(rounds, partial(from_python, "solve", "startile", folder), partial(by_command, folder))
        lines.append(
            table_row(kind, f"{median(ours):.2f}", f"{median(theirs):.2f}", judged(median_ratio(theirs, ours), 0.9))
        )
    return lines


def latency(rounds: int) -> list[str]:
    lines = header("100 unknowns", "ms", "Allowed, ms")
    for name, work, allowed in ("Solver.solve", "again", 0.3), ("the first call", "first", 500):
        for storage in "sparse", "dense":
            found = 1e3 * statistics.median(seconds(work, storage) for _ in range(rounds))
            lines.append(
                table_row(f"{name}, {storage}", f"{found:.3g}", f"{allowed}{'' if found < allowed else ', missed'}")
            )
    return lines


def matmul() -> Comparison:
    sides = (partial(seconds, "matmul", library, 4096) for library in ("startile", "numpy"))
    return Comparison("matmul 4096, C order", "NumPy", next(sides), next(sides), 0.95)


if __name__ == "__main__":
    studies = {"peers": beside_peers, "command": beside_command, "latency": latency}
    main(__doc__, {"matmul": matmul} | {name: partial(Study, lines) for name, lines in studies.items()})
