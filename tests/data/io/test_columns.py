"""A table's columns by name."""

from pathlib import Path

import pytest

CLEAN = 'id,x 1,kind,y,note\n0,1.5,"a, b",2,\n1,3,y,4.25,late\n'


@pytest.mark.parametrize(
    "text, ranks",
    [
        (CLEAN, 2),
        ("y against x 1;;\r\n\r\nX 1;day;Y\r\nm;-;s\r\n1,5;1.2.2024;2\r\n3;;4,25\r\n", 1),
        ('"x 1" "y"\n"first" 1.5 2\n"second" 3 4.25\n', 1),
        ("# made by hand\n# x 1\ty\n1.5\t2\n3\t4.25\n", 1),
    ],
)
def test_takes_the_named_columns_in_their_order(startile, text, ranks):
    Path("d.csv").write_text(text)
    assert startile.read("d.csv:y,x 1", ranks=ranks)[0].tolist() == [[2, 1.5], [4.25, 3]]


@pytest.mark.parametrize(
    "text, names, cause",
    [
        (CLEAN, "y,z", "d.csv:1: has no column 'z'; there are 'id', 'x 1', 'kind', 'y', 'note'"),
        (CLEAN, "kind", "d.csv:2: 'a, b' in column 3 is not a number"),
        (CLEAN + "2,5,a,b,6,c\n", "y", "d.csv:4: the row has 6 cells"),
        ("x,y\nNA,NA\n1,2\n", "y", "d.csv:2: column 2 is empty"),
        ("y,y\n1,2\n", "y", "2 columns are named 'y'"),
        ("1.5,2\n3,4\n", "y", "no header"),
        ("1,2\n3,4\n", "2", "--header yes"),
    ],
)
def test_refuses_what_the_names_do_not_settle(startile, text, names, cause):
    Path("d.csv").write_text(text)
    assert cause in startile.error("convert", f"d.csv:{names}", "a.npy")
