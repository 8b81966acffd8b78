"""The options that describe a task, for every command that takes one."""

import argparse
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from pmle import models
from pmle.beta import Alpha, Beta
from pmle.cli.common_options import fields_of
from pmle.cli.notation import arguments_of, defaults_of, name_of
from pmle.cli.task_parts import (
    SPHERES,
    parse_model,
    parse_penalty,
    parse_rows,
    parse_signal,
    parse_space,
)
from pmle.penalties import Penalty
from pmle.rows import Rows
from pmle.signals import Signal
from pmle.spaces import Space, SpaceLike, Sphere
from pmle.tasks import Task, universal_task

PARTS = ("model", "loss", "signal", "space", "penalty", "rows")

CATALOGUE = """\
models and losses (each also takes snr=, which otherwise comes from --snr):
  gaussian:mean=0,sigma=1    as a loss, least squares
  bernoulli:p=0.5            the block model
  sparse-rademacher:p=P      outcomes -1, 0 and 1
  signs                      the signs of a spiked Gaussian matrix
  poisson:rate=R             counts
  huber:delta=D              a loss only
  t:df=3, laplace, cauchy    additive noise from any continuous law in scipy.stats
  transformed:tanh           a function of a spiked Gaussian matrix: NumPy's, or FILE.py:NAME
  FILE.py:NAME               run FILE.py and take NAME: a model, a function g(y, w), or a
                             function of snr that returns either, as in FILE.py:NAME:delta=2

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
  sphere:norm=1, orthant     all vectors of that mean square, or the non-negative ones

penalties:
  l1:kappa=K
  prior, prior:LAW           minus the log of the signal's law, or of another
  FILE.py:NAME               a function of one entry, on a finite space

rows (SCALES is written like a signal, or is a file with one number for each row):
  noise:SCALES               the noise of a pair is multiplied by both rows' scales
  unweighted-noise:SCALES    the same, but the loss does not allow for it
  observed:SCALES            a pair is seen with the product of both rows' chances
  degrees:SCALES             a Poisson mean is multiplied by both rows' relative degrees
  hints:accuracy=A,revealed=R
  classes:F1/F2/F3@SHARE,... the factors of b1, b2 and b3, for each class

The names of arguments may be left out: huber:1.5, t:3, interval:-1,1.
"""


def add_task_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = CATALOGUE
    task = parser.add_argument_group("the task")
    task.add_argument("--snr", type=float, help="the signal-to-noise ratio")
    task.add_argument("--model", help="the law of the data (default: gaussian)")
    task.add_argument("--loss", help="what is maximised (default: the model's own likelihood)")
    task.add_argument(
        "--beta", metavar="B1,B2,B3,B4", help="the four numbers, in place of a model and a loss"
    )
    task.add_argument(
        "--signal", default="rademacher", help="the law of the true entries (default: rademacher)"
    )
    task.add_argument("--space", help="the values of the estimate (default: those of the signal)")
    task.add_argument(
        "--alpha",
        type=parse_alpha,
        help="centre the score, with this ridge on the mean, or 'auto' to fit the offset "
        "(default: no centring)",
    )
    task.add_argument("--size", type=float, help="the share of non-zero entries in the estimate")
    task.add_argument("--norm", type=float, help="its mean square")
    task.add_argument("--penalty", help="subtracted at each entry")
    task.add_argument("--rows", help="how the rows differ (default: they are alike)")
    task.add_argument("--null", choices=["degree"], help="fit the null to the degrees: modularity")
    task.add_argument("--order", type=int, default=2, help="of a spiked tensor (default: 2)")


def task_from_arguments(arguments: argparse.Namespace) -> Task:
    return TaskOptions.from_arguments(arguments).checked_task()


