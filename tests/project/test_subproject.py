"""Startile inside another project, through FetchContent. This is also the build without CUDA."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from building import BUILD, CACHE, STARPU, cache_of, cmake, configure, files_under, launch, libraries_of, run
from conftest import COMMAND, ROOT

CONSUMER = Path(__file__).parent / "consumer"
EXAMPLES = "gemm_own_arrays", "cg_matrix_free", "codelet"  # the test of the packages builds them all


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """A repository of the source as it stands, whatever has been committed or checked out."""

    def is_source(path):
        return not path.name.startswith(".") and not (path / "CMakeCache.txt").exists()

    def left_out(folder, names):
        return [name for name in names if not is_source(Path(folder, name))]

    repository = tmp_path_factory.mktemp("git") / "startile"
    shutil.copytree(ROOT, repository, symlinks=True, ignore=left_out)
    git = ["git", "-c", "user.name=test", "-c", "user.email=", "-C", repository]
    for step in ["init"], ["add", "."], ["commit", "-m", "Snapshot"], ["tag", "snapshot"]:
        run(*git, *step, env={"GIT_CONFIG_GLOBAL": "/dev/null"})
    return repository.as_uri()


@pytest.fixture(scope="module")
def starpu_without_cuda(tmp_path_factory):
    """StarPU's libraries under the headers of a build without CUDA, whose structures are laid out alike.

    Code that leans on CUDA fails to compile against these, and a second StarPU would take minutes to build.
    """
    folder = tmp_path_factory.mktemp("starpu")
    (headers,) = [path for path in map(Path, CACHE["STARPU_INCLUDE_DIRS"].split(";")) if (path / "starpu.h").exists()]
    config = shutil.copytree(headers, folder / "include") / "starpu_config.h"
    config.write_text(re.sub(r"#define STARPU_(USE_CUDA|HAVE_LIBCU|HAVE_NVML).*", "", config.read_text()))
    (folder / "starpumpi-1.4.pc").write_text(
        f"Name: starpumpi\nDescription: without CUDA\nVersion: {CACHE['STARPU_VERSION']}\nRequires: hwloc\n"
        f"Cflags: -I{folder}/include\nLibs: {CACHE['STARPU_LDFLAGS'].replace(';', ' ')}\n"
    )
    return folder


def configure_consumer(build, url, pkg_config_folder, *options):
    path = ":".join(filter(None, [str(pkg_config_folder), os.environ.get("PKG_CONFIG_PATH")]))
    options = [f"-DSTARTILE_URL={url}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *options]
    configure(CONSUMER, build, *options, env={"PKG_CONFIG_PATH": path})


def reusing_launcher(path):
    """A compiler launcher that takes the objects of data/ and tasks/ from the main build, which saves minutes.

    Those layers are the same with and without CUDA, as test_layers.py checks. STARTILE_TEST_FULL=1 compiles them.
    """
    path.write_text(
        f"""#!/bin/sh
for word; do
  case $last in -o) object=$word ;; -MF) needs=$word ;; esac
  last=$word
done
built={shlex.quote(str(BUILD))}/CMakeFiles/startile.dir/Unity/${{object##*/}}
case $object in
  */unity_data* | */unity_tasks*) cp "$built" "$object" && echo "$object: $last" >"$needs" && exit ;;
esac
exec "$@"
"""
    )
    path.chmod(0o755)
    return path


@pytest.fixture(scope="module")
def consumer(tmp_path_factory, url, starpu_without_cuda):
    build = tmp_path_factory.mktemp("consumer")
    # The main build has compiled the kernels for every SIMD target, so one will do here.
    options = f"-DSTARTILE_WERROR={CACHE['STARTILE_WERROR']}", "-DCMAKE_CXX_FLAGS=-DHWY_COMPILE_ONLY_STATIC"
    if os.environ.get("STARTILE_TEST_FULL") != "1":
        options += (f"-DCMAKE_CXX_COMPILER_LAUNCHER={reusing_launcher(build / 'launcher')}",)
    configure_consumer(build, url, starpu_without_cuda, *options)
    cmake("--build", build, "--parallel", 1, "--target", *EXAMPLES)  # other tests run beside this one
    return build


def commands_in(build):
    return {Path(unit["file"]): unit["command"] for unit in json.loads((build / "compile_commands.json").read_text())}


@pytest.mark.parametrize("example", EXAMPLES)
def test_the_examples_run(consumer, example):
    launch(consumer / "examples" / example, ranks=2)


def test_the_command_runs_on_the_library_without_cuda(consumer, startile):
    # Binding every symbol at once shows that the command needs none that only a build with CUDA has.
    path = f"{consumer}/_deps/startile-build:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":")
    env = {"LD_LIBRARY_PATH": path, "LD_BIND_NOW": "1"}
    assert any(consumer in library.parents for library in libraries_of(COMMAND, env).values())
    assert startile.report("info", env=env)["cuda"] == "none"
    assert startile.report("cg", "spd:200", "--check", env=env)["status"] == "converged"


def test_nothing_is_forced_on_the_consumer(consumer, tmp_path):
    assert cache_of(consumer)["CMAKE_BUILD_TYPE"] == ""
    assert json.loads(run(CACHE["CMAKE_CTEST_COMMAND"], "--show-only=json-v1", cwd=consumer))["tests"] == []
    assert list(consumer.rglob("CPackConfig.cmake")) == []
    assert "Boost_DIR" not in cache_of(consumer)
    own = [command for file, command in commands_in(consumer).items() if file.parent.name == "examples"]
    assert own and not any(re.search(r" -W|-DSTARTILE|starpu", command.replace(str(consumer), "")) for command in own)
    cmake("--install", consumer, "--prefix", tmp_path)
    assert files_under(tmp_path) == ["consumer/CMakeLists.txt"]


def test_the_consumer_may_install_the_library_on_its_own_starpu(consumer, tmp_path):
    try:
        cmake(consumer, "-DSTARTILE_INSTALL_RULES=ON", "-DSTARTILE_BUNDLE_STARPU=OFF")
        cmake("--build", consumer, "--target", "startile")
        cmake("--install", consumer, "--prefix", tmp_path)
    finally:
        cmake(consumer, "-DSTARTILE_INSTALL_RULES=OFF")
    assert [name for name in files_under(tmp_path) if "starpu" in name] == []
    (library,) = tmp_path.rglob("libstartile.so")
    found = [path for name, path in libraries_of(library).items() if name.startswith("libstarpu")]
    assert found and all(STARPU.resolve() in path.parents for path in found)


def test_cuda_is_on_for_a_consumer_that_knows_only_cpp(url, startile, tmp_path):
    if startile.report("info")["cuda"] == "none":
        pytest.skip("this build has no CUDA")
    build = tmp_path / "build"
    configure_consumer(build, url, Path(CACHE["STARPU_LIBDIR"], "pkgconfig"))
    (command,) = [command for file, command in commands_in(build).items() if file.suffix == ".cu"]
    assert "-std=c++20" in command
