"""cg, minres, gmres and bicgstab beside SciPy's, and with SciPy's own callers."""

import inspect
import warnings

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse as sp
import scipy.sparse.linalg as spla
import startile
from numpy.testing import assert_allclose
from programs import S, convection, laplacian, random, residual

METHODS = ["cg", "minres", "gmres", "bicgstab"]
RTOL = "rtol" if "rtol" in inspect.signature(spla.cg).parameters else "tol"


@pytest.fixture(autouse=True)
def no_warning_of_ours(request):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore" if "newton" in request.node.name else "error", startile.SolveWarning)
        warnings.simplefilter("ignore", DeprecationWarning)
        yield


def system_for(method):
    return laplacian(12) if method in ("cg", "minres") else convection(12), random(144)


@pytest.mark.parametrize("method", METHODS)
def test_it_takes_all_of_scipys_arguments(method):
    ours, theirs = (inspect.signature(getattr(home, method)).parameters for home in (startile, spla))
    assert set(theirs) - {"restrt"} <= set(ours)
    if RTOL == "rtol":
        assert [(p.name, p.default, p.kind) for p in theirs.values()] == [
            (p.name, p.default, p.kind) for p in ours.values()
        ][:-1]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("make", [sp.csr_matrix, sp.csr_matrix.toarray, spla.aslinearoperator])
def test_any_form_of_a_and_m_converges(method, make):
    a, b = system_for(method)
    inverse = sp.csr_matrix(np.linalg.inv(laplacian(12).toarray() + 0.1 * np.eye(144)))
    counts = []
    for m in None, make(inverse):
        calls = []
        x, info = getattr(startile, method)(make(a), b[:, None], rtol=1e-9, M=m, callback=calls.append)
        assert info == 0 and x.shape == (144,) and residual(a, x, b) <= 1e-9
        counts.append(len(calls))
    assert counts[1] < counts[0] / 2


@pytest.mark.parametrize("method", ["cg", "minres", "bicgstab"])
def test_the_callback_sees_scipys_iterates(method):
    a, b = system_for(method)
    seen = {startile: [], spla: []}
    for home, iterates in seen.items():
        options = {"maxiter": 6, "callback": lambda x: iterates.append(x.copy()), RTOL: 1e-12}
        x, info = getattr(home, method)(a, b, random(144, seed=1), **options)
        assert info == 6
    assert_allclose(seen[startile], seen[spla], atol=1e-9)


@pytest.mark.parametrize("kind, count", [("x", 3), ("pr_norm", 15), ("legacy", 3)])
def test_gmres_counts_and_calls_back_as_scipy_does(kind, count):
    a, b = system_for("gmres")
    heard = []
    x, info = startile.gmres(a, b, restart=5, maxiter=3, callback=heard.append, callback_type=kind)
    assert info == 3 and len(heard) == count
    if kind == "x":
        assert_allclose(
            heard, [spla.gmres(a, b, restart=5, maxiter=cycles, atol=0)[0] for cycles in (1, 2, 3)], atol=1e-9
        )
    else:
        assert heard[-1] == pytest.approx(residual(a, x, b))


def test_the_rarer_arguments(capsys):
    a, b = system_for("minres")
    for given in a, a.toarray(), spla.aslinearoperator(a):
        x, info = startile.minres(given, b, shift=1.3, tol=1e-9)
        assert info == 0 and residual(a - 1.3 * sp.identity(144), x, b) <= 1e-9
    startile.minres(S, [3, 4], show=True)
    assert "iteration 2" in capsys.readouterr().out
    with pytest.raises(ValueError, match="not symmetric"):
        startile.minres([[1, 2], [0, 1]], [1, 1], check=True)
    assert startile.cg(S, [3, 4], "Mb", M=np.linalg.inv(S), callback=pytest.fail)[1] == 0
    assert startile.cg(S, [3, 4], atol=6)[0].tolist() == [0, 0]
    assert startile.cg(laplacian(40), np.ones(1600), M="amg", maxiter=15)[1] == 0
    with pytest.raises(ValueError, match="square"):
        startile.gmres(np.ones((3, 2)), np.ones(3))


