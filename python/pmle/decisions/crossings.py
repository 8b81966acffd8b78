"""Where, along a family of tasks, the accuracy passes a level or the phase changes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from pmle._arguments import one_of, open_probability
from pmle._display import Displayed
from pmle._progress import Progress
from pmle.decisions.assessment import MARGIN, cosine_or_zero
from pmle.decisions.families import Family, as_task, check_family, checked_range, point_in_range
from pmle.tasks import Task
from pmle.theory import Prediction
from pmle.theory.baselines import bayes, constant_vector, state_evolution
from pmle.theory.solver import predict

Transition: TypeAlias = Literal["estimator", "bayes", "message passing", "symmetry breaking"]

_SCAN_CELLS = 16
_GOLDEN_STEPS = 16
_GAP_TOLERANCE = 1e-5
_RELATIVE_WIDTH = 1e-6
_MOST_HALVINGS = 40  # a crossing at 0 has no size to be relative to
_TYPICAL_SOLVES = 30
# Upwards, and then downwards from the same start, so that a change is always between neighbours.
_SNR_GRID = tuple(2.0**power for power in (*range(-10, 31), *range(-10, -31, -1)))

# Over a bracket 2^8 times narrower, a continuous onset rises at most a quarter as much, since its
# exponent is at least 1/4. A jump keeps its size.
_JUMP_HALVINGS = 8
_SMALLEST_JUMP = 1e-3


@dataclass(frozen=True, eq=False)
class Threshold(Displayed):
    """A crossing, which bisection has narrowed to one part in a million.

    Attributes:
        location: The parameter there.
        jump: Whether the cosine is discontinuous.
        jump_size: By how much.
        rising: Whether the better side, or the symmetric one, has the larger parameter.
        converged: Whether the solves on both sides met their tolerance.
        below: The estimator's prediction just under `location`.
        above: That just over it.
    """

    location: float
    jump: bool
    jump_size: float
    rising: bool
    converged: bool
    below: Prediction = field(repr=False)
    above: Prediction = field(repr=False)


class _Point(NamedTuple):
    parameter: float
    member: Task | Prediction  # what the family gave or, if it was needed, its prediction
    cosine: float
    good: bool


_Visit: TypeAlias = Callable[[float], _Point]
_Level: TypeAlias = Callable[[Prediction], float]  # the cosine that is good enough


def threshold(
    family: Callable[[float], Task | Prediction],
    bracket: tuple[float, float],
    of: Transition = "estimator",
) -> Threshold:
    """The first transition of `family(parameter)` in the bracket, which is scanned in 16 steps.

    The "estimator" starts, or ceases, to beat a constant vector. So do "bayes" and "message
    passing", or else their accuracy jumps. At "symmetry breaking" replica symmetry fails or, for
    a prediction with `steps`, its replicon turns negative. For the first and the last, the family
    may return a prediction in place of a task.
    """
    one_of("of", of, get_args(Transition))
    check_family(family)
    if of == "estimator":
        return _accuracy_crossing(
            family,
            _scan(bracket),
            lambda found: found._problem.blind_cosine + MARGIN,
            "informative",
        )

    def stability(parameter: float) -> _Point:
        found = _predicted(family(parameter))
        stable = not found.symmetry_broken if found._steps is None else found.replicon >= 0
        return _Point(parameter, found, cosine_or_zero(found), stable)

    def baseline(parameter: float) -> _Point:
        task = as_task(family(parameter))
        method = bayes if of == "bayes" else state_evolution
        rows, information = task.rows, task.model.fisher_information
        cosine = method(information, task.signal, rows=rows, order=task.order).cosine
        informative = cosine > constant_vector(task.signal, rows).cosine + MARGIN
        return _Point(parameter, task, cosine, informative)

    if of == "symmetry breaking":
        return _crossing(stability, _scan(bracket), "the solution is stable")
    return _crossing(baseline, _scan(bracket), f"{of} is informative", _steepest_jump)


def required_snr(
    family: Family, cosine: float, bracket: tuple[float, float] | None = None
) -> Threshold:
    """Where the predicted cosine of `family(snr)` first reaches `cosine`.

    The parameter may be any other. Without a bracket it is doubled from 2^-10 up to 2^30, and
    then halved down to 2^-30.
    """
    cosine = open_probability("cosine", cosine)
    check_family(family)
    parameters = _SNR_GRID if bracket is None else _scan(bracket)
    return _accuracy_crossing(
        family, parameters, lambda _: cosine, f"at a cosine of {cosine:g} or more"
    )


def _scan(bracket: object) -> list[float]:
    low, high = checked_range("bracket", bracket)
    return [point_in_range(step / _SCAN_CELLS, low, high) for step in range(_SCAN_CELLS + 1)]


def _predicted(member: object) -> Prediction:
    return member if isinstance(member, Prediction) else as_task(member).predict()


def _accuracy_crossing(
    family: Callable[[float], object], parameters: Sequence[float], level: _Level, condition: str
) -> Threshold:
    def visit(parameter: float) -> _Point:
        found = _predicted(family(parameter))
        return _Point(parameter, found, cosine_or_zero(found), found.cosine >= level(found))

    return _crossing(
        visit,
        parameters,
        f"the estimator is {condition}",
        lambda counted, seen: _narrow_window(counted, seen, level),
    )


def _crossing(
    visit: _Visit,
    parameters: Iterable[float],
    condition: str,
    fallback: Callable[[_Visit, list[_Point]], Threshold | None] = lambda *_: None,
) -> Threshold:
    """Bisects the first change among the parameters. With none, `fallback` looks between them."""
    solves = 0
    with Progress("Locating the crossing") as progress:

        def counted(parameter: float) -> _Point:
            nonlocal solves
            solves += 1
            progress(solves / max(_TYPICAL_SOLVES, solves + 1))
            return visit(parameter)

        seen: list[_Point] = []
        for point in map(counted, parameters):
            if seen and point.good != seen[-1].good:
                return _bisect(counted, *sorted((seen[-1], point), key=lambda end: end.parameter))
            seen.append(point)
        seen = sorted(
            {point.parameter: point for point in seen}.values(), key=lambda at: at.parameter
        )
        if found := fallback(counted, seen):
            return found
    cosines = [point.cosine for point in seen]
    raise ValueError(
        f"there is no crossing from {seen[0].parameter:g} to {seen[-1].parameter:g}: {condition} "
        f"at {'all' if seen[0].good else 'none'} of the {len(seen)} points tried, "
        f"with cosines from {min(cosines):.4g} to {max(cosines):.4g}. Try another bracket"
    )


def _narrow_window(visit: _Visit, seen: list[_Point], level: _Level) -> Threshold | None:
    """Searches between the points for a window in which another local maximum is the global one.

    Its gap to the global maximum changes smoothly, so golden sections find where that is least.
    """

    def gap(point: _Point) -> float:
        found = _predicted(point.member)
        if not found.scale > 0:
            return math.inf
        everything = predict(
            Prediction, found._problem, _GAP_TOLERANCE, found._steps, thorough=True
        )
        rivals = [
            each for each in everything.local_maxima if (each.cosine >= level(found)) != point.good
        ]
        return min(((found.value - each.value) / found.scale for each in rivals), default=math.inf)

    gaps = np.nan_to_num([gap(point) for point in seen], nan=math.inf, posinf=math.inf)
    best = int(np.argmin(gaps))
    if gaps[best] == math.inf:
        return None
    low, middle, high = seen[max(best - 1, 0)], seen[best], seen[min(best + 1, len(seen) - 1)]
    least = gaps[best]
    for _ in range(_GOLDEN_STEPS):
        far = max(low, high, key=lambda end: abs(end.parameter - middle.parameter))
        probe = visit(middle.parameter + 0.382 * (far.parameter - middle.parameter))
        if probe.good != low.good:
            return _bisect(visit, low, probe)
        if (closer := gap(probe)) < least:
            least, middle, probe = closer, probe, middle
        low, high = (probe, high) if probe.parameter < middle.parameter else (low, probe)
    return None


def _steepest_jump(visit: _Visit, seen: list[_Point]) -> Threshold | None:
    """With a signal of non-zero mean there is no onset, but the accuracy can still jump."""
    low, high = max(pairwise(seen), key=lambda ends: abs(ends[1].cosine - ends[0].cosine))
    for _ in range(_MOST_HALVINGS // 2):
        middle = visit((low.parameter + high.parameter) / 2)
        lower = abs(middle.cosine - low.cosine) > abs(high.cosine - middle.cosine)
        low, high = (low, middle) if lower else (middle, high)
    if abs(high.cosine - low.cosine) < _SMALLEST_JUMP:
        return None

    def judged(point: _Point) -> _Point:
        return point._replace(good=point.cosine > (low.cosine + high.cosine) / 2)

    return _bisect(lambda parameter: judged(visit(parameter)), judged(low), judged(high))


def _bisect(visit: _Visit, low: _Point, high: _Point) -> Threshold:
    """Not SciPy's, since telling a jump from an onset needs both ends of every bracket."""
    rises: list[float] = []
    while True:
        rises.append(abs(high.cosine - low.cosine))
        location = (low.parameter + high.parameter) / 2
        narrow = high.parameter - low.parameter <= _RELATIVE_WIDTH * abs(location)
        if (narrow and len(rises) > _JUMP_HALVINGS) or len(rises) > _MOST_HALVINGS:
            break
        middle = visit(location)
        low, high = (middle, high) if middle.good == low.good else (low, middle)
    below, above = _predicted(low.member), _predicted(high.member)
    # Each side's own maximum: the prediction's bound also covers the other one, which ties here.
    solved = [side.member for side in (low, high) if isinstance(side.member, Prediction)]
    noise = np.nansum([side.maximizers[0].cosine_error for side in solved])
    jump = bool(rises[-1] > max(_SMALLEST_JUMP, noise, rises[-1 - _JUMP_HALVINGS] / 2))
    return Threshold(
        location,
        jump=jump,
        jump_size=rises[-1] if jump else 0.0,
        rising=high.good,
        converged=below.converged and above.converged,
        below=below,
        above=above,
    )
