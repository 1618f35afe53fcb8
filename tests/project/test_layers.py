import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LAYERS = ["config", "data", "codelets", "tasks", "drivers"]


def sources(layer):
    folders = [ROOT / layer, ROOT / "include" / "startile" / layer]
    files = [path for folder in folders for path in folder.rglob("*") if path.suffix in (".hpp", ".cpp", ".cu", ".cuh")]
    assert files
    return files


def includes(path):
    return re.findall(r'#\s*include\s*["<]([^">]+)[">]', path.read_text())


def points_up(layer, include):
    above = [other for other in LAYERS if LAYERS.index(other) > LAYERS.index(layer)]
    return include.endswith("startile.hpp") or any(part in above for part in Path(include).parts[:-1])


def test_the_rule_knows_an_upward_include():
    assert points_up("data", "tasks/submit/submit.hpp")
    assert points_up("data", "startile/codelets/implementations.hpp")
    assert points_up("config", "../data/block.hpp")
    assert not points_up("tasks", "data/io/npy.hpp")


def test_includes_point_down():
    upward = [
        (path, name) for layer in LAYERS for path in sources(layer) for name in includes(path) if points_up(layer, name)
    ]
    assert upward == []


def test_public_headers_need_only_each_other_and_mpi():
    for path in (ROOT / "include").rglob("*.hpp"):
        assert [name for name in includes(path) if "." in name and not name.startswith(("startile/", "mpi.h"))] == []


def test_only_submission_calls_starpu_above_the_codelets():
    calls = re.compile(r"\b(starpu_[a-z_]+|MPI_[A-Z][a-z_]+|cuda[A-Z]\w+)\(")
    callers = [path.name for layer in ("tasks", "drivers") for path in sources(layer) if calls.search(path.read_text())]
    assert callers == ["task.cpp"]
