"""A recorded trace, as the command draws it."""

import html
import json
import os
import subprocess
from functools import cached_property
from pathlib import Path
from typing import Any

from ._options import FileName

PREFIX = Path(__file__).with_name("prefix")
# A process that inherited these would take itself for a rank of the caller's job.
_LAUNCHERS = ("OMPI_", "ORTE_", "PRTE_", "PMIX_", "PMI_", "SLURM_")


class Trace:
    """The trace in a folder. A notebook shows it as a Gantt chart. It is converted when it is first asked for."""

    def __init__(self, folder: FileName) -> None:
        self.folder = Path(os.fsdecode(folder)).absolute()

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What `startile trace FOLDER --json` prints."""
        own = {name: value for name, value in os.environ.items() if not name.startswith(_LAUNCHERS)}
        command = [str(PREFIX / "bin" / "startile"), "trace", str(self.folder), "--json"]
        done = subprocess.run(command, env=own, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode != 0:
            raise RuntimeError(os.fsdecode(done.stderr).strip())
        return dict(json.loads(done.stdout))

    @property
    def page(self) -> Path:
        """The chart as a file, for a browser."""
        self.summary
        return self.folder / "trace.html"

    def __repr__(self) -> str:
        return f"Trace({str(self.folder)!r})"

    def _repr_html_(self) -> str:
        page = html.escape(self.page.read_text(encoding="utf-8"))
        return (
            f'<iframe srcdoc="{page}" sandbox="allow-scripts" style="width: 100%; height: 600px; border: 0"></iframe>'
        )
