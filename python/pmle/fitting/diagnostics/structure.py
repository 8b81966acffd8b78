"""A test of the hypothesis that the centred scores are independent noise.

Large, even, light-tailed noise has a top eigenvalue with the Tracy-Widom law. For any other matrix,
the top eigenvector of most of the pairs must predict the pairs that were held out. A small one is
also compared with copies whose entries have random signs, which is slower but more powerful.
"""

import math
from statistics import NormalDist

import numpy as np

from pmle._arguments import FloatArray
from pmle._eigen import top_eigenpair
from pmle._progress import Progress
from pmle.fitting.diagnostics.constants import EDGE_SHIFT
from pmle.fitting.likelihood import Lottery, Moments, PseudoLikelihood

# The Tracy-Widom law of a real matrix as a shifted gamma law with the same three moments.
_MEAN, _DEVIATION, _SKEWNESS = -1.2065335746, 1.2679830577, 0.2934645241
_FEWEST_ROWS = 150
_MOST_ROWS_TO_COPY, _MOST_ENTRIES_TO_COPY = 5000, 1_000_000
_ENOUGH_EXCEEDANCES = 3
_HELD_OUT = 0.15
_FIRST_SHARE = 0.05  # of the level, for the held-out pairs where copies follow


def noise_p_value(
    scores: PseudoLikelihood,
    moments: Moments,
    gram: tuple[float, float],
    both_ends: bool,
    level: float,
    generator: np.random.Generator,
) -> float:
    """`gram` comes from `gram_skewness`. `scores` is scaled so that its row variances average 1."""
    n, (skewness, error) = scores.n, gram
    ignored = None
    if skewness:
        # As correlations the rows are even. The null was fitted before that, so it is left out.
        weights, variances = np.ones(n), moments.squares
        for power in (-0.5, -0.25, -0.25, -0.25):
            weights *= np.where(variances > 0, variances, np.inf) ** power
            variances = (evened := scores.scores(weights)).moments().squares
        ignored = weights * _null_vectors(scores)
        scores = evened.scaled(float(variances.mean()) ** -0.5)
        moments = scores.moments()
    unevenness = float(moments.squares.var())
    if skewness or (n >= _FEWEST_ROWS and unevenness <= n ** (-2 / 3) and moments.largest <= 0.5):
        top = abs(_eigenpair(scores, both_ends, 1e-3 * n ** (-2 / 3), generator, ignored)[0])
        skewness = abs(skewness) if both_ends else max(skewness, 0.0)
        edge, scale = (
            2 + skewness + unevenness - EDGE_SHIFT / n,
            (1 + skewness) ** (4 / 3) * n ** (-2 / 3),
        )
        deviations = (top - edge - _MEAN * scale) / math.hypot(_DEVIATION * scale, error)
        return min((1 + both_ends) * _tail(deviations), 1.0)
    p_value = _held_out_p_value(scores, both_ends, generator)
    if n > _MOST_ROWS_TO_COPY or scores.storage.values.size > _MOST_ENTRIES_TO_COPY:
        return p_value
    if p_value <= _FIRST_SHARE * level:
        return p_value / _FIRST_SHARE
    return min(
        _copies_p_value(scores, moments, both_ends, level, generator) / (1 - _FIRST_SHARE), 1.0
    )


def _eigenpair(
    scores: PseudoLikelihood,
    both_ends: bool,
    tolerance: float,
    generator: np.random.Generator,
    ignored: FloatArray | None = None,
) -> tuple[float, FloatArray]:
    """The extreme one, among vectors that are orthogonal to the rows of `ignored`."""
    times, start = scores.product(), generator.standard_normal(scores.n)
    if ignored is None:
        return top_eigenpair(times, start, tolerance, both_ends)
    basis = _orthonormal(ignored)

    def restricted(x: FloatArray) -> FloatArray:
        image = times(x - (basis @ x) @ basis)
        return image - (basis @ image) @ basis

    return top_eigenpair(restricted, start, tolerance, both_ends)


