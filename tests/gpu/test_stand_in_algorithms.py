"""Every algorithm on every set-up of stand-in GPUs, judged by NumPy. A new algorithm joins ALGORITHMS."""

from typing import NamedTuple

import numpy as np
import pytest
import scipy.sparse as sp
from conftest import needs_mumps
from stand_in import OnStandIn, needs_cuda

pytestmark = [needs_cuda, pytest.mark.usefixtures("startile")]


class SetUp(NamedTuple):
    gpus: int = 1
    ranks: int = 1
    cpus: int = 0  # workers that share the tiles with the GPUs
    mebibytes: int = 256
    capped: bool = False


SET_UPS = {
    "one GPU": SetUp(mebibytes=4096),  # so large that StarPU cuts small tiles from chunks
    "two GPUs": SetUp(gpus=2),
    "one GPU beside a CPU worker": SetUp(cpus=1),
    "two GPUs beside a CPU worker": SetUp(gpus=2, cpus=1),
    "two ranks with a GPU each": SetUp(gpus=2, ranks=2),
    "two ranks on one GPU": SetUp(ranks=2),
    "a device too small": SetUp(mebibytes=2),
    "a memory cap": SetUp(capped=True),
}


class Run:
    """The command in one set-up. Dense operands have 2.7 MiB, which is more than the small device or the cap."""

    def __init__(self, set_up):
        self.set_up = set_up
        self.gpu = OnStandIn(gpus=set_up.gpus, memory=set_up.mebibytes)

    def __call__(self, *arguments, cap="2M"):
        options = ["--memory", cap] if self.set_up.capped and cap else []
        env = {"STARPU_NCPU": str(self.set_up.cpus or "")}
        report = self.gpu.report(*arguments, *options, ranks=self.set_up.ranks, env=env)
        assert report["cuda_workers"] == max(self.set_up.gpus, self.set_up.ranks)
        # Beside a CPU worker, timings decide which codelets the GPU gets.
        assert self.gpu.calls["launch"] + self.gpu.calls["gemm"] > 0
        return report

    def solve(self, command, a, b, *options, **settings):
        name = "a.npz" if sp.issparse(a) else "a.npy"
        (sp.save_npz if sp.issparse(a) else np.save)(name, a)
        np.save("b.npy", b)
        report = self(command, name, "b.npy", "-o", "x.npy", "--check", *options, **settings)
        return report, np.load("x.npy")

    def assert_on_gpu(self, report, **implementations):
        for codelet, name in implementations.items():
            assert self.set_up.cpus > 0 or set(report["implementations"][codelet]) == {name}


def gaussian(*shape):
    return np.random.default_rng(shape).standard_normal(shape)


def definite(n):
    return (gaussian(n, n) + gaussian(n, n).T) / 20 / n**0.5 + np.diag(np.linspace(1, 2, n))


def grid(edge):
    line = sp.diags([-1.0, 4.0, -1.0], [-1, 0, 1], (edge, edge))
    return sp.kronsum(sp.kronsum(line, line), line).tocsr()


def gemm(run):
    a, b = gaussian(600, 590), gaussian(590, 610)
    report, c = run.solve("gemm", a, b, "--tile", 128)
    np.testing.assert_allclose(c, a @ b, atol=1e-11)
    run.assert_on_gpu(report, gemm="cublas")


def dense_cg(run):
    a, x = definite(600), gaussian(600, 2)
    report, found = run.solve("cg", a, a @ x, "--tile", 160)
    np.testing.assert_allclose(found, x, atol=1e-6)
    run.assert_on_gpu(report, symv_pair="cuda", cg_step="cuda")


def sparse_cg(run):
    a, x = grid(32), gaussian(32**3)
    report, found = run.solve("cg", a, a @ x, "--tile", 4096, cap="16M")
    np.testing.assert_allclose(found, x, atol=1e-6)
    run.assert_on_gpu(report, spmv="cuda", cg_step="cuda")


def multigrid(run):
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (150, 150))
    a, x = sp.kronsum(line, line).tocsr(), gaussian(150**2)
    report, found = run.solve("cg", a, a @ x, "--tile", 4096, "--preconditioner", "amg", "--rtol", 1e-10, cap="16M")
    np.testing.assert_allclose(found, x, atol=1e-6)
    assert report["levels"] >= 3 and report["iterations"] < 20
    run.assert_on_gpu(report, spmv_sliced="cuda", to_single="cuda", from_single="cuda")


def flow(edge):
    return grid(edge) + sp.identity(edge**3) - sp.eye(edge**3, k=-1)


def iterate(run, method, preconditioner, a):
    x, options = gaussian(a.shape[0]), ["--method", method, "--preconditioner", preconditioner, "--restart", 5]
    report, found = run.solve("solve", a, a @ x, "--tile", 4096, *options, cap="16M")
    np.testing.assert_allclose(found, x, atol=1e-6)
    return report


def minres(run):
    signs = sp.diags(np.where(np.arange(20**3) % 3 == 0, -24.0, 0))
    run.assert_on_gpu(iterate(run, "minres", "jacobi", grid(20) + signs), spmv="cuda", update="cuda")


def gmres(run):
    run.assert_on_gpu(iterate(run, "gmres", "jacobi", flow(20)), basis_dots="cuda", basis_update="cuda")


def bicgstab(run):
    run.assert_on_gpu(iterate(run, "bicgstab", "ilu0", flow(20)), substitute="cuda", spmv_sliced="cuda")


