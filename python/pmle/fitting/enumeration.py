"""The maximum of a small pseudo-likelihood of any kind, by trying every state."""

import numpy as np

from pmle._arguments import FloatArray
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.spaces import Finite

MAX_STATES = 2**23


def enumerate_maximum(target: PseudoLikelihood, space: Finite, size: int | None) -> FloatArray:
    n, points = target.data.n, np.array(space.values)
    products = np.outer(points, points)[:, :, None, None]
    whole = slice(0, n)
    values = _over_states(target.gains(target.data.block(whole), products / target.root_n))
    if target.ridge or target.joint:
        pair_sums = _over_states(products * target.data.seen(whole))
        values += target.mean_terms(_site_sums(points, n), pair_sums)
    if size is not None:
        values[_site_sums((points != 0) * 1.0, n) != size] = -np.inf
    return points[list(np.unravel_index(values.argmax(), (len(points),) * n))]


def _over_states(terms: FloatArray) -> FloatArray:
    """sum_{i<j} terms[k_i, k_j, i, j] for each state (k_0, k_1, ...), in lexical order."""
    choices, _, n, _ = terms.shape
    sums = np.zeros(1)
    for j in range(n):
        added = np.zeros((1, choices))
        for i in range(j):
            added = (added[:, None] + terms[:, :, i, j]).reshape(-1, choices)
        sums = (sums[:, None] + added).ravel()
    return sums


def _site_sums(terms: FloatArray, n: int) -> FloatArray:
    sums = np.zeros(1)
    for _ in range(n):
        sums = (sums[:, None] + terms).ravel()
    return sums
