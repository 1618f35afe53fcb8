"""A program that calls ScaLAPACK, and checks each result on every rank: scenarios.py SCALAPACK NAME [NUMBER...]"""

import ctypes
import itertools
import os
import resource
import signal
import sys
import threading
import time
from pathlib import Path

import numpy as np
import scipy.linalg
from blacs import LETTERS, PROCESS, Grid, Part, call, integers, start

RANK, RANKS = start()
RANDOM = np.random.default_rng(0)  # all ranks draw the same
S = np.array([[2.0, 1], [1, 3]])
ONE, ZERO = np.float64(1), np.float64(0)


def say(line):
    """In one piece, so that the ranks' lines do not mix."""
    os.write(sys.stdout.fileno(), f"{line}\n".encode())


def pick(*choices):
    return choices[RANDOM.integers(len(choices))]


def matrix(dtype, *shape):
    values = RANDOM.uniform(-1, 1, (2, *shape))
    return (values[0] + 1j * values[1] if np.issubdtype(dtype, np.complexfloating) else values[0]).astype(dtype)


def under(trans, a):
    return {"N": a, "T": a.T, "C": a.conj().T}[trans.upper()]


def triangle(uplo, n):
    return np.tri(n, dtype=bool) if uplo in "Ll" else np.tri(n, dtype=bool).T


