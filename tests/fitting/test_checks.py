import networkx as nx
import numpy as np
import pytest
from scipy import stats

import pmle
from fitting.samples import BINARY, BOX, SIGNS, TERNARY, mirrored, spiked, two_groups, with_holes

X0 = two_groups(500)
ACTIVITY = np.exp(np.random.default_rng(0).normal(0, 0.5, 500))


@pytest.mark.parametrize(
    ("noise", "n", "draws"),
    [("standard_normal", 160, 100), ("standard_normal", 25, 100), ("standard_cauchy", 25, 400)],
)
def test_false_alarms_are_no_commoner_than_the_level(noise, n, draws):
    fits = [
        pmle.fit(spiked(np.ones(n), 0, seed, noise), pmle.Gaussian(1), BINARY, size=1, effort=0.01)
        for seed in range(draws)
    ]
    alarms = sum(found.check(level=0.1).structure for found in fits)
    assert 1 <= alarms <= stats.binom.ppf(0.995, draws, 0.1)


def test_noise_gets_no_accuracy():
    check = pmle.fit(spiked(X0, 0)).check()
    assert (check.structure, check.assumptions_hold, check.cosine) == (False, True, None)
    assert "pure noise" in str(check)


@pytest.mark.parametrize(
    ("signal", "space", "loss", "holes"),
    [
        (pmle.Signal.rademacher(), SIGNS, None, 0),
        (pmle.Signal.rademacher(), SIGNS, "huber", 0.3),
        (pmle.Signal([-1, 1], [0.2, 0.8]), SIGNS, None, 0),
        (pmle.Signal.uniform(), SIGNS, None, 0),
        (pmle.Signal.sparse_rademacher(0.5), TERNARY, None, 0),
        (pmle.Signal.bernoulli(0.3), BINARY, None, 0),
        (pmle.Signal.uniform(), BOX, None, 0),
    ],
    ids=str,
)
def test_the_expected_cosine_is_near_the_actual_one(signal, space, loss, holes):
    x0 = signal.sample(600)
    Y = 3 + 10 * with_holes(spiked(x0, 2.5 / signal.second_moment, seed=1), holes, seed=2)
    found = pmle.fit(Y, loss, space)
    check = found.check(coverage=0.999)
    assert check.structure and check.assumptions_hold
    assert check.interval[0] <= found.cosine(x0) <= check.interval[1]
    assert check.interval[1] - check.interval[0] < 0.25


def test_a_given_loss_gets_the_prediction_of_its_task():
    model = pmle.Bernoulli(1.0)
    task = pmle.Task(model, model, pmle.Signal.rademacher(), SIGNS)
    check = task.fit(task.sample(800)[0]).check()
    assert check.snr == pytest.approx(2, abs=0.15)
    assert check.cosine == pytest.approx(task.predict().cosine, abs=0.03)


def test_the_expected_cosine_follows_a_poor_estimate():
    x0 = np.maximum(two_groups(500, 0.2), 0)
    found = pmle.fit(spiked(x0, 15), space=BINARY, size=25)  # a quarter of the true support
    assert found.check().cosine == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("n", [200, 300, 500])
def test_data_without_noise_are_expected_to_be_exact(n):
    assert pmle.fit(np.outer(two_groups(n), two_groups(n))).check().cosine == pytest.approx(1)


@pytest.mark.parametrize(
    ("Y", "options", "objection"),
    [
        (spiked(X0, 4) * np.outer(1 + X0 / 5, 1 + X0 / 5), {}, "uneven"),
        (spiked(X0, 4, noise="standard_cauchy"), {"loss": "squares"}, "tails too heavy"),
        (nx.planted_partition_graph(2, 200, 0.03, 0.003, seed=0), {}, "too sparse"),
        (spiked(X0, 4) + spiked(np.resize([1, -1], 500), 3, seed=1), {}, "more than two groups"),
        (spiked(X0, -3), {}, "opposite kind"),
        (spiked(X0, 3) + 0.3, {"loss": pmle.Gaussian(3), "null": None}, "ill-scored"),
        (spiked(two_groups(30), 5), {}, "only 30 rows"),
        (spiked(X0, 3), {"loss": pmle.Gaussian(500), "space": TERNARY, "alpha": 0}, "no cosine"),
    ],
    ids=lambda item: item if isinstance(item, str) else "",
)
def test_each_failed_assumption_is_named_and_withholds_the_accuracy(Y, options, objection):
    check = pmle.fit(Y, **options).check(level=0.1)
    assert objection in " ".join(check.objections)
    assert not check.assumptions_hold and check.cosine is None and check.interval is None


@pytest.mark.parametrize(
    ("model", "rows"),
    [
        (pmle.Gaussian(2), pmle.uneven_noise([0.6, 1, 1.4])),
        (pmle.Gaussian(2.5), pmle.uneven_missingness([0.3, 0.7, 1])),
        (pmle.Poisson(7, 20), pmle.uneven_degrees([1, 2, 4])),
    ],
    ids=["noise", "missingness", "degrees"],
)
def test_the_expected_cosine_allows_for_row_scales(model, rows):
    task, misses = pmle.Task(model, model, pmle.Signal.rademacher(), SIGNS, rows=rows), []
    for seed in range(4):
        Y, truth = task.sample(600, seed)
        found = pmle.fit(Y, effort=0.3)
        check = found.check(level=0.1)
        assert check.assumptions_hold
        misses.append(check.cosine - found.cosine(truth))
    assert abs(np.mean(misses)) < 0.035  # one draw misses by about 0.025


def test_structure_is_found_in_a_sparse_graph_of_uneven_degrees():
    chances = 0.02 * np.outer(ACTIVITY, ACTIVITY) * (1 + 0.7 * np.outer(X0, X0))
    graph = mirrored(np.random.default_rng(1).random((500, 500)) < chances)
    check = pmle.fit(graph, null="degree").check()
    assert check.structure and not check.assumptions_hold
