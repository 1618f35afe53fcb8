import subprocess
from pathlib import Path

import pytest
from conftest import COMMAND, TIME_LIMIT


def test_a_simulated_rank_receives_what_the_formulas_say_and_keeps_few_handles(startile):
    program = Path(COMMAND).parent / "perf" / "scale"
    text = subprocess.check_output([program, "2", "12"], text=True, env=startile.environment(), timeout=TIME_LIMIT)
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines()[2:]]
    assert len(rows) == 8
    for work, ranks, tasks, _, _, handles, _, _, received, formula in rows:
        assert float(received) == pytest.approx(float(formula), rel=0.15), (work, ranks)
        if work == "gemm":
            assert int(tasks) == 8**3 * int(ranks) ** 0.5 and int(handles) <= 3 * 64 + 16


def test_simulated_multigrid_sends_what_real_ranks_do(startile):
    program = Path(COMMAND).parent / "perf" / "multigrid_scale"
    text = subprocess.check_output([program, "48", "3"], text=True, env=startile.environment(), timeout=TIME_LIMIT)
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines()[2:]]
    job = ("cg", "laplace7:48", "--preconditioner", "amg", "--tile", 48**3 // 3, "--iterations")
    short, long = (startile.report(*job, count, ranks=3, env={"STARPU_NCUDA": "0"}) for count in (2, 12))
    assert [int(row[2]) for row in rows[1:]] == long["level_rows"] and [row[3] for row in rows[::4]] == ["3", "1"]
    # The rest is CG's sums.
    assert 0.9 < sum(int(row[-1]) for row in rows) / ((long["bytes_sent"] - short["bytes_sent"]) / 10) <= 1
