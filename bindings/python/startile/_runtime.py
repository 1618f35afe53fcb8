"""The ranks and workers that calls run on."""

import itertools
import os
import re
import sys
import warnings
from collections.abc import Callable
from functools import partial
from traceback import walk_tb
from types import TracebackType
from typing import Any, TypeVar

from . import _calls, _native
from ._options import FileName, count_from, path_from
from ._trace import Trace

Value = TypeVar("Value")

_current: "Runtime | None" = None
_open: "Runtime | None" = None  # the same, or one whose `with` block has left the closing for later
_keys = itertools.count()


class Runtime:
    """Chooses the ranks, workers and scheduler for the calls that follow. Without one, they use all of this process's
    cores and GPUs. It starts at once, and lasts until `close()`, the end of its `with` block, or the next Runtime.

    comm: an mpi4py communicator. All its ranks then make the same calls; each passes its own consecutive rows of A
        and b, in the order of the ranks, and gets its own rows of x.
    workers: CPU workers on this rank.
    scheduler: one of StarPU's, such as "dmdas". STARPU_* variables win over these arguments.
    trace: a folder to record a trace into. After the runtime has ended, `.trace` shows it in a notebook.
    memory: a cap on this rank's dense tiles, in bytes or as "4G". The rest spills into the folder `scratch`.
    """

    def __init__(
        self,
        comm: Any = None,
        workers: int | None = None,
        scheduler: str | None = None,
        trace: FileName | None = None,
        *,
        memory: int | str | None = None,
        scratch: FileName | None = None,
    ) -> None:
        if _calls.is_inside():
            raise RuntimeError("a Runtime cannot start within an operator or a callback")
        if not isinstance(scheduler, str | None):
            raise TypeError(f"scheduler must be a name, not {scheduler!r}")
        settings = (
            -1 if workers is None else count_from("workers", workers, 1, 2**31 - 1),
            scheduler or "",
            b"" if trace is None else os.path.abspath(path_from("trace", trace)),
            _bytes_from(memory),
            b"" if scratch is None else path_from("scratch", scratch),
        )
        _calls.run(lambda: self._start(comm, *settings))

    def _start(self, comm: Any, workers: int, scheduler: str, trace: bytes, memory: int, scratch: bytes) -> None:
        global _current, _open, _keys
        if _current and _current._is_entered and _native.is_running():
            raise RuntimeError("a Runtime cannot start within the `with` block of another")
        _check_mpi()
        handle = _handle_of(comm)
        with _calls.switching():
            _current = _open = None
            _native.close()
            facts = _native.start(handle, workers, scheduler, trace, memory, scratch)
            _native.resume()
        self.rank: int = facts["rank"]
        self.ranks: int = facts["ranks"]
        self.cpu_workers: int = facts["cpu_workers"]
        self.cuda_workers: int = facts["cuda_workers"]
        self.scheduler: str = facts["scheduler"]
        self.comm = comm
        self._trace = Trace(os.fsdecode(trace)) if trace else None
        self._is_entered: bool = False
        self._unused: dict[int, object] = {}
        _keys = itertools.count(max(self._gather(new_key())))
        _current = _open = self
        if facts["warning"]:
            warnings.warn(facts["warning"], RuntimeWarning, stacklevel=2)

    def close(self) -> None:
        """Ends it on all its ranks, and completes the trace. A later call starts the default runtime."""
        if _calls.is_inside():
            raise RuntimeError("a Runtime cannot close within an operator or a callback")
        _calls.run(self._close)

    def _close(self) -> None:
        global _current, _open
        if _open is self:
            with _calls.switching():
                _current = _open = None
                _native.close()

    @property
    def trace(self) -> Trace:
        """What was recorded, once this runtime has ended."""
        if self._trace is None:
            raise AttributeError("this Runtime records no trace; start it with trace='folder'")
        if _current is self:
            raise RuntimeError("the trace is whole only after the Runtime's `with` block, or its close()")
        if self.ranks == 1 and _open is self:
            self.close()
        return self._trace

    def __enter__(self) -> "Runtime":
        if _current is not self:
            raise RuntimeError("this Runtime has ended; start another")
        self._is_entered = True
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        global _current
        self._is_entered = False
        if error is None or (isinstance(error, Exception) and (self.ranks == 1 or _is_ours(traceback))):
            self.close()
        elif _current is self:
            # Closing would wait for ranks that know nothing of the error, or for interrupted work. The next runtime or
            # the exit does it.
            _current = None

    def __repr__(self) -> str:
        state = "" if _current is self else ", ended"
        return (
            f"<Runtime: ranks={self.ranks}, cpu_workers={self.cpu_workers}, cuda_workers={self.cuda_workers}, "
            f"scheduler={self.scheduler!r}{state}>"
        )

    def _repr_html_(self) -> str | None:
        return self._trace._repr_html_() if self._trace and _current is not self else None

    def _gather(self, value: Value) -> list[Value]:
        """Collective. Each rank's value."""
        return [value] if self.ranks == 1 else _calls.run(lambda: list(self.comm.allgather(value)))

    def _together(self, work: Callable[[], Value]) -> Value:
        """Collective. Calls work(); if that raises on any rank, so does this on all."""
        if self.ranks == 1:
            return work()
        try:
            value = work()
        except Exception as error:
            self._agree(error)
            raise
        if failure := self._agree(None):
            raise failure
        return value

    def _agree(self, error: Exception | None) -> Exception | None:
        """Returns the first rank's error. It also frees the solvers that all ranks have let go of."""
        kind = next((known for known in (TypeError, ValueError, OSError) if isinstance(error, known)), RuntimeError)
        own = error and kind(f"on rank {self.rank}: {error}")
        errors, unused = zip(*self._gather((own, set(self._unused))))
        for key in sorted(set.intersection(*unused)):
            _calls.run(partial(_free, key, self._unused.pop(key)))
        return next(filter(None, errors), None)

    def _release(self, key: int, kept: object) -> None:
        """For a finaliser. Freeing a solver is collective, and the ranks collect their garbage at different times."""
        if self.ranks > 1:
            self._unused[key] = kept
        else:
            _calls.soon(partial(_free, key, kept))


