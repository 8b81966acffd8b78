"""Seeded random problems, and the laws that any right answer to one obeys."""

import itertools
import math
from typing import NamedTuple

import numpy as np

import pmle
from pmle import Finite, Interval, Signal


class Problem(NamedTuple):
    beta: tuple
    signal: Signal
    space: Finite | Interval
    alpha: float | str | None

    def with_beta(self, index, value):
        return self._replace(beta=(*self.beta[:index], value, *self.beta[index + 1 :]))


def random_problem(seed, decades):
    """Each of b1, |b2| and |b3| ranges over this many orders of magnitude, or is 0."""
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    def size():
        return 10 ** rng.uniform(-decades / 2, decades / 2)

    space = pick(
        Finite([-1, 1]),
        Finite([0, 1]),
        Finite([-1, 0, 1]),
        Finite(rng.normal(size=rng.integers(2, 7)).round(2)),
        Finite(np.linspace(-1, 1, rng.integers(4, 34))),
        Finite(rng.integers(-3, 6, size=4)),
        Interval(-1, 1),
        Interval(0, 1),
        Interval(*sorted(2 * rng.normal(size=2).round(2))),
    )
    atoms = rng.integers(1, 6)
    signal = pick(
        Signal.rademacher(),
        Signal.bernoulli(10 ** rng.uniform(-3, 0)),
        Signal.sparse_rademacher(10 ** rng.uniform(-3, 0)),
        Signal.uniform(pick(-1, 0), 1),
        Signal(rng.normal(size=atoms), rng.dirichlet(np.ones(atoms))),
    )
    beta = (
        size() * (rng.random() > 0.04),
        size() * pick(1, 1, 1, 1, -1, 0) / signal.second_moment ** pick(0, 1),
        size() * pick(1, 1, 1, 1, -1, 0),
        pick(0, 0, 0, 0, -1, -1, 1),
    )
    return Problem(beta, signal, space, pick(None, None, None, "auto", size() * pick(-1, 0, 1)))


class Setting(NamedTuple):
    """A problem with the options that `Problem` leaves out."""

    problem: Problem
    inverse_temperature: float | None
    options: dict

    def solve(self, tol=1e-7, warmer=1):
        if self.inverse_temperature is None:
            return pmle.solve(*self.problem, tol, **self.options)
        beta, signal, space, alpha = self.problem
        cold = self.inverse_temperature / warmer
        return pmle.free_energy(beta, signal, space, cold, alpha, tol, **self.options)


def random_setting(seed):
    """Heat, mixtures, fields, far points and rare signals, each in a third or so of the draws."""
    rng = np.random.default_rng([seed, 1])
    (b1, b2, b3, b4), signal, space, alpha = random_problem(seed, decades=rng.choice([2, 2, 4, 8]))
    options = {}
    if rng.random() < 0.3:
        powers = {*rng.integers(2, 6, 2).tolist(), int(rng.choice([1, 2, 3, 4, 12, 38]))}
        # Each power has a weight of order 1 at the largest point.
        radius = max(-space.low, space.high) or 1
        options["covariance"] = {
            p: 10 ** rng.uniform(-2, 0) * radius ** (4 - 2 * p) for p in powers
        }
    elif rng.random() < 0.25:
        far = rng.choice([-1, 1], 2) * 10 ** rng.uniform(1, 2, 2)
        space = Finite([*rng.integers(-2, 3, 3), *far.round()[: rng.integers(1, 3)]])
    if rng.random() < 0.3:
        options["field"] = math.sqrt(b1 or 1) * rng.choice([-1, 1]) * 10 ** rng.uniform(-2, 0.5)
    if rng.random() < 0.2:
        rho = 10 ** rng.uniform(-9, -2)
        signal = (Signal.bernoulli, Signal.sparse_rademacher)[rng.integers(2)](rho)
        # From near the threshold of maximum likelihood to far above it.
        b1 = b2 = b3 = (
            4 * math.log(1 / rho) / rho * rng.choice([rng.uniform(0.7, 2), rho ** -rng.random()])
        )
    cold = 10 ** rng.uniform(-0.5, 1.5) / math.sqrt(b1 or 1) if rng.random() < 0.45 else None
    return Setting(Problem((b1, b2, b3, min(b4, 0)), signal, space, alpha), cold, options)


def noiseless_value(setting):
    """The best value among vectors that follow the truth entry by entry. The noise gives those
    nothing, so the maximum is at least this, whatever the solver's search over S and M finds."""
    (_, b2, b3, b4), signal, space, alpha = setting.problem
    finite = isinstance(space, Finite)
    if (b4 != 0 and alpha is None) or not (finite or setting.inverse_temperature is None):
        return -math.inf
    points = space.values if finite else [*np.linspace(space.low, space.high, 8), 0]
    points = [x for x in points if space.low <= x <= space.high]
    if len(points) ** len(signal.atoms) > 50_000:
        return -math.inf
    x = np.array(list(itertools.product(points, repeat=len(signal.atoms))))
    mean = x @ signal.weights
    spread = (x - mean[:, None]) ** 2 @ signal.weights
    weighted = signal.weights * signal.atoms
    overlap = np.maximum(np.abs(x @ weighted) - np.sign(b2) * 1e-15 * np.abs(x) @ abs(weighted), 0)
    terms = [b2 * overlap**2 / 2, setting.options.get("field", 0) * mean]
    if alpha == "auto":
        terms.append(-b3 * spread * (spread + 2 * mean**2) / 4)
    else:
        terms.append(-b3 * (spread + mean**2) ** 2 / 4)
    if alpha is not None:
        terms.append(-b2 * (signal.mean * mean) ** 2 / 2)
    if alpha not in (None, "auto"):
        terms.append(alpha * mean**2 / 2)
    return np.max(np.sum(terms, axis=0) - 1e-13 * np.abs(terms).sum(axis=0))


