"""
Which loss suits heavy tails?
=============================

This ranks four losses under Student's t with 3 degrees of freedom, finds the snr that each needs,
and checks the predictions by simulation.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy import stats

import pmle

NOISE, SIGNAL, SPACE = stats.t(3), pmle.Signal.rademacher(), pmle.Finite([-1, 1])
LOSSES = {
    "true likelihood": lambda snr: pmle.Additive(NOISE, snr),
    "Huber": lambda snr: pmle.Huber(snr, delta=1.0),
    "absolute value": lambda snr: pmle.Additive(stats.laplace(), snr),
    "least squares": pmle.Gaussian,
}


def task(snr: float, loss: str) -> pmle.Task:
    return pmle.Task(pmle.Additive(NOISE, snr), LOSSES[loss](snr), SIGNAL, SPACE)


at_two = {name: loss(2.0) for name, loss in LOSSES.items()}
table = pmle.rank_losses(pmle.Additive(NOISE, 2.0), at_two, SIGNAL, SPACE)
table["snr for 0.9"] = [
    pmle.required_snr(lambda snr, name=name: task(snr, name), 0.9, (2, 4)).location
    for name in table.index
]
print(table[["cosine", "efficiency", "snr for 0.9"]].round(3))
assert table.index[0] == "true likelihood"

drawn = ["Huber", "least squares"]
curves = pmle.sweep(task, {"snr": np.linspace(1, 4, 25), "loss": drawn})
points = pmle.sweep(task, {"snr": [2, 2.5, 3, 3.5], "loss": drawn}, simulate=600, trials=4)
pmle.plots.accuracy(curves, simulated=points).set_title("Noise from Student's t(3)")
plt.savefig("heavy_tails.png", dpi=130)
