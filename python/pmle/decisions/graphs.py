"""How well two groups can be found in a graph, and how large a graph a target needs.

Edges have the mean theta_i theta_j (d / n) (1 + eps x0_i x0_j), so a dense graph has
b1 = b2 = eps^2 d, and modularity has b3 = 0 and the degree null. Two corrections carry that towards
real graphs. Unequal groups leak into the degrees: with c = E x0 and k = 1 + eps c^2, a row has the
factor theta (1 + eps c x0) / k, the signal is theta (x0 - c), b1 gains k and b2 loses it. And an
edge's variance is p (1 - p), which is no product, so f1 is set to match its row sums.
"""

from __future__ import annotations

import itertools
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from pmle._arguments import (
    FloatArray,
    Seed,
    check_fields,
    checked_seed,
    finite_number,
    finite_vector,
    probability,
    set_fields,
    whole_number,
)
from pmle._display import Displayed
from pmle._progress import Progress
from pmle._text import two_columns
from pmle.data import MAX_NODES
from pmle.data.edges import matrix_from_edges
from pmle.rows import RowClass, UnevenRows, families, uneven_degrees
from pmle.signals import Signal
from pmle.spaces import PLUS_MINUS_ONE
from pmle.tasks.sampling import proposed_pairs
from pmle.theory import solve

_RULE_SIZE = 8
_STEPS = 4  # of m, which leave about 1e-4 of the error: far less than the approximations do
_LEAST_VARIANCE = 0.05  # of a Poisson count's, for a hub whose edges are nearly certain
_SPARSE_DEGREE, _SPARSE_UNEQUAL_DEGREE, _UNEQUAL = 5, 10, 0.1
_RARE_ERROR = 0.02
_MOST_NODES = 10**12


@dataclass(frozen=True, repr=False)
class GraphAccuracy(Displayed):
    """What the split of greatest modularity is expected to achieve.

    Attributes:
        expected_error: The share of the nodes that it misplaces; 0.5 is a guess.
        misplaced: The number of those nodes.
        cosine: Between the split and the truth, as vectors of +-1.
        snr: eps sqrt(d). With even degrees and equal groups, nothing is found below 1.
        mean_degree: A node's expected number of edges.
        edges: The expected number in the graph.
        caveats: Each reason why this graph lies outside the approximation's tested range.
    """

    expected_error: float
    misplaced: float
    cosine: float
    snr: float
    mean_degree: float
    edges: float
    caveats: tuple[str, ...]

    def __repr__(self) -> str:
        graph = f"{self.edges:,.0f} edges, mean degree {self.mean_degree:.3g}, snr {self.snr:.3g}"
        share = f"{self.expected_error:.1%} of the nodes ({self.misplaced:,.0f})"
        entries = [("Graph", graph), ("Misplaced", f"{share}; cosine {self.cosine:.3f}")]
        return two_columns(entries + [("Caveat", caveat) for caveat in self.caveats])