class Trial:
    """Each method draws a call, and makes and checks it on the ranks of the grid."""

    def __init__(self, grid, dtype, longest):
        self.grid, self.dtype, self.longest = grid, dtype, longest

    def call(self, routine, *arguments):
        if self.grid.has_me:
            call(f"p{LETTERS[self.dtype]}{routine}", *arguments)

    def check(self, part, *expected, **how):
        if self.grid.has_me:
            part.check(*expected, **how)

    def sizes(self, count):
        return [int(size) for size in RANDOM.integers(self.longest // 3, self.longest, count)]

    def factor(self):
        return self.dtype(pick(0, 1, *matrix(self.dtype, 6)))

    def anywhere(self, values, is_read=False):
        def pair(limit):
            return [int(each) for each in RANDOM.integers(1, limit, 2)]

        source = [pick(*range(places), *range(places), *[-1] * is_read) for places in self.grid.shape]
        return Part(
            self.grid, values, pick(pair(70), (16, 16)), source, pick(pair(40), (0, 0)), pick(None, None, pair(90))
        )

    def aligned(self, a, b):
        block, first = int(RANDOM.integers(1, 40)), [int(each) for each in RANDOM.integers(3, size=3)]
        source = [pick(*range(places)) for places in self.grid.shape]
        beside = (source[0] + first[0] - first[2]) % self.grid.shape[0], pick(*range(self.grid.shape[1]))
        return (
            Part(self.grid, a, (block, block), source, (first[0] * block, first[1] * block)),
            Part(self.grid, b, (block, 5), beside, (first[2] * block, 3)),
        )

    def gemm(self):
        (m, n, k), alpha, beta, trans = self.sizes(3), self.factor(), self.factor(), [pick(*"NTCnt") for _ in "ab"]
        k = pick(k, k, k, 0)
        a, b, c = matrix(self.dtype, m, k), matrix(self.dtype, k, n), matrix(self.dtype, m, n)
        left = self.anywhere(under(trans[0], a if alpha else np.nan * a), True)
        right, result = self.anywhere(under(trans[1], b), True), self.anywhere(c if beta else np.nan * c)
        self.call("gemm", *trans, m, n, k, alpha, left, right, beta, result)
        self.check(result, alpha * a @ b + beta * c)
        self.check(left)
        self.check(right)

    def syrk(self, mirror="T"):
        (n, k), alpha, beta, uplo, trans = self.sizes(2), self.factor(), self.factor(), pick(*"LUl"), pick("N", mirror)
        a, c = matrix(self.dtype, n, k), matrix(self.dtype, n, n)
        if mirror == "C":
            alpha, beta, c = alpha.real, beta.real, c + c.conj().T
        factor = self.anywhere(under(trans, a if alpha else np.nan * a), True)
        result = self.anywhere(c if beta else np.nan * c)
        self.call("syrk" if mirror == "T" else "herk", uplo, trans, n, k, alpha, factor, beta, result)
        self.check(result, alpha * a @ under(mirror, a) + beta * c, triangle(uplo, n))
        self.check(factor)

    def herk(self):
        if np.issubdtype(self.dtype, np.complexfloating):
            self.syrk("C")

    def trsm(self):
        (m, n), alpha, form = self.sizes(2), self.factor(), [pick(*each) for each in ("LRr", "LU", "NTC", "NU")]
        order = m if form[0] == "L" else n
        diagonal = np.eye(order, dtype=bool)
        stored = triangle(form[1], order) & ~(diagonal & (form[3] == "U"))
        a = np.where(stored, matrix(self.dtype, order, order) / self.dtype(order) + diagonal, diagonal)
        x = matrix(self.dtype, m, n)
        given = self.anywhere(np.where(stored & bool(alpha), a, np.nan), True)
        result = self.anywhere(under(form[2], a) @ x if form[0] == "L" else x @ under(form[2], a))
        self.call("trsm", *form, m, n, alpha, given, result)
        self.check(result, alpha * x)
        self.check(given)

    def cholesky(self):
        (n, columns), uplo, at_once, (info,) = self.sizes(2), pick(*"LUu"), pick(False, True), integers(1)
        root, x = matrix(self.dtype, n, n), matrix(self.dtype, n, pick(1, columns))
        a = root @ root.conj().T + n * np.eye(n, dtype=self.dtype)
        factor, result = self.aligned(np.where(triangle(uplo, n), a, np.nan), a @ x)
        if not at_once:
            self.call("potrf", uplo, n, factor, info)
        self.call("posv" if at_once else "potrs", uplo, n, x.shape[1], factor, result, info)
        self.check(factor, scipy.linalg.cholesky(a, uplo == "L"), triangle(uplo, n))
        self.check(result, x)
        assert info == 0

    def lu(self):
        (n, other), kind, (info,) = self.sizes(2), pick("gesv", "N", "T", "C", "oblong"), integers(1)
        m = other if kind == "oblong" else n
        # One entry of each column outweighs the rest, so rounding decides no pivot.
        a = (matrix(self.dtype, m, n) + max(m, n) * np.eye(m, n, dtype=self.dtype))[RANDOM.permutation(m)]
        x = matrix(self.dtype, n, pick(1, other))
        factors, result = self.aligned(a, under(kind if kind in "TC" else "N", a) @ x)
        pivots = np.full(len(factors.local) + 40, -5, np.int32)
        if kind == "gesv":
            self.call("gesv", n, x.shape[1], factors, pivots, result, info)
        else:
            self.call("getrf", m, n, factors, pivots, info)
        if kind in "NTC":
            self.call("getrs", kind, n, x.shape[1], factors, pivots, result, info)
        expected, swaps, _ = scipy.linalg.get_lapack_funcs("getrf", [a])(a)
        self.check(factors, expected)
        self.check(result, None if kind == "oblong" else x)
        top = factors.window[0].start
        own = [top + swaps[row - top] + 1 if 0 <= row - top < len(swaps) else -5 for row in factors.indices[0]]
        assert info == 0 and (not self.grid.has_me or list(pivots) == own + [-5] * 43)


def every_routine(rounds, longest):
    """On several grids at once: by rows, by columns, mapped, and of some of the ranks. Rank 0 is in each."""
    everyone = np.arange(RANKS)
    shapes = [(rows, RANKS // rows) for rows in range(1, RANKS + 1) if RANKS % rows == 0]
    layouts = [everyone.reshape(shapes[len(shapes) // 2], order=order) for order in "CF"]
    layouts += [
        np.roll(everyone, 1).reshape(shapes[0]),
        everyone[::-1].reshape(shapes[-1]),
        [everyone[: RANKS - 1 or 1]],
    ]
    grids = [Grid(layout) for layout in layouts]
    for turn in range(rounds):
        trial = Trial(grids[turn % len(grids)], list(LETTERS)[turn % 4], longest)
        for routine in trial.gemm, trial.syrk, trial.herk, trial.trsm, trial.cholesky, trial.lu:
            routine()


def square(grid, s=S, block=(1, 1)):
    a, c = Part(grid, s, block), Part(grid, 0 * s, block)
    call("pdgemm", "N", "N", *[len(s)] * 3, ONE, a, a, ZERO, c)
    return c


def offsets():
    grid, whole = Grid([[0, 1], [2, 3]]), np.arange(1.0, 17).reshape(4, 4)
    a = Part(grid, whole[1:3, 1:3], source=(1, 1), start=(1, 1), whole=whole)
    b = Part(grid, whole[:2, 2:], source=(1, 1), start=(0, 2), whole=whole)
    c = Part(grid, np.ones((2, 2)), source=(1, 1), start=(1, 1), whole=np.ones((4, 4)))
    call("pdgemm", "N", "T", 2, 2, 2, ONE, a, b, ONE, c)
    c.check([[47, 99], [75, 159]], error=0)


def two_grids():
    for _ in range(2):
        for grid in Grid([[0, 1]]), Grid([[2], [3]]), Grid([[0, 1], [2, 3]]):
            if grid.has_me:
                square(grid).check([[5, 5], [5, 10]], error=0)


def cycles(count):
    """With C's interface and prepared arguments, since Python's would take most of the time."""
    grid = Grid([range(RANKS)])
    a, c = Part(grid, S, (1, 1)), Part(grid, 0 * S, (1, 1))
    grid.free()
    kept = [np.array(x) for x in (b"N", np.int32(2), ONE, ZERO, np.int32(1))]
    n, size, one, zero, first, *rest = [ctypes.c_void_p(x.ctypes.data) for x in (*kept, a.local, c.local, a.descriptor)]
    left, result = (rest[0], first, first, rest[2]), (rest[1], first, first, rest[2])
    for _ in range(count):
        context = ctypes.c_int()
        PROCESS.Cblacs_get(0, 0, ctypes.byref(context))
        PROCESS.Cblacs_gridinit(ctypes.byref(context), b"R", 1, RANKS)
        a.descriptor[1] = context.value
        PROCESS.pdgemm_(n, n, size, size, size, one, *left, *left, zero, *result)
        PROCESS.Cblacs_gridexit(context)
    c.check([[5, 5], [5, 10]], error=0)


def failures():
    grid, (info,), pivots = Grid([range(RANKS)]), integers(1), np.zeros(700, np.int32)
    a, b = np.diag(np.where(np.arange(600) == 400, 0.0, 4)), np.ones((600, 1))
    for routine, *letter in ("pdposv", "L"), ("pdgesv",):
        factors, result = Part(grid, a), Part(grid, b)
        call(routine, *letter, 600, 1, factors, *[pivots] * (not letter), result, info)
        assert info == 401
        result.check()
        if not letter:
            factors.check()
    own = factors.indices[1][factors.indices[1] < 400]
    call("pdpotrf", "U", 600, factors, info)
    assert np.all(factors.local[own, np.arange(len(own))] == 2)  # the factor of the rows before


def not_finite():
    grid, (info,), pivots = Grid(np.arange(RANKS).reshape(RANKS, 1)), integers(1), np.zeros(700, np.int32)
    for dtype, bad, row in itertools.product(LETTERS, (np.nan, np.inf), (0, 300)):
        a = matrix(dtype, 330, 330)
        a[row:, row] = bad
        factors, result = Part(grid, a, (8, 8)), Part(grid, np.ones((330, 1), dtype), (8, 8))
        call(f"p{LETTERS[dtype]}gesv", 330, 1, factors, pivots, result, info)
        rows = factors.indices[0][factors.indices[0] < 330]
        assert np.all((rows < pivots[: len(rows)]) & (pivots[: len(rows)] <= 330))


def inverses():
    """ScaLAPACK's own routines use our factors."""
    grid, (info,), pivots = Grid(np.arange(RANKS).reshape(2, -1)), integers(1), np.zeros(99, np.int32)
    a = matrix(np.float64, 40, 40)
    general, definite = Part(grid, a, (4, 4), (1, 0)), Part(grid, a @ a.T + np.eye(40), (4, 4))
    call("pdgetrf", 40, 40, general, pivots, info)
    call("pdgetri", 40, general, pivots, np.zeros(999), 999, np.zeros(999, np.int32), 999, info)
    general.check(np.linalg.inv(a), error=1e4)
    call("pdpotrf", "L", 40, definite, info)
    call("pdpotri", "L", 40, definite, info)
    definite.check(np.linalg.inv(definite.values), triangle("L", 40), error=1e4)


def invalid_arguments():
    """Each rank's file gets ScaLAPACK's reports. Some arguments are wrong on one rank only."""
    os.dup2(os.open(f"rank{RANK}", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), sys.stdout.fileno())
    grid, outside, pivots = Grid([[0], [1]]), Grid([[0]]), np.zeros(99, np.int32)
    four = 4 * np.eye(4)
    sound, short, typed = Part(grid, four), Part(grid, four), Part(grid, four, first_block=(2, 2))
    short.descriptor[8] = 1 if RANK == 1 else short.descriptor[8]
    calls = [("pdpotrf", "X", 4, sound), ("pdpotrf", "L", -1, sound), ("pdpotrf", "L", 7, sound)]
    calls += [
        ("pdpotrf", "LU"[RANK], 4, sound),
        ("pdpotrf", "L", 4 - RANK, sound),
        ("pdgetrs", "H", 4, 4, sound, pivots, sound),
    ]
    wrong = [Part(grid, four, **layout) for layout in ({"block": (2, 3)}, {"start": (1, 0)}, {"start": (0, 1)})]
    for a in *wrong, short, typed, Part(grid, four, source=(-1, 0)), Part(grid, four, source=(2, 0)):
        calls += [("pdpotrf", "U", 4, a), ("pdgetrf", 4, 4, a, pivots), ("pdgesv", 4, 4, a, pivots, sound)]
    for b in Part(grid, four, (3, 2)), Part(grid, four, source=(1, 0)), wrong[1], short:
        calls += [
            ("pdpotrs", "L", 4, 4, sound, b),
            ("pdposv", "L", 4, 4, sound, b),
            ("pdgetrs", "N", 4, 4, sound, pivots, b),
        ]
    calls += [("pdpotrf", "L", 4, Part(outside, four))] if RANK == 1 else []
    for name, *arguments in calls:
        call(name, *arguments, *(info := integers(1)))
        say(f"{name} {info[0]}")
        assert info[0] < 0


def bad_product():
    a = Part(Grid([range(RANKS)]), S)
    call("pdgemm", "N", "N", 2, 2, 9, ONE, a, a, ZERO, a)


def sizes(*orders):
    grid = Grid([range(RANKS)])
    if RANK > 0:
        os.environ.pop("STARTILE_SCALAPACK_MIN_SIZE", None)  # as on a node to which the launcher did not pass it
    for n in orders:
        square(grid, 2 * np.eye(n), (8, 8)).check(4 * np.eye(n), error=0)
    say(f"loaded: {'libstartile.so' in Path('/proc/self/maps').read_text()}")


def empty_products(n, count):
    """Large ones in turn with small ones."""
    grid = Grid([range(RANKS)])
    a, c = (Part(grid, np.zeros((n, n)), (64, 64)) for _ in "ac")
    for _ in range(count):
        call("pdgemm", "N", "N", n, n, n, ZERO, a, a, ONE, c)
        square(grid).check(S @ S)


def empty_solve(grid_rows):
    """With a factor of 0, it reads nothing."""
    grid, n = Grid(np.arange(RANKS).reshape(grid_rows, -1)), 3000
    b = np.zeros((n // grid_rows + 64) * (n // (RANKS // grid_rows) + 64), complex)
    given = b, 1, 1, np.array([1, grid.context, n, n, 64, 64, 0, 0, n // grid_rows + 64], np.int32)
    call("pztrsm", "L", "L", "N", "N", n, n, np.complex128(0), *given, *given)


def replicated_result():
    grid = Grid([range(RANKS)])
    a, c = Part(grid, S), Part(grid, 0 * S, source=(0, -1))
    call("pdgemm", "N", "N", 2, 2, 2, ONE, a, a, ZERO, c)
    c.check(S @ S)


def short_of_memory():
    """One rank has no room for a copy, though it had when the runtime started."""
    grid, (info,) = Grid([range(RANKS)]), integers(1)
    for has_room in True, False, True:
        a = Part(grid, 4 * np.eye(2200), (64, 64))
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        if RANK == 1 and not has_room:
            resource.setrlimit(resource.RLIMIT_AS, (used + (270 << 20), resource.RLIM_INFINITY))
        call("pdpotrf", "L", 2200, a, info)
        resource.setrlimit(resource.RLIMIT_AS, [resource.RLIM_INFINITY] * 2)
        a.check(2 * np.eye(2200), error=0)


def threads():
    """Each thread's status, by its number."""
    lines = [(task / "status").read_text().splitlines() for task in Path("/proc/self/task").iterdir()]
    return {status["Pid"]: status for status in (dict(line.split(":\t", 1) for line in each) for each in lines)}


def guest(grid=None):
    def state():
        environ = ctypes.POINTER(ctypes.c_char_p).in_dll(PROCESS, "environ")
        variables = sorted(iter(iter(environ).__next__, None))
        own = threads()[str(threading.get_native_id())]
        return [
            variables,
            PROCESS.openblas_get_num_threads(),
            *(own[key] for key in ("SigBlk", "SigCgt", "SigIgn", "Cpus_allowed")),
        ]

    grid = grid or Grid([range(RANKS)])
    PROCESS.openblas_set_num_threads(3)
    before, old = state(), threads()
    square(grid, np.eye(300))
    assert state() == before
    ours = {key: status for key, status in threads().items() if key not in old}
    assert all(int(status["SigBlk"], 16) >> (signal.SIGUSR1 - 1) & 1 for status in ours.values())
    assert all(os.sched_getaffinity(int(key)) <= os.sched_getaffinity(0) for key in ours)
    say(sum(status["Name"].startswith("CPU") for status in ours.values()))

    def activity():
        return [Path(f"/proc/self/task/{key}/schedstat").read_text() for key in ours]

    deadline, earlier = time.monotonic() + 20, None
    while earlier != (earlier := activity()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    call("blacs_exit", 1)
    PROCESS.MPI_Finalize()
    assert not set(threads()) & set(ours)
    sys.exit()


def guest_alone():
    guest([Grid([[rank]]) for rank in range(RANKS)][RANK])


def without_finalize():
    square(Grid([[0]]))
    sys.exit(5)


globals()[sys.argv[2]](*map(int, sys.argv[3:]))
call("blacs_exit", 0)
