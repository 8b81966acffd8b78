"""Random problems with classes of rows and penalties, and a slow functional that checks them."""

import math

import numpy as np
import pytest
from scipy.special import logsumexp

import pmle
from pmle import Finite, Interval, RowClass, Signal

SIGNALS = (
    Signal.rademacher(),
    Signal.sparse_rademacher(0.3),
    Signal.bernoulli(0.3),
    Signal([-1, 0.5, 2], [0.3, 0.5, 0.2]),
)
SPACES = (
    Finite([-1, 1]),
    Finite([0, 1]),
    Finite([-1, 0, 1]),
    Finite([-1, 0, 0.5, 2]),
    Finite([-2, -1, 0, 1, 2]),
    Interval(-1, 1),
    Interval(-0.5, 2),
    Interval(0, 1.5),
)


def random_problem(seed):
    """The arguments of `free_energy` or `solve`, and the inverse temperature or None."""
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def penalty(space):
        size = 10 ** rng.uniform(-1.5, 0.3)
        if isinstance(space, Interval) or rng.random() < 0.4:
            return pick(pmle.L1(0), pmle.L1(size))
        return {x: size * rng.normal() for x in space.values}

    space, rows = pick(*SPACES), []
    for share in rng.dirichlet(np.full(pick(1, 2, 2, 3), 2)):
        f1, f2, f3 = np.exp(0.7 * rng.normal(size=3))
        own = pick(space, space, space, pick(*SPACES, Finite([1])))
        factors = pick((1, 1, 1), (f1, f1, f1), (f1, 1, 1), (f1, f2, f3))
        field = pick(0, 0, 0, 0.3 * rng.normal())
        rows.append(RowClass(share, factors, pick(None, *SIGNALS), own, penalty(own), field=field))
    b = 10 ** rng.uniform(-0.3, 1.5)
    beta = b, b * pick(1, 1, rng.uniform(0, 2)), b * pick(1, 1, 0, rng.uniform(-0.2, 2)), 0
    options = {"rows": rows, "order": pick(2, 2, 2, 2, 3, 4)}
    return (
        (beta, pick(*SIGNALS), space),
        options,
        pick(None, None, None, 10 ** rng.uniform(-0.5, 1)),
    )


def solved(arguments, options, cold, **more):
    if cold is None:
        return pmle.psi(*arguments, **options, **more)
    return pmle.free_energy(*arguments, cold, **options, **more)


def slow_functional(found, arguments, options, cold):
    """The functional at a solution, from the formula in x, on an even grid of fields."""
    (b1, b2, b3, _), order = arguments[0], options["order"]
    gamma, (mu, lam, rho) = found.order_parameter, found.multipliers
    nu = found.maximizers[0].square_multipliers[0]
    t, ways = gamma.breaks, math.factorial(order)
    clock, rate = b1 * order * t ** (order - 1) / ways, b1 * order * (order - 1) / ways
    rate *= found.norm ** (order - 2)
    total = 0.0
    for row in options["rows"]:
        (f1, f2, f3), space = row.factors, row.space
        signal = row.signal or arguments[1]
        if isinstance(space, Finite):
            x, masses = np.array(space.values), np.ones(len(space.values))
        else:
            edges = np.union1d(np.linspace(space.low, space.high, 600), [0.0])
            x, widths = edges, np.diff(edges) / (space.high - space.low)
            masses = (np.r_[widths, 0] + np.r_[0, widths]) / 2
        costs = np.array(
            [row.penalty[v] if isinstance(row.penalty, dict) else row.penalty(v) for v in x]
        )
        starts = f2 * (lam * signal.atoms + rho) + row.field
        variances = f1 * np.diff(clock)
        reach = 9 * math.sqrt(variances.sum()) + gamma.heights @ variances * np.abs(x).max()
        y = np.linspace(starts.min() - reach, starts.max() + reach, 1501)
        terms = y[:, None] * x + ((mu + rate * gamma.atom / 2) * f1 + nu * f3) * x**2 - costs
        phi = terms.max(axis=1) if cold is None else logsumexp(cold * terms, 1, masses) / cold
        for k in range(len(variances))[::-1]:
            at, height = (y if k else starts), gamma.heights[k]
            if variances[k] < (y[1] - y[0]) ** 2:
                if variances[k] > 1e-7:
                    return None  # the grid cannot resolve this cell
                phi = np.interp(at, y, phi)
                continue
            logs = -((at[:, None] - y) ** 2) / (2 * variances[k])
            logs -= logsumexp(logs, axis=1, keepdims=True)
            phi = logsumexp(logs + height * phi, axis=1) / height if height else np.exp(logs) @ phi
        total += row.share * signal.weights @ phi
    theta = b1 * (order - 1) * t**order / ways
    total -= (gamma.heights @ np.diff(theta) + gamma.atom * found.norm * rate) / 2
    total -= mu * found.norm + lam * found.overlap + rho * found.mean + nu * found.curvature_norm
    return total + (b2 * found.overlap**order - b3 * found.curvature_norm**order / 2) / ways


def check(seed):
    """The laws that a solve must obey. It returns the solve."""
    problem = random_problem(seed)
    options = problem[1]
    found = solved(*problem)
    slack = 1e-12 * (found.scale + abs(found.value))
    tight = solved(*problem, tol=1e-9)
    assert abs(found.value - tight.value) <= found.error + tight.error + slack, "value"
    assert not abs(found.cosine - tight.cosine) > found.cosine_error + tight.cosine_error, "cosine"
    bounds = found.certificate()
    assert (
        bounds.lower - tight.error - slack <= tight.value <= bounds.upper + tight.error + slack
    ), "bracket"
    assert bounds.width <= 1e-5 * found.scale + slack, "width"
    rough = solved(*problem, steps=1)
    if not math.isnan(rough.multipliers.mu) and (slow := slow_functional(rough, *problem)):
        assert slow == pytest.approx(rough.value, abs=3e-4 * max(rough.scale, 1)), "oracle"
    largest = sum(
        row.share * row.factors[0] * max(-row.space.low, row.space.high) ** 2
        for row in options["rows"]
    )
    for norm in largest * np.array([0.003, 0.03, 0.1, 0.25, 0.5, 0.75, 0.95]):
        other = solved(*problem, norm=norm, tol=1e-4)
        assert other.value - other.error <= found.value + found.error + slack, "scan"
    return found
