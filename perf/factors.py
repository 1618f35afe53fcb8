#!/usr/bin/env python3
"""Dense solves, LU and QR beside NumPy, OpenBLAS and ScaLAPACK. Run nothing else meanwhile."""

from functools import partial
from itertools import product

from harness import BUILD, Comparison, fastest_lapack, main, peer_seconds, run, scratch, startile

ORDER = 8192
MIB = 2**20


def to_answer(*arguments: object) -> float:
    report = startile("solve", *arguments)
    assert report["status"] == "converged" and not report["attempts"]
    return float(report["setup_seconds"] + report["seconds"])


def solve(work: str, arguments: list[str], routines: list[str], sizes: list[int], target: float | None) -> Comparison:
    peer, theirs = fastest_lapack(routines, 1, *sizes)
    return Comparison(work, peer, partial(to_answer, *arguments), theirs, target)


def in_place(method: str, *arguments: object, ranks: int = 1) -> float:
    return float(run([BUILD / "perf" / "factor", method, *arguments], ranks)["seconds"])


def factor(method: str, routine: str, cols: int, target: float) -> Comparison:
    peer, theirs = fastest_lapack([routine], 1, ORDER, cols)
    return Comparison(f"`{method}`, {ORDER}×{cols}", peer, partial(in_place, method, ORDER, cols), theirs, target)


def two_ranks() -> Comparison:
    def pdgetrf(setting: tuple[int, int]) -> float:
        return peer_seconds("scalapack", "pdgetrf", ORDER, ORDER, ORDER, *setting, 1, ranks=2)

    best = min(product((64, 128, 256), (1, 2)), key=pdgetrf)
    peer = f"ScaLAPACK pdgetrf, best of 6 settings: block {best[0]}, grid {best[1]}x{2 // best[1]}"
    ours = partial(in_place, "lu", ORDER, ORDER, ranks=2)
    return Comparison(f"`lu`, {ORDER}, 2 ranks", peer, ours, partial(pdgetrf, best), 1.2)


def out_of_core(n: int) -> Comparison:
    ours, theirs = (partial(in_place, "lu", n, n, cap, scratch()) for cap in (n * n // MIB, 0))
    return Comparison(f"`lu`, {n}, in an eighth of A's memory", "Startile in memory", ours, theirs, 0.8)


def solve_out_of_core(n: int) -> Comparison:
    job, cap = (f"random:{n}", "--method=lu"), n * n // MIB
    ours = partial(to_answer, *job, f"--memory={cap}M", "--scratch", scratch())
    work = f"`solve --method lu`, {n}, `--memory {cap}M`"
    return Comparison(work, "Startile in memory", ours, partial(to_answer, *job), None)


def memory(copies: float, *options: str) -> Comparison:
    def peak(n: int) -> float:
        return float(startile("solve", f"random:{n}", *options)["peak_memory_bytes"] / MIB)

    work = " ".join(["`solve", *options]) + f"`, {ORDER}, peak memory above idle"
    ours, share = (lambda: peak(ORDER) - peak(1)), copies * 8 * ORDER**2 / MIB
    return Comparison(work, f"{copies} copies of A", ours, lambda: share, 1.15, ceiling=True, unit="MiB")


if __name__ == "__main__":
    general, tall = [f"random:{ORDER}"], [f"random:{ORDER}x{ORDER // 2}"]
    main(
        __doc__,
        {
            "general": partial(solve, f"`solve`, general, {ORDER}", general, ["solve"], [ORDER], 1.6),
            "definite": partial(
                solve, f"`solve`, positive definite, {ORDER}", [f"spd:{ORDER}"], ["dposv-L", "dposv-U"], [ORDER], 1.5
            ),
            "fit": partial(
                solve, "`solve`, 200000×256", ["random:200000x256", "random:200000x1"], ["lstsq"], [200000, 256], 2.5
            ),
            "dgetrf": partial(factor, "lu", "dgetrf", ORDER, 1.05),
            "pdgetrf": two_ranks,
            "dgeqrf": partial(factor, "qr", "dgeqrf", ORDER // 2, 1.1),
            "by-lu": partial(
                solve, f"`solve --method lu`, {ORDER}", [*general, "--method=lu"], ["dgetrf"], [ORDER], None
            ),
            "by-qr": partial(solve, f"`solve`, {ORDER}×{ORDER // 2}", tall, ["dgeqrf"], [ORDER, ORDER // 2], None),
            "out-of-core": partial(out_of_core, 16384),
            "solve-out-of-core": partial(solve_out_of_core, 16384),
            "memory": partial(memory, 2, "--method=lu"),
            "memory-mixed": partial(memory, 1.5),
        },
    )
