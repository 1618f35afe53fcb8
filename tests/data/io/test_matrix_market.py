import gzip
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

BANNER = "%%MatrixMarket matrix coordinate real general\n"
CLEAN = BANNER + "% a comment\n2 3 3\n1 1 1500\n2 3 -0.1\n1 2 1\n"
VALUES = [[1500, 1, 0], [0, 0, -0.1]]


@pytest.mark.parametrize(
    "contents",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\n\n \t\n"),
        " " + CLEAN.replace("\n", " \n\t  "),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        CLEAN[1:],
        CLEAN.upper(),
        CLEAN.lower(),
        CLEAN.replace("1500", "1.5D+03"),
        CLEAN.replace("1 2 1", "+1 +2 +1.0"),
        CLEAN.replace("1 2 1", "1.0000000e+00 2.0000000e+00 1"),
        CLEAN.replace("-0.1", "-0.1000000000000000055511151231257827021181583"),
        CLEAN.replace("\n1 2 1", "\n% between\n1 2 1 % behind"),
        CLEAN.replace("3 3\n1 1 1500", "3 4\n1 1 1000\n1 1 500"),
        CLEAN.encode("utf-16"),
        gzip.compress(CLEAN.encode()),
        gzip.compress(CLEAN[:70].encode()) + gzip.compress(CLEAN[70:].encode()),
    ],
)
def test_reads_as_the_clean_file(startile, contents):
    Path("a.MTX").write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    values, said = startile.read("a.MTX")
    assert values.tolist() == VALUES and said == ""


@pytest.mark.parametrize("layout", ["array", "coordinate"])
@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric", "hermitian"])
def test_reads_each_symmetry_that_scipy_writes(startile, symmetry, layout):
    a = np.arange(25).reshape(5, 5) ** 2 % 17 + 1j * (np.arange(25).reshape(5, 5) % 7)
    a = {"general": a, "symmetric": a + a.T, "skew-symmetric": a - a.T, "hermitian": a + a.conj().T}[symmetry]
    if (symmetry, layout) == ("skew-symmetric", "array"):
        a = a.real  # for a complex one, SciPy 1.10 wrongly writes the diagonal too
    scipy.io.mmwrite("a.mtx", a if layout == "array" else scipy.sparse.coo_matrix(a), symmetry=symmetry)
    np.testing.assert_array_equal(startile.read("a.mtx")[0], a)
    startile.run("convert", "a.mtx", "b.mtx.gz", ranks=2)
    np.testing.assert_array_equal(scipy.sparse.coo_matrix(scipy.io.mmread("b.mtx.gz")).toarray(), a)


@pytest.mark.parametrize(
    "text, values, note",
    [
        ("matrix coordinate real hermitian\n2 2 2\n1 1 2\n2 1 1", [[2, 1], [1, 0]], ""),
        ("matrix coordinate pattern skew-symmetric\n2 2 1\n2 1", [[0, -1], [1, 0]], ""),
        ("matrix coordinate integer symmetric\n2 2 2\n2 1 3\n2 1 4", [[0, 7], [7, 0]], ""),
        ("matrix coordinate real symmetric\n2 2 2\n2 1 3\n1 2 3", [[0, 6], [6, 0]], "both have entries"),
        ("matrix coordinate real general\n1 2 0", [[0, 0]], ""),
        ("vector coordinate real general\n3 2\n3 5\n1 -inf", [-np.inf, 0, 5], ""),
        ("vector array real general\n2\n1e999\n1e-999", [np.inf, 0], "became infinity"),
    ],
)
def test_reads_special_forms(startile, text, values, note):
    Path("a.mtx").write_text("%%MatrixMarket " + text)
    found, said = startile.read("a.mtx")
    assert found.tolist() == values and note in said and bool(note) == bool(said)


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "a.mtx: the file is empty"),
        ("2 3 3\n1 1 1\n", "a.mtx:1: expected a banner"),
        (BANNER + "% only\n", "a.mtx:2: the file ends before its size line"),
        (BANNER + "1 1 1.5\n", "a.mtx:2: expected the size line"),
        (CLEAN + "2 2 2\n", "a.mtx:7: the file ends after 4 entries, but line 3 declares 3"),
        (CLEAN.replace("1 2 1\n", ""), "a.mtx:5: the file ends after 2 entries, but line 3 declares 3"),
        (CLEAN.replace("2 3 -", "0 3 -"), "a.mtx:5: row index 0 is out of range"),
        (CLEAN.replace("2 3 -", "2 4 -"), "column index 4 is out of range: indices count from 1, and the matrix has 3"),
        (CLEAN.replace("2 3 -", "18446744073709551617 3 -"), "out of range"),
        (CLEAN.replace("2 3 -", "1.5 3 -"), "'1.5' is not a row index"),
        (CLEAN.replace("-0.1", "-0,1").replace("\n", "\r\n"), "a.mtx:5: '-0,1' is not a number"),
        (CLEAN.replace("-0.1", "1 2"), "a.mtx:5: '2' is too much"),
        (CLEAN.replace(" -0.1", ""), "a.mtx:5: a value is missing"),
        (CLEAN.replace("general", "symmetric"), "not square"),
    ],
)
def test_names_the_line_and_the_cause(startile, text, cause):
    Path("a.mtx").write_bytes(text.encode())
    assert cause in startile.error("convert", "a.mtx", "a.npz")


