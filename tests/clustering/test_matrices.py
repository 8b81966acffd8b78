"""Groups in dense matrices, among points and in tables; and the Bayes estimate of a task."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import pmle
from clustering.problems import error, signs_posterior, symmetric

N = 600
GROUPS = np.arange(N) % 3
SAME = 1.0 * (GROUPS[:, None] == GROUPS)
SIGNS, SPINS = pmle.Signal.rademacher(), pmle.Finite([-1, 1])


def noise(seed=0):
    return symmetric(np.random.default_rng(seed).standard_normal((N, N)))


def gaussian_task(snr, signal=SIGNS):
    return pmle.Task(pmle.Gaussian(snr), pmle.Gaussian(snr), signal, SPINS)


EFFECTS = np.random.default_rng(5).lognormal(0, 0.5, N)
MATRICES = {
    "plain": lambda: 0.22 * SAME + noise(),
    "strong": lambda: 3 * SAME + noise(),
    "repelling": lambda: 100 - 0.22 * SAME + noise(),
    "row effects": lambda: 0.25 * SAME + noise() + EFFECTS[:, None] + EFFECTS,
    "half missing": lambda: np.where(noise(1) > 0, np.nan, 0.35 * SAME + noise()),
    "Cauchy": lambda: 0.5 * SAME + symmetric(np.random.default_rng(0).standard_cauchy((N, N))),
}


@pytest.mark.parametrize("name", MATRICES)
def test_three_groups_are_found_with_their_error(name):
    Y = MATRICES[name]()
    found = pmle.cluster(Y)
    assert found.k == 3 and found.converged
    assert error(found, GROUPS) < error(pmle.cluster(Y, 3, start=GROUPS), GROUPS) + 0.01
    assert found.check().expected_error == pytest.approx(error(found, GROUPS), abs=0.03)


@pytest.mark.parametrize("Y", [noise(3), np.ones((9, 9))], ids=["noise", "constant"])
def test_no_structure_is_one_group(Y):
    found = pmle.cluster(Y)
    assert found.k == 1 and not found.labels.any() and not found.check().structure


def test_message_passing_matches_the_tap_equations():
    task = gaussian_task(1.6)
    Y, truth = task.sample(1000, seed=1)
    slow = signs_posterior(symmetric(Y), 1.6, 0.1 * truth)
    known_model = task.fit(Y, method="message_passing")
    learned = pmle.cluster(Y, 2).probabilities @ [1, -1]
    assert known_model.converged
    assert np.abs(known_model.x * np.sign(known_model.x @ slow) - slow).mean() < 0.01
    assert known_model.variances == pytest.approx(1 - known_model.x**2, abs=1e-6)
    assert abs(np.corrcoef(learned, slow)[0, 1]) > 0.99


@pytest.mark.parametrize(
    "task",
    [
        gaussian_task(1.5),
        gaussian_task(6, pmle.Signal.sparse_rademacher(0.3)),
        pmle.Task(pmle.Bernoulli(0.8), pmle.Gaussian(1), SIGNS, SPINS),
    ],
    ids=["signs", "sparse", "binary data"],
)
def test_simulated_message_passing_meets_state_evolution(task):
    simulation = task.simulate(1000, 6, method="message_passing")
    limit = pmle.state_evolution(task.model.fisher_information, task.signal).cosine
    assert simulation.predicted_cosine == limit
    assert simulation.cosine.mean() == pytest.approx(limit, abs=0.03)


def points(columns, distance):
    generator = np.random.default_rng(columns)
    centres = np.linalg.qr(generator.standard_normal((columns, 3)))[0].T
    return generator.standard_normal((N, columns)) + distance * centres[GROUPS]


FORMS = {"table": lambda X: X, "distances": lambda X: cdist(X, X), "products": lambda X: X @ X.T}


@pytest.mark.parametrize("columns", [4, 200])
@pytest.mark.parametrize("form", FORMS)
def test_points_are_grouped_in_any_form(form, columns):
    found = pmle.cluster(FORMS[form](points(columns, 3)))
    assert found.k == 3 and error(found, GROUPS) < 0.08
    assert found.check().expected_error == pytest.approx(error(found, GROUPS), abs=0.035)
    assert pmle.cluster(FORMS[form](points(columns, 0))).k == 1


def test_points_on_a_line_are_grouped_by_their_distances():
    points = (8 * GROUPS + np.random.default_rng(0).standard_normal(N))[:, None]
    found = pmle.cluster(cdist(points, points, "sqeuclidean"))
    assert found.k == 3 and error(found, GROUPS) < 0.01


def test_a_table_keeps_its_labels():
    frame = pd.DataFrame(points(4, 6), index=[f"item {i}" for i in range(N)])
    found = pmle.cluster(frame, 3)
    assert list(found.to_frame().index) == list(frame.index)
    assert found.errors(pd.Series(GROUPS, frame.index)[::-1]) == 0
    with pytest.raises(ValueError, match="not for a table"):
        pmle.cluster(frame, 3, known=GROUPS)
