"""A task's parts from their text: models, signals, spaces, penalties and rows."""

import inspect
import math
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pmle import models
from pmle.cli.notation import (
    arguments_of,
    defaults_of,
    frozen_law,
    name_of,
    parse_number,
    scipy_law,
)
from pmle.cli.user_files import reference_in
from pmle.penalties import L1, LogPrior, Penalty
from pmle.rows import (
    RowClass,
    Rows,
    side_information,
    uneven_degrees,
    uneven_missingness,
    uneven_noise,
)
from pmle.signals import Signal, as_signal
from pmle.spaces import Finite, Interval, Orthant, Space, Sphere

_MODELS: dict[str, Callable[..., models.Model]] = {
    "gaussian": models.Gaussian,
    "bernoulli": models.Bernoulli,
    "sparse-rademacher": models.SparseRademacher,
    "signs": models.Signs,
    "poisson": models.Poisson,
    "huber": models.Huber,
}
SPHERES: dict[str, Callable[..., Sphere]] = {"sphere": Sphere, "orthant": Orthant}
_MOST_IMPLIED_VALUES = 64
_SIGNALS: dict[str, Callable[..., Signal]] = {
    "rademacher": Signal.rademacher,
    "bernoulli": Signal.bernoulli,
    "sparse-rademacher": Signal.sparse_rademacher,
    "uniform": Signal.uniform,
}
_SCALED: dict[str, Callable[[Any], Rows]] = {
    "noise": uneven_noise,
    "unweighted-noise": lambda scales: uneven_noise(scales, weighted=False),
    "observed": uneven_missingness,
    "degrees": uneven_degrees,
}


def parse_law(
    option: str, text: str, changes: Mapping[str, float]
) -> tuple[Signal, tuple[float, float]]:
    """A law, and the ends of its support."""
    if not text[:1].isalpha():
        if changes:
            raise ValueError(f"{option} {text} has no argument {next(iter(changes))!r} to vary")
        pairs = [word.partition("@") for word in text.split(",")]
        atoms = [parse_number(option, atom) for atom, _, _ in pairs]
        weights = [parse_number(option, weight) for _, at, weight in pairs if at]
        return Signal(atoms, weights or None), (min(atoms), max(atoms))
    if name_of(text) in _SIGNALS:
        build = _SIGNALS[name_of(text)]
        given = arguments_of(option, text, defaults_of(build), changes)
        signal = build(**given)
        return signal, (given.get("a", signal.atoms[0]), given.get("b", signal.atoms[-1]))
    law, wanted = scipy_law(option, text, _SIGNALS)
    frozen = frozen_law(option, text, law, arguments_of(option, text, wanted, changes))
    return Signal.from_scipy(frozen), frozen.support()


def parse_scales(option: str, text: str, changes: Mapping[str, float]) -> Any:
    """A law, or a file that holds one number for each row."""
    if changes or len(text) > 250 or not Path(text).is_file():
        if re.search(r"\.[a-z]{3,}$", text):
            raise FileNotFoundError(f"{option}: there is no file {text}")
        return parse_law(option, text, changes)[0]
    from pmle.data import read_table

    try:
        lines = Path(text).read_text("utf-8-sig").splitlines()
        table = np.array([line.split() for line in lines if line.strip()], dtype=float, ndmin=2)
    except ValueError:  # a header, names or another encoding
        try:
            table = read_table(text).to_numpy()
        except ValueError as error:
            raise ValueError(f"{option} {text} must hold one number for each row") from error
    if 1 not in table.shape:
        raise ValueError(f"{option} {text} must hold one column of numbers, not {table.shape[1]}")
    return table.ravel()


def parse_rows(text: str, signal: Signal, changes: Mapping[str, float]) -> Rows:
    kind, rest = name_of(text), text.partition(":")[2]
    if kind in _SCALED and rest:
        return _SCALED[kind](parse_scales("--rows", rest, changes))
    if kind == "hints":
        wanted = {"accuracy": 1 / signal.atoms.size, "revealed": 0.0}
        return side_information(signal, **arguments_of("--rows", text, wanted, changes))
    if kind == "classes" and rest and not changes:
        return [_row_class(word) for word in rest.split(",")]
    raise ValueError(
        f"--rows {text}: expected {', '.join(f'{name}:SCALES' for name in _SCALED)}, "
        "hints:ACCURACY,REVEALED or classes:F1/F2/F3@SHARE,..."
    )


