"""The law Q of the entries of the planted vector."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import (
    FloatArray,
    Seed,
    finite_number,
    finite_vector,
    probability,
    set_fields,
    whole_number,
)
from pmle._laws import Law

_NODES_PER_PANEL = 8
_PANELS = 64
_NEGLIGIBLE_TAIL = 1e-16
_MAX_LATTICE_POINTS = 1_000_000
# The relative errors in E x0^2 at which a rule is adapted to its law, and at which it is refused.
_ADAPTED_ERROR, _REFUSED_ERROR = 1e-7, 1e-5
_PANEL_ERROR = 1e-8
_MOST_PANELS = 2048

_Source: TypeAlias = Law | tuple[float, float]  # a SciPy law, or the ends of a uniform one


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Signal:
    """The law of a true entry. `sample` draws from a continuous law itself, not from its atoms.

    Attributes:
        atoms: Its values, sorted and distinct. For a continuous law they are the nodes of a
            quadrature rule.
        weights: Their probabilities; equal by default.
    """

    atoms: FloatArray
    weights: FloatArray
    _law: _Source | None = field(default=None)
    _pieces: int = field(default=1)

    def __init__(self, atoms: ArrayLike, weights: ArrayLike | None = None) -> None:
        points = finite_vector("atoms", atoms, ordered=weights is not None)
        if weights is None:
            weights = np.full(points.size, 1 / points.size)
        masses = finite_vector("weights", weights)
        if masses.size != points.size:
            raise ValueError(f"there are {points.size} atoms but {masses.size} weights")
        if masses.min() < 0:
            raise ValueError(f"weights cannot be negative, but one is {masses.min()}")
        if abs(masses.sum() - 1) > 1e-6:
            raise ValueError(f"weights must sum to 1, not {masses.sum()}")
        distinct, index = np.unique(points[masses > 0] + 0.0, return_inverse=True)
        merged = np.bincount(index, masses[masses > 0]) / masses.sum()
        for name, array in (("atoms", distinct), ("weights", merged)):
            array.flags.writeable = False
            object.__setattr__(self, name, array)

    @classmethod
    def rademacher(cls) -> Self:
        """+1 or -1, equally often."""
        return cls([-1, 1])

    @classmethod
    def bernoulli(cls, rho: float) -> Self:
        """1 with probability `rho`, and otherwise 0."""
        rho = probability("rho", rho)
        return cls([0, 1], [1 - rho, rho])

    @classmethod
    def sparse_rademacher(cls, rho: float) -> Self:
        """+1 or -1 with total probability `rho`, and otherwise 0."""
        rho = probability("rho", rho)
        return cls([-1, 0, 1], [rho / 2, 1 - rho, rho / 2])

    @classmethod
    def uniform(cls, a: float = -1.0, b: float = 1.0) -> Self:
        """Uniform between `a` and `b`."""
        a, b = finite_number("a", a), finite_number("b", b)
        if a >= b:
            raise ValueError(f"a uniform signal needs a < b, not {a} and {b}")
        return cls._continuous((a, b))

    @classmethod
    def from_vector(cls, x0: ArrayLike) -> Self:
        """The empirical law of the entries of `x0`."""
        return cls(x0)

    @classmethod
    def from_scipy(cls, frozen: Any) -> Self:
        """A frozen SciPy law with a finite variance, such as `scipy.stats.beta(2, 3)`."""
        law = Law("the signal's law", frozen)
        if not np.isfinite(law.second_moment):
            raise ValueError("the signal's law must have a finite variance")
        if law.discrete:
            return cls(*(law.table or _lattice_rule(law)))._drawn_from(law)
        signal = cls._continuous(law)
        if signal._misfit(law) > _REFUSED_ERROR:
            raise ValueError("the signal's tails are too heavy to integrate; truncate its law")
        return signal

    @classmethod
    def _continuous(cls, law: _Source, pieces: int = 1) -> Self:
        """A quadrature rule for the law, with each panel cut into `pieces`."""
        if isinstance(law, tuple):
            a, b = law
            nodes, weights = _panel_rule(np.linspace(-1, 1, _PANELS * pieces + 1))
            return cls((a + b) / 2 + (b - a) / 2 * nodes, weights / 2)._drawn_from(law, pieces)
        # Panels in probability shrink towards each tail, where the quantile is singular.
        graded = np.geomspace(_NEGLIGIBLE_TAIL, 1 / _PANELS, 24 * pieces + 1)
        even = np.linspace(1 / _PANELS, 0.5, (_PANELS // 2 - 1) * pieces + 1)
        edges = np.r_[0, graded, even[1:]]
        signal = cls._on_panels(law, edges)
        if (misfit := signal._misfit(law)) > _ADAPTED_ERROR:
            adapted = cls._on_panels(law, _adapted(law, edges))
            if adapted._misfit(law) < misfit / 2:  # more panels do not help with a heavy tail
                signal = adapted
        return signal._drawn_from(law, pieces)

    @classmethod
    def _on_panels(cls, law: Law, edges: FloatArray) -> Self:
        """`edges` run from 0 to 1/2, in the probability of either tail."""
        levels, weights = _panel_rule(edges)
        atoms = np.r_[law.quantiles(levels), law.upper_quantiles(levels)]
        usable = np.isfinite(atoms)
        return cls(atoms[usable], np.r_[weights, weights][usable])

    def _misfit(self, law: Law) -> float:
        return abs(self.second_moment / law.second_moment - 1)

    @cached_property
    def refined(self) -> Self:
        """A continuous law on eight times as many nodes, for a sharp integrand."""
        if self._law is None or not self.continuous:
            return self
        return self._continuous(self._law, 8 * self._pieces)

    @property
    def continuous(self) -> bool:
        """Whether the atoms stand in for a law with a density."""
        return isinstance(self._law, tuple) or (self._law is not None and not self._law.discrete)

    @cached_property
    def mean(self) -> float:
        """E x0."""
        return 0.0 if self.symmetric else float(self.weights @ self.atoms)

    @cached_property
    def second_moment(self) -> float:
        """E x0^2."""
        return float(self.weights @ self.atoms**2)

    @cached_property
    def symmetric(self) -> bool:
        """Whether -x0 has the same law as x0, up to rounding."""
        atoms, weights = self.atoms, self.weights
        return bool(
            np.abs(atoms + atoms[::-1]).max() <= 1e-14 * np.abs(atoms).max()
            and (np.abs(weights - weights[::-1]) <= 1e-13 * weights).all()
        )

    def sample(self, n: int, seed: Seed = 0) -> FloatArray:
        """`n` independent entries."""
        n = whole_number("n", n, 1)
        generator = np.random.default_rng(seed)
        if self._law is None:
            return generator.choice(self.atoms, n, p=self.weights)
        if isinstance(self._law, tuple):
            return generator.uniform(self._law[0], self._law[1], n)
        return self._law.sample((n,), generator)

    def _drawn_from(self, law: _Source, pieces: int = 1) -> Self:
        set_fields(self, _law=law, _pieces=pieces)
        return self

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Signal)
            and np.array_equal(self.atoms, other.atoms)
            and np.allclose(self.weights, other.weights, rtol=1e-13, atol=0)
        )

    def __hash__(self) -> int:
        return hash(self.atoms.tobytes())

    def __repr__(self) -> str:
        if isinstance(self._law, tuple):
            return f"Signal.uniform{self._law}"
        if self.atoms.size <= 8:
            return f"Signal({self.atoms.tolist()}, {self.weights.tolist()})"
        return f"<Signal of {self.atoms.size} atoms in [{self.atoms[0]:g}, {self.atoms[-1]:g}]>"


def as_signal(signal: object) -> Signal:
    if not isinstance(signal, Signal):
        raise TypeError(f"signal must be a pmle.Signal, not {signal!r}")
    return signal


def _panel_rule(edges: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Gauss-Legendre nodes and weights on each panel between consecutive edges."""
    nodes, weights = np.polynomial.legendre.leggauss(_NODES_PER_PANEL)
    centres, radii = (edges[1:] + edges[:-1])[:, None] / 2, np.diff(edges)[:, None] / 2
    return (centres + radii * nodes).ravel(), (radii * weights).ravel()


