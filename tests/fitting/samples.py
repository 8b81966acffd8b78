"""Matrices for the tests, and the objective written out pair by pair as their oracle."""

import itertools

import numpy as np

import pmle

SIGNS = pmle.Finite([-1, 1])
BINARY = pmle.Finite([0, 1])
TERNARY = pmle.Finite([-1, 0, 1])
BOX = pmle.Interval(-1, 1)


def mirrored(values):
    upper = np.triu(values, 1)
    return upper + upper.T


def spiked(x0, snr, seed=0, noise="standard_normal"):
    n = len(x0)
    draws = getattr(np.random.default_rng(seed), noise)((n, n))
    return mirrored(draws + snr * np.outer(x0, x0) / np.sqrt(n))


def two_groups(n, share=0.5):
    return np.where(np.arange(n) < share * n, 1.0, -1.0)


def with_holes(Y, share, seed=0):
    return np.where(mirrored(np.random.default_rng(seed).random(Y.shape) < share), np.nan, Y)


def all_states(space, n):
    return np.array(list(itertools.product(space.values, repeat=n)))


def objective(Y, loss, x, null=None, alpha=None):
    """Per site, for one state or for rows of states."""
    n = len(Y)
    i, j = np.nonzero(np.triu(~np.isnan(Y), 1))
    y, w = Y[i, j], x[..., i] * x[..., j] / np.sqrt(n)
    total = (loss(y, w) - loss(y, 0 * w)).sum(axis=-1)
    if null == "mean":
        total -= loss.score(y).mean() * w.sum(axis=-1)
    if alpha == "auto":
        total += loss.curvature(y).mean() * w.sum(axis=-1) ** 2 / (2 * len(y))
    elif alpha is not None:
        total += n * alpha * x.mean(axis=-1) ** 2 / 2
    return total / n
