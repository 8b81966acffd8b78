"""Which components of a Gaussian mixture belong to one group."""

import itertools

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import logsumexp

from pmle._arguments import FloatArray

#: The density in a valley, over that at the lower of its two peaks. Two equal Gaussians have this
#: at 3.6 deviations apart, and the ripples of a mixture on a flat density stay above it.
_SHALLOW = 0.4
_FEWEST_ROWS = 5  # of a group, if that is under a tenth of all; fewer are stray rows
_PATH = np.linspace(0, 1, 41)[:, None]


def merge_modes(
    shares: FloatArray, observations: FloatArray, precisions: FloatArray, deconvolve: bool
) -> FloatArray:
    """Add up the (components, n) responsibilities of components that no valley parts.

    A skewed or heavy-tailed group takes several components. The best path between two of them is
    x(t) = ((1 - t) P + t Q)^-1 ((1 - t) P a + t Q b), for means a, b and precisions P, Q.
    With `deconvolve` the density is that of the signal, so groups that only noise blurs stay apart.
    """
    shares = shares[shares.sum(axis=1) > 0]
    points, masses = (observations / np.sqrt(precisions)).T, shares.sum(axis=1)
    means, roots = [], []
    for weights, mass in zip(shares * precisions, masses, strict=True):
        means.append(weights @ points / weights.sum())
        centred, noise = points - means[-1], mass / weights.sum()
        variances, axes = np.linalg.eigh(centred.T * weights @ centred / weights.sum())
        least = noise / np.sqrt(mass) if deconvolve else noise
        roots.append(axes / np.sqrt(np.maximum(variances - noise * deconvolve, least)))
    heights = np.log(masses) + np.linalg.slogdet(roots)[1]

    depths = np.full((len(shares), len(shares)), np.inf)
    for a, b in itertools.combinations(range(len(shares)), 2):
        P, Q = roots[a] @ roots[a].T, roots[b] @ roots[b].T
        pulls = (1 - _PATH) * (P @ means[a]) + _PATH * (Q @ means[b])
        path = np.linalg.solve(P + _PATH[..., None] * (Q - P), pulls[..., None])[..., 0]
        distances = np.sum(((path - np.array(means)[:, None]) @ roots) ** 2, axis=2)
        logs = logsumexp(heights[:, None] - distances / 2, axis=0)
        peaks = np.minimum(np.maximum.accumulate(logs), np.maximum.accumulate(logs[::-1])[::-1])
        depths[a, b] = depths[b, a] = np.max(peaks - logs)

    joined = depths < -np.log(_SHALLOW)
    stray = masses < min(_FEWEST_ROWS, len(points) / 10)
    if not stray.all():  # each joins one group, and links no two
        joined[stray] = joined[:, stray] = False
        joined[stray, np.where(stray, np.inf, depths[stray]).argmin(axis=1)] = True
    count, groups = connected_components(joined, directed=False)
    return np.eye(count)[groups].T @ shares
