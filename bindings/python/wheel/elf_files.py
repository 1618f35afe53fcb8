"""Reads and changes what programs and shared libraries ask the loader for."""

import os
import re
import subprocess
from pathlib import Path

CUDA_LIBRARY = re.compile(r"libcu(dart|blas|blasLt|solver|sparse)\.so\.\d+")


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, text=True, check=True).stdout


def libraries_of(binary: Path) -> dict[str, Path]:
    """Where the loader finds each library, by the name that it is asked for."""
    return {name: Path(path).resolve() for name, path in re.findall(r"(\S+) => (.+) \(0x", output_of("ldd", binary))}


def make_cuda_optional(binaries: list[Path], libraries: dict[str, Path], folder: Path) -> None:
    """NVIDIA's libraries are too large to carry, so the binaries ask for a small auxiliary filter in place of each.

    The loader takes a filter's functions from the real library if the machine has that. Otherwise each of them returns
    cudaErrorNoDevice, and Startile runs on CPUs.
    """
    imports = output_of("nm", "--dynamic", "--undefined-only", *binaries)
    for name in filter(CUDA_LIBRARY.fullmatch, libraries):
        functions = sorted(set(re.findall(rf"(\w+)@{re.escape(name)}$", imports, re.MULTILINE)))
        source, versions, stub = folder / "stub.c", folder / "stub.map", folder / f"optional-{name}"
        source.write_text("".join(f"int {function}(void) {{ return 100; }}\n" for function in functions))
        versions.write_text(f"{name} {{ global: *; }};")
        linking = f"-Wl,-soname,{stub.name},--auxiliary,{name},-rpath,{libraries[name].parent}"
        output_of(
            os.environ.get("CC", "cc"),
            "-shared",
            "-fPIC",
            source,
            linking,
            f"-Wl,--version-script,{versions}",
            "-o",
            stub,
        )
        source.unlink()
        versions.unlink()
        for binary in binaries:
            output_of("patchelf", "--replace-needed", name, stub.name, binary)
