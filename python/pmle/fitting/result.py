"""What `fit` returns."""

from __future__ import annotations

import math
import numbers
import os
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray, Seed, checked_seed, thread_count
from pmle._text import counted, listed, look_alikes, two_columns
from pmle.data import DataMatrix
from pmle.data.convert import aligned_vector, in_row_order
from pmle.data.matrix import Labels
from pmle.estimation import Status
from pmle.fitting.checks import Check, run_checks
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.fitting.settings import NULL_NAMES, SCALED_LOSSES, Settings
from pmle.models import Model
from pmle.spaces import Finite, Space

if TYPE_CHECKING:
    import pandas as pd

_LISTED_ROWS = 5
_STATUS = {
    "optimal": "proven optimal",
    "heuristic": "best found, not proven optimal",
    "time_limit": "best found before the time limit",
}


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """The best estimate found. It is proven to be the maximum only if `status` is "optimal".

    Attributes:
        x: The estimate, in the order of the matrix's rows; it has no meaning where `undetermined`.
        value: (objective at x - objective at 0) / N, less any penalty at x.
        status: "optimal" if proven, "heuristic" if the search spent its effort, or "time_limit".
        bound: No x has a larger value; None unless asked for or proven.
        margins: For each row, what the objective loses if it alone takes its next best value.
        undetermined: True for the rows of which the data say nothing.
        agreement: The mean |cosine| between x and the ends of the random restarts.
        restarts: The number of those restarts.
        settings: The estimator as it was fitted: its `space`, `null`, `alpha`, `size`, `groups`,
            `penalty`, and the `kind` of data that it was chosen for.
        loss: What was maximised, with any scale that was chosen; None for blocks.
        centre: What a robust fit took off Y before it applied `loss`.
        affinities: Of a block model: edges over those expected, for +1 and -1.
        components: Each row's component of the observed pairs, where 0 is the largest; None if
            there is only one.
        outliers: For a robust loss, the farthest few entries, each with its two rows.
        matrix: The data, with the counts of `missing` pairs, `duplicates` and `loops`.
    """

    x: FloatArray
    value: float
    status: Status
    bound: float | None
    margins: FloatArray
    undetermined: NDArray[np.bool_]
    agreement: float
    restarts: int
    settings: Settings
    loss: Model | None
    centre: float
    affinities: FloatArray | None
    components: NDArray[np.intp] | None
    outliers: tuple[tuple[Hashable, Hashable, float], ...]
    matrix: DataMatrix
    _target: PseudoLikelihood

    @property
    def labels(self) -> Labels:
        """The rows' names, or their numbers from 0."""
        return tuple(self.matrix.labels or range(len(self.x)))

    def groups(self) -> dict[float, list[Any]]:
        """The labels of the rows at each value of x, highest first, without undetermined rows."""
        groups: dict[float, list[Any]] = {}
        for label, value in zip(self.labels, self._estimates().tolist(), strict=True):
            if not math.isnan(value):
                groups.setdefault(value, []).append(label)
        return dict(sorted(groups.items(), reverse=True))

    def to_series(self) -> pd.Series[float]:
        """x by label, with NaN at undetermined rows."""
        return self.to_frame()["estimate"]

    def to_frame(self) -> pd.DataFrame:
        """Each row's estimate and margin, and whether it is undetermined."""
        import pandas as pd

        return pd.DataFrame(self._columns(), index=pd.Index(list(self.labels)))

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write `to_frame` whole or not at all. No label becomes a spreadsheet formula."""
        from pmle.data.output import write_columns

        write_columns(path, self.labels, self._columns())

    def cosine(self, truth: Any) -> float:
        """|cosine| between x and `truth`; not a number if either is 0."""
        x, known = self._beside(truth)
        return float(cosines(x[None], known)[0])

    def errors(self, truth: Any) -> int:
        """The number of rows that differ from `truth`, up to a change of sign.

        `truth` is a vector, or a Series or mapping by label. Rows where it is missing are not
        scored, and undetermined rows count as errors. On a space of two points it may hold any
        two class names. On an interval, signs are compared.
        """
        x, known = self._beside(truth)
        if not isinstance(self.settings.space, Finite):
            x, known = np.sign(x), np.sign(known)
        wrong = [~np.isclose(x, sign * known, rtol=1e-9, atol=0) for sign in (1, -1)]
        return int(min(rows.sum() for rows in wrong))

    def check(
        self,
        *,
        level: float = 0.01,
        coverage: float = 0.95,
        seed: Seed = 0,
        threads: int | None = None,
    ) -> Check:
        """Whether there is structure, how many rows may be misplaced, and what the theory expects.

        `level` is the false-alarm rate of the test for structure, and `coverage` that of the
        cosine's interval. The matrix is read again, so it must not have changed since the fit.
        """
        target, seed = replace(self._target, threads=thread_count(threads)), checked_seed(seed)
        return run_checks(
            target, self.matrix, self.x, self.undetermined, self.settings, level, coverage, seed
        )

    def summary(self, names: int = 8) -> str:
        """The fit in words. At most `names` rows of each group are listed."""
        settings, matrix, name = self.settings, self.matrix, self.matrix.name
        loss = (
            f"{SCALED_LOSSES[settings.scaled]}, scale from the data"
            if settings.scaled
            else repr(self.loss)
        )
        repels = (self._target.loss.location_snr or 0.0) < 0 or settings.groups == "repel"
        entries = [
            ("Data", f"{matrix.n} rows; {matrix.missing} missing pairs; {matrix.duplicates} "
             f"duplicate edges added up; {matrix.loops} loops (diagonal) ignored"),
            ("Fit", f"{loss}; space {settings.space}; null {settings.null or 'none'}"
             + ("; the groups repel" if repels else "") + ("; penalised" * bool(settings.penalty))),
            ("Value", f"{self.value:.6g} per row ({_STATUS[self.status]})"),
        ]  # fmt: skip
        if settings.kind:
            rows = f", with {NULL_NAMES[settings.null]}" if settings.null else ""
            override = "to override, name the loss, the null or the groups"
            entries.insert(1, ("Model", f"chosen for {settings.kind}{rows}; {override}"))
        if self.outliers:
            far = [f"{entry:.6g} at ({first}, {second})" for first, second, entry in self.outliers]
            entries.append(("Outliers", f"the farthest: {listed(far, len(far))}"))
        if self.bound is not None and self.status != "optimal":
            entries.append(("Bound", f"no estimate has a value above {self.bound:.6g}"))
        if not math.isnan(self.agreement):
            entries.append(
                ("Agreement", f"{self.agreement:.3f} (mean cosine of {self.restarts} restarts)")
            )
        known = np.flatnonzero(~self.undetermined)

        def least(keys: FloatArray, shown: FloatArray) -> str:
            rows = known[np.argsort(keys[known], kind="stable")[:_LISTED_ROWS]]
            return listed([f"{name(row)} ({shown[row]:.3g})" for row in rows], _LISTED_ROWS)

        if isinstance(settings.space, Finite):
            for value in np.unique(self.x[known])[::-1]:
                members = counted(known[self.x[known] == value], name, names)
                entries.append((f"Group {value:+g}" if value else "Group 0", members))
            entries.append(("Low margins", least(self.margins, self.margins)))
        else:
            entries += [("Highest", least(-self.x, self.x)), ("Lowest", least(self.x, self.x))]
        if self.undetermined.any():
            entries.append(
                ("Undetermined", counted(np.flatnonzero(self.undetermined), name, names))
            )
        if self.components is not None:
            count = np.count_nonzero(np.bincount(self.components) > 1)
            note = "whose relative signs are unknown; all but the largest count as undetermined"
            entries.append(("Components", f"the observed pairs form {count} components, {note}"))
        if alike := look_alikes(matrix.labels or ()):
            entries.append(("Similar names", f"kept as separate rows: {listed(alike, names)}"))
        return two_columns(entries)

    def __repr__(self) -> str:
        return self.summary()

    def _estimates(self) -> FloatArray:
        return np.where(self.undetermined, np.nan, self.x)

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {
            "estimate": self._estimates(),
            "margin": self.margins,
            "undetermined": self.undetermined,
        }

    def _beside(self, truth: Any) -> tuple[FloatArray, FloatArray]:
        """The estimates and the truth, at the rows where the truth is known."""
        n, space = len(self.x), self.settings.space
        truth = np.asarray(in_row_order("the truth", truth, n, self.matrix.labels))
        if truth.dtype.kind not in "biuf":
            truth = _numbered(truth.ravel(), space)
        known = aligned_vector("the truth", truth, n, None)
        x, known = self._estimates()[~np.isnan(known)], known[~np.isnan(known)]
        return x, _as_points(known, x, space)


def _numbered(truth: NDArray[Any], space: Space) -> FloatArray:
    """Numbers as they are; names as two numbers outside the space. Missing values are NaN."""
    import pandas as pd

    codes, names = pd.factorize(truth)
    if all(isinstance(name, numbers.Real) for name in names):
        return np.r_[names.astype(np.float64), np.nan][codes]
    if len(names) != 2 or not isinstance(space, Finite) or len(space.values) != 2:
        raise ValueError(
            f"the truth has {len(names)} class names; names are scored only if there are two, on "
            "a space of two points. Give numbers, or None for rows that are not to be scored"
        )
    return (abs(space.high) + 1) * np.array([2, 3, np.nan])[codes]


def _as_points(truth: FloatArray, x: FloatArray, space: Space) -> FloatArray:
    """Two classes with other names become the space's two points, matched as best they can be."""
    classes = np.unique(truth)
    if not isinstance(space, Finite) or len(space.values) != 2 or len(classes) != 2:
        return truth
    if np.isin(classes, space.values).all():
        return truth
    namings = [np.where(truth == first, space.low, space.high) for first in classes]
    return max(namings, key=lambda naming: np.count_nonzero(naming == x))


def cosines(rows: FloatArray, vector: FloatArray) -> FloatArray:
    """|cosine| of each row with the vector, where NaN counts as 0."""
    rows = np.where(np.isnan(rows), 0.0, rows)
    with np.errstate(invalid="ignore"):
        values = np.abs(rows @ vector) / np.linalg.norm(rows, axis=1) / np.linalg.norm(vector)
    return np.minimum(values, 1.0)