def cholesky(run):
    a, x = definite(600), gaussian(600, 2)
    report, found = run.solve("cholesky", a, a @ x, "--tile", 128)
    np.testing.assert_allclose(found, x, atol=1e-12)
    run.assert_on_gpu(report, potrf="cusolver", trsm="cublas", herk="cublas")


def lu(run):
    a, x = gaussian(500, 500), gaussian(500, 2)
    report, found = run.solve("solve", a, a @ x, "--tile", 128, "--mixed-precision")
    np.testing.assert_allclose(found, x, atol=1e-10)
    assert (report["method"], report["mixed_precision"]) == ("lu", "used")
    run.assert_on_gpu(report, getrf="cusolver", swap_rows="cuda", rescale_single="cuda", magnitudes="cuda")


def qr(run):
    a, b = gaussian(1500, 150), gaussian(1500, 2)
    report, x = run.solve("solve", a, b, "--tile", 64)
    np.testing.assert_allclose(x, np.linalg.lstsq(a, b, rcond=None)[0], atol=1e-13)
    run.assert_on_gpu(report, geqrt="cusolver", copy="cuda", rescale="cuda")


def cgls(run):
    a, b = gaussian(6000, 60), gaussian(6000)
    report, x = run.solve("cgls", a, b, "--tile", 128)
    np.testing.assert_allclose(x, np.linalg.lstsq(a, b, rcond=None)[0], atol=1e-8)
    run.assert_on_gpu(report, normal_product="cublas")


def hpcg(run):
    report = run("hpcg", "--nx=16", "--rt=0", cap=None)  # it has no --memory
    assert report["valid"] and report["relative_residual"] < 1e-13


ALGORITHMS = [gemm, dense_cg, sparse_cg, multigrid, minres, gmres, bicgstab, cholesky, lu, qr, cgls, hpcg]


@pytest.mark.parametrize("name", SET_UPS)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_answer_is_right(algorithm, name):
    algorithm(Run(SET_UPS[name]))


@pytest.mark.parametrize("name", ["one GPU", "two ranks with a GPU each"])
def test_right_hand_sides_share_their_products(name):
    run, a, x = Run(SET_UPS[name]), definite(2048), gaussian(2048, 5)
    report, found = run.solve("cg", a, a @ x, "--tile", 1024)
    np.testing.assert_allclose(found, x, atol=1e-6)
    run.assert_on_gpu(report, symm_pair="cublas", cg_step="cuda")


@pytest.mark.parametrize("name", ["one GPU", "two ranks with a GPU each"])
def test_a_sparse_operand_of_gemm_stays_sparse(name):
    run, a, b = Run(SET_UPS[name]), grid(12), gaussian(12**3, 3)
    report, c = run.solve("gemm", a, b, "--tile", 500, "--alpha", 2)
    np.testing.assert_allclose(c, 2 * a @ b, atol=1e-12)
    run.assert_on_gpu(report, spmv="cuda")


@pytest.mark.parametrize("name", ["one GPU", "two ranks with a GPU each"])
def test_auto_moves_on_to_multigrid_in_a_renumbered_system(name):
    order = np.random.default_rng(0).permutation(1500)
    a = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (1500, 1500)).tocsr()[order][:, order]
    run, b = Run(SET_UPS[name]), gaussian(1500)
    report, x = run.solve("cg", a, b, "--tile", 750, "--preconditioner", "auto", "--reorder", "rcm")
    assert np.linalg.norm(b - a @ x) <= 1.05e-8 * np.linalg.norm(b)
    assert (report["preconditioner"], report["ordering"], len(report["attempts"])) == ("amg", "rcm", 1)
    run.assert_on_gpu(report, spmv_sliced="cuda")


@pytest.mark.parametrize("name", ["one GPU", "two ranks with a GPU each"])
def test_a_tree_of_panels_reveals_a_rank_and_normal_equations_fit(name):
    run, a, b = Run(SET_UPS[name]), gaussian(400, 7) @ gaussian(7, 12), gaussian(400)
    report, x = run.solve("solve", a, b, "--tile", 10)
    np.testing.assert_allclose(x, np.linalg.lstsq(a, b, rcond=1e-10)[0], atol=1e-13)
    assert report["rank"] == 7
    a, x = gaussian(2**15, 32), gaussian(32)
    report, found = run.solve("solve", a, a @ x, "--tile", 4096)
    np.testing.assert_allclose(found, x, atol=1e-13)
    run.assert_on_gpu(report, herk="cublas", potrf="cusolver")


@needs_mumps
@pytest.mark.parametrize("name", ["one GPU", "two ranks with a GPU each"])
def test_factors_on_the_cpu_are_refined_on_the_gpu(name):
    run, a, x = Run(SET_UPS[name]), flow(10), gaussian(10**3)
    report, found = run.solve("solve", a, a @ x, "--tile", 500, "--method", "direct")
    np.testing.assert_allclose(found, x, atol=1e-10)
    run.assert_on_gpu(report, spmv_sliced="cuda")


@pytest.mark.parametrize("name", ["one GPU", "two ranks with a GPU each"])
def test_auto_sees_through_negation_and_boundary_rows(name):
    inner = (np.arange(20**3) >= 20**2).astype(float)
    a = -(sp.diags(inner) @ grid(20) + sp.diags(1 - inner)).tocsr()
    run, x = Run(SET_UPS[name]), gaussian(20**3)
    report, found = run.solve("solve", a, a @ x, "--tile", 4096)
    np.testing.assert_allclose(found, x, atol=1e-5)
    assert report["method"] == "cg"
    run.assert_on_gpu(report, spmv="cuda")
