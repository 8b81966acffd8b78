"""The zero-temperature solver in NumPy: the tests' oracle and the benchmark's baseline.

It moves the breaks and heights of a k-step m by Newton's method, raises k, and extrapolates
in k. It serves well-scored problems with b1 > 0 and b2 >= 0 whose maximum lies inside the
domain, and it starts from a few points rather than scanning the landscape.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from pmle.spaces import Finite
from pmle.theory.results import OrderParameter
from theory.numpy_functional import functional

__all__ = ["Solution", "functional", "psi", "solve"]

MAX_STEPS = 14
MAX_ITERATIONS = 60
DIFFERENCE = 1e-5  # of the gradient, for the Hessian
LONGEST_MOVE = 0.7  # in any coordinate

# A point is (log S, mu, lam), then k log widths relative to the first cell's, then k log
# jumps of m, which is 0 on the first cell. mu and lam are in units of the problem's scale.
LOG_NORM, MU, LAM, SHAPE = range(4)


class Solution(NamedTuple):
    value: float
    norm: float
    overlap: float
    error: float  # an estimate: the last change of the extrapolated value
    order_parameter: OrderParameter
    multipliers: tuple[float, float, float]


def psi(beta, signal, space, *, norm, overlap, tol=1e-7, steps=None):
    """psi(S, M), or its bound with `steps` steps."""
    problem = _Problem(beta, signal, space, overlap=overlap)
    return _best([_refinements(problem, problem.start(norm, 0.0), tol)], tol, steps)


def solve(beta, signal, space, tol=1e-7, *, steps=None):
    """The maximum of psi over S and M."""
    problem = _Problem(beta, signal, space)
    mirrored = space.symmetric or signal.symmetric
    guesses = [space.project(sign * signal.atoms) for sign in ((1,) if mirrored else (1, -1))]
    middle = (_least_square(space) + max(space.low**2, space.high**2)) / 2
    norms = [(signal.weights @ guess**2 + middle) / 2 for guess in guesses]
    runs = []
    if beta[1] > 0:
        for norm, guess in zip(norms, guesses, strict=True):
            if overlap := signal.weights @ (guess * signal.atoms):
                runs.append(_refinements(problem, problem.start(norm, beta[1] * overlap), tol))
    if mirrored or not runs:
        blind = replace(problem, blind=True)
        runs.append(_refinements(blind, blind.start(norms[0], 0.0), tol))
    return _best(runs, tol, steps)


def _least_square(space):
    return float(space.project(0.0)) ** 2


@dataclass(frozen=True)
class _Problem:
    """sup over S and lam of inf over mu and m; or, at a given overlap, inf over lam too."""

    beta: tuple
    signal: object
    space: object
    overlap: float | None = None
    blind: bool = False  # hold lam at 0

    @property
    def unit(self):
        return np.sqrt(self.beta[0]) + abs(self.beta[1]) * self.signal.second_moment / 2

    def start(self, norm, lam):
        return np.array([np.log(norm), -0.5, lam / self.unit])

    def roles(self, size):
        """The coordinates that are minimised, and those that are maximised."""
        free_norm = _least_square(self.space) < max(self.space.low**2, self.space.high**2)
        inner, outer = [MU] * free_norm + list(range(SHAPE, size)), []
        if self.overlap is not None:
            inner.append(LAM)
        else:
            outer = [LOG_NORM] * free_norm + [LAM] * (not self.blind)
        return inner, outer

    def describe(self, point):
        """The point in natural terms, with no value yet."""
        log_widths, log_jumps = np.split(point[SHAPE:], 2)
        norm, lam = np.exp(point[LOG_NORM]), self.unit * point[LAM]
        breaks = np.r_[0, np.cumsum(norm * special.softmax(np.r_[0, log_widths]))]
        gamma = OrderParameter(breaks, np.r_[0, np.cumsum(np.exp(log_jumps))])
        # M = lam / b2 turns -lam M + b2 M^2/2 into the dual term -lam^2 / (2 b2).
        overlap = self.overlap if self.overlap is not None else lam and lam / self.beta[1]
        return Solution(np.nan, norm, overlap, np.inf, gamma, (self.unit * point[MU], lam, 0.0))

    def evaluate(self, point):
        """The value and its gradient."""
        at = self.describe(point)
        gamma = at.order_parameter
        result = functional(
            gamma,
            self.beta,
            self.signal,
            self.space,
            multipliers=at.multipliers,
            overlap=at.overlap,
        )
        d_widths, widths = np.cumsum(result.d_breaks[::-1])[::-1], np.diff(gamma.breaks)
        d_log_norm = d_widths @ widths
        return result.value, np.r_[
            d_log_norm,
            self.unit * result.d_multipliers[:2],
            (widths * (d_widths - d_log_norm / at.norm))[1:],
            np.diff(gamma.heights) * np.cumsum(result.d_heights[:0:-1])[::-1],
        ]

    def scale(self, at):
        b1, b2, b3 = self.beta[:3]
        return np.sqrt(b1) * at.norm + abs(b2) * at.overlap**2 / 2 + abs(b3) * at.norm**2 / 4


def _positive_inverse(matrix):
    """The inverse with every eigenvalue made positive, so that a step goes the right way."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors / np.maximum(np.abs(values), 1e-12) @ vectors.T


