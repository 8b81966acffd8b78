"""The spherical mixed p-spin model, by a method that shares nothing with the solver.

With f(t) the integral of m from t to 1, the Crisanti-Sommers functional is

    2 F = (xi'(0) + h^2) f(0) + integral from 0 to 1 of [xi'' f + 1 / f - 1 / (L (1 - t))] dt.

It is convex in the rises of m, which sum to L. At L = infinity their sum is free, and f may also
hold a constant. Knots are added where the slope in a new rise is least, and dropped at a rise of 0.
"""

import math

import numpy as np
from numpy.polynomial import Polynomial
from scipy.optimize import lsq_linear

NODES, WEIGHTS = np.polynomial.legendre.leggauss(6)
HEAVY = 1e3  # a heavier row spoils the conditioning
PANELS = 1 - np.linspace(1, 0, 161) ** 2
# Where to try a knot between two others: the best place may be very close to either.
SHARES = 1 / (1 + np.exp(np.linspace(-12, 12, 61)))


def spherical_value(covariance, field=0.0, inverse_temperature=math.inf):
    xi = Polynomial([covariance.get(power, 0) for power in range(max(covariance) + 1)])
    pull, rate = xi.deriv()(0) + field**2, xi.deriv(2)
    warm = inverse_temperature < math.inf

    def basis(t, knots):
        """A column for each rise; a knot at 1 stands for the constant."""
        return np.where(knots < 1, 1 - np.maximum(t[:, None], knots), 1.0)

    def rule(edges):
        half = np.diff(edges)[:, None] / 2
        return (edges[:-1, None] + half * (1 + NODES)).ravel(), (half * WEIGHTS).ravel()

    def solve_rises(knots, rises):
        """Newton's method, each step of which is a non-negative least-squares problem."""
        t, w = rule(np.union1d(PANELS, knots))
        columns = basis(t, knots)
        linear = pull * basis(np.zeros(1), knots)[0] + (w * rate(t)) @ columns
        constant = w @ (1 / (inverse_temperature * (1 - t)))

        def value(rises):
            return (linear @ rises + w @ (1 / np.maximum(columns @ rises, 1e-300)) - constant) / 2

        for _ in range(40):
            f = columns @ rises
            slope = linear - (w / f**2) @ columns
            root = np.linalg.qr(np.sqrt(2 * w / f**3)[:, None] * columns, mode="r")
            slope -= slope @ rises / rises.sum() if warm else 0
            target = root @ rises - np.linalg.solve(root.T, slope)
            if warm:  # a heavy row holds the sum
                root = np.vstack([root, np.full(knots.size, HEAVY)])
                target = np.r_[target, HEAVY * inverse_temperature]
            goal = lsq_linear(root, target, (0, np.inf), "bvls", tol=1e-15).x.clip(0)
            step = goal * (inverse_temperature / goal.sum() if warm else 1) - rises
            trials = (rises + step / 2**halvings for halvings in range(12))
            better = next((each for each in trials if value(each) < value(rises) - 1e-15), None)
            if better is None:
                break
            rises = better
        return value(rises), knots[rises > 0], rises[rises > 0]

    knots, rises = (np.array([0.5]), np.array([inverse_temperature])) if warm else np.ones((2, 1))
    for _ in range(16):
        # The slope in a rise at s is the integral from s to 1 of the integral from 0.
        ends = np.union1d(knots, [0, 1])
        edges = np.union1d(PANELS, ends[:-1, None] + np.diff(ends)[:, None] * SHARES)
        t, w = rule(edges)
        density = w * (rate(t) - 1 / (basis(t, knots) @ rises) ** 2)
        mass, moment = (
            each.reshape(-1, NODES.size).sum(1) for each in (density, density * (1 - t))
        )
        before = pull + np.r_[0, mass.cumsum()[:-1]]
        slope = before * (1 - edges[:-1]) + moment[::-1].cumsum()[::-1]
        around = np.r_[np.inf, slope, -np.inf]
        level = np.interp(knots[rises.argmax()], edges[:-1], slope) if warm else 0
        fresh = edges[:-1][(slope < around[:-2]) & (slope <= around[2:]) & (slope < level - 1e-10)]
        fresh = np.setdiff1d(np.r_[fresh, [] if warm else [1.0]], knots)
        value, knots, rises = solve_rises(np.r_[knots, fresh], np.r_[rises, 0 * fresh])
    return value
