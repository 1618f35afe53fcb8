import re
from pathlib import Path

import pytest
from conftest import ROOT

# Lowest first. "." stands for the files that lie loose in a layer.
FOLDERS = {
    "config": ". timeline mpi gpu trace starpu memory runtime",
    "data": ". dense sparse multigrid problems io trace",
    "codelets": "registry . vector dense sparse krylov least_squares hpcg",
    "tasks": "trace submit checkpoint vector dense sparse krylov preconditioners multigrid least_squares factors check"
    " solve files hpcg bandwidth",
    "drivers": "cli report commands .",
}
LAYERS = list(FOLDERS)
ORDER = [Path(layer, folder) for layer, folders in FOLDERS.items() for folder in folders.split()]


def sources(folder):
    files = [path for path in (ROOT / folder).rglob("*") if path.suffix in (".hpp", ".cpp", ".cu", ".cuh")]
    assert files
    return [path.relative_to(ROOT) for path in files]


def includes(path):
    return re.findall(r'#\s*include\s*["<]([^">]+)[">]', (ROOT / path).read_text())


def level(path):
    """Raises ValueError for a file in a folder that has no place in the order."""
    return ORDER.index(Path(*Path(path).parent.parts[:2]))


def points_up(path, include):
    """Public headers have a layer, but no subsystem."""
    parts = Path(include).parts
    if parts[0] == "startile" or Path(path).parts[0] == "include":
        layer = next(part for part in Path(path).parts if part in LAYERS)
        layers = ["tasks", "drivers"] if parts[-1] == "startile.hpp" else parts[:-1]
        return any(part in LAYERS[LAYERS.index(layer):][1:] for part in layers)
    return parts[0] == ".." or (parts[0] in LAYERS and level(include) > level(path))


def test_the_rule_knows_an_upward_include():
    assert points_up("data/tiling.cpp", "tasks/submit/submit.hpp")
    assert points_up("data/tiling.cpp", "data/dense/tiles.hpp")
    assert points_up("tasks/sparse/halo.cpp", "tasks/krylov/system.hpp")
    assert points_up("include/startile/data/matrix.hpp", "startile/codelets/implementations.hpp")
    assert points_up("config/message.cpp", "../data/block.hpp")
    assert points_up("tasks/solve/cg.cpp", "startile/startile.hpp")
    assert not points_up("tasks/check/verify/verify.cpp", "data/io/npy.hpp")
    assert not points_up("tasks/vector/diagnosis.hpp", "startile/tasks/cg.hpp")


def test_includes_point_down():
    public = [path for path in sources("include") if path.name != "startile.hpp"]
    files = public + [path for layer in LAYERS for path in sources(layer)]
    assert [(path, name) for path in files for name in includes(path) if points_up(path, name)] == []


def test_few_files_lie_loose_in_a_layer():
    for layer in LAYERS:
        assert len([path for path in (ROOT / layer).iterdir() if path.is_file()]) <= 10, layer


def test_public_headers_need_only_each_other_and_mpi():
    for path in sources("include"):
        assert [name for name in includes(path) if "." in name and not name.startswith(("startile/", "mpi.h"))] == []


@pytest.mark.parametrize("folder", ["bindings/scalapack", "learning"])
def test_an_application_needs_only_the_public_headers(folder):
    names = {name for path in sources(folder) for name in includes(path) if name.endswith(".hpp")}
    assert {name.split("/")[0] for name in names} - {"boost", "nlohmann"} == {"startile", folder.split("/")[0]}
    assert [path for path in sources(folder) if "detail::" in (ROOT / path).read_text()] == []


def test_only_submission_calls_starpu_above_the_codelets():
    calls = re.compile(r"\b(starpu_[a-z_]+|MPI_[A-Z][a-z_]+|cuda[A-Z]\w+)\(")
    files = sources("tasks") + sources("drivers")
    assert [path.name for path in files if calls.search((ROOT / path).read_text())] == ["task.cpp"]


def test_only_sources_of_config_and_codelets_ask_whether_the_build_has_cuda():
    asks = re.compile(r"STARTILE_WITH_CUDA|STARPU_(USE_CUDA|HAVE_LIBCU|HAVE_NVML)|\bstarpu_(cuda|cublas|cusolver)")
    everything = [path for layer in [*LAYERS, "include"] for path in sources(layer)]
    files = [path for path in everything if asks.search((ROOT / path).read_text())]
    assert files and all(path.parts[0] in ("config", "codelets") and path.suffix != ".hpp" for path in files), files


def reached_from(path):
    """The project's headers that a file includes, directly or through others."""
    found, waiting = set(), [path]
    while waiting:
        fresh = {name for name in includes(waiting.pop()) if (ROOT / name).exists()} - found
        found |= fresh
        waiting += fresh
    return found


def test_the_commands_do_their_mathematics_through_the_public_headers():
    def internal(command):
        reached = reached_from(f"drivers/commands/{command}.cpp")
        return [name for name in reached - {"tasks/files/files.hpp"} if name.startswith(("tasks/", "codelets/"))]

    commands = ("gemm", "cg", "solve", "linear_system", "cholesky", "cgls", "solver")
    assert [name for command in commands for name in internal(command)] == []
    assert "tasks/hpcg/benchmark.hpp" in internal("hpcg")
