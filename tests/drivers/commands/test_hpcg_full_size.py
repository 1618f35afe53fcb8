import pytest
from hpcg_runs import hpcg


def test_matches_the_reference_program_at_full_size(startile):
    report = hpcg(startile, edge=104, ranks=2, timeout=250, env={"MPIEXEC_TIMEOUT": "240"})
    assert (report["valid"], report["equations"], report["nonzeros"]) == (True, 2249728, 59774200)
    assert report["flops"] == pytest.approx(4.14844e10, rel=1e-5)
    assert report["scaled_residual"] == pytest.approx(3.36952e-06, rel=1e-5)
    assert report["relative_residual"] == pytest.approx(3.36952e-06, rel=1e-5)
    assert report["bytes_per_equation"] < 715
