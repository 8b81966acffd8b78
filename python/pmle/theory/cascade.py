"""Ruelle probability cascades: the Parisi functional without the PDE.

A step function m at inverse temperature L defines a tree with one level for each step, of
exponent zeta = m / L. At zero temperature only the states' energies log(weight) / L remain.
"""

import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pmle._arguments import (
    FloatArray,
    checked_seed,
    finite_number,
    finite_vector,
    positive_number,
    thread_count,
    whole_number,
)
from pmle._native import cascade as engine
from pmle._progress import Progress
from pmle.beta import Alpha, as_alpha, as_beta
from pmle.signals import Signal, as_signal
from pmle.spaces import Finite, Space, as_space
from pmle.theory.results import OrderParameter

_MAX_TILT = 1e5  # m sigma max|x|, to which the work of one integral is proportional
_MAX_ENTRIES = 50_000_000  # numbers held for one tree
_MAX_SAMPLES = 10**9
_AUTOMATIC_STATES = (64, 256, 1024, 4096)


@dataclass(frozen=True)
class CascadeValue:
    """The Parisi functional by quadrature. `error` estimates the error of both numbers."""

    value: float
    expected_phi: float
    error: float


@dataclass(frozen=True)
class CascadeEstimate:
    """The Parisi functional by sampling."""

    value: float
    expected_phi: float
    error: float  #: the standard error
    bias: float  #: what a quarter of the states would change, plus its standard error
    states: int
    converged: bool  #: the trees were large enough, and `bias` is at most half of `error`


@dataclass(frozen=True, eq=False)
class OverlapLaw:
    """The sampled and the exact probability of each overlap."""

    overlaps: FloatArray
    probabilities: FloatArray
    errors: FloatArray  #: standard errors
    expected: FloatArray


@dataclass(frozen=True, eq=False)
class Cascade:
    """The heaviest states of one cascade, best first."""

    energies: FloatArray  #: log(weight) / L; at zero temperature, the energy less the best
    weights: FloatArray  #: exact, so their sum falls short of 1 by `missing`
    fields: FloatArray  #: (sites, states), independent from site to site
    ancestors: NDArray[np.int64]  #: (levels, states): the node reached after each level
    breaks: FloatArray  #: the overlap of two states that share 0, 1, ... levels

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
    space: Space,
    *,
    multipliers: Iterable[float] = (0.0, 0.0, 0.0),
    overlap: float = 0.0,
    mean: float = 0.0,
    alpha: Alpha = None,
    inverse_temperature: float | None = None,
) -> CascadeValue:
    """`parisi_functional`, from the cascade's recursion by nested quadrature."""
    task = _functional(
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
    space: Space,
    *,
    multipliers: Iterable[float] = (0.0, 0.0, 0.0),
    overlap: float = 0.0,
    mean: float = 0.0,
    alpha: Alpha = None,
    inverse_temperature: float | None = None,
    samples: int = 4000,
    states: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> CascadeEstimate:
    """`parisi_functional`, as a mean over `samples` random cascades with their Gaussian fields.

    Each level of a tree adds about `states` states. By default that number is raised, up to
    4096, until the bias is below half the standard error.
    """
    task = _functional(
        gamma, beta, signal, space, multipliers, overlap, mean, alpha, inverse_temperature
    )
    # The sum is decided by fields `tilt` deviations out. A tree that holds none looks converged.
    in_reach = [count for count in _AUTOMATIC_STATES if task.tilt <= math.sqrt(2 * math.log(count))]
    for count in [states] if states is not None else in_reach or _AUTOMATIC_STATES[:1]:
        sampling = _sampling(task.depth, samples, count, seed, threads)
        with Progress(f"Sampling cascades of {count} states") as progress:
            means, errors = engine.sample_average(task.problem, sampling, progress)
        expected_phi, error, bias = (
            float(means[0]),
            float(errors[0]),
            float(abs(means[1]) + errors[1]),
        )
        converged = bias <= error / 2 and task.tilt <= math.sqrt(2 * math.log(count))
        if converged:
            break
    return CascadeEstimate(expected_phi + task.rest, expected_phi, error, bias, count, converged)


def sample_overlaps(
    gamma: OrderParameter,
    inverse_temperature: float | None = None,
    *,
    samples: int = 4000,
    states: int = 256,
    seed: int = 0,
    threads: int | None = None,
) -> OverlapLaw:
    """The overlap of two states drawn from a cascade's weights: P(overlap <= t) = m(t) / L.

    At zero temperature they are the best state and the next, and m(S) takes the place of L.
    """
    shape = _shape(gamma, inverse_temperature)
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
    seed: int = 0,
) -> Cascade:
    """One cascade, with about `states` states for each level, and `sites` Gaussian fields on it.

    The field at two states of overlap q has the covariance `covariance(q)`, by default q.
    """
    shape = _shape(gamma, inverse_temperature)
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


