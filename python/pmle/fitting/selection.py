"""Choosing the model from the data, for whatever the caller has left open.

The values that the entries take say which family applies: a graph, a signed graph, distances, or
plain numbers. Within it, a richer model is taken if its likelihood pays for its parameters.
"""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from pmle._arguments import FloatArray, floats
from pmle._eigen import top_eigenpair
from pmle.data import DataMatrix
from pmle.fitting.blocks import block_obstacle, fit_blocks
from pmle.fitting.diagnostics.gram import gram_diagonal
from pmle.fitting.likelihood import SAMPLE_PAIRS, PseudoLikelihood
from pmle.fitting.robust import ROBUST_LOSSES, capped, fit_robustly
from pmle.fitting.scale import NoInformation, fit_scale, standardised
from pmle.fitting.search import Maximum, Search

GRAM, DISTANCES = "a correlation, covariance or Gram matrix", "distances (squared)"

_LAPLACE_KURTOSIS = 6
_STUDENT_MEDIAN = 0.765  # of the size of t(3)
_ROUND_OFF = 1e-6  # of the largest entry


def fit_chosen(data: PseudoLikelihood, matrix: DataMatrix, search: Search) -> Maximum:
    """The fit for a loss that chooses its own scale."""
    asked = search.settings
    signed = matrix.least < -_ROUND_OFF * matrix.peak
    if asked.groups == "auto":
        search = search.using(groups="attract")
    if asked.scaled == "blocks":
        if obstacle := "entries of one sign" if signed else block_obstacle(matrix, search):
            raise ValueError(f'loss="blocks" needs {obstacle}')
        return fit_blocks(data, matrix, search)
    if matrix.mostly_zero and asked.null in ("auto", "degree"):
        return _fit_graph(data, matrix, search, signed)
    if asked.null != "auto":
        return _fit_named(data, matrix.peak, search)

    if asked.groups in ("auto", "repel") and not signed and _dissimilar(data, matrix):
        with suppress(NoInformation):  # too few rows to tell groups from row effects
            return _fit_distances(data, matrix, search.using(null="rows", groups="repel"))
    search = search if signed else replace(search, row_nulls=("rows", "degree"))
    if gram_diagonal(matrix) is not None:
        return _fit_named(data, matrix.peak, search.using(kind=GRAM))
    found = _fit_named(data, matrix.peak, search.using(kind="noisy entries"))
    # Uneven degrees make tails of their own, which are no outliers.
    if found.settings.null == "degree" or not _heavy_tailed(found, search):
        return found
    return fit_robustly(data, search.using(scaled="huber", kind="entries with outliers"))


def _fit_named(data: PseudoLikelihood, peak: float, search: Search) -> Maximum:
    if search.settings.scaled in ROBUST_LOSSES:
        return fit_robustly(data, search)
    return fit_scale(data, peak, search.using(scaled="squares"))


def _fit_graph(data: PseudoLikelihood, matrix: DataMatrix, search: Search, signed: bool) -> Maximum:
    asked = search.settings
    blocks = asked.scaled is None and not block_obstacle(matrix, search)
    if signed and asked.null == "auto":
        found = _fit_named(data, matrix.peak, search.using(null=None, kind="a signed graph"))
        if not blocks or _signs_matter(data, found.x):
            return found
        return fit_blocks(data, matrix, search.using(kind="a graph whose signs show no groups"))
    if asked.null == "auto":
        search = replace(search, row_nulls=("degree",)).using(kind="a graph")
    if blocks and not signed:
        return fit_blocks(data, matrix, search)
    if search.options.method == "exact" and (asked.null, asked.alpha) == ("degree", "auto"):
        # No proof covers the block model, but one does modularity.
        search = search.using(alpha=None)
    return _fit_named(data, matrix.peak, search)


def _signs_matter(data: PseudoLikelihood, x: FloatArray) -> bool:
    """Whether negative edges are common, or x frustrates clearly fewer than one group does."""
    rows, columns, y, _ = data.run(lambda passes: passes.sample(10 * SAMPLE_PAIRS))
    negative, frustrated = np.count_nonzero(y < 0), np.count_nonzero(y * x[rows] * x[columns] < 0)
    return bool(negative > 0.4 * np.count_nonzero(y) or frustrated < 0.9 * negative)


def _dissimilar(data: PseudoLikelihood, matrix: DataMatrix) -> bool:
    """Whether the diagonal is 0 and, once centred, the leading eigenvalue is < 0 and not noise."""
    if (np.abs(floats(matrix.values.diagonal())) > _ROUND_OFF * matrix.peak).any():
        return False
    n, times = data.n, standardised(*capped(data, matrix), "mean")[0].product()
    unit = math.sqrt(2 * data.pairs / n)

    def centred(x: FloatArray) -> FloatArray:
        image = times(x - x.mean()) / unit
        return image - image.mean()

    start = np.random.default_rng(0).standard_normal(n)
    return top_eigenpair(centred, start, 1e-2, both_ends=True)[0] < -2.1 * (1 - 1 / n) ** 2


def _fit_distances(data: PseudoLikelihood, matrix: DataMatrix, search: Search) -> Maximum:
    """Squared distances are inner products with row effects. But squares would swell an outlier."""
    if search.settings.scaled is None and capped(data, matrix)[0] is not data:
        found = _fit_named(data, matrix.peak, search.using(kind="distances"))
        if _heavy_tailed(found, search):
            return fit_robustly(data, search.using(scaled="huber", kind="distances with outliers"))
    squares = replace(data, storage=data.storage._replace(squared=True))
    return _fit_named(squares, min(matrix.peak, 1e154) ** 2, search.using(kind=DISTANCES))


def _heavy_tailed(found: Maximum, search: Search) -> bool:
    """Whether the loss is open, and Student's t(3) fits the residuals better than a normal law."""
    target, x = found.target, found.x
    if search.settings.scaled or search.options.method == "exact":
        return False
    spread = math.sqrt(max(1 - 2 * found.value / target.pairs, 0.0))
    if found.kurtosis <= _LAPLACE_KURTOSIS or spread < 1e-6:
        return False
    rows, columns, y, counts = target.run(lambda passes: passes.sample(SAMPLE_PAIRS))
    scores = target.derivative(1, y, x[rows] * x[columns] / math.sqrt(target.n))
    residuals = (scores - target.null.at(rows, columns)) / math.sqrt(target.loss.fisher_information)
    sizes = np.abs(residuals - np.median(residuals))
    width = float(np.median(sizes)) / _STUDENT_MEDIAN or 1e-3 * spread
    logs = -2 * np.log1p((sizes / width) ** 2 / 3) - math.log(width * math.pi * math.sqrt(3) / 2)
    normal = -math.log(spread * math.sqrt(2 * math.pi * math.e))
    return bool(np.average(logs, weights=counts) > normal)
