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

    def taken_from(
        self, scores: PseudoLikelihood, rows: tuple[FloatArray, FloatArray] | None = None
    ) -> PseudoLikelihood:
        """For uneven rows, `rows` holds their gains and the shares in which they are observed."""
        n = scores.n
        if rows is not None:
            gains, observed = rows
            null = scores.null.plus(0.0, gains / observed, -self.offset / n)
            return replace(scores, null=null.plus(0.0, self.vector / observed, self.eigenvalue))
        per_share = n * (n - 1) / (2 * scores.pairs)
        null = scores.null.plus(
            -per_share * self.offset / n, self.vector, per_share * self.eigenvalue
        )
        return replace(scores, null=null)


def spike_strength(eigenvalue: float) -> float:
    """Invert eigenvalue = s + 1/s, for noise whose spectrum ends at 2. It is 1 inside that."""
    half = max(eigenvalue / 2, 1.0)
    return half + math.sqrt(half * half - 1)


def find_spikes(
    scores: PseudoLikelihood,
    x: FloatArray,
    centred: bool,
    gains: FloatArray,
    generator: np.random.Generator,
) -> tuple[Spike, Spike]:
    """The spike near the estimate x, with what centring took from it put back.

    That multiple of 1 1' is first the one that the mean of x implies, and then the one that agrees
    with the eigenvector's own mean. The first is the more precise, if x is of the right kind.
    With uneven rows, the `gains` take the place of 1.
    """
    n, times = len(x), scores.product()
    vector = gains * x / (np.abs(x).max() or 1.0)
    vector /= np.linalg.norm(vector) or 1.0
    balance = 0.0 if centred else min(float(gains @ vector) ** 2 / n, 0.95)
    offset = max(float(vector @ times(vector)), 0.0) * balance / (1 - balance**2)
    vector += 0.1 * generator.standard_normal(n) / math.sqrt(n)

    def restored(v: FloatArray) -> FloatArray:
        return times(v) + offset * np.mean(gains * v) * gains

    spikes: list[Spike] = []
    for _ in range(_MAX_ITERATIONS):
        eigenvalue, vector = top_eigenpair(restored, vector, 1e-5)
        spikes[1:] = [Spike(eigenvalue, vector, offset)]
        previous, offset = offset, float(eigenvalue * (gains @ vector) ** 2 / n)
        if abs(offset - previous) <= 1e-3 * eigenvalue:
            break
    return spikes[0], spikes[-1]


def rows_are_centred(scores: PseudoLikelihood) -> bool:
    """Whether the row sums are far smaller than noise leaves them, as under a null for rows."""
    return bool(np.mean(scores.row_sums() ** 2) < 0.1)
