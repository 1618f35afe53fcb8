"""The examples in the README, the manual and examples/ run as they are written."""

import re

import pytest
from conftest import ROOT
from programs import python


def examples_of(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.fixture(autouse=True)
def in_an_empty_folder(startile):
    pass


def test_the_readme():
    (example,) = examples_of("README.md")
    assert len(example.splitlines()) == 5
    assert float(python(example, prelude="")) < 1e-8


def test_the_manual_alone():
    quiet = "import io, sys\nsys.stderr = io.StringIO()\n"  # for its progress line
    examples = [example for example in examples_of("docs/python.md") if "mpi4py" not in example]
    assert "trace.html" in python("".join(examples), prelude=quiet)


def test_the_manual_on_ranks():
    (example,) = [example for example in examples_of("docs/python.md") if "mpi4py" in example]
    python(example, 2, prelude="", options=["-m", "mpi4py"])


def test_the_membrane(tmp_path):
    printed = python((ROOT / "examples" / "membrane.py").read_text(), prelude="")
    assert "converged, by cg with amg" in printed and "sags by 0.149" in printed
    assert (tmp_path / "membrane.png").read_bytes().startswith(b"\x89PNG")
