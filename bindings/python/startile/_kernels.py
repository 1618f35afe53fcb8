"""The implementations of codelets."""

from pathlib import Path

from . import _calls, _native
from ._options import FileName, path_from
from ._runtime import current, run_on
from ._trace import PREFIX


def kernels() -> dict[str, dict[str, str]]:
    """For each codelet, its implementations and the device of each: {"gemm": {"openblas": "cpu", ...}, ...}."""
    listed: dict[str, dict[str, str]] = {}
    for codelet, name, is_cuda in _calls.run(_native.kernels):
        listed.setdefault(codelet, {})[name] = "cuda" if is_cuda else "cpu"
    return listed


def select_kernel(codelet: str, name: str | None) -> None:
    """Runs a codelet's tasks with that implementation, for as long as the current runtime lasts.

    None restores the default, and "auto" lets a scheduler such as "dmda" choose.
    """
    _refuse_inside()
    run_on(current(), lambda: _native.select_kernel(codelet, name or ""))


def load_plugin(path: FileName) -> None:
    """Adds the implementations in a shared library, for good."""
    _refuse_inside()
    run_on(current(), lambda: _native.load_plugin(path_from("path", path)))


def get_prefix() -> Path:
    """The folder with the `include` and `lib` that a plug-in is compiled against."""
    return PREFIX


def _refuse_inside() -> None:
    if _calls.is_inside():
        raise RuntimeError("kernels cannot change within an operator or a callback")
