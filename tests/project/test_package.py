"""What cmake --install and cpack make, used far from the checkout, the build and StarPU's prefix."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from building import BUILD, CACHE, EXAMPLES, STARPU, cmake, configure, files_under, is_on, launch, libraries_of, run
from conftest import ROOT

pytestmark = pytest.mark.skipif(
    not (is_on("STARTILE_INSTALL_RULES") and is_on("STARTILE_BUNDLE_STARPU")),
    reason="this build makes no package that stands alone",
)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    cmake("--install", BUILD, "--prefix", "first", cwd=folder)
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture(scope="module")
def examples(tmp_path_factory, installed):
    folder = tmp_path_factory.mktemp("examples")
    source = shutil.copytree(installed / "share/doc/startile/examples", folder / "source")
    flags = "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Wshadow -Werror"
    configure(source, folder / "build", f"-DCMAKE_PREFIX_PATH={installed}", flags)
    cmake("--build", folder / "build")
    return folder / "build"


def pack(generator, folder, pattern):
    config = BUILD / "CPackConfig.cmake"
    run(CACHE["CMAKE_CPACK_COMMAND"], "--config", config, "-G", generator, "-B", folder, timeout=400)
    (package,) = folder.glob(pattern)
    return package


@pytest.fixture(scope="module")
def from_archive(tmp_path_factory):
    archive = pack("TGZ", tmp_path_factory.mktemp("tgz"), "*.tar.gz")
    folder = tmp_path_factory.mktemp("unpacked")
    run("tar", "-xf", archive, "-C", folder)
    (prefix,) = folder.iterdir()
    return prefix


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("this is not a Debian system")
    return pack("DEB", tmp_path_factory.mktemp("deb"), "*.deb")


@pytest.fixture(scope="module")
def from_deb(tmp_path_factory, deb):
    folder = tmp_path_factory.mktemp("unpacked")
    run("dpkg-deb", "--extract", deb, folder)
    return folder / "usr"


@pytest.fixture(params=["installed", "from_archive", "from_deb"])
def prefix(request):
    return request.getfixturevalue(request.param)


def is_binary(path):
    return path.is_file() and not path.is_symlink() and path.read_bytes().startswith(b"\x7fELF")


def binaries_under(prefix):
    binaries = list(filter(is_binary, prefix.rglob("*")))
    assert len(binaries) >= 4  # the command, the library, and StarPU's two
    return binaries


def dynamic_entries(binary, kinds):
    return re.findall(rf"\((?:{kinds})\).*\[(.*)\]", run("readelf", "--dynamic", binary))


def test_everything_is_there(prefix):
    files = files_under(prefix)
    for pattern in [
        r"bin/startile",
        r"bin/startile-learn",
        r"lib.*/libstartile\.so\.\d+\.\d+",
        r"lib.*/cmake/startile/startileConfigVersion\.cmake",
        r"lib.*/startile/COPYING\.LGPL",
        r"lib.*/startile/NOTICE",
        r"share/man/man1/startile\.1",
        r"share/bash-completion/completions/startile",
        r"share/zsh/.*/_startile",
        r"share/fish/vendor_completions\.d/startile\.fish",
    ]:
        assert any(re.fullmatch(pattern, file) for file in files), pattern
    assert files_under(prefix / "include") == files_under(ROOT / "include")
    assert files_under(prefix / "share/startile/presets") == files_under(ROOT / "config/presets")
    assert (prefix / "share/man/man1/startile.1").read_text() == run(prefix / "bin/startile", "--man")


def test_gemm_and_cg_run_on_the_libraries_that_came_with_them(prefix, tmp_path):
    command = prefix / "bin/startile"
    env = {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": str(tmp_path / "loader")}
    product = launch(command, "gemm", "random:300", "random:300", "--check", "--json", env=env)
    assert json.loads(product)["status"] == "ok"
    solve = json.loads(launch(command, "cg", "laplace7:10", "--check", "--json", ranks=2, env=env))
    assert (solve["status"], solve["ranks"]) == ("converged", 2)

    log = "".join(path.read_text() for path in tmp_path.glob("loader.*"))
    loaded = {Path(path).resolve() for path in re.findall(r"calling init: (.*/libstar(?:pu|tile).*)", log)}
    assert len(loaded) == 3 and all(prefix in path.parents for path in loaded), loaded


@pytest.mark.skipif(not is_on("STARTILE_SCALAPACK"), reason="this build lacks the drop-in for ScaLAPACK")
def test_the_drop_in_for_scalapack_finds_the_library_beside_it(from_archive):
    (drop_in,) = from_archive.rglob("libstartile_scalapack.so")
    program = sys.executable, "-B", ROOT / "tests/bindings/scalapack/scenarios.py", CACHE["SCALAPACK_LIBRARY"]
    env = {"LD_PRELOAD": str(drop_in), "STARTILE_SCALAPACK_MIN_SIZE": "0"}
    assert run(*program, "sizes", 3, env=env) == "loaded: True\n"


def test_a_preset_and_a_trace_work_from_the_archive(from_archive, tmp_path):
    command, preset = from_archive / "bin/startile", from_archive / "share/startile/presets/workstation.ini"
    launch(command, "gemm", "random:64", "random:64", "--config", preset, "--trace", tmp_path / "trace")
    assert "gemm" in launch(command, "trace", tmp_path / "trace")
    assert (tmp_path / "trace/paje.trace").stat().st_size > 0


def test_no_file_points_back_to_the_build(prefix):
    own_paths = CACHE.get("CMAKE_INSTALL_RPATH", "").split(";")
    for binary in binaries_under(prefix):
        folders = [folder for entry in dynamic_entries(binary, "RPATH|RUNPATH") for folder in entry.split(":")]
        assert [folder for folder in folders if not folder.startswith("$ORIGIN") and folder not in own_paths] == []
    for file in prefix.rglob("*.cmake"):
        assert not any(str(folder) in file.read_text() for folder in (ROOT, BUILD, STARPU)), file


def test_the_trace_converter_runs_beside_its_libraries(prefix):
    if not (STARPU / "bin/starpu_fxt_tool").exists():
        pytest.skip("this StarPU has no FxT")
    (tool,) = prefix.glob("lib*/**/startile/bin/starpu_fxt_tool")
    (library,) = [path for name, path in libraries_of(tool).items() if name.startswith("libstarpu")]
    assert library.parent == tool.parent.parent / "lib"
    assert "Paje" in run("sh", "-c", '"$0" --help 2>&1 || true', tool)  # its help exits with an error


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("example", EXAMPLES)
def test_the_examples_run_on_the_installed_package(examples, installed, example, ranks):
    ours = [path for name, path in libraries_of(examples / example).items() if name.startswith("libstar")]
    assert len(ours) == 3 and all(installed in path.parents for path in ours)
    launch(examples / example, ranks=ranks)


@pytest.mark.parametrize("release", ["e456ba8"])
def test_the_examples_of_a_release_build_and_run_unchanged(installed, tmp_path, release):
    archive = ["git", "-C", ROOT, "archive", "--output", tmp_path / "old.tar", release, "examples"]
    if not shutil.which("git") or subprocess.run(archive, capture_output=True, timeout=60).returncode != 0:
        pytest.skip("this copy of the source lacks the history")
    run("tar", "-xf", "old.tar", cwd=tmp_path)
    configure(tmp_path / "examples", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={installed}")
    cmake("--build", tmp_path / "build")
    programs = re.findall(r"^add_example\((\w+)\)", (tmp_path / "examples/CMakeLists.txt").read_text(), re.MULTILINE)
    assert len(programs) >= 5
    for program in programs:
        launch(tmp_path / "build" / program, cwd=tmp_path)


def test_the_blis_plugin_serves_the_installed_command(examples, installed, tmp_path):
    command, plugin = installed / "bin/startile", ("--plugin", examples / "libblis_plugin.so")
    blis = (*plugin, "--impl", "gemm=blis", "--json")
    report = json.loads(launch(command, "gemm", "random:300", "random:300", *blis, "--check"))
    assert (report["status"], list(report["implementations"]["gemm"])) == ("ok", ["blis"])

    a, b = np.random.default_rng(1).random((2, 9, 14)).view(complex)
    np.save(tmp_path / "a.npy", a)
    np.save(tmp_path / "b.npy", b)
    launch(command, "gemm", "a.npy", "b.npy", "--op-a", "c", "--tile", 4, "-o", "c.npy", *blis, ranks=2, cwd=tmp_path)
    np.testing.assert_allclose(np.load(tmp_path / "c.npy"), a.conj().T @ b, rtol=1e-13)


def owners_of(library):
    """The Debian packages with a file of that name; none for a library from elsewhere, such as CUDA's."""
    listing = run("sh", "-c", 'dpkg-query --search "*/$0" || true', library)
    return {line.split(":")[0] for line in listing.splitlines()}


def test_the_deb_asks_for_what_it_needs_and_apt_would_install_it(deb, from_deb):
    depends = set(re.findall(r"(?:^|[,|] )([\w.+-]+)", run("dpkg-deb", "--field", deb, "Depends")))
    shipped = {path.name for path in from_deb.rglob("*")}
    needed = {name for binary in binaries_under(from_deb) for name in dynamic_entries(binary, "NEEDED")} - shipped
    for library in needed:
        if library.startswith("libcu"):
            assert "cuda-libraries" in run("dpkg-deb", "--field", deb, "Recommends")
        else:
            # A dependency may be on the package that chooses among several, as libopenblas0 does.
            assert any(owner.startswith(tuple(depends)) for owner in owners_of(library)), library
    assert owners_of(Path(CACHE["MPIEXEC_EXECUTABLE"]).resolve().name) & depends
    assert not any("starpu" in package for package in depends)
    assert (from_deb / "share/zsh/vendor-completions/_startile").exists()
    assert "Inst startile" in run("apt-get", "install", "--simulate", "--no-install-recommends", deb)
