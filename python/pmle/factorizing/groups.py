"""Groups among the rows of a table, for `cluster`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pmle._arguments import FloatArray, thread_count, whole_number
from pmle._progress import Progress
from pmle.data.matrix import Labels
from pmle.data.table import as_table
from pmle.factorizing.linear import LinearFit
from pmle.factorizing.noise import MOST_CHOSEN_RANK, choose_rank, describe_rest
from pmle.factorizing.posterior import estimate
from pmle.factorizing.result import Factorization, assemble

MOST_GROUPS = 200

_LEVEL = 0.05  # a factor too many costs little here, and fewer copies of the noise save time
_CLEAR_COSINE = 0.5  # of a factor beyond the k - 1, without which it would only add noise
_RANK_FOR_ANY_K = 15
_MOST_CHOSEN_GROUPS = 30
_PATIENCE = 2
#: With no more columns than this, factors cannot part signal from noise, and all columns are used.
_FEW_COLUMNS = 12
_RESOLUTION = 30.0  # a column's deviation, over the least that a group is given


@dataclass(frozen=True, eq=False)
class RowGroups:
    """A mixture with one component for each group, fitted to the rows' noisy factors.

    Attributes:
        probabilities: (n, k), with the largest group first. NaN in rows that were left out.
        labels: The rows' names, or their numbers from 0.
        evidence: The information criterion over that of one group; 0 if there is no factor.
        converged: Whether the factors and the mixture both settled.
        expected_error: The share of the other rows that is expected to be misplaced, or None if
            there are objections.
        objections: Why the probabilities cannot be trusted.
        factorization: The factors on which the groups rest.
    """

    probabilities: FloatArray
    labels: Labels
    evidence: float
    converged: bool
    expected_error: float | None
    objections: tuple[str, ...]
    factorization: Factorization

    @property
    def k(self) -> int:
        return self.probabilities.shape[1]


def group_rows(
    X: Any, k: int | None = None, *, seed: int = 0, threads: int | None = None
) -> RowGroups:
    """Split the rows into k groups. By default the information criterion chooses k."""
    from pmle._native import search

    k = None if k is None else whole_number("k", k, 1, MOST_GROUPS)
    with Progress("Grouping the rows") as progress:
        table = as_table(X)
        few = table.shape[1] <= max(_FEW_COLUMNS, k or 0)
        fit = LinearFit(table, seed, threads, "squares" if few else "auto", True, progress)
        n = fit.entries.shape[0]
        if k is not None and k > n:
            raise ValueError(f"k must be at most {n}, the number of rows that vary, not {k}")
        # The means of k groups span k - 1 dimensions, but other factors may be stronger.
        choose_rank(fit, _LEVEL, min(_RANK_FOR_ANY_K if k is None else k + 1, MOST_CHOSEN_RANK))
        structure = few or fit.rank > 0
        clear = int(np.count_nonzero(fit.spikes.cosines(0) > _CLEAR_COSINE))
        if (rank := max(min(fit.rank, (k or fit.rank + 1) - 1), clear, 1)) != fit.rank:
            fit.settle(rank)
        rest = describe_rest(fit)
        posterior = estimate(fit)
        factors = assemble(fit, posterior, rest)
        precisions = posterior.prior.precision.of(fit.gains[0], fit.shares[0])
        rows = (_all_columns(fit), np.ones(n)) if few else (posterior.observations, precisions)

        def mixture(count: int) -> tuple[FloatArray, float, bool]:
            progress(0.9)
            return search.find_groups(*rows, count, seed, thread_count(threads))

        fits = [mixture(1)] if k is None else [mixture(1), mixture(k)]
        best = len(fits) - 1
        while (
            k is None
            and structure
            and len(fits) < min(best + 1 + _PATIENCE, _MOST_CHOSEN_GROUPS, n)
        ):
            fits.append(mixture(len(fits) + 1))
            best = int(np.argmax([score for _, score, _ in fits]))
    shares, score, converged = fits[best]

    objections = () if few else factors.objections
    evidence = score - fits[0][1] if structure else 0.0
    if (k or 1) > 1 and evidence <= 0:
        objections += (f"The rows show no sign of {k} groups: one group explains them as well.",)
    probabilities = np.full((len(factors.rows), k or len(shares)), np.nan)
    probabilities[fit.entries.kept[0]] = 0.0
    probabilities[fit.entries.kept[0], : len(shares)] = shares[np.argsort(-shares.sum(axis=1))].T
    error = None if objections else float(1 - shares.max(axis=0).mean())
    settled = converged and (few or factors.converged)
    return RowGroups(
        probabilities, factors.row_labels, evidence, settled, error, objections, factors
    )


def _all_columns(fit: LinearFit) -> FloatArray:
    """Standardised, with the missing entries filled by the fit."""
    residuals = fit.noise.times(0, np.eye(fit.entries.shape[1])) * np.outer(*fit.shares[::-1])
    columns = residuals / np.outer(*fit.gains[::-1]) + fit.signal[1].T @ fit.signal[0]
    columns -= columns.mean(axis=1, keepdims=True)
    return _RESOLUTION * columns / columns.std(axis=1, keepdims=True)
