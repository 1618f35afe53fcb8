"""Lets one thread at a time into Startile, and deals with Ctrl-C, fork and exit."""

import atexit
import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Generic, TypeVar

from . import _native

Value = TypeVar("Value")

# An interrupted job has this long to end, before its caller or the interpreter goes on without it.
PATIENCE = 0.5


class _State:
    def __init__(self) -> None:
        self.turn = threading.RLock()  # held throughout a job; a callback may run another inside it
        self.switch = threading.RLock()  # held while `job` changes, so that an interrupt hits the job it was meant for
        self.job: object = None  # the outermost one
        self.after: list[Callable[[], None]] = []  # for the end of the next job
        self.has_started = False
        self.is_forked = False
        self.is_exiting = False


_state = _State()


class _Job(Generic[Value]):
    def __init__(self, work: Callable[[], Value]) -> None:
        self.work = work
        self.is_cancelled = False

    def run(self) -> Value:
        with _state.turn:
            try:
                with _state.switch:
                    if self.is_cancelled or _is_left_over():
                        raise RuntimeError("the work was interrupted")
                    _state.job = self
                    if _native.is_running():
                        _native.resume()
                return self.work()
            except RuntimeError:
                if _is_left_over():
                    raise SystemExit from None
                raise
            finally:
                _end_job()

    def cancel(self) -> None:
        with _state.switch:
            self.is_cancelled = True
            if _state.job is self and _native.is_running():
                _native.interrupt()

    def run_aside(self) -> Value:
        """On a thread of its own, so that this one hears of signals even while a library holds that one."""
        values: list[Value] = []
        errors: list[BaseException] = []
        ended = threading.Event()

        def target() -> None:
            try:
                values.append(self.run())
            except BaseException as error:
                errors.append(error)
            ended.set()

        try:
            threading.Thread(target=target, name="startile", daemon=True).start()
            while not ended.wait(0.1):  # a signal that another thread took does not end a wait
                pass
        except BaseException:
            self.cancel()
            ended.wait(PATIENCE)
            raise
        if errors:
            raise errors.pop()
        return values.pop()


def _is_left_over() -> bool:
    """Whether this is a daemon thread of an interpreter that is ending."""
    return _state.is_exiting and threading.current_thread().daemon


def _end_job() -> None:
    while _state.after:
        _state.after.pop()()
    _state.job = None
    if _native.is_running():
        _native.pause()


def is_inside() -> bool:
    """Whether this thread is within a job, as a callback is. It asks the lock, since Ctrl-C could leave a flag set."""
    return bool(_state.turn._is_owned())  # type: ignore[attr-defined]


def run(work: Callable[[], Value], aside: bool = False) -> Value:
    """Calls work() in this thread's turn. `aside` is for long work on one rank that calls no code of the user's."""
    if _state.is_forked:
        raise RuntimeError(
            "Startile was running when this process was forked, and its threads did not come along; "
            "start workers with multiprocessing.get_context('spawn') or 'forkserver'"
        )
    if is_inside():
        return work()
    main = threading.main_thread()
    if aside and threading.current_thread() is main and main.is_alive():
        return _Job(work).run_aside()
    return _Job(work).run()


def soon(work: Callable[[], None]) -> None:
    """Calls work() now if no job is running, and otherwise after that one. It is for finalisers, which cannot wait."""
    if _state.is_forked or _state.is_exiting:
        return
    _state.after.append(work)
    if is_inside():
        return
    try:
        if _state.turn.acquire(blocking=False):
            _Job(lambda: None).run()
    finally:
        if is_inside():
            _state.turn.release()


def switching() -> AbstractContextManager[object]:
    """For a job that starts or ends the runtime, which no other thread may interrupt meanwhile."""
    _state.has_started = True
    return _state.switch


def _after_fork() -> None:
    has_started = _state.has_started
    _State.__init__(_state)
    _state.has_started = _state.is_forked = has_started


def _before_exit() -> None:
    """Ends what other threads have begun, and keeps them out. The extension closes the runtime later."""
    _state.is_exiting = True
    if isinstance(job := _state.job, _Job):
        job.cancel()
    _state.turn.release() if _state.turn.acquire(timeout=PATIENCE) else _native.abandon()


os.register_at_fork(after_in_child=_after_fork)
atexit.register(_before_exit)
