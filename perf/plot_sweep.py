#!/usr/bin/env python3
"""Draws strong-scaling plots beside a CSV file that sweep.py wrote, one for each work. It needs Matplotlib."""

import argparse
import csv
import sys
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

Row = dict[str, str]
SETTINGS = ("workers", "tile", "scheduler")
IDEAL = {"color": "gray", "linestyle": ":"}


def grouped(rows: list[Row], *columns: str) -> dict[tuple[str, ...], list[Row]]:
    groups: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(row[column] for column in columns), []).append(row)
    return groups


def numbers(rows: list[Row], column: str) -> list[float]:
    return [float(row[column]) for row in rows]


def style_of(number: int) -> dict[str, str]:
    return {"color": f"C{number % 10}", "marker": "osD^v"[number // 10 % 5]}


def draw_curve(axes: Any, rows: list[Row], values: list[float], style: dict[str, str]) -> None:
    """Oversubscribed points are hollow, and dashes lead to them."""
    ranks = numbers(rows, "ranks")
    for i, row in enumerate(rows):
        crowded = row["oversubscribed"] == "yes"
        last_two = slice(max(i - 1, 0), i + 1)
        axes.plot(ranks[last_two], values[last_two], color=style["color"], linestyle="--" if crowded else "-")
        axes.plot(ranks[i], values[i], markerfacecolor="white" if crowded else style["color"], zorder=3, **style)


def draw_size(time: Any, speedup: Any, rows: list[Row], styles: dict[tuple[str, ...], dict[str, str]]) -> None:
    """Speed-ups are over the best time on the fewest ranks, so that a slow setting cannot look good."""
    rows = sorted(rows, key=lambda row: int(row["ranks"]))
    ranks = sorted(set(numbers(rows, "ranks")))
    base = min(numbers([row for row in rows if row["ranks"] == rows[0]["ranks"]], "seconds_median"))
    for setting, curve in grouped(rows, *SETTINGS).items():
        medians = numbers(curve, "seconds_median")
        extremes = numbers(curve, "seconds_min"), numbers(curve, "seconds_max")
        time.vlines(numbers(curve, "ranks"), *extremes, color=styles[setting]["color"], alpha=0.4, linewidth=4)
        draw_curve(time, curve, medians, styles[setting])
        draw_curve(speedup, curve, [base / median for median in medians], styles[setting])
    time.plot(ranks, [base * ranks[0] / count for count in ranks], **IDEAL)
    speedup.plot(ranks, [count / ranks[0] for count in ranks], **IDEAL)
    time.set(ylabel="seconds: median, and least to most")
    speedup.set(xlabel="ranks", ylabel=f"speed-up over the best on {ranks[0]:g} rank{'s' * (ranks[0] > 1)}")
    for axes in time, speedup:
        use_log_scales(axes, ranks)


def use_log_scales(axes: Any, ranks: list[float]) -> None:
    axes.set(xscale="log", yscale="log")
    axes.set_xticks(ranks, [f"{count:g}" for count in ranks])
    axes.set_xticks([], minor=True)
    low, high = axes.get_ylim()
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 10 * low else (1, 1.5, 2, 3, 4, 6, 8)))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.3)


def legend_for(rows: list[Row], styles: dict[tuple[str, ...], dict[str, str]]) -> list[Line2D]:
    lines = [
        Line2D([], [], label=", ".join(f"{name} {value}" for name, value in zip(SETTINGS, setting)), **style)
        for setting, style in styles.items()
    ]
    if any(row["oversubscribed"] == "yes" for row in rows):
        hollow = {"color": "black", "marker": "o", "markerfacecolor": "white", "linestyle": "--"}
        lines.append(Line2D([], [], label="oversubscribed: workers share cores", **hollow))
    return [*lines, Line2D([], [], label="ideal", **IDEAL)]


def draw_work(work: str, rows: list[Row], failures: int) -> Figure:
    styles = {setting: style_of(number) for number, setting in enumerate(grouped(rows, *SETTINGS))}
    sizes = grouped(rows, "size")
    figure = Figure(figsize=(4 * len(sizes) + 3.5, 7), layout="constrained")
    panels = figure.subplots(2, len(sizes), squeeze=False)
    for ((size,), of_size), time, speedup in zip(sizes.items(), *panels):
        time.set_title(f"{size}³ rows" if work == "sparse-cg" else f"n = {size}")
        draw_size(time, speedup, of_size, styles)
    panels[0, -1].legend(handles=legend_for(rows, styles), loc="upper left", bbox_to_anchor=(1.02, 1), fontsize="small")
    iterations = f", {rows[0]['iterations']} iterations" if rows[0]["iterations"] else ""
    figure.suptitle(f"Strong scaling of {work}{iterations}" + f" (failed points left out: {failures})" * (failures > 0))
    return figure


def draw_all(path: Path, extension: str) -> None:
    with path.open(newline="") as file:
        works = grouped(list(csv.DictReader(file)), "work")
    for (work,), rows in works.items():
        timed = [row for row in rows if row["seconds_median"]]
        picture = path.with_name(f"{path.stem}-{work}.{extension}")
        picture.unlink(missing_ok=True)  # or an earlier sweep's would pass for this one's
        if timed:
            draw_work(work, timed, len(rows) - len(timed)).savefig(picture, dpi=100)
            print(f"wrote {picture}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path)
    parser.add_argument("--format", choices=["png", "svg", "pdf"], default="png")
    options = parser.parse_args()
    try:
        draw_all(options.csv, options.format)
    except OSError as error:
        parser.error(str(error))
    except (KeyError, ValueError):
        parser.error(f"{options.csv} is not a table that sweep.py wrote")


if __name__ == "__main__":
    main()
