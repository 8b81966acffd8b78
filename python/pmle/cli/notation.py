"""The notation NAME:ARGUMENTS, as in `huber:delta=1.5` or `t:3`."""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any


def parse_number(option: str, word: str) -> float:
    try:
        number = float(word)
    except ValueError:
        number = math.nan
    if math.isnan(number):
        raise ValueError(f"{option}: expected a number, not {word!r}")
    return number


def scipy_law(
    option: str, text: str, catalogue: Mapping[str, object]
) -> tuple[Any, dict[str, float | None]]:
    from scipy import stats

    law = getattr(stats, name_of(text).replace("-", "_"), None)
    if not isinstance(law, stats.rv_continuous | stats.rv_discrete):
        raise ValueError(
            f"{option} {text}: expected {', '.join(catalogue)} or a law in scipy.stats"
        )
    wanted: dict[str, float | None] = dict.fromkeys((law.shapes or "").replace(",", " ").split())
    wanted["loc"] = 0.0
    if isinstance(law, stats.rv_continuous):
        wanted["scale"] = 1.0
    return law, wanted


def frozen_law(option: str, text: str, law: Any, given: Mapping[str, float]) -> Any:
    frozen = law(**given)
    low, high = frozen.support()
    if not low <= high:  # SciPy signals bad arguments by NaN
        raise ValueError(f"{option} {text}: scipy.stats.{law.name} is not defined for {given}")
    return frozen


def name_of(text: str) -> str:
    return text.partition(":")[0].strip().lower().replace("_", "-")


def defaults_of(build: Callable[..., object]) -> dict[str, float | None]:
    """Each argument with its default, or None if it has none."""
    return {
        name: None if parameter.default is parameter.empty else parameter.default
        for name, parameter in inspect.signature(build).parameters.items()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


def arguments_of(
    option: str, text: str, wanted: Mapping[str, float | None], changes: Mapping[str, float]
) -> dict[str, float]:
    """The defaults in `wanted`, overridden by what `text` gives and then by `changes`."""
    listed = text.partition(":")[2]
    takes = f"{option} {name_of(text)} takes {', '.join(wanted) or 'no arguments'}"
    typed: dict[str, float] = {}
    for position, word in enumerate(listed.split(",") if listed else []):
        name, equals, number = word.rpartition("=")
        if not equals and position >= len(wanted):
            raise ValueError(f"{takes}, but {text} gives more")
        name = name.strip() if equals else list(wanted)[position]
        if name in typed:
            raise ValueError(f"{option} {text} gives {name} twice")
        typed[name] = parse_number(option, number)
    if unknown := [name for name in (*typed, *changes) if name not in wanted]:
        raise ValueError(f"{takes}, not {unknown[0]!r}")
    given = {}
    for name, value in {**wanted, **typed, **changes}.items():
        if value is None:
            example = "--snr 1.5" if name == "snr" else f"{name}=..."
            raise ValueError(f"{option} {text} needs its {name}, as in {example}")
        given[name] = value
    return given
