from pathlib import Path

import numpy as np
import pytest
import scipy.io
from matio import needs_matio

WRITERS = {
    "a.npy": lambda a: np.save("a.npy", a.astype(">i8")),
    "a.npz": lambda a: np.savez("a.npz", a),
    "a.mat": lambda a: scipy.io.savemat("a.mat", {"a": a}),
    "a.mtx": lambda a: scipy.io.mmwrite("a.mtx", a),
    "a.csv": lambda a: np.savetxt("a.csv", a, "%d"),
}


@pytest.mark.parametrize("name", [pytest.param(name, marks=[needs_matio] * (name == "a.mat")) for name in WRITERS])
def test_an_integer_that_is_rounded_gets_one_warning(startile, name):
    a = np.array([[5], [-(2**53) - 1], [2**53 + 3]])
    WRITERS[name](a)
    values, said = startile.read(name, ranks=2 if name == "a.npy" else 1)
    np.testing.assert_array_equal(values, a.astype(float))
    assert said == f"startile: warning: {name}: integers too large for double precision were rounded\n"


@pytest.mark.parametrize("name", ["a.npy", "a.mtx"])
def test_the_type_decides_what_is_too_large(startile, name):
    WRITERS[name](np.array([[2**62], [-(2**63)], [2**24 + 1]]))
    assert startile.read(name)[1] == ""
    assert "double precision holds them" in startile.read(name, "--type", "f32")[1]


def test_a_number_with_a_point_or_an_exponent_is_no_integer(startile):
    Path("a.csv").write_text("9007199254740993.0\n1e23\n+0001152921504606846976\n")
    assert startile.read("a.csv", "--type", "f32")[1] == ""
