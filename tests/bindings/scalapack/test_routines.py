"""Results beside NumPy's and LAPACK's, and errors beside ScaLAPACK's own."""

import json
from pathlib import Path

import pytest
from drop_in import LIBRARY, Host

pytestmark = pytest.mark.usefixtures("startile")
STAND_IN = LIBRARY.parent / "tests" / "gpu" / "libstand_in_gpu.so"
ROUTINES = {f"p{t}{name}" for t in "sdcz" for name in "gemm syrk trsm potrf potrs posv getrf getrs gesv".split()}


def test_every_routine_on_any_layout_and_grid():
    host = Host()
    host.run("every_routine", 20, 60, ranks=4)
    assert set(host.calls) == ROUTINES | {"pcherk", "pzherk"}
    assert all(taken > 0 and passed == 0 for taken, passed in host.calls.values())


@pytest.mark.parametrize("ranks", [1, 3])
def test_matrices_of_several_tiles(ranks):
    host = Host()
    host.run("every_routine", 5, 700, ranks=ranks)
    assert len(host.calls) > 20 and all(passed == 0 for _, passed in host.calls.values())


@pytest.mark.skipif(not STAND_IN.exists(), reason="the stand-in needs a build with CUDA")
def test_each_rank_uses_its_gpu(tmp_path):
    host = Host(preload=(STAND_IN, LIBRARY))
    Path("reports").mkdir()
    host.run(
        "every_routine",
        4,
        60,
        ranks=2,
        env={"STAND_IN_GPUS": "2", "STAND_IN_REPORT": "reports", "STARPU_PERF_MODEL_DIR": str(tmp_path)},
    )
    seen = [json.loads(path.read_text()) for path in Path("reports").iterdir()]
    assert sorted(rank["contexts"] for rank in seen) == [[0], [1]]
    assert {"gemm", "herk", "trsm", "potrf", "getrf"} <= {name for rank in seen for name in rank["calls"]}
    assert all(passed == 0 for _, passed in host.calls.values())


def test_a_product_of_parts_that_start_inside_blocks():
    host = Host()
    host.run("offsets", ranks=4)
    assert host.calls == {"pdgemm": (1, 0)}


def test_a_bad_pivot_leaves_the_right_hand_side_alone():
    host = Host()
    host.run("failures", ranks=2)
    assert host.calls == {"pdposv": (1, 0), "pdgesv": (1, 0), "pdpotrf": (1, 0)}


def test_pivots_are_rows_of_the_matrix_whatever_its_entries():
    host = Host()
    host.run("not_finite", ranks=2)
    assert list(host.calls.values()) == [(4, 0)] * 4


def test_scalapacks_other_routines_use_the_factors():
    host = Host()
    host.run("inverses", ranks=4)
    assert host.calls["pdgetrf"] == host.calls["pdpotrf"] == (1, 0)


def test_invalid_arguments_get_scalapacks_info_and_report():
    def reports(program):
        program.run("invalid_arguments", ranks=2, env={"GFORTRAN_UNBUFFERED_ALL": "1"})
        return Path("rank0").read_text() + Path("rank1").read_text()

    host = Host()
    ours = reports(host)
    assert ours == reports(Host(preload=())) and "illegal value" in ours
    assert len(host.calls) == 6 and all(taken == 0 for taken, _ in host.calls.values())


def test_an_invalid_product_ends_the_program_as_it_would():
    ours, theirs = (host.run("bad_product", code=247).stderr for host in (Host(), Host(preload=())))
    assert ours == theirs and "had an illegal value" in ours


def test_a_replicated_result_goes_to_scalapack():
    host = Host()
    host.run("replicated_result", ranks=2)
    assert host.calls == {"pdgemm": (0, 1)}