def check_bounds(setting, found, proved):
    """The error bounds hold against known vectors, a tighter solve, the certificate `proved`
    and, for the entropy, the value's chords in temperature, between which it lies."""
    if found.value == -math.inf:  # one point of an interval has no volume
        return
    assert found.value + slack(found) >= noiseless_value(setting), "a missed maximum"
    warm = setting.inverse_temperature is not None
    tight = setting.solve(tol=1e-8)
    assert abs(tight.value - found.value) <= slack(tight, found), "tighter value"
    assert not abs(tight.cosine - found.cosine) > tight.cosine_error + found.cosine_error, "cosine"
    if (
        warm
        and len({round(each.entropy, 9) for each in found.maximizers + tight.maximizers[1:]}) == 1
    ):
        allowed = tight.entropy_error + found.entropy_error + 1e-12
        assert abs(tight.entropy - found.entropy) <= allowed, "tighter entropy"
    for each in (found, tight):
        assert proved.lower <= each.value + slack(each), "lower bound"
        assert each.value - slack(each) <= proved.upper, "upper bound"
    for change in (-1e-3, 1e-3) if warm else ():
        moved = setting.solve(tol=1e-8, warmer=1 + change)
        step = change / setting.inverse_temperature
        tangent = tight.value + step * found.entropy - abs(step) * found.entropy_error
        assert moved.value >= tangent - slack(moved, tight), "entropy's chord"


def slack(*predictions):
    return sum(each.error + 1e-13 * abs(each.value) for each in predictions)


def check_scaling(problem, found):
    (b1, b2, b3, b4), signal, space, alpha = problem
    c = 37.3
    alpha = alpha if alpha in (None, "auto") else c * alpha
    scaled = pmle.solve((c * c * b1, c * b2, c * b3, b4), signal, space, alpha)
    assert abs(scaled.value - c * found.value) <= slack(scaled) + c * slack(found)


def check_tighter_solve(problem, found):
    tight = pmle.solve(*problem, tol=5e-9)
    assert abs(tight.value - found.value) <= slack(tight, found)
    assert not abs(tight.cosine - found.cosine) > tight.cosine_error + found.cosine_error


def check_envelope(problem, found):
    """The value is convex in b2 and b3, so it lies above the tangents that M, S and v give."""
    mean_square = (problem.signal.mean * found.mean) ** 2 if problem.alpha is not None else 0
    quartic = (found.mean**2) ** 2 if problem.alpha == "auto" else 0
    slopes = {1: (found.overlap**2 - mean_square) / 2, 2: (quartic - found.norm**2) / 4}
    sizes = {1: found.overlap**2 + mean_square, 2: quartic + found.norm**2}
    precision = found.error / found.scale if found.error else 0
    for index, slope in slopes.items():
        for change in (-0.1 * problem.beta[index], 0.1 * problem.beta[index]):
            moved = pmle.solve(*problem.with_beta(index, problem.beta[index] + change))
            # A maximum's place is known only to the square root of its value's error. Across a
            # ridge it is known to 100 times that error, but the slope's two terms nearly cancel.
            doubt = abs(change) * (
                abs(slope) * math.sqrt(precision) + 100 * sizes[index] * precision
            )
            assert moved.value >= found.value + change * slope - slack(moved, found) - doubt


def check_convexity(problem, found):
    b1, b2, b3, b4 = problem.beta
    ends = [
        pmle.solve(*problem._replace(beta=(b1 * (1 + t) ** 2, b2 * (1 - t), b3 * (1 + t / 2), b4)))
        for t in (-0.3, 0.3)
    ]
    assert found.value <= (ends[0].value + ends[1].value) / 2 + slack(found, *ends)


def check_scan(problem, found):
    """No point of C beats the maximum. The points are not those that `solve` starts from."""
    beta, signal, space, alpha = problem
    mean = found.mean if found.regime == "negative score" else None
    region = pmle.domain(signal, space)
    low, high = region.norm_range
    near = found.norm * np.array([0.3, 0.8, 1.25, 3])
    for norm in np.unique(
        np.clip(np.r_[near, low + (high - low) * np.r_[0.1, 0.5, 0.9]], low, high)
    ):
        for overlap in np.interp([0.03, 0.25, 0.6, 0.85, 0.99], [0, 1], region.overlap_range(norm)):
            # One step gives an upper bound, so most points need no more.
            point = pmle.psi(beta, signal, space, norm, overlap, mean, alpha, 1e-4, steps=1)
            if point.value > found.value:
                point = pmle.psi(beta, signal, space, norm, overlap, mean, alpha)
                assert point.value <= found.value + slack(point, found)


LAWS = (check_scaling, check_tighter_solve, check_envelope, check_convexity, check_scan)


def check(problem, laws=LAWS):
    """Solves the problem and, if the answer claims to be converged, holds it to the laws."""
    found = pmle.solve(*problem)
    assert math.isfinite(found.norm + found.overlap + found.mean + found.leading)
    assert math.isnan(found.value) == (found.regime == "positive score")
    assert found.error >= 0
    assert 0 <= found.cosine <= 1 or found.norm == 0
    if found.converged and found.regime != "positive score":
        for law in laws:
            law(problem, found)
    return found
