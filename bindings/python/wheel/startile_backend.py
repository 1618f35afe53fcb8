"""What pip calls to build the wheel.

scripts/build makes the library and the command, scikit-build-core adds the extension, and auditwheel copies in the
other libraries. It renames those, so that NumPy or another package never gets ours in place of its own.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from elf_files import libraries_of, make_cuda_optional, output_of
from scikit_build_core import build as scikit_build

ROOT = Path(__file__).resolve().parents[3]

build_sdist = scikit_build.build_sdist
get_requires_for_build_wheel = scikit_build.get_requires_for_build_wheel
prepare_metadata_for_build_wheel = scikit_build.prepare_metadata_for_build_wheel


def install_library(prefix: Path) -> None:
    """Builds as scripts/run does, in the same folder and with the same cache, but installs no system package."""
    if subprocess.run([ROOT / "scripts" / "build"], env={"STARTILE_INSTALL": "ask", **os.environ}).returncode != 0:
        sys.exit("Startile's library was not built; the lines above say why")
    output_of("cmake", "--install", os.environ.get("STARTILE_BUILD", ROOT / "build"), "--prefix", prefix, "--strip")


def copy_for_wheel(prefix: Path, carried: Path) -> None:
    """A wheel has no links, so each library is there once, under the name that the loader asks for."""
    shutil.copytree(prefix / "include", carried / "include")
    for notice in prefix.glob("lib*/**/startile/NOTICE"):
        shutil.copytree(notice.parent, carried / "share" / "starpu", ignore=shutil.ignore_patterns("bin", "lib"))
    command = prefix / "bin" / "startile"
    libraries = libraries_of(command)
    originals = {carried / "lib" / name: path for name, path in libraries.items() if prefix in path.parents}
    originals[carried / "bin" / "startile"] = command
    for copy, original in originals.items():
        copy.parent.mkdir(exist_ok=True)
        shutil.copy(original, copy)
        output_of("patchelf", "--set-rpath", "$ORIGIN/../lib", copy)
    make_cuda_optional(list(originals), libraries, carried / "lib")


def libraries_of_mpi(prefix: Path) -> set[str]:
    """They stay the machine's, so that its launcher and mpi4py use the same ones."""
    linked = libraries_of(prefix / "bin" / "startile")
    own = {name: path for name, path in linked.items() if name.startswith(("libmpi", "liboshmem"))}
    return set(own).union(*map(libraries_of, own.values()))


def build_wheel(
    wheel_directory: str, config_settings: dict[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    with TemporaryDirectory() as name:
        work = Path(name).resolve()
        prefix, carried = work / "prefix", work / "carried"
        install_library(prefix)
        copy_for_wheel(prefix, carried)
        settings = {"cmake.define.startile_ROOT": str(prefix), "cmake.define.STARTILE_CARRIED": str(carried)}
        plain = work / scikit_build.build_wheel(str(work), settings | (config_settings or {}))
        excluded = [f"--exclude={library}" for library in sorted(libraries_of_mpi(prefix))]
        output_of(sys.executable, "-m", "auditwheel", "repair", *excluded, "--wheel-dir", work / "whole", plain)
        (wheel,) = (work / "whole").iterdir()
        Path(wheel_directory).mkdir(parents=True, exist_ok=True)
        shutil.copy(wheel, wheel_directory)
        return wheel.name