def _row_class(word: str) -> RowClass:
    listed, _, share = word.partition("@")
    if not share:
        raise ValueError(f"--rows: the class {word} needs its share, as in {listed}@0.5")
    factors: Any = [parse_number("--rows", factor) for factor in listed.split("/")]
    return RowClass(parse_number("--rows", share), factors)


def parse_penalty(text: str, signal: Signal | None, changes: Mapping[str, float]) -> Penalty:
    if name_of(text) == "l1":
        return L1(**arguments_of("--penalty", text, defaults_of(L1), changes))
    if name_of(text) == "prior":
        if law := text.partition(":")[2]:
            return LogPrior(parse_law("--penalty", law, changes)[0])
        if signal is None or changes:
            raise ValueError("--penalty prior needs its law here, as in prior:0@0.9,1@0.1")
        return LogPrior(signal)
    if reference := reference_in(text):
        arguments_of("--penalty", reference.call, {}, changes)
        return reference.load()
    raise ValueError(f"--penalty {text}: expected l1:KAPPA, prior, prior:LAW or FILE.py:NAME")


def parse_space(text: str, changes: Mapping[str, float] | None = None) -> Space:
    """`-1,0,1` or `interval:-1,1`."""
    if name_of(text) == "interval":
        return Interval(**arguments_of("--space", text, defaults_of(Interval), changes or {}))
    if changes or not re.match(r"\s*[-+.\d]", text):
        raise ValueError(f"--space {text}: expected values such as -1,0,1, or interval:LOW,HIGH")
    return Finite([parse_number("--space", word) for word in text.split(",")])


def parse_model(
    option: str, text: str | models.Model, snr: float | None, changes: Mapping[str, float]
) -> models.Model:
    if not isinstance(text, str):
        return text
    if name_of(text) == "transformed":
        strength = arguments_of(option, "transformed", {"snr": snr}, changes)["snr"]
        return models.Transformed(_entrywise(option, text.partition(":")[2]), strength)
    if reference := reference_in(text):
        defined = reference.load()
        if inspect.isfunction(defined) and next(iter(defaults_of(defined)), "") == "snr":
            wanted = defaults_of(defined)
            own = wanted.pop("snr")
            wanted["snr"] = own if snr is None else snr
            defined = defined(**arguments_of(option, reference.call, wanted, changes))
        else:
            arguments_of(option, reference.call, {}, changes)
        return models.as_model(f"{option} {text}", defined)
    if name_of(text) in _MODELS:
        kind = _MODELS[name_of(text)]
        wanted = defaults_of(kind)
        wanted.pop("snr")
        return kind(**arguments_of(option, text, wanted | {"snr": snr}, changes))
    law, wanted = scipy_law(option, text, _MODELS)
    given = arguments_of(option, text, wanted | {"snr": snr}, changes)
    strength = given.pop("snr")
    return models.Additive(frozen_law(option, text, law, given), strength)


def _entrywise(option: str, text: str) -> Callable[[Any], Any]:
    if reference := reference_in(text):
        arguments_of(option, reference.call, {}, {})
        return reference.load()
    function = getattr(np, text, None)
    if not isinstance(function, np.ufunc) or function.nin != 1:
        raise ValueError(
            f"{option} transformed:{text}: expected a NumPy function such as tanh, or FILE.py:NAME"
        )
    return function


def parse_signal(text: str | Signal, changes: Mapping[str, float]) -> tuple[Signal, Space | None]:
    """The signal, and the space of its own values if that is bounded and not too large."""
    if isinstance(text, str):
        signal, ends = parse_law("--signal", text, changes)
    else:
        signal = as_signal(text)
        ends = (-math.inf, math.inf) if signal.continuous else (signal.atoms[0], signal.atoms[-1])
    if ends[1] - ends[0] == math.inf:
        return signal, None
    if signal.continuous:
        return signal, Interval(*ends)
    return signal, Finite(signal.atoms) if signal.atoms.size <= _MOST_IMPLIED_VALUES else None
