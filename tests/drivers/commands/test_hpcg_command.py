import os
from pathlib import Path

import numpy as np
import pytest
from conftest import COMMAND, Startile
from hpcg_runs import RESULTS, hpcg, model_residual


@pytest.mark.parametrize(
    "ranks, equations, nonzeros, flops, residual",
    [(1, 32768, 830584, 5.73995e8, 1.04339e-20), (2, 65536, 1678840, 1.16127e9, 1.26595e-16)],
)
def test_matches_the_reference_program(startile, ranks, equations, nonzeros, flops, residual):
    report = hpcg(startile, edge=32, ranks=ranks)
    assert (report["valid"], report["official"], report["status"]) == (True, False, "ok")
    assert (report["equations"], report["nonzeros"], report["iterations"]) == (equations, nonzeros, 50)
    assert report["flops"] == pytest.approx(flops, rel=1e-5)
    # Below 1e-19 the rounding of the dot products decides; in extended precision the first residual is 8.1e-22.
    assert report["scaled_residual"] == pytest.approx(residual, rel=1e-4, abs=2e-21)
    if residual > 1e-19:
        assert report["reached_residual"] == pytest.approx(residual, rel=1e-4, abs=0)
    else:
        assert 4e-22 < report["reached_residual"] <= 1.000001 * report["scaled_residual"]
    assert report["relative_residual"] < 1e-13
    charged = report["seconds"] + report["setup_seconds"] / 10
    assert report["gflops"] == pytest.approx(flops / charged / 1e9, rel=0.02)
    assert sum(report[f"{kernel}_seconds"] for kernel in ("ddot", "waxpby", "spmv", "mg")) <= report["seconds"]


def test_an_official_result_has_three_more_rules_than_a_valid_one(startile):
    default, classic = hpcg(startile), hpcg(startile, "--cg-form=classic")
    short, small, form = default["unofficial_because"]
    assert short == "too short" and "of main memory, not a quarter" in small and "classic" in form
    assert classic["valid"] and [reason[:3] for reason in classic["unofficial_because"]] == [short[:3], small[:3]]
    assert "cg_advance" in default["implementations"] and "cg_advance" not in classic["implementations"]


def block_colour(x, y, z, level):
    return 2 * (z // (8 >> level) % 2) + y // (8 >> level) % 2


def point_colour(x, y, z, level):
    return 7 - (x % 2 + 2 * (y % 2) + 4 * (z % 2))


@pytest.mark.parametrize(
    "option, key", [("--tile=2048", block_colour), ("--smoother=colours", point_colour), ("--smoother=reference", None)]
)
def test_an_ordering_changes_nothing_else_and_pays_for_its_iterations(startile, option, key):
    # On a smaller grid the residual falls so far that rounding, not the ordering, decides it.
    report = hpcg(startile, "--ny=24", option, edge=32, ranks=2)
    expected = model_residual((32, 24, 32), (2, 1, 1), report["iterations"], key)
    assert report["valid"] and report["reached_residual"] == pytest.approx(expected, rel=0.01, abs=0)
    assert report["reached_residual"] <= 1.00001 * report["scaled_residual"]
    assert report["gflops"] * report["seconds"] <= report["flops"] / 1e9


def test_bits_depend_on_neither_workers_nor_scheduler(startile):
    settings = [{"STARPU_NCPU": "1"}, {"STARPU_NCPU": "3", "STARPU_SCHED": "random"}]
    first, second = (hpcg(startile, "--tile=1024", "--halo=two-sided", ranks=2, env=env) for env in settings)
    assert [first[name] for name in RESULTS] == [second[name] for name in RESULTS]


def test_the_summary_has_the_benchmarks_lines(startile):
    Path("hpcg.dat").write_text("HPCG benchmark input file\r\nany text\r\n16 24 16 # points\r\n1\r\n1 2 1\r\n")
    text = startile.run("hpcg", "-o", "summary.txt", ranks=2).stdout
    assert text.startswith(Path("summary.txt").read_text()) and "too short for an official result" in text
    summary = dict(line.rsplit("=", 1) for line in text.splitlines() if "=" in line)
    assert [summary[f"Global Problem Dimensions::Global n{axis}"] for axis in "xyz"] == ["16", "48", "16"]
    times = [float(summary[f"Benchmark Time Summary::{name}"]) for name in ("DDOT", "WAXPBY", "SpMV", "MG", "Total")]
    assert min(times) > 0 and sum(times[:4]) == pytest.approx(times[4], rel=0.1)
    sets, rest = divmod(int(summary["Iteration Count Information::Total number of reference iterations"]), 50)
    assert rest == 0 and (sets > 1 or times[4] > 0.1)  # on a busy machine, one set may fill the second
    assert summary["Spectral Convergence Tests::Unpreconditioned::Maximum iteration count"] in ("11", "12")
    assert summary["Reproducibility Information::Scaled residual variance"] == "0"
    assert float(summary["Final Summary::HPCG result is VALID with a GFLOP/s rating of"]) > 0
    assert summary["Final Summary::Official results execution time (sec) must be at least"] == "1800"


def test_options_win_over_the_file(startile):
    Path("mine.dat").write_text("\n\n16 24 32\n3600\n")
    report = startile.report("hpcg", "mine.dat", "--nz", 16, "--rt", 0)
    assert (report["equations"], report["sets"]) == (16 * 24 * 16, 1)


@pytest.mark.parametrize(
    "options, code, message",
    [
        (["--nx=20"], 2, "the nearest are 16x16x16 and 24x24x24"),
        (["--nx=8"], 2, "the nearest is 16x16x16"),
        (["--nx=16", "--ny=256"], 2, "8 times"),
        (["--nx=16", "--npx=2"], 2, "does not match the 1 rank"),
        (["--nx=2048"], 1, "231701815288 nonzeros"),
        (["--halo=pigeon"], 2, "one of starpu, two-sided"),
        (["--nx=16", "-o", "missing/summary.txt"], 2, "missing"),
        (["missing.dat"], 2, "missing.dat"),
    ],
)
def test_refusals_come_at_once(startile, options, code, message):
    assert message in startile.error("hpcg", *options, code=code, timeout=20)


@pytest.mark.parametrize("body", ["16 16", "16 16 16 16", "16 16 1e2", "16 -16 16", "16 16 16\n1.5", "16,16,16"])
def test_a_bad_file_is_named_with_its_line(startile, body):
    Path("hpcg.dat").write_text(f"one\ntwo\n{body}\n")
    message = startile.error("hpcg")
    assert "hpcg.dat" in message and str(3 + body.count("\n")) + ": expected" in message


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_stencil_example_matches_a_serial_loop(startile, ranks):
    class Stencil(Startile):
        def command(self, *arguments, ranks=1):
            program = os.path.join(os.path.dirname(COMMAND), "perf", "stencil_example")
            return [program if word == COMMAND else word for word in super().command(*arguments, ranks=ranks)]

    n, steps = 13, 9
    Stencil().run(n, steps, "u.npy", ranks=ranks)
    x, y, z = np.indices((n, n, n))
    u = (x + 2 * y + 3 * z) % 7.0
    for _ in range(steps):
        padded = np.pad(u, 1)
        u = 0.4 * u + 0.1 * sum(
            np.roll(padded, shift, axis)[1:-1, 1:-1, 1:-1] for shift in (1, -1) for axis in range(3)
        )
    np.testing.assert_allclose(np.load("u.npy").ravel(), u.ravel(order="F"), rtol=1e-13)
