"""A file past a limit is refused quickly, and in little memory."""

import gzip
import io
import resource
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest

BANNER = b"%%MatrixMarket matrix coordinate real general\n"
ARRAY = BANNER.replace(b"coordinate", b"array")
CAPS = {"limits": {resource.RLIMIT_DATA: 1 << 30, resource.RLIMIT_CPU: 20}, "timeout": 10, "env": {"STARPU_NCPU": "2"}}


def bomb(start, filler):
    """Expands to 64 GiB."""
    return gzip.compress(start) + gzip.compress(filler * ((1 << 24) // len(filler))) * 4096


def archive_that_declares(count):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (count,)})
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.npy", header.getvalue() + bytes(1 << 16))
        archive.filelist[0].file_size = header.tell() + count * struct.calcsize("d")
    return file.getvalue()


@pytest.mark.parametrize(
    "name, contents, code, cause",
    [
        (
            "a.mtx",
            lambda: BANNER + b"9 9 1000000000000\n1 1 1\n",
            2,
            "after 1 entry, but line 2 declares 1000000000000",
        ),
        ("a.mtx.gz", lambda: gzip.compress(ARRAY + b"1000000 1000000\n1\n"), 2, "declares 1000000000000"),
        ("a.mtx", lambda: BANNER + b"1000000000000 1000000000000 1\n1 1 1\n", 1, "needs 7.3 TiB"),
        ("a.mtx", lambda: ARRAY + b"100000000000 100000000000\n", 2, "beyond the size"),
        ("a.mtx", lambda: BANNER + b"1 1 1\n1 1 " + b"1" * (3 << 20), 2, "a.mtx:3: the line is longer"),
        ("a.mtx.gz", lambda: bomb(BANNER, b"% more\n"), 2, "header is longer"),
        ("a.mtx.gz", lambda: bomb(BANNER, b"%"), 2, "a.mtx.gz:2: the line is longer"),
        ("a.mtx.gz", lambda: bomb(BANNER + b"1 1 1\n", b" \n"), 2, "expands to more than 64.0 MiB"),
        ("a.mtx.gz", lambda: bomb(BANNER + b"1 1 1\n", b"1 1 1 \n\n"), 2, "but line 2 declares 1"),
        ("a.csv.gz", lambda: bomb(b"", b"1,"), 2, "the line is longer than the limit of 64.0 MiB"),
        ("a.csv.gz", lambda: bomb(b"", b"#\n"), 2, "header is longer"),
        ("a.csv.gz", lambda: bomb(b"", b"1,1,1,1,1,1,1,1\n"), 1, "not enough memory"),
        ("a.csv.gz", lambda: bomb(b"1\n", b"#234567\n"), 2, "expands to more"),
        ("a.npz", lambda: archive_that_declares(10**14), 2, "beyond the free memory"),
        ("a.npz", lambda: archive_that_declares(10**5), 2, "damaged"),
    ],
)
def test_past_a_limit(startile, name, contents, code, cause):
    Path(name).write_bytes(contents())
    assert cause in startile.error("convert", name, "out.npz", code=code, **CAPS)


@pytest.mark.parametrize("command", [["convert", "a.mtx", "a.csv"], ["gemm", "random:1x4000000", "a.mtx"]])
def test_a_sparse_file_says_what_its_dense_form_needs(startile, command):
    Path("a.mtx").write_bytes(BANNER + b"4000000 4000000 1\n1 1 1\n")
    assert "a.mtx (4000000x4000000) in dense form, needs 116." in startile.error(*command, code=1, **CAPS)
