import numpy as np
import pytest
from scipy import stats

from models.closed_forms import absolute
from pmle import Additive, Bernoulli, Finite, Gaussian, Huber, Signal, Task
from pmle.models import estimate_information


def _task(model, loss, signal=None):
    return Task(model, loss, signal or Signal.rademacher(), Finite([-1, 1]))


@pytest.mark.parametrize(
    "task",
    [
        _task(Additive(stats.t(3, 0.2), 0), Huber(1, 1)),
        _task(Additive(stats.laplace(), 0), absolute),
        _task(Bernoulli(0, 0.3), Bernoulli(1, 0.4)),
    ],
)
def test_standard_errors_measure_the_scatter(task):
    found = [estimate_information(task.sample(120, seed)[0], task.loss) for seed in range(60)]
    for name in (
        ("b3", "b4") if task.loss.__class__.__name__ == "Likelihood" else ("b1", "b3", "b4")
    ):
        z = [
            (getattr(f, name) - getattr(task.beta, name)) / getattr(f, f"{name}_error")
            for f in found
        ]
        # The mean square of 60 standard normals lies in this range 999 times in 1000.
        assert 0.5 < np.mean(np.square(z)) < 1.72


def test_a_shifted_mean_is_found():
    Y, _ = _task(Gaussian(1.5, 0.2), Gaussian(1)).sample(300)
    found = estimate_information(Y, Gaussian(1))
    assert found.ill_scored
    assert "is ill-scored" in str(found)


@pytest.mark.parametrize("signal", [Signal.bernoulli(0.3), Signal([-1, 1], [0.1, 0.9])])
def test_a_signal_with_a_mean_raises_no_false_alarm(signal):
    task = _task(Gaussian(6), Gaussian(6), signal)
    for seed in range(10):
        Y, _ = task.sample(300, seed)
        assert not estimate_information(Y, task.loss).ill_scored
    assert estimate_information(Y, task.loss, imbalance=0).ill_scored


def test_missing_pairs_and_the_diagonal_are_left_out():
    Y, _ = _task(Gaussian(1, 1e6), Gaussian(1)).sample(400)
    Y[:50, 200:] = Y[200:, :50] = np.nan
    np.fill_diagonal(Y, 1e9)
    upper = Y[np.triu_indices(400, 1)]
    found = estimate_information(Y, Gaussian(1))
    assert found.pairs == np.isfinite(upper).sum()
    assert (found.b1, found.b3, found.b4) == pytest.approx(
        (np.nanvar(upper, ddof=1), 1, np.nanmean(upper)), rel=1e-9
    )


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_estimates_follow_the_scale_of_the_data(scale):
    upper = np.triu(np.random.default_rng(0).normal(0.3, size=(30, 30)), 1)
    plain, scaled = (estimate_information(s * (upper + upper.T), Gaussian(1)) for s in (1, scale))
    assert scaled.b1_error / scale**2 == pytest.approx(plain.b1_error)
    assert scaled.b4 / scale == pytest.approx(plain.b4)
    assert scaled.p_value == pytest.approx(plain.p_value)
