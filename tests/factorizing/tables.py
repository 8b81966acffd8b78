"""Small planted tables."""

import numpy as np

STRENGTHS = (2.6, 2.0)


def factor(kind, n, random):
    """Two centred, white factors."""
    if kind == "clusters":
        angles = 2 * np.pi / 3 * (np.arange(n) % 3)
        drawn = np.c_[np.cos(angles), np.sin(angles)]
    elif kind == "signs":
        drawn = random.choice([-1.0, 1.0], (n, 2))
    else:
        drawn = random.standard_normal((n, 2)) * (random.random((n, 2)) < 0.1 + (kind == "normal"))
    u, _, v = np.linalg.svd(drawn - drawn.mean(axis=0), full_matrices=False)
    return np.sqrt(n) * u @ v


def signal(rows="signs", columns="sparse", n=800, p=400, strengths=STRENGTHS, seed=0):
    """The signal, its two factors, and a generator for the noise."""
    random = np.random.default_rng(seed)
    U, V = factor(rows, n, random), factor(columns, p, random)
    return (U * strengths) @ V.T / np.sqrt(n), U, V, random


def planted(*arguments, **options):
    L, U, V, random = signal(*arguments, **options)
    return L + random.standard_normal(L.shape), U, V


def cosine(estimate, truth):
    """The mean canonical cosine."""
    first, second = (np.linalg.qr(x - x.mean(axis=0))[0] for x in (estimate, truth))
    return np.linalg.svd(first.T @ second, compute_uv=False).mean()


def pca(X):
    return np.linalg.svd(np.nan_to_num(X - np.nanmean(X, axis=0)), full_matrices=False)[0][:, :2]
