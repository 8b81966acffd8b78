"""Planted tables, and how an estimate is scored against them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pmle._arguments import FloatArray


def whitened(factors: FloatArray) -> FloatArray:
    factors = factors - factors.mean(axis=0)
    values, vectors = np.linalg.eigh(factors.T @ factors / len(factors))
    return factors @ (vectors / np.sqrt(values)) @ vectors.T


def draw_factors(kind: str, n: int, rank: int, random: np.random.Generator) -> FloatArray:
    if kind == "clusters":
        angles = 2 * np.pi / 3 * random.integers(3, size=n)
        return whitened(np.c_[np.cos(angles), np.sin(angles)])
    if kind == "signs":
        return whitened(random.choice([-1.0, 1.0], (n, rank)))
    share = 0.1 if kind == "sparse" else 1.0
    return whitened(random.standard_normal((n, rank)) * (random.random((n, rank)) < share))


def planted(
    kinds: tuple[str, str],
    seed: int,
    n: int = 2000,
    p: int = 1000,
    strengths: Sequence[float] = (2.0, 1.6),
    missing: float = 0.0,
    uneven: bool = False,
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """U diag(strengths) V' / sqrt(n) plus standard normal noise, with U and V."""
    random = np.random.default_rng(seed)
    U = draw_factors(kinds[0], n, len(strengths), random)
    V = draw_factors(kinds[1], p, len(strengths), random)
    X = random.standard_normal((n, p))
    if uneven:
        rows, columns = (3 ** random.random(size) for size in (n, p))
        X *= np.outer(rows / np.sqrt(np.mean(rows**2)), columns / np.sqrt(np.mean(columns**2)))
    X += (U * strengths) @ V.T / np.sqrt(n)
    if missing:
        X[random.random(X.shape) < missing] = np.nan
    return X, U, V


CASES: dict[str, dict[str, Any]] = {
    "10% non-zero": {"kinds": ("sparse", "sparse")},
    "three clusters": {"kinds": ("clusters", "normal")},
    "Gaussian": {"kinds": ("normal", "normal")},
    "sparse, 30% missing": {"kinds": ("sparse", "sparse"), "missing": 0.3},
    "sparse, uneven noise": {"kinds": ("sparse", "sparse"), "uneven": True},
    "ten sparse factors": {"kinds": ("sparse", "sparse"), "strengths": np.linspace(2.5, 1.6, 10)},
}


def canonical_cosines(estimate: FloatArray, truth: FloatArray) -> FloatArray:
    first, second = (np.linalg.qr(x - x.mean(axis=0))[0] for x in (estimate, truth))
    return np.linalg.svd(first.T @ second, compute_uv=False)