def _shortened(move):
    return move / max(1.0, np.abs(move).max(initial=0) / LONGEST_MOVE)


def _newton(problem, point, tol):
    """The saddle point near `point`, and its value."""
    inner, outer = problem.roles(point.size)
    free, count = inner + outer, len(inner)
    value, gradient = problem.evaluate(point)
    goal = 1e-4 * tol * problem.scale(problem.describe(point))
    last_gap = np.inf
    hessian = None
    for _ in range(MAX_ITERATIONS):
        if not free:
            return point, value
        if hessian is None:
            nudged = point + DIFFERENCE * np.eye(point.size)[free]
            hessian = np.array([(problem.evaluate(row)[1] - gradient)[free] for row in nudged])
            hessian = (hessian + hessian.T) / (2 * DIFFERENCE)
            inverse = _positive_inverse(hessian[:count, :count])
            response = -inverse @ hessian[:count, count:]
            outer_inverse = _positive_inverse(
                hessian[count:, count:] + hessian[count:, :count] @ response
            )
        descent = -inverse @ gradient[inner]
        outer_gradient = gradient[outer] + gradient[inner] @ response
        ascent = outer_inverse @ outer_gradient
        fall, rise = -descent @ gradient[inner] / 2, ascent @ outer_gradient / 2
        move = np.zeros(point.size)
        # An inner problem that is not minimised looks like a better maximum, so it goes first.
        inner_only = np.abs(descent).max(initial=0) > LONGEST_MOVE / 2 and fall > goal
        if inner_only:
            move[inner] = _shortened(descent)
        else:
            move[free] = _shortened(np.r_[descent + response @ ascent, ascent])
        if fall + rise < goal:
            return point + move * (np.abs(move).max() < 0.01), value - fall + rise
        trial = problem.evaluate(point + move)
        while inner_only and not trial[0] < value + goal:
            move /= 2
            trial = problem.evaluate(point + move)
        point, (value, gradient) = point + move, trial
        # A Hessian costs a gradient per coordinate, so it is kept while it converges fast.
        if inner_only or fall + rise > last_gap / 10 or np.abs(move).max() > 0.2:
            hessian = None
        last_gap = fall + rise
    raise ArithmeticError("Newton's method did not converge")


def _with_shape(point, gaps, heights):
    """`gaps` are 1 - q / S at the inner breaks, and `heights` follow them."""
    widths = -np.diff(np.r_[1, gaps, 0])
    return np.r_[point[:SHAPE], np.log(widths[1:] / widths[0]), np.log(np.diff(heights, prepend=0))]


