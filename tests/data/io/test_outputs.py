import os
import resource
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

READERS = {
    "npz": lambda name, dtype: np.load(name)["arr_0"],
    "mtx": lambda name, dtype: scipy.io.mmread(name),
    "mtx.gz": lambda name, dtype: scipy.io.mmread(name),
    "csv": lambda name, dtype: np.loadtxt(name, dtype, delimiter=","),
    "tsv": lambda name, dtype: np.loadtxt(name, dtype, delimiter="\t"),
    "txt": lambda name, dtype: np.loadtxt(name, dtype),
}


def awkward(dtype):
    """Numbers of any bits, and the special ones."""
    real = np.finfo(dtype).dtype
    reals = np.frombuffer(np.random.default_rng(1).bytes(60 * np.dtype(dtype).itemsize), real).copy()
    reals[np.isnan(reals)] = 1
    reals[:6] = [-0.0, np.inf, -np.inf, np.nan, np.finfo(real).smallest_subnormal, np.finfo(real).max]
    return reals.view(dtype).reshape(6, 10)


@pytest.mark.parametrize("dtype, ranks", [(np.float32, 1), (np.float64, 3), (np.complex128, 1)])
@pytest.mark.parametrize("extension", READERS)
def test_numpy_and_scipy_read_back_the_same_bits(startile, extension, dtype, ranks):
    a = awkward(dtype)
    np.save("a.npy", a)
    startile.run("convert", "a.npy", f"a.{extension}", "--tile", 4, ranks=ranks)
    assert READERS[extension](f"a.{extension}", dtype).astype(dtype, order="C").tobytes() == a.tobytes()


@pytest.mark.parametrize("ranks", [1, 4])
@pytest.mark.parametrize(
    "extension, reader, cols", [("npz", scipy.sparse.load_npz, 10**10), ("mtx", scipy.io.mmread, 10**9)]
)
def test_a_sparse_matrix_stays_sparse(startile, extension, reader, cols, ranks):
    random = np.random.default_rng(2)
    places = random.integers(0, [[5], [cols]], (2, 70_000))
    a = scipy.sparse.coo_matrix((random.standard_normal(70_000), places), (6, cols))
    scipy.sparse.save_npz("in.npz", a)
    startile.run("convert", "in.npz", f"a.{extension}", ranks=ranks)
    found, expected = reader(f"a.{extension}").tocsr(), a.tocsr()
    assert found.shape == a.shape
    for part in ("indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(found, part), getattr(expected, part))


def test_any_format_is_an_operand_and_nan_passes_through_a_product(startile):
    Path("a.csv").write_text("1,nan\n2,inf\n3,4\n")
    scipy.io.mmwrite("b.mtx", scipy.sparse.coo_matrix([[2.0], [1.0]]))
    startile.run("gemm", "a.csv", "b.mtx", "-o", "c.txt")
    np.testing.assert_array_equal(np.loadtxt("c.txt"), [np.nan, np.inf, 10])


@pytest.mark.parametrize("name", ["a.npz", "a.mtx", "a.csv", "a.mtx.gz"])
def test_a_write_that_runs_out_of_room_keeps_the_old_file(startile, name):
    Path(name).write_text("old")
    limits = {resource.RLIMIT_FSIZE: 16 << 20}
    assert f"{name}: cannot write" in startile.error("convert", "random:1600", name, code=1, limits=limits, ranks=2)
    assert Path(name).read_text() == "old"


def test_a_killed_run_keeps_the_old_file_and_the_next_clears_up(startile):
    Path("a.csv").write_text("old")
    partial = Path(".a.csv.partial0")
    with subprocess.Popen(startile.command("convert", "random:6000", "a.csv"), env=startile.environment()) as run:
        deadline = time.monotonic() + 30
        while not any(entry.name == partial.name and has_bytes(entry) for entry in os.scandir()):
            if run.poll() is not None or time.monotonic() > deadline:
                break
        run.kill()
    assert partial.exists() and Path("a.csv").read_text() == "old"
    startile.run("convert", "random:2", "a.csv")
    assert os.listdir() == ["a.csv"]


def has_bytes(entry):
    try:
        return entry.stat().st_size > 0
    except FileNotFoundError:
        return False


def test_an_unwritable_output_is_named_before_anything_is_read(startile):
    os.mkdir("c.mtx")
    assert "c.mtx: cannot write" in startile.error("gemm", "missing.csv", "random:3", "-o", "c.mtx")
