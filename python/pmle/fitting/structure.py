"""A test of the hypothesis that the centred scores are independent noise.

The statistic is the top eigenvalue. Large, even, light-tailed noise has the Tracy-Widom law.
Any other matrix is compared with copies whose entries have random signs, which keep its
missing pairs, its outliers and each entry's size.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray
from pmle._progress import Progress
from pmle.fitting.spectrum import Krylov, krylov

Scores: TypeAlias = NDArray[np.float32]

# The Tracy-Widom law of a real matrix as a shifted gamma law with the same three moments.
_MEAN, _DEVIATION, _SKEWNESS = -1.2065335746, 1.2679830577, 0.2934645241
_FEWEST_ROWS = 150
_ENOUGH_EXCEEDANCES = 10
_FEWEST_COPIES = 19
_BEYOND_DOUBT = 8.0  # standard deviations of the copies


def lanczos(scores: Scores, starts: FloatArray) -> Krylov:
    return krylov(lambda rows: np.array([scores @ row for row in rows.astype(np.float32)]), starts)


def row_variances(scores: Scores) -> FloatArray:
    """Each row's sum of squares. Their mean is 1 when the spectrum of noise ends at 2."""
    return np.einsum("ij,ij->i", scores, scores).astype(np.float64)


def noise_p_value(
    scores: Scores, both_ends: bool, level: float, generator: np.random.Generator
) -> float:
    """`scores` is scaled so that its row variances average 1."""
    n, variances = len(scores), row_variances(scores)
    unevenness = float(variances.var())
    largest = max(scores.max(), -scores.min())
    if n >= _FEWEST_ROWS and unevenness <= n ** (-2 / 3) and largest <= 0.5:
        # To order 1/N the edge moves with the spread of the row variances.
        edge = 2 + unevenness - 4.5 / n
        scaled = (_extreme(scores, both_ends, generator) - edge) * n ** (2 / 3)
        return min((1 + both_ends) * _tail((scaled - _MEAN) / _DEVIATION), 1.0)
    # Evening out the rows keeps a few heavy ones from hiding the structure.
    weights = ((variances + 0.2 * np.median(variances[variances > 0])) ** -0.5).astype(np.float32)
    evened = scores * weights * weights[:, None]
    # An outlier drags a fitted mean or row effect away from all other entries, which would pass
    # for structure. That error lies along the weights.
    ignored = weights / np.linalg.norm(weights) if largest > 1 else None
    # A sparse graph's triangles all raise its top eigenvalue, but in a copy only half of them do.
    skewed = abs(np.einsum("ij,ij,ij->i", scores, scores, scores).mean()) * math.sqrt(n) > 1

    def copy() -> float:
        flips = generator.integers(2, size=scores.shape, dtype=np.bool_)
        signs = 1 - 2 * (flips ^ flips.T).view(np.int8)
        return _extreme(
            _without(np.multiply(evened, signs, dtype=np.float32), ignored),
            both_ends or skewed,
            generator,
        )

    return _monte_carlo(_extreme(_without(evened, ignored), both_ends, generator), copy, level)


def _without(scores: Scores, direction: Scores | None) -> Scores:
    """The matrix restricted to what is orthogonal to a unit vector."""
    if direction is None:
        return scores
    image = scores @ direction
    image -= (image @ direction) / 2 * direction
    return scores - np.array([direction, image]).T @ np.array([image, direction])


def _extreme(scores: Scores, both_ends: bool, generator: np.random.Generator) -> float:
    if len(scores) < _FEWEST_ROWS:
        eigenvalues = np.linalg.eigvalsh(scores).astype(np.float64)
    else:
        eigenvalues = lanczos(scores, generator.standard_normal((1, len(scores)))).eigenvalues
    return float(np.abs(eigenvalues).max() if both_ends else eigenvalues[-1])


def _tail(deviations: float) -> float:
    from scipy.special import gammaincc

    shape = (2 / _SKEWNESS) ** 2
    return float(gammaincc(shape, max(shape + math.sqrt(shape) * deviations, 0.0)))


def _monte_carlo(observed: float, copy: Callable[[], float], level: float) -> float:
    """Besag and Clifford's sequential Monte Carlo test, which also stops on a clear outlier."""
    most = math.ceil(2 / level) - 1
    copies: list[float] = []
    with Progress("Testing for structure") as progress:
        while len(copies) < most:
            copies.append(copy())
            exceedances = int(np.count_nonzero(np.array(copies) >= observed * (1 - 1e-5)))
            if exceedances == _ENOUGH_EXCEEDANCES:
                return exceedances / len(copies)
            if len(copies) >= _FEWEST_COPIES and not exceedances and np.ptp(copies) > 0:
                deviations = float((observed - np.mean(copies)) / np.std(copies, ddof=1))
                if deviations > _BEYOND_DOUBT and _tail(deviations) < level / 100:
                    return _tail(deviations)
            progress(len(copies) / most)
    return (exceedances + 1) / (most + 1)
