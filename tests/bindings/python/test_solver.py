"""solve, lstsq and Solver."""

import doctest
import gc
import json
import pickle
import subprocess

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as spla
import startile
from conftest import TIME_LIMIT, needs_mumps
from numpy.testing import assert_allclose, assert_array_equal
from programs import S, convection, laplacian, python, random, residual

COMMAND = startile.get_prefix() / "bin" / "startile"


def test_the_packages_own_example():
    assert doctest.testmod(startile) == (0, 2)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "cg", "preconditioner": "ic0", "variant": "single-reduction", "reorder": "rcm", "rtol": 1e-10},
        {"method": "gmres", "restart": 7, "preconditioner": "amg", "tile": 1000, "mixed_precision": True},
        {"method": "minres", "iterations": 5, "type": "f32"},
    ],
)
def test_it_gives_the_commands_bits_and_report(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    a, b = laplacian(70), random(4900)
    sp.save_npz("a.npz", a)
    np.save("b.npy", b)
    flags = [f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}") for name, value in options.items()]
    command = [COMMAND, "solve", "a.npz", "b.npy", "-o", "x.npy", "--json", "--history", "theirs.csv", *flags]
    report = json.loads(subprocess.run(command, capture_output=True, check=True, timeout=TIME_LIMIT).stdout)
    solver = startile.Solver(a, history="ours.csv", **options)
    assert_array_equal(solver.solve(b), np.load("x.npy"))
    names = "status method preconditioner reason iterations relative_residual ordering storage levels mixed_precision"
    names += " nonzeros variant restart"
    assert {name: solver.result[name] for name in names.split()} == {
        name: report.get(name) for name in names.split()
    } | {"reason": solver.result.reason and report["reason"]}
    assert_array_equal(*(np.loadtxt(name, delimiter=",", skiprows=1) for name in ("ours.csv", "theirs.csv")))


def test_a_failure_is_a_linalg_error_with_the_best_solution():
    a, b = laplacian(30), np.ones(900)
    with pytest.raises(np.linalg.LinAlgError, match="max_iterations: .* after 20 iterations") as caught:
        startile.solve(a, b, method="cg", max_iterations=20)
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, startile.SolveError) and error.result.iterations == 20
    assert residual(a, error.x, b) == pytest.approx(error.result.relative_residual)
    with pytest.raises(startile.SolveError, match=r"not_finite: A\(1, 2\)") as caught:
        startile.solve([[1, np.nan], [0, 1]], [1, 1])
    assert caught.value.x is None


def test_a_doubtful_answer_warns_from_the_callers_line():
    with pytest.warns(startile.SolveWarning, match="singular") as caught:
        x = startile.solve([[1, 1], [1, 1]], [2, 2])
    assert x.sum() == pytest.approx(2) and caught[0].filename == __file__


@pytest.mark.parametrize(
    "options, error, words",
    [
        ({"method": "jacobi"}, ValueError, "method must be one of auto, cg, "),
        ({"method": 3}, TypeError, "method must be a name"),
        ({"precondtioner": "amg"}, TypeError, "did you mean preconditioner"),
        ({"maxiter": 3}, TypeError, "take max_iterations"),
        ({"workers": 3}, TypeError, "startile.Runtime"),
        ({"rtol": -1}, ValueError, "rtol must be finite and at least 0"),
        ({"rtol": np.nan}, ValueError, "rtol must be finite"),
        ({"rtol": "1e-3"}, TypeError, "rtol must be a real number"),
        ({"max_iterations": 10**400}, ValueError, "whole number"),
        ({"max_iterations": np.nan}, ValueError, "whole number"),
        ({"restart": 2.5}, ValueError, "whole number"),
        ({"grid": (3, 3)}, ValueError, "grid"),
        ({"type": "f32", "x0": [1j, 1]}, TypeError, "x0 is complex"),
        ({"x0": [1, 2, 3]}, ValueError, r"x0 must have the shape \(2,\)"),
        ({"block_size": 2}, ValueError, "needs a sparse A"),
        ({"preconditioner": "amg"}, ValueError, "needs a sparse matrix"),
        ({"preconditioner": np.eye(3)}, ValueError, "M must be square with 2 rows"),
        ({"factors": b"missing\xff"}, ValueError, "missing"),
    ],
)
def test_bad_options_are_named(options, error, words):
    with pytest.raises(error, match=words):
        startile.solve(S, [3, 4], **options)


