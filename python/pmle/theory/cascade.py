"""Ruelle probability cascades: the Parisi functional without the PDE.

A step function m at inverse temperature L defines a tree with one level for each step, of
exponent zeta = m / L. At zero temperature only the states' energies log(weight) / L remain.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pmle._arguments import (
    FloatArray,
    Seed,
    checked_seed,
    finite_vector,
    thread_count,
    whole_number,
)
from pmle._display import Displayed
from pmle._native import cascade as engine
from pmle._progress import Progress
from pmle.beta import Alpha
from pmle.signals import Signal
from pmle.spaces import SpaceLike
from pmle.theory.cascade_problem import functional_of, shape_of
from pmle.theory.results import OrderParameter

_MAX_TILT = 1e5  # m sigma max|x|, to which the work of one integral is proportional
_MAX_ENTRIES = 50_000_000  # numbers held for one tree
_MAX_SAMPLES = 10**9
_AUTOMATIC_STATES = (64, 256, 1024, 4096)


@dataclass(frozen=True)
class CascadeValue(Displayed):
    """The Parisi functional by quadrature.

    Attributes:
        value: The functional, per site.
        expected_phi: Its term E phi, per site.
        error: An estimate of the error of both.
    """

    value: float
    expected_phi: float
    error: float


@dataclass(frozen=True)
class CascadeEstimate(Displayed):
    """The Parisi functional by sampling.

    Attributes:
        value: The functional, per site.
        expected_phi: Its term E phi, per site.
        error: The standard error, with room for events too rare to have been drawn.
        bias: What a quarter of the states would change, plus its standard error.
        states: How many were kept of each cascade.
        converged: Whether `bias` is at most half of `error`.
    """

    value: float
    expected_phi: float
    error: float
    bias: float
    states: int
    converged: bool


@dataclass(frozen=True, eq=False)
class OverlapLaw(Displayed):
    """The sampled and the exact probability of each overlap.

    Attributes:
        overlaps: The values that the overlap of two states can take.
        probabilities: The sampled probability of each.
        errors: Their standard errors.
        expected: The exact probability of each.
    """

    overlaps: FloatArray
    probabilities: FloatArray
    errors: FloatArray
    expected: FloatArray


@dataclass(frozen=True, eq=False)
class Cascade(Displayed):
    """The heaviest states of one cascade, best first.

    Attributes:
        energies: log(weight) / L; at zero temperature, the energy less the best.
        weights: Exact, so their sum falls short of 1 by `missing`.
        fields: (sites, states), independent from site to site.
        ancestors: (levels, states): the node reached after each level.
        breaks: The overlap of two states that share 0, 1, ... levels.
    """

    energies: FloatArray
    weights: FloatArray
    fields: FloatArray
    ancestors: NDArray[np.int64]
    breaks: FloatArray

    @property
    def missing(self) -> float:
        """The weight of the states that were not drawn."""
        return max(1 - float(self.weights.sum()), 0.0)

    def overlaps(self, first: ArrayLike, second: ArrayLike) -> FloatArray:
        """The overlaps between the states with these indices, which broadcast."""
        one, other = np.broadcast_arrays(first, second)
        return self.breaks[(self.ancestors[:, one] == self.ancestors[:, other]).sum(axis=0)]


def cascade_functional(
    gamma: OrderParameter,
    beta: Iterable[float],
    signal: Signal,
    space: SpaceLike,
    *,
    multipliers: Iterable[float] = (0.0, 0.0, 0.0),
    overlap: float = 0.0,
    mean: float = 0.0,
    alpha: Alpha = None,
    inverse_temperature: float | None = None,
) -> CascadeValue:
    """`parisi_functional`, from the cascade's recursion by nested quadrature."""
    task = functional_of(
        gamma, beta, signal, space, multipliers, overlap, mean, alpha, inverse_temperature
    )
    if task.tilt > _MAX_TILT:
        raise ValueError(
            f"m is too high for quadrature: m sqrt(b1 dt) max|x| reaches {task.tilt:.3g} on one "
            f"step, and the limit is {_MAX_TILT:g}"
        )
    with Progress("Integrating") as progress:
        expected_phi, error = engine.integrate(task.problem, progress)
    rounding = 4 * math.ulp(task.rest)
    return CascadeValue(expected_phi + task.rest, expected_phi, error + rounding)


