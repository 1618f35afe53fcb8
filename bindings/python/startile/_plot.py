"""The convergence plot. It is plain SVG, so that a notebook shows it without Matplotlib."""

import math

import numpy as np

from ._operands import Array

_LEFT, _TOP, _WIDTH, _HEIGHT = 60, 10, 420, 200
_COLOURS = ("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#17becf")


def convergence_svg(history: Array) -> str:
    """A line for each of the first right-hand sides, on a logarithmic scale."""
    history = history[np.isfinite(history["relative_residual"]) & (history["column"] < len(_COLOURS))]
    residuals = history["relative_residual"]
    least = residuals[residuals > 0].min(initial=1) * (1e-2 if (residuals == 0).any() else 1)
    digits = np.log10(np.maximum(residuals, max(least, 1e-300)))
    low, high = math.floor(float(digits.min(initial=-1))), math.ceil(float(digits.max(initial=0)))
    last = int(history["iteration"].max(initial=1))

    def across(iteration: float) -> float:
        return round(_LEFT + _WIDTH * iteration / last, 1)

    def down(exponent: float) -> float:
        return round(_TOP + _HEIGHT * (high - exponent) / (high - low), 1)

    def label(x: float, y: float, text: object, anchor: str = "middle", turn: int = 0) -> str:
        return f'<text transform="translate({x} {y}) rotate({turn})" text-anchor="{anchor}">{text}</text>'

    parts = [label(_LEFT + _WIDTH / 2, _TOP + _HEIGHT + 34, "iteration")]
    parts.append(label(12, _TOP + _HEIGHT / 2, "relative residual", turn=-90))
    for exponent in range(high, low - 1, -math.ceil((high - low) / 6)):
        parts.append(f'<path d="M{_LEFT} {down(exponent)}h{_WIDTH}" stroke="gray" opacity="0.3"/>')
        parts.append(label(_LEFT - 6, down(exponent) + 4, f"1e{exponent}" if exponent else 1, "end"))
    step = next(factor * 10**power for power in range(20) for factor in (1, 2, 5) if factor * 10**power * 8 >= last)
    parts += [label(across(iteration), _TOP + _HEIGHT + 16, iteration) for iteration in range(0, last + 1, step)]
    for column in np.unique(history["column"]):
        own = np.flatnonzero(history["column"] == column)
        shown = own[np.linspace(0, len(own) - 1, min(len(own), 2 * _WIDTH)).astype(int)]
        points = " ".join(f"{across(history['iteration'][k])},{down(digits[k])}" for k in shown)
        parts.append(f'<polyline points="{points}" fill="none" stroke="{_COLOURS[column]}" stroke-width="2"/>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_LEFT + _WIDTH + 30}" height="{_TOP + _HEIGHT + 40}" '
        f'font-family="sans-serif" font-size="12" fill="currentColor">{"".join(parts)}</svg>'
    )
