import math
import pickle

import numpy as np
import pytest
from scipy import stats

from pmle import Additive, Finite, Gaussian, Huber, Signal, Task
from pmle.tasks import universal_task
from pmle.tasks.extrapolation import fit_limit

SIGNS = (Signal.rademacher(), Finite([-1, 1]))
SPIKED = Task(Gaussian(2), Gaussian(2), *SIGNS)


@pytest.mark.parametrize("alpha", [None, 0.0, 1.5])
def test_the_fit_maximises_the_objective_that_is_predicted(alpha):
    n = 10
    task = Task(Gaussian(2, 0.3), Huber(1.5, 1), Signal.bernoulli(0.5), Finite([-1, 1]), alpha)
    Y, _ = task.sample(n)
    i, j = np.triu_indices(n, 1)
    states = 1.0 - 2 * (np.arange(2**n)[:, None] >> np.arange(n) & 1)
    w = states[:, i] * states[:, j] / math.sqrt(n)
    values = (task.loss(Y[i, j], w) - task.loss(Y[i, j], 0)).sum(axis=1)
    if alpha is not None:
        values += n * alpha * states.mean(axis=1) ** 2 / 2
        values -= task.loss.score(Y[i, j]).mean() * w.sum(axis=1)
    assert task.fit(Y).value == pytest.approx(values.max() / n, rel=1e-10)


def test_options_that_would_change_the_estimator_are_refused():
    with pytest.raises(TypeError, match="would change the estimator"):
        SPIKED.fit(np.zeros((3, 3)), null="degree")


def test_trials_do_not_depend_on_threads_or_on_their_number():
    one, many = SPIKED.simulate(80, 3, 5, threads=1), SPIKED.simulate(80, 6, 5, threads=4)
    assert (one.value == many.value[:3]).all()
    assert (one.cosine == many.cosine[:3]).all()
    assert np.unique(many.value).size == 6
    assert many.average_value == pytest.approx((many.value.mean(), stats.sem(many.value)))


def test_the_summary_sets_the_prediction_beside_the_trials():
    run = pickle.loads(pickle.dumps(SPIKED.simulate(200, 4)))
    assert "0.9409" in str(run)  # the reference cosine at snr 2
    assert str(run.average_cosine) in str(run)
    assert run.message == ""


def test_a_task_outside_the_theory_is_still_simulated():
    run = Task(Additive(stats.cauchy(), 2), Gaussian(2), *SIGNS).simulate(40, 2)
    assert np.isfinite(run.value).all()
    assert "no prediction" in str(run)


def test_an_estimate_out_of_reach_is_reported():
    """The signal is 15 sites in 1500, far too weak for the spectrum but not for the likelihood."""
    task = Task(Gaussian(62), Gaussian(62), Signal.sparse_rademacher(0.01), Finite([-1, 0, 1]))
    options = {"stratified": True, "effort": 0.02}
    informed = task.simulate(1500, 3, start="truth", **options)
    assert (informed.blind.value == task.simulate(1500, 3, **options).value).all()
    assert (informed.value >= informed.blind.value).all()
    assert informed.out_of_reach > 0
    assert "out of the search's own reach" in str(informed)
    assert 'start="truth" tells which' in informed.blind.message


def test_a_start_at_the_truth_is_labelled_even_when_it_changes_nothing():
    assert "no material difference" in SPIKED.simulate(100, 2, start="truth").message


def test_the_error_bar_of_a_limit_has_its_coverage():
    generator, sizes = np.random.default_rng(0), 16.0 * 2 ** np.arange(6)
    errors, powers = 0.05 / np.sqrt(sizes), np.array([2 / 3, 1])
    covered = []
    for _ in range(400):
        means = 0.76 - 0.7 * sizes ** (-2 / 3) + 0.3 / sizes + errors * generator.normal(size=6)
        limit, error, _ = fit_limit(sizes, np.c_[means, errors], powers)
        covered.append(abs(limit - 0.76) < error)
    assert 0.62 < np.mean(covered) < 0.82  # 0.68, and a little more for the widening


def test_ground_states_extrapolate_to_the_sk_constant():
    limit = universal_task((1, 0, 0, 0)).extrapolate(
        [24, 64, 200], [150, 80, 40], powers=[2 / 3], effort=0.3
    )
    assert limit.error < 0.005
    assert abs(limit.value - 0.7631667) < 3 * limit.error
    assert limit.value - limit.simulations[-1].average_value.mean > 0.01


def test_an_ill_scored_task_extrapolates_to_its_limit():
    task = universal_task((1, 2, 1, -1), Signal([-1, 1], [0.3, 0.7]))
    limit = task.extrapolate([30, 60, 120, 300], 40, stratified=True, effort=0.2)
    assert limit.error < 0.03
    assert abs(limit.value - 0.5864207) < 3 * limit.error  # the reference value


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: SPIKED.simulate(50, 0), "trials must be at least 1"),
        (lambda: SPIKED.simulate(50, start="planted"), "start must be"),
        (lambda: SPIKED.extrapolate([20, 40], 5), "at least 3 sizes"),
        (lambda: SPIKED.extrapolate([20, 40, 80], [5, 5]), "3 sizes but 2"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