@pytest.mark.parametrize("make", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize("shape", [(30, 8), (8, 30), (12, 12)])
@pytest.mark.parametrize("damp", [0, 0.5])
@pytest.mark.filterwarnings("ignore::startile.SolveWarning")
def test_lstsq_gives_the_shortest_fit(make, shape, damp):
    a, b = random(shape[0], 5) @ random(5, shape[1]), random(shape[0], 2)
    stacked = np.vstack([a, damp * np.eye(shape[1])]), np.vstack([b, np.zeros((shape[1], 2))])
    x = startile.lstsq(make(a), b, damp, check=True)
    assert_allclose(x, np.linalg.lstsq(*stacked, rcond=None)[0], atol=1e-6)


@pytest.mark.parametrize("make", [np.asarray, sp.csr_matrix])
def test_an_intercept_comes_first(make):
    assert_allclose(startile.lstsq(make([[0.0], [1], [2]]), [5, 7, 9], intercept=True), [5, 2])


@pytest.mark.parametrize("make", [sp.csr_matrix, sp.csr_matrix.toarray, spla.aslinearoperator])
def test_a_solver_takes_new_values_types_and_guesses(make):
    a, b = convection(12), random(144)
    solver = startile.Solver(make(a))
    assert solver.result is None
    x = solver.solve(b)
    assert residual(a, x, b) < 1e-8
    solver.solve(b, x0=x)
    assert solver.result.iterations == 0
    assert residual(a, solver.solve(1j * b), 1j * b) < 1e-8
    for other in make(3 * a), (5 * a).toarray(), make(2j * a):
        solver.update(other)
        gc.collect()
        assert residual(other, solver.solve(b), b) < 1e-8
    with pytest.raises(ValueError, match="for the shape"):
        solver.update(S)
    assert residual(2j * a, solver.solve(b), b) < 1e-8


@needs_mumps
def test_one_row_or_an_empty_diagonal_leaves_the_heap_whole():
    program = """
        import scipy.sparse as sp
        for entry in [2, -2, 1j, 1e-30] * 20:
            for a in [[entry]], [[0, entry], [entry, 0]], [[0, 0, entry], [0, 0, 0], [entry, 0, 0]]:
                b = np.sum(a, axis=1)
                assert np.allclose(startile.Solver(sp.csr_matrix(a), method="direct").solve(b), b != 0)
    """
    checks = {"LD_PRELOAD": "libc_malloc_debug.so.0", "MALLOC_CHECK_": "3", "MALLOC_PERTURB_": "165"}
    python(program, env=checks, options=["-W", "ignore"])


def test_a_solver_outlives_its_runtime():
    solver = startile.Solver(laplacian(5))
    with startile.Runtime(workers=1) as runtime:
        assert runtime.cpu_workers == 1
        first = solver.solve(np.ones(25))
        with pytest.raises(RuntimeError, match="within the `with` block"):
            startile.Runtime()
    assert_array_equal(solver.solve(np.ones(25)), first)


@needs_mumps
@pytest.mark.parametrize(
    "a",
    [
        random(6, 6),
        random(6, 6, dtype=complex),
        laplacian(3).toarray(),
        -laplacian(3).toarray(),
        np.array([[2.0, 0, 0], [-1, 2, -1], [0, 0, -3]]),
        np.array([[1.0, 1], [1, 1]]),
    ],
)
def test_the_determinant_is_numpys(a):
    for solver in startile.Solver(a), startile.Solver(a, mixed_precision=True), startile.Solver(sp.csr_matrix(a)):
        assert_allclose(solver.slogdet(), tuple(np.linalg.slogdet(a)), atol=1e-12)
        assert solver.logdet() == solver.slogdet()[1]
    with pytest.raises(startile.SolveError, match="not_finite"):
        startile.Solver(sp.csr_matrix(a + np.nan)).logdet()


def test_factors_and_checkpoints_are_files(tmp_path):
    a, b = random(40, 40), random(40)
    x = startile.solve(a, b, save_factors=tmp_path / "a.factors")
    solver = startile.Solver(np.asfortranarray(a), factors=tmp_path / "a.factors")
    assert_allclose(solver.solve(b), x)
    assert solver.result.reason == "its factors were saved"
    with pytest.raises(ValueError, match="of another matrix"):
        startile.solve(a.T, b, factors=tmp_path / "a.factors")

    def give_up(iteration, residual):
        heard.append(iteration)
        if iteration == 20 and heard[0] == 0:
            raise TimeoutError

    a, b, heard = laplacian(30), np.ones(900), []
    options = {"method": "cg", "checkpoint": tmp_path / "saved", "checkpoint_every": 0, "progress": give_up}
    with pytest.raises(TimeoutError):
        startile.solve(a, b, **options)
    heard.clear()
    assert_array_equal(startile.solve(a, b, **options), startile.solve(a, b, method="cg"))
    assert heard[0] > 10


def test_a_memory_cap_spills(tmp_path):
    a, b = random(700, 700), random(700)
    with startile.Runtime(memory="2M", scratch=tmp_path):
        assert residual(a, startile.solve(a, b), b) < 1e-10
