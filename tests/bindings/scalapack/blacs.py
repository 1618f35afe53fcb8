"""Just enough of the BLACS and of block-cyclic arrays to call ScaLAPACK from Python, as a Fortran program would."""

import ctypes
import sys

import numpy as np

ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
PROCESS = ctypes.CDLL(None)
LETTERS = {np.float32: "s", np.float64: "d", np.complex64: "c", np.complex128: "z"}
PADDING = -777


def call(name, *arguments):
    """Everything goes by address. A Part stands for its four arguments."""
    given = [each for x in arguments for each in (x.arguments if isinstance(x, Part) else [x])]
    arrays = [np.array(x, "S" if isinstance(x, str) else np.int32 if type(x) is int else None) for x in given]
    arrays = [x if isinstance(x, np.ndarray) else made for x, made in zip(given, arrays)]
    lengths = [ctypes.c_size_t(len(x)) for x in given if isinstance(x, str)]
    getattr(PROCESS, name + "_")(*(ctypes.c_void_p(x.ctypes.data) for x in arrays), *lengths)


def integers(count):
    return [np.zeros((), np.int32) for _ in range(count)]


def start():
    """Calls plain MPI_Init, and returns the rank and their number."""
    call("blacs_pinfo", *(found := integers(2)))
    return [int(each) for each in found]


class Grid:
    def __init__(self, ranks):
        """`ranks` has the rank at each point."""
        ranks = np.asfortranarray(ranks, np.int32)
        (context,) = integers(1)
        call("blacs_get", 0, 0, context)
        call("blacs_gridmap", context, ranks, len(ranks), *ranks.shape)
        call("blacs_gridinfo", context, *(found := integers(4)))
        self.context, self.shape, self.own = int(context), ranks.shape, (int(found[2]), int(found[3]))
        self.has_me = self.context >= 0

    def free(self):
        if self.has_me:
            call("blacs_gridexit", self.context)


class Part:
    """`values` inside a larger matrix, from `start`, with padded columns. A source of -1 gives every place a copy."""

    def __init__(self, grid, values, block=(2, 2), source=(0, 0), start=(0, 0), first_block=None, whole=None):
        self.window = tuple(slice(first, first + size) for first, size in zip(start, values.shape))
        if whole is None:
            whole = np.full([first + size + 2 for first, size in zip(start, values.shape)], 9, values.dtype)
            whole[self.window] = values
        self.whole, self.values = whole, values
        self.indices = []
        for axis, size in enumerate(whole.shape):
            blocks = np.maximum(0, (np.arange(size) - (first_block or block)[axis]) // block[axis] + 1)
            is_own = (source[axis] + blocks) % grid.shape[axis] == grid.own[axis]
            self.indices.append(np.flatnonzero(is_own | (source[axis] < 0)))
        self.local = self.laid_out(values)
        sizes = *whole.shape, *(first_block or ()), *block, *source, len(self.local)
        self.descriptor = np.array([2 if first_block else 1, grid.context, *sizes], np.int32)
        self.arguments = [self.local, int(start[0]) + 1, int(start[1]) + 1, self.descriptor]

    def laid_out(self, values, others=None):
        whole = self.whole.copy() if others is None else np.full(self.whole.shape, others)
        whole[self.window] = values
        padding = np.full((3, len(self.indices[1])), PADDING if others is None else others, whole.dtype)
        return np.asfortranarray(np.vstack([whole[np.ix_(*self.indices)], padding]))

    def check(self, expected=None, where=True, error=100):
        """The entries `where` are near those expected, and all others are exactly as they were."""
        changes = np.broadcast_to(where and expected is not None if where is True else where, self.values.shape)
        values = np.where(changes, self.values if expected is None else expected, self.values)
        is_result, wanted = self.laid_out(changes, False), self.laid_out(values)
        np.testing.assert_array_equal(self.local[~is_result], wanted[~is_result])
        limit = error * np.finfo(self.local.dtype).eps * np.abs(values[changes]).max(initial=0)
        assert np.all(np.abs(self.local - wanted)[is_result] <= limit)
