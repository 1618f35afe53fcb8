"""From a mesh to a picture: how an L-shaped membrane sags under an even load. It needs scikit-fem and Matplotlib."""

import matplotlib.pyplot as plt
import skfem
import startile
from skfem.models.poisson import laplace, unit_load

mesh = skfem.MeshTri.init_lshaped().refined(7)
basis = skfem.Basis(mesh, skfem.ElementTriP1())

# -Δu = 1 inside, and u = 0 on the edge.
A, b, u, inside = skfem.condense(laplace.assemble(basis), unit_load.assemble(basis), D=basis.get_dofs())
solver = startile.Solver(A)
u[inside] = solver.solve(b)
print(f"{len(b)} unknowns: {solver.result}")
print(f"the deepest point sags by {u.max():.3f}")

figure, axes = plt.subplots()
figure.colorbar(axes.tricontourf(*mesh.p, mesh.t.T, u, levels=20), label="u")
axes.set_aspect("equal")
figure.savefig("membrane.png")
