"""Systems that scikit-fem assembles, solved as its users would."""

import numpy as np
import pytest
import scipy.sparse as sp
import skfem
import startile
from conftest import needs_mumps
from scipy.sparse.linalg import spsolve
from skfem.models.elasticity import lame_parameters, linear_elasticity
from skfem.models.general import divergence
from skfem.models.poisson import laplace, mass, unit_load, vector_laplace


def assert_as_spsolve(found, a, b, x, free):
    expected = skfem.solve(a, b, x, free, solver=spsolve)
    assert np.linalg.norm(found - expected) <= 1e-6 * np.linalg.norm(expected)


@pytest.mark.parametrize("impose", [skfem.condense, skfem.enforce, skfem.penalize])
def test_poisson(impose):
    basis = skfem.Basis(skfem.MeshTri.init_circle(5), skfem.ElementTriP2())
    system = impose(laplace.assemble(basis), unit_load.assemble(basis), D=basis.get_dofs())
    u = skfem.solve(*system, solver=startile.solve)
    assert_as_spsolve(u, *(*system, None, None)[:4])
    assert u.max() == pytest.approx(1 / 4, rel=1e-3)


def test_elasticity_gains_from_its_coordinates():
    mesh = skfem.MeshTet.init_tensor(np.linspace(0, 4, 33), *2 * [np.linspace(0, 1, 9)])
    basis = skfem.Basis(mesh, skfem.ElementVector(skfem.ElementTetP1()))
    weight = skfem.LinearForm(lambda v, w: -v[2]).assemble(basis)
    stiffness = linear_elasticity(*lame_parameters(1e3, 0.3)).assemble(basis)
    a, b, x, free = skfem.condense(stiffness, weight, D=basis.get_dofs(lambda point: point[0] == 0))
    counts = []
    for options in {"preconditioner": "amg", "block_size": 1}, {"coordinates": mesh.p.T[mesh.p[0] > 0]}:
        solver = startile.Solver(a, **options)
        u = skfem.solve(a, b, x, free, solver=lambda a, b: solver.solve(b))
        counts.append(solver.result.iterations)
    assert_as_spsolve(u, a, b, x, free)
    assert solver.result.preconditioner == "amg" and counts[1] < counts[0] / 2


@needs_mumps
def test_stokes():
    mesh = skfem.MeshTri().refined(4)
    velocity = skfem.Basis(mesh, skfem.ElementVector(skfem.ElementTriP2()))
    pressure = velocity.with_element(skfem.ElementTriP1())
    viscous, constraint = vector_laplace.assemble(velocity), -divergence.assemble(velocity, pressure)
    force = skfem.LinearForm(lambda v, w: w.x[0] * v[1]).assemble(velocity)
    whole = sp.bmat([[viscous, constraint.T], [constraint, None]], "csr")
    walls = np.append(velocity.get_dofs().all(), velocity.N)  # and one pressure
    a, b, x, free = skfem.condense(whole, np.concatenate([force, pressure.zeros()]), D=walls)
    assert_as_spsolve(skfem.solve(a, b, x, free, solver=startile.solve), a, b, x, free)

    blocks = startile.Solver(sp.block_diag([viscous, mass.assemble(pressure)], "csr")[free][:, free], rtol=1e-12)
    found = skfem.solve(a, b, x, free, solver=lambda a, b: startile.minres(a, b, rtol=1e-11, M=blocks, maxiter=150)[0])
    assert_as_spsolve(found, a, b, x, free)
