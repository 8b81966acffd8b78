"""Knowing a user's model by the values that it returns, wherever its code gets them from."""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np

from pmle._arguments import FloatArray, floats
from pmle.models.base import Model
from pmle.models.fingerprints import fingerprint
from pmle.models.transformed import Transformed
from pmle.models.user_function import UserModel

# Sweep files hold digests of the values at these points, so the points cannot change.
_SIZES = np.outer(np.ldexp(1.0, np.arange(-12, 12)), 1 + np.arange(16) / 16.3).ravel()
_OUTCOMES = np.r_[_SIZES, -_SIZES, np.arange(-8.0, 33.0)]
_SIGNALS = np.array([0.0, 1e-4, -0.003, 0.02, -0.11, 0.7])
_BITS = 28  # few enough that processors which round differently seldom disagree


def is_users(model: Model) -> bool:
    return isinstance(model, UserModel) or not type(model).__module__.startswith("pmle.")


def probed_name(model: Model) -> str:
    """Of a user's model: its code and its values. A module's dicts may be caches, so they
    count only through those values.
    """
    if isinstance(model, Transformed):
        values = _values(model.function, _OUTCOMES[None])
    else:
        support = getattr(model, "support", None)
        y = np.r_[_OUTCOMES, support if isinstance(support, list) else []]
        values = _values(model, np.reshape(np.meshgrid(y, _SIGNALS, indexing="ij"), (2, -1)))
    fractions, exponents = np.frexp(np.nan_to_num(values, nan=1e300, posinf=2e300, neginf=-2e300))
    rounded = np.ldexp(np.rint(np.ldexp(fractions, _BITS)), exponents - _BITS) + 0.0  # not -0.0
    digest = hashlib.sha256(rounded.tobytes()).hexdigest()
    return f"{type(model).__name__} {fingerprint(model, global_dicts=False)} {digest}"


def _values(function: Callable[..., Any], points: FloatArray) -> FloatArray:
    """At each column of `points`; NaN where the function fails, as it may outside its domain."""
    try:
        with np.errstate(all="ignore"):
            return floats(function(*points.copy())).reshape(points.shape[1])
    except Exception:
        if points.shape[1] == 1:
            return np.array([np.nan])
        parts = np.array_split(points, min(points.shape[1], 64), axis=1)
        return np.concatenate([_values(function, part) for part in parts])