def _is_ours(traceback: TracebackType | None) -> bool:
    """Whether an error came out of one of the package's calls, and so on all ranks."""
    return any(frame.f_globals.get("__package__") == __package__ for frame, _ in walk_tb(traceback))


def _free(key: int, kept: object) -> None:
    """`kept` is what the solver refers to, which must outlive it."""
    _native.release(key)


def new_key() -> int:
    """For one of the extension's solvers. It is the same on all ranks of a runtime."""
    return next(_keys)


def current() -> Runtime:
    """The one that is running, or else a new one with the defaults."""
    running = _current
    return running if running and _native.is_running() else _calls.run(_current_or_default)


def _current_or_default() -> Runtime:
    if _current and _native.is_running():
        return _current
    runtime = Runtime.__new__(Runtime)
    runtime._start(None, -1, "", b"", 0, b"")
    return runtime


def run_on(runtime: Runtime, work: Callable[[], Value], is_long: bool = False) -> Value:
    """As _calls.run. Another thread may have ended the runtime meanwhile, and a lone process then takes the next."""

    def checked() -> Value:
        if current().ranks != runtime.ranks:
            raise RuntimeError("the Runtime has changed during this call")
        return work()

    return _calls.run(checked, aside=is_long and runtime.ranks == 1)


def _check_mpi() -> None:
    """Two MPIs in one process cannot share a communicator, or a launcher."""
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None:
        return
    theirs, ours = (re.split("[,\n\0]", text)[0] for text in (mpi.Get_library_version(), _native.mpi_version()))
    if theirs != ours:
        raise RuntimeError(
            f"mpi4py uses {theirs}, and Startile {ours}; uninstall any MPI that pip has put into this environment, "
            "so that both use the machine's"
        )


def _handle_of(comm: Any) -> int | None:
    if comm is None:
        return None
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Intracomm):
        raise TypeError(f"comm must be an intracommunicator of mpi4py, not {comm!r}")
    if not mpi.Is_initialized() or mpi.Is_finalized():
        raise ValueError("comm needs MPI to be initialised, and not yet finalised")
    if comm == mpi.COMM_NULL:
        raise ValueError("comm is null: this rank is not in it, or it has been freed")
    return int(comm.py2f())


def _bytes_from(memory: int | str | None) -> int:
    if not isinstance(memory, str):
        return 0 if memory is None else count_from("memory", memory, 0)
    size = re.fullmatch(r"(\d+\.?\d*) ?([KMGT]?)(i?B)?", memory.strip(), re.IGNORECASE)
    if not size:
        raise ValueError(f"memory must be a size such as '4G', not {memory!r}")
    return count_from("memory", int(float(size[1]) * 1024 ** " KMGT".index(size[2].upper() or " ")), 0)
