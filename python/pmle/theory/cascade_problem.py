"""Turns gamma and a model into the levels and leaves of a cascade."""

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pmle._arguments import FloatArray
from pmle._native import cascade as engine
from pmle.beta import Alpha, as_alpha, as_beta
from pmle.signals import Signal, as_signal
from pmle.spaces import Interval, SpaceLike, as_space, corners
from pmle.theory.functional import parisi_functional
from pmle.theory.problem import checked_inverse_temperature
from pmle.theory.results import OrderParameter


class Shape(NamedTuple):
    """The steps of m that make levels: those of positive width and distinct heights below L."""

    breaks: FloatArray  # the last is the overlap of a state with itself
    heights: FloatArray
    cold: float  # L, or infinity
    norm: float
    atom: float  # gamma's own, plus the mass of m where it equals L: both average exp(L f)

    def levels(self, variances: FloatArray) -> list[engine.Level]:
        return list(map(engine.Level, self.heights, variances))


def shape_of(gamma: OrderParameter, inverse_temperature: float | None) -> Shape:
    if not isinstance(gamma, OrderParameter):
        raise TypeError(
            "gamma must be an OrderParameter, such as a prediction's order_parameter, not a "
            f"{type(gamma).__name__}"
        )
    if not gamma.monotone:
        raise ValueError(f"a cascade needs a non-decreasing m, not {gamma.heights.tolist()}")
    breaks, heights, widths = gamma.breaks, gamma.heights, np.diff(gamma.breaks)
    cold = checked_inverse_temperature(inverse_temperature)
    if heights[-1] > cold * (1 + 1e-12):
        raise ValueError(f"m cannot exceed the inverse temperature {cold}, but is {heights[-1]}")
    annealed = heights >= cold * (1 - 1e-12)
    kept = (widths > 0) & ~annealed
    ends, levels = breaks[1:][kept], heights[kept]
    distinct = np.diff(levels, append=math.inf) > 0
    atom = gamma.atom + float(heights[annealed] @ widths[annealed])
    return Shape(np.r_[0, ends[distinct]], levels[distinct], cold, float(breaks[-1]), atom)


class Functional(NamedTuple):
    """The engine's problem, whose answer is E phi, and what is needed beside it."""

    problem: engine.Problem
    rest: float  # the functional less E phi
    depth: int
    tilt: float  # the most deviations by which a level's exp(m phi) can shift its Gaussian
    swing: float  # the field's deviation times the range of the slopes within its reach


def functional_of(
    gamma: OrderParameter,
    beta: Iterable[float],
    signal: Signal,
    space: SpaceLike,
    multipliers: Iterable[float],
    overlap: float,
    mean: float,
    alpha: Alpha,
    inverse_temperature: float | None,
) -> Functional:
    shape, beta = shape_of(gamma, inverse_temperature), as_beta(beta)
    signal, space = as_signal(signal), as_space(space)
    # This only checks the point: the PDE solver computes nothing until a value is asked for.
    point = parisi_functional(
        gamma, beta, signal, space, multipliers=multipliers, overlap=overlap, mean=mean
    )
    (b1, b2, b3, _), (mu, lam, rho) = beta, point.multipliers
    overlap, mean = point.overlap, point.mean

    variances = b1 * np.diff(shape.breaks)
    levels = list(itertools.compress(shape.levels(variances), variances > 0))
    interval = isinstance(space, Interval)
    terminal = engine.Terminal(corners(space), interval, mu + b1 * shape.atom / 2, shape.cold)
    fields, index = np.unique(lam * signal.atoms + rho, return_inverse=True)
    weights = np.bincount(index, signal.weights).astype(np.float64)
    problem = engine.Problem(levels, terminal, fields, weights)

    # Written apart from the PDE solver's terms, so that a wrong constant in either shows.
    norm = shape.norm
    moment = np.dot(gamma.heights, np.diff(np.square(gamma.breaks))) / 2 + gamma.atom * norm
    constraints = mu * norm + lam * overlap + rho * mean
    rest = b2 * overlap**2 / 2 - b3 * norm**2 / 4 - b1 * moment / 2 - constraints
    if (alpha := as_alpha(alpha)) is not None:
        ridge = b3 * mean**2 / 2 if alpha == "auto" else alpha
        rest += (ridge - b2 * signal.mean**2) * mean**2 / 2
    tilt = (shape.heights * np.sqrt(variances)).max(initial=0) * max(-space.low, space.high)
    deviation, ends = math.sqrt(variances.sum()), np.array([space.low, space.high])
    curvature = mu + b1 * (shape.atom + shape.heights @ np.diff(shape.breaks)) / 2
    if curvature < 0:
        ends = space.project((fields[[0, -1]] + np.array([-9, 9]) * deviation) / (-2 * curvature))
    swing = deviation * float(ends[1] - ends[0])
    return Functional(problem, float(rest), len(levels), float(tilt), swing)
