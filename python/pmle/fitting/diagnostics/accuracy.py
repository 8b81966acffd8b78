"""The cosine between an estimate and the unknown truth, as expected given the data.

Under the theory's assumptions the scores behave like xi xi' / N + Gaussian noise, where xi is the
truth in other units. Approximate message passing, which learns the law of xi as it goes, gives
each entry's posterior. The cosine is averaged over that. Unlike the limit from `solve`, this
follows the luck of one matrix and of one search.
"""

import math
from collections.abc import Iterable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from pmle._arguments import FloatArray
from pmle.fitting.diagnostics.constants import WIDENING
from pmle.fitting.diagnostics.spike import Spike, rows_are_centred, spike_strength
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.spaces import Finite, Space

_GRID = 61
_EM_STEPS = 200
_MISFIT = 10.0  # the log-likelihood by which a free law must beat one on the space's points
_PASSES, _AVERAGED_PASSES = 40, 20


class Law(NamedTuple):
    """Of xi, which is scale * (truth - origin)."""

    truths: FloatArray
    weights: FloatArray
    scale: float = 1.0
    on_grid: bool = False  #: otherwise the truths are the space's points, and the scale is fitted
    centred: bool = False  #: whether the origin is the truth's mean, and not 0

    @property
    def points(self) -> FloatArray:
        return self.scale * (self.truths - self.centred * (self.weights @ self.truths))

    def posterior(self, fields: FloatArray, precision: float) -> tuple[FloatArray, FloatArray]:
        """For fields ~ N(precision xi, precision): each point's chance, and the log-evidence."""
        points = self.points
        logs = (
            np.outer(points, fields)
            + (np.log(self.weights + 1e-300) - precision / 2 * points**2)[:, None]
        )
        top = logs.max(axis=0)
        chances = np.exp(logs - top)
        totals = chances.sum(axis=0)
        return (chances / totals).T, top + np.log(totals)

    def refitted(self, fields: FloatArray, precision: float, masses: FloatArray) -> "Law":
        """A step of expectation-maximisation. Each row of `masses` is a weighted posterior."""
        totals = masses.sum(axis=0)
        law = self._replace(weights=totals / totals.sum())
        if self.on_grid:
            return law
        points = law.points
        factor = (fields @ masses @ points) / (precision * totals @ points**2 + 1e-300)
        return law._replace(scale=law.scale * factor)


def expected_cosine(
    scores: PseudoLikelihood,
    spikes: Iterable[Spike],
    noise: float,
    x: FloatArray,
    space: Space,
    coverage: float,
) -> tuple[float, float, tuple[float, float]]:
    """The snr, the cosine and its interval. The noise's spectrum ends at 2 `noise`."""
    n, times, centred = len(x), scores.scaled(1 / noise).product(), rows_are_centred(scores)
    for spike in spikes:
        strength = spike_strength(spike.eigenvalue / noise)
        aligned = max(1 - strength**-2, n ** (-1 / 3))
        # The eigenvector is a fixed point of linear message passing, so it can serve as the start.
        precision = strength * aligned
        fields = spike.vector * math.copysign(strength * math.sqrt(n * precision), spike.vector @ x)
        means, law = fields / strength, _first_law(fields, precision, space, centred)
        if not law.on_grid:
            break
    direction = x / math.sqrt(np.mean(x**2))
    estimates = []
    for _ in range(_PASSES):
        chances = law.posterior(fields, precision)[0]
        estimates.append(_cosine(direction, law.truths, chances))
        previous, means = means, chances @ law.points
        reaction = np.mean(chances @ law.points**2 - means**2)
        law, precision = law.refitted(fields, precision, chances), float(np.mean(means**2))
        # The last term puts back what centring took from the spike.
        fields = times(means) - reaction * previous + means.mean() ** 3
    cosines, variances = np.transpose(estimates[-_AVERAGED_PASSES:])
    cosine = float(cosines.mean())
    variance = (WIDENING / aligned) ** 2 * variances.mean() + cosines.var()
    reach = NormalDist().inv_cdf((1 + coverage) / 2) * math.sqrt(variance)
    # Entries go wrong one at a time, and a grid blurs them.
    reach += 1 / n + law.on_grid * (law.points[1] - law.points[0]) ** 2 / (12 * strength)
    return strength, cosine, (max(cosine - float(reach), 0.0), min(cosine + float(reach), 1.0))


def _cosine(direction: FloatArray, points: FloatArray, chances: FloatArray) -> tuple[float, float]:
    """Its posterior mean, and its variance to first order if the entries were independent."""
    points = points / math.sqrt(np.mean(chances @ points**2))
    cosine = float(np.mean(direction * (chances @ points)))
    influence = np.outer(direction, points) - cosine * points**2 / 2
    variances = (chances * influence**2).sum(axis=1) - (chances * influence).sum(axis=1) ** 2
    return min(abs(cosine), 1.0), max(float(variances.mean()), 0.0) / len(direction)


def _first_law(fields: FloatArray, precision: float, space: Space, centred: bool) -> Law:
    """On the space's own points, unless the eigenvector shows that the truth lies elsewhere."""
    counts, edges = np.histogram(fields, 400)
    centres = np.histogram(fields, edges, weights=fields)[0][counts > 0] / counts[counts > 0]
    counts = counts[counts > 0]

    def fitted(law: Law) -> tuple[float, Law]:
        total = -math.inf
        for _ in range(_EM_STEPS):
            chances, evidence = law.posterior(centres, precision)
            law = law.refitted(centres, precision, chances * counts[:, None])
            previous, total = total, float(counts @ evidence)
            if abs(total - previous) < 1e-4:
                break
        return total, law

    low, high = edges[[0, -1]] / precision
    evidence, free = fitted(
        Law(np.linspace(low, high, _GRID), np.full(_GRID, 1 / _GRID), on_grid=True)
    )
    if not isinstance(space, Finite) or len(space.values) == 1:
        return free
    points = np.array(space.values)
    scale = (high - low) / np.ptp(points) if centred else max(-low, high) / np.abs(points).max()
    own_evidence, own = fitted(
        Law(points, np.full(len(points), 1 / len(points)), scale, centred=centred)
    )
    return free if evidence - own_evidence > _MISFIT else own
