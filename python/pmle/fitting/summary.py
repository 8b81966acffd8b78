"""A fit in words."""

import math
import textwrap
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from pmle.spaces import Finite

if TYPE_CHECKING:
    from pmle.fitting.result import Fit

_WIDTH = 100
_LEAST_CERTAIN = 5
_STATUS = {
    "optimal": "proven optimal",
    "heuristic": "best found, not proven optimal",
    "time_limit": "best found before the time limit",
}
_SCALED = {"squares": "least squares", "huber": "Huber's loss", "cauchy": "the Cauchy loss"}


def summarise(fit: "Fit", names: int = 8) -> str:
    """At most `names` rows of each group are listed."""
    settings, matrix = fit.settings, fit.matrix
    loss = f"{_SCALED[settings.scaled]}, scale from the data" if settings.scaled else repr(fit.loss)
    entries = [
        ("Data", f"{matrix.n} rows; {matrix.missing} missing pairs; {matrix.duplicates} duplicate "
         f"edges added up; {matrix.loops} loops (diagonal) ignored"),
        ("Fit", f"{loss}; space {settings.space}; null {settings.null or 'none'}"
         + ("; the groups repel" if _repels(fit) else "")),
        ("Value", f"{fit.value:.6g} per row ({_STATUS[fit.status]})"),
    ]  # fmt: skip
    if fit.bound is not None and fit.status != "optimal":
        entries.append(("Bound", f"no estimate has a value above {fit.bound:.6g}"))
    if not math.isnan(fit.agreement):
        entries.append(
            ("Agreement", f"{fit.agreement:.3f} (mean cosine of {fit.restarts} restarts)")
        )
    labels, known = fit.labels, np.flatnonzero(~fit.undetermined)
    if isinstance(settings.space, Finite):
        for value, members in fit.groups().items():
            entries.append((f"Group {value:+g}" if value else "Group 0", _counted(members, names)))
        weakest = known[np.argsort(fit.margins[known], kind="stable")[:_LEAST_CERTAIN]]
        margins = [f"{labels[row]} ({fit.margins[row]:.3g})" for row in weakest]
        entries.append(("Low margins", _listed(margins, _LEAST_CERTAIN)))
    else:
        ranked = known[np.argsort(-fit.x[known], kind="stable")]
        ranking = [f"{labels[row]} ({fit.x[row]:.3g})" for row in ranked]
        entries += [("Highest", _listed(ranking[:5], 5)), ("Lowest", _listed(ranking[:-6:-1], 5))]
    if fit.undetermined.any():
        unknown = [labels[row] for row in np.flatnonzero(fit.undetermined)]
        entries.append(("Undetermined", _counted(unknown, names)))
    if alike := _look_alikes(labels):
        entries.append(("Similar names", f"kept as separate rows: {_listed(alike, names)}"))
    return two_columns(entries)


def _look_alikes(labels: Sequence[Hashable]) -> list[Hashable]:
    """Names that differ only in case, width or a final full stop, as when one was mistyped."""
    spellings = defaultdict(list)
    for label in labels:
        spellings[unicodedata.normalize("NFKC", str(label)).casefold().rstrip(". ")].append(label)
    return [label for alike in spellings.values() if len(alike) > 1 for label in alike]


def _repels(fit: "Fit") -> bool:
    return (fit.loss.location_snr or 0.0) < 0 or fit.settings.groups == "repel"


def two_columns(entries: Sequence[tuple[str, str]]) -> str:
    indent = max(len(heading) for heading, _ in entries) + 2
    return "\n".join(
        heading.ljust(indent) + ("\n" + " " * indent).join(_wrapped(text, _WIDTH - indent))
        for heading, text in entries
    )


def _wrapped(text: str, width: int) -> list[str]:
    lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
    return [line.replace("\N{NO-BREAK SPACE}", " ") for line in lines]


def _counted(labels: Sequence[Hashable], most: int) -> str:
    return f"{len(labels)} {'row' if len(labels) == 1 else 'rows'}: {_listed(labels, most)}"


def _listed(labels: Sequence[Hashable], most: int) -> str:
    """Names are not split across lines, and cannot send control codes to a terminal."""
    shown = [
        "".join(c if c.isprintable() else "?" for c in str(label)).replace(
            " ", "\N{NO-BREAK SPACE}"
        )
        for label in labels[:most]
    ]
    return ", ".join(shown) + (f" and {len(labels) - most} more" if len(labels) > most else "")
