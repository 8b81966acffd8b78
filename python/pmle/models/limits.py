"""The limit of a difference quotient, from its values at steps that halve."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

_DEEPEST_ORDER = 6
_LIKELY_NOISE = 0.01  # of its bound, since rounding errors mostly cancel in an average


class _Candidate(NamedTuple):
    likely: float  # error
    bound: float
    value: float


def limit_at_zero(values: list[float], noises: list[float]) -> tuple[float, float]:
    """The limit and a bound on its error, given a bound on each value's own error.

    A smooth problem has even powers of the step in its error, one with kinks has all powers,
    and one with a singular edge has fractional powers. Each has its own table.
    """
    best = [_Candidate(math.inf, math.inf, value) for value in values]
    for column, earlier, gain in _columns(values):
        # Entry j of a column ends at the same step as entry j of any other, from the right.
        for j in range(-1, -len(column), -1):
            change = max(abs(column[j] - column[j - 1]), abs(column[j] - earlier[j]))
            noise = gain * max(noises[j], noises[j - 1])
            likely = change + _LIKELY_NOISE * noise
            if likely < best[j].likely:
                best[j] = _Candidate(likely, change + noise, column[j])
    # Long steps can agree with each other and yet straddle a feature that short steps resolve.
    chosen = min(
        candidate
        for index, candidate in enumerate(best)
        if not any(
            abs(candidate.value - finer.value) > 3 * (candidate.bound + finer.bound)
            for finer in best[index + 1 :]
        )
    )
    return chosen.value, chosen.bound


def _columns(values: list[float]) -> Iterator[tuple[list[float], list[float], float]]:
    """Each extrapolated column, the one that it improves on, and how it magnifies noise."""
    changes = [abs(b - a) for a, b in pairwise(values)]
    yield values, values, 1.0
    for base in (4.0, 2.0):
        column, gain = values, 1.0
        for order in range(1, _DEEPEST_ORDER + 1):
            factor = base**order
            improved = [b + (b - a) / (factor - 1) for a, b in pairwise(column)]
            gain *= (factor + 1) / (factor - 1)
            yield improved, column, gain
            column = improved
    # Wynn's epsilon algorithm would also "sum" a sequence that diverges.
    if len(changes) > 3 and all(b < 0.97 * a for a, b in pairwise(changes[-4:])):
        older, column, even = [0.0] * len(values), values, values
        for order in range(1, _DEEPEST_ORDER + 1):
            steps = [1 / (b - a) if b != a else math.nan for a, b in pairwise(column)]
            older, column = column, [a + step for a, step in zip(older[1:], steps, strict=False)]
            if order % 2 == 0:
                yield column, even, 30.0
                even = column
