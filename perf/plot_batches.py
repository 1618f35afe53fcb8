#!/usr/bin/env python3
"""Plots the table that `learning.py batches` wrote. It needs Matplotlib."""

import argparse
import csv
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

LABELS = {"steps": "steps to 0.93", "seconds": "seconds to 0.93", "megabytes": "MB sent until then"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("-o", "--output", default="batches.png", help="the picture; its extension picks the format")
    options = parser.parse_args()
    with options.table.open(newline="") as file:
        rows = list(csv.DictReader(file))
    figure = Figure(figsize=(10, 5.6), layout="constrained")
    # For each row of plots: what varies, and the values at which the other is held.
    views = [("batch", "replicas", ["1", "2"]), ("replicas", "batch", ["1000"])]
    for plots, (varied, held, values) in zip(figure.subplots(2, 3), views):
        for axes, (field, label) in zip(plots, LABELS.items()):
            for method, colour in ("sgd", "C0"), ("kfac", "C1"):
                for value, style in zip(values, ("o-", "s--")):
                    own = [row for row in rows if (row["optimizer"], row[held]) == (method, value)]
                    points = [(int(row[varied]), float(row[field])) for row in own if float(row[field]) > 0]
                    if points:
                        axes.loglog(*zip(*points), style, color=colour, markersize=4, label=f"{method}, {held} {value}")
            ticks = sorted({int(row[varied]) for row in rows})
            axes.set_xticks(ticks, map(str, ticks), fontsize=8)
            axes.set_xticks([], minor=True)
            axes.set_yticks([], minor=True)
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5)))
            axes.yaxis.set_major_formatter("{x:g}")
            axes.set(xlabel=varied, ylabel=label)
            axes.grid(alpha=0.3)
        plots[0].legend(fontsize=8)
    figure.savefig(options.output, dpi=90)


if __name__ == "__main__":
    main()
