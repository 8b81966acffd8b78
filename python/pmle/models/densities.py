"""Finding a density's support and bulk, from its logarithm alone."""

import math
from collections.abc import Callable, Mapping
from functools import cache

import numpy as np

from pmle._arguments import FloatArray
from pmle.models.quadrature import LEVELS, LOG_NEGLIGIBLE, Density
from pmle.models.sums import Measure

_ZOOMS = 24
_PEAKS = 16
_MOST_CELLS = 256


def find_density(
    log_density: Callable[[FloatArray], FloatArray], low: float, high: float, near: Measure | None
) -> Density | None:
    """The law, with the edges of its support if they lie inside (low, high); None if not found.

    The bulk of a law that is `near` this one is reused.
    """

    def logs(y: FloatArray) -> FloatArray:
        values = log_density(y)
        return np.where(values < np.inf, values, -np.inf)  # NaN means off the support

    if isinstance(near, Density):
        if (near.low, near.high) == (low, high):
            return Density(log_density, near.typical, low, high, near.marks)
        typical, marks = near.typical, near.marks
        grid = _within(_with_tails(typical), low, high)
        values = logs(grid)
    else:
        grid = _first_grid(low, high)
        values = logs(grid)
        if not np.isfinite(values).any():  # a support that is narrow for its distance from 0
            fine = np.exp2(np.arange(-30, 40, 2.0**-12))
            fine = _within(np.r_[-fine, fine], low, high)
            found = fine[np.isfinite(logs(fine))]
            grid = np.unique(np.r_[grid, found[:: found.size // 256 + 1]])
            values = logs(grid)
    if not np.isfinite(values).any():
        return None
    if not isinstance(near, Density):
        grid, values = _zoom(logs, grid, values)
        masses = np.exp(np.minimum(values[1:], values[:-1]) - values.max()) * np.diff(grid)
        levels = np.r_[0.0, np.cumsum(masses)]
        if not levels[-1] > 0:
            return None
        typical, marks = np.interp(LEVELS * levels[-1], levels, grid), grid[_peaks(values)]
    first, last = np.flatnonzero(np.isfinite(values))[[0, -1]]
    width = float(np.ptp(typical))
    if first > 0:
        low = _edge(logs, grid[first], grid[first - 1], width, low)
    if last < grid.size - 1:
        high = _edge(logs, grid[last], grid[last + 1], width, high)
    return Density(log_density, typical, low, high, marks)


def shift_slope(null: Measure, moved: Mapping[float, Measure]) -> float:
    """s, if `null` has a hard edge and the law at each w is `null` moved by s w; otherwise 0."""
    laws = {w: law for w, law in moved.items() if isinstance(law, Density)}
    if not isinstance(null, Density) or not (math.isfinite(null.low) or math.isfinite(null.high)):
        return 0.0
    ends = {w: np.array([law.low, law.high]) for w, law in laws.items()}
    edges = np.array([null.low, null.high])
    side = int(np.isfinite(edges).argmax())
    slope = float(ends[max(ends)][side] - edges[side]) / max(ends)
    if not math.isfinite(slope):
        return 0.0
    y = _within(_with_tails(null.typical), null.low, null.high)
    y = y[null.log_density(y) > LOG_NEGLIGIBLE]
    logs, nudge = null.log_density(y), 8 * np.spacing(np.abs(y) + abs(slope) * max(ends))
    slack = 1e-12 * (1 + np.abs(logs)) + np.abs(null.log_density(y + nudge) - logs)
    for w, law in laws.items():
        follows = np.isclose(ends[w], edges + slope * w, rtol=1e-15, atol=1e-14 * abs(slope * w))
        if not (follows.all() and (np.abs(law.log_density(y + slope * w) - logs) <= slack).all()):
            return 0.0
    return slope


def _with_tails(typical: FloatArray) -> FloatArray:
    spread = np.ptp(typical) * np.exp2(np.arange(0.0, 40.0))
    return np.r_[typical, typical[0] - spread, typical[-1] + spread]


@cache
def _distances() -> FloatArray:
    """Every scale, and the round numbers at which people centre things."""
    round_numbers = np.outer(10.0 ** np.arange(-9, 13), np.arange(1, 10, 0.5))
    return np.r_[np.exp2(np.arange(-240, 241) / 4), round_numbers.ravel(), np.arange(1, 64) / 8]


def _within(points: FloatArray, low: float, high: float) -> FloatArray:
    return np.unique(points[(points > low) & (points < high)])


def _first_grid(low: float, high: float) -> FloatArray:
    parts = [np.zeros(1), _distances(), -_distances()]
    parts += [
        end + side * _distances() for end, side in ((low, 1), (high, -1)) if math.isfinite(end)
    ]
    if math.isfinite(high - low):
        parts.append(np.linspace(low, high, 1025))
    return _within(np.concatenate(parts), low, high)


def _peaks(values: FloatArray) -> np.ndarray:
    """The indices of the highest local maxima that stand out from rounding."""
    padded = np.r_[-np.inf, values, -np.inf]
    lower, higher = np.minimum(padded[:-2], padded[2:]), np.maximum(padded[:-2], padded[2:])
    peaks = np.flatnonzero((values >= higher) & (values > lower + 1e-6))
    return peaks[np.argsort(-values[peaks], kind="stable")[:_PEAKS]]


def _zoom(
    logs: Callable[[FloatArray], FloatArray], grid: FloatArray, values: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Cut the cells that hold much mass, and those beside a peak that is not yet resolved."""
    for _ in range(_ZOOMS):
        widths = np.diff(grid)
        with np.errstate(invalid="ignore", divide="ignore"):
            steep = np.abs(np.diff(values)) > 0.5
            masses = np.maximum(values[1:], values[:-1]) + np.log(widths)
        shares = np.exp(masses - masses.max())
        shares /= shares.sum()
        cut = (shares > 0.05) | (steep & (shares > 2e-4))
        for peak in _peaks(values).tolist():
            sides = slice(max(peak - 1, 0), peak + 1)
            if steep[sides].any() and np.isfinite(values[max(peak - 1, 0) : peak + 2]).all():
                cut[sides] = True
        cells = np.flatnonzero(cut & (widths > 32 * np.spacing(np.abs(grid[1:]))))[:_MOST_CELLS]
        if not cells.size:
            break
        fresh = (grid[cells, None] + widths[cells, None] * np.arange(1, 16) / 16).ravel()
        places = np.repeat(cells + 1, 15)
        grid, values = np.insert(grid, places, fresh), np.insert(values, places, logs(fresh))
    return grid, values


def _edge(
    logs: Callable[[FloatArray], FloatArray],
    inside: float,
    outside: float,
    width: float,
    end: float,
) -> float:
    """Where the density stops being positive; `end` if it has only underflowed by then."""
    while abs(outside - inside) > max(2 * np.spacing(abs(inside)), 1e-30 * width):
        points = np.linspace(inside, outside, 257)
        if inside * outside < 0:  # a singular edge at 0 needs to be found exactly
            points[np.abs(points).argmin().clip(1, 255)] = 0.0
        values = logs(points)
        last = min(int(np.flatnonzero(np.r_[True, np.isfinite(values[1:])])[-1]), 255)
        if values[last] < LOG_NEGLIGIBLE:
            return end
        inside, outside = points[last], points[last + 1]
    return float(outside)
