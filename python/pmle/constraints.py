"""A fixed size or norm of the estimate, in the form that the theory and the search both take."""

import math

import numpy as np

from pmle._arguments import finite_number, positive_number
from pmle.rows import Family
from pmle.signals import Signal, as_signal
from pmle.spaces import Finite, Space, SpaceLike, Sphere, as_space


def bounded(
    space: SpaceLike | Sphere, signal: Signal, mean_square: float | None, size: float | None
) -> tuple[Space, float | None]:
    """The space of one entry, and the mean of x^2 if that is fixed."""
    if size is not None and (mean_square is not None or isinstance(space, Sphere)):
        raise ValueError("give a size or a norm, but not both")
    if not isinstance(space, Sphere):
        norm = None if mean_square is None else positive_number("the norm", mean_square)
        return as_space(space), norm
    if mean_square is not None:
        raise ValueError(f"{space!r} has its own norm, so no other can be given")
    power = as_signal(signal).second_moment
    return space.interval(np.abs(signal.atoms).max() / math.sqrt(power or 1)), space.norm


def checked_share(size: float) -> float:
    if not 0 < finite_number("size", size) <= 1:
        raise ValueError(f"size is the share of non-zero entries, so it cannot be {size}")
    return float(size)


def mean_square_of(size: float, families: tuple[Family, ...]) -> float:
    """Where all non-zero values have one modulus, a size is a norm."""
    spaces = {family.site.space for family in families}
    moduli = {abs(x) for space in spaces for x in getattr(space, "values", ()) if x}
    if len(moduli) != 1 or not all(isinstance(space, Finite) for space in spaces):
        raise ValueError(
            "the theory of a fixed size needs a space such as {0, 1} or {-1, 0, 1}, whose non-zero "
            f"values have one modulus, not {', '.join(sorted(map(str, spaces)))}"
        )
    if all(space.project(0.0) != 0 for space in spaces):
        raise ValueError("size counts the non-zero entries, so it needs 0 in the space")
    return checked_share(size) * moduli.pop() ** 2
