"""The error of standing in for a continuous signal with the nodes of a quadrature rule.

Noise smooths phi and makes the rule exact to rounding. A strong signal spreads the nodes' fields
wider than the noise, and then a kink of phi can fall between two of them.
"""

import math
from dataclasses import replace

import numpy as np

from pmle.spaces import Interval
from pmle.theory.problem import Problem
from pmle.theory.results import Maximizer

_SMOOTH = 3  # noise this many spacings wide leaves e^-45 of a kink's error


def quadrature_error(problem: Problem, maximum: Maximizer) -> float:
    """A kink costs at most an eighth of its jump, times the nodes' weight and spacing there."""
    mu, lam, rho = maximum.multipliers
    if not abs(lam) > 0:
        return 0.0
    signal, gamma, b1 = problem.signal, maximum.order_parameter, problem.beta.b1
    blur = math.sqrt(b1 * gamma.breaks[1])
    if blur > _SMOOTH * abs(lam) * np.diff(signal.atoms).max():
        return 0.0
    fields = lam * signal.atoms + rho + problem.field
    spacing = np.abs(lam * np.gradient(signal.atoms))
    sharpness = np.exp(-5 * np.minimum(blur / spacing, 10) ** 2)
    points = np.array(problem.points)
    stiffness = -2 * mu - b1 * gamma.atom
    if stiffness <= 0:
        return float((signal.weights * spacing * sharpness).max() * np.ptp(points)) / 8
    interval = isinstance(problem.space, Interval)
    kinks = stiffness * (points if interval else points[:-1] / 2 + points[1:] / 2)
    reach = 6 * spacing + 8 * math.sqrt(b1 * maximum.norm)
    total = 0.0
    for kink, jump in zip(kinks, np.broadcast_to(np.diff(points), kinks.shape), strict=True):
        # On an interval only the curvature jumps.
        jumps = np.minimum(jump, spacing / stiffness) if interval else jump
        errors = signal.weights * spacing * sharpness * jumps
        total += errors.max(where=np.abs(fields - kink) < reach, initial=0.0) / 8
    return total


def with_quadrature_error(problem: Problem, maximum: Maximizer) -> Maximizer:
    error = float(quadrature_error(problem, maximum))
    if error == 0:
        return maximum
    return replace(
        maximum,
        error=maximum.error + error,
        ceiling=maximum.ceiling + error,
        cosine_error=maximum.cosine_error + math.sqrt(error / maximum.scale),
    )
