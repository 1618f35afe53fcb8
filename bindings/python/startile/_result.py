"""How a solve went."""

import html
import math
import sys
import warnings
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ._operands import Array
from ._plot import convergence_svg

_HISTORY = np.dtype([("column", np.int64), ("iteration", np.int64), ("relative_residual", float)])


class Attempt(NamedTuple):
    """What the method "auto" tried and gave up, and why."""

    method: str
    preconditioner: str
    ending: str
    iterations: int
    seconds: float


@dataclass(eq=False)
class Result:
    """The solver's fields of the command's report, as attributes or as `result["name"]`.

    One that does not apply is None. With several right-hand sides, each has the worst value over the columns.
    `history` is a record array with the `column`, `iteration` and `relative_residual` of each iteration. A notebook
    shows that as a plot.
    """

    status: str
    message: str
    method: str
    preconditioner: str
    reason: str
    iterations: int
    restarts: int
    relative_residual: float
    condition_estimate: float
    ordering: str
    storage: str
    attempts: list[Attempt]
    level_rows: list[int]
    history: Array = field(repr=False)
    nonzeros: int | None = None
    variant: str | None = None
    restart: int | None = None
    operator_complexity: float | None = None
    residual_norm: float | None = None
    rank: int | None = None
    log_determinant: float | None = None
    determinant_sign: complex | None = None
    diagonal_shift: float | None = None
    mixed_precision: str | None = None
    check_error: float | None = None
    setup_seconds: float = 0
    seconds: float = 0

    @classmethod
    def _of(cls, fields: dict[str, Any]) -> "Result":
        result = cls(**fields)
        result.attempts = [Attempt(*attempt) for attempt in fields["attempts"]]
        result.history = np.frombuffer(fields["history"], _HISTORY)
        if result.determinant_sign is not None and result.determinant_sign.imag == 0:
            result.determinant_sign = result.determinant_sign.real
        if result.status == "check_failed":
            result.message = "the independent check found a larger residual than the solve reported"
        return result

    @property
    def levels(self) -> int | None:
        """Of multigrid."""
        return len(self.level_rows) or None

    @property
    def warning(self) -> str | None:
        """What to know about an answer that converged."""
        return self.message if self.status == "converged" and self.message else None

    def __getitem__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self, name):
            raise KeyError(name)
        return getattr(self, name)

    def __str__(self) -> str:
        method = self.method if self.preconditioner == "none" else f"{self.method} with {self.preconditioner}"
        lines = [f"{self.status}, by {method}" + (f", since {self.reason}" if self.reason else "")]
        if not math.isnan(self.relative_residual):
            lines.append(
                f"relative residual {self.relative_residual:.2e} after {self.iterations} iterations; "
                f"{self.setup_seconds:.3g} s of set-up and {self.seconds:.3g} s to solve"
            )
        return "\n".join(filter(None, [*lines, self.message]))

    def svg(self) -> str:
        """The convergence plot, as the text of an SVG file."""
        return convergence_svg(self.history)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>{self.svg() if len(self.history) else ''}"


class SolveError(np.linalg.LinAlgError):
    """A solve that gave no verified answer. `result` says why, and `x` is the best solution found, or None."""

    def __init__(self, result: Result, x: Array | None) -> None:
        super().__init__(f"{result.status}: {result.message}")
        self.result = result
        self.x = x

    def __reduce__(self) -> tuple[Any, ...]:
        return SolveError, (self.result, self.x)


class SolveWarning(RuntimeWarning):
    """What to know about an answer: that A is nearly singular, say."""


def warn(message: str) -> None:
    """From the line of the user's that called the package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, SolveWarning, stacklevel=level)


def raise_or_warn(result: Result, x: Array | None) -> None:
    if result.status not in ("converged", "fixed_iterations"):
        raise SolveError(result, x)
    if result.warning:
        warn(result.warning)
