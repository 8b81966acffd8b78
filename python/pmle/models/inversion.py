"""Sampling a user's model by inverting its distribution function at a few levels of w."""

import numpy as np

from pmle._arguments import FloatArray
from pmle.models.base import Model, Sampler
from pmle.models.sums import Quantiles

_CELLS = 2**13


def atom_sampler(
    model: Model, support: list[float], levels: FloatArray, laws: list[Quantiles]
) -> Sampler:
    """Exact for every w."""

    def sample(w: FloatArray, generator: np.random.Generator) -> FloatArray:
        at, left = w.ravel(), generator.random(w.size)
        index, share = _place(levels, at)
        if not share.any():
            return _look_up(laws, index, left).reshape(w.shape)
        # Between levels, walk through the values with each entry's own probabilities.
        y, waiting = np.full(w.size, laws[0](np.ones(1))), np.arange(w.size)
        for value in support:
            left = left - np.nan_to_num(np.exp(model(value, at)))
            going = left >= 0
            y[waiting[~going]] = value
            waiting, at, left = waiting[going], at[going], left[going]
            if not waiting.size:
                break
        return y.reshape(w.shape)

    return sample


def density_sampler(levels: FloatArray, laws: list[Quantiles]) -> Sampler:
    """Quantiles are interpolated between levels, which is exact when w shifts or stretches y."""
    # An even table needs no search. It serves wherever the quantile function is straight.
    table = np.array([law(np.arange(_CELLS + 1) / _CELLS) for law in laws])
    rises = np.diff(table)
    kinks = np.abs(np.diff(rises)) > 0.02 * np.minimum(rises[:, 1:], rises[:, :-1])
    kinks = np.pad(kinks, ((0, 0), (1, 1)), constant_values=True)
    starts, bent = table[:, :-1].ravel(), (kinks[:, 1:] | kinks[:, :-1]).ravel()

    def quantiles(index: np.ndarray, uniform: FloatArray) -> FloatArray:
        cell = (uniform * _CELLS).astype(np.intp)
        places = index * _CELLS + cell
        y = starts[places] + (uniform * _CELLS - cell) * rises.ravel()[places]
        searched = np.flatnonzero(bent[places])
        y[searched] = _look_up(laws, index[searched], uniform[searched])
        return y

    def sample(w: FloatArray, generator: np.random.Generator) -> FloatArray:
        uniform, (index, share) = generator.random(w.size), _place(levels, w.ravel())
        y = quantiles(index, uniform)
        if share.any():
            y += share * (quantiles(np.minimum(index + 1, levels.size - 1), uniform) - y)
        return y.reshape(w.shape)

    return sample


def _place(levels: FloatArray, w: FloatArray) -> tuple[np.ndarray, FloatArray]:
    """The level at or below each w, and how far w has gone towards the next."""
    position = np.interp(w, levels, np.arange(levels.size))
    index = position.astype(np.intp)
    return index, position - index


def _look_up(laws: list[Quantiles], index: np.ndarray, uniform: FloatArray) -> FloatArray:
    y = np.empty(uniform.size)
    for level, quantiles in enumerate(laws):
        chosen = np.flatnonzero(index == level)
        y[chosen] = quantiles(uniform[chosen])
    return y
