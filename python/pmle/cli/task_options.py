"""The options that describe a task, for every command that takes one.

A model, loss, signal or space is written NAME or NAME:ARGUMENTS, as in `huber:delta=1.5`.
"""

import argparse
import functools
import inspect
import re
import runpy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from pmle import models
from pmle.beta import Alpha
from pmle.signals import Signal
from pmle.spaces import Finite, Interval, Space
from pmle.tasks import Task

PARTS = ("model", "loss", "signal", "space")

_MODELS = {
    "gaussian": "Gaussian",
    "bernoulli": "Bernoulli",
    "sparse-rademacher": "SparseRademacher",
    "signs": "Signs",
    "poisson": "Poisson",
    "huber": "Huber",
}
_SIGNALS: dict[str, Callable[..., Signal]] = {
    "rademacher": Signal.rademacher,
    "bernoulli": Signal.bernoulli,
    "sparse-rademacher": Signal.sparse_rademacher,
    "uniform": Signal.uniform,
}
_MOST_IMPLIED_VALUES = 64

CATALOGUE = """\
models and losses (each also takes snr=, which otherwise comes from --snr):
  gaussian:mean=0,sigma=1    as a loss, least squares
  bernoulli:p=0.5            the block model
  sparse-rademacher:p=P      outcomes -1, 0 and 1
  signs                      the signs of a spiked Gaussian matrix
  poisson:rate=R             counts
  huber:delta=D              a loss only
  t:df=3, laplace, cauchy    additive noise from any continuous law in scipy.stats
  FILE.py:NAME               run FILE.py and take NAME, a model or a function g(y, w)

signals:
  rademacher                 -1 or 1
  bernoulli:rho=R            1 with probability R, otherwise 0
  sparse-rademacher:rho=R    -1 or 1 with total probability R, otherwise 0
  uniform:a=-1,b=1
  -1@0.3,1@0.7               values, with their probabilities or all equally likely
  beta:a=2,b=3               any other law in scipy.stats

spaces:
  -1,0,1                     a finite set
  interval:low=-1,high=1

The names of arguments may be left out: huber:1.5, t:3, interval:-1,1.
"""


def add_task_arguments(parser: argparse.ArgumentParser) -> None:
    # By default argparse takes -1,0,1 for an option, because it is not a single number.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    parser.epilog = CATALOGUE
    task = parser.add_argument_group("the task")
    task.add_argument("--snr", type=float, help="the signal-to-noise ratio")
    task.add_argument("--model", default="gaussian", help="the law of the data (default: gaussian)")
    task.add_argument("--loss", help="what is maximised (default: the model's own likelihood)")
    task.add_argument(
        "--signal", default="rademacher", help="the law of the true entries (default: rademacher)"
    )
    task.add_argument("--space", help="the values of the estimate (default: those of the signal)")
    task.add_argument(
        "--alpha",
        type=_alpha,
        help="centre the score, with this ridge on the mean, or 'auto' to fit the offset "
        "(default: no centring)",
    )


def task_from_arguments(arguments: argparse.Namespace) -> Task:
    return TaskOptions.from_arguments(arguments)()


@dataclass(frozen=True)
class TaskOptions:
    """A task as it was typed. Calling it builds the task, so it serves as a sweep's family."""

    snr: float | None
    model: str
    loss: str | None
    signal: str
    space: str | None
    alpha: Alpha

    @classmethod
    def from_arguments(cls, arguments: argparse.Namespace) -> Self:
        return cls(**{name: getattr(arguments, name) for name in ("snr", *PARTS, "alpha")})

    def __call__(self, **changes: Any) -> Task:
        """The task, after `changes` to whole options or to PART.ARGUMENT, such as loss.delta."""
        whole = {name: changes.pop(name) for name in vars(self) if name in changes}
        return replace(self, **whole)._task(changes)

    def _task(self, changes: Mapping[str, float]) -> Task:
        of: dict[str, dict[str, float]] = {part: {} for part in PARTS}
        for name, value in changes.items():
            part, _, argument = name.partition(".")
            if part not in of or not argument:
                raise ValueError(
                    f"cannot vary {name!r}: use snr, alpha, or an argument of the model, loss, "
                    "signal or space, such as loss.delta or signal.rho"
                )
            of[part][argument] = value
        model = _model("--model", self.model, self.snr, of["model"])
        if self.loss is not None:
            loss = _model("--loss", self.loss, getattr(model, "snr", self.snr), of["loss"])
        elif of["loss"]:
            loss = _model("--loss", self.model, self.snr, of["model"] | of["loss"])
        else:
            loss = model
        signal, own_space = _signal(self.signal, of["signal"])
        if self.space is not None or of["space"]:
            space = parse_space(self.space or "interval", of["space"])
        elif own_space is not None:
            space = own_space
        else:
            raise ValueError(f"--signal {self.signal} needs a --space, such as interval:-3,3")
        return Task(model, loss, signal, space, alpha=self.alpha)


def parse_space(text: str, changes: Mapping[str, float] | None = None) -> Space:
    """`-1,0,1` or `interval:-1,1`."""
    if _name(text) == "interval":
        return Interval(**_arguments("--space", text, _signature(Interval), changes or {}))
    if changes or text[:1].isalpha():
        raise ValueError(f"--space {text}: expected values such as -1,0,1, or interval:LOW,HIGH")
    return Finite([parse_number("--space", word) for word in text.split(",")])


