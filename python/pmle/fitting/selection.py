"""Choosing the model from the data, for whatever the caller has left open.

The values that the entries take say which family applies: a graph, a signed graph, distances, or
plain numbers. Within it, a richer model is taken if its likelihood pays for its parameters.
"""

import math
from dataclasses import replace

import numpy as np

from pmle._arguments import FloatArray
from pmle._eigen import top_eigenpair
from pmle.data import DataMatrix
from pmle.fitting.blocks import fit_blocks
from pmle.fitting.diagnostics.gram import gram_diagonal
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.fitting.robust import ROBUST_LOSSES, fit_robustly
from pmle.fitting.scale import EVIDENCE, fit_scale, row_evidence, standardised
from pmle.fitting.search import Maximum, Search
from pmle.spaces import one_modulus

_SAMPLE_PAIRS = 20_000
_LAPLACE_KURTOSIS = 6
_STUDENT_MEDIAN = 0.765  # of the size of t(3)


def fit_chosen(data: PseudoLikelihood, matrix: DataMatrix, search: Search) -> Maximum:
    """The fit for a loss that chooses its own scale."""
    asked, exact = search.settings, search.options.method == "exact"
    if asked.groups == "auto":
        search = search.using(groups="attract")
    blocks = matrix.mostly_zero and asked.scaled is None and asked.null in ("auto", "degree")
    if asked.scaled == "blocks" or (blocks and not _block_obstacle(matrix, search)):
        return _fit_graph(data, matrix, search)
    if blocks and exact and asked.null == "degree" and asked.alpha == "auto":
        # No proof covers the block model, but one covers modularity.
        search = search.using(alpha=None)
    if asked.null != "auto":
        return _fit_named(data, matrix, search)

    if matrix.mostly_zero and matrix.negative:
        return _fit_named(data, matrix, search.using(null=None, kind="a signed graph"))
    if matrix.mostly_zero:
        return _fit_named(data, matrix, search.using(row_null="degree", kind="a graph"))
    if asked.groups in ("auto", "repel") and _dissimilar(data, matrix):
        # Squared distances are inner products with row effects.
        squares = replace(data, storage=data.storage._replace(squared=True))
        search = search.using(null="rows", groups="repel", kind="distances (squared)")
        return _fit_named(squares, replace(matrix, peak=min(matrix.peak, 1e154) ** 2), search)
    if gram_diagonal(matrix) is not None:
        return _fit_named(
            data, matrix, search.using(kind="a correlation, covariance or Gram matrix")
        )
    found = _fit_named(data, matrix, search.using(kind="noisy entries"))
    if asked.scaled or exact or not _heavy_tailed(found):
        return found
    return _fit_named(data, matrix, search.using(scaled="huber", kind="entries with outliers"))


def _fit_named(data: PseudoLikelihood, matrix: DataMatrix, search: Search) -> Maximum:
    if search.settings.scaled in ROBUST_LOSSES:
        return fit_robustly(data, search)
    return fit_scale(data, matrix.peak, search.using(scaled="squares"))


def _block_obstacle(matrix: DataMatrix, search: Search) -> str | None:
    space, null, alpha, *_ = search.settings
    if matrix.negative or matrix.missing:
        return "a matrix with no negative or missing entry"
    if not (one_modulus(space) and space.low < 0):
        return "the space {-1, 1}"
    if null not in ("auto", "mean", "degree"):
        return 'the null "auto", "mean" or "degree"'
    if alpha != "auto" or search.options.method == "exact":
        return "the default alpha and method"
    return None


def _fit_graph(data: PseudoLikelihood, matrix: DataMatrix, search: Search) -> Maximum:
    if obstacle := _block_obstacle(matrix, search):
        raise ValueError(f'loss="blocks" needs {obstacle}')
    residuals = standardised(data, matrix.peak, "mean")[0]
    if search.settings.null == "auto":
        uneven = row_evidence(residuals) > EVIDENCE
        search = search.using(null="degree" if uneven else "mean", kind="a graph")
    return fit_blocks(residuals, search.using(scaled="blocks"))


def _dissimilar(data: PseudoLikelihood, matrix: DataMatrix) -> bool:
    """Whether the entries could be distances, and once centred, their leading eigenvalue is < 0."""
    if matrix.negative or matrix.loops:
        return False
    n, times = data.n, standardised(data, matrix.peak, "mean")[0].product()
    unit = math.sqrt(2 * data.pairs / n)

    def centred(x: FloatArray) -> FloatArray:
        image = times(x - x.mean()) / unit
        return image - image.mean()

    start = np.random.default_rng(0).standard_normal(n)
    return top_eigenpair(centred, start, 1e-2, both_ends=True)[0] < -2.1 * (1 - 1 / n) ** 2


def _heavy_tailed(found: Maximum) -> bool:
    """Whether the residuals are likelier under Student's t(3) than under a normal law."""
    target, x = found.target, found.x
    spread = math.sqrt(max(1 - 2 * found.value / target.pairs, 0.0))
    if found.kurtosis <= _LAPLACE_KURTOSIS or spread < 1e-6:
        return False
    rows, columns, y, counts = target.run(lambda passes: passes.sample(_SAMPLE_PAIRS))
    scores = target.derivative(1, y, x[rows] * x[columns] / math.sqrt(target.n))
    residuals = (scores - target.null.at(rows, columns)) / math.sqrt(target.loss.fisher_information)
    sizes = np.abs(residuals - np.median(residuals))
    width = float(np.median(sizes)) / _STUDENT_MEDIAN or 1e-3 * spread
    logs = -2 * np.log1p((sizes / width) ** 2 / 3) - math.log(width * math.pi * math.sqrt(3) / 2)
    return bool(
        np.average(logs, weights=counts) > -math.log(spread * math.sqrt(2 * math.pi * math.e))
    )
