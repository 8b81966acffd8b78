"""The cosine between an estimate and the unknown truth, as expected given the data.

Under the theory's assumptions the scores behave like xi xi' / N + Gaussian noise, where xi is the
truth in other units. Approximate message passing, which learns the law of xi as it goes, gives
each entry's posterior. The cosine is averaged over that. Unlike the limit from `solve`, this
follows the luck of one matrix and of one search.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from pmle._arguments import FloatArray
from pmle._eigen import Product
from pmle.fitting.constants import WIDENING
from pmle.spaces import Finite, Space

_GRID = 61
_EM_STEPS = 200
_MISFIT = 10.0  # the log-likelihood by which a free law must beat one on the space's points
_PASSES, _AVERAGED_PASSES = 40, 20


class Law(NamedTuple):
    points: FloatArray
    weights: FloatArray
    on_grid: bool  #: otherwise the points are those of the space, times a fitted scale

    def posterior(self, fields: FloatArray, precision: float) -> tuple[FloatArray, FloatArray]:
        """For fields ~ N(precision xi, precision): each point's chance, and the log-evidence."""
        logs = np.outer(fields, self.points) - precision / 2 * self.points**2
        logs += np.log(self.weights + 1e-300)
        top = logs.max(axis=1)
        chances = np.exp(logs - top[:, None])
        totals = chances.sum(axis=1)
        return chances / totals[:, None], top + np.log(totals)

    def refitted(self, fields: FloatArray, precision: float, masses: FloatArray) -> "Law":
        """A step of expectation-maximisation. Each row of `masses` is a weighted posterior."""
        totals, points = masses.sum(axis=0), self.points
        if not self.on_grid:
            points = points * (fields @ masses @ points) / (precision * totals @ points**2)
        return Law(points, totals / totals.sum(), self.on_grid)


def expected_cosine(
    times: Product,
    eigenvector: FloatArray,
    strength: float,
    x: FloatArray,
    space: Space,
    coverage: float,
) -> tuple[float, tuple[float, float]]:
    """The cosine and its interval. The scores are centred, and their noise's spectrum ends at 2."""
    n = len(x)
    aligned = max(1 - strength**-2, n ** (-1 / 3))
    # The eigenvector is a fixed point of linear message passing, so it can serve as the start.
    precision = strength * aligned
    fields = eigenvector * math.copysign(strength * math.sqrt(n * precision), eigenvector @ x)
    means, law = fields / strength, _first_law(fields, precision, space)
    direction = x / math.sqrt(np.mean(x**2))
    estimates = []
    for _ in range(_PASSES):
        chances = law.posterior(fields, precision)[0]
        estimates.append(_cosine(direction, law.points, chances))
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
    return cosine, (max(cosine - reach, 0.0), min(cosine + reach, 1.0))


def _cosine(direction: FloatArray, points: FloatArray, chances: FloatArray) -> tuple[float, float]:
    """Its posterior mean, and its variance to first order if the entries were independent."""
    points = points / math.sqrt(np.mean(chances @ points**2))
    cosine = float(np.mean(direction * (chances @ points)))
    influence = np.outer(direction, points) - cosine * points**2 / 2
    variances = (chances * influence**2).sum(axis=1) - (chances * influence).sum(axis=1) ** 2
    return min(abs(cosine), 1.0), max(float(variances.mean()), 0.0) / len(direction)


def _first_law(fields: FloatArray, precision: float, space: Space) -> Law:
    """On the space's own points, unless the eigenvector shows that the truth lies elsewhere."""
    counts, edges = np.histogram(fields, 400)
    centres = np.histogram(fields, edges, weights=fields)[0][counts > 0] / counts[counts > 0]
    counts = counts[counts > 0]

    def fitted(points: FloatArray, on_grid: bool) -> tuple[float, Law]:
        law = Law(points, np.full(len(points), 1 / len(points)), on_grid)
        for _ in range(_EM_STEPS):
            chances, evidence = law.posterior(centres, precision)
            law = law.refitted(centres, precision, chances * counts[:, None])
        return float(counts @ evidence), law

    low, high = edges[[0, -1]] / precision
    evidence, free = fitted(np.linspace(low, high, _GRID), True)
    if not isinstance(space, Finite) or len(space.values) == 1:
        return free
    points = np.array(space.values)
    own_evidence, own = fitted(points * max(-low, high) / np.abs(points).max(), False)
    return free if evidence - own_evidence > _MISFIT else own
