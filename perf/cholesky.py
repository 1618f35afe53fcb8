#!/usr/bin/env python3
"""Cholesky beside OpenBLAS and ScaLAPACK. Run nothing else meanwhile."""

from functools import partial
from itertools import product

from harness import Comparison, fastest_lapack, main, peer_seconds, startile

ORDER = 8192


def cholesky_seconds(ranks: int) -> float:
    return float(startile("cholesky", f"spd:{ORDER}", "--repeat", 1, ranks=ranks)["seconds"])


def one_rank() -> Comparison:
    peer, theirs = fastest_lapack(["dpotrf-L", "dpotrf-U"], 1, ORDER)
    return Comparison(f"cholesky {ORDER}, f64, 1 rank", peer, partial(cholesky_seconds, 1), theirs, 1.0)


def two_ranks() -> Comparison:
    def pdpotrf(setting: tuple[int, int, str]) -> float:
        block, rows, triangle = setting
        return peer_seconds("scalapack", f"pdpotrf-{triangle}", ORDER, ORDER, ORDER, block, rows, 1, ranks=2)

    best = min(product((128, 256, 512), (1, 2), "LU"), key=pdpotrf)
    peer = f"ScaLAPACK pdpotrf, best of 12 settings: block {best[0]}, grid {best[1]}x{2 // best[1]}, {best[2]}"
    return Comparison(
        f"cholesky {ORDER}, f64, 2 ranks", peer, partial(cholesky_seconds, 2), partial(pdpotrf, best), 1.05
    )


if __name__ == "__main__":
    main(__doc__, {"dpotrf": one_rank, "pdpotrf": two_ranks})
