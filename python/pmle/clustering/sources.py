"""The data of a clustering, and the model that each kind gets."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from pmle._progress import Progress
from pmle.clustering.coordinates import principal_coordinates
from pmle.data import DataMatrix, as_matrix
from pmle.data.matrix import Absent, Labels
from pmle.data.table import DataTable, as_table, is_table
from pmle.fitting import Fit, fit
from pmle.fitting.checks import noise_test
from pmle.fitting.groups import graph_model, matrix_model
from pmle.inference.groups import GroupModel, Groups, Request

_CHOOSING_EFFORT = 0.05  # the choice of model needs only a rough estimate
_FEW_COLUMNS = 50


@dataclass(frozen=True, eq=False)
class Pairs:
    """A graph or a symmetric matrix."""

    data: DataMatrix

    @property
    def n(self) -> int:
        return self.data.n

    @property
    def labels(self) -> Labels | None:
        return self.data.labels

    def model(self, request: Request) -> GroupModel:
        from pmle._native import search

        if not self.data.peak:
            raise ValueError("the graph is empty: it has no edge between two different nodes")
        if model := graph_model(self.data):
            return model
        try:
            rough = self._rough_fit(request.threads)
        except search.NoInformation:
            return GroupModel(
                self._all_alike, "a matrix in which no rows differ in pattern", "entries"
            )
        kind = rough.settings.kind
        # The entries of these share their noise, so it is the points behind them that are grouped.
        # Many zeros would be points that coincide, and are sooner the gaps of a dense graph.
        if (
            kind in search.KINDS_FROM_POINTS
            and not request.steered
            and self.data.zeros < self.n / 4
        ):
            points = as_table(principal_coordinates(rough, request.k))
            return Rows(points).model(request)._replace(kind=kind)
        return matrix_model(rough._target, rough.settings)

    def noise_p_value(self, level: float, seed: int, threads: int) -> float:
        from pmle._native import search

        try:
            rough = self._rough_fit(threads)
            test = noise_test(rough._target, self.data, rough.settings, level, seed)
            with Progress("Testing for structure") as progress:
                return search.noise_p_value(rough._target, test, progress)
        except search.NoInformation:
            return 1.0

    def _rough_fit(self, threads: int) -> Fit:
        return fit(self.data, effort=_CHOOSING_EFFORT, threads=threads)

    def _all_alike(self, request: Request) -> Groups:
        k = request.k or max(int(request.known.max(initial=0)) + 1, 1)
        return Groups(np.full((self.n, k), 1 / k), None, 0.0, 0, True)


@dataclass(frozen=True, eq=False)
class Rows:
    """A table of items by features."""

    data: DataTable

    @property
    def n(self) -> int:
        return self.data.shape[0]

    @property
    def labels(self) -> Labels | None:
        return self.data.row_labels

    def model(self, request: Request) -> GroupModel:
        if request.steered:
            raise ValueError("known, start and groups are for graphs and matrices, not for a table")
        return GroupModel(
            self._solve, "a table of items by features", ("rows", "columns")[self._side]
        )

    def noise_p_value(self, level: float, seed: int, threads: int) -> float:
        """Factors are no sign of groups, so a table has no test but its evidence."""
        return 1.0

    @property
    def _side(self) -> int:
        """That which a refit thins. Without one of a few columns, the groups would be others."""
        return int(self.data.shape[1] > _FEW_COLUMNS)

    def _solve(self, request: Request) -> Groups:
        from pmle.factorizing.groups import group_rows  # a graph has no need of its imports

        table, side = self.data, self._side
        parts: list[Any] = [slice(None)] * 2
        if request.kept < 1:
            order = np.random.default_rng(request.seed).permutation(table.shape[side])
            parts[side] = np.sort(order[: max(int(request.kept * len(order)), request.k or 2)])
            hidden = None if table.hidden is None else table.hidden[*parts]
            table = DataTable(table.values[*parts], hidden, absent=table.absent)
        found = group_rows(table, request)
        probabilities = np.full((self.n, found.k), np.nan)
        probabilities[parts[0]] = found.probabilities
        return found._replace(probabilities=probabilities)


Source: TypeAlias = Pairs | Rows


def as_source(data: Any, absent: Absent | None, threads: int) -> Source:
    if getattr(data, "ndim", None) == 1:
        raise ValueError(
            "a vector is no table; to group its values, pass it as one column, as in "
            "x.reshape(-1, 1) or series.to_frame()"
        )
    return (
        Rows(as_table(data, absent)) if is_table(data) else Pairs(as_matrix(data, absent, threads))
    )