@dataclass(frozen=True, eq=False)
class GraphDesign:
    """A random graph with two groups.

    Attributes:
        n: The number of nodes.
        within: The probability that a pair within a group is linked.
        between: That for a pair between the groups.
        shares: The groups' shares of the nodes.
        degrees: Makes some nodes more active than others: a pair's probability is multiplied by the
            two nodes' expected degrees, each over the mean one. It is a sequence of any length, or
            a SciPy law.
    """

    n: int
    within: float
    between: float
    shares: tuple[float, float] = (0.5, 0.5)
    degrees: Any = field(default=None, repr=False)

    def __post_init__(self) -> None:
        set_fields(self, n=whole_number("n", self.n, 2, _MOST_NODES))
        check_fields(self, within=probability, between=probability)
        if self.within + self.between == 0:
            raise ValueError("within and between are both 0, so the graph has no edges")
        shares = finite_vector("shares", self.shares)
        if shares.size != 2 or shares.min() <= 0 or abs(shares.sum() - 1) > 1e-6:
            raise ValueError(
                f"shares must be two positive numbers that add up to 1, not {self.shares!r}"
            )
        set_fields(self, shares=tuple(shares.tolist()))
        if not isinstance(self.degrees, UnevenRows):
            set_fields(self, degrees=uneven_degrees([1] if self.degrees is None else self.degrees))

    def predict(self) -> GraphAccuracy:
        """The accuracy for a large graph."""
        return self._predict(self.n, 1.0)

    def required_nodes(self, error: float) -> int:
        """The fewest nodes with which, at the same probabilities, this share is misplaced."""
        growth = self._growth(error, _MOST_NODES / self.n, lambda by: (self.n * by, 1.0))
        return max(math.ceil(growth * self.n), 2)

    def required_edges(self, error: float) -> int:
        """The fewest edges with which, among the same nodes and with the probabilities in the same
        ratio, this share is misplaced."""
        growth = self._growth(error, 1 / max(self.within, self.between), lambda by: (self.n, by))
        return math.ceil(growth * self._mean_degree(self.n) * self.n / 2)

    def sample(self, seed: Seed = 0) -> tuple[Any, FloatArray]:
        """A SciPy `csr_array` of 0 and 1, and each node's group: 1 for the first, and -1."""
        n = whole_number("n", self.n, 2, MAX_NODES)
        generator = np.random.default_rng(checked_seed(seed))
        groups = generator.permutation(
            np.where(np.arange(n) < round(self.shares[0] * n), 1.0, -1.0)
        )
        theta = self.degrees.sequence
        if theta is None or theta.size != n:
            theta = self.degrees.scales.sample(n, generator)
        # Each pair is proposed a Poisson number of times, at a rate that covers its probability.
        most = min(max(self.within, self.between) * theta.max() ** 2, 1 - 1e-9)
        rate = max(self.within, self.between) * min(-math.log1p(-most) / most, 8)
        ends = np.sort(proposed_pairs(theta, rate, generator), axis=0)
        low, high = np.divmod(np.unique(ends[0] * n + ends[1]), n)
        products = theta[low] * theta[high]
        chances = products * np.where(groups[low] == groups[high], self.within, self.between)
        kept = (low != high) & (generator.random(low.size) * -np.expm1(-rate * products) < chances)
        low, high = low[kept], high[kept]
        return matrix_from_edges(n, high, low, np.ones(low.size), directed=False).values, groups

    @property
    def _contrast(self) -> float:
        return (self.within - self.between) / (self.within + self.between)

    def _mean_degree(self, n: float) -> float:
        imbalance = self.shares[0] - self.shares[1]
        return (n - 1) * (self.within + self.between) / 2 * (1 + self._contrast * imbalance**2)

    @cached_property
    def _thetas(self) -> list[tuple[float, float]]:
        """(share, theta)."""
        kinds = families(self.degrees, Signal.rademacher(), PLUS_MINUS_ONE)
        return [(row.share, row.factors[0]) for each in kinds for row in each.classes(_RULE_SIZE)]

    def _predict(self, n: float, density: float) -> GraphAccuracy:
        eps, c = self._contrast, self.shares[0] - self.shares[1]
        p, k = density * (self.within + self.between) / 2, 1 + eps * c * c
        b, degree = eps * eps * p * (n - 1), density * self._mean_degree(n)
        shares, thetas = np.array(self._thetas).T
        rows = []
        for x0, share in zip((1, -1), self.shares, strict=True):
            leak = 1 + eps * c * x0
            crowding = p * (shares @ thetas**2) * (1 + 2 * eps * c * x0 + eps * eps) / leak
            kept = np.maximum(1 - crowding * thetas, _LEAST_VARIANCE)
            rows += [
                RowClass(share * mass, (f * left, f, f), Signal([(x0 - c) * k / leak]))
                for mass, f, left in zip(shares, thetas * leak / k, kept, strict=True)
            ]
        spread = sum(row.share * row.factors[0] for row in rows)
        beta, cosine = (b * k / spread, b / k, 0, 0), 0.0
        if b:
            found = solve(beta, Signal([1]), PLUS_MINUS_ONE, rows=rows, null="degree", steps=_STEPS)
        if b and found.overlap:
            law = found.joint_law()
            cosine = abs(float(np.sign(law.truth) @ law.probabilities @ law.estimate))
        error = (1 - min(cosine, 1)) / 2
        caveats = _caveats(degree, abs(c), error)
        return GraphAccuracy(
            error, error * n, cosine, math.sqrt(b), degree, degree * n / 2, caveats
        )

    def _growth(
        self, error: float, most: float, grown: Callable[[float], tuple[float, float]]
    ) -> float:
        """The factor, at most `most`, by which `grown` must go to reach the error."""
        from scipy.optimize import brentq

        if not 0 < finite_number("error", error) < 0.5:
            raise ValueError(f"error must lie strictly between 0 and 0.5, not {error}")
        calls = itertools.count(1)
        with Progress("Searching for the size") as progress:

            @cache
            def excess(log_factor: float) -> float:
                progress(1 - 0.8 ** next(calls))
                found = self._predict(*grown(math.exp(log_factor))).expected_error
                return wanted - _squared_quantile(found)

            # From where the top eigenvector would reach the error, in steps that double snr^2.
            strength = self._contrast**2 * self._mean_degree(self.n)
            wanted, top = _squared_quantile(error), math.log(most)
            low = high = min(math.log((1 + wanted) / strength), top) if strength else top
            while excess(high) > 0:
                if high == top:
                    raise ValueError(
                        f"no such graph has an error as low as {error:g}: the probabilities are "
                        "too alike, or too many nodes have no edge"
                    )
                low, high = high, min(high + math.log(2), top)
            while low == high or excess(low) <= 0:
                low, high = low - math.log(2), low
            return math.exp(brentq(excess, low, high, xtol=1e-4) + 1e-4)


def _squared_quantile(error: float) -> float:
    """z^2, where a normal variable exceeds z with this chance. It is nearly linear in snr^2."""
    return NormalDist().inv_cdf(max(error, sys.float_info.min)) ** 2


def _caveats(degree: float, imbalance: float, error: float) -> tuple[str, ...]:
    caveats = []
    if degree < (_SPARSE_UNEQUAL_DEGREE if imbalance > _UNEQUAL else _SPARSE_DEGREE) * 0.99:
        caveats.append(f"A mean degree of {degree:.2g} is too low for the approximation.")
    if error < _RARE_ERROR and degree < 100:
        caveats.append(
            "Rare errors come from nodes of few edges, whose counts are far from normal."
        )
    return tuple(caveats)