def _adapted(law: Law, edges: FloatArray) -> FloatArray:
    """Halve the panels in which the quantile has a kink or a jump, as a histogram's has.

    There the polynomial through the nodes misses the quantile at the panel's ends.
    """
    legendre, degree = np.polynomial.legendre, _NODES_PER_PANEL - 1
    nodes = legendre.leggauss(_NODES_PER_PANEL)[0]
    to_ends = legendre.legvander([-1, 1], degree) @ np.linalg.inv(legendre.legvander(nodes, degree))
    shares = (1 + np.r_[-1, 1, nodes]) / 2
    size = np.sqrt(law.second_moment)
    low, high = edges[1:-1], edges[2:]  # the first panel ends where the quantile may be infinite
    while low.size and edges.size < _MOST_PANELS:
        levels = low[:, None] + (high - low)[:, None] * shares
        atoms = np.array([law.quantiles(levels), law.upper_quantiles(levels)]) / size
        with np.errstate(invalid="ignore"):
            misses = np.abs(atoms[..., 2:] @ to_ends.T - atoms[..., :2]) * (1 + abs(atoms[..., :2]))
        errors = np.nan_to_num(misses, posinf=0.0).max(axis=(0, 2)) * (high - low)
        low, high = low[errors > _PANEL_ERROR], high[errors > _PANEL_ERROR]
        middles = (low + high) / 2
        edges, low, high = np.union1d(edges, middles), np.r_[low, middles], np.r_[middles, high]
    return edges


def _lattice_rule(law: Law) -> tuple[FloatArray, FloatArray]:
    low, high = law.quantiles([1e-15, 1 - 1e-15]).clip(law.low, law.high)
    if not high - low < _MAX_LATTICE_POINTS:
        raise ValueError(f"the signal's law spreads over more than {_MAX_LATTICE_POINTS} values")
    atoms = np.arange(low, high + 0.5)
    return atoms, law.masses(atoms)
