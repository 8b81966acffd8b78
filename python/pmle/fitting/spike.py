"""The best description of the centred scores as one spike, an offset and noise."""

import math
from typing import NamedTuple

import numpy as np

from pmle._arguments import FloatArray
from pmle.fitting.observations import Observations
from pmle.fitting.spectrum import spike_strength
from pmle.fitting.structure import Scores, lanczos, row_variances
from pmle.inputs.matrix import row_blocks

_MAX_ITERATIONS = 60
_LEAST_NOISE = 1e-4


class Spike(NamedTuple):
    """In the units of the scores, whose row variances average 1."""

    eigenvalue: float
    vector: FloatArray  #: of unit length
    offset: float  #: N times what centring took from each entry of the spike
    noise: float  #: the spectrum of the noise ends at twice this

    @property
    def strength(self) -> float:
        """b2 E x0^2 / sqrt(b1). The top eigenvector is informative once it exceeds 1."""
        return spike_strength(self.eigenvalue / self.noise)


def split_off_spike(
    scores: Scores, data: Observations, x: FloatArray, generator: np.random.Generator
) -> tuple[Spike, Scores]:
    """The spike near the estimate x, and the rest, in units of the noise."""
    n = len(x)
    start = x / (np.abs(x).max() or 1.0) + 0.1 * generator.standard_normal(n)
    space = lanczos(scores, np.array([np.ones(n), start]))
    # Centring takes a multiple of 1 1' from an unbalanced spike. The first basis vector is
    # along 1, so putting that back changes one entry of the projected matrix.
    near = space.basis @ start / np.linalg.norm(start)
    balance = min(near[0] ** 2, 0.95)
    offset = max(float(near @ space.projected @ near), 0.0) * balance / (1 - balance**2)
    for _ in range(_MAX_ITERATIONS):
        restored = space.projected.copy()
        restored[0, 0] += offset
        eigenvalues, vectors = np.linalg.eigh(restored)
        eigenvalue, top = float(eigenvalues[-1]), vectors[:, -1]
        previous, offset = offset, eigenvalue * top[0] ** 2
        if abs(offset - previous) <= 1e-4 * eigenvalue:
            break
    vector = top @ space.basis
    share = 2 * data.pairs / (n * (n - 1))
    rest = scores.copy()
    for rows in row_blocks(n):
        spike = np.outer(eigenvalue * vector[rows], vector) - offset / n
        rest[rows] -= spike * data.seen(rows) / share
    noise = math.sqrt(row_variances(rest).sum() / max(n - 3, 1))
    # The spike's missing diagonal, and single precision, both leave a trace that is not noise.
    noise = max(noise, 3 * eigenvalue / n, _LEAST_NOISE)
    rest /= noise
    return Spike(eigenvalue, vector, float(offset), noise), rest
