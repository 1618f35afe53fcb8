"""Builds and runs programs as a user of the library would, with the tools of the build under test."""

import os
import re
import subprocess
from pathlib import Path

from conftest import COMMAND, ROOT, TIME_LIMIT, Startile

BUILD = Path(COMMAND).resolve().parent
EXAMPLES = re.findall(r"^add_example\((\w+)\)", (ROOT / "examples" / "CMakeLists.txt").read_text(), re.MULTILINE)


def cache_of(build):
    return dict(re.findall(r"^([\w.-]+):[A-Z]+=(.*)$", (build / "CMakeCache.txt").read_text(), re.MULTILINE))


def is_on(setting):
    return CACHE[setting].upper() in ("ON", "1", "TRUE", "YES")


CACHE = cache_of(BUILD)
STARPU = Path(CACHE["STARPU_PREFIX"])


def run(*command, env=None, cwd=None, timeout=TIME_LIMIT):
    """The output of a command that must succeed. The linker needs the real libraries, never the tests' empty ones."""
    libraries = {"LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH")}
    done = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        env=Startile().environment(libraries | (env or {})),
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        timeout=timeout,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def launch(program, *arguments, ranks=1, **options):
    launcher = [os.environ.get("MPIEXEC", "mpirun"), "-np", ranks] if ranks > 1 else []
    return run(*launcher, program, *arguments, **options)


def cmake(*arguments, env=None, cwd=None):
    return run(CACHE["CMAKE_COMMAND"], *arguments, env={"CMAKE_BUILD_TYPE": None} | (env or {}), cwd=cwd, timeout=1400)


def configure(source, build, *options, env=None):
    """Without a build type, and so without optimisation, which would take most of the time."""
    compilers = {"CC": CACHE["CMAKE_C_COMPILER"], "CXX": CACHE["CMAKE_CXX_COMPILER"]}
    cmake("-S", source, "-B", build, "-G", CACHE["CMAKE_GENERATOR"], *options, env=compilers | (env or {}))


def libraries_of(binary, env=None):
    """Where the loader finds each library, by the name that it is asked for."""
    listing = run("ldd", binary, env=env)
    assert "not found" not in listing, listing
    return {name: Path(path).resolve() for name, path in re.findall(r"(\S+) => (.+) \(0x", listing)}


def files_under(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir())
