#!/usr/bin/env python3
"""gemm and cholesky under a memory cap, beside the same in memory. Run nothing else meanwhile."""

import argparse
import math
import statistics
import subprocess

from harness import ROOT, scratch, startile, table_row

MIB = 2**20
# The job, its cap in MiB, and the entries that ideal square blocks would read, times the root of those that fit.
CASES = {
    "cholesky": (["cholesky", "spd:16384"], 256, 16384**3 / 3),
    "gemm": (["gemm", "random:8192", "random:8192"], 192, 2.0 * 8192**3),
}


def row(name: str, rounds: int) -> str:
    job, cap, weight = CASES[name]
    idle = startile("convert", "spd:1", scratch() / "idle.npy")["peak_memory_bytes"]
    ratios, reports = [], []
    for turn in range(rounds):  # the machine's speed drifts, so each side goes first in every other round
        before = startile(*job) if turn % 2 == 0 else None
        reports.append(startile(*job, "--memory", f"{cap}M", "--scratch", scratch()))
        ratios.append((before or startile(*job))["seconds"] / reports[-1]["seconds"])

    def median(field: str) -> float:
        return float(statistics.median(report[field] for report in reports))

    ratio = statistics.median(ratios)
    above = (max(report["peak_memory_bytes"] for report in reports) - idle) / MIB - cap
    bound = 8 * weight / math.sqrt(cap * MIB / 8)
    return table_row(
        f"{name} {job[1].split(':')[1]}, `--memory {cap}M`",
        f"{median('seconds'):.3g} s",
        f"{ratio:.2f} ({min(ratios):.2f} to {max(ratios):.2f}){'' if ratio >= 0.8 else ', missed'}",
        f"{above:.0f} MiB{'' if above <= 64 else ', missed'}",
        f"{median('bytes_read') / 1e9:.2f} GB, {median('bytes_read') / bound:.2f} of the ideal",
        f"{median('bytes_written') / 1e9:.2f} GB",
        f"{(median('bytes_read') + median('bytes_written')) / median('seconds') / 1e6:.0f} MB/s",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}; all by default")
    parser.add_argument("--rounds", type=int, default=3, help="how often each side runs")
    options = parser.parse_args()
    for name in set(options.cases) - set(CASES):
        parser.error(f"there is no case {name}")
    subprocess.run([ROOT / "scripts" / "build"], check=True)
    heads = ("Work", "Time", "Speed over in-core (≥ 0.8)", "Peak above cap and idle (≤ 64 MiB)", "Read", "Written")
    print(table_row(*heads, "Disk rate needed"))
    print(table_row(*["---"] * 7))
    for name in options.cases or CASES:
        print(row(name, options.rounds), flush=True)


if __name__ == "__main__":
    main()
