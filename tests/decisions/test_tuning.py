import pickle

import numpy as np
import pytest
from scipy import optimize, stats

import pmle
from decisions.families import PLUS_MINUS, TERNARY, WIDE, likelihood, spectral
from pmle.decisions import rank_losses, tune

SIGNS = pmle.Signal.rademacher()


def huber_efficiency(delta, noise):
    inside = 2 * noise.cdf(delta) - 1
    return inside**2 / (noise.expect(np.square, lb=-delta, ub=delta) + delta**2 * (1 - inside))


def test_huber_delta_is_that_of_the_classical_efficiency():
    noise = stats.t(3)
    model = pmle.Additive(noise, 2)
    found = tune(
        lambda delta: pmle.Task(model, pmle.Huber(2, delta), SIGNS, PLUS_MINUS), {"delta": (0.1, 9)}
    )
    best = optimize.minimize_scalar(lambda d: -huber_efficiency(d, noise), bounds=(0.1, 3))
    assert found.parameters["delta"] == pytest.approx(best.x, rel=0.01)
    assert found.cosine == pytest.approx(
        likelihood(2 * np.sqrt(-best.fun)).predict().cosine, abs=1e-5
    )
    assert found.converged and found.informative and not found.at_bound
    assert pickle.loads(pickle.dumps(found)).parameters == found.parameters


def test_a_narrow_informative_window_between_grid_points_is_found():
    found = tune(lambda t: spectral(1.02 / (1 + 200 * (t - 0.29) ** 2)), {"t": (0, 1)})
    assert found.parameters["t"] == pytest.approx(0.29, abs=1e-3)
    assert found.informative


def test_the_ends_of_an_interval_beat_a_finer_grid():
    def family(low, high):
        return likelihood(4, pmle.Signal.bernoulli(0.3), pmle.Interval(low, high))

    found = tune(family, {"low": (-1, 0.8), "high": (0.2, 2)})  # some of these have low > high
    grid = [(low, high) for low in (-0.1, 0, 0.03, 0.1, 0.2) for high in (0.6, 0.8, 0.9, 1, 1.2)]
    assert found.cosine >= max(family(*ends).predict().cosine for ends in grid)
    assert found.converged and found.task.space == pmle.Interval(**found.parameters)


def test_the_assumed_snr_and_the_ridge_beat_their_nominal_values():
    def assumed(snr):
        signal = pmle.Signal.sparse_rademacher(0.4)
        return pmle.Task(pmle.Gaussian(4), pmle.Gaussian(snr), signal, TERNARY)

    def ridge(alpha):
        signal = pmle.Signal([-1, 1], [0.2, 0.8])
        return pmle.Task(pmle.Gaussian(1.2, mean=1), pmle.Gaussian(1.2), signal, PLUS_MINUS, alpha)

    assert tune(assumed, {"snr": (1, 16)}).cosine > assumed(4).predict().cosine
    nominal = ridge(ridge(0).ideal_alpha).predict().cosine
    assert tune(ridge, {"alpha": (0, 3)}).cosine > nominal


def test_a_maximum_on_the_bounds_is_flagged():
    found = tune(lambda a, b: spectral(a + 1 - (b - 0.45) ** 2), {"a": (1, 2), "b": (0, 1)})
    assert found.at_bound == ("a",)
    assert found.parameters == pytest.approx({"a": 2, "b": 0.45}, abs=0.02)
    assert not tune(spectral, {"snr": (0.1, 0.5)}).informative


@pytest.mark.parametrize(
    ("family", "bounds", "cause"),
    [
        (spectral, {"delta": (1, 2)}, "must take the parameters delta"),
        (spectral, {"snr": (2, 1)}, "low < high"),
        (spectral, (1, 2), "bounds must be like"),
        (spectral, {}, "1 to 6"),
        (lambda rho: likelihood(2, pmle.Signal.bernoulli(rho)), {"rho": (2, 3)}, "probability"),
    ],
)
def test_errors_name_the_cause(family, bounds, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        tune(family, bounds)


def test_losses_are_ranked_and_one_without_a_prediction_comes_last():
    model = pmle.Additive(stats.cauchy(), 2.5)
    losses = {"least squares": pmle.Gaussian(2.5), "Huber": pmle.Huber(2.5, 1), "true": model}
    table = rank_losses(model, losses, SIGNS, PLUS_MINUS)
    assert list(table.index) == ["true", "Huber", "least squares"]
    expected = [1, 2 * huber_efficiency(1, stats.cauchy())]  # the Fisher information is 1/2
    assert table["efficiency"].iloc[:2].tolist() == pytest.approx(expected, abs=1e-6)
    assert table["failure"].astype(bool).tolist() == [False, False, True]


def test_unnamed_losses_are_named_by_their_parameters():
    table = rank_losses(pmle.Gaussian(2), [pmle.Huber(2, 0.5), pmle.Gaussian(2)], SIGNS, WIDE)
    assert list(table.index) == [repr(pmle.Gaussian(2)), repr(pmle.Huber(2, 0.5))]
    assert table["cosine"].tolist() == pytest.approx(table["eigenvector_cosine"].tolist(), abs=1e-6)


def test_a_point_that_divides_by_zero_is_left_out_and_named():
    best = tune(lambda t: spectral(3 - (1 / t - 2) ** 2 / 100), {"t": (0, 1)})
    assert best.parameters["t"] == pytest.approx(0.5, abs=5e-3)
    assert [cause.partition(":")[0] for cause in best.refusals] == ["ZeroDivisionError"]


def test_the_cosine_is_maximised_even_where_a_constant_vector_does_better():
    signal, space = pmle.Signal.bernoulli(0.3), pmle.Finite([0, 1])

    def family(delta):
        return pmle.Task(pmle.Gaussian(1.5), pmle.Huber(6, delta), signal, space)

    def opposed(t):  # the spike grows with t, while the growing assumed snr shrinks the support
        return pmle.Task(pmle.Gaussian(0.5 + t), pmle.Gaussian(0.1 + 5 * t), signal, space)

    for tasks, name in ((family, "delta"), (opposed, "t")):
        best = tune(tasks, {name: (0.1, 0.9)})
        cosines = [tasks(value).predict().cosine for value in np.linspace(0.1, 0.9, 9)]
        assert not best.informative and best.cosine >= np.nanmax(cosines) - 1e-6


def test_efficiency_does_not_overflow():
    model = pmle.Gaussian(1e80)
    table = rank_losses(model, [model], pmle.Signal.rademacher(), PLUS_MINUS)
    assert table["efficiency"].tolist() == pytest.approx([1])
