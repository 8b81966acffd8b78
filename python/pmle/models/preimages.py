"""The sets on which a function of one variable takes each of its values."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from pmle._arguments import FloatArray

Map: TypeAlias = Callable[[FloatArray], FloatArray]

CORE = 8.0  # the function is read finely up to here, and coarsely up to _REACH
_REACH = 40.0
_MOST_PIECES = 4096


class Preimages:
    """Splits the line into intervals where `function` is constant, and where it is monotone."""

    def __init__(self, function: Map) -> None:
        self._function = function
        outer = np.arange(CORE, _REACH, 1 / 64)[1:]
        # The offset keeps the grid off the round numbers where jumps tend to be.
        grid = np.r_[-outer[::-1], np.linspace(-CORE, CORE, 2**14 + 1), outer] + 2.0**-13 / 3
        values = function(grid)
        broken = grid[~np.isfinite(values)]
        if (np.abs(broken) <= CORE).any():
            raise ValueError(
                "the transformation must be finite on the whole line, but is not at "
                f"{broken[np.abs(broken).argmin()]:.4g}"
            )
        kept = np.abs(grid) < np.abs(broken).min(initial=np.inf)
        grid, values = grid[kept], values[kept]
        trend = np.sign(np.diff(values))
        lone = np.flatnonzero((trend[1:-1] == 0) & (trend[:-2] != 0) & (trend[2:] != 0)) + 1
        trend[lone] = trend[lone - 1]  # one level cell is a turning point, not an atom
        turns = np.flatnonzero(np.diff(trend)) + 1
        if turns.size >= _MOST_PIECES:
            raise ValueError(f"the transformation has more than {_MOST_PIECES} pieces")
        bounds = np.r_[0, turns, trend.size]
        trends = trend[bounds[:-1]]
        ends = np.r_[grid[0], self._boundaries(grid, turns, trends), grid[-1]]
        self.middles = (ends[1:] + ends[:-1]) / 2

        flat = np.flatnonzero(trends == 0)
        flat = flat[np.argsort(values[bounds[flat]], kind="stable")]
        unbounded = np.r_[-np.inf, ends[1:-1], np.inf]
        self._levels, self._lows, self._highs = (
            values[bounds[flat]],
            unbounded[flat],
            unbounded[flat + 1],
        )
        self._slopes = []
        for piece in sorted(np.flatnonzero(trends), key=lambda piece: abs(self.middles[piece])):
            low, high = ends[piece] + 1e-14, ends[piece + 1] - 1e-14
            if high - low > 1e-12:
                inner = grid[np.searchsorted(grid, low, "right") : np.searchsorted(grid, high)]
                points = np.r_[low, inner, high][:: int(trends[piece])]
                self._slopes.append((points, np.maximum.accumulate(function(points))))

    def _boundaries(self, grid: FloatArray, turns: np.ndarray, trends: FloatArray) -> FloatArray:
        """Where each piece gives way to the next: the end of a level stretch, or an extremum."""
        before, after = trends[:-1], trends[1:]
        level = self._function(grid[turns])
        low, high = grid[turns - (before != 0)], grid[turns + (after != 0)]
        rows = np.arange(turns.size)
        for _ in range(10 if turns.size else 0):
            points = np.linspace(low, high, 65, axis=1)
            values = self._function(points)
            changed = (values == level[:, None]) == (after == 0)[:, None]
            extremum = (values * before[:, None]).argmax(axis=1)
            best = np.where(before * after == 0, changed.argmax(axis=1), extremum).clip(1, 63)
            low, high = points[rows, best - 1], points[rows, best + 1]
        return (low + high) / 2

    def intervals(self, y: FloatArray) -> Iterator[tuple[np.ndarray, FloatArray, FloatArray]]:
        """Indices into y, and for each the ends of an interval that maps to that value."""
        first, stop = (np.searchsorted(self._levels, y, side) for side in ("left", "right"))
        for rank in range(int((stop - first).max(initial=0))):
            index = np.flatnonzero(first + rank < stop)
            yield index, self._lows[first[index] + rank], self._highs[first[index] + rank]

    def points(
        self, y: FloatArray, matters: Callable[[float, float], np.ndarray]
    ) -> Iterator[tuple[np.ndarray, FloatArray]]:
        """Indices into y, and for each a point that maps to that value, if no interval does.

        Pieces come nearest to 0 first. `matters(low, high)` says for which y to search each.
        """
        free = ~np.isin(y, self._levels)
        least, most = y[free].min(initial=np.inf), y[free].max(initial=-np.inf)
        for points, values in self._slopes:
            # A piece stops just short of a jump, but takes the value there.
            bottom, top = values[[0, -1]] + 1e-9 * (values[[0, -1]] - values[[1, -2]])
            if bottom <= most and least <= top:
                wanted = free & (y >= bottom) & (y <= top) & matters(*sorted(points[[0, -1]]))
                if (inside := np.flatnonzero(wanted)).size:
                    roots, found = self._invert(points, values, y[inside].clip(*values[[0, -1]]))
                    yield inside[found], roots[found]

    def _invert(
        self, points: FloatArray, values: FloatArray, y: FloatArray
    ) -> tuple[FloatArray, np.ndarray]:
        """Roots, and whether each is one: a value that a jump skips has none.

        With SciPy's `elementwise.find_root` here, a `Transformed` loss takes twice as long.
        """
        cell = np.searchsorted(values, y).clip(1, values.size - 1)
        low, high, below, above = (
            points[cell - 1],
            points[cell],
            values[cell - 1] - y,
            values[cell] - y,
        )
        rounding = 4 * np.spacing(np.abs(y))
        rise = above - below
        roots, misses, active = np.empty(y.size), np.empty(y.size), np.arange(y.size)
        for attempt in range(48):
            # False position settles a smooth cell at once, and bisection settles the rest.
            share = np.nan_to_num(below / (below - above)) if attempt < 4 else 0.5
            roots[active] = guess = low + share * (high - low)
            misses[active] = miss = self._function(guess) - y[active]
            going = np.abs(miss) > rounding[active] + 1e-11 * rise[active]
            if not going.any():
                break
            short = miss < 0
            low, below = np.where(short, guess, low)[going], np.where(short, miss, below)[going]
            high, above = np.where(short, high, guess)[going], np.where(short, above, miss)[going]
            active = active[going]
        return roots, np.abs(misses) <= 16 * rounding + 1e-4 * rise
