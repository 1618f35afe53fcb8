from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

A = [[1.5, 0, 0], [0, 0, 2], [0, -3, 0]]


@pytest.mark.parametrize(
    "text, name, options, expected",
    [
        ("row,col,value\n0,0,1.5\n1,2,2\n2,1,-3\n", "a.csv", [], A),
        ("1.0e+00 1.0e+00 1.5\n2 3 4\n3 2 -3\n2 3 -2\n", "a.csv", [], A),
        (",i,j,v\n0,1,1,1.5\n1,2,3,2\n2,3,2,-3\n", "a.csv", [], A),
        ("value;j;i\n1,5;1;1\n2;3;2\n-3;2;3\n", "a.csv:i,j,value", [], A),
        ("3 3 3\n1 1 1.5\n2 3 2\n3 2 -3\n", "a.csv", ["--header", "yes"], A),
        ("1 1 1.5 2\n1 2 0 0\n", "a.csv", [], [[1.5 + 2j, 0]]),
        ("1 1 5\n", "a.csv", ["--index-base", 0], [[0, 0], [0, 5]]),
    ],
)
def test_reads_each_way_to_write_them(startile, text, name, options, expected):
    Path("a.csv").write_text(text)
    assert startile.read(name, "--sparse-triplets", *options)[0].tolist() == expected


def test_only_a_is_triplets_and_it_stays_sparse(startile):
    a = scipy.sparse.diags([-1.0, 4.5, -1], [-1, 0, 1], (30_000, 30_000), "coo")  # several pieces of text
    Path("a.txt").write_text("".join(f"{i} {j} {value}\n" for i, j, value in zip(a.row + 1, a.col + 1, a.data)))
    Path("b.txt").write_text("2.5\n" * a.shape[0])
    said = startile.run("cg", "a.txt", "b.txt", "--sparse-triplets", "-o", "x.npy", ranks=2).stderr
    np.testing.assert_allclose(a @ np.load("x.npy"), 2.5, rtol=1e-5)
    assert said.count("counted indices from 1") == 1


@pytest.mark.parametrize(
    "text, base, code, cause",
    [
        ("1 1 2\n1 1.5 2\n", 1, 2, "a.csv:2: '1.5' is not a column index"),
        ("1 1 2\n0 1 2\n", 1, 2, "a.csv:2: the row index is 0"),
        ("1 1\n2 1\n", 1, 2, "has 2 columns"),
        ("col,row,value\n1,2,3\n", 1, 2, "starts with 'col'"),
        ("2 2 2\n1 1 5\n2 2 7\n", 1, 2, "--header yes"),
        ("1 1e30 2\n", 0, 2, "beyond the size of any matrix"),
        ("1000000000000 1 2\n", 0, 1, "needs 7.3 TiB"),
    ],
)
def test_refuses_what_are_no_triplets(startile, text, base, code, cause):
    Path("a.csv").write_text(text)
    assert cause in startile.error("convert", "a.csv", "a.npz", "--sparse-triplets", "--index-base", base, code=code)


@pytest.mark.parametrize("header, is_hinted", [("Row,Column,Value", True), ("i,j,a", True), ("x,y,z", False)])
def test_a_header_of_triplets_without_the_option_gets_a_hint(startile, header, is_hinted):
    Path("a.csv").write_text(f"{header}\n1,1,4.5\n1,2,-1\n2,2,3\n")
    table, said = startile.read("a.csv")
    assert table.shape == (3, 3) and ("--sparse-triplets" in said) == is_hinted
    assert "--sparse-triplets" not in startile.read("a.csv", "--sparse-triplets")[1]
