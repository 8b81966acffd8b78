"""The local maxima of a problem: by closed form where it is degenerate, or else from the core."""

import math
from dataclasses import replace

import numpy as np

from pmle._native import parisi
from pmle.spaces import Interval
from pmle.theory.core import core_maxima
from pmle.theory.problem import MATRIX_COVARIANCE, Problem
from pmle.theory.quadrature import quadrature_error, with_quadrature_error
from pmle.theory.results import Maximizer, Multipliers, OrderParameter

_ROUNDING = 1e-12
_MOST_REFINEMENTS = 2
_FAR_TAIL = 40  # deviations, beyond which a normal law has no mass in float64
_WIDE = 30  # times the size that the penalty gives to x


def find_maxima(
    problem: Problem, tol: float, steps: int | None = None, thorough: bool = False
) -> list[Maximizer]:
    """Local maxima, the highest first. There are none if the constraints lie outside C."""
    maxima = _maxima_on_atoms(problem, tol, steps, thorough)
    if not maxima or not problem.signal.continuous:
        return maxima
    rules = [problem]
    for _ in range(_MOST_REFINEMENTS):
        if not quadrature_error(rules[-1], maxima[0]) > tol * maxima[0].scale / 20:
            break
        rules.append(replace(problem, signal=rules[-1].signal.refined))
    while len(rules) > 1:
        try:
            maxima = _maxima_on_atoms(rules[-1], tol, steps, thorough)
            break
        except parisi.TooFine:
            rules.pop()  # a coarser rule will do, since its error is counted
    return [with_quadrature_error(rules[-1], each) for each in maxima]


def _maxima_on_atoms(
    problem: Problem, tol: float, steps: int | None, thorough: bool
) -> list[Maximizer]:
    low, high = problem.least_norm, problem.radius**2
    finite = not isinstance(problem.space, Interval)
    if problem.norm is not None:
        if not low * (1 - _ROUNDING) <= problem.norm <= high * (1 + _ROUNDING):
            return []
        problem = replace(problem, norm=min(max(problem.norm, low), high))
        if not finite and not problem.frozen and problem.norm == high:
            return []  # the ends of an interval have no volume
    if problem.norm == 0 or len(problem.points) == 1:
        return constant_maxima(problem, [0.0 if problem.norm == 0 else problem.radius])
    if problem.mean in (problem.space.low, problem.space.high):
        return constant_maxima(problem, [problem.mean])
    if problem.mean is not None and problem.norm is None and finite and len(problem.points) == 2:
        first, second = problem.points
        norm = (first + second) * problem.mean - first * second
        problem = replace(problem, norm=min(max(norm, low), high))
    one_sided = 0 in (problem.space.low, problem.space.high)
    if one_sided and problem.overlap == 0 and problem.signal.atoms[[0, -1]].prod() > 0:
        return constant_maxima(problem, [0.0])
    if problem.signal.second_moment == 0:
        if problem.overlap:
            return []
        problem = replace(problem, overlap=None)
    narrow = _narrowed(problem)
    maxima, vanishes = core_maxima(narrow, tol, steps, thorough)
    if narrow is not problem:
        if maxima and maxima[0].norm > narrow.radius**2 / 100:
            maxima, vanishes = core_maxima(problem, tol, steps, thorough)
        elif not problem.frozen:
            lost = math.log(np.ptp(narrow.points) / np.ptp(problem.points))
            maxima = [_with_entropy(each, lost, problem.inverse_temperature) for each in maxima]
    if problem.alpha == "auto":
        maxima = [_exact_if_constant(problem, each) for each in maxima]
        maxima.sort(key=lambda each: each.value, reverse=True)
    return constant_maxima(problem, [0.0]) + maxima if vanishes else maxima


