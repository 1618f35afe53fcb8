import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from conftest import ROOT
from systems import graph_laplacian, grid, line, save, shuffled, solve, with_conductivities

sys.path.append(str(ROOT / "perf" / "peers"))
import meshes  # noqa: E402

AMG = ("--preconditioner", "amg")
AUTO = ("--preconditioner", "auto")


@pytest.fixture(autouse=True)
def on_cpus(monkeypatch):
    """Only they promise the same bits."""
    monkeypatch.setenv("STARPU_NCUDA", "0")


@pytest.mark.parametrize("kind, most", [("cells", 15), ("jumps", 20), ("anisotropic", 15), ("triangles", 22)])
def test_auto_solves_each_kind_of_mesh_in_few_iterations(startile, kind, most):
    report = solve(startile, getattr(meshes, kind)(40_000, np.random.default_rng(3)), *AUTO, "--check")
    assert (report["preconditioner"], report["attempts"]) == ("amg", []) and report["iterations"] <= most
    assert report["levels"] == len(report["level_rows"]) >= 3 and 1 < report["operator_complexity"] < 2.5
    assert report["ordering"] == ("rcm" if kind == "triangles" else "none")


def test_stretched_bilinear_elements_are_coarsened_along_the_strong_direction(startile):
    mass = abs(line(150) + 2 * sp.eye(150)) / 6
    assert solve(startile, sp.kron(mass, line(150)) + sp.kron(line(150), mass) / 1000, *AMG)["iterations"] <= 16


def test_coordinates_or_their_modes_help_an_elastic_body(startile):
    a, points = meshes.cantilever(12_000, np.random.default_rng(3))
    np.savetxt("points.csv", points + 1e5, delimiter=",", header="x,y,z", comments="")
    rigid = solve(startile, a, *AUTO, "--coordinates", "points.csv", ranks=2)["iterations"]
    modes = [np.tile(axis, len(points)) for axis in np.eye(3)] + [np.cross(axis, points).ravel() for axis in np.eye(3)]
    np.save("modes.npy", np.transpose(modes))
    assert abs(solve(startile, a, *AMG, "--near-null-space", "modes.npy")["iterations"] - rigid) <= 1
    assert rigid <= 25 and solve(startile, a, *AMG, "--block-size", 3)["iterations"] > 1.5 * rigid


@pytest.mark.parametrize("a", [sp.eye(100_000), grid(300) + 24 * sp.eye(90_000)], ids=["identity", "shifted"])
def test_a_dominant_diagonal_needs_no_coarse_level(startile, a):
    report = solve(startile, a, *AMG)
    assert report["levels"] == 1 and report["iterations"] <= 10


def test_levels_shrink_where_all_weights_tie(startile):
    report = solve(startile, line(10_000), *AMG, rtol=1e-7)
    rows = report["level_rows"]
    assert all(fine > 2.5 * coarse for fine, coarse in zip(rows, rows[1:])) and rows[-1] <= 200
    assert report["iterations"] <= 20


@pytest.mark.parametrize("kind", ["f64", "f32"])
@pytest.mark.parametrize("parts", [[line(3, 1)], [grid(200, 1)], [grid(60, 1), 1e4 * grid(9, 1), *50 * [line(3, 1)]]])
def test_singular_systems_are_solved_if_b_is_in_range(startile, parts, kind):
    a = sp.block_diag(parts).tocsr()
    b = a @ np.random.default_rng(0).integers(-9, 9, a.shape[0]).astype(float)
    rtol = 1e-10 if kind == "f64" else 1e-5
    assert solve(startile, a, *AMG, "--type", kind, b=b, rtol=rtol)["iterations"] <= 20


@pytest.mark.parametrize("kind, rtol", [("f64", 1e-11), ("f32", 3e-5)])
def test_eigenvalues_near_rounding_are_no_trap(startile, kind, rtol):
    links = np.arange(19_999)
    for random in map(np.random.default_rng, range(3)):
        a = graph_laplacian(20_000, links, links + 1, random.lognormal(0, 3, 19_999))
        report = solve(startile, a, *AUTO, "--type", kind, b=a @ random.standard_normal(20_000), rtol=rtol)
        assert report["iterations"] <= (30 if kind == "f64" else 100)


@pytest.mark.parametrize("node", [[[1.0]], [[2.0, 1.0], [1.0, 3.0]]], ids=["scalar", "nodes"])
def test_a_random_graph_does_not_fill_the_coarse_levels(startile, node):
    n = 30_000
    links = np.random.default_rng(0).integers(0, n, (2, 4 * n))
    a = sp.kron(graph_laplacian(n, *links, np.ones(4 * n)) + 1e-3 * sp.eye(n), node)
    assert solve(startile, a, *AMG)["operator_complexity"] < 2.5


