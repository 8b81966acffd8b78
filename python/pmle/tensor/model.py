"""The model: its sizes, its critical power, and samples from it."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pmle._arguments import FloatArray, Seed, checked_seed, finite_number, whole_number
from pmle.tensor.limits import check_entries

IndexArray: TypeAlias = NDArray[np.intp]

_MAX_P = 10**18
_MAX_ORDER = 64  # NumPy's limit on axes


def checked_sizes(p: Any, k: Any, d: Any = 2) -> tuple[int, int, int]:
    if isinstance(p, float) and p.is_integer():  # as in p=1e12
        p = int(p)
    p = whole_number("p", p, 1, _MAX_P)
    return p, whole_number("k", k, 1, p), whole_number("d", d, 2, _MAX_ORDER)


def log_supports(p: int, k: int) -> float:
    """log C(p, k), to full precision even where p dwarfs k."""
    k = min(k, p - k)
    if k <= 1000:
        return math.log(math.comb(p, k))
    # Stirling's series, with the large terms cancelled by hand.
    rest = p - k
    correction = sum(
        s * (1 / (12 * n) - 1 / (360 * n**3)) for s, n in ((1, p), (-1, k), (-1, rest))
    )
    entropy = k * math.log(p / k) - rest * math.log1p(-k / p)
    return entropy + 0.5 * math.log(p / (2 * math.pi * k * rest)) + correction


def critical_power(p: int, k: int) -> float:
    """2 log C(p, k): the power at which recovery turns from nothing to all, for every order."""
    p, k, _ = checked_sizes(p, k)
    return 2 * log_supports(p, k)


def chosen_power(p: int, k: int, power: Any, relative_power: Any) -> float:
    """The power, given either as it is or as a multiple of the critical power."""
    if (power is None) == (relative_power is None):
        raise TypeError("give either power or relative_power, and not both")
    name, given = ("power", power) if relative_power is None else ("relative_power", relative_power)
    number = finite_number(name, given)
    if number < 0:
        raise ValueError(f"{name} must not be negative, but is {given}")
    return (
        number if relative_power is None else finite_number("power", number * critical_power(p, k))
    )


def spike(support: ArrayLike, p: int, d: int) -> FloatArray:
    """The tensor x^(x)d of norm 1, where x is constant on `support` and 0 elsewhere."""
    indices = np.asarray(support)
    p, k, d = checked_sizes(p, indices.size, d)
    if indices.ndim != 1 or indices.dtype.kind not in "iu":
        raise TypeError(f"support must be a list of integers, not {support!r}")
    if np.unique(indices).size < k or indices.min() < 0 or indices.max() >= p:
        raise ValueError(f"support must hold distinct indices from 0 to {p - 1}, not {support!r}")
    check_entries(p, d)
    tensor = np.zeros((p,) * d)
    tensor[np.ix_(*[indices] * d)] = k ** (-d / 2)
    return tensor


def sample(
    p: int,
    k: int,
    d: int,
    relative_power: float | None = None,
    seed: Seed = 0,
    *,
    power: float | None = None,
) -> tuple[FloatArray, IndexArray]:
    """Draw Y = sqrt(power) x^(x)d + Z, and return it with the sorted support of x.

    Z has independent standard normal noise on all p^d entries, so Y is not symmetric.
    Give `relative_power`, a multiple of `critical_power(p, k)`, or `power` itself.
    """
    p, k, d = checked_sizes(p, k, d)
    power = chosen_power(p, k, power, relative_power)
    check_entries(p, d, "; curves() needs no dense tensor")
    generator = np.random.default_rng(checked_seed(seed))
    support = np.sort(generator.choice(p, k, replace=False))
    tensor = np.empty((p,) * d)
    for part in np.array_split(tensor.reshape(-1), 1 + tensor.size // 2**22):  # hears Ctrl-C
        generator.standard_normal(out=part)
    tensor[np.ix_(*[support] * d)] += math.sqrt(power) * k ** (-d / 2)
    return tensor, support
