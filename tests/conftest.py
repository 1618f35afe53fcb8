"""Runs the startile command as a user would, in an empty folder."""

import contextlib
import json
import os
import re
import resource
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent
COMMAND = os.environ.get("STARTILE_COMMAND", str(ROOT / "build" / "startile"))
SAMPLE_PLUGIN = Path(COMMAND).parent / "tests" / "libsample_plugin.so"
IS_SANITIZED = "ASAN_OPTIONS" in os.environ
TIME_LIMIT = 240 if IS_SANITIZED else 60
# What Open MPI 5's launcher says when a rank exits with an error, however quiet it is told to be.
LAUNCHERS_NOTE = re.compile(r"-{70,}\n(?:Primary job|prterun).*?-{70,}\n|\[\S+\] PMIX ERROR.*?\n", re.DOTALL)


def linked_library(name):
    """The path of an optional library, if the command was built with it."""
    found = re.search(rf"/\S*lib{name}\S*", subprocess.run(["ldd", COMMAND], capture_output=True, text=True).stdout)
    return found and found[0]


CPU = Path("/proc/cpuinfo").read_text()
IS_ZEN_5 = "AuthenticAMD" in CPU and re.search(r"cpu family\s*: 26\n", CPU) and "avx512bw" in CPU
DEFAULT_GEMM = "simd" if IS_ZEN_5 else "openblas"
needs_mumps = pytest.mark.skipif(not linked_library("dmumps"), reason="this build lacks MUMPS")


def wait_until(condition, process):
    deadline = time.monotonic() + TIME_LIMIT
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.001)


class Startile:
    program = COMMAND

    def command(self, *arguments, ranks=1):
        launcher = [os.environ.get("MPIEXEC", "mpirun"), "-np", str(ranks)] if ranks > 1 else []
        return [*launcher, str(self.program), *map(str, arguments)]

    def environment(self, extra=None):
        clean = {name: value for name, value in os.environ.items() if not name.startswith("STARTILE_")}
        # Open MPI would otherwise explain a rank's exit code at length, and wait a second before each signal.
        quick = {"OMPI_MCA_orte_execute_quiet": "1", "OMPI_MCA_odls_base_sigkill_timeout": "0"}
        quick |= {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader", "MPIEXEC_TIMEOUT": str(TIME_LIMIT - 5)}
        # hwloc's plug-ins and OpenBLAS's spinning threads would take a quarter of a small run's CPU time.
        quick |= {"HWLOC_PLUGINS_PATH": "/nonexistent", "OPENBLAS_THREAD_TIMEOUT": "4"}
        if first := os.environ.get("STARTILE_TEST_LIBRARY_PATH"):
            quick["LD_LIBRARY_PATH"] = f"{first}:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":")
        return {name: value for name, value in (clean | quick | (extra or {})).items() if value is not None}

    def run(self, *arguments, ranks=1, code=0, env=None, limits=None, timeout=TIME_LIMIT):
        def apply_limits():
            for kind, value in (limits or {}).items():
                if not (IS_SANITIZED and kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)):  # ASan maps terabytes
                    resource.setrlimit(kind, (value, value))

        done = subprocess.run(
            self.command(*arguments, ranks=ranks),
            capture_output=True,
            text=True,
            errors="replace",
            env=self.environment(env),
            stdin=subprocess.DEVNULL,
            preexec_fn=apply_limits,
            timeout=timeout,
        )
        done.stderr = LAUNCHERS_NOTE.sub("", done.stderr)
        assert done.returncode == code, done.stdout + done.stderr
        return done

    @contextlib.contextmanager
    def started(self, *arguments, ranks=1, env=None):
        """A run in the background, which does not outlive the block."""
        process = subprocess.Popen(
            self.command(*arguments, ranks=ranks),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=self.environment(env),
        )
        try:
            yield process
        finally:
            process.kill()
            process.communicate(timeout=TIME_LIMIT)

    def report(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def read(self, name, *options, ranks=1):
        """A file's matrix, and what the command said of it."""
        done = self.run("convert", name, "read.npy", "--tile", 2, *options, ranks=ranks)
        return np.load("read.npy"), done.stderr

    def error(self, *arguments, code=2, **options):
        """The one message of a run that must fail and leave the folder as it was."""
        before = sorted(os.listdir())
        done = self.run(*arguments, code=code, **options)
        lines = [line for line in done.stderr.splitlines() if not re.match("startile(-learn)?: warning", line)]
        assert len(lines) == 1 and lines[0].startswith(f"{Path(self.program).name}: "), done.stderr
        assert code == 3 or done.stdout == ""
        assert sorted(os.listdir()) == before
        return lines[0]


@pytest.fixture
def startile(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Startile()


@pytest.fixture
def data():
    """The folder of matrices from public collections, which are not part of the project."""
    if not os.environ.get("STARTILE_TEST_DATA"):
        pytest.skip("STARTILE_TEST_DATA is not set")
    return Path(os.environ["STARTILE_TEST_DATA"])
