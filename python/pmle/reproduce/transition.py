"""The all-or-nothing transition of sparse tensor PCA, sharpening as p grows."""

from pathlib import Path
from typing import Any

import numpy as np

from pmle import tensor
from pmle.plots.canvas import new_figure, save

#: k, d and the values of p.
_FAMILIES = ((1, 2, (10, 10**2, 10**4, 10**8, 10**12)), (2, 3, (5, 15, 50, 200)))
_TRIALS = 1000
_RELATIVE_POWERS = np.linspace(0, 2.5, 26)
#: Each curve's name, and its limits below and above the critical power.
_CURVES = {
    "mep": ("error probability of the MLE", 1, 0),
    "support_overlap": ("share of the support found", 0, 1),
    "mmse": ("MMSE", 1, 0),
    "constrained_mmse": ("constrained MMSE", 2, 0),
}


def draw_transition(folder: Path, seed: int) -> tuple[Path, dict[str, Any]]:
    """Write transition.png into `folder`, and return its path and the numbers drawn."""
    from matplotlib import colormaps

    figure = new_figure(13, 6)
    rows = figure.subplots(len(_FAMILIES), len(_CURVES), sharex=True, sharey="col")
    drawn = []
    for (k, d, sizes), row in zip(_FAMILIES, rows, strict=True):
        colours = colormaps["viridis"](np.linspace(0.85, 0, len(sizes)))
        for p, colour in zip(sizes, colours, strict=True):
            curves = tensor.curves(p, k, d, _RELATIVE_POWERS, _TRIALS, seed)
            drawn.append({"p": p, "k": k, "d": d, "trials": curves.trials} | curves.to_dict())
            label = f"$p = {p}$" if p < 1000 else f"$p = 10^{{{np.log10(p):.0f}}}$"
            for loss, ax in zip(_CURVES, row, strict=True):
                mean, band = getattr(curves, loss), 2 * getattr(curves, f"{loss}_error")
                ax.plot(_RELATIVE_POWERS, mean, color=colour, label=label)
                ax.fill_between(
                    _RELATIVE_POWERS, mean - band, mean + band, color=colour, alpha=0.2, linewidth=0
                )
        source = "any $d$: exact" if k == 1 else f"$d = {d}$: {_TRIALS} trials, $\\pm 2$ s.e."
        for (name, below, above), ax in zip(_CURVES.values(), row, strict=True):
            step = [below, below, above, above]
            ax.plot([0, 1, 1, _RELATIVE_POWERS[-1]], step, "k:", label=r"$p \to \infty$")
            ax.set(title=f"$k = {k}$, {source}", ylabel=name)
        row[-1].legend(frameon=False)
    for ax in rows[-1]:
        ax.set_xlabel("power / critical power")
    path = folder / "transition.png"
    save(figure, path, dpi=90)
    return path, {"curves": drawn}
