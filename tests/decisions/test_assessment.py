import math
import pickle

import numpy as np
import pytest
from scipy import stats

import pmle
from decisions.families import PLUS_MINUS, TERNARY, WIDE, likelihood, spectral
from pmle.decisions import assess, error_rates
from pmle.theory.results import JointLaw


def random_task(seed):
    generator = np.random.default_rng(seed)
    signal = [
        pmle.Signal.rademacher(),
        pmle.Signal.bernoulli(generator.uniform(0.05, 0.6)),
        pmle.Signal.sparse_rademacher(generator.uniform(0.03, 0.8)),
        pmle.Signal(generator.normal(size=3), generator.dirichlet(np.ones(3))),
        pmle.Signal.uniform(-0.5, 1),
    ][seed % 5]
    space = [PLUS_MINUS, TERNARY, pmle.Finite([0, 1]), pmle.Interval(-1, 1.5)][seed % 4]
    snr = generator.uniform(0.5, 3) / signal.second_moment
    model = [pmle.Gaussian(snr, mean=0.3), pmle.Signs(snr), pmle.Bernoulli(snr / 2, 0.3)][seed % 3]
    loss = pmle.Gaussian(snr * generator.uniform(0.5, 2)) if seed % 7 < 3 else model
    return pmle.Task(model, loss, signal, space, [None, None, 0.0, "auto"][generator.integers(4)])


@pytest.mark.parametrize("seed", range(60))
def test_no_estimator_beats_bayes(seed):
    found = assess(random_task(seed))
    assert found.prediction.converged
    assert not found.prediction.cosine > found.bayes.cosine + found.prediction.cosine_error + 1e-9
    assert found.bayes.cosine >= found.message_passing.cosine
    assert found.message_passing.cosine >= found.constant.cosine - 1e-9
    assert found.message_passing.cosine >= found.eigenvector.cosine - 1e-9


def test_a_wide_interval_is_the_eigenvector():
    found = pickle.loads(pickle.dumps(assess(spectral(2))))
    assert found.prediction.cosine == pytest.approx(found.eigenvector.cosine, abs=1e-6)
    assert found.informative and found.to_dict()["b2"] == 4
    assert "top eigenvector 0.866025" in repr(found)


def test_noise_with_an_edge_allows_exact_recovery():
    model = pmle.Additive(stats.uniform(-1, 2), 0.3)
    found = assess(pmle.Task(model, pmle.Gaussian(0.3), pmle.Signal.rademacher(), PLUS_MINUS))
    assert found.bayes.cosine == 1 and found.eigenvector.cosine == 0 and not found.informative


def test_rates_of_a_law_worked_by_hand():
    mass = np.array([[0.10, 0.03, 0.01], [0.04, 0.60, 0.06], [0.02, 0.05, 0.09]])
    values = np.array([-1.0, 0.0, 1.0])
    rates = error_rates(JointLaw(values, values, mass))
    assert rates.misclassification == pytest.approx(0.21)
    assert rates.false_discovery == pytest.approx(0.10 / 0.32)
    assert rates.power == pytest.approx(0.22 / 0.30)
    assert rates.sign_error == pytest.approx(0.03 / 0.22)
    assert math.isnan(error_rates(JointLaw(values, values, mass), cutoff=1).false_discovery)
    # An estimate of 0 says nothing about a true value of +-1.
    undecided = JointLaw(values[::2], values, np.array([[0.4, 0.1, 0], [0, 0.1, 0.4]]))
    assert error_rates(undecided).misclassification == pytest.approx(0.1)


def test_the_rate_of_signs_follows_from_the_overlap():
    rates = error_rates(likelihood(1.5).predict())
    assert rates.misclassification == pytest.approx((1 - 0.7569525) / 2, abs=5e-6)


def test_the_eigenvector_has_gaussian_errors():
    # Its entries are cos x0 + sin Z, with cos^2 = 3/4.
    rates = error_rates(spectral(2).predict(), cutoff=0.37)
    assert rates.misclassification == pytest.approx(stats.norm.sf(math.sqrt(3)), abs=1e-7)
    entry = stats.norm(math.sqrt(1.25 * 0.75), math.sqrt(1.25 * 0.25))  # S = 1.25
    assert rates.power == pytest.approx(entry.sf(0.37) + entry.cdf(-0.37), abs=1e-7)


def test_three_classes_on_an_interval_are_split_half_way():
    prediction = likelihood(5, pmle.Signal.sparse_rademacher(0.4), WIDE).predict()
    gain = prediction.overlap / 0.4
    noise = stats.norm(scale=math.sqrt(prediction.norm - 0.4 * gain**2))
    expected = 0.6 * 2 * noise.sf(0.5) + 0.4 * noise.cdf(0.5 - gain)
    assert error_rates(prediction).misclassification == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("task", "cutoff"),
    [
        (likelihood(5, pmle.Signal.sparse_rademacher(0.4), TERNARY), 0),
        (likelihood(5, pmle.Signal.bernoulli(0.3), pmle.Finite([0, 1])), 0),
        (likelihood(5, pmle.Signal.bernoulli(0.3), pmle.Interval(0, 1)), 0.5),
    ],
)
def test_rates_match_a_simulation(task, cutoff):
    estimates, truths = [], []
    for seed in range(6):
        matrix, planted = task.sample(800, seed, stratified=True)
        x = task.fit(matrix, seed, effort=0.3).x
        estimates.append(x * np.sign(x @ planted))
        truths.append(planted)
    x, planted = np.concatenate(estimates), np.concatenate(truths)
    rates, found = error_rates(task.predict(), cutoff), np.abs(x) > cutoff
    # Each rate counts among 1400 entries or more, which gives a standard error under 0.01.
    assert rates.misclassification == pytest.approx(np.mean(np.rint(x) != planted), abs=0.02)
    assert rates.false_discovery == pytest.approx(np.mean(planted[found] == 0), abs=0.025)
    assert rates.power == pytest.approx(np.mean(found[planted != 0]), abs=0.025)
    assert rates.false_discovery > 0.05


def test_an_assessment_says_whether_a_search_can_find_the_estimate():
    def assessed(snr, signal, values):
        model = pmle.Gaussian(snr)
        return pmle.assess(pmle.Task(model, model, signal, pmle.Finite(values)))

    dense = assessed(1.5, pmle.Signal.rademacher(), [-1, 1])
    assert (dense.reachable, dense.trapped) == (True, False)
    assert dense.algorithmic_value == dense.prediction.value
    assert assessed(21.5, pmle.Signal.sparse_rademacher(0.04), [-1, 0, 1]).trapped
    noise = assessed(40, pmle.Signal.sparse_rademacher(0.001), [-1, 0, 1])
    assert (noise.reachable, noise.trapped) == (False, False)
    assert noise.algorithmic_value < noise.prediction.value
