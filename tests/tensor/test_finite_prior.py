import math

import numpy as np
import pytest

from pmle import tensor
from tensor.oracles import assert_agrees, realised_losses, signal_rows


def random_rows(points, dimensions):
    rows = np.random.default_rng(points).standard_normal((points, dimensions))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("rows", "sparsity"),
    [(random_rows(30, 6), None), (random_rows(4, 20), None), (signal_rows(6, 3, 2), 9)],
)
def test_curves_match_the_definitions(rows, sparsity):
    prior = tensor.FinitePrior(rows)
    assert prior.sparsity == sparsity
    curves = prior.curves([0.5, 2], 10_000)
    assert curves.critical_power == pytest.approx(2 * math.log(len(rows)))
    for i, power in enumerate(curves.powers):
        assert_agrees(curves, i, realised_losses(rows, power, 20_000, i, sparsity))


def test_one_seed_gives_one_answer():
    prior = tensor.FinitePrior(random_rows(2000, 5))
    one, three = (prior.curves([1], 700, threads=n).to_frame() for n in (1, 3))
    assert one.equals(three)


def test_the_overlap_rate_of_many_rows_matches_counting():
    rows = random_rows(600, 4)
    t = np.linspace(-1, 0.99, 40)
    rate = [-math.log(np.mean(rows @ rows.T >= u)) / math.log(600) for u in t]
    np.testing.assert_allclose(tensor.FinitePrior(rows).overlap_rate(t), rate, atol=1e-13)


def test_the_condition_tells_spread_priors_from_crowded_ones():
    assert tensor.FinitePrior(np.vstack([np.eye(50), -np.eye(50)])).overlap_condition().holds
    assert tensor.FinitePrior(random_rows(500, 2)).overlap_condition().slack > 0.5


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([[1, 0]], "M >= 2"),
        ([1, 0], "shape"),
        ([[1, 0], [1, 1]], "row 1 has norm 1.41"),
        ([[1, 0], [math.nan, 0]], "row 1 has norm nan"),
        ([[1, 0], [0, 1], [1, -0.0]], "rows 0 and 2 are equal"),
    ],
)
def test_bad_rows_are_named(rows, words):
    with pytest.raises(ValueError, match=words):
        tensor.FinitePrior(rows)


def test_jobs_too_large_are_refused():
    prior = tensor.FinitePrior(random_rows(10_001, 3))
    with pytest.raises(ValueError, match="at most 10,000 rows"):
        prior.overlap_condition()
    with pytest.raises(ValueError, match=r"at most [\d,]+ trials"):
        prior.curves([1], 10**12)
