import gzip
from pathlib import Path

import pytest

CLEAN = "1.5,-2,3e-1\n4,5.25,6\n7,8,-9.5\n"
VALUES = [[1.5, -2, 0.3], [4, 5.25, 6], [7, 8, -9.5]]


def labelled(*labels, text=CLEAN):
    return "".join(f"{label},{line}\n" for label, line in zip(labels, text.splitlines()))


def quoted(text, delimiter):
    return "".join(",".join(f'"{cell}"' for cell in line.split(delimiter)) + "\n" for line in text.splitlines())


SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    "name, contents, note",
    [
        ("a.CSV", CLEAN.rstrip(), ""),
        ("a.tsv", CLEAN.replace(",", "\t").replace("\n", "\r\n"), ""),
        ("a.Txt", "  " + CLEAN.replace(",", " \t ").replace("\n", "\n  ", 2), ""),
        ("a.txt", CLEAN.replace(",", "   ").replace("\n", " \r"), ""),
        ("a.csv", CLEAN.replace(",", ", "), ""),
        ("a.csv", CLEAN.replace(",", "|").replace("-9", "\u22129"), ""),
        ("a.csv", "\ufeff" + quoted(CLEAN, ","), ""),
        ("a.txt", CLEAN.replace(",", "\t").encode("utf-16"), ""),
        ("a.csv", ("\ufeff" + CLEAN).encode("utf-16-be"), ""),
        ("a.csv.gz", gzip.compress(CLEAN.encode()), ""),
        ("a.csv", "x,y,z\n" + CLEAN, "1 line above the numbers: 'x,y,z'"),
        ("a.csv", ("\u00b5m,\u00b0C,z\n" + CLEAN).encode("latin-1"), "1 line above"),
        ("a.csv", '"a, ""b""","two\nlines",c\n' + CLEAN, "2 lines above"),
        ("a.csv", "Run of 3 May,,\n,,\nx,y,z\n" + CLEAN, "3 lines above"),
        ("a.csv", '"0","1","2"\n' + CLEAN, "1 line above"),
        ("a.txt", "# name: A\n# type: matrix\n# rows: 3\n" + CLEAN.replace(",", " "), "3 empty or comment lines"),
        ("a.csv", CLEAN.replace("\n4", "\n,,\n\n4"), "skipped 2 empty"),
        ("a.csv", CLEAN.replace("\n", ",\n"), "ends of the rows"),
        ("a.csv", ",0,1,2\n" + labelled(0, 1, 2), "first column"),
        ("a.csv", '"","V1","V2","V3"\n' + labelled('"1"', '"2"', '"3"'), "first column"),
        ("a.txt", ('"V1","V2","V3"\n' + labelled('"1"', '"2"', '"3"')).replace(",", " "), "first column"),
        ("a.txt", ("0,1,2\n" + labelled(0, 1, 2)).replace(",", "  "), "first column"),
        ("a.csv", "id,x,y,z\n" + labelled(1, 2, 3), "first column"),
        ("a.csv", labelled("a", '"b, c"', "2024-01-01"), "first column"),
        ("a.csv", "sep=;\n" + SEMICOLONS, "decimal marks"),
        ("a.tsv", SEMICOLONS.replace(";", "\t"), "decimal marks"),
        ("a.txt", SEMICOLONS.replace(";", " "), "decimal marks"),
        ("a.csv", quoted(SEMICOLONS, ";"), "decimal marks"),
    ],
)
def test_reads_as_the_clean_file_and_says_what_it_skipped(startile, name, contents, note):
    Path(name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    values, said = startile.read(name)
    assert values.tolist() == VALUES
    assert note in said and bool(note) == bool(said)


@pytest.mark.parametrize(
    "text, values",
    [
        ("7", [[7]]),
        ("b\n1.5\n2\n", [[1.5], [2]]),
        ("2,1\n1,3\n", [[2, 1], [1, 3]]),
        ("0,1\n1,0\n", [[0, 1], [1, 0]]),
        (",0\n0,1.5\n1,2.5\n", [[1.5], [2.5]]),
        ("1,234;2\n", [[1.234, 2]]),
        (" (1.0e+00+-2.0e-01j), 3 - 4i,-5j,Inf", [[1 - 0.2j, 3 - 4j, -5j, float("inf")]]),
    ],
)
def test_reads_small_and_complex_tables(startile, text, values):
    Path("a.csv").write_text(text)
    assert startile.read("a.csv")[0].tolist() == values


@pytest.mark.parametrize(
    "text, readings",
    [
        ("0,1\n1.5,2\n", {"--header=yes": [[1.5, 2]], "--header=no": [[0, 1], [1.5, 2]]}),
        (
            "0,.5\n1,4\n2,6\n",
            {"--index-column=yes": [[0.5], [4], [6]], "--index-column=no": [[0, 0.5], [1, 4], [2, 6]]},
        ),
        ("1,05\n2,5\n", {"--decimal-comma": [[1.05], [2.5]], "--delimiter=comma": [[1, 5], [2, 5]]}),
        ("1,234\t5\n", {"--decimal-comma": [[1.234, 5]]}),
    ],
)
def test_an_ambiguous_table_needs_an_option(startile, text, readings):
    Path("a.csv").write_text(text)
    message = startile.error("convert", "a.csv", "a.npy")
    assert "a.csv:1: " in message and "ambiguous" in message
    for option, values in readings.items():
        assert option.split("=")[0] in message
        assert startile.read("a.csv", option)[0].tolist() == values


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "empty"),
        ("a,b\nc,d\n", "no row of numbers"),
        (CLEAN.replace("5.25", ""), "a.csv:2: column 2 is empty"),
        (CLEAN.replace("5.25", "").replace(",", "\t"), "a.csv:2: column 2 is empty"),
        (CLEAN.replace("1.5", ""), "a.csv:1: column 1 is empty"),
        (CLEAN.replace("3e-1", ""), "a.csv:1: column 3 is empty"),
        (CLEAN.replace("1.5", "NA"), "a.csv:1: column 1 is empty ('NA')"),
        (CLEAN.replace("7", "#DIV/0!"), "a.csv:3: '#DIV/0!' in column 1 is not a number"),
        (CLEAN.replace("1.5", "l.5"), "a.csv:1: 'l.5' in column 1"),
        ("x,y,z\n1,2,\n3,4,\n", "a.csv:2: column 3 is empty"),
        ('1.5\n""\n2\n', "a.csv:2: column 1 is empty"),
        ("1.5.1\n2\n3\n", "a.csv:1: '1.5.1'"),
        ("1,2\n3\n", "a.csv:2: the row has 1 cell"),
        ("3 3\n" + CLEAN.replace(",", " "), "a.csv:1: the row has 2 cells, and the others have 3"),
        (CLEAN + "total,1,2\n", "a.csv:4: 'total'"),
        ("1.234;2,5\n", "one decimal mark"),
        ('"1,234.5",2\n', "'1,234.5' in column 1 is not a number; remove the thousands separators"),
        ("1,2,ok\n3,4,ok\n", "a.csv:2: found no row of numbers up to here; in this one, column 3 is 'ok'"),
        ("# name: A\n1 2\n# name: B\n3 4\n", "a.csv:3: a second Octave variable"),
        ("# type: sparse matrix\n1 1 2\n", "Octave"),
        ("%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 2\n", "name it .mtx"),
        ("1\0,\0002\0", "not text"),
    ],
)
def test_names_the_line_and_the_cause(startile, text, cause):
    Path("a.csv").write_text(text)
    assert cause in startile.error("convert", "a.csv", "a.npy")


def test_a_note_is_said_once(startile):
    Path("a.csv").write_text("x,y,z\n" + CLEAN)
    assert startile.run("convert", "a.csv", "a.npy", ranks=3).stderr.count("skipped") == 1
