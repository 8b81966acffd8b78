import math

import numpy as np
import pytest

from pmle import tensor
from tensor.oracles import dense_posterior, signal_rows, supports, top_entries


def assert_matches_the_definition(y, k, power):
    chances, marginals, mean, evidence = dense_posterior(y, k, power)
    law = tensor.posterior(y, k, power)
    assert law.mle_probability == pytest.approx(chances.max(), rel=1e-10)
    np.testing.assert_allclose(law.marginals, marginals, atol=1e-11)
    np.testing.assert_allclose(law.mean, mean, atol=1e-11)
    assert law.log_evidence == pytest.approx(evidence, rel=1e-11, abs=1e-11)
    np.testing.assert_allclose([law.top_s.ravel()], top_entries(law.mean.reshape(1, -1), k**y.ndim))


@pytest.mark.parametrize("power", [0, 1e-3, 9, 400, 1e6])  # the last is beyond products of factors
@pytest.mark.parametrize(("p", "d"), [(1, 2), (2, 3), (11, 2), (10, 3), (9, 4), (6, 5)])
def test_matches_the_definition_for_every_k(p, d, power):
    y = np.random.default_rng([p, d]).standard_normal((p,) * d)
    for k in range(1, p + 1):
        assert_matches_the_definition(y, k, power)


@pytest.mark.parametrize(("p", "k", "d"), [(17, 4, 2), (25, 3, 2), (18, 3, 3), (40, 2, 2)])
@pytest.mark.parametrize("extreme", [0, 3e3, -1e250])
def test_rows_longer_than_a_vector_with_an_extreme_entry(p, k, d, extreme):
    y, _ = tensor.sample(p, k, d, 1.0)
    y[(1,) + (p - 2,) * (d - 1)] += extreme
    assert_matches_the_definition(y, k, 9)


@pytest.mark.parametrize(("p", "k", "d"), [(130, 4, 2), (36, 7, 3), (30, 21, 2)])
@pytest.mark.parametrize("outlier", [0, 1e5])
def test_threads_change_no_bit(p, k, d, outlier):
    y, _ = tensor.sample(p, k, d, 1.0)
    y[(0,) * d] += outlier
    one, three = (tensor.posterior(y, k, relative_power=1, threads=n) for n in (1, 3))
    assert (one.mean == three.mean).all()
    assert one.log_evidence == three.log_evidence
    assert one.marginals.sum() == pytest.approx(k, rel=1e-12)


def test_every_support_of_a_long_sum_counts_once():
    """With only a diagonal, the sum is an elementary symmetric polynomial."""
    field = np.random.default_rng(0).standard_normal(90)
    law = tensor.posterior(np.diag(field), 5, power=25)
    total = np.poly(-np.exp(field))[5]
    assert law.log_evidence == pytest.approx(math.log(total / math.comb(90, 5)) - 12.5, rel=1e-12)
    with_first = np.exp(field[0]) * np.poly(-np.exp(field[1:]))[4]
    assert law.marginals[0] == pytest.approx(with_first / total, rel=1e-12)


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_only_the_product_of_scale_and_amplitude_matters(scale):
    y, _ = tensor.sample(12, 3, 3, 1.0)
    scaled = tensor.posterior(y * scale, 3, 9 / scale**2)
    np.testing.assert_allclose(scaled.mean, tensor.posterior(y, 3, 9).mean, rtol=1e-11)


def test_lemma_8_top_s_is_the_best_constrained_estimate():
    y, _ = tensor.sample(4, 2, 2, 1.0, seed=5)
    law = tensor.posterior(y, 2, relative_power=1)
    chances = dense_posterior(y, 2, law.power)[0]
    candidates = np.array([np.isin(np.arange(16), places) / 2 for places in supports(16, 4)])

    def risk(estimates):
        return ((estimates[:, None] - signal_rows(4, 2, 2)) ** 2).sum(axis=2) @ chances

    assert risk(law.top_s.reshape(1, -1))[0] == pytest.approx(risk(candidates).min(), rel=1e-12)


def test_lemma_9_a_mean_close_to_a_signal_rounds_to_it():
    close = 0
    for seed in range(60):
        y, truth = tensor.sample(9, 3, 2, 2.0, seed)
        law, signal = tensor.posterior(y, 3, relative_power=2), tensor.spike(truth, 9, 2)
        if ((law.mean - signal) ** 2).sum() < 1 / (2 * 9):
            close += 1
            np.testing.assert_allclose(law.top_s, signal)
    assert close > 20


def test_a_sum_that_cannot_finish_is_refused():
    with pytest.raises(ValueError, match=r"C\(1000, 6\) = 1.4e15.*days.*k = 5"):
        tensor.posterior(np.zeros((1000, 1000)), 6, 1.0, threads=1)


@pytest.mark.parametrize(
    ("options", "error"),
    [({}, TypeError), ({"power": 1, "relative_power": 1}, TypeError), ({"power": -1}, ValueError)],
)
def test_the_power_is_checked(options, error):
    with pytest.raises(error, match="power"):
        tensor.posterior(np.eye(3), 1, **options)
