"""The factors of new rows, from a fitted table's columns and its rows' prior."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pmle._arguments import FloatArray
from pmle.data.matrix import Labels, positions
from pmle.data.table import as_table
from pmle.factorizing.entries import Places
from pmle.factorizing.linear import LinearFit
from pmle.factorizing.losses import Clip
from pmle.factorizing.posterior import Posterior, RowPrior
from pmle.factorizing.scales import Spread, sampling_variance

_ROUNDS = 12
_BLOCK_ENTRIES = 1 << 16


@dataclass(frozen=True, eq=False)
class Projection:
    """The rounds of `LinearFit`, for each row on its own, with the columns held fixed."""

    kept: Places
    means: FloatArray
    gains: FloatArray  #: of the columns
    loadings: FloatArray  #: the columns' factors in the working table
    reach: FloatArray  #: a bound on each column's signal there, among the fitted rows
    counts: bool
    clip: Clip
    offset: float
    spread: Spread
    prior: RowPrior

    @classmethod
    def of(cls, fit: LinearFit, found: Posterior) -> Self:
        return cls(
            kept=fit.entries.kept[1],
            means=fit.means * fit.sizes[1],
            gains=fit.gains[1] / fit.sizes[1],
            loadings=found.factors[1],
            reach=np.abs(found.factors[0] / fit.gains[0]).max(axis=1) @ np.abs(found.factors[1]),
            counts=fit.loss == "poisson",
            clip=fit.clip,
            offset=fit.offset,
            spread=fit.spread,
            prior=found.prior,
        )

    def estimate(self, block: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The rows' factors in the working table, their observations and their precisions."""
        seen, basis, clip = ~np.isnan(block), self.prior.basis, self.clip
        counts = np.maximum(seen.sum(axis=1), 1)
        shares = np.maximum(seen @ np.mean(basis**2, axis=0), 1e-6)
        sizes = np.ones(len(block))
        if self.counts:
            sizes = np.maximum(
                np.nansum(block, axis=1) / np.maximum(seen @ self.means, 1e-300), 1e-6
            )
        centred = np.where(seen, block / sizes[:, None] - self.means, 0) * self.gains
        errors = sampling_variance(counts - len(basis)) / clip.response**2
        logs, factors = np.full(len(block), self.spread.mean), np.zeros((len(block), len(basis)))

        # With few entries a full step overshoots, by up to the top eigenvalue of their Gram matrix.
        steps = 1 / (1 + np.sqrt(len(basis) * (1 - seen.mean(axis=1)) / counts))[:, None] ** 2

        def scores_of(residuals: FloatArray, bound: Any) -> tuple[FloatArray, FloatArray]:
            scales = np.sqrt(sizes) * np.exp(-logs / 2)
            return np.clip(residuals * scales[:, None] - self.offset, -bound, bound) * seen, scales

        for done in range(_ROUNDS):
            residuals = centred - factors @ self.loadings
            if done:  # before that, the residuals are mostly signal
                squares = np.sum(scores_of(residuals, clip.bound)[0] ** 2, axis=1)
                variances = squares / np.maximum(counts - len(basis), 1)
                logs = self.spread.shrunk(logs + np.log(variances + 1e-30) / clip.response, errors)
            # The first round must let the signal through, but no entry far beyond it.
            signal = 0 if done else np.outer(np.sqrt(sizes) * np.exp(-logs / 2), self.reach)
            scores, scales = scores_of(residuals, clip.bound + signal)
            gains = scales * np.sqrt(shares) * clip.slope
            observed = (factors @ (self.loadings @ basis.T)).T * gains
            observed += basis @ scores.T / np.sqrt(shares) * (1 if done else clip.slope)
            precisions = self.prior.precision.of(gains, shares)
            new = self._denoised(observed, precisions) / gains
            factors += steps * (new.T - factors)
        return factors, observed, precisions

    def _denoised(self, observed: FloatArray, precisions: FloatArray) -> FloatArray:
        from pmle._native import search

        along, first = self.prior.axes @ observed, 0
        for mixture in self.prior.mixtures:
            part = slice(first, first := first + math.isqrt(len(mixture[2]) // len(mixture[0])))
            along[part] = search.row_posteriors(mixture, along[part], precisions)[0]
        return self.prior.out @ self.prior.axes.T @ along * np.sqrt(precisions)


def matched_blocks(rows: Any, labels: Labels, kept: Places) -> Iterator[FloatArray]:
    """New rows, a few at a time, in the columns at `kept` of a table with these column labels."""
    table = as_table(rows)
    if table.column_labels and not isinstance(labels, range) and table.column_labels != labels:
        places = positions([labels[j] for j in kept], table.column_labels, "the new rows")
    elif table.shape[1] == len(labels):
        places = kept
    else:
        raise ValueError(f"the new rows must have {len(labels)} columns, not {table.shape[1]}")
    step = max(_BLOCK_ENTRIES // table.shape[1], 1)
    for i in range(0, table.shape[0], step):
        block = table.dense(slice(i, i + step))[:, places]
        if np.isinf(block).any():
            raise ValueError("a new row holds an infinity; replace it by a finite value or NaN")
        yield block
