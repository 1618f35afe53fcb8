from pathlib import Path

import pytest
from conftest import COMMAND
from hpcg_runs import RESULTS, hpcg, model_residual

TRANSPORTS = ["starpu", "two-sided", "one-sided", "shmem"]


@pytest.mark.parametrize("ranks, grid", [(1, (1, 1, 1)), (2, (2, 1, 1)), (4, (2, 2, 1)), (8, (2, 2, 2))])
def test_all_transports_give_the_same_bits(startile, ranks, grid):
    built = b"liboshmem" in (Path(COMMAND).parent / "libstartile.so").read_bytes()
    reports = [hpcg(startile, "--tile=2048", "--halo", name, ranks=ranks) for name in TRANSPORTS[: 3 + built]]
    for report in reports:
        assert report["valid"] and (report["bytes_sent"] > 0) == (ranks > 1)
        assert [report[name] for name in RESULTS] == [reports[0][name] for name in RESULTS]
    # The four residuals span 22 decades, and rounding alone can move the smallest tenfold.
    assert 0.01 < reports[0]["scaled_residual"] / model_residual((16, 16, 16), grid, 50) < 100
    if not built:
        assert "no OpenSHMEM" in startile.error("hpcg", "--nx=16", "--halo=shmem")
