"""The points of a sweep, from any of the forms in which a user may list them."""

import hashlib
import itertools
import json
import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from pmle.sweeps.sketches import sketch

Point: TypeAlias = dict[str, Any]

MAX_POINTS = 1_000_000


def grid_points(grid: Any) -> list[Point]:
    """Every combination from a dict of axes, the last varying fastest; or the rows of a table."""
    if isinstance(grid, Mapping):
        axes = [_axis(name, values) for name, values in grid.items()]
        check_count(math.prod(map(len, axes)))
        points = [dict(zip(grid, values, strict=True)) for values in itertools.product(*axes)]
    else:
        points = _listed(_rows(grid))
        if not all(isinstance(point, Mapping) for point in points):
            raise TypeError(
                "grid must be a dict of axes such as {'snr': [1, 2]}, a data frame of points, "
                "or a list of dicts"
            )
    if not points or not points[0]:
        raise ValueError("the grid has no points")
    names = list(points[0])
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"the grid's parameters must be named by strings, not {names}")
    for point in points:
        if point.keys() != points[0].keys():
            raise ValueError(f"every point must give {names}, but one gives {list(point)}")
    return [{name: _plain(point[name]) for name in names} for point in points]


def check_count(count: int) -> None:
    if count > MAX_POINTS:
        raise ValueError(f"a sweep takes at most {MAX_POINTS:,} points, but this has {count:,}")


def shown(point: Point) -> Point:
    """The point as JSON can hold it. An object is named by its type; the task identifies it."""
    return {
        name: value if isinstance(value, float | int | str | None) else type(value).__name__
        for name, value in point.items()
    }


def grid_digest(points: list[Point]) -> dict[str, Any]:
    """A sketch of each parameter's numbers, and a hash of every other value."""
    text = json.dumps([list(shown(point).values()) for point in points])
    rows = json.loads(text, parse_int=float)  # so that 2 and 2.0 are one point
    numbers = [[value if isinstance(value, float) else math.nan for value in row] for row in rows]
    labels = [[None if isinstance(value, float) else value for value in row] for row in rows]
    return {
        "numbers": [sketch(axis) for axis in np.transpose(numbers)],
        "labels": hashlib.sha256(json.dumps(labels).encode()).hexdigest()[:16],
    }


def _rows(table: Any) -> Iterable[Any]:
    if hasattr(table, "iter_rows"):  # polars
        return table.iter_rows(named=True)
    if hasattr(table, "to_pylist"):  # Arrow
        check_count(len(table))
        return table.to_pylist()
    if hasattr(table, "to_dict") and hasattr(table, "columns"):  # pandas
        check_count(len(table))
        return table.to_dict("records")
    return table if isinstance(table, Iterable) else [table]


def _axis(name: str, values: Any) -> list[Any]:
    if isinstance(values, set | frozenset):
        raise TypeError(f"the values of {name} need an order, which a set lacks; use sorted(...)")
    if getattr(values, "ndim", None) == 0:
        return [values]
    return (
        _listed(values)
        if isinstance(values, Iterable) and not isinstance(values, str)
        else [values]
    )


def _listed(values: Iterable[Any]) -> list[Any]:
    listed = list(itertools.islice(values, MAX_POINTS + 1))
    if len(listed) > MAX_POINTS:
        raise ValueError(f"a sweep takes at most {MAX_POINTS:,} points, but this has more")
    return listed


def _plain(value: Any) -> Any:
    """A scalar of NumPy's, or an array with no axes, as a Python value."""
    return value.item() if getattr(value, "ndim", None) == 0 and hasattr(value, "item") else value
