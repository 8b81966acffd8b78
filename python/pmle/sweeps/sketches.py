"""A few numbers that stand for many, and comparing stored values while allowing for rounding.

A hash of rounded values would not do: a last bit can carry any of them across a rounding boundary.
Sweep files hold sketches, so their formula cannot change.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import floats

_SKETCH = "sketch"
_MULTIPLIERS = np.array(
    [[0x9E3779B97F4A7C15], [0xC2B2AE3D27D4EB4F], [0xD6E8FEB86659FD93]], np.uint64
)
_MOST_LISTED = 8
_NUMBER_TOLERANCE = 1e-12  # relative
_SKETCH_TOLERANCE = 1e-9  # absolute, which is relative for a value of typical size or more


def sketch(values: ArrayLike) -> dict[str, list[float]]:
    """Their count, the log of their typical size s, and three random sums of asinh(value / s)."""
    values = floats(values).ravel()
    sizes = np.abs(values[np.isfinite(values)])
    # The second term is for values that are mostly 0, or mostly rounding error.
    scale = np.median(sizes) + 1e-3 * np.minimum(sizes, 1).mean() if sizes.any() else 1.0
    with np.errstate(all="ignore"):
        terms = np.nan_to_num(np.arcsinh(values / scale), nan=77.7, posinf=55.5, neginf=-55.5)
    # Integer arithmetic gives the same weights everywhere, which NumPy's generators do not promise.
    places = np.arange(1, values.size + 1, dtype=np.uint64)
    weights = (places * places * _MULTIPLIERS) / 2.0**63 - 1
    sums = (weights * terms).sum(axis=1).tolist()
    return {_SKETCH: [values.size, *(round(each, 12) for each in (math.log(scale), *sums))]}


def listed(values: ArrayLike) -> Any:
    """The values if they are few, and otherwise their sketch."""
    return floats(values).tolist() if np.size(values) <= _MOST_LISTED else sketch(values)


def difference(first: Any, second: Any, name: str) -> str:
    """The dotted name of the first part in which two JSON values differ, or "" if none does."""
    if isinstance(first, dict) and isinstance(second, dict):
        if _SKETCH in first and _SKETCH in second:
            gaps = np.subtract(first[_SKETCH], second[_SKETCH])
            return "" if (np.abs(gaps) <= _SKETCH_TOLERANCE).all() else name
        parts = (difference(first.get(k), second.get(k), f"{name}.{k}") for k in first | second)
        return next(filter(None, parts), "")
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        return name if any(map(difference, first, second, [name] * len(first))) else ""
    if isinstance(first, int | float) and isinstance(second, int | float):
        undefined = math.isnan(first) and math.isnan(second)
        return "" if undefined or math.isclose(first, second, rel_tol=_NUMBER_TOLERANCE) else name
    return "" if first == second else name
