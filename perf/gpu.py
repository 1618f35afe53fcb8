#!/usr/bin/env python3
"""The commands on one GPU, beside cuBLAS, cuSOLVER and cuSPARSE. Run nothing else meanwhile."""

import os
import statistics
import subprocess
from functools import partial
from unittest import mock

from harness import BUILD, Comparison, Study, main, peer_seconds, run, startile, table_row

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


def dense_cg(n: int) -> Comparison:
    ours = partial(iteration_ms, f"spd:{n}")
    work = f"dense cg {n}, one iteration"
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


def copy_rate() -> float:
    return 2 * 8 * 16384**2 / peer_ms("copy", 16384) / 1e6


def bytes_moved(matrix: str) -> Comparison:
    def ours() -> float:
        return on_gpu("cg", matrix, "--repeat", 3)["bytes_per_second"] / 1e9

    return Comparison(f"cg {matrix}, bytes moved", COPY, ours, copy_rate, None, unit="GB/s", rates=True)


def hpcg(edge: int) -> Comparison:
    def ours() -> float:
        """It counts 2⅝ passes at 12 bytes an entry on each level, and 30 vectors."""
        report = on_gpu("hpcg", "--nx", edge, "--rt", 2)
        each = 8 / 7 * 2.625 * 12 * report["nonzeros"] + 30 * 8 * report["equations"]
        return each * report["sets"] * report["iterations"] / report["seconds"] / 1e9

    return Comparison(f"hpcg {edge}³, bytes moved", COPY, ours, copy_rate, None, unit="GB/s", rates=True)


def small_kernels(rounds: int) -> list[str]:
    """Beside the modelled operands that each moves."""
    m, n, edge, iterations = 128, 256, 384, 20

    def solve(name: str, columns: int) -> float:
        job = ("cgls", f"random:{m}x{n}", f"random:{m}x{columns}", "--type", "f32", "--iterations", iterations)
        return on_gpu(*job, "--impl", f"small_cgls={name}", "--repeat", 5)["seconds"]

    def powers(name: str) -> float:
        return float(run([BUILD / "perf" / "powers_peer", name, edge, iterations])["seconds"])

    def microseconds(measure: partial[float]) -> str:
        try:
            return f"{1e6 * statistics.median(measure() for _ in range(rounds)):.0f} µs"
        except (KeyError, subprocess.CalledProcessError) as error:
            if isinstance(error, subprocess.CalledProcessError) and error.returncode != 2:
                raise
            return "not on this GPU"

    def operands(name: str, rows: int, cols: int) -> str:
        each = 2 * rows + 2 * cols + (2 * rows * cols if name == "staged" else 0)
        return f"{2 * rows * cols + cols + iterations * each:,}"

    lines = [
        table_row(
            f"{iterations} iterations", f"CGLS {m}×{n}", "1,000 of them", "Operands", f"Aᵏu {edge}×{edge}", "Operands"
        ),
        table_row(*["---"] * 6),
    ]
    for name in ("staged", "grid", "cluster"):
        times = [
            microseconds(measure)
            for measure in (partial(solve, name, 1), partial(solve, name, 1000), partial(powers, name))
        ]
        lines.append(table_row(f"`{name}`", *times[:2], operands(name, m, n), times[2], operands(name, edge, edge)))
    return lines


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
            "gemm-capped": partial(capped, 3072, "gemm", "random:16384", "random:16384"),
            "dense-cg": partial(dense_cg, 32768),
            "sparse-cg-100": partial(sparse_cg, 100),
            "sparse-cg": partial(sparse_cg, 200),
            "sweeps": partial(sweeps, 100),
            "dense-bytes": partial(bytes_moved, "spd:32768"),
            "sparse-bytes": partial(bytes_moved, "laplace27:200"),
            "hpcg": partial(hpcg, 128),
            "small": lambda: Study(small_kernels),
        },
    )
