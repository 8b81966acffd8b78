"""The table of theory against experiment, at a smaller size."""

import math

import numpy as np
import pytest

from pmle.reproduce.experiments import regimes, report_experiments, universality
from pmle.tasks import universal_task

N, TRIALS = 400, 6


@pytest.mark.parametrize(("name", "task"), list(regimes()), ids=[name for name, _ in regimes()])
def test_every_regime_meets_its_prediction(name, task):
    run = task.simulate(N, TRIALS, stratified=True, effort=0.3)
    value, cosine = run.average_value, run.average_cosine
    # A ground state falls short by 0.7 sqrt(b1) S N^(-2/3), and the missing diagonal costs O(b/N).
    bias = 0.7 * math.sqrt(task.beta.b1) * run.prediction.norm * N ** (-2 / 3) + task.beta.b3 / N
    # A negative b4 holds the mean at 0 only to O(N^(-1/2)).
    soft = N**-0.5 if run.prediction.regime == "negative score" else 0.0
    assert abs(value.mean - run.predicted_value) < 4 * value.error + bias + soft
    if run.prediction.norm == 0:
        assert run.norm.max() < 0.05
    else:
        assert abs(cosine.mean - run.prediction.cosine) < 4 * cosine.error + 0.02 + soft


@pytest.mark.parametrize("task", [task for _, task in universality()][:3])
def test_a_model_behaves_as_its_gaussian_equivalent(task):
    assert task.beta == pytest.approx((2.25, 2.25, 2.25, 0))
    own, twin = (t.simulate(N, 16, effort=0.3) for t in (task, universal_task(task)))
    for one, other in (
        (own.average_value, twin.average_value),
        (own.average_cosine, twin.average_cosine),
    ):
        assert abs(one.mean - other.mean) < 4 * np.hypot(one.error, other.error)


def test_the_table_has_a_row_for_each_experiment():
    text, data = report_experiments(seed=0, n=30, trials=2)
    assert [row["name"] for row in data["rows"]] == [
        name for name, _ in (*regimes(), *universality())
    ]
    assert len(text.splitlines()) == 4 + len(data["rows"])
    assert "nan" not in text
