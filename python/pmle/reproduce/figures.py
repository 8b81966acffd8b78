"""Figures 1 and 2 of the pseudo-likelihood paper: the cosine along projected gradient ascent.

The ascent moves in [-1, 1]^N, so each dashed line is the prediction for that interval. The
captions do not state the snr, so each figure has one near twice the threshold.
"""

from pathlib import Path
from typing import Any, NamedTuple

from pmle.models import Gaussian, SparseRademacher
from pmle.plots.canvas import check_picture_name, new_figure, save
from pmle.signals import Signal
from pmle.spaces import Interval
from pmle.tasks import Task

SIZE = 2500

_STEPS = 40
_BOX = (Signal.rademacher(), Interval(-1, 1))
_SHIFTED = Gaussian(2.0, mean=1.0)
_SPARSE = SparseRademacher(0.5, p=0.3)


class Figure(NamedTuple):
    title: str
    curves: dict[str, Task]  #: all with one model and signal


FIGURES = {
    "figure1": Figure(
        "Spiked matrix with noise of mean 1, snr 2",
        {
            "corrected least squares": Task(_SHIFTED, Gaussian(2.0), *_BOX, alpha=0.0),
            "least squares": Task(_SHIFTED, Gaussian(2.0), *_BOX),
        },
    ),
    "figure2": Figure(
        "Sparse Rademacher matrix with p = 0.3, snr 0.5",
        {
            "maximum likelihood": Task(_SPARSE, _SPARSE, *_BOX),
            "least squares": Task(_SPARSE, Gaussian(1.0), *_BOX),
            "corrected least squares": Task(_SPARSE, Gaussian(1.0), *_BOX, alpha=0.0),
        },
    ),
}


def draw_figure(name: str, folder: Path, seed: int, n: int = SIZE) -> tuple[Path, dict[str, Any]]:
    """Write `name`.png, and return its path and each curve with its prediction."""
    path = folder / f"{name}.png"
    check_picture_name(path)
    title, tasks = FIGURES[name]
    matrix, planted = next(iter(tasks.values())).sample(n, seed)
    curves = {
        label: {
            "cosines": task.ascend(matrix, seed, steps=_STEPS).cosines(planted),
            "predicted": task.predict().cosine,
        }
        for label, task in tasks.items()
    }
    _plot(curves, f"{title}, N = {n}", path)
    return path, {"n": n, "curves": curves}


def _plot(curves: dict[str, dict[str, Any]], title: str, path: Path) -> None:

    figure = new_figure(6.4, 4.0)
    ax = figure.subplots()
    for rank, (label, curve) in enumerate(curves.items()):
        # An ascent that has stopped stays where it is.
        cosines = list(curve["cosines"])
        cosines += cosines[-1:] * (_STEPS + 1 - len(cosines))
        (line,) = ax.plot(cosines, linewidth=3 if rank < 2 else 1, label=label)
        ax.axhline(
            curve["predicted"], color=line.get_color(), linestyle=(4 * rank, (4, 8)), linewidth=1.2
        )
    ax.plot([], [], color="gray", linestyle="--", linewidth=1.2, label="predicted limit")
    ax.set(xlabel="step of gradient ascent", ylabel="cosine with the signal", title=title)
    ax.set(xlim=(0, _STEPS), ylim=(-0.04, 1.0))
    ax.legend(loc="center right", frameon=False)
    save(figure, path, dpi=110)
