#!/usr/bin/env python3
"""How long `startile trace` takes on a million tasks, and what following each finding's advice gains."""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from functools import partial
from typing import Any

from harness import BUILD, ROOT, TIME_LIMIT, Study, main, scratch, startile, table_row
from spoiled import ATTEMPTS, SPOILED, Run


def report_of(run: Run, models: str, *more: object) -> dict[str, Any]:
    variables = [f"{name}={value}" for name, value in (run.variables | {"STARPU_PERF_MODEL_DIR": models}).items()]
    return startile(*run.arguments(), *more, ranks=run.ranks, before=["env", *variables])


def advice_row(name: str, rounds: int) -> str:
    """The finding comes from a traced run, and the times from runs without a trace."""
    kind, spoiled = SPOILED[name]
    folder = scratch() / "trace"
    with tempfile.TemporaryDirectory() as models:
        for _ in range(ATTEMPTS):
            report_of(spoiled, models, "--trace", folder)
            findings = {found["kind"]: found for found in startile("trace", folder, "--convert", "no")["findings"]}
            if kind in findings:
                break
        else:
            return table_row(f"`{name}`", f"`{kind}`, missed", "", "", "")
        option = findings[kind]["option"]
        pairs = []
        for _ in range(rounds):
            with tempfile.TemporaryDirectory() as no_models:
                before = report_of(spoiled, no_models)["seconds"]
            pairs.append((before, report_of(spoiled.following(option), models)["seconds"]))
    gain = statistics.median(before / after for before, after in pairs)
    seconds = statistics.median(before for before, _ in pairs)
    advice = f"`{option}`" if option else "run it again"
    return table_row(f"`{name}`", f"`{kind}`", advice, f"{seconds:.2f}", f"{gain:.2f}{'' if gain > 1 else ', missed'}")


def advice(rounds: int) -> list[str]:
    head = [table_row("Spoiled run", "Finding", "Advice", "Seconds before", "Speed-up"), table_row(*["---"] * 5)]
    return head + [advice_row(name, rounds) for name in SPOILED]


def page_times(page: os.PathLike[str]) -> tuple[float, float]:
    """The seconds until Chromium shows the page, and those of a frame with the whole run in view."""
    subprocess.run([ROOT / "scripts" / "install-packages", "test", "browser"], check=True)
    script = ROOT / "tests" / "drivers" / "viewer" / "browser.py"
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    command = ["/usr/bin/python3", "-B", str(script), os.fspath(page)]
    opening, frame = subprocess.check_output(
        command, env=environment, stderr=subprocess.DEVNULL, timeout=TIME_LIMIT
    ).split()
    return float(opening), float(frame)


def million(ranks: int, _rounds: int) -> list[str]:
    """One run each. The recording takes over 2 GB of disk."""
    folder = scratch() / "million"
    startile("gemm", "random:3200", "random:3200", "--tile", 32, "--trace", folder, ranks=ranks)
    start = time.perf_counter()
    with subprocess.Popen([BUILD / "startile", "trace", folder, "--json"], stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        tasks = json.load(process.stdout)["tasks"]
        peak = os.wait4(process.pid, 0)[2].ru_maxrss / 1024
    seconds = time.perf_counter() - start
    opening, frame = page_times(folder / "trace.html")
    megabytes = (folder / "trace.html").stat().st_size / 1e6
    shutil.rmtree(folder)
    return [
        f"{tasks:,} tasks on {ranks} rank(s): {seconds:.1f} s of 30, {peak:.0f} MiB of 2048",
        f"the page has {megabytes:.0f} MB, opens in {opening:.1f} s, and draws the whole run in {frame * 1e3:.0f} ms",
    ]


if __name__ == "__main__":
    main(
        __doc__,
        {
            "million": lambda: Study(partial(million, 1)),
            "million-2": lambda: Study(partial(million, 2)),
            "advice": lambda: Study(advice),
        },
    )
