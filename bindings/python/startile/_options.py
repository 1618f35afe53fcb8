"""Checks the keyword arguments of a solve. The library checks the names of methods, and which options go together."""

import difflib
import math
import numbers
import os
from collections.abc import Callable
from functools import partial
from typing import Any, Union

import numpy as np

FileName = Union[str, bytes, "os.PathLike[str]", "os.PathLike[bytes]"]

_TYPES = {"f32": "f", "f64": "d", "c64": "F", "c128": "D"}
_ELSEWHERE = {
    **dict.fromkeys(("comm", "workers", "scheduler", "trace", "memory", "scratch"), "give it to startile.Runtime"),
    "impl": "call startile.select_kernel",
    "plugin": "call startile.load_plugin",
    "x0": "give it to solve()",
    "tol": "take rtol",
    "maxiter": "take max_iterations",
    "M": "take preconditioner",
    "dtype": "take type",
}


def count_from(name: str, value: Any, least: int, most: int = 2**62) -> int:
    """Also takes a whole float, such as 1e4."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if not (least <= float(min(max(value, -1), 2**63)) <= most and value == math.floor(value)):  # type: ignore
        raise ValueError(f"{name} must be a whole number from {least} to {most}, not {value!r}")
    return int(math.floor(value))


def size_from(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a real number, not {value!r}")
    if not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be finite and at least 0, not {value!r}")
    return float(value)


def path_from(name: str, value: Any) -> bytes:
    path = os.fsencode(value)
    if not path or b"\0" in path:
        raise ValueError(f"{name} cannot be the path {value!r}")
    return path


def _name(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a name, not {value!r}")
    return ascii(value.replace("_", "-"))[1:-1]


def _flag(name: str, value: Any) -> bool:
    if not isinstance(value, (bool, np.bool_, int)):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def _type(name: str, value: Any) -> "np.dtype[Any]":
    dtype = np.dtype(_TYPES.get(value, value))
    if dtype.char not in "fdFD":
        raise ValueError(f"{name} must be one of {', '.join(_TYPES)}, or such a dtype, not {value!r}")
    return np.dtype(dtype.char)


def _grid(name: str, value: Any) -> tuple[int, ...]:
    sides = [int(side) for side in value.split("x")] if isinstance(value, str) else list(value)
    if len(sides) != 2:
        raise ValueError(f"{name} must be two numbers, such as (2, 4), not {value!r}")
    return tuple(count_from(name, side, 1, 2**15) for side in sides)


def _operand(name: str, value: Any) -> Any:
    return _name(name, value) if isinstance(value, str) and name == "preconditioner" else value


def _progress(name: str, value: Any) -> Any:
    return value if callable(value) else _flag(name, value)


_READERS: dict[str, Callable[[str, Any], Any]] = {
    **dict.fromkeys(("method", "reorder", "variant"), _name),
    **dict.fromkeys(("rtol", "atol", "checkpoint_every"), size_from),
    **dict.fromkeys(("max_iterations", "iterations"), partial(count_from, least=0)),
    **dict.fromkeys(
        ("restart", "tile", "block_size", "right_hand_sides"), partial(count_from, least=1, most=2**31 - 1)
    ),
    **dict.fromkeys(("mixed_precision", "check", "intercept"), _flag),
    **dict.fromkeys(("history", "checkpoint", "factors", "save_factors"), path_from),
    **dict.fromkeys(("preconditioner", "coordinates", "near_null_space"), _operand),
    "type": _type,
    "grid": _grid,
    "progress": _progress,
}


def checked(options: dict[str, Any]) -> dict[str, Any]:
    """Leaves out those that are None."""
    for name in options.keys() - _READERS.keys():
        near = difflib.get_close_matches(name, _READERS, 1)
        advice = _ELSEWHERE.get(name) or (f"did you mean {near[0]}?" if near else f"there are {', '.join(_READERS)}")
        raise TypeError(f"there is no option {name}; {advice}")
    return {name: _READERS[name](name, value) for name, value in options.items() if value is not None}