@dataclass(frozen=True)
class TaskOptions:
    """A task as it was typed. Calling it builds the task, so it serves as a sweep's family.

    A part that is not text is taken as it is.
    """

    snr: float | None
    model: str | models.Model | None
    loss: str | models.Model | None
    beta: str | Sequence[float] | None
    signal: str | Signal
    space: str | SpaceLike | Sphere | None
    alpha: Alpha
    size: float | None = None
    norm: float | None = None
    penalty: str | Penalty | None = None
    rows: str | Rows | None = None
    null: str | None = None
    order: float = 2

    @classmethod
    def from_arguments(cls, arguments: argparse.Namespace) -> Self:
        return cls(**fields_of(arguments, *cls.__dataclass_fields__))

    def __call__(self, **changes: Any) -> Task:
        """The task, after `changes` to whole options or to PART.ARGUMENT, such as loss.delta."""
        whole = {name: changes.pop(name) for name in vars(self) if name in changes}
        return replace(self, **whole)._task(changes)

    def checked_task(self) -> Task:
        task = self()
        if self.snr not in (None, getattr(task.model, "snr", None)):
            self.check_snr_matters([{}])
        return task

    def check_snr_matters(self, points: Iterable[Mapping[str, Any]]) -> None:
        """Refuse an snr that would be ignored at all of `points`, which are sets of changes."""
        for point in points:
            try:
                one, other = (self(**{**point, "snr": snr}) for snr in (1.0, 2.0))
            except (ValueError, TypeError, ArithmeticError):
                return  # reported when that point's own task is built
            if (one.model, one.loss) != (other.model, other.loss):
                return
        raise ValueError(
            "snr would have no effect, since the model and the loss each fix their own; "
            "leave it out in one place"
        )

    def _task(self, changes: Mapping[str, float]) -> Task:
        of: dict[str, dict[str, float]] = {part: {} for part in (*PARTS, "beta")}
        for name, value in changes.items():
            part, _, argument = name.partition(".")
            if part not in of or not argument:
                raise ValueError(
                    f"cannot vary {name!r}: use snr, alpha, size, norm, order, or an argument of "
                    "the model, loss, signal, space, penalty, rows or beta, such as loss.delta"
                )
            of[part][argument] = value
        signal, own_space = parse_signal(self.signal, of["signal"])
        space = self._space(own_space, of["space"])
        if (of["penalty"] and self.penalty is None) or (of["rows"] and self.rows is None):
            raise ValueError("to vary an argument of the penalty or the rows, give that option too")
        extras: dict[str, Any] = {
            "size": self.size,
            "norm": self.norm,
            "penalty": parse_penalty(self.penalty, signal, of["penalty"])
            if isinstance(self.penalty, str)
            else self.penalty,
            "rows": parse_rows(self.rows, signal, of["rows"])
            if isinstance(self.rows, str)
            else self.rows,
            "null": self.null,
            "order": int(self.order) if self.order == int(self.order) else self.order,
        }
        if self.beta is None and not of["beta"]:
            return Task(
                *self._model_and_loss(of["model"], of["loss"]), signal, space, self.alpha, **extras
            )
        if self.snr is not None or self.model or self.loss or of["model"] or of["loss"]:
            raise ValueError("--beta takes the place of --snr, --model and --loss; leave those out")
        wanted = dict.fromkeys(Beta._fields) | {"b4": 0.0}
        text = self.beta if isinstance(self.beta, str | None) else ",".join(map(str, self.beta))
        beta = arguments_of("--beta", f"beta:{text or ''}", wanted, of["beta"])
        plain = universal_task(beta.values())
        return Task(plain.model, plain.loss, signal, space, self.alpha, **extras)

    def _space(self, own: Space | None, changes: dict[str, float]) -> Any:
        """`own` is that of the signal's values, which serves unless another was given."""
        if isinstance(self.space, str):
            kind = SPHERES.get(name_of(self.space))
            if kind is None:
                return parse_space(self.space, changes)
            return kind(**arguments_of("--space", self.space, defaults_of(kind), changes))
        if self.space is not None:
            return self.space
        if changes:
            ends = {} if own is None else {"low": own.low, "high": own.high}
            return parse_space("interval", ends | changes)
        if own is None:
            raise ValueError(f"--signal {self.signal} needs a --space, such as interval:-3,3")
        return own

    def _model_and_loss(
        self, of_model: dict[str, float], of_loss: dict[str, float]
    ) -> tuple[models.Model, models.Model]:
        text = "gaussian" if self.model is None else self.model
        model = parse_model("--model", text, self.snr, of_model)
        if self.loss is not None:
            snr = getattr(model, "snr", None) if self.snr is None else self.snr
            return model, parse_model("--loss", self.loss, snr, of_loss)
        if of_loss:
            return model, parse_model("--loss", text, self.snr, of_model | of_loss)
        return model, model


def parse_alpha(word: str) -> Alpha:
    try:
        return "auto" if word == "auto" else float(word)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a number or 'auto', not {word!r}") from None