def _orthonormal(rows: FloatArray) -> FloatArray:
    values, vectors = np.linalg.eigh(rows @ rows.T)
    kept = values > 1e-12 * values[-1]
    return (vectors[:, kept] / np.sqrt(values[kept])).T @ rows


def _null_vectors(scores: PseudoLikelihood, lottery: Lottery | None = None) -> FloatArray:
    """The null's vectors; and, if it has one for rows, the row sums of the lottery's pairs."""
    rows = [np.ones(scores.n), *scores.null.vectors]
    if len(rows) > 1 and lottery:
        rows.append(scores.scores(1.0, lottery).row_sums())
    return np.array([row / (np.linalg.norm(row) or 1.0) for row in rows])


def _held_out_p_value(
    scores: PseudoLikelihood, both_ends: bool, generator: np.random.Generator
) -> float:
    """With v from the other pairs, sum score_ij v_i v_j over these is a sum of independent terms.

    v is orthogonal to the null's vectors, so that neither the null nor its error adds to the sum.
    """
    seed = int(generator.integers(2**63))
    training, held = (seed, _HELD_OUT, 1.0, 1.0), (seed, 0.0, _HELD_OUT, _HELD_OUT)

    variances = scores.scores(1.0, training).moments().squares
    weights = (variances + variances.mean() + 1e-30) ** -0.5
    value, v = _eigenpair(
        scores.scores(weights, training),
        both_ends,
        2e-3,
        generator,
        weights * _null_vectors(scores, training),
    )
    # No few rows may carry the sum.
    v = np.tanh(weights * v / (3 * np.mean(np.abs(weights * v))))
    basis = _orthonormal(_null_vectors(scores, held))
    terms = scores.scores(v - (basis @ v) @ basis, held)
    spread = math.sqrt(terms.moments().squares.sum() / 2)
    total = math.copysign(1.0, value if both_ends else 1.0) * terms.row_sums().sum() / 2
    return NormalDist().cdf(-total / spread) if spread else 1.0


def _copies_p_value(
    scores: PseudoLikelihood,
    moments: Moments,
    both_ends: bool,
    level: float,
    generator: np.random.Generator,
) -> float:
    """Besag and Clifford's sequential Monte Carlo test. A copy keeps the size of each entry."""
    variances = moments.squares
    # Evening out the rows keeps a few heavy ones from hiding the structure.
    weights = (variances + 0.2 * np.median(variances[variances > 0])) ** -0.5
    # An outlier drags a fitted mean or row effect away from all other entries, which would pass
    # for structure. That error lies along the weights.
    ignored = weights[None] if moments.largest > 1 else None
    if scores.storage.implicit:  # a table of it leaves out the null, which lies along these
        ignored = weights * _null_vectors(scores)
    # A sparse graph's triangles all raise its top eigenvalue, but in a copy only half of them do.
    skewed = abs(moments.cubes.mean()) * math.sqrt(scores.n) > 1

    def top(lottery: Lottery | None, ends: bool) -> float:
        value = _eigenpair(scores.scores(weights, lottery), ends, 1e-3, generator, ignored)[0]
        return abs(value) if ends else value

    observed, most, exceedances = (
        top(None, both_ends),
        math.ceil(2 / (level * (1 - _FIRST_SHARE))) - 1,
        0,
    )
    with Progress("Testing for structure") as progress:
        for count in range(1, most + 1):
            signs = (int(generator.integers(2**63)), 0.0, 0.5, 1.0)
            exceedances += top(signs, both_ends or skewed) >= observed - 1e-4 * abs(observed)
            if exceedances == _ENOUGH_EXCEEDANCES:
                return exceedances / count
            progress(count / most)
    return (exceedances + 1) / (most + 1)


def _tail(deviations: float) -> float:
    from scipy.special import gammaincc

    shape = (2 / _SKEWNESS) ** 2
    return float(gammaincc(shape, max(shape + math.sqrt(shape) * deviations, 0.0)))
