"""The wheel, in a fresh environment with NumPy 1, where the checkout, the build, StarPU and CUDA are hidden."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import startile
from conftest import COMMAND, ROOT, Startile

BUILD = Path(COMMAND).resolve().parent
SETTINGS = dict(re.findall(r"^(\w+):[A-Z]+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE))
(WHEEL,) = (BUILD / "python" / "wheel").iterdir()
# Every system that the wheel's tag admits has these.
SYSTEMS_OWN = re.compile(r"ld-linux|lib(c|m|dl|rt|pthread|util|resolv|z|gcc_s|stdc\+\+)[.-]")
OF_CUDA = re.compile(r"lib(cu(dart|blas|solver|sparse)|nvJitLink)")


def libraries_in(ldd_output):
    return dict(re.findall(r"(\S+) => (.+) \(0x", ldd_output))


def run(*command, env=None, code=0, cwd=None):
    own = Startile().environment({"LD_LIBRARY_PATH": None, "PYTHONPATH": None} | (env or {}))
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, env=own, cwd=cwd, timeout=280)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout if code == 0 else done.stdout + done.stderr


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a user")
    run(sys.executable, "-m", "venv", "--without-pip", folder / "env")
    packages = WHEEL, 'numpy<2; python_version < "3.13"', "scipy", "pytest"
    run(sys.executable, "-m", "pip", "--python", folder / "env/bin/python", "install", "--no-compile", *packages)
    shutil.copytree(Path(__file__).parent, folder / "tests")
    shutil.copy(ROOT / "tests" / "conftest.py", folder / "tests")
    return folder


@pytest.fixture
def run_apart(home):
    unshare = ["unshare", "--mount", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    if subprocess.run([*unshare, "true"], capture_output=True, timeout=20).returncode != 0:
        pytest.skip("hiding folders needs the right to make a mount namespace")
    # Where nvcc lies says nothing of its libraries, since it may be a script that calls the real one.
    linked = {name: Path(path).resolve().parent for name, path in libraries_in(run("ldd", COMMAND)).items()}
    cuda = {folder for name, folder in linked.items() if OF_CUDA.match(name)} - {linked["libc.so.6"]}
    hidden = [BUILD, ROOT, Path(SETTINGS["STARPU_PREFIX"]), *cuda]
    hide = 'while [ "$1" != -- ]; do mount -t tmpfs none "$1" || exit; shift; done; shift; exec "$@"'
    folders = [folder for folder in hidden if folder not in (Path("/usr"), Path("/usr/local"))]
    env = {"STARTILE_COMMAND": str(next(home.rglob("prefix/bin/startile"))), "STARPU_PERF_MODEL_DIR": str(home)}
    return lambda *command: run(*unshare, "sh", "-c", hide, "sh", *folders, "--", *command, env=env, cwd=home)


def test_it_is_under_60_mb_and_has_the_librarys_version():
    assert WHEEL.stat().st_size < 60e6
    assert WHEEL.name.split("-")[1] == startile.__version__ == run(COMMAND, "--version").split()[1]


def test_the_package_passes_its_tests_there(home, run_apart):
    tests = [f"tests/test_{name}.py" for name in ("arrays", "solver", "scipy")]
    assert "passed" in run_apart(home / "env/bin/python", "-m", "pytest", "-q", "-k", "not are_not_copied", *tests)


def test_the_command_runs_there_on_two_ranks(home, run_apart):
    command = os.environ.get("MPIEXEC", "mpirun"), "-np", 2, home / "env/bin/startile"
    report = json.loads(run_apart(*command, "solve", "laplace7:20", "-o", "x.mat", "--check", "--json"))
    assert (report["status"], report["ranks"]) == ("converged", 2) and (home / "x.mat").exists()


def test_it_asks_the_machine_for_mpi_alone(home, run_apart):
    def outside(binary):
        found = libraries_in(run_apart("ldd", binary)).items()
        return {name: path for name, path in found if not path.startswith(str(home)) and not SYSTEMS_OWN.match(name)}

    for binary in next(home.rglob("startile/_native*.so")), next(home.rglob("prefix/bin/startile")):
        needed = outside(binary)
        of_mpi = {name: path for name, path in needed.items() if name.startswith(("libmpi", "liboshmem"))}
        assert of_mpi and set(needed) == set(of_mpi).union(*map(outside, of_mpi.values()))


def test_nvidias_functions_take_the_place_of_the_stubs_where_they_exist(tmp_path):
    if not list(startile.get_prefix().glob("lib/optional-*")):
        pytest.skip("this build has no CUDA")
    run(sys.executable, "-c", "import startile", env={"LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": str(tmp_path / "log")})
    log = "".join(path.read_text() for path in tmp_path.iterdir())
    homes = set(re.findall(r"libstar[^/]* \[0\] to .*/(\S+) \[0\]: normal symbol `cu(?:da|blas|solver)", log))
    assert len(homes) >= 3 and all(name.startswith("libcu") for name in homes)


def test_a_source_install_names_what_is_missing(tmp_path):
    if not shutil.which("dpkg-query"):
        pytest.skip("this is not a Debian system")
    (tmp_path / "dpkg-query").write_text(f'#!/bin/sh\n{shutil.which("dpkg-query")} "$@" | grep -v libfmt-dev\n')
    (tmp_path / "dpkg-query").chmod(0o755)
    pip = sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT
    assert "run: apt-get install libfmt-dev\n" in run(*pip, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"}, code=1)


def test_the_stubs_fit_the_extension_and_serve_a_caller(tmp_path):
    stub = (Path(startile.__file__).parent / "_native.pyi").read_text()
    assert set(re.findall(r"^def (\w+)", stub, re.MULTILINE)) == {
        name for name in dir(startile._native) if name[0] != "_"
    }
    (tmp_path / "caller.py").write_text(
        "import startile\nx, info = startile.cg([[1]], [1])\nx.shape + (info,)\nstartile.Solver(x).logdet().upper()\n"
    )
    (finding,) = run(
        sys.executable, "-m", "mypy", "--strict", "--no-error-summary", "caller.py", cwd=tmp_path, code=1
    ).splitlines()
    assert finding.startswith('caller.py:4: error: "float" has no attribute "upper"')
