"""What must be settled before rows can be solved: a rule for many scales, and a null's shift."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from pmle.theory.core import as_maximizer, run_solver
from pmle.theory.problem import Problem
from pmle.theory.results import Maximizer

#: The share of the tolerance that is kept for a rule's error.
RULE_SHARE = 0.2

_RULE_SIZES = (3, 4, 6, 8, 11, 15, 20, 27, 36)
_ROUGH_RULE, _FAIR_RULE = 4, 8
_SCAN_GAPS = 16
_SHIFT_STEPS = 4  # of m, at which a shift is placed to about 1e-5
_MOST_MOVES = 30
_TIE = 1e-9


def settled(problem: Problem, tol: float, steps: int | None) -> Problem:
    """The problem as the solver takes it."""
    if not problem.degree_null:
        return problem if problem.rule_size else _with_rule(problem, tol)
    rough = replace(problem, rule_size=_ROUGH_RULE)
    weights = np.array([row.share * row.factors[1] for row in rough.rows])
    if not weights.any():
        raise ValueError("the degree null weighs rows by f2, which must not be 0 for all of them")
    if problem.mean is not None:
        return _with_rule(_shifted(problem, problem.mean / weights.sum()), tol)
    ends = [(row.site.space.low, row.site.space.high) for row in rough.rows]
    low, high = weights @ ends / weights.sum()
    if low == high:
        return _with_rule(_shifted(problem, low), tol)
    steps = _SHIFT_STEPS if steps is None else min(steps, _SHIFT_STEPS)
    peaks = _rough_shifts(rough, low, high, min(steps, 1))
    problem = _with_rule(_shifted(problem, peaks[0]), tol)
    value = cache(partial(_value_at, problem, steps, low, high))
    shifts = [_climb(value, shift, (high - low) / 400) for shift in peaks]
    return _shifted(problem, max(shifts, key=value) if len(shifts) > 1 else shifts[0])


def shift_error(problem: Problem, cosine: float) -> float:
    """The steps of m that placed the shift move it about as far as they move the cosine."""
    rough = _best(problem, _SHIFT_STEPS)
    return 0.0 if rough is None else 10 * float(np.nan_to_num(abs(rough.cosine - cosine)))


def _with_rule(problem: Problem, tol: float) -> Problem:
    """Many classes give way to the least Gauss rule that is good enough.

    Each rule is judged against the next with one step in m. That is quick and has no error of its
    own, and further steps change the integrand little.
    """
    if max(family.shares.size for family in problem.families) <= _FAIR_RULE:
        return problem
    total = sum(family.shares.size for family in problem.families)
    best, before, changes = problem, None, (np.inf, np.inf)
    for size in _RULE_SIZES:
        sized = replace(problem, rule_size=size)
        if len(sized.rows) == total:
            return problem
        if (now := _best(sized, 1)) is None or np.isnan(now.value):
            return replace(problem, rule_size=_FAIR_RULE)  # no value depends on the rule
        if before is not None:
            changes = abs(now.value - before.value), np.nan_to_num(abs(now.cosine - before.cosine))
            if 2 * changes[0] <= RULE_SHARE * tol * now.scale:
                break
        best, before = sized, now
    return replace(best, rule_errors=(2 * changes[0], 2 * float(changes[1])))


def _shifted(problem: Problem, shift: float) -> Problem:
    """The degree null acts on x - c, where c is the mean of x weighted by f2. So the solver takes
    the space less c, with a mean of 0, and the value is maximised over c."""
    return replace(problem, degree_null=False, shift=float(shift) + 0.0, mean=0.0)


def _rough_shifts(problem: Problem, low: float, high: float, steps: int) -> list[float]:
    """The shifts that could be best, the likeliest first. Of two mirror images, that with M > 0."""
    mirrored = problem.overlap is None and all(
        row.site.symmetric and not row.field for row in problem.rows
    )
    value = cache(partial(_value_at, problem, steps, low, high))
    shifts, gap = np.linspace(low, high, _SCAN_GAPS + 1, retstep=True)
    if mirrored:
        shifts = gap * np.arange(_SCAN_GAPS // 2 + 1)
    values = np.r_[-np.inf, [value(shift) for shift in shifts], -np.inf]
    peaks = shifts[(values[1:-1] > values[:-2]) & (values[1:-1] >= values[2:])].tolist() or [low]
    peaks = [_climb(value, shift, gap / 4) for shift in peaks]
    peaks = sorted(peaks, key=value, reverse=True)
    peaks = [
        shift for shift in peaks if not value(shift) < value(peaks[0]) - abs(value(peaks[0])) / 100
    ]
    found = _best(_shifted(problem, peaks[0]), steps)
    return [-shift for shift in peaks] if mirrored and found and found.overlap < 0 else peaks


def _value_at(problem: Problem, steps: int, low: float, high: float, shift: float) -> float:
    """Of shifts that tie, as they do inside a wide interval, the least is preferred."""
    width = high - low
    inside = low - _TIE * width <= shift <= high + _TIE * width
    found = _best(_shifted(problem, shift), steps) if inside else None
    return -np.inf if found is None else found.value - _TIE * found.scale * abs(shift) / width


def _climb(value: Callable[[float], float], at: float, step: float) -> float:
    """Walks uphill until both neighbours are lower, and then takes the peak of their parabola."""
    for _ in range(_MOST_MOVES):
        left, middle, right = value(at - step), value(at), value(at + step)
        if middle >= max(left, right):
            bend = 2 * middle - left - right
            if not 0 < bend < np.inf or abs(right - left) < 1e-4 * bend:
                return at
            return at + step * (right - left) / (2 * bend)
        at += step if right > left else -step
    return at


def _best(problem: Problem, steps: int) -> Maximizer | None:
    maxima = run_solver(problem, 1e-7, steps).maxima
    return as_maximizer(maxima[0], problem) if maxima else None
