"""ScaLAPACK's own test programs, on four ranks. STARTILE_TEST_FULL=1 runs them in all types on their whole input."""

import os
import re
from pathlib import Path

import pytest
from drop_in import Host

FOLDER = next(Path("/usr/lib").glob("*/scalapack/openmpi-tests"), None)
IS_FULL = os.environ.get("STARTILE_TEST_FULL") == "1"
pytestmark = [
    pytest.mark.skipif(not FOLDER, reason="this needs Debian's scalapack-mpi-test"),
    pytest.mark.usefixtures("startile"),
]


@pytest.mark.parametrize("letter", "sdcz" if IS_FULL else "dc")
def test_level_3_of_the_pblas_with_error_exits(letter):
    name = f"P{letter.upper()}BLAS3TST.dat"
    Path(name).symlink_to(FOLDER / "PBLAS" / name)
    host = Host(FOLDER / "PBLAS" / f"{letter}pb3tst")
    done = host.run(ranks=4)
    rows = re.findall(r"\|  (P\w+) +(\d+) +(\d+) +0 +0", done.stdout)
    assert len(rows) == (8 if letter in "sd" else 11) and all(total == passed != "0" for _, total, passed in rows)
    assert "Error-exit tests completed" in done.stdout and "ERROR" not in done.stdout + done.stderr
    ours = {name.lower(): int(total) for name, total, _ in rows if name[2:] in ("GEMM", "SYRK", "HERK", "TRSM")}
    assert {name: taken for name, (taken, _) in host.calls.items()} == ours


@pytest.mark.parametrize(
    "letter, method", [(t, m) for t in "sdcz" for m in ("lu", "llt")] if IS_FULL else [("s", "lu"), ("z", "llt")]
)
def test_a_factorisation_and_its_solves(letter, method):
    text = (FOLDER / f"{method.upper()}.dat").read_text()
    # Without refinement, which solves twenty times more, and with one block size of the three for the right-hand sides.
    quick = re.sub(r"^T(?=\s+\(T or F\) Test Cond)", "F", text, flags=re.MULTILINE)
    quick = re.sub(r"^3(?=\s+[Nn]umber of NBRHS)", "1", quick, flags=re.MULTILINE)
    Path(f"{method.upper()}.dat").write_text(text if IS_FULL else quick)
    host = Host(FOLDER / f"x{letter}{method}")
    counts = re.findall(r"(\d+) tests (?:completed|skipped)", host.run(ranks=4).stdout)
    assert counts == [{"lu": ("96", "240"), "llt": ("144", "432")}[method][IS_FULL], "0", "0"]
    for routine in ("getrf", "getrs") if method == "lu" else ("potrf", "potrs"):
        taken, passed = host.calls[f"p{letter}{routine}"]
        assert taken >= 48 and passed == 0
