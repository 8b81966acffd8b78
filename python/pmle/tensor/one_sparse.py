"""Exact curves for k = 1, where the signal is one of p orthogonal vectors.

With a = sqrt(power), candidate i has the log mass a Z_i, and the true one a^2 more. Adding a Gumbel
variable to each log mass makes the largest sum a draw from the posterior, so every loss is an
integral over the law of V = a Z + Gumbel. The integrands are analytic and decay fast, so the
trapezoid rule converges geometrically.
"""

import math

import numpy as np

from pmle._arguments import FloatArray

_STEP = 0.2  # relative to the narrowest feature of an integrand
_NORMAL_REACH = 13.0  # leaves 1e-38, which is nothing even among 1e18 rivals
_DECISIVE_AMPLITUDE = 100.0  # beyond which every loss underflows


def one_sparse_losses(p: int, power: float) -> list[float]:
    """The six curves, in the order of a trial's."""
    from scipy.special import log_ndtr

    amplitude = math.sqrt(power)
    if amplitude > _DECISIVE_AMPLITUDE:
        return [0.0] * 5 + [1.0]
    sharpness = math.sqrt(2 * math.log(p)) + 1  # of the largest of p normal variables
    z, normal_weights = _normal_rule(_STEP / sharpness)
    mep = float(normal_weights @ -np.expm1((p - 1) * log_ndtr(z + amplitude)))

    # `own` is the true candidate's V, and it loses when a rival's exceeds own + power.
    stride = max(1, math.floor(amplitude / sharpness))
    step, reach = _STEP * stride, _NORMAL_REACH * amplitude
    own = -5 - reach + step * np.arange(math.ceil((2 * reach + math.log(p) + 45) / step))
    tail, density = _perturbed_law(own, stride, amplitude)
    with np.errstate(divide="ignore"):
        loses = -np.expm1((p - 1) * np.log1p(-_perturbed_law(own + power, stride, amplitude)[0]))
    mmse = step * float(density @ loses)
    entropy = step * float((1 - tail) @ loses)  # E max(all V) - E own V
    return [mep, mmse, 2 * mep, mep, entropy, 1 - mep]


def _normal_rule(step: float) -> tuple[FloatArray, FloatArray]:
    z = -_NORMAL_REACH + step * np.arange(math.ceil(2 * _NORMAL_REACH / step))
    return z, step * np.exp(-z * z / 2) / math.sqrt(2 * math.pi)


def _perturbed_law(v: FloatArray, stride: int, amplitude: float) -> tuple[FloatArray, FloatArray]:
    """P(V > v) and the density of V, by summing over the narrower of its two parts.

    The points v are `stride` steps apart.
    """
    from scipy.special import ndtr

    if amplitude < 1:
        z, weights = _normal_rule(_STEP)
        rate = np.exp(amplitude * z - v[:, None])
        tails, densities = -np.expm1(-rate) @ weights, rate * np.exp(-rate) @ weights
    else:
        gumbel = -4 + _STEP * np.arange(450)
        weights = _STEP * np.exp(-gumbel - np.exp(-gumbel))
        # Every v less every Gumbel node lies on one lattice, so the sums are convolutions.
        lattice = v[0] - gumbel[-1] + _STEP * np.arange(stride * (v.size - 1) + gumbel.size)
        z = lattice / amplitude
        normal = ndtr(-z), np.exp(-z * z / 2) / (amplitude * math.sqrt(2 * math.pi))
        tails, densities = (np.convolve(part, weights, "valid")[::stride] for part in normal)
    return np.minimum(tails, 1), densities
