"""The four regimes of the score b4: which vectors each leaves, and what to tell the user."""

import math
from dataclasses import dataclass, replace

from pmle.beta import Beta
from pmle.theory.maxima import constant_maxima, find_maxima
from pmle.theory.problem import Problem
from pmle.theory.results import Maximizer, Regime

_CURE = 'Correct the score: alpha="auto" (--alpha auto) here, and null="mean" in fit.'
_GEOMETRY_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Outcome:
    regime: Regime
    message: str
    maxima: list[Maximizer]
    leading: float = 0.0


def solve_regime(problem: Problem, tol: float, steps: int | None, thorough: bool) -> Outcome:
    def maxima(restricted: Problem) -> list[Maximizer]:
        return find_maxima(restricted, tol, steps, thorough)

    b4 = problem.beta.b4
    if problem.alpha is not None:
        ridge = "a fitted offset" if problem.alpha == "auto" else f"the ridge {problem.alpha:g}"
        message = f"Score-corrected with {ridge}, so b4 has no effect."
        return Outcome("corrected", message, maxima(problem))
    if b4 == 0:
        return Outcome("well-scored", "Well scored (b4 = 0).", maxima(problem))

    regime: Regime = "positive score" if b4 > 0 else "negative score"
    opening = f"Ill scored (b4 {'>' if b4 > 0 else '<'} 0):"
    if problem.mean is not None:
        message = f"{opening} at a fixed mean, b4 only adds the leading term."
        return Outcome(regime, message, maxima(problem), b4 * problem.mean**2 / 2)

    ends = _mean_range(problem)
    if not ends:
        return Outcome(regime, f"{opening} no vector meets the constraints.", [])
    low, high = ends[0].mean, ends[-1].mean
    margin = 10 * _GEOMETRY_TOLERANCE * math.sqrt(ends[-1].norm) if _constrained(problem) else 0.0
    if b4 > 0:
        mean = max(-low, high)
        tied = [replace(end, value=math.nan) for end in ends if abs(end.mean) >= mean - margin]
        if _constrained(problem):
            tied = [replace(end, entropy=math.nan) for end in tied]
        tied = [end for end in tied if end.mean * problem.field >= 0] or tied
        tied.sort(key=lambda end: (end.overlap, end.mean), reverse=True)
        message = (
            f"{opening} the estimate collapses to the largest mean, whatever the data. {_CURE}"
        )
        return Outcome(regime, message, tied, b4 * mean**2 / 2)
    mean = min(max(0.0, low), high)
    if low < 0 < high or _constrained(problem):
        mean = 0.0 if abs(mean) <= margin else mean
        message = (
            f"{opening} the estimate's mean is forced to {mean:g}, whatever the truth's. {_CURE}"
        )
        return Outcome(regime, message, maxima(replace(problem, mean=mean)), b4 * mean**2 / 2 + 0.0)
    message = f"{opening} the estimate collapses to the constant {mean:g}. {_CURE}"
    return Outcome(
        regime,
        message,
        constant_maxima(replace(problem, mean=mean), [mean]),
        b4 * mean**2 / 2 + 0.0,
    )


def _constrained(problem: Problem) -> bool:
    return problem.norm is not None or problem.overlap is not None


def _mean_range(problem: Problem) -> list[Maximizer]:
    """Points of the least and the greatest mean that the constraints allow, if they allow any."""
    if not _constrained(problem):
        ends = {problem.space.low, problem.space.high}
        found = constant_maxima(problem, list(ends))
        return sorted((each for each in found if each.mean in ends), key=lambda each: each.mean)
    # A field alone pushes the mean as far as it can go.
    bare = replace(problem, beta=Beta(0, 0, 0, 0), inverse_temperature=math.inf)
    return [
        end
        for field in (-1.0, 1.0)
        for end in find_maxima(replace(bare, field=field), _GEOMETRY_TOLERANCE)[:1]
    ]
