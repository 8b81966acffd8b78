"""Where, along a family of tasks, the accuracy passes a level."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pmle._arguments import finite_number
from pmle._progress import Progress
from pmle.decisions.assessment import earned_cosine, is_informative
from pmle.decisions.families import Family, as_task, check_family, checked_range, point_in_range
from pmle.signals import Signal

if TYPE_CHECKING:
    from pmle.theory import Prediction

_SCAN_CELLS = 16
_RELATIVE_WIDTH = 1e-6
_MOST_HALVINGS = 40  # a crossing at 0 has no size to be relative to
_TYPICAL_SOLVES = 30
# Upwards, and then downwards from the same rung, so that successive rungs are always neighbours
# when they differ.
_SNR_LADDER = tuple(2.0**power for power in (*range(-10, 31), *range(-10, -31, -1)))

# Over a bracket 2^8 times narrower, a continuous onset rises at most a quarter as much, since its
# exponent is at least 1/4. A jump keeps its size.
_JUMP_HALVINGS = 8
_SMALLEST_JUMP = 1e-3


@dataclass(frozen=True, eq=False)
class Threshold:
    """A crossing, which bisection has narrowed to one part in a million."""

    location: float
    jump: bool  #: whether the cosine is discontinuous there
    jump_size: float  #: by how much; 0 at a continuous crossing
    rising: bool  #: whether the better side is that of the larger parameter
    converged: bool  #: whether the solves on both sides met their tolerance
    below: "Prediction" = field(repr=False)  #: at a parameter just under `location`
    above: "Prediction" = field(repr=False)


class _Point(NamedTuple):
    parameter: float
    prediction: "Prediction"
    good: bool


def threshold(family: Family, bracket: tuple[float, float]) -> Threshold:
    """Where the estimator of `family(parameter)` starts, or ceases, to beat a constant vector.

    The bracket is scanned in 16 steps from its low end, and the first crossing is returned.
    """
    return _crossing(family, _scan(bracket), is_informative, "informative")


def required_snr(
    family: Family, cosine: float, bracket: tuple[float, float] | None = None
) -> Threshold:
    """Where the predicted cosine of `family(snr)` first reaches `cosine`.

    The parameter may be any other. Without a bracket it is doubled from 2^-10 up to 2^30, and
    then halved down to 2^-30.
    """
    if not 0 < finite_number("cosine", cosine) < 1:
        raise ValueError(f"cosine must lie strictly between 0 and 1, not {cosine}")
    return _crossing(
        family,
        _SNR_LADDER if bracket is None else _scan(bracket),
        lambda prediction, _: prediction.cosine >= cosine,
        f"at a cosine of {cosine:g} or more",
    )


def _scan(bracket: object) -> list[float]:
    low, high = checked_range("bracket", bracket)
    return [point_in_range(step / _SCAN_CELLS, low, high) for step in range(_SCAN_CELLS + 1)]


def _crossing(
    family: Family,
    parameters: Sequence[float],
    is_good: Callable[["Prediction", Signal], bool],
    goodness: str,
) -> Threshold:
    check_family(family)
    solves = 0
    with Progress("Locating the crossing") as progress:

        def visit(parameter: float) -> _Point:
            nonlocal solves
            task = as_task(family(parameter))
            prediction = task.predict()
            solves += 1
            progress(solves / max(_TYPICAL_SOLVES, solves + 1))
            return _Point(parameter, prediction, bool(is_good(prediction, task.signal)))

        return _bisect(visit, *_first_change(map(visit, parameters), goodness))


def _first_change(points: Iterable[_Point], goodness: str) -> tuple[_Point, _Point]:
    seen: list[_Point] = []
    for point in points:
        if seen and point.good != seen[-1].good:
            return (seen[-1], point) if seen[-1].parameter < point.parameter else (point, seen[-1])
        seen.append(point)
    cosines = [earned_cosine(point.prediction) for point in seen]
    tried = {point.parameter for point in seen}
    raise ValueError(
        f"there is no crossing from {min(tried):g} to {max(tried):g}: the estimator "
        f"is {goodness} at {'all' if seen[0].good else 'none'} of the {len(tried)} points tried, "
        f"with cosines from {min(cosines):.4g} to {max(cosines):.4g}. Try another bracket"
    )


def _bisect(visit: Callable[[float], _Point], low: _Point, high: _Point) -> Threshold:
    """Not SciPy's, since telling a jump from an onset needs both ends of every bracket."""
    rises: list[float] = []
    while True:
        rises.append(abs(earned_cosine(high.prediction) - earned_cosine(low.prediction)))
        location = (low.parameter + high.parameter) / 2
        narrow = high.parameter - low.parameter <= _RELATIVE_WIDTH * abs(location)
        if (narrow and len(rises) > _JUMP_HALVINGS) or len(rises) > _MOST_HALVINGS:
            break
        middle = visit(location)
        low, high = (middle, high) if middle.good == low.good else (low, middle)
    # Each side's own maximum: the prediction's bound also covers the other one, which ties here.
    noise = np.nansum([side.prediction.maximizers[0].cosine_error for side in (low, high)])
    jump = bool(rises[-1] > max(_SMALLEST_JUMP, noise, rises[-1 - _JUMP_HALVINGS] / 2))
    return Threshold(
        location,
        jump=jump,
        jump_size=rises[-1] if jump else 0.0,
        rising=high.good,
        converged=low.prediction.converged and high.prediction.converged,
        below=low.prediction,
        above=high.prediction,
    )
