"""What `factorize` returns."""

from __future__ import annotations

import math
import os
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from pmle._arguments import FloatArray, one_of, whole_number
from pmle._progress import Progress
from pmle._text import listed, two_columns
from pmle.data.matrix import Labels
from pmle.data.table import DataTable
from pmle.factorizing.entries import SIDE_NAMES, SIDES, Pair, each_side
from pmle.factorizing.linear import LinearFit
from pmle.factorizing.losses import Loss
from pmle.factorizing.noise import Rest, Spectrum, spectrum
from pmle.factorizing.posterior import Posterior
from pmle.factorizing.projection import Projection, matched_blocks
from pmle.factorizing.rank import fit_rank

if TYPE_CHECKING:
    import pandas as pd

_LISTED = 10


@dataclass(frozen=True, eq=False, repr=False)
class Factorization:
    """X is about `means + rows @ columns.T`.

    For counts the factors are relative: X is about `outer(sizes, means) * (1 + rows @ columns.T)`.

    Attributes:
        rows: (n, rank). Posterior means of factors whose true values have a mean square of 1.
        columns: (p, rank). Posterior means of the loadings, in X's units.
        strengths: Each factor's signal-to-noise ratio, in falling order: theta, if X is
            theta u v' / sqrt(n) plus standard noise and u and v have a mean square of 1. It is 0
            for a factor that does not stand out from the noise.
        row_cosines, column_cosines: Each factor's expected cosine with the truth. They are NaN
            if there are objections, and otherwise 0 where the strength is. They do not count the
            rows and columns that were left out.
        objections: Each way in which the noise does not fit the model.
        means: (p,). NaN for an empty column.
        sizes: (n,). 1 unless the loss is "poisson".
        row_noise, column_noise: The noise in entry (i, j) of X has a deviation of about
            row_noise[i] * column_noise[j]; for heavy tails, that of its clipped score. NaN where
            left out.
        bulk_width: The variance of the residuals' eigenvalues, over that for independent noise.
            NaN if there are too few to tell.
        row_labels, column_labels: The names, or the numbers from 0.
        left_out_rows, left_out_columns: The labels of the empty and the constant ones. Their
            factors are 0.
        loss: "squares", "huber" or "poisson".
        rounds: Of message passing; 0 if the factors are the shrunk singular vectors.
        converged: Whether the noise's scales and the messages both settled.
    """

    rows: FloatArray
    columns: FloatArray
    strengths: FloatArray
    row_cosines: FloatArray
    column_cosines: FloatArray
    objections: tuple[str, ...]
    means: FloatArray
    sizes: FloatArray
    row_noise: FloatArray
    column_noise: FloatArray
    bulk_width: float
    row_labels: Labels
    column_labels: Labels
    left_out_rows: tuple[Hashable, ...]
    left_out_columns: tuple[Hashable, ...]
    loss: str
    rounds: int
    converged: bool
    _constants: Pair
    _symmetric: bool
    _projection: Projection
    _reported: Pair  #: `rows` is (the projection's factors - the first) @ the second
    _table: DataTable
    _settings: tuple[int, Loss, bool, float]  #: seed, loss, centre and level

    @property
    def rank(self) -> int:
        """The number of factors."""
        return len(self.strengths)

    def reconstruct(self) -> FloatArray:
        """The table without its noise, in X's own units, with the missing entries filled."""
        table = self.rows @ self.columns.T
        if self.loss == "poisson":
            table += 1
            table *= self.means
            table *= self.sizes[:, None]
        else:
            table += self.means
        for side in SIDES:
            constant = ~np.isnan(self._constants[side])
            table.swapaxes(0, side)[constant] = self._constants[side][constant, None]
        return (table + table.T) / 2 if self._symmetric else table

    def transform(self, new_rows: Any) -> FloatArray:
        """The factors of further rows with the same columns, under the prior that was learned.

        A frame's columns are matched by name. For the rows that were fitted, `rows` is better.
        """
        blocks = matched_blocks(new_rows, self.column_labels, self._projection.kept)
        if not self.rank:
            return np.empty((sum(map(len, blocks)), 0))
        factors = np.vstack([self._projection.estimate(block)[0] for block in blocks])
        return (factors - self._reported[0]) @ self._reported[1]

    def spectrum(self, count: int = 30, threads: int | None = None) -> Spectrum:
        """The largest singular values once the noise is evened out, beside those of pure noise.

        The table is read again, so it must not have changed.
        """
        seed, loss, centre, level = self._settings
        with Progress("Finding singular values") as progress:
            fit = LinearFit(self._table, seed, threads, loss, centre, progress)
            fit_rank(fit, level, self.rank)
            return spectrum(fit, whole_number("count", count, 1))

    def to_frame(self, side: Literal["rows", "columns"] = "rows") -> pd.DataFrame:
        """`rows` or `columns`, by label."""
        import pandas as pd

        labels, values = self._side(side)
        return pd.DataFrame(values, pd.Index(list(labels)), self._names())

    def to_csv(
        self, path: str | os.PathLike[str], side: Literal["rows", "columns"] = "rows"
    ) -> None:
        """Write `to_frame` whole or not at all. No label becomes a spreadsheet formula."""
        from pmle.data import write_csv

        labels, values = self._side(side)
        lines = ([label, *row.tolist()] for label, row in zip(labels, values, strict=True))
        write_csv(path, ["label", *self._names()], lines)

    def __repr__(self) -> str:
        found = str(self.rank) if self.rank else "0: no factor"
        entries = [
            ("Table", f"{len(self.rows):,} rows and {len(self.columns):,} columns"),
            ("Rank", found),
            ("Loss", self.loss),
        ]
        for name, labels in zip(
            SIDE_NAMES, (self.left_out_rows, self.left_out_columns), strict=True
        ):
            if labels:
                count = f"{len(labels)} empty or constant {name}{'s' * (len(labels) > 1)}"
                entries.append(("Left out", f"{count}: {listed(labels, _LISTED)}"))
        if not self.converged:
            entries.append(("Status", "not converged: these are the estimates of the last round"))
        for k, strength in enumerate(self.strengths):
            text = f"strength {strength:.3g}" if strength else "does not stand out from the noise"
            if strength and not self.objections:
                text += f"; expected cosine {self.row_cosines[k]:.3f} for the rows"
                text += f" and {self.column_cosines[k]:.3f} for the columns"
            entries.append((f"Factor {k + 1}", text))
        if self.objections:
            entries.append(("Accuracy", "not stated, since the noise does not fit the model"))
        return two_columns(entries + [("Objection", text) for text in self.objections])

    def _names(self) -> list[str]:
        return [f"factor {k + 1}" for k in range(self.rank)]

    def _side(self, side: str) -> tuple[Labels, FloatArray]:
        one_of("side", side, ("rows", "columns"))
        return (
            (self.row_labels, self.rows) if side == "rows" else (self.column_labels, self.columns)
        )


