"""A digest of what a user's function computes with, which is the same in every process."""

import hashlib
import sys
import types
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from pmle._laws import is_law
from pmle.models.base import Model
from pmle.models.noise import Noise

_LIBRARIES = (*sys.stdlib_module_names, "numpy", "scipy", "pandas", "pmle")


def fingerprint(thing: Any) -> str:
    """Of the code in `thing` and the values which that code names. A module counts by its name.

    It changes with Python's bytecode, so it decides equality but is never stored.
    """
    return hashlib.sha256("\0".join(_contents(thing, {})).encode()).hexdigest()[:12]


def _contents(thing: Any, seen: dict[int, tuple[int, Any]]) -> Iterator[str]:
    if isinstance(thing, np.ndarray) and not thing.dtype.hasobject:
        yield f"{thing.dtype}{thing.shape}{hashlib.sha256(thing.tobytes()).hexdigest()}"
    elif isinstance(thing, int | float | complex | str | bytes | range | np.generic | None):
        yield repr(thing)
    elif isinstance(thing, set | frozenset):
        yield repr(sorted(map(repr, thing)))
    elif isinstance(thing, tuple):
        yield f"({len(thing)}"
        for part in thing:
            yield from _contents(part, seen)
    elif id(thing) in seen:
        yield f"@{seen[id(thing)][0]}"
    else:
        seen[id(thing)] = len(seen), thing  # held, so that its id is not used again
        yield from _contents(_parts(thing), seen)


def _parts(thing: Any) -> tuple[Any, ...]:
    if isinstance(thing, list | dict):
        return tuple(thing.items() if isinstance(thing, dict) else thing)
    if isinstance(thing, Model) and is_dataclass(thing) and hasattr(thing, "function"):
        return tuple(getattr(thing, field.name) for field in fields(thing))
    if isinstance(thing, Model):
        return (repr(thing),)
    if isinstance(thing, types.ModuleType):
        return (thing.__name__,)
    if isinstance(thing, types.CodeType):
        return thing.co_code, thing.co_consts, thing.co_names
    if isinstance(thing, types.MethodType):
        return thing.__func__, thing.__self__
    if isinstance(thing, np.ufunc):
        homes = map(sys.modules.get, ("numpy", "scipy.special"))
        if any(getattr(home, thing.__name__, None) is thing for home in homes):
            return (thing.__name__,)
    if isinstance(thing, np.vectorize):
        return (thing.pyfunc,)
    if is_law(thing) and not isinstance(thing, type):
        return (thing.name if getattr(thing, "numargs", 0) else Noise(thing).name,)
    library = str(getattr(thing, "__module__", "")).partition(".")[0] in _LIBRARIES
    if isinstance(thing, types.FunctionType):
        if library:
            return thing.__module__, thing.__qualname__
        named = map(thing.__globals__.get, _names(thing.__code__))
        held = map(_held, thing.__closure__ or ())
        return thing.__code__, thing.__defaults__, thing.__kwdefaults__, *named, *held
    if isinstance(thing, type):
        members = [] if library else vars(thing).values()
        return thing.__name__, *(
            m for m in members if isinstance(m, types.FunctionType | float | int)
        )
    try:
        recipe = thing.__reduce_ex__(2)
    except TypeError:
        recipe = None
    if isinstance(recipe, tuple):
        return recipe[:3]
    if isinstance(recipe, str) and recipe.isidentifier():  # a function in C
        return (recipe,)
    if hasattr(thing, "cache_info"):  # functools.cache, around a lambda or a local function
        return (thing.__wrapped__,)
    return (id(thing),)  # what cannot be read is equal to nothing but itself


def _held(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # the variable is not assigned yet
        return None


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)
