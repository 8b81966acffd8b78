"""Planted block models, and slow message passing that shares no code with the engine."""

import numpy as np
from scipy import sparse


def block_graph(sizes, rates, seed=0, uneven=False):
    """A pair in groups r and s has an edge with a chance of about w_i w_j rates[r][s] / n."""
    generator, n = np.random.default_rng(seed), sum(sizes)
    groups = generator.permutation(np.repeat(np.arange(len(sizes)), sizes))
    weights = np.minimum(generator.random(n) ** -0.4, 20) if uneven else np.ones(n)
    rates = np.asarray(rates, float)
    drawn = generator.poisson(rates.max() * n / 2)
    i, j = generator.choice(n, (2, drawn), p=weights / weights.sum())
    kept = (generator.random(drawn) < rates[groups[i], groups[j]] / rates.max()) & (i != j)
    half = sparse.csr_array((np.ones(kept.sum()), (i[kept], j[kept])), (n, n))
    return (half + half.T > 0) * 1.0, groups


def planted(n, k, degree, snr, seed=0, uneven=False):
    """Equal groups. With even degrees, snr 1 is the Kesten-Stigum threshold."""
    inside = np.sqrt(snr / degree)
    return block_graph([n // k] * k, degree * (1 - inside + inside * k * np.eye(k)), seed, uneven)


def with_weights(graph, weight):
    upper = sparse.triu(graph).tocoo()
    half = sparse.csr_array((1.0 * weight(upper.row, upper.col), upper.coords), graph.shape)
    return half + half.T


def symmetric(entries):
    upper = np.triu(entries, 1)
    return upper + upper.T


def error(found, groups):
    return found.errors(groups) / len(groups)


def belief_propagation(graph, affinities, shares, start, sweeps=200):
    """The marginals of the degree-corrected block model, by damped messages on directed edges."""
    degrees, edges = graph.sum(axis=1), graph.tocoo()
    places = sparse.csr_array((np.arange(edges.nnz) + 1, edges.coords), graph.shape)
    reverse = places[edges.col, edges.row] - 1
    marginals = np.clip(np.nan_to_num(start), 1e-3, 1)
    messages = marginals[edges.row]
    for _ in range(sweeps):
        factors = np.log(messages @ affinities)
        others = degrees @ marginals - degrees[:, None] * marginals
        logs = np.log(shares) - degrees[:, None] * (others @ affinities) / degrees.sum()
        np.add.at(logs, edges.col, factors)
        marginals = 0.9 * marginals + 0.1 * _normalised(logs)
        messages = 0.9 * messages + 0.1 * _normalised(logs[edges.row] - factors[reverse])
    return marginals


def signs_posterior(Y, snr, start, rounds=60):
    """The TAP equations for Y = snr x x' / sqrt(n) + noise, with x uniform on the signs."""
    n, before, mean = len(Y), 0 * start, start
    for _ in range(rounds):
        field = snr * Y @ mean / np.sqrt(n) - snr**2 * np.mean(1 - mean**2) * before
        before, mean = mean, np.tanh(field)
    return mean


def _normalised(logs):
    weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)
