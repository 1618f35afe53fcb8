"""Runs programs on the stand-in GPU."""

import json
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from conftest import COMMAND, Startile

FOLDER = Path(COMMAND).parent / "tests" / "gpu"
LIBRARY = FOLDER / "libstand_in_gpu.so"
needs_cuda = pytest.mark.skipif(not LIBRARY.exists(), reason="the stand-in needs a build with CUDA")


class OnStandIn(Startile):
    """Settings such as gpus=2 are the stand-in's. After a run, `processes` has what each saw of its devices."""

    def __init__(self, program=COMMAND, **settings):
        self.program = program
        self.settings = {f"STAND_IN_{name.upper()}": str(value) for name, value in settings.items()}
        self.processes = []

    def command(self, *arguments, ranks=1):
        launcher = super().command(ranks=ranks)[:-1]
        return [*launcher, "env", f"LD_PRELOAD={LIBRARY}", str(self.program), *map(str, arguments)]

    def run(self, *arguments, env=None, **options):
        with tempfile.TemporaryDirectory() as folder:
            # Timings of the stand-in mean nothing, so each test keeps its own.
            own = {"STAND_IN_REPORT": folder, "STARPU_PERF_MODEL_DIR": str(Path("models").resolve())}
            Path("models").mkdir(exist_ok=True)
            done = super().run(*arguments, env=own | self.settings | (env or {}), **options)
            self.processes = [json.loads(path.read_text()) for path in Path(folder).iterdir()]
        return done

    @property
    def calls(self):
        return sum((Counter(process["calls"]) for process in self.processes), Counter())

    @property
    def contexts(self):
        return sorted(process["contexts"] for process in self.processes)