def assemble(fit: LinearFit, posterior: Posterior, rest: Rest, level: float) -> Factorization:
    """Return to X's units, order and sign the factors, and put back what was left out."""
    entries, table = fit.entries, fit.entries.table
    rows, columns = (posterior.factors[side] / fit.gains[side] for side in SIDES)
    shifts = rows.mean(axis=1) * fit.centre
    means = fit.means + shifts @ columns
    rows = rows - shifts[:, None]
    if fit.loss == "poisson":
        columns = columns / means
    cosines = each_side(lambda side: np.sqrt(1 - posterior.errors[side]))
    peaks = np.abs(posterior.factors[1]).argmax(axis=1)
    signs = np.copysign(1.0, posterior.factors[1][np.arange(len(peaks)), peaks])
    spreads = np.maximum(np.sqrt(np.mean(rows**2, axis=1)), 1e-300)
    units = signs * spreads / np.maximum(cosines[0], posterior.FAINTEST)
    order = posterior.order

    def whole(side: int, values: FloatArray, fill: Any) -> FloatArray:
        full = np.empty((table.shape[side], *values.shape[1:]))
        full[...] = fill
        full[entries.kept[side]] = values
        return full

    def left_out(side: int) -> tuple[Hashable, ...]:
        labels = table.labels(side)
        return tuple(labels[int(i)] for i in np.delete(np.arange(len(labels)), entries.kept[side]))

    trusted = (math.nan if rest.objections else 1.0) * (posterior.sizes[order] > 0)
    return Factorization(
        rows=whole(0, (rows.T / units)[:, order], 0.0),
        columns=whole(1, (columns.T * units)[:, order], 0.0),
        strengths=posterior.sizes[order] / math.sqrt(fit.freedom[1]),
        row_cosines=trusted * cosines[0][order],
        column_cosines=trusted * cosines[1][order],
        objections=rest.objections,
        means=whole(1, means * fit.sizes[1], entries.constants[1]),
        sizes=whole(0, fit.sizes[0], 1.0),
        row_noise=whole(0, fit.sizes[0] / fit.scales[0], np.nan),
        column_noise=whole(1, fit.sizes[1] / (fit.scales[1] * fit.clip.slope), np.nan),
        bulk_width=rest.width,
        row_labels=table.labels(0),
        column_labels=table.labels(1),
        left_out_rows=left_out(0),
        left_out_columns=left_out(1),
        loss="squares" if fit.loss == "huber" and fit.clip.bound == math.inf else fit.loss,
        rounds=posterior.rounds,
        converged=fit.settled and posterior.converged,
        _constants=entries.constants,
        _symmetric=entries.symmetric,
        _projection=Projection.of(fit, posterior),
        _reported=(shifts, np.diag(1 / units)[:, order]),
        _table=table,
        _settings=(fit.seed, fit.loss, fit.centre, level),
    )
