"""Runs Startile and a peer in turns, and prints medians and ratios."""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import venv
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("STARTILE_BUILD", ROOT / "build"))
TIME_LIMIT = 300

Measure = Callable[[], float]


def run(command: Iterable[object], ranks: int = 1) -> dict[str, Any]:
    """The JSON object that a command prints."""
    launcher = ["mpirun", "--allow-run-as-root", "--timeout", str(TIME_LIMIT), "-np", str(ranks)] if ranks > 1 else []
    words = launcher + [str(word) for word in command]
    done = subprocess.run(words, stdout=subprocess.PIPE, text=True, timeout=TIME_LIMIT + 30, check=True)
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def startile(*arguments: object, ranks: int = 1, before: Iterable[str] = ()) -> dict[str, Any]:
    return run([*before, BUILD / "startile", *arguments, "--json", "--quiet"], ranks)


def peer_seconds(name: str, *arguments: object, ranks: int = 1) -> float:
    return float(run([BUILD / "perf" / f"{name}_peer", *arguments], ranks)["seconds"])


def scratch() -> Path:
    """Where inputs and outputs go. They take about 3 GB."""
    folder = BUILD / "perf" / "data"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def python_with(name: str, *packages: str) -> Path:
    """The Python of an environment of that name, with packages that it installs at first use."""
    home = BUILD / "perf" / name
    if not (home / "complete").exists():
        venv.create(home, clear=True, with_pip=True)
        subprocess.run([home / "bin" / "pip", "install", "--quiet", *packages], check=True, timeout=4 * TIME_LIMIT)
        (home / "complete").touch()
    return home / "bin" / "python"


def current_python() -> Path:
    """One with a current NumPy and SciPy."""
    return python_with("python", "scipy>=1.12")


def python_peer(*arguments: object) -> dict[str, Any]:
    return run([current_python(), ROOT / "perf" / "peers" / "scientific.py", *arguments])


def fastest_lapack(routines: list[str], *arguments: object) -> tuple[str, Measure]:
    """Of these routines of peers/lapack.py, each with either OpenBLAS, the one that is fastest in two trials."""

    def seconds(choice: tuple[str, str]) -> float:
        python = current_python() if choice[0] == "wheel" else "/usr/bin/python3"
        return float(run([python, ROOT / "perf" / "peers" / "lapack.py", *choice, *arguments])["seconds"])

    best = min(2 * list(itertools.product(("debian", "wheel"), routines)), key=seconds)
    name = f"numpy.linalg.{best[1]}" if best[1] in ("solve", "lstsq") else f"threaded {best[1]}"
    origin = "NumPy's" if best[0] == "wheel" else "Debian's"
    return f"{name}, {origin} OpenBLAS", lambda: seconds(best)


def data_file(kind: str, size: int, extension: str) -> Path:
    """A matrix that NumPy or SciPy wrote, made at first use."""
    path = scratch() / f"{kind}-{size}{extension}"
    if not path.exists():
        unfinished = path.with_name("new-" + path.name)
        python_peer("make", kind, size, unfinished)
        unfinished.rename(path)
    return path


@dataclass
class Comparison:
    """Two measurements. The ratio is the peer's over ours, unless they are rates or the target is a ceiling."""

    work: str
    peer: str
    ours: Measure
    theirs: Measure
    target: float | None
    ceiling: bool = False
    unit: str = "s"
    rates: bool = False

    def row(self, rounds: int) -> str:
        pairs = []
        for turn in range(rounds):  # the machine's speed drifts, so each side goes first in every other round
            if turn % 2 == 0:
                pairs.append((self.ours(), self.theirs()))
            else:
                theirs = self.theirs()
                pairs.append((self.ours(), theirs))
        ratios = [a / b if self.ceiling or self.rates else b / a for a, b in pairs]
        ratio = statistics.median(ratios)
        target = ""
        if self.target is not None:
            met = ratio <= self.target if self.ceiling else ratio >= self.target
            target = f"{'≤' if self.ceiling else '≥'} {self.target}{'' if met else ', missed'}"
        medians = [f"{statistics.median(side):.4g} {self.unit}" for side in zip(*pairs)]
        return table_row(
            self.work,
            self.peer,
            *medians,
            f"{ratio:.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
            target,
        )


@dataclass
class Study:
    """A table of its own, from so many rounds."""

    lines: Callable[[int], list[str]]

    def row(self, rounds: int) -> str:
        return "\n".join(["", *self.lines(rounds)])


def table_row(*cells: str) -> str:
    return "| " + " | ".join(cells) + " |"


def main(description: str | None, cases: dict[str, Callable[[], Comparison | Study]]) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(cases)}; all by default")
    parser.add_argument("--rounds", type=int, default=5, help="how often each side runs")
    options = parser.parse_args()
    for name in set(options.cases) - set(cases):
        parser.error(f"there is no case {name}")
    if (ROOT / "scripts" / "build").exists():  # a bundle comes built
        subprocess.run([ROOT / "scripts" / "build", "perf"], check=True)
    print(table_row("Work", "Peer", "Startile", "Peer", "Median ratio (range)", "Target"))
    print(table_row(*["---"] * 6))
    for name in options.cases or cases:
        print(cases[name]().row(options.rounds), flush=True)
