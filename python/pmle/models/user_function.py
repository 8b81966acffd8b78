"""Holding a user's function, under a name that is the same in every process."""

import functools
import hashlib
import sys
import types
from collections.abc import Callable, Iterator
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import FloatArray, floats
from pmle._laws import is_law
from pmle.models.base import Model
from pmle.models.noise import Noise

_LIBRARIES = (*sys.stdlib_module_names, "numpy", "scipy", "pandas", "pmle")


class UserModel(Model):
    """A dataclass that holds a user's function: compared by content, and pickled by value."""

    function: Callable[..., Any]

    def _evaluate(self, *arguments: ArrayLike) -> FloatArray:
        """The function on plain one-dimensional arrays, which any NumPy code accepts."""
        arrays = np.broadcast_arrays(*map(floats, arguments))
        shape = arrays[0].shape
        if arrays[0].size == 0:
            return np.empty(shape)
        try:
            with np.errstate(all="ignore"):
                # Copies, since the function may work in place.
                values = floats(self.function(*(array.flatten() for array in arrays)))
        except (TypeError, ValueError) as error:
            raise type(error)(
                f"the function in {self!r} must work entry by entry on {len(arrays)} NumPy "
                f"array(s), but raised: {error}"
            ) from error
        if values.shape != (arrays[0].size,):
            raise ValueError(
                f"the function in {self!r} must return one value for each entry, but gave the "
                f"shape {values.shape} for {arrays[0].size} entries"
            )
        return values.reshape(shape)

    @functools.cached_property
    def _description(self) -> str:
        digest = hashlib.sha256("\0".join(_contents(self.function, {})).encode()).hexdigest()
        name = getattr(self.function, "__name__", type(self.function).__name__).strip("<>")
        settings = [f"{name}={_brief(value)}" for name, value in list(self._fields().items())[1:]]
        return f"{type(self).__name__}(<{name} {digest[:12]}>, {', '.join(settings)})"

    def _fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]

    def __repr__(self) -> str:
        return self._description

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UserModel) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle  # type: ignore[import-untyped]

        return _restore, (type(self), cloudpickle.dumps(self._fields()), repr(self))


def _restore(kind: type[UserModel], pickled: bytes, description: str) -> UserModel:
    import cloudpickle

    model = kind(**cloudpickle.loads(pickled))
    vars(model)["_description"] = description
    return model


def _brief(value: object) -> str:
    text = repr(value)
    if len(text) <= 80:
        return text
    return f"<{text[:24]}... {hashlib.sha256(text.encode()).hexdigest()[:12]}>"


def _contents(thing: Any, seen: dict[int, tuple[int, Any]]) -> Iterator[str]:
    """Everything that `thing` computes with: its code, and the values which that code names."""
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
    if isinstance(thing, UserModel):
        return tuple(thing._fields().values())
    if isinstance(thing, Model):
        return (repr(thing),)
    if isinstance(thing, types.ModuleType):
        return (thing.__name__,)
    if isinstance(thing, types.CodeType):
        return thing.co_code, thing.co_consts, thing.co_names
    if isinstance(thing, types.MethodType):
        return thing.__func__, thing.__self__
    if isinstance(thing, np.vectorize):
        return (thing.pyfunc,)
    if is_law(thing) and not isinstance(thing, type):
        return (thing.name if getattr(thing, "numargs", 0) else Noise(thing).name,)
    library = str(getattr(thing, "__module__", "")).partition(".")[0] in _LIBRARIES
    if isinstance(thing, types.FunctionType):
        if library:
            return thing.__module__, thing.__qualname__
        cells = map(_held, thing.__closure__ or ())
        named = [thing.__globals__.get(name) for name in _names(thing.__code__)]
        return thing.__code__, thing.__defaults__, thing.__kwdefaults__, *named, *cells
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
    if isinstance(recipe, str) and recipe.isidentifier():  # a ufunc, or a function in C
        return (recipe,)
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
