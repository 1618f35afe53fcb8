#!/usr/bin/env python3
"""Prints a Markdown table of `startile bandwidth` between two ranks of this machine, through shared memory and
through TCP on the loopback interface. It needs Open MPI. Run nothing else meanwhile."""

import argparse
import statistics
import sys
from collections import defaultdict
from typing import Any

from harness import TIME_LIMIT, table_row
from launcher import Launcher, RunFailed

MPIRUN = "mpirun --mca oob_tcp_if_include lo --mca pml ob1"
TRANSPORTS = {
    "Shared memory": f"{MPIRUN} --mca btl self,vader --mca osc sm",
    # Left alone, one-sided calls would use shared memory. Only UCX carries them over TCP in a program with threads.
    "TCP": f"{MPIRUN} --mca btl self,tcp --mca btl_tcp_if_include lo"
    " --mca osc ucx -x UCX_TLS=tcp,self -x UCX_NET_DEVICES=lo",
}
METHODS = {"starpu": "StarPU-MPI", "two_sided": "two-sided", "one_sided": "one-sided"}
LATENCY = 0  # stands for a size, and sorts first

Records = dict[tuple[int, str, str], list[dict[str, Any]]]


def measure(sizes: str, repeat: str, rounds: int) -> Records:
    """By size, transport and method, the record of each round. The transports take turns."""
    records: Records = defaultdict(list)
    for _ in range(rounds):
        for transport, words in TRANSPORTS.items():
            arguments = ["bandwidth", "--sizes", sizes, "--repeat", repeat]
            report = Launcher(words, 3 * TIME_LIMIT).report(arguments, 2, {"STARPU_NCUDA": "0"})
            for record in report["latencies"]:
                records[LATENCY, transport, record["method"]].append(record)
            for record in report["rates"]:
                records[record["bytes"], transport, record["method"]].append(record)
    return records


def cell(size: int, records: list[dict[str, Any]]) -> str:
    if any(record["status"] != "ok" for record in records):
        return "unavailable"
    seconds = statistics.median(record["seconds"] for record in records)
    return f"{1e6 * seconds:.1f} µs" if size == LATENCY else f"{size / seconds / 1e9:.2f} GB/s"


def label(size: int) -> str:
    if size == LATENCY:
        return "latency"
    return next(
        f"{size // unit} {name}" for unit, name in [(2**20, "MiB"), (2**10, "KiB"), (1, "B")] if size % unit == 0
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", default="1M..256M", help="as for startile bandwidth (%(default)s)")
    parser.add_argument("--repeat", default="50", help="as for startile bandwidth (%(default)s)")
    parser.add_argument("--rounds", type=int, default=1, help="each figure is the median of so many (%(default)s)")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    try:
        records = measure(options.sizes, options.repeat, options.rounds)
    except (RunFailed, OSError) as failure:
        sys.exit(f"startile bandwidth failed: {failure}")
    columns = [(transport, method) for transport in TRANSPORTS for method in METHODS]
    print(table_row("Size", *(f"{transport}, {METHODS[method]}" for transport, method in columns)))
    print(table_row(*["---"] * (1 + len(columns))))
    for size in sorted({size for size, _, _ in records}):
        print(table_row(label(size), *(cell(size, records[size, transport, method]) for transport, method in columns)))


if __name__ == "__main__":
    main()
