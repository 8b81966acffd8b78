"""Several losses for one model, best first."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, cast

from pmle._arguments import thread_count
from pmle._parallel import run_all
from pmle.beta import Alpha
from pmle.decisions.assessment import assess
from pmle.decisions.families import failure_text
from pmle.models import Model, as_model
from pmle.signals import Signal
from pmle.spaces import Space, SpaceLike
from pmle.tasks import Task

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = (
    "cosine",
    "efficiency",
    "eigenvector_cosine",
    "bayes_cosine",
    "regime",
    "converged",
    "failure",
)


def rank_losses(
    model: Model,
    losses: Mapping[str, Model] | Iterable[Model],
    signal: Signal,
    space: SpaceLike,
    alpha: Alpha = None,
    *,
    threads: int | None = None,
) -> pd.DataFrame:
    """A row for each loss, by falling cosine. A loss with no prediction comes last, with the cause.

    `efficiency` is b2^2 / b1 over the Fisher information: the share that the loss's score keeps.
    """
    import pandas as pd

    if not isinstance(losses, Iterable):
        raise TypeError(f"losses must be a list of losses, or a dict of them, not {losses!r}")
    pairs = losses.items() if isinstance(losses, Mapping) else [(None, loss) for loss in losses]
    tasks = [Task(model, loss, signal, cast(Space, space), alpha) for _, loss in pairs]
    if not tasks:
        raise ValueError("losses is empty")
    names = [repr(as_model("loss", loss)) if name is None else name for name, loss in pairs]
    rows = run_all(lambda i: _row(tasks[i]), len(tasks), thread_count(threads), "Ranking")
    table = pd.DataFrame(rows, index=pd.Index(names, name="loss"), columns=_COLUMNS)
    return table.iloc[sorted(range(len(rows)), key=lambda i: _sort_key(rows[i]))]


def _row(task: Task) -> dict[str, Any]:
    try:
        found = assess(task)
    except (ValueError, ArithmeticError) as error:
        return {"converged": False, "failure": failure_text(error)}
    b1, b2, information = task.beta.b1, task.beta.b2, found.fisher_information
    efficiency = (b2 / b1) * (b2 / information) if b1 > 0 and information > 0 else math.nan
    return found.to_dict() | {"efficiency": efficiency, "failure": ""}


def _sort_key(row: dict[str, Any]) -> tuple[bool, float]:
    cosine = row.get("cosine", math.nan)
    return bool(row["failure"]), 1.0 if math.isnan(cosine) else -cosine
