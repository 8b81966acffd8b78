"""What `cluster` returns, and its check."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pmle._arguments import FloatArray, Seed, checked_seed, thread_count
from pmle._text import counted, two_columns
from pmle.clustering.known import group_codes
from pmle.clustering.sources import Pairs, Source
from pmle.data.matrix import DataMatrix, Labels
from pmle.fitting.checks import checked_share, describe_structure
from pmle.inference.groups import Groups, Request, matched
from pmle.inference.resampling import describe_error, expected_error

if TYPE_CHECKING:
    import pandas as pd

_LISTED_GROUPS = 20


@dataclass(frozen=True, repr=False)
class ClusterCheck:
    """Whether a clustering's groups are real, and how many rows it may misplace.

    Attributes:
        structure: Whether `p_value` is at most `level`.
        p_value: Against a single group. It is exp(-evidence), which bounds it if the model is
            right, or that of `Fit.check` where this is needed and smaller.
        level: The false-alarm rate that was asked for.
        expected_error: The share of the rows expected to be misplaced, undetermined ones included,
            against the data's own strongest groups. None without structure.
        error_method: How that was estimated.
    """

    structure: bool
    p_value: float
    level: float
    expected_error: float | None = None
    error_method: str | None = None

    def __repr__(self) -> str:
        entries = [("Structure", describe_structure(self.p_value, self.level))]
        if self.expected_error is not None:
            entries.append(("Misplaced", describe_error(self.expected_error, self.error_method)))
        return two_columns(entries)


@dataclass(frozen=True, eq=False, repr=False)
class Clustering:
    """Groups of rows, under a fitted model. `check` says how far to trust them.

    Attributes:
        k: The number of groups.
        labels: Each row's likeliest group, from 0 to k - 1, or -1 if the data say nothing of it.
            Known groups come first, and then the largest.
        probabilities: (n, k), with NaN where the label is -1. They hold under the fitted model, and
            on real data they are too sure of themselves.
        affinities: (k, k). For a graph, the edges between two groups over those expected by chance.
            For a matrix, their mean score in deviations of an entry. Otherwise None.
        converged: Whether message passing settled. If not, this is where it stopped.
        rounds: How many it took; 0 for a table.
        evidence: The log-likelihood over that of one group, less the cost of the parameters.
        kind: What the data were taken for.
    """

    k: int
    labels: NDArray[np.intp]
    probabilities: FloatArray
    affinities: FloatArray | None
    converged: bool
    rounds: int
    evidence: float
    kind: str
    _source: Source
    _request: Request
    _classifier: Callable[[Any], FloatArray] | None

    @property
    def names(self) -> Labels:
        """The rows' names, or their numbers from 0."""
        return tuple(self._source.labels or range(len(self.labels)))

    @property
    def matrix(self) -> DataMatrix | None:
        """The graph or matrix, as it was read; None for a table."""
        return self._source.data if isinstance(self._source, Pairs) else None

    @property
    def sizes(self) -> NDArray[np.intp]:
        """The number of rows in each group."""
        return np.bincount(self.labels + 1, minlength=self.k + 1)[1:]

    def groups(self) -> dict[int, list[Hashable]]:
        """The names of the rows in each group."""
        members: dict[int, list[Hashable]] = {group: [] for group in range(-1, self.k)}
        for name, group in zip(self.names, self.labels.tolist(), strict=True):
            members[group].append(name)
        del members[-1]
        return members

    def classify(self, new_rows: Any) -> FloatArray:
        """The (m, k) probabilities of further rows of a table; NaN for a row with no entry.

        A frame's columns are matched by name. For the fitted rows, `probabilities` is better.
        """
        if self._classifier is None or isinstance(self._source, Pairs):
            raise ValueError(f"classify is for a table, but the data were taken for {self.kind}")
        return self._classifier(new_rows)

    def to_frame(self) -> pd.DataFrame:
        """Each row's group, and its probability of each under the fitted model."""
        import pandas as pd

        return pd.DataFrame(self._columns(), index=pd.Index(list(self.names)))

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write `to_frame` whole or not at all. No name becomes a spreadsheet formula."""
        from pmle.data.output import write_columns

        write_columns(path, self.names, self._columns())

    def errors(self, truth: Any) -> int:
        """The number of misplaced rows, under the best one-to-one match of groups to classes.

        `truth` is a vector, or a Series or mapping by name, of any class names. Rows where it is
        missing are not scored, and undetermined rows count as errors.
        """
        classes = group_codes("the truth", truth, len(self.labels), self._source.labels)[0]
        right = matched(classes, np.eye(self.k + 1, self.k)[self.labels]).sum()
        return int(np.count_nonzero(classes >= 0) - right)

    def check(
        self, *, level: float = 0.01, seed: Seed = 0, threads: int | None = None
    ) -> ClusterCheck:
        """Whether there is structure, and if so the share of rows that may be misplaced.

        `level` is the false-alarm rate. The data are read again, so they must not have changed.
        """
        seed, threads = checked_seed(seed), thread_count(threads)
        p_value = math.exp(-max(self.evidence, 0.0))
        if p_value > checked_share("level", level) and self.k > 1:
            # On few rows the parameters cost so much that the test of the spectrum is the keener.
            p_value = min(p_value, self._source.noise_p_value(level, seed, threads))
        if p_value > level:
            return ClusterCheck(False, p_value, level)
        request = self._request._replace(seed=seed, threads=threads)
        found = Groups(self.probabilities, None, self.evidence, self.rounds, self.converged)
        model = self._source.model(request)
        # A rough refit from nothing may miss what the full search found, so some begin there.
        request = request._replace(start=self.labels.astype(np.int32))
        error = expected_error(model, request, found, self.labels)
        return ClusterCheck(True, p_value, level, *error)

    def summary(self, names: int = 8) -> str:
        """The groups in words. At most `names` rows of each are listed."""
        labels = self._source.labels
        name = int if labels is None else labels.__getitem__
        count = f"{self.k}, {'chosen from the data' if self._request.k is None else 'as asked'}"
        if self._request.k is None and self.k >= self._request.most_groups:
            count += "; that is the most that is tried, so there may be many small groups"
        if self.evidence <= 0 and self._request.k != 1:
            count += "; no structure was found" + ", so the groups may be noise" * (self.k > 1)
        entries = [("Data", f"{len(self.labels)} rows, taken for {self.kind}"), ("Groups", count)]
        if not self.converged:
            entries.append(("Status", "not converged: this is where the iteration stopped"))
        for group in range(min(self.k, _LISTED_GROUPS)):
            members = np.flatnonzero(self.labels == group)
            entries.append(
                (f"Group {group}", counted(members, name, names) if members.size else "empty")
            )
        if self.k > _LISTED_GROUPS:
            entries.append(("Others", f"{self.sizes[_LISTED_GROUPS:].sum()} rows"))
        if (undetermined := np.flatnonzero(self.labels < 0)).size:
            entries.append(("Undetermined", counted(undetermined, name, names)))
        return two_columns(entries)

    def __repr__(self) -> str:
        return self.summary()

    def _columns(self) -> dict[str, NDArray[Any]]:
        chances = {f"p{group}": column for group, column in enumerate(self.probabilities.T)}
        return {"group": self.labels, **chances}
