"""Which components of a Gaussian mixture belong to one group."""

import itertools
from dataclasses import dataclass
from typing import Self

import numpy as np

from pmle._arguments import FloatArray
from pmle.factorizing.views import Points

#: The density in a valley, over that at the lower of its two peaks. Two equal Gaussians have this
#: at 3.6 deviations apart, and the ripples of a mixture on a flat density stay above it.
_SHALLOW = 0.4
_FEWEST_ROWS = 5  # of a group, if that is under a tenth of all; fewer are stray rows
_PATH = np.linspace(0, 1, 41)[:, None]


@dataclass(frozen=True, eq=False)
class Components:
    """Gaussians with the moments of the rows that each is responsible for, noise included."""

    masses: FloatArray
    means: FloatArray
    axes: FloatArray
    variances: FloatArray  #: along the axes
    noise: FloatArray  #: the part of each component's variances that is the rows' noise

    @classmethod
    def of(cls, shares: FloatArray, points: Points) -> Self:
        """`shares` are the (components, n) responsibilities."""
        masses, weights = shares.sum(axis=1), shares * points.precisions
        totals = weights.sum(axis=1)
        weights /= totals[:, None]
        means = weights @ points.coordinates.T
        centred = (points.coordinates - mean[:, None] for mean in means)
        variances, axes = np.linalg.eigh(
            [x * w @ x.T for x, w in zip(centred, weights, strict=True)]
        )
        return cls(masses, means, axes, variances, (masses / totals)[:, None])

    def shares(self, points: Points) -> FloatArray:
        """The responsibilities for other rows."""
        from pmle._native import search

        roots = self.axes * np.sqrt(np.maximum(self.variances - self.noise, 0))[:, None]
        mixture = (
            self.masses / self.masses.sum(),
            self.means.T.ravel(),
            roots.swapaxes(1, 2).ravel(),
        )
        return search.row_posteriors(mixture, *points.for_engine())[1]


def merge_modes(parts: Components, deconvolve: bool) -> FloatArray:
    """A (components, groups) matrix of 0 and 1, which joins the components that no valley parts.

    A skewed or heavy-tailed group takes several components. The best path between two of them is
    x(t) = ((1 - t) P + t Q)^-1 ((1 - t) P a + t Q b), for means a, b and precisions P, Q.
    With `deconvolve` the density is that of the signal, so groups that only noise blurs stay apart.

    Groups are joined from the highest saddle down, unless both peaks stand clear of it. So a wide,
    low component links no two. If it could as well have joined another group, it is left in none.
    """
    masses, means, noise = parts.masses, parts.means, parts.noise
    least = noise / np.sqrt(masses)[:, None] if deconvolve else noise
    roots = parts.axes / np.sqrt(np.maximum(parts.variances - noise * deconvolve, least))[:, None]
    heights = np.log(masses) + np.linalg.slogdet(roots)[1]

    peaks, saddles = np.zeros(len(masses)), []
    for a, b in itertools.combinations(range(len(masses)), 2):
        P, Q = roots[a] @ roots[a].T, roots[b] @ roots[b].T
        pulls = (1 - _PATH) * (P @ means[a]) + _PATH * (Q @ means[b])
        path = np.linalg.solve(P + _PATH[..., None] * (Q - P), pulls[..., None])[..., 0]
        distances = np.sum(((path - means[:, None]) @ roots) ** 2, axis=2)
        logs = np.logaddexp.reduce(heights[:, None] - distances / 2)
        peaks[a], peaks[b] = logs[0], logs[-1]
        saddles.append((logs.min(), a, b))

    if not (stray := masses < min(_FEWEST_ROWS, masses.sum() / 10)).all():
        peaks[stray] = -np.inf
    groups = np.arange(len(masses))
    for saddle, a, b in sorted(saddles, reverse=True):
        if min(peaks[groups == groups[end]].max() for end in (a, b)) < saddle - np.log(_SHALLOW):
            groups[groups == groups[b]] = groups[a]
    members = groups[:, None] == np.unique(groups)
    for saddle, *ends in saddles:
        for own, other in (ends, ends[::-1]):
            lower = peaks[own] < min(saddle - np.log(_SHALLOW), peaks[groups == groups[own]].max())
            members[own] &= not (lower and groups[own] != groups[other])
    return members.astype(float)
