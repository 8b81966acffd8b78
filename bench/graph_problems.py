"""Planted graphs, and the spectral clustering that fits of them are compared with."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh


def planted_edges(
    n: int, degree: float, snr: float, uneven: bool = True, share: float = 0.5, seed: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The two ends of each edge, and each node's group as +-1.

    A node's weight is U^(-1/2.5), capped at 50, and edges pick their ends in proportion to it.
    A share eps of them stays inside a group, where snr = eps^2 degree E w^2 / (E w)^2.
    """
    generator, count = np.random.default_rng(seed), int(n * degree / 2)
    weights = np.minimum(generator.random(n) ** -0.4, 50) if uneven else np.ones(n)
    inside = np.sqrt(snr / degree * weights.mean() ** 2 / np.mean(weights**2))
    totals, first = np.cumsum(weights), int(share * n)
    border, total = totals[first - 1], totals[-1]
    sources = np.searchsorted(totals, np.sort(generator.uniform(0, total, count))).astype(np.int32)
    stays = generator.random(count) < inside
    low = np.where(stays & (sources >= first), border, 0)
    high = np.where(stays & (sources < first), border, total)
    targets = np.searchsorted(totals, generator.uniform(low, high)).astype(np.int32)
    names = generator.permutation(n).astype(np.int32)
    groups = np.empty(n)
    groups[names] = np.where(np.arange(n) < first, 1.0, -1.0)
    apart = sources != targets
    return names[sources[apart]], names[targets[apart]], groups


def adjacency(n: int, sources: np.ndarray, targets: np.ndarray) -> sparse.csr_array:
    half = sparse.csr_array((np.ones(len(sources)), (sources, targets)), (n, n))
    return half + half.T


def planted(n: int, *arguments: float, **options: float) -> tuple[sparse.csr_array, np.ndarray]:
    sources, targets, groups = planted_edges(n, *arguments, **options)
    return adjacency(n, sources, targets), groups


def spectral(graph: sparse.csr_array) -> np.ndarray:
    """Regularised spectral clustering into two groups, as +-1."""
    from sklearn.cluster import KMeans

    degrees = graph.sum(axis=1)
    scale = sparse.diags_array((degrees + degrees.mean()) ** -0.5)
    vectors = eigsh(scale @ graph @ scale, 2, which="LA")[1]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-300
    return 2.0 * KMeans(2, random_state=0).fit_predict(vectors) - 1


def accuracy(x: np.ndarray, groups: np.ndarray) -> float:
    return (1 + abs(np.mean(np.sign(x) * groups))) / 2
