"""Slow definitions that work on the dense tensor and share nothing with the package."""

import itertools
import math

import numpy as np
from scipy.special import logsumexp


def supports(p, k):
    """In dictionary order."""
    return list(itertools.combinations(range(p), k))


def best_support(y, k):
    """The first best support, and its value."""
    sums = [math.fsum(y[np.ix_(*[s] * y.ndim)].ravel()) for s in supports(len(y), k)]
    best = int(np.argmax(sums))
    return supports(len(y), k)[best], sums[best] / k ** (y.ndim / 2)


def signal_rows(p, k, d):
    """Each x^(x)d, flattened."""
    rows = np.zeros((math.comb(p, k),) + (p,) * d)
    for row, support in zip(rows, supports(p, k), strict=True):
        row[np.ix_(*[support] * d)] = k ** (-d / 2)
    return rows.reshape(len(rows), -1)


def dense_posterior(y, k, power):
    """Each support's chance, the marginals, the mean and the log evidence."""
    p = len(y)
    rows = signal_rows(p, k, y.ndim)
    logs = math.sqrt(power) * rows @ y.ravel()
    chances = np.exp(logs - logs.max())
    chances /= chances.sum()
    members = np.array([[i in support for i in range(p)] for support in supports(p, k)])
    evidence = logsumexp(logs) - power / 2 - math.log(len(rows))
    return chances, chances @ members, (chances @ rows).reshape(y.shape), evidence


def top_entries(vectors, s):
    """Top_s of each row."""
    top = np.zeros_like(vectors)
    np.put_along_axis(top, np.argsort(-vectors, axis=1, kind="stable")[:, :s], s**-0.5, axis=1)
    return top


def realised_losses(rows, power, trials, seed, sparsity=None):
    """Each loss against the drawn truth, straight from its definition: {name: (mean, error)}."""
    generator = np.random.default_rng(seed)
    truth = rows[generator.integers(len(rows), size=trials)]
    y = math.sqrt(power) * truth + generator.standard_normal(truth.shape)
    logs = math.sqrt(power) * y @ rows.T - power / 2
    total = logsumexp(logs, axis=1)
    mean = np.exp(logs - total[:, None]) @ rows
    top = top_entries(mean, sparsity) if sparsity else rows[(mean @ rows.T).argmax(axis=1)]

    def distance(estimate):
        return ((estimate - truth) ** 2).sum(axis=1)

    losses = {
        "mep": distance(rows[logs.argmax(axis=1)]) > 1e-12,
        "mmse": distance(mean),
        "constrained_mmse": distance(top),
        "top_s_error_rate": distance(top) > 1e-12,
        "kl": total - math.log(len(rows)),
    }
    return {name: (v.mean(), v.std() / math.sqrt(trials)) for name, v in losses.items()}


def assert_agrees(curves, index, expected):
    """Within four joint standard errors, which chance exceeds once in 16,000."""
    for name, (value, error) in expected.items():
        joint = math.hypot(error, getattr(curves, f"{name}_error")[index])
        assert abs(getattr(curves, name)[index] - value) <= 4 * joint, name
