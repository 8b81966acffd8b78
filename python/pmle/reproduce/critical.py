"""The MLE's threshold at linear sparsity, approaching the critical power of sparse tensor PCA.

With k = rho p, the critical power 2 log C(p, k) is b = 2 d! H(rho) / rho^d in the first paper's
units, where H is the binary entropy.
"""

import math
from pathlib import Path
from typing import Any

import numpy as np

from pmle.plots.canvas import new_figure, save
from pmle.signals import Signal
from pmle.spaces import Finite
from pmle.theory import solve

_ORDERS = (2, 3, 4)
_DRAWN_ORDER, _DRAWN_DENSITIES = 3, (1e-1, 1e-2, 1e-4)
_DENSITIES = np.geomspace(3e-2, 1e-6, 10)
_BRACKET, _TOLERANCE = (0.7, 1.3), 2e-5


def cosine_at(relative_power: float, rho: float, order: int) -> float:
    entropy = -rho * math.log(rho) - (1 - rho) * math.log1p(-rho)
    b = relative_power * 2 * math.factorial(order) * entropy / rho**order
    return solve((b, b, b, 0), Signal.bernoulli(rho), Finite([0, 1]), order=order, size=rho).cosine


def jump_at(rho: float, order: int) -> float:
    """The relative power at which the cosine jumps past a half."""
    from scipy.optimize import bisect

    return bisect(lambda power: cosine_at(power, rho, order) - 0.5, *_BRACKET, xtol=_TOLERANCE)


def draw_critical(folder: Path) -> tuple[Path, dict[str, Any]]:
    """Write critical.png into `folder`, and return its path and the numbers drawn."""

    figure = new_figure(9, 3.6)
    left, right = figure.subplots(1, 2)
    curves = []
    for rho in _DRAWN_DENSITIES:
        jump = jump_at(rho, _DRAWN_ORDER)
        powers = np.union1d(np.linspace(0.5, 1.5, 41), [jump - 1e-4, jump + 1e-4])
        cosines = [cosine_at(power, rho, _DRAWN_ORDER) for power in powers]
        curves.append({"rho": rho, "relative_powers": powers, "cosines": cosines})
        left.plot(powers, cosines, label=rf"$\rho = 10^{{{math.log10(rho):.0f}}}$")
    left.axvline(1, color="black", linestyle=":")
    left.set(
        xlabel="power / critical power",
        ylabel="share of the support found",
        title=f"$d = {_DRAWN_ORDER}$",
    )
    jumps = {order: [jump_at(rho, order) for rho in _DENSITIES] for order in _ORDERS}
    for order, places in jumps.items():
        right.semilogx(_DENSITIES, places, marker="o", markersize=3, label=f"$d = {order}$")
    right.axhline(1, color="black", linestyle=":")
    right.invert_xaxis()
    right.set(xlabel=r"sparsity $\rho = k / p$", ylabel="power at the jump / critical power")
    for ax in (left, right):
        ax.legend(frameon=False)
    path = folder / "critical.png"
    save(figure, path, dpi=110)
    by_order = [{"order": order, "relative_powers": places} for order, places in jumps.items()]
    return path, {"curves": curves, "densities": _DENSITIES, "jumps": by_order}
