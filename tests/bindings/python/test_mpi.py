"""Beside mpi4py, and on its communicators."""

import pytest
from programs import python

SOLVE = "assert startile.solve([[4]], [8]) == 2\n"
IMPORT = "from mpi4py import MPI\nassert MPI.COMM_WORLD.allreduce(1) == MPI.COMM_WORLD.size\n"
OPEN = "startile.Runtime(MPI.COMM_WORLD)\nkept = startile.Solver(np.eye(MPI.COMM_WORLD.size)[[MPI.COMM_WORLD.rank]])\n"
ON_RANKS = """
    import pytest, scipy.sparse as sp, scipy.sparse.linalg as spla
    from mpi4py import MPI
    from programs import convection, laplacian, random
    comm = MPI.COMM_WORLD
    def own(array):
        "Unequal shares, and none for rank 0 of three."
        cuts = [0, 0, 1, 3][-comm.size - 1:]
        return array[array.shape[0] * cuts[comm.rank] // 3 : array.shape[0] * cuts[comm.rank + 1] // 3]
    def whole(part):
        return np.concatenate(comm.allgather(part))
"""


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize(
    "program",
    [IMPORT + SOLVE + OPEN, SOLVE + IMPORT + OPEN, IMPORT + OPEN + "MPI.Finalize()"],
    ids=["mpi4py first", "Startile first", "finalised by hand"],
)
def test_mpi_starts_and_ends_once(program, ranks):
    python(program, ranks)


@pytest.mark.parametrize("ranks", [2, 3])
def test_each_rank_passes_its_rows_and_gets_one_ranks_bits(ranks):
    program = """
    a, dense, b, tall = laplacian(30), random(90, 90), random(900, 2), random(90, 7)
    def results(own, whole):
        solver = startile.Solver(own(convection(30)), method="gmres", tile=100)
        solver.update(own(2 * convection(30)))
        seen = []
        same_bits = [
            startile.solve(own(a), own(b), x0=own(b), preconditioner="amg", tile=100),
            solver.solve(own(b[:, 0])),
            startile.solve(own(dense), own(b[:90]), tile=32),
        ]
        close = [
            startile.lstsq(own(tall), own(b[:90])),
            startile.lstsq(own(sp.csr_matrix(tall)), own(b[:90]), 0.1, rtol=1e-12),
            startile.cholesky(own(dense @ dense.T)),
            startile.matmul(own(dense), own(tall)),
            startile.matmul(own(a), own(b[:, 0])),
            startile.matmul(own(np.array([[2**61, 1], [1, 1]])), own(np.array([1, 1]))) % 7,
            startile.minres(own(a), own(b[:, 0]), shift=0.5, rtol=1e-12, M=own(sp.identity(900, format="csr")))[0],
            startile.cg(own(a), own(b[:, 0]), maxiter=3, callback=seen.append)[0],
            seen[1],
        ]
        operator = spla.LinearOperator(2 * own(b).shape[:1], lambda x: own(a) @ whole(x), dtype=float)
        close.append(startile.cg(operator, own(b[:, 0]), rtol=1e-12)[0])
        return [*map(whole, same_bits)], [*map(whole, close), startile.Solver(own(dense)).logdet()]
    alone = results(lambda array: array, lambda part: part)
    with startile.Runtime(comm) as runtime:
        assert (runtime.rank, runtime.ranks) == (comm.rank, comm.size)
        spread = results(own, whole)
    for tolerance, found, expected in zip((0, 1e-8), spread, alone):
        for k in range(len(found)):
            np.testing.assert_allclose(found[k], expected[k], rtol=0, atol=tolerance, err_msg=str(k))
    """
    python(ON_RANKS + program, ranks)


def test_an_error_on_one_rank_is_raised_on_all():
    program = """
    a, b = own(laplacian(10)), own(np.ones(100))
    def fails_on_last(*heard):
        if comm.rank == 1:
            raise KeyError("mine")
    passed_on = [RuntimeError, KeyError][comm.rank]
    with startile.Runtime(comm):
        for error, words, work in [
            (ValueError, "b has the shape", lambda: startile.solve(a, b[comm.rank :])),
            (TypeError, "must hold numbers", lambda: startile.matmul(a, [b, "text"][comm.rank])),
            (TypeError, "no option", lambda: startile.Solver(a, **[{}, {"speed": 1}][comm.rank])),
            (ValueError, "disagree", lambda: startile.solve(a, b, rtol=[1e-3, 1e-4][comm.rank])),
            (ValueError, "disagree", lambda: startile.solve([a, a.toarray()][comm.rank], b)),
            (startile.SolveError, "not_finite", lambda: startile.solve(a, b * [1, np.nan][comm.rank])),
            (passed_on, "mine", lambda: startile.cg(a, b, callback=fails_on_last)),
            (passed_on, "mine", lambda: startile.solve(a, b, progress=comm.rank and fails_on_last)),
        ]:
            with pytest.raises(error, match=words):
                work()
        solver = startile.Solver(a)
        assert solver.solve(b.astype(["f", "D"][comm.rank])).dtype == complex
        if comm.rank == 0:
            del solver
        startile.solve(a, b)
    if comm.rank == 1:
        with pytest.raises(RuntimeError, match="another Runtime"):
            solver.solve(b)
    """
    python(ON_RANKS + program, 2)


def test_ranks_may_split_and_trace(tmp_path):
    program = f"""
    part = comm.Split(comm.rank // 2)
    with startile.Runtime(part):
        assert startile.solve((part.size**2 * np.eye(part.size))[[part.rank]], [8]) == 8 / part.size**2
    with startile.Runtime(comm, trace="{tmp_path}") as runtime:
        startile.solve(own(laplacian(10)), own(np.ones(100)), method="cg", tile=30)
    if comm.rank == 0:
        assert runtime.trace.summary["ranks"] == 3
    with pytest.raises(TypeError, match="intracommunicator"):
        startile.Runtime(MPI.COMM_NULL)
    """
    python(ON_RANKS + program, 3)


def test_one_ranks_own_exception_ends_the_job_under_mpi4pys_runner():
    program = """
    with startile.Runtime(comm):
        assert comm.rank == 0, "only here"
        startile.solve(own(np.eye(3)), own(np.ones(3)))
    """
    assert "only here" in python(ON_RANKS + program, 2, code=1, options=["-m", "mpi4py"])