class _Shape(NamedTuple):
    """The steps of m that make levels: those of positive width and distinct heights below L."""

    breaks: FloatArray  # the last is the overlap of a state with itself
    heights: FloatArray
    cold: float  # L, or infinity
    norm: float
    atom: float  # gamma's own, plus the mass of m where it equals L: both average exp(L f)

    def levels(self, variances: FloatArray) -> list[engine.Level]:
        return list(map(engine.Level, self.heights, variances))


def _shape(gamma: OrderParameter, inverse_temperature: float | None) -> _Shape:
    if not isinstance(gamma, OrderParameter):
        raise TypeError(f"gamma must be an OrderParameter, not {gamma!r}")
    breaks, heights, widths = gamma.breaks, gamma.heights, np.diff(gamma.breaks)
    cold = math.inf
    if inverse_temperature is not None and inverse_temperature != math.inf:
        cold = positive_number("inverse_temperature", inverse_temperature)
    if heights[-1] > cold * (1 + 1e-12):
        raise ValueError(f"m cannot exceed the inverse temperature {cold}, but is {heights[-1]}")
    annealed = heights >= cold * (1 - 1e-12)
    kept = (widths > 0) & ~annealed
    ends, levels = breaks[1:][kept], heights[kept]
    distinct = np.diff(levels, append=math.inf) > 0
    atom = gamma.atom + float(heights[annealed] @ widths[annealed])
    return _Shape(np.r_[0, ends[distinct]], levels[distinct], cold, float(breaks[-1]), atom)


class _Functional(NamedTuple):
    problem: engine.Problem
    rest: float  # the functional less E phi
    depth: int
    tilt: float  # the most deviations by which a level's exp(m phi) can shift its Gaussian


def _functional(
    gamma: OrderParameter,
    beta: Iterable[float],
    signal: Signal,
    space: Space,
    multipliers: Iterable[float],
    overlap: float,
    mean: float,
    alpha: Alpha,
    inverse_temperature: float | None,
) -> _Functional:
    shape, (b1, b2, b3, _) = _shape(gamma, inverse_temperature), as_beta(beta)
    signal, space = as_signal(signal), as_space(space)
    overlap, mean = finite_number("overlap", overlap), finite_number("mean", mean)
    given = finite_vector("multipliers", list(multipliers))
    if given.size != 3:
        raise ValueError(f"multipliers must be three numbers (mu, lam, rho), not {given.size}")
    mu, lam, rho = given.tolist()

    variances = b1 * np.diff(shape.breaks)
    levels = list(itertools.compress(shape.levels(variances), variances > 0))
    finite = isinstance(space, Finite)
    values = space.values if isinstance(space, Finite) else (space.low, space.high)
    terminal = engine.Terminal(values, not finite, mu + b1 * shape.atom / 2, shape.cold)
    fields, index = np.unique(lam * signal.atoms + rho, return_inverse=True)
    problem = engine.Problem(levels, terminal, fields, np.bincount(index, signal.weights))

    # Written apart from the PDE solver's terms, so that a wrong constant in either shows.
    norm = shape.norm
    moment = np.dot(gamma.heights, np.diff(np.square(gamma.breaks))) / 2 + gamma.atom * norm
    constraints = mu * norm + lam * overlap + rho * mean
    rest = b2 * overlap**2 / 2 - b3 * norm**2 / 4 - b1 * moment / 2 - constraints
    if (alpha := as_alpha(alpha)) is not None:
        ridge = b3 * mean**2 / 2 if alpha == "auto" else alpha
        rest += (ridge - b2 * signal.mean**2) * mean**2 / 2
    tilt = (shape.heights * np.sqrt(variances)).max(initial=0) * max(-space.low, space.high)
    return _Functional(problem, float(rest), len(levels), float(tilt))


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
    depth: int, samples: int, states: int, seed: int, threads: int | None
) -> engine.Sampling:
    samples = whole_number("samples", samples, 2, _MAX_SAMPLES)
    states = _checked_states(states, depth)
    return engine.Sampling(samples, states, checked_seed(seed), thread_count(threads))
