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
