"""The few coordinates in which a table's rows are grouped: its columns, its factors, or both."""

from dataclasses import dataclass
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from pmle._arguments import FloatArray
from pmle.factorizing.entries import Places
from pmle.factorizing.linear import LinearFit
from pmle.factorizing.posterior import Posterior
from pmle.factorizing.projection import Projection
from pmle.factorizing.scales import standing_out

_RESOLUTION = 30.0  # a column's deviation, over the least that a group is given
_BLOCK_ENTRIES = 1 << 18
_STANDS_OUT = 5.0  # deviations, of a column among the others or of a direction among noise


class Points(NamedTuple):
    """Rows seen as x + noise, which is white with the variance 1 / precision."""

    coordinates: FloatArray  #: (dimensions, n)
    precisions: FloatArray

    @classmethod
    def whitened(cls, observations: FloatArray, precisions: FloatArray) -> Self:
        return cls(observations / np.sqrt(precisions), precisions)

    def for_engine(self) -> tuple[FloatArray, FloatArray]:
        return self.coordinates * np.sqrt(self.precisions), self.precisions


@dataclass(frozen=True, eq=False)
class ColumnView:
    """Some columns themselves, in units of the least spread that a group is given.

    A missing entry gets its conditional mean under a Gaussian, and its row counts as less precise.
    """

    places: Places
    peaks: FloatArray
    centres: FloatArray
    units: FloatArray
    inverse: FloatArray  #: of the covariance

    @classmethod
    def of(cls, values: FloatArray, places: Places, noise: float | None = None) -> Self:
        """`values` are the columns at `places`, and `noise` is their deviation within a group."""
        peaks = np.nanmax(np.abs(values), axis=0)
        values = values / peaks
        # A column with few values must not fall into one group for each.
        steps = np.array([np.diff(np.unique(x[~np.isnan(x)])).min() for x in values.T])
        least = np.nanstd(values, axis=0) / _RESOLUTION
        units = np.maximum(np.maximum(least, (noise or 0) / peaks), steps / 2)
        centres, seen = np.nanmean(values, axis=0), 1.0 - np.isnan(values)
        values = np.nan_to_num((values - centres) / units)
        spectrum, axes = np.linalg.eigh(values.T @ values / np.maximum(seen.T @ seen, 1))
        inverse = axes / np.maximum(spectrum, max(1, 0.01 * spectrum.mean())) @ axes.T
        return cls(places, peaks, centres, units, inverse)

    def points(self, values: FloatArray) -> Points:
        """From the columns at `places`."""
        missing, inverse = np.isnan(values), self.inverse
        values = np.where(missing, 0.0, (values / self.peaks - self.centres) / self.units)
        precisions = np.ones(len(values))
        gaps = np.flatnonzero(missing.any(axis=1))
        for rows in np.array_split(gaps, 1 + len(gaps) * inverse.size // _BLOCK_ENTRIES):
            # The conditional covariance of each row's missing entries, with zeros for the others.
            both = missing[rows, :, None] & missing[rows, None, :]
            covariances = np.linalg.inv(np.where(both, inverse, np.eye(len(inverse)))) * both
            values[rows] -= np.einsum("ijk,ik->ij", covariances, values[rows] @ inverse)
            precisions[rows] = 1 / (1 + np.einsum("ijj->i", covariances) / len(inverse))
        return Points(values.T, precisions)


@dataclass(frozen=True, eq=False)
class FactorView:
    """The first `count` factors, before they are denoised."""

    projection: Projection
    count: int

    @property
    def places(self) -> Places:
        return self.projection.kept

    def points(self, values: FloatArray) -> Points:
        _, observations, precisions = self.projection.estimate(values)
        return Points.whitened(observations[: self.count], precisions)


@dataclass(frozen=True, eq=False)
class JointView:
    """The factors, and the directions in which some wide columns vary beyond them and the noise.

    Groups that differ in one column make no factor, since that passes for the column's noise.
    """

    factors: FactorView
    columns: ColumnView
    mixing: FloatArray  #: from the coordinates of both, stacked

    @classmethod
    def of(cls, factors: FactorView, first: Points, columns: ColumnView, second: Points) -> Self:
        given, own = first.coordinates[: factors.count], second.coordinates
        slopes = np.linalg.lstsq(given.T, own.T)[0].T
        rest, (d, n) = own - slopes @ given, own.shape
        variances, axes = np.linalg.eigh(rest @ rest.T / n)
        axes = axes.T[variances > (1 + (np.sqrt(d) + _STANDS_OUT) / np.sqrt(n)) ** 2]
        further = axes @ np.hstack([-slopes, np.eye(d)])
        return cls(factors, columns, np.vstack([np.eye(len(given), len(given) + d), further]))

    @property
    def places(self) -> Places:
        return self.factors.places

    def points(self, values: FloatArray) -> Points:
        wide = values[:, np.searchsorted(self.places, self.columns.places)]
        return self.joined(self.factors.points(values), self.columns.points(wide))

    def joined(self, first: Points, second: Points) -> Points:
        stacked = np.vstack([first.coordinates[: self.factors.count], second.coordinates])
        return Points(self.mixing @ stacked, first.precisions * second.precisions)


View: TypeAlias = ColumnView | FactorView | JointView


def wide_columns(fit: LinearFit, found: Posterior) -> tuple[Places, float]:
    """Those whose noise or whole spread stands out from the others', and the typical noise."""
    noise = np.median(1 / fit.scales[0]) / (fit.scales[1] * fit.clip.slope)
    lengths = np.hypot.reduce(found.factors[0] / fit.gains[0], axis=1, keepdims=True)
    signal = lengths * found.factors[1] / fit.gains[1] / np.sqrt(n := fit.entries.shape[0])
    places = standing_out(np.log([noise, np.hypot.reduce([noise, *signal])]), n, _STANDS_OUT)
    return fit.entries.kept[1][np.sort(places)], float(np.median(noise))
