"""The cosine that the theory predicts, with beta and the signal's law taken from the data."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from pmle._arguments import FloatArray
from pmle.beta import Alpha
from pmle.fitting.spike import Spike
from pmle.signals import Signal
from pmle.spaces import Finite, Space

_GRID = 41
_EM_STEPS = 300
_MISFIT = 10.0  # the log-likelihood by which a free law must beat one on the space's points
_PARTS = 4
_TOLERANCE = 1e-5
# How far one matrix's cosine c strays from the limit, in units of sqrt((1 - c^2) / N).
# bench/calibration.py measures the coverage that results.
_SCATTER = 1.0


class Estimator(NamedTuple):
    """In units where b1 = 1."""

    b3: float
    alpha: Alpha
    space: Space


class Accuracy(NamedTuple):
    cosine: float
    interval: tuple[float, float]
    converged: bool


def expected_accuracy(
    spike: Spike, x: FloatArray, estimator: Estimator, coverage: float
) -> Accuracy:
    from pmle.theory import solve

    n, strength = len(x), spike.strength
    aligned = 1 - strength**-2
    # Each entry of the eigenvector is the true entry, scaled, plus normal noise of known size.
    entries = spike.vector * math.copysign(math.sqrt(n), spike.vector @ x)
    deviation = max(1 / strength, float(np.ptp(entries)) / _GRID)
    atoms = _support(entries, deviation, estimator.space)

    def predict(sample: FloatArray, strength: float) -> tuple[float, bool]:
        weights = _mixture(sample, atoms, deviation)[0]
        kept = weights > 1e-5
        signal = Signal(atoms.points[kept], weights[kept] / weights[kept].sum())
        if signal.second_moment == 0:
            return 0.0, True
        beta = (1.0, strength / signal.second_moment, estimator.b3, 0.0)
        found = solve(beta, signal, estimator.space, estimator.alpha, _TOLERANCE)
        return float(np.nan_to_num(found.cosine)), found.converged

    cosine, converged = predict(entries, strength)
    strength_error = math.sqrt(2 / (n * max(aligned, n ** (-1 / 3))))
    weaker = predict(entries, strength - strength_error)[0]
    parts = [predict(entries[part::_PARTS], strength)[0] for part in range(_PARTS)]
    variance = (cosine - weaker) ** 2 + np.var(parts, ddof=1) / _PARTS
    variance += _SCATTER**2 * (1 - cosine**2 + 2 / n) / n
    reach = NormalDist().inv_cdf((1 + coverage) / 2) * math.sqrt(variance)
    return Accuracy(cosine, (max(cosine - reach, 0.0), min(cosine + reach, 1.0)), converged)


class _Support(NamedTuple):
    points: FloatArray
    rescaled: bool  #: whether their scale is fitted with their weights


def _support(entries: FloatArray, deviation: float, space: Space) -> _Support:
    """The space's own points, unless the eigenvector shows that the truth lies elsewhere."""
    spread = math.sqrt(max(1 - deviation**2, 0.01))
    grid = _Support(np.linspace(entries.min(), entries.max(), _GRID) * spread, False)
    if not isinstance(space, Finite) or not 1 < len(space.values) < _GRID:
        return grid
    own = _Support(np.array(space.values), True)
    misfit = _mixture(entries, grid, deviation)[1] - _mixture(entries, own, deviation)[1]
    return grid if misfit > _MISFIT else own


def _mixture(entries: FloatArray, support: _Support, deviation: float) -> tuple[FloatArray, float]:
    """Weights of the points by expectation-maximisation, and the log-likelihood."""
    counts, edges = np.histogram(entries, 200)
    centres, points = (edges[1:] + edges[:-1])[:, None] / 2, support.points
    weights = np.full(len(points), 1 / len(points))
    scale = float(np.abs(entries).max() / np.abs(points).max()) if support.rescaled else 1.0
    for _ in range(_EM_STEPS):
        joint = weights * np.exp(-0.5 * ((centres - scale * points) / deviation) ** 2) + 1e-300
        density = joint.sum(axis=1)
        shares = joint * (counts / density)[:, None]
        weights = shares.sum(axis=0) / len(entries)
        if support.rescaled:
            scale = (shares * centres * points).sum() / (shares * points**2).sum()
    return weights, float(counts @ np.log(density))
