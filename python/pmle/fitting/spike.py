"""The best description of the centred scores as one spike, an offset and noise."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pmle._arguments import FloatArray
from pmle._eigen import top_eigenpair
from pmle.fitting.likelihood import PseudoLikelihood

_MAX_ITERATIONS = 60


class Spike(NamedTuple):
    """In the units of the scores, whose row variances average 1."""

    eigenvalue: float
    vector: FloatArray  #: of unit length
    offset: float  #: N times what centring took from each entry of the spike

    def taken_from(self, scores: PseudoLikelihood) -> PseudoLikelihood:
        n = scores.n
        per_share = n * (n - 1) / (2 * scores.pairs)
        null = scores.null.plus(
            -per_share * self.offset / n, self.vector, per_share * self.eigenvalue
        )
        return replace(scores, null=null)


def spike_strength(eigenvalue: float) -> float:
    """Invert eigenvalue = s + 1/s, for noise whose spectrum ends at 2. It is 1 inside that."""
    half = max(eigenvalue / 2, 1.0)
    return half + math.sqrt(half * half - 1)


def find_spike(scores: PseudoLikelihood, x: FloatArray, generator: np.random.Generator) -> Spike:
    """The spike near the estimate x.

    Centring takes a multiple of 1 1' from an unbalanced spike, so that is put back until it agrees
    with the eigenvector's mean.
    """
    n, times = len(x), scores.product()
    vector = x / (np.abs(x).max() or 1.0) + 0.1 * generator.standard_normal(n)
    vector /= np.linalg.norm(vector)
    balance = min(vector.sum() ** 2 / n, 0.95)
    offset = max(float(vector @ times(vector)), 0.0) * balance / (1 - balance**2)

    def restored(v: FloatArray) -> FloatArray:
        return times(v) + offset * v.mean()

    for _ in range(_MAX_ITERATIONS):
        eigenvalue, vector = top_eigenpair(restored, vector, 1e-5)
        previous, offset = offset, eigenvalue * vector.sum() ** 2 / n
        if abs(offset - previous) <= 1e-4 * eigenvalue:
            break
    return Spike(eigenvalue, vector, float(offset))