def test_a_b_outside_the_range_gets_a_named_failure(startile):
    save(grid(100, 1))
    for options in (AMG, AUTO):
        report = startile.report("cg", "a.npz", "b.npy", "-o", "x.npy", *options, code=3)
        assert report["status"] == "stagnated" and np.isfinite(np.load("x.npy")).all()


@pytest.mark.parametrize("tie", [1e-4, 1.0])
@pytest.mark.parametrize("nodes", [(), ("--block-size", 2)])
def test_a_dense_row_and_column_keep_the_levels_sparse(startile, tie, nodes):
    n = 200**2
    spokes = sp.csr_matrix(np.full((1, n), -tie))
    a = sp.bmat([[grid(200) + tie * sp.eye(n), spokes.T], [spokes, sp.csr_matrix([[tie * n]])]])
    report = solve(startile, sp.block_diag([a, sp.eye(1)]), *AMG, *nodes)
    assert report["operator_complexity"] < 3 and report["iterations"] <= 30


@pytest.mark.parametrize("scale, penalty", [(1e-150, 1), (1e150, 1), (1, 1e15), (1, 1e30), (1, 1e100)])
def test_single_precision_in_the_cycle_is_no_trap(startile, scale, penalty):
    x = np.random.default_rng(0).random(60**2)
    a = scale * (grid(60, 1) + sp.diags(penalty * (np.arange(60**2) < 60)))
    save(a, a @ x)
    report = startile.report("cg", "a.npz", "b.npy", "-o", "x.npy", *AMG)
    assert report["iterations"] <= 25
    np.testing.assert_allclose(np.load("x.npy"), x, atol=1e-4)


def test_zero_rows_mixed_precision_and_several_columns(startile):
    a = sp.block_diag([sp.csr_matrix((2, 2)), grid(50)]).tocsr()
    b = a @ np.random.default_rng(0).random((a.shape[0], 3))
    report = solve(startile, a, *AMG, "--mixed-precision", "--reorder", "rcm", b=b)
    assert report["mixed_precision"] == "used" and report["iterations"] <= 20


def test_an_indefinite_matrix_is_still_named(startile):
    save(grid(100) - 0.003 * sp.eye(100**2))
    for options in (AMG, AUTO):
        assert "A is not positive definite" in startile.error("cg", "a.npz", "b.npy", *options, code=3)


@pytest.mark.parametrize("order", [lambda a: a, shuffled], ids=["natural", "shuffled"])
def test_the_bits_depend_on_the_tile_alone_and_the_levels_on_nothing(startile, order):
    """It has two strips of aggregation, whose edge is not that of any rank."""
    save(order(with_conductivities(grid(370), np.random.default_rng(0).lognormal(0, 1, 370**2))))
    job = ("cg", "a.npz", "b.npy", *AMG, "-o", "x.npy")
    first = startile.report(*job, "--tile", 20_000)
    bits = Path("x.npy").read_bytes()
    for ranks, workers in ((1, "1"), (3, None)):
        startile.run(*job, "--tile", 20_000, ranks=ranks, env={"STARPU_NCPU": workers})
        assert Path("x.npy").read_bytes() == bits
    many = startile.report(*job, "--tile", 700)
    assert many["level_rows"] == first["level_rows"] and abs(many["iterations"] - first["iterations"]) <= 1


def test_bad_operands_get_a_clear_error(startile):
    save(grid(4))
    np.save("short.npy", np.ones((5, 2)))
    np.save("complex.npy", 1j * np.ones((8, 2)))
    np.save("zeros.npy", np.zeros(16))
    Path("nan.csv").write_text("0,0\n" * 7 + "1,nan\n")
    for options, words in [
        ((*AMG, "--coordinates", "short.npy"), "of 5 nodes, but A has 16 rows"),
        ((*AMG, "--coordinates", "nan.csv"), "coordinates(8, 2) = nan"),
        ((*AMG, "--coordinates", "complex.npy"), "must be real"),
        ((*AMG, "--coordinates", "zeros.npy"), "at one point"),
        ((*AMG, "--near-null-space", "short.npy"), "short.npy"),
        ((*AUTO, "--near-null-space", "zeros.npy"), "all zeros"),
        ((*AMG, "--near-null-space", "zeros.npy", "--coordinates", "zeros.npy"), "not both"),
        ((*AMG, "--block-size", 10**12), "from 1 to 32"),
        (("--block-size", 2), "add --preconditioner auto or amg"),
    ]:
        assert words in startile.error("cg", "a.npz", *options, ranks=1 + ("nan.csv" in options))
    assert "needs a sparse matrix" in startile.error("cg", "spd:9", *AMG)
