"""The scale in w of a function that comes with no hint of it, and how noisy its values are."""

import numpy as np

from pmle._arguments import FloatArray
from pmle.models.differences import EPSILON, Function

_STEPS = np.exp2(np.arange(-80.0, 81.0))
_SHORTEST_RUN = 6


def _changes(g: Function, y: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """g(y, 0), and g(y, w) - g(y, 0) for w = +-each of the steps, one row a step."""
    with np.errstate(all="ignore"):
        values = g(y, np.r_[0.0, _STEPS, -_STEPS][:, None])
        up, down = np.split(values[1:] - values[0], 2)
    return values[0], up, down


def _last_of_first_run(good: FloatArray, shortest: int) -> int | None:
    edges = np.flatnonzero(np.diff(np.r_[False, good, False])).reshape(-1, 2)
    long = edges[edges[:, 1] - edges[:, 0] >= shortest]
    return int(long[0, 1]) - 1 if len(long) else None


def loss_step(g: Function, y: FloatArray) -> float:
    """The longest power of two over which g is close to linear in w, at typical outcomes y."""
    at_zero, up, down = _changes(g, y)
    with np.errstate(all="ignore"):
        curvature = (
            np.abs(up + down)[1:] + np.abs(up[1:] - 2 * up[:-1]) + np.abs(down[1:] - 2 * down[:-1])
        )
        linear = curvature.sum(axis=1) < 0.4 * np.abs(up - down)[1:].sum(axis=1)
        # A step that only an outcome near 0 can feel is lost to rounding at the others.
        moved = (up != down)[1:].sum(axis=1)
        linear &= 2 * moved > np.max(moved, where=linear, initial=0)
        last = _last_of_first_run(linear, _SHORTEST_RUN)
        if last is None:  # no slope at all, or a kink at most outcomes
            small = np.maximum(np.abs(up), np.abs(down)) <= 0.01 * (1 + np.abs(at_zero))
            last = _last_of_first_run(small.all(axis=1), 1)
    return 2.0**-8 if last is None else float(_STEPS[last])


def model_step(g: Function, y: FloatArray, discrete: bool) -> float:
    """The longest power of two over which the law exp g(., w) changes by a small share."""
    _, up, down = _changes(g, y)
    change = np.fmin(np.maximum(np.abs(up), np.abs(down)), 1.0)
    small = (change.max(axis=1) if discrete else change.mean(axis=1)) <= 0.2
    last = _last_of_first_run(small, 1)
    if last is None:
        raise ValueError(
            "the model is undefined at the needed w: it must be a law for every w near 0, of "
            "either sign, and change continuously with w"
        )
    return float(_STEPS[last])


def is_even(g: Function, y: FloatArray, step: float) -> bool:
    """Whether g changes with w, but only to second order."""
    with np.errstate(all="ignore"):
        at_zero, up, down = g(y, np.array([[0.0], [step / 256], [-step / 256]]))
        curvature = np.abs(up + down - 2 * at_zero).sum()
        return bool(1e3 * EPSILON * np.abs(at_zero).sum() < curvature < np.inf) and bool(
            np.abs(up - down).sum() < 1e-2 * curvature
        )


def rounding_size(g: Function, y: FloatArray, step: float) -> float:
    """The size of the terms inside g, measured by the noise that their rounding leaves.

    Over so short a range a cubic leaves nothing else. The points are uneven, since even ones can
    all be rounded alike.
    """
    offsets = np.sqrt([2.0, 7, 19, 37, 61, 89, 127, 167, 211, 263, 331, 397]) / 20
    powers = np.vander(offsets, 4)
    with np.errstate(all="ignore"):
        values = g(y, 1e-4 * step * offsets[:, None])
        values = values - values[0]
        noise = np.abs(values - powers @ (np.linalg.pinv(powers) @ values)).max(axis=0)
    noise = noise[np.isfinite(noise)]
    return float(np.sort(noise)[2 * noise.size // 3]) / EPSILON if noise.size else 0.0