def sample_functional(
    gamma: OrderParameter,
    beta: Iterable[float],
    signal: Signal,
    space: SpaceLike,
    *,
    multipliers: Iterable[float] = (0.0, 0.0, 0.0),
    overlap: float = 0.0,
    mean: float = 0.0,
    alpha: Alpha = None,
    inverse_temperature: float | None = None,
    samples: int = 4000,
    states: int | None = None,
    seed: Seed = 0,
    threads: int | None = None,
) -> CascadeEstimate:
    """`parisi_functional`, as a mean over `samples` random cascades with their Gaussian fields.

    Each level of a tree adds about `states` states. By default that number is raised, up to
    4096, until the bias is below half the standard error.
    """
    task = functional_of(
        gamma, beta, signal, space, multipliers, overlap, mean, alpha, inverse_temperature
    )
    for count in _AUTOMATIC_STATES if states is None else [states]:
        sampling = _sampling(task.depth, samples, count, seed, threads)
        with Progress(f"Sampling cascades of {count} states") as progress:
            means, errors = engine.sample_average(task.problem, sampling, progress)
        expected_phi, bias = float(means[0]), float(abs(means[1]) + errors[1])
        # Samples that all miss a rare kink agree with each other, and still have an error.
        unseen = task.swing / samples + 1e-14 * (abs(expected_phi) + abs(task.rest))
        error = math.hypot(errors[0], unseen)
        converged = bias <= error / 2
        if converged:
            break
    return CascadeEstimate(expected_phi + task.rest, expected_phi, error, bias, count, converged)


def sample_overlaps(
    gamma: OrderParameter,
    inverse_temperature: float | None = None,
    *,
    samples: int = 4000,
    states: int = 256,
    seed: Seed = 0,
    threads: int | None = None,
) -> OverlapLaw:
    """The overlap of two states drawn from a cascade's weights: P(overlap <= t) = m(t) / L.

    At zero temperature they are the best state and the next, and m(S) takes the place of L.
    """
    shape = shape_of(gamma, inverse_temperature)
    sampling = _sampling(shape.heights.size, samples, states, seed, threads)
    with Progress("Sampling cascades") as progress:
        means, errors = engine.sample_overlaps(
            shape.levels(np.diff(shape.breaks)), shape.cold, sampling, progress
        )
    top = shape.cold if shape.cold < math.inf else shape.heights.max(initial=0) or 1.0
    expected = np.diff(np.r_[0, shape.heights, top]) / top
    possible = expected > 0
    return OverlapLaw(shape.breaks[possible], means[possible], errors[possible], expected[possible])


def sample_cascade(
    gamma: OrderParameter,
    inverse_temperature: float | None = None,
    *,
    states: int = 256,
    sites: int = 1,
    covariance: Callable[[FloatArray], ArrayLike] | None = None,
    seed: Seed = 0,
) -> Cascade:
    """One cascade, with about `states` states for each level, and `sites` Gaussian fields on it.

    The field at two states of overlap q has the covariance `covariance(q)`, by default q.
    """
    shape = shape_of(gamma, inverse_temperature)
    sites, depth = whole_number("sites", sites), shape.heights.size
    times = shape.breaks if covariance is None else covariance(shape.breaks)
    times = finite_vector("the values of covariance", times)
    if times.size != depth + 1 or times[0] != 0 or (np.diff(times) < 0).any():
        raise ValueError("covariance must map an array of overlaps to values that rise from 0")
    states = _checked_states(states, depth, sites)
    energies, ancestors, fields = engine.sample_leaves(
        shape.levels(np.diff(times)), shape.cold, states, sites, checked_seed(seed)
    )
    order = np.argsort(-energies, kind="stable")
    energies = energies[order]
    weights = np.eye(1, order.size)[0] if shape.cold == math.inf else np.exp(shape.cold * energies)
    return Cascade(
        energies,
        weights,
        fields.reshape(sites, order.size)[:, order],
        ancestors.reshape(depth, order.size)[:, order],
        shape.breaks,
    )


def _checked_states(states: int, depth: int, sites: int = 0) -> int:
    states = whole_number("states", states, 16)
    entries = (states * depth + 1) * (2 * depth + sites + 8)
    if entries > _MAX_ENTRIES:
        raise ValueError(
            f"a tree of {depth} levels with states={states} would hold {entries:.2g} numbers with "
            f"its fields, and the limit is {_MAX_ENTRIES:.0e}"
        )
    return states


def _sampling(
    depth: int, samples: int, states: int, seed: Seed, threads: int | None
) -> engine.Sampling:
    samples = whole_number("samples", samples, 2, _MAX_SAMPLES)
    states = _checked_states(states, depth)
    return engine.Sampling(samples, states, checked_seed(seed), thread_count(threads))
