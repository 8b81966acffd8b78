"""
What lies behind a prediction?
==============================

This draws the landscape, the order parameter and a fitted matrix for one sparse signal.
"""

import matplotlib.pyplot as plt

import pmle

model = pmle.Gaussian(3.6)
task = pmle.Task(model, model, pmle.Signal.sparse_rademacher(0.4), pmle.Finite([-1, 0, 1]))
prediction = task.predict()
Y, x0 = task.sample(1500)
fit = task.fit(Y)
print(
    f"The cosine is predicted to be {prediction.cosine:.3f}, and one fit has {fit.cosine(x0):.3f}"
)
assert abs(fit.cosine(x0) - prediction.cosine) < 0.1

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(13, 3.7), layout="constrained")
pmle.plots.landscape(pmle.landscape(task.beta, task.signal, task.space, resolution=17), ax=left)
pmle.plots.order_parameter(prediction, ax=middle)
pmle.plots.sorted_matrix(Y, fit, pixels=25, ax=right)
plt.savefig("solution.png", dpi=100)
