"""Planted graphs, and the spectral clustering that fits of them are compared with."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.linalg import eigsh
from scipy.stats import contingency


def planted_edges(
    n: int,
    degree: float,
    snr: float,
    uneven: bool = True,
    shares: Sequence[float] = (1, 1),
    seed: int = 0,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The two ends of each edge, and each node's group from 0. `shares` gives the groups' sizes.

    A node's weight is U^(-1/2.5), capped at 50, and edges pick their ends in proportion to it.
    A share eps of them stays inside a group, where snr = eps^2 degree E w^2 / (E w)^2.
    """
    generator, count = np.random.default_rng(seed), int(n * degree / 2)
    weights = np.minimum(generator.random(n) ** -0.4, 50) if uneven else np.ones(n)
    inside = np.sqrt(snr / degree * weights.mean() ** 2 / np.mean(weights**2))
    totals = np.r_[0, np.cumsum(weights)]
    firsts = np.rint(np.r_[0, np.cumsum(shares)] * n / np.sum(shares)).astype(int)
    members = np.repeat(np.arange(len(shares)), np.diff(firsts))
    sources = np.searchsorted(totals[1:], np.sort(generator.uniform(0, totals[-1], count)))
    stays = generator.random(count) < inside
    low = np.where(stays, totals[firsts[:-1]][members[sources]], 0)
    high = np.where(stays, totals[firsts[1:]][members[sources]], totals[-1])
    targets = np.searchsorted(totals[1:], generator.uniform(low, high))
    names = generator.permutation(n).astype(np.int32)
    apart = sources != targets
    return names[sources[apart]], names[targets[apart]], members[np.argsort(names)]


def adjacency(n: int, sources: np.ndarray, targets: np.ndarray) -> sparse.csr_array:
    half = sparse.csr_array((np.ones(len(sources)), (sources, targets)), (n, n))
    return half + half.T


def planted(n: int, *arguments: float, **options: float) -> tuple[sparse.csr_array, np.ndarray]:
    sources, targets, groups = planted_edges(n, *arguments, **options)
    return adjacency(n, sources, targets), groups


def spectral(graph: sparse.csr_array, k: int = 2) -> np.ndarray:
    """Regularised spectral clustering."""
    from sklearn.cluster import KMeans

    degrees = graph.sum(axis=1)
    scale = sparse.diags_array((degrees + degrees.mean()) ** -0.5)
    vectors = eigsh(scale @ graph @ scale, k, which="LA")[1]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-300
    return KMeans(k, random_state=0).fit_predict(vectors)


def accuracy(found: np.ndarray, groups: np.ndarray) -> float:
    """The share of nodes placed rightly, under the best one-to-one match of the groups' names."""
    table = contingency.crosstab(found, groups).count
    return float(table[linear_sum_assignment(table, maximize=True)].sum() / len(groups))
