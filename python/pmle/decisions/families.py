"""A family is a user's function from parameters to a Task. These are the checks on one."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from pmle._arguments import finite_number
from pmle.tasks import Task

Family: TypeAlias = Callable[..., Task]


def check_family(family: object, names: Iterable[str] = ()) -> None:
    """Refuse anything but a function that takes `names` as keywords, before any work is done."""
    if not callable(family):
        raise TypeError(f"family must be a function that returns a pmle.Task, not {family!r}")
    if keywords := dict.fromkeys(names):
        try:
            inspect.signature(family).bind(**keywords)
        except TypeError as error:
            raise TypeError(
                f"the family must take the parameters {', '.join(keywords)} by name: {error}"
            ) from None


def as_task(candidate: object) -> Task:
    if not isinstance(candidate, Task):
        raise TypeError(f"expected a pmle.Task, not {type(candidate).__name__}")
    return candidate


def checked_range(name: str, ends: Any) -> tuple[float, float]:
    try:
        low, high = ends
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be a pair (low, high), not {ends!r}") from None
    low, high = finite_number(name, low), finite_number(name, high)
    if not low < high:
        raise ValueError(f"{name} needs low < high, not {low} and {high}")
    return low, high


def point_in_range(share: float, low: float, high: float) -> float:
    """The point `share` of the way along; in the logarithm, for a positive range over a decade."""
    if 0 < 10 * low <= high:
        point = low ** (1 - share) * high**share
    else:
        point = low * (1 - share) + high * share
    return min(max(float(point), low), high)


def failure_text(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())
