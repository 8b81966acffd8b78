"""A task as JSON values, which are the same in every process and every release.

pmle's own objects are known by their class and fields, and a user's code by what it returns. A
field at its default is left out, so a new field with a default leaves stored descriptions valid.
"""

import math
import numbers
from dataclasses import fields, is_dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from pmle._laws import Law, is_law
from pmle.models import Likelihood, Model, Transformed
from pmle.signals import Signal
from pmle.sweeps import probes
from pmle.sweeps.sketches import difference, listed, sketch
from pmle.tasks import Task

Description: TypeAlias = dict[str, Any]

_SPAN = "outcomes"  # the key of the model's outcomes around which a user's code was evaluated
_ATTRIBUTES = ("analytic", "fisher_information", "linear_score", "location_snr", "moments")


def describe(task: Task, simulated: bool) -> Description:
    return _Describer(task, simulated, None).description()


def mismatch(description: Description, task: Task, simulated: bool) -> str:
    """The part in which `task` is not the one described, such as "task.loss.snr"; or ""."""
    ours = _Describer(task, simulated, description.get(_SPAN)).description()
    return difference(ours, description, "task")


class _Describer:
    def __init__(self, task: Task, simulated: bool, span: list[float] | None) -> None:
        self._task, self._simulated, self._given_span = task, simulated, span

    def description(self) -> Description:
        description = self._fields(self._task)
        return description | {_SPAN: self._span} if "_span" in vars(self) else description

    @cached_property
    def _span(self) -> list[float]:
        if self._given_span is None:
            return probes.spanning_outcomes(self._task.model)
        return self._given_span

    def _fields(self, thing: Any) -> Description:
        kind = next(filter(_is_ours, type(thing).__mro__))
        description = {"kind": kind.__name__}
        for field in fields(kind) if is_dataclass(kind) else ():
            value = getattr(thing, field.name)
            if field.name != "function" and not _is_default(value, field.default):
                description[field.name] = self._value(field.name, value)
        return description

    def _value(self, name: str, value: Any) -> Any:
        if isinstance(value, bool | str | None):
            return value
        if isinstance(value, numbers.Real | np.bool_):
            return float(value)
        if isinstance(value, Model):
            return self._model(value, generates=name == "model")
        if isinstance(value, Signal):
            return self._signal(value)
        if is_law(value):
            return self._law(Law(name, value))
        if name == "rows" and isinstance(value, tuple):
            return {str(place): self._fields(each) for place, each in enumerate(value)}
        return self._fields(value) if is_dataclass(value) else listed(value)

    def _signal(self, signal: Signal) -> Description:
        """By its law where it has one, and not by the quadrature rule that stands in for it."""
        if isinstance(signal._law, Law):
            return self._law(signal._law)
        if signal._law is not None:
            return {"uniform": listed(signal._law)}
        return _table(signal.atoms, signal.weights)

    def _law(self, law: Law) -> Description:
        if law.built_in:
            parameters = {name: listed(value) for name, value in law.parameters.items()}
            if hasattr(law.scipy.dist, "parameterization"):  # stable laws have two
                parameters["parameterization"] = law.scipy.dist.parameterization
            return {"law": law.scipy.dist.name, **parameters}
        if table := law.table:
            return {"law": _table(*table)}
        return {"law": sketch(probes.of_law(law, self._span)), "ends": [law.low, law.high]}

    def _model(self, model: Model, generates: bool) -> Description:
        description, support = self._fields(model), []
        if isinstance(model, Transformed):
            description["function"] = sketch(probes.of_transformation(model.function))
        if isinstance(model, Likelihood) and isinstance(model.support, list):
            description["discrete"], support = True, model.support
        if isinstance(model, Likelihood) or not _is_ours(type(model)):
            description["function"] = sketch(probes.of_pairs(model, self._span, support))
        return description | self._overrides(model, generates)

    def _overrides(self, model: Model, generates: bool) -> Description:
        """What a subclass defines for itself beside g. Its law matters only if it is the model."""
        own = {name for kind in type(model).__mro__ if not _is_ours(kind) for name in vars(kind)}
        values = {name: probes.of_attribute(model, name) for name in _ATTRIBUTES if name in own}
        for name in ("score", "curvature"):
            if name in own:
                values[name] = probes.of_outcomes(getattr(model, name), self._span)
        if "derivative" in own:
            values["derivative"] = probes.of_pairs(model.derivative, self._span, [])
        if generates and "outcomes" in own:
            values["outcomes"] = probes.of_outcome_law(model, self._span)
        if generates and self._simulated and own & {"sample", "sampler"}:
            values["sample"] = probes.of_draws(model)
        return {name: sketch(each) for name, each in values.items()}


def _table(atoms: Any, weights: Any) -> Description:
    # Logarithms, since a rare atom can matter most; of a half, so that none is rounding alone.
    with np.errstate(divide="ignore"):
        return {"atoms": listed(atoms), "log weights": sketch(np.log(weights / 2))}


def _is_ours(kind: type) -> bool:
    return kind.__module__.partition(".")[0] == "pmle"


def _is_default(value: Any, default: Any) -> bool:
    if isinstance(value, float) and isinstance(default, float):
        return math.isclose(value, default, rel_tol=1e-13)
    return value is default or (isinstance(value, int | str | tuple) and value == default)
