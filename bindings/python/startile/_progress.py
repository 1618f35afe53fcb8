"""The line that `progress=True` keeps on standard error."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator

from . import _native


@contextlib.contextmanager
def progress_line(doing: str) -> Iterator[None]:
    """It appears after a quarter of a second, so brief work prints nothing, and ends with the last state."""
    start = time.monotonic()
    ended = threading.Event()

    def show(end: str) -> None:
        iteration, residual = _native.progress()
        state = f", iteration {iteration}, residual {residual:.1e}" if iteration else ""
        print(f"\rstartile: {doing}, {time.monotonic() - start:.1f} s{state}", end=end, file=sys.stderr, flush=True)

    def follow() -> None:
        if ended.wait(0.25):
            return
        show("")
        while not ended.wait(0.25):
            show("")
        show("\n")

    _native.reset_progress()
    follower = threading.Thread(target=follow, name="startile progress", daemon=True)
    follower.start()
    try:
        yield
    finally:
        ended.set()
        follower.join()