def _one_more_step(problem, point):
    at = problem.describe(point)
    gamma, count = at.order_parameter, (point.size - SHAPE) // 2
    if count == 0:
        # With a strong signal m lives on a sliver next to S, so try gaps of every size.
        span = problem.space.high - problem.space.low
        trials = [
            _with_shape(point, [gap], [tilt / (span * np.sqrt(problem.beta[0] * at.norm * gap))])
            for gap in np.geomspace(0.5, 1e-8, 17)
            for tilt in (0.3, 1.0)
        ]
        return min(trials, key=lambda trial: problem.evaluate(trial)[0])
    # The cube roots of the gaps are nearly even, and m sqrt(gap) changes slowly.
    old = np.cbrt(1 - gamma.breaks[1:] / at.norm).clip(0)
    old[-1] = 0
    new = np.interp(np.linspace(0, count, count + 2), np.arange(count + 1), old)
    old_middles, new_middles = (old[1:] + old[:-1]) / 2, (new[1:] + new[:-1]) / 2
    levels = np.interp(-new_middles, -old_middles, gamma.heights[1:] * old_middles**1.5)
    heights = np.maximum.accumulate(levels / new_middles**1.5) * 1.01 ** np.arange(count + 1)
    return _with_shape(point, new[:-1] ** 3, heights)


def _replica_symmetric(problem, at):
    """Whether b1 E phi_yy^2 <= 1, which can hold on an interval only."""
    mu, lam, _ = at.multipliers
    space, b1 = problem.space, problem.beta[0]
    if isinstance(space, Finite) or mu >= 0:
        return False
    kinks = -2 * mu * np.array([[space.low], [space.high]])
    below = special.ndtr((kinks - lam * problem.signal.atoms) / np.sqrt(b1 * at.norm))
    return b1 * problem.signal.weights @ (below[1] - below[0]) <= 4 * mu**2 * (1 + 1e-6)


def _refinements(problem, point, tol):
    """Yields, for k = 0, 1, ..., the k-step solution, its extrapolation and the scale."""
    history, limit = [], None
    while True:
        point, value = _newton(problem, point, tol)
        at = problem.describe(point)._replace(value=value)
        if not history and _replica_symmetric(problem, at):
            while True:
                yield at, at._replace(error=0.0), problem.scale(at)
        history.append(at)
        previous, limit = limit, _extrapolated(history)
        if previous is not None:
            limit = limit._replace(error=abs(limit.value - previous.value))
        yield at, limit, problem.scale(at)
        point = _one_more_step(problem, point)


def _extrapolated(history):
    """Fits f + A / (k + c)^4 to the last three values; S and M follow the same law."""
    if len(history) < 3:
        return history[-1]
    first, second, third = history[-3:]
    ratio = (third.value - second.value) / (second.value - first.value)

    def tail(c):  # of the third value, in units of the last change
        return 1 / (((c + 2) / (c + 1)) ** 4 - 1)

    def mismatch(c):
        return ((c + 1) ** -4 - (c + 2) ** -4) / (c**-4 - (c + 1) ** -4) - ratio

    if not mismatch(0.01) < 0 < mismatch(100.0):
        return third
    factor = tail(optimize.brentq(mismatch, 0.01, 100.0))
    last, before = np.array(third[:3]), np.array(second[:3])
    return Solution(*(last + factor * (last - before)), *third[3:])


def _best(runs, tol, steps):
    """Refines the runs together, and drops those whose upper bound is beaten."""
    for k in range(MAX_STEPS + 1):
        states = [next(run) for run in runs]
        bound, limit, scale = max(states, key=lambda state: state[1].value)
        if k == steps:
            return max((state[0] for state in states), key=lambda at: at.value)
        floor = limit.value - 2 * limit.error
        rivals = [state[0] is bound or state[0].value > floor for state in states]
        runs = [run for run, rival in zip(runs, rivals, strict=True) if rival]
        errors = [state[1].error for state, rival in zip(states, rivals, strict=True) if rival]
        if steps is None and max(errors) <= tol * scale:
            break
    return limit