@pytest.mark.parametrize("a", [-laplacian(8), laplacian(8) - 1.1 * sp.identity(64), convection(8)])
def test_cg_answers_and_warns_where_scipys_might_get_by(a):
    with pytest.warns(startile.SolveWarning, match="cg does not suit"):
        x, info = startile.cg(a, np.ones(64))
    assert info == 0 and residual(a, x, np.ones(64)) <= 1e-5


def test_info_is_zero_only_for_an_answer():
    with pytest.warns(startile.SolveWarning, match="broke down"):
        assert startile.bicgstab([[0, 1], [-1, 0]], [1, 0])[1] < 0
    with pytest.warns(startile.SolveWarning, match="(?i)nan"):
        assert startile.cg(S, [1, np.nan])[1] < 0
    with pytest.warns(startile.SolveWarning, match="stalls"):
        assert startile.cg(laplacian(30).astype("f"), np.ones(900, "f"), rtol=1e-9)[1] > 0
    assert startile.cg(S, [3, 4], maxiter=0)[1] > 0


class Mine(BaseException):
    pass


@pytest.mark.parametrize("place", ["A", "M", "callback"])
@pytest.mark.parametrize("method", METHODS)
def test_an_exception_comes_back_as_itself(method, place):
    a, b = system_for(method)
    error, calls = Mine(), []

    def third_fails(x):
        calls.append(x)
        if len(calls) == 3:
            raise error
        return a @ x if place == "A" else x

    faulty = third_fails if place == "callback" else spla.LinearOperator(a.shape, third_fails, dtype=float)
    with pytest.raises(Mine) as caught:
        getattr(startile, method)(**{"A": a, "b": b, place: faulty})
    assert caught.value is error and len(calls) == 3
    assert getattr(startile, method)(a, b)[1] == 0


@pytest.mark.parametrize("product, error", [(np.ones(3), ValueError), (None, TypeError), ([1j, 1], TypeError)])
def test_an_operators_bad_product_is_named(product, error):
    class Plain:
        shape, dtype = (2, 2), float

        def matvec(self, x):
            return product

    with pytest.raises(error, match="the product with A"):
        startile.cg(Plain(), [1, 1])


def test_callbacks_may_call_startile_but_not_end_it():
    a, b = system_for("cg")
    dense, errors = a.toarray(), []
    operator = spla.LinearOperator(a.shape, lambda x: startile.matmul(dense, x), dtype=float)
    x, info = startile.cg(operator, b, callback=lambda x: errors.append(np.linalg.norm(startile.solve(a, b) - x)))
    assert info == 0 and errors[-1] == pytest.approx(np.linalg.norm(spla.spsolve(a, b) - x), rel=1e-4)
    with pytest.raises(RuntimeError, match="within an operator or a callback"):
        startile.cg(a, b, callback=lambda x: startile.Runtime())
    solver = startile.Solver(a, progress=lambda iteration, residual: solver.update(a))
    with pytest.raises(RuntimeError, match="within its own"):
        solver.solve(b)


@pytest.mark.parametrize(
    "method", [spla.cg, spla.minres, spla.gmres, spla.bicgstab, spla.bicg, spla.lgmres, startile.cg]
)
def test_a_solver_preconditions(method):
    near = laplacian(60)
    a, b = near + sp.diags(1e-3 * abs(random(3600))), np.ones(3600)
    x, info = method(a, b, M=startile.Solver(near).aspreconditioner(), maxiter=8)
    assert info == 0 and residual(a, x, b) < (0.1 if method is spla.minres else 1e-5)  # which tests loosely


@pytest.mark.parametrize("method", [startile.gmres, startile.bicgstab, startile.minres])
def test_newton_krylov_takes_our_solvers(method):
    a = laplacian(12) * 13**2

    def bratu(u):
        return a @ u - 3 * np.exp(u)

    u = scipy.optimize.newton_krylov(bratu, np.zeros(144), method=method, f_tol=1e-8)
    assert_allclose(u, scipy.optimize.fsolve(bratu, np.zeros(144)), atol=1e-8)


def test_eigsh_inverts_with_a_solver():
    a = laplacian(20)
    (least,) = spla.eigsh(a, 1, sigma=0, OPinv=startile.Solver(a).aspreconditioner(), return_eigenvectors=False)
    assert least == pytest.approx(8 * np.sin(np.pi / 42) ** 2)