@pytest.mark.parametrize("ranks", [1, 3])
def test_an_error_far_into_a_file_has_its_line(startile, ranks):
    lines = ["1 1 0.12345678901234567"] * 900_000
    lines[700_000] = lines[800_000] = "1 1 x"
    Path("a.mtx").write_text(BANNER + "1 1 900000\n" + "\n".join(lines))
    assert "a.mtx:700003: 'x'" in startile.error("convert", "a.mtx", "a.npy", ranks=ranks)


@pytest.mark.parametrize("damage, cause", [(lambda z: z[:-9], "truncated"), (lambda z: z[:-6] + b"xxxxxx", "damaged")])
def test_damaged_gzip_is_refused(startile, damage, cause):
    Path("a.mtx.gz").write_bytes(damage(gzip.compress(CLEAN.encode())))
    assert cause in startile.error("convert", "a.mtx.gz", "a.npy")


def by_the_definition(path):
    """An independent reading. SciPy 1.10 cannot read vectors, nor several of the permissive forms."""
    text = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()
    _, kind, layout, field, symmetry = text.splitlines()[0].lower().split()
    sizes, *lines = [line.split() for line in text.splitlines() if line.strip() and "%" not in line]
    rank = 1 if kind == "vector" else 2
    a = np.zeros([int(size) for size in sizes[:rank]], complex)
    lowest = {"general": -np.inf, "skew-symmetric": 1}.get(symmetry, 0)
    places = (p[::-1] for p in np.ndindex(a.shape[::-1]) if p[-1] - p[0] >= lowest)
    for words in lines:
        place = next(places) if layout == "array" else tuple(int(words.pop(0)) - 1 for _ in range(rank))
        value = 1 if field == "pattern" else complex(*map(float, words))
        a[place] += value
        if symmetry != "general" and place[0] != place[1]:
            a[place[::-1]] += {"symmetric": value, "skew-symmetric": -value, "hermitian": np.conj(value)}[symmetry]
    return a


def test_reads_the_public_test_files(startile, data):
    paths = [path for path in (data / "formats").rglob("*.mtx*") if path.parent.name != "invalid"]
    assert paths
    for path in paths:
        np.testing.assert_array_equal(startile.read(path)[0], by_the_definition(path), str(path))


def test_refuses_the_invalid_public_test_files(startile, data):
    paths = list((data / "formats").rglob("invalid/*"))
    assert paths
    for path in paths:
        assert re.search(re.escape(path.name) + r":\d+: \S+", startile.error("convert", path, "a.npy"))


def test_reads_real_matrices_as_scipy_does(startile, data):
    for k, path in enumerate(sorted((data / "matrices").glob("*.mtx"))):
        expected = scipy.io.mmread(path)
        startile.run("convert", path, "a.npz", ranks=1 + k % 2)
        found = scipy.sparse.load_npz("a.npz") if scipy.sparse.issparse(expected) else np.load("a.npz")["arr_0"]
        assert (found != expected).sum() == 0, path
