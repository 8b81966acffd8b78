"""Checks of the arguments that many public calls share. Each error names the argument."""

import math
import numbers
import os
import reprlib
from collections.abc import Callable, Sequence, Set
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pmle._cgroups import cpu_quota
from pmle._native import REQUESTED_THREADS, cpu

FloatArray: TypeAlias = NDArray[np.float64]
Seed: TypeAlias = int | np.random.Generator

_MAX_THREADS = 1024


def floats(values: ArrayLike) -> FloatArray:
    return np.asarray(values, dtype=np.float64)


def finite_number(name: str, value: Any) -> float:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a real number, not {value!r}")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, not {value}")
    return float(value)


def positive_number(name: str, value: Any) -> float:
    number = finite_number(name, value)
    if number <= 0:
        raise ValueError(f"{name} must be positive, not {value}")
    return number


def probability(name: str, value: Any) -> float:
    if not 0 <= (number := finite_number(name, value)) <= 1:
        raise ValueError(f"{name} is a probability, so it cannot be {value}")
    return number


def open_probability(name: str, value: Any) -> float:
    if not 0 < (number := finite_number(name, value)) < 1:
        raise ValueError(f"{name} must lie strictly between 0 and 1, not {value}")
    return number


def one_of(name: str, value: Any, choices: Sequence[Any]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def whole_number(name: str, value: Any, least: int = 0, most: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    number = int(value)
    if number < least:
        raise ValueError(f"{name} must be at least {least}, not {number}")
    if most is not None and number > most:
        raise ValueError(f"{name} must be at most {most}, not {number}")
    return number


def finite_vector(name: str, values: ArrayLike, *, ordered: bool = True) -> FloatArray:
    """A float64 copy of a non-empty, one-dimensional sequence of finite numbers.

    Where the order does not matter, a set will do.
    """
    if isinstance(values, Set):
        if ordered:
            raise TypeError(f"{name} must have an order, which a set lacks; give a list")
        values = list(values)
    if hasattr(values, "filled") and np.ma.is_masked(values):  # numpy.ma is slow to import
        raise ValueError(f"{name} must have no masked entries")
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be real numbers, not {reprlib.repr(values)}")
    if array.ndim != 1 or array.size == 0:
        raise ValueError(f"{name} must be a non-empty list of numbers, not of shape {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, but include {array[~np.isfinite(array)][0]}")
    return array.astype(np.float64)


def set_fields(frozen: object, **values: Any) -> None:
    """For the `__post_init__` of a frozen dataclass."""
    for name, value in values.items():
        object.__setattr__(frozen, name, value)


def check_fields(frozen: object, **checks: Callable[[str, Any], object]) -> None:
    """Replace each named field by check(name, value)."""
    for name, check in checks.items():
        object.__setattr__(frozen, name, check(name, getattr(frozen, name)))


def check_real(name: str, array: Any) -> None:
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")


def checked_seed(seed: Any) -> int:
    """The seed itself, or one drawn from a NumPy generator, which therefore moves on."""
    if isinstance(seed, np.random.Generator):
        return int(seed.integers(2**63))
    return whole_number("seed", seed, 0, 2**64 - 1)


def checked_time_limit(time_limit: Any) -> float | None:
    return None if time_limit is None else positive_number("time_limit", time_limit)


def thread_count(threads: Any) -> int:
    """`threads`, or for None as many as the thread settings and the process's limits allow."""
    if threads is not None:
        return whole_number("threads", threads, 1, _MAX_THREADS)
    return min(REQUESTED_THREADS or _usable_cores(), cpu.thread_limit(), _MAX_THREADS)


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return math.ceil(min(len(cpu.bound_cores() or os.sched_getaffinity(0)), cpu_quota()))
    return os.cpu_count() or 1
