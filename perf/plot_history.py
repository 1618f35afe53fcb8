#!/usr/bin/env python3
"""Plots the residuals in files that `startile cg --history` wrote. It needs Matplotlib."""

import argparse
import csv
from itertools import groupby
from pathlib import Path

from matplotlib.figure import Figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("histories", nargs="+", type=Path)
    parser.add_argument("-o", "--output", default="history.png", help="the picture; its extension picks the format")
    options = parser.parse_args()
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    for path in options.histories:
        with path.open(newline="") as file:
            columns = [(name, list(rows)) for name, rows in groupby(csv.DictReader(file), lambda row: row["column"])]
        for name, rows in columns:
            label = path.stem + (f", column {name}" if len(columns) > 1 else "")
            iterations = [int(row["iteration"]) for row in rows]
            axes.semilogy(iterations, [float(row["relative_residual"]) for row in rows], label=label, linewidth=1)
    axes.set(xlabel="iteration", ylabel="‖r‖ / ‖b‖")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(options.output, dpi=120)


if __name__ == "__main__":
    main()
