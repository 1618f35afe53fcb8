#!/usr/bin/env python3
"""The commands on one GPU, beside cuBLAS, cuSOLVER and cuSPARSE. Run nothing else meanwhile."""

import math
import os
import subprocess
from collections.abc import Callable
from functools import partial
from unittest import mock

from harness import BUILD, Comparison, main, peer_seconds, run, startile
from learning import STACKED, noise, train

COPY = "a device copy of 2 GiB, both ways"


def on_gpu(*arguments: object) -> dict[str, float]:
    report = startile(*arguments)
    if report["cuda_workers"] != 1:
        raise SystemExit("these benchmarks need exactly one GPU; choose it with CUDA_VISIBLE_DEVICES")
    return report


def peer_ms(routine: str, n: int) -> float:
    return 1e3 * peer_seconds("cuda", routine, n, 5)


def gemm(n: int, scalar: str, implementation: str, target: float | None) -> Comparison:
    def ours() -> float:
        options = ("--type", scalar, "--impl", f"gemm={implementation}", "--repeat", 5)
        return 1e3 * on_gpu("gemm", f"random:{n}", f"random:{n}", *options)["seconds"]

    routine = "sgemm" if scalar == "f32" else "dgemm"
    work = f"gemm {n}, {scalar}, `{implementation}`"
    return Comparison(work, f"one cuBLAS {routine}", ours, partial(peer_ms, routine, n), target, unit="ms")


def cholesky(n: int) -> Comparison:
    def ours() -> float:
        return 1e3 * on_gpu("cholesky", f"spd:{n}", "--repeat", 3)["seconds"]

    return Comparison(f"cholesky {n}", "one cuSOLVER potrf", ours, partial(peer_ms, "dpotrf", n), None, unit="ms")


def factor(method: str, routine: str, rows: int, cols: int) -> Comparison:
    def ours() -> float:
        on_gpu("info")
        return 1e3 * float(run([BUILD / "perf" / "factor", method, rows, cols])["seconds"])

    theirs = partial(peer_ms, routine, rows)
    return Comparison(f"`{method}`, {rows}×{cols}", f"one cuSOLVER {routine}", ours, theirs, None, unit="ms")


def capped(mebibytes: int, *job: str) -> Comparison:
    def seconds(variables: dict[str, str]) -> float:
        with mock.patch.dict(os.environ, variables):
            return on_gpu(*job, "--repeat", 1)["seconds"]

    work = f"{job[0]} {job[1].split(':')[1]} with {mebibytes} MiB of device memory"
    ours = partial(seconds, {"STARPU_LIMIT_CUDA_MEM": str(mebibytes)})
    return Comparison(work, "Startile with all of it", ours, partial(seconds, {}), None)


def iteration_ms(*arguments: object) -> float:
    report = on_gpu("cg", *arguments, "--repeat", 3)
    return 1e3 * report["seconds"] / report["iterations"]


def dense_cg(n: int, *options: str) -> Comparison:
    ours = partial(iteration_ms, f"spd:{n}", *options)
    work = " ".join([f"dense cg {n}, one iteration", *(f"`{option}`" for option in options)])
    return Comparison(work, "one cuBLAS dsymv", ours, partial(peer_ms, "dsymv", n), 0.95, unit="ms")


def sparse_cg(edge: int) -> Comparison:
    ours = partial(iteration_ms, f"laplace27:{edge}")
    work = f"cg, 27 points, {edge}³ rows, one iteration"
    return Comparison(work, "its cuSPARSE and cuBLAS calls", ours, partial(peer_ms, "cg", edge), 1.0, unit="ms")


def sweeps(edge: int) -> Comparison:
    def theirs() -> float:
        return peer_ms("cg", edge) + peer_ms("sweeps", edge)

    ours = partial(iteration_ms, f"laplace27:{edge}", "--preconditioner", "sgs")
    work = f"cg with `sgs`, 27 points, {edge}³ rows, one iteration"
    return Comparison(work, "the same and two cuSPARSE SpSV", ours, theirs, None, unit="ms")


def multigrid(edge: int) -> Comparison:
    def milliseconds(preconditioner: str) -> float:
        return 1e3 * on_gpu("cg", f"laplace7:{edge}", "--preconditioner", preconditioner, "--repeat", 3)["seconds"]

    work = f"cg with `amg`, 7 points, {edge}³ rows, without set-up"
    sides = partial(milliseconds, "amg"), partial(milliseconds, "jacobi")
    return Comparison(work, "Startile with `jacobi`", *sides, None, unit="ms")


def copy_rate() -> float:
    return 2 * 8 * 16384**2 / peer_ms("copy", 16384) / 1e6


def bytes_moved(matrix: str, *options: str) -> Comparison:
    def ours() -> float:
        return on_gpu("cg", matrix, *options, "--repeat", 3)["bytes_per_second"] / 1e9

    work = " ".join(["cg", matrix, *options]) + ", bytes moved"
    return Comparison(work, COPY, ours, copy_rate, None, unit="GB/s", rates=True)