def _exact_if_constant(problem: Problem, maximum: Maximizer) -> Maximizer:
    """A fitted offset absorbs a constant vector, so its value is 0. The core gets that from large
    terms that cancel, with an error that could hide a sparse rival."""
    (b1, b2, b3, _), signal = problem.beta, problem.signal
    x = float(problem.space.project(maximum.mean))
    free = (problem.norm, problem.overlap, problem.mean, problem.field) == (None, None, None, 0)
    matrix = problem.covariance == MATRIX_COVARIANCE and problem.frozen
    constant = abs(maximum.mean - x) < 1e-6 * abs(x) and abs(maximum.norm - x * x) < 1e-6 * x * x
    if not (free and matrix and constant) or isinstance(problem.space, Interval):
        return maximum
    # Per unit of change in one entry, the penalty must beat the signal and the noise's far tail.
    penalty = b3 * x * x * float(np.diff(problem.points).min()) / 2
    pull = abs(b2 * x * signal.mean) * float(np.abs(signal.atoms - signal.mean).max())
    if penalty - pull < _FAR_TAIL * math.sqrt(b1) * abs(x):
        return maximum
    overlap = x * signal.mean + 0.0
    return replace(
        maximum,
        value=0.0,
        norm=x * x,
        overlap=overlap,
        mean=x,
        cosine=problem.cosine(x * x, overlap),
        error=0.0,
        cosine_error=0.0,
        ceiling=0.0,
    )


def _narrowed(problem: Problem) -> Problem:
    """With a fitted offset or a fixed norm, the far ends of a wide interval would set the scale of
    everything. They are cut off, to be restored if the estimate nears the cut."""
    b1, b2, b3, _ = problem.beta
    space, signal = problem.space, problem.signal
    if not isinstance(space, Interval):
        return problem
    peak = float(np.abs(signal.atoms).max()) ** 2
    free = (problem.overlap, problem.mean, problem.field or None) == (None,) * 3
    if problem.norm is not None:
        reach = _WIDE * math.sqrt(problem.norm * (peak / signal.second_moment if peak else 1))
        wide = reach < min(-space.low, space.high)
    elif problem.alpha == "auto" and b3 > 0 and free and problem.least_norm == 0:
        norm = (math.sqrt(b1) + abs(b2) * peak) / b3
        reach = _WIDE * math.sqrt(norm + 1 / math.sqrt(b3 * problem.inverse_temperature))
        wide = 0 < reach < problem.radius
    else:
        return problem
    return (
        replace(problem, space=Interval(max(space.low, -reach), min(space.high, reach)))
        if wide
        else problem
    )


def _with_entropy(maximum: Maximizer, entropy: float, inverse_temperature: float) -> Maximizer:
    shift = entropy / inverse_temperature
    return replace(
        maximum,
        value=maximum.value + shift,
        ceiling=maximum.ceiling + shift,
        entropy=maximum.entropy + entropy,
    )


def constant_maxima(problem: Problem, moduli: list[float]) -> list[Maximizer]:
    """The vectors of the space with one value everywhere, of one of these moduli, that fit."""
    maxima = []
    radius = problem.radius
    units = (radius**2, radius * math.sqrt(problem.signal.second_moment), radius)
    for x in sorted({sign * modulus + 0.0 for modulus in moduli for sign in (1, -1)}):
        moments = (x * x, x * problem.signal.mean + 0.0, x)
        wanted = (problem.norm, problem.overlap, problem.mean)
        if problem.space.project(x) != x or not all(
            target is None or abs(target - moment) <= _ROUNDING * unit
            for target, moment, unit in zip(wanted, moments, units, strict=True)
        ):
            continue
        # One point of an interval has no volume.
        entropy = -math.inf if isinstance(problem.space, Interval) and not problem.frozen else 0.0
        scale = max(abs(problem.explicit_terms(*term)) for term in np.diag(moments).tolist())
        maxima.append(
            Maximizer(
                problem.explicit_terms(*moments) + entropy,
                *moments,
                problem.cosine(*moments[:2]),
                Multipliers(math.nan, math.nan, math.nan),
                OrderParameter(np.array([0, x * x]), np.zeros(1)),
                symmetry_broken=False,
                error=2e-15 * scale,
                scale=scale,
                entropy=entropy,
            )
        )
    return sorted(maxima, key=lambda each: (each.value, each.overlap, each.mean), reverse=True)
