"""The points of a sweep, from any of the forms in which a user may list them."""

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

Point: TypeAlias = dict[str, Any]

MAX_POINTS = 1_000_000


def grid_points(grid: Any) -> list[Point]:
    """Every combination from a dict of axes, the last varying fastest; or the rows of a table."""
    if isinstance(grid, Mapping):
        axes = [_axis(name, values) for name, values in grid.items()]
        check_count(math.prod(map(len, axes)))
        points = [dict(zip(grid, values, strict=True)) for values in itertools.product(*axes)]
    elif hasattr(grid, "columns"):
        check_count(len(grid))
        points = grid.to_dict("records")
    else:
        points = _listed(grid) if isinstance(grid, Iterable) else [grid]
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


def _axis(name: str, values: Any) -> list[Any]:
    if isinstance(values, set | frozenset):
        raise TypeError(f"the values of {name} need an order, which a set lacks; use sorted(...)")
    if isinstance(values, np.ndarray) and values.ndim == 0:
        return [values.item()]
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
    return value.item() if isinstance(value, np.generic) else value