def hpcg(edge: int) -> Comparison:
    def ours() -> float:
        """It counts 2⅝ passes at 12 bytes an entry on each level, and 30 vectors."""
        report = on_gpu("hpcg", "--nx", edge, "--rt", 2)
        each = 8 / 7 * 2.625 * 12 * report["nonzeros"] + 30 * 8 * report["equations"]
        return each * report["sets"] * report["iterations"] / report["seconds"] / 1e9

    return Comparison(f"hpcg {edge}³, bytes moved", COPY, ours, copy_rate, None, unit="GB/s", rates=True)


ITERATIONS = 20


def beside_staged(work: str, name: str, rows: int, cols: int, seconds: Callable[[str], float]) -> Comparison:
    """Each with the operands that it moves by the model."""

    def operands(kernel: str) -> str:
        each = 2 * rows + 2 * cols + (2 * rows * cols if kernel == "staged" else 0)
        return f"`{kernel}`, {2 * rows * cols + cols + ITERATIONS * each:,} operands"

    def microseconds(kernel: str) -> float:
        try:
            return 1e6 * seconds(kernel)
        except subprocess.CalledProcessError as error:
            if error.returncode != 2:
                raise
            return math.nan  # refused, with a message: this GPU lacks what the kernel needs

    work = f"{work} {rows}×{cols}, {ITERATIONS} iterations, {operands(name)}"
    sides = partial(microseconds, name), partial(microseconds, "staged")
    return Comparison(work, operands("staged"), *sides, None, unit="µs")


def small_solves(name: str, columns: int) -> Comparison:
    def seconds(kernel: str) -> float:
        job = ("cgls", "random:128x256", f"random:128x{columns}", "--type", "f32", "--iterations", ITERATIONS)
        return on_gpu(*job, "--impl", f"small_cgls={kernel}", "--repeat", 5)["seconds"]

    return beside_staged("CGLS" if columns == 1 else f"{columns:,} × CGLS", name, 128, 256, seconds)


def powers(name: str) -> Comparison:
    return beside_staged("Aᵏu", name, 384, 384, lambda kernel: peer_seconds("powers", kernel, 384, ITERATIONS))


def training(method: str) -> Comparison:
    """The CPU's run also checks the GPU's, by the loss that both reach."""
    x = noise((256, 128, 14) if method == "adam" else (256, 784))
    options = x, noise((256,), labels=True), *STACKED, "--optimizer", method
    expected = train(*options, variables=("STARPU_NCUDA=0",))

    def ours() -> float:
        report = train(*options)
        if report["cuda_workers"] == 0 or not math.isclose(report["loss"], expected["loss"], rel_tol=0.01):
            raise SystemExit(f"{report['cuda_workers']} GPUs give the loss {report['loss']}, not {expected['loss']}")
        return float(report["samples_per_second"])

    work = f"4 steps of an {expected['model']} with {method}"
    return Comparison(
        work, "the CPUs", ours, lambda: float(expected["samples_per_second"]), None, unit="samples/s", rates=True
    )


if __name__ == "__main__":
    main(
        __doc__,
        {
            "dgemm-4096": partial(gemm, 4096, "f64", "cublas", None),
            "dgemm": partial(gemm, 16384, "f64", "cublas", 0.95),
            "sgemm": partial(gemm, 16384, "f32", "cublas", 0.95),
            "tf32": partial(gemm, 16384, "f32", "tf32", None),
            "bf16": partial(gemm, 16384, "f32", "bf16", None),
            "cholesky": partial(cholesky, 32768),
            "lu": partial(factor, "lu", "dgetrf", 32768, 32768),
            "qr": partial(factor, "qr", "dgeqrf", 32768, 16384),
            "gemm-capped": partial(capped, 3072, "gemm", "random:16384", "random:16384"),
            "dense-cg": partial(dense_cg, 32768),
            "dense-cg-tiles": partial(dense_cg, 32768, "--tile=10928", "--impl=symv=cublas"),
            "sparse-cg-100": partial(sparse_cg, 100),
            "sparse-cg": partial(sparse_cg, 200),
            "sweeps": partial(sweeps, 100),
            "dense-bytes": partial(bytes_moved, "spd:32768"),
            "sparse-bytes": partial(bytes_moved, "laplace27:200"),
            "multigrid": partial(multigrid, 200),
            "multigrid-bytes": partial(bytes_moved, "laplace7:200", "--preconditioner", "amg"),
            "hpcg": partial(hpcg, 128),
            "cgls-grid": partial(small_solves, "grid", 1),
            "cgls-cluster": partial(small_solves, "cluster", 1),
            "many-grid": partial(small_solves, "grid", 1000),
            "many-cluster": partial(small_solves, "cluster", 1000),
            "powers-grid": partial(powers, "grid"),
            "powers-cluster": partial(powers, "cluster"),
            "lstm": partial(training, "adam"),
            "kfac": partial(training, "kfac"),
        },
    )
