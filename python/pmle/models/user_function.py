"""Holding a user's function, under a name that is the same in every process."""

import functools
import hashlib
import pickle
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pmle._arguments import FloatArray, floats
from pmle.models.base import Model
from pmle.models.fingerprints import fingerprint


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
        name = getattr(self.function, "__name__", type(self.function).__name__).strip("<>")
        settings = [f"{name}={_brief(value)}" for name, value in list(self._fields().items())[1:]]
        return (
            f"{type(self).__name__}(<{name} {fingerprint(self.function)}>, {', '.join(settings)})"
        )

    def _fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]

    def __repr__(self) -> str:
        return self._description

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UserModel) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __reduce__(self) -> tuple[Any, ...]:
        from pmle._pickling import dumps

        return _restore, (type(self), dumps(self._fields()), repr(self))


def _restore(kind: type[UserModel], pickled: bytes, description: str) -> UserModel:
    model = kind(**pickle.loads(pickled))
    vars(model)["_description"] = description
    return model


def _brief(value: object) -> str:
    text = repr(value)
    if len(text) <= 80:
        return text
    return f"<{text[:24]}... {hashlib.sha256(text.encode()).hexdigest()[:12]}>"
