"""Rows of uneven noise, divided by their scales so that the theory of even noise applies.

If the pair (i, j) has the variance s_i^2 s_j^2, the scores over s_i s_j are even noise around a
spike whose entries are gain_i x0_i. A row that is seen a share o of the time has the gain
sqrt(o) (s / sqrt(o))^p. The power p is -1 where only the noise grows with s, 0 where the whole row
does, and 1 for the degrees of a graph.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pmle._arguments import FloatArray
from pmle._eigen import top_eigenpair
from pmle.data.storage import LowRank
from pmle.fitting.diagnostics.spike import spike_strength
from pmle.fitting.likelihood import PseudoLikelihood

_MOST_GROUP_CORRELATION = 0.3


class Evened(NamedTuple):
    scores: PseudoLikelihood  #: whose row variances are about 1
    gains: FloatArray  #: of mean square 1
    observed: FloatArray  #: the pair (i, j) is seen with about the chance observed_i observed_j


def evened(
    scores: PseudoLikelihood, variances: FloatArray, x: FloatArray, generator: np.random.Generator
) -> Evened | None:
    """`variances` are the rows' own. None if they follow the estimate x, as no row scale would."""
    n, seen = scores.n, variances > 0
    if np.ptp(x[seen]) > 0 and abs(
        np.corrcoef(np.log(variances[seen]), x[seen])[0, 1]
    ) > _MOST_GROUP_CORRELATION + 3 / math.sqrt(n):
        return None
    weights = np.where(seen, variances, np.inf) ** -0.5
    even = scores.scores(weights)
    if scores.storage.implicit:  # a dense table has taken its null in
        offset, vectors, sizes = scores.null
        even = replace(
            even,
            null=LowRank(0.0, weights * np.array([np.ones(n), *vectors]), np.r_[offset, sizes]),
        )
    even = even.scaled(float(even.moments().squares[seen].mean()) ** -0.5)

    counts = np.maximum(scores.partner_sums(np.ones(n)), 1)
    observed = counts / math.sqrt(counts.sum())
    eigenvalue, vector = top_eigenpair(even.product(), generator.standard_normal(n), 1e-3)
    explained = 1 - spike_strength(eigenvalue) ** -2

    def gains_at(power: int) -> FloatArray:
        gains = seen * np.sqrt(observed * (np.where(seen, variances, 1) / observed) ** power)
        return gains / math.sqrt(np.mean(gains**2))

    def misfit(gains: FloatArray) -> float:
        """Of the eigenvector's entries to the normal law with the variances that gains imply."""
        spread = max(explained, 0.1) * gains[seen] ** 2 + max(1 - explained, 1e-3)
        return float(np.sum(np.log(spread) + n * vector[seen] ** 2 / spread))

    return Evened(even, min(map(gains_at, (-1, 0, 1)), key=misfit), observed)
