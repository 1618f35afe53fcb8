"""Runs programs with the drop-in preloaded."""

import re
import subprocess
import sys
from pathlib import Path

from conftest import COMMAND, Startile

LIBRARY = Path(COMMAND).parent / "libstartile_scalapack.so"
NEEDED = subprocess.run(["ldd", LIBRARY], capture_output=True, text=True, check=True).stdout
SCALAPACK = re.search(r"/\S*libscalapack\S*", NEEDED)[0]


class Host(Startile):
    """Every call is offered to Startile. After a run, `calls` has the log: (taken, passed) for each routine."""

    def __init__(self, *program, preload=(LIBRARY,), launch=()):
        self.program = program or (sys.executable, "-B", Path(__file__).with_name("scenarios.py"), SCALAPACK)
        self.preload = preload
        self.launch = launch
        self.calls = {}

    def command(self, *arguments, ranks=1):
        launcher = super().command(ranks=2)[0], *self.launch, "-np", ranks
        preload = "LD_PRELOAD=" + ":".join(map(str, self.preload))
        return [*map(str, (*launcher, "env", preload, *self.program, *arguments))]

    def run(self, *arguments, env=None, **options):
        own = {"STARTILE_SCALAPACK_MIN_SIZE": "0", "STARTILE_SCALAPACK_LOG": "1", "MPIEXEC_TIMEOUT": "270"}
        done = super().run(*arguments, env=own | (env or {}), timeout=280, **options)
        lines = re.findall(r"^startile: (\w+) taken (\d+) passed (\d+)$", done.stderr, re.MULTILINE)
        self.calls = {name: (int(taken), int(passed)) for name, taken, passed in lines}
        assert len(self.calls) == len(lines)
        return done