def parse_number(option: str, word: str) -> float:
    try:
        return float(word)
    except ValueError:
        raise ValueError(f"{option}: expected a number, not {word!r}") from None


def _alpha(word: str) -> Alpha:
    try:
        return "auto" if word == "auto" else float(word)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a number or 'auto', not {word!r}") from None


def _model(option: str, text: str, snr: float | None, changes: Mapping[str, float]) -> models.Model:
    path, _, variable = text.rpartition(":")
    if path.endswith(".py"):
        if changes:
            raise ValueError(f"{option} {text} has no argument {next(iter(changes))!r} to vary")
        return _defined_in(path, variable)
    if _name(text) in _MODELS:
        kind = getattr(models, _MODELS[_name(text)])
        wanted = _signature(kind)
        wanted.pop("snr")
        return kind(**_arguments(option, text, wanted | {"snr": snr}, changes))
    law, wanted = _scipy_law(option, text, _MODELS)
    given = _arguments(option, text, wanted | {"snr": snr}, changes)
    strength = given.pop("snr")
    return models.Additive(_frozen(option, text, law, given), strength)


@functools.cache
def _defined_in(path: str, variable: str) -> models.Model:
    try:
        defined = runpy.run_path(path).get(variable)
    except Exception as error:
        raise ValueError(f"cannot run {path}: {type(error).__name__}: {error}") from error
    if defined is None:
        raise ValueError(f"{path} defines no model or function named {variable!r}")
    return models.as_model(f"{variable} in {path}", defined)


def _signal(text: str, changes: Mapping[str, float]) -> tuple[Signal, Space | None]:
    """The signal, and the space of its own values if that is bounded and not too large."""
    if not text[:1].isalpha():
        if changes:
            raise ValueError(f"--signal {text} has no argument {next(iter(changes))!r} to vary")
        pairs = [word.partition("@") for word in text.split(",")]
        atoms = [parse_number("--signal", atom) for atom, _, _ in pairs]
        weights = [parse_number("--signal", weight) for _, at, weight in pairs if at]
        signal, ends = Signal(atoms, weights or None), (min(atoms), max(atoms))
    elif _name(text) in _SIGNALS:
        build = _SIGNALS[_name(text)]
        given = _arguments("--signal", text, _signature(build), changes)
        signal = build(**given)
        ends = (given.get("a", signal.atoms[0]), given.get("b", signal.atoms[-1]))
    else:
        law, wanted = _scipy_law("--signal", text, _SIGNALS)
        frozen = _frozen("--signal", text, law, _arguments("--signal", text, wanted, changes))
        signal, ends = Signal.from_scipy(frozen), frozen.support()
    if ends[1] - ends[0] == float("inf"):
        return signal, None
    if signal.continuous:
        return signal, Interval(*ends)
    return signal, Finite(signal.atoms) if signal.atoms.size <= _MOST_IMPLIED_VALUES else None


def _scipy_law(
    option: str, text: str, catalogue: Mapping[str, object]
) -> tuple[Any, dict[str, float | None]]:
    from scipy import stats

    law = getattr(stats, _name(text).replace("-", "_"), None)
    if not isinstance(law, stats.rv_continuous | stats.rv_discrete):
        raise ValueError(
            f"{option} {text}: expected {', '.join(catalogue)} or a law in scipy.stats"
        )
    wanted: dict[str, float | None] = dict.fromkeys((law.shapes or "").replace(",", " ").split())
    wanted["loc"] = 0.0
    if isinstance(law, stats.rv_continuous):
        wanted["scale"] = 1.0
    return law, wanted


def _frozen(option: str, text: str, law: Any, given: Mapping[str, float]) -> Any:
    frozen = law(**given)
    low, high = frozen.support()
    if not low <= high:  # SciPy signals bad arguments by NaN
        raise ValueError(f"{option} {text}: scipy.stats.{law.name} is not defined for {given}")
    return frozen


def _name(text: str) -> str:
    return text.partition(":")[0].strip().lower().replace("_", "-")


def _signature(build: Callable[..., object]) -> dict[str, float | None]:
    """Each argument with its default, or None if it has none."""
    return {
        name: None if parameter.default is parameter.empty else parameter.default
        for name, parameter in inspect.signature(build).parameters.items()
    }


def _arguments(
    option: str, text: str, wanted: Mapping[str, float | None], changes: Mapping[str, float]
) -> dict[str, float]:
    """The defaults in `wanted`, overridden by what `text` gives and then by `changes`."""
    listed = text.partition(":")[2]
    takes = f"{option} {_name(text)} takes {', '.join(wanted) or 'no arguments'}"
    typed: dict[str, float] = {}
    for position, word in enumerate(listed.split(",") if listed else []):
        name, equals, number = word.rpartition("=")
        if not equals and position >= len(wanted):
            raise ValueError(f"{takes}, but {text} gives more")
        name = name.strip() if equals else list(wanted)[position]
        if name in typed:
            raise ValueError(f"{option} {text} gives {name} twice")
        typed[name] = parse_number(option, number)
    given = {}
    for name, value in {**wanted, **typed, **changes}.items():
        if name not in wanted:
            raise ValueError(f"{takes}, not {name!r}")
        if value is None:
            cure = "--snr 1.5" if name == "snr" else f"{_name(text)}:{name}=..."
            raise ValueError(f"{option} {text} needs its {name}, as in {cure}")
        given[name] = value
    return given
