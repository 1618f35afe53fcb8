"""Starts the startile command on several ranks, with mpirun or srun, and with a time limit."""

import json
import os
import shlex
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from harness import BUILD

COMMAND = os.environ.get("STARTILE_COMMAND", str(BUILD / "startile"))
# Open MPI 4 and 5 would refuse more ranks than cores. Other launchers ignore these.
PERMISSIONS = {
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}


class RunFailed(Exception):
    """Says why in one line."""


@dataclass
class Launcher:
    """`words` is the launcher with its options, apart from the number of ranks."""

    words: str
    time_limit: float

    def report(self, arguments: Iterable[object], ranks: int, variables: Mapping[str, str]) -> dict[str, Any]:
        """The command's JSON report. Raises RunFailed."""
        # mpirun does not pass its environment to other nodes, and each launcher has another option for that.
        ours = {name: value for name, value in os.environ.items() if name.startswith(("STARPU_", "STARTILE_"))}
        settings = [f"{name}={value}" for name, value in {**ours, **variables}.items()]
        command = ["env", *settings, COMMAND, *map(str, arguments), "--json", "--quiet"]
        output = self.output_of([*shlex.split(self.words), "-n", str(ranks), *command])
        for line in output.splitlines():  # a site's prolog may print too
            if line.startswith('{"command"'):
                report: dict[str, Any] = json.loads(line)
                if report["ranks"] != ranks:
                    raise RunFailed(f"the {ranks} ranks started as separate jobs; with srun, try --mpi=pmix")
                return report
        raise RunFailed("no report was printed")

    def output_of(self, command: list[str]) -> str:
        with subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            env={**PERMISSIONS, **os.environ},
        ) as process:
            try:
                output, errors = process.communicate(timeout=self.time_limit)
            except subprocess.TimeoutExpired:
                raise RunFailed(f"no result within {self.time_limit:g} s") from None
            finally:
                stop(process)
        if process.returncode != 0:
            raise RunFailed(f"exit code {process.returncode}: {cause_in(errors)}")
        return output


def stop(process: "subprocess.Popen[str]") -> None:
    """A launcher that is asked to end takes its ranks along. One that is killed leaves them running."""
    process.terminate()
    try:
        process.wait(timeout=15)
    except subprocess.TimeoutExpired:
        process.kill()


def cause_in(errors: str) -> str:
    """Startile's own message, or else the launcher's first line."""
    lines = [line.strip() for line in errors.splitlines() if line.strip("- ") and "warning" not in line.lower()]
    return next((line for line in lines if line.startswith("startile: ")), lines[0] if lines else "no message")
