import pickle
from pathlib import Path

import numpy as np
import pytest

VALUES = np.arange(35).reshape(5, 7) ** 2 % 101 - 20


def converted(startile, *options, ranks=1):
    startile.run("convert", "in.npy", "out.npy", "--tile", 3, *options, ranks=ranks)
    return np.load("out.npy")


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u1", ">i2", "u2", "i4", ">u4", "i8", "u8", "f2", ">f2", "f4", ">f8", "g", "c8", ">c16", "G"]
)
def test_reads_the_values_that_numpy_loads(startile, dtype, order):
    kind = np.dtype(dtype).kind
    values = VALUES / 8 + 1j * VALUES[::-1] if kind == "c" else VALUES / 8 if kind == "f" else VALUES
    np.save("in.npy", (abs(values) if kind == "u" else values).astype(dtype, order=order))
    np.testing.assert_array_equal(converted(startile), np.load("in.npy"))


def test_reads_every_half_precision_number(startile):
    np.save("in.npy", np.arange(2**16, dtype=np.uint16).view(np.float16))
    np.testing.assert_array_equal(converted(startile, "--tile", 9999), np.load("in.npy"))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_reads_each_version(startile, version):
    with open("in.npy", "wb") as file:
        np.lib.format.write_array(file, VALUES, version)
    np.testing.assert_array_equal(converted(startile, ranks=version[0] + 1), VALUES)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0,), (7,), (1, 7), (7, 1), (300, 2000)])
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_writes_the_bytes_that_numpy_writes(startile, shape, dtype):
    np.save("in.npy", np.random.default_rng(1).standard_normal(shape).astype(dtype))
    converted(startile, "--tile", 700)
    assert Path("out.npy").read_bytes() == Path("in.npy").read_bytes()


def test_changes_type_unless_values_would_be_lost(startile):
    np.save("in.npy", [0.1, 1e30])
    np.testing.assert_array_equal(converted(startile, "--type", "c64"), np.array([0.1, 1e30], np.complex64))
    np.save("in.npy", [0.1, 1e300])
    assert "1e+300 is beyond" in startile.error("convert", "in.npy", "new.npy", "--type", "f32", "--tile", 1, ranks=2)
    np.save("in.npy", [1j])
    assert "imaginary" in startile.error("convert", "in.npy", "new.npy", "--type", "f64")


@pytest.mark.parametrize(
    "array, cause",
    [
        (np.zeros((2, 2, 2)), "3 dimensions"),
        (np.array([{}], object), "pickled"),
        (np.array(["a"]), "text"),
        (np.zeros(2, "f8,i4"), "records"),
        (np.zeros(2, "M8[s]"), "not numbers"),
    ],
)
def test_refuses_what_is_no_matrix(startile, array, cause):
    np.save("in.npy", array)
    assert cause in startile.error("convert", "in.npy", "out.npy")


@pytest.mark.parametrize(
    "damage, cause",
    [
        (lambda good: b"", "empty"),
        (lambda good: good[:40], "truncated"),
        (lambda good: good[:-1], "truncated: 5x7"),
        (lambda good: b"1,2\n3,4\n", "signature"),
        (lambda good: pickle.dumps(VALUES), "pickle"),
        (lambda good: good.replace(b"(5, 7)", b"(5; 7)"), "malformed"),
        (lambda good: good.replace(b"(5, 7), }" + b" " * 12, b"(1000000000000, 7), }"), "truncated"),
        (lambda good: good[:6] + b"\x02\x00\xff\xff\xff\x7f" + good[12:], "limit"),
    ],
)
def test_refuses_a_damaged_file(startile, damage, cause):
    np.save("in.npy", VALUES)
    Path("in.npy").write_bytes(damage(Path("in.npy").read_bytes()))
    message = startile.error("convert", "in.npy", "out.npy")
    assert "in.npy" in message and cause in message
