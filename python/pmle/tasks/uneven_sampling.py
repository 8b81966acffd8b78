"""Drawing the matrix of a task, whose rows may differ."""

import math
from typing import Any

import numpy as np

from pmle._arguments import FloatArray, Seed, checked_seed
from pmle.data.edges import matrix_from_edges
from pmle.models import Model, Poisson
from pmle.tasks.layout import Layout
from pmle.tasks.sampling import draw_matrix, draw_sparse, planted_vector, proposed_pairs, stream

_BAND_ROWS = 256


def sample_rows(
    model: Model, layout: Layout, seed: Seed, stratified: bool, sparse: bool, threads: int | None
) -> tuple[Any, FloatArray]:
    """A matrix, and the vector planted in it."""
    n, scales, seed = layout.index.size, layout.scales, checked_seed(seed)
    generator, counts = np.random.default_rng(stream(seed, 0)), np.bincount(layout.index)
    blocks = [
        (row, int(count)) for row, count in zip(layout.classes, counts, strict=False) if count
    ]
    planted = np.concatenate(
        [planted_vector(row.signal, count, generator, stratified) for row, count in blocks]
    )
    if scales is None:  # the information has the factor f2^2 / f1, and the loss does the rest
        gains = np.array(
            [row.factors[1] / math.sqrt(row.factors[0] or 1) for row in layout.classes]
        )
        seen = planted * gains[layout.index]
        return (
            draw_sparse(model, seen, seed) if sparse else draw_matrix(model, seen, seed, threads)
        ), planted
    if layout.kind == "degrees":
        return _poisson_counts(model, scales, planted, sparse, generator), planted
    if sparse:
        raise ValueError(f"sparse=True suits uneven degrees, but not uneven {layout.kind}")
    missing = layout.kind == "missingness"
    matrix = draw_matrix(model, planted if missing else planted / scales, seed, threads)
    for top in range(0, n, _BAND_ROWS):
        band = slice(top, top + _BAND_ROWS)
        products = np.outer(scales[band], scales)
        if missing:
            rows, columns = np.nonzero(
                np.tril(generator.random(products.shape) >= products, top - 1)
            )
            matrix[rows + top, columns] = matrix[columns, rows + top] = np.nan
        else:
            matrix[band] *= products
    return matrix, planted


def _poisson_counts(
    model: Model,
    theta: FloatArray,
    planted: FloatArray,
    sparse: bool,
    generator: np.random.Generator,
) -> Any:
    """Poisson counts of mean theta_i theta_j (rate + snr w_ij)."""
    if not isinstance(model, Poisson):
        raise ValueError(f"uneven degrees multiply the mean of a Poisson model, not of {model!r}")
    n, ends = planted.size, np.array([planted.min(), planted.max()])
    extremes = np.outer(ends, ends).ravel() / math.sqrt(n)
    model.sample(extremes, generator)  # it refuses a w at which the mean is negative

    def rates(first: FloatArray, second: FloatArray) -> FloatArray:
        return model.rate + model.snr / math.sqrt(n) * first * second

    if not sparse:
        upper = np.zeros((n, n))
        for i in range(1, n):
            upper[i, :i] = upper[:i, i] = generator.poisson(
                theta[i] * theta[:i] * rates(planted[i], planted[:i])
            )
        return upper
    # By thinning: pairs are proposed at the highest rate, and kept in proportion to their own.
    highest = model.rate + float((model.snr * extremes).max())
    first, second = proposed_pairs(theta, highest, generator)
    kept = (first != second) & (
        highest * generator.random(first.size) < rates(planted[first], planted[second])
    )
    first, second = first[kept], second[kept]
    return matrix_from_edges(n, first, second, np.ones(first.size), directed=False).values
