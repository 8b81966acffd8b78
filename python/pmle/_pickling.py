"""Pickling what plain pickle refuses or gets wrong: lambdas, local classes and SciPy's laws."""

import io
import sys
import sysconfig
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

_INSTALLED = {"site-packages", "dist-packages"}
_registry = threading.Lock()  # cloudpickle has one list of the modules to pickle by value


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, thing: Any) -> Any:
        stats: Any = sys.modules.get("scipy.stats")
        # Pickle calls __new__ with no arguments, and Normal's then makes a StandardNormal.
        if isinstance(thing, getattr(stats, "Normal", ())):
            return object.__new__, (type(thing),), vars(thing)
        # This one would come back with its list of probabilities read as an array of laws.
        if type(thing).__name__ == "poisson_binomial_frozen":
            return partial(stats.poisson_binom, **thing.kwds), thing.args
        return super().reducer_override(thing)


def dumps(thing: object) -> bytes:
    """For `pickle.loads`. What can be imported is stored by its name."""
    stream = io.BytesIO()
    _Pickler(stream).dump(thing)
    return stream.getvalue()


@contextmanager
def users_code_by_value() -> Iterator[None]:
    """Within this, `dumps` stores the code itself of any module that is not installed."""
    with _registry, ExitStack() as stack:
        registered = cloudpickle.list_registry_pickle_by_value()
        for module in _users_modules():
            if module.__name__ not in registered:
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


def _users_modules() -> Iterator[ModuleType]:
    standard = sysconfig.get_path("stdlib")
    for name, module in sys.modules.copy().items():
        if type(module) is not ModuleType or module.__name__ != name:
            continue
        file = Path(str(vars(module).get("__file__")))
        installed = file.is_relative_to(standard) or not _INSTALLED.isdisjoint(file.parts)
        if file.suffix == ".py" and not installed and name.partition(".")[0] != "pmle":
            yield module
