"""Tells from the report of `startile info` whether workers must share cores."""

import math
import re
import socket
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class Rank:
    host: str
    cpus: set[int]
    workers: int


def parse_rank(description: str) -> Rank:
    """From "2 CPU workers on CPUs 0-1,8 of node3, 1 GPU". The thread that drives a GPU needs a core too."""
    match = re.fullmatch(r"(\d+) CPU workers? on CPUs? (\S+) of (.*), (\d+) GPUs?", description)
    if not match:
        raise ValueError(f"cannot read a rank's placement from {description!r}")
    ranges = [[int(end) for end in part.split("-")] for part in match[2].split(",") if part.strip("-")]
    cpus = {cpu for ends in ranges for cpu in range(ends[0], ends[-1] + 1)}
    return Rank(match[3], cpus, int(match[1]) + int(match[4]))


def cpu_quota(host: str) -> float:
    """The cores' worth of time that a container grants. Only this host's can be seen."""
    limit = Path("/sys/fs/cgroup/cpu.max")
    if host != socket.gethostname() or not limit.exists():
        return math.inf
    granted, period = limit.read_text().split()
    return math.inf if granted == "max" else math.ceil(int(granted) / int(period))


def is_oversubscribed(info: dict[str, Any]) -> bool:
    """All nodes are taken to have as many cores as the first."""
    counted = re.search(r"(\d+) cores?, \d+ threads?$", info["topology"])
    cores = int(counted[1]) if counted and int(counted[1]) > 0 else math.inf
    ranks = [parse_rank(description) for description in info["workers"]]
    for host in {rank.host for rank in ranks}:
        on_host = [rank for rank in ranks if rank.host == host]
        if sum(rank.workers for rank in on_host) > min(cores, cpu_quota(host)):
            return True
        if any(sum(other.workers for other in on_host if other.cpus <= rank.cpus) > len(rank.cpus) for rank in on_host):
            return True
    return False
