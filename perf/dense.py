#!/usr/bin/env python3
"""Dense gemm and cg beside OpenBLAS and ScaLAPACK. Run nothing else meanwhile."""

from functools import partial

from harness import Comparison, fastest_lapack, main, peer_seconds, startile

MIB = 2**20


def gemm_seconds(m: int, n: int, k: int, repeats: int, *options: str, ranks: int = 1) -> float:
    operands = f"random:{m}x{k}", f"random:{k}x{n}"
    return float(startile("gemm", *operands, "--repeat", repeats, *options, ranks=ranks)["seconds"])


def gemm_shape(m: int, n: int, k: int, repeats: int, target: float, *options: str) -> Comparison:
    work = f"gemm {m if m == n == k else f'{m}×{n}, k = {k}'}{''.join(f', `{option}`' for option in options)}"
    peer, theirs = fastest_lapack(["sgemm" if "--type=f32" in options else "dgemm"], repeats, m, n, k)
    return Comparison(work, peer, partial(gemm_seconds, m, n, k, repeats, *options), theirs, target)


def to_solution(*options: object) -> float:
    report = startile("cg", "spd:16384", *options)
    assert report["status"] == "converged" and report.get("mixed_precision", "used") == "used"
    return float(report["setup_seconds"] + report["seconds"])


def mixed_precision() -> Comparison:
    ours, theirs = partial(to_solution, "--rtol=1e-10", "--mixed-precision"), partial(to_solution, "--rtol=1e-10")
    return Comparison("cg 16384 to 1e-10, `--mixed-precision`, with set-up", "Startile in f64", ours, theirs, 1.3)


def many_columns() -> Comparison:
    def seconds(columns: int) -> float:
        return float(startile("cg", "spd:16384", f"random:16384x{columns}")["seconds"])

    work = "cg 16384, 16 right-hand sides"
    return Comparison(work, "16 times Startile's solve of one", partial(seconds, 16), lambda: 16 * seconds(1), 4)


def gemm_two_ranks() -> Comparison:
    def pdgemm(setting: tuple[int, int], repeats: int = 2) -> float:
        return peer_seconds("scalapack", "pdgemm", 4096, 4096, 4096, *setting, repeats, ranks=2)

    block, rows = min(((block, rows) for block in (16, 32, 64, 128, 256, 512, 1024) for rows in (1, 2)), key=pdgemm)
    peer = f"ScaLAPACK pdgemm, best of 14 settings: block {block}, grid {rows}x{2 // rows}"
    ours = partial(gemm_seconds, 4096, 4096, 4096, 3, ranks=2)
    return Comparison("gemm 4096, f64, 2 ranks", peer, ours, partial(pdgemm, (block, rows), 3), 1.35)


def cg(ranks: int, routine: str, target: float) -> Comparison:
    def ours() -> float:
        report = startile("cg", "spd:16384", "--repeat", 1, ranks=ranks)
        return float(1e3 * report["seconds"] / report["iterations"])

    def theirs() -> float:
        return 1e3 * peer_seconds("openblas", routine, 16384, 15)

    work = f"cg 16384, f64, one iteration, {ranks} rank{'s' * (ranks > 1)}"
    return Comparison(work, f"one threaded OpenBLAS {routine}", ours, theirs, target, unit="ms")


def gemm_memory() -> Comparison:
    def peak(n: int) -> float:
        return float(startile("gemm", f"random:{n}", f"random:{n}", ranks=2)["peak_memory_bytes"] / MIB)

    work = "gemm 8192, f64, peak memory of each of 2 ranks, above idle"
    share = 3 * 8192**2 * 8 / 2 / MIB
    return Comparison(
        work, "its share of A, B and C", lambda: peak(8192) - peak(1), lambda: share, 1.35, ceiling=True, unit="MiB"
    )


if __name__ == "__main__":
    main(
        __doc__,
        {
            "sgemm": partial(gemm_shape, 4096, 4096, 4096, 3, 0.95, "--type=f32"),
            "dgemm": partial(gemm_shape, 4096, 4096, 4096, 3, 1.0),
            "dgemm-8192": partial(gemm_shape, 8192, 8192, 8192, 1, 1.0),
            "simd": partial(gemm_shape, 4096, 4096, 4096, 3, 1.0, "--impl=gemm=simd"),
            "openblas": partial(gemm_shape, 4096, 4096, 4096, 3, 0.95, "--impl=gemm=openblas"),
            "dgemm-512": partial(gemm_shape, 512, 512, 512, 101, 0.9),
            "dgemm-1024": partial(gemm_shape, 1024, 1024, 1024, 21, 1.0),
            "tall": partial(gemm_shape, 20000, 256, 256, 21, 0.9),
            "deep": partial(gemm_shape, 256, 256, 100000, 7, 0.9),
            "ragged": partial(gemm_shape, 4099, 4097, 4095, 3, 0.9),
            "strassen": partial(gemm_shape, 8192, 8192, 8192, 1, 1.15, "--algorithm=strassen"),
            "pdgemm": gemm_two_ranks,
            "cg": partial(cg, 1, "dsymv", 0.95),
            "cg-ranks": partial(cg, 2, "dgemv", 1.5),
            "mixed": mixed_precision,
            "columns": many_columns,
            "memory": gemm_memory,
        },
    )
