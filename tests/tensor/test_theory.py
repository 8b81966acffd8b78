"""The paper's statements. Lemmas 8 and 9 concern one posterior, and are tested with it."""

import math

import numpy as np
import pytest
from scipy.integrate import simpson

from pmle import tensor
from tensor.oracles import signal_rows

GRID = np.linspace(0, 3, 31)


@pytest.fixture(scope="module", params=[(10, 3, 2), (12, 2, 3), (7, 4, 3), (10**6, 1, 2)])
def case(request):
    p, k, d = request.param
    return k**d, tensor.curves(p, k, d, GRID, 4000)


def test_lemma_6(case):
    s, curves = case
    assert (s / 2 * curves.constrained_mmse >= curves.top_s_error_rate - 1e-12).all()
    assert (curves.top_s_error_rate >= curves.mep - 1e-12).all()
    assert (curves.mep >= curves.constrained_mmse**2 / 4).all()
    assert (curves.mep >= curves.mmse**2 / 4).all()


def test_lemma_7_holds_forwards(case):
    s, curves = case
    assert (curves.constrained_mmse <= 4 * s * curves.mmse).all()


def test_the_two_sharper_inequalities(case):
    _, curves = case
    assert (curves.mmse <= curves.constrained_mmse).all()
    assert (curves.constrained_mmse <= 2 * curves.mmse + 1e-12).all()
    assert (curves.mep >= 1 - np.sqrt(1 - curves.mmse) - 1e-12).all()


def test_lemma_14(case):
    _, curves = case
    divergence = curves.kl_over_critical_power
    slopes = np.diff(divergence) / np.diff(GRID)
    assert (divergence >= np.maximum((GRID - 1) / 2, 0)).all()
    assert ((slopes >= 0) & (slopes <= 0.5)).all()


def test_i_mmse(case):
    """d KL / d power = (1 - MMSE) / 2. The errors add at worst, since the powers share noise."""
    _, curves = case
    for end in (11, 21, 31):
        integral = simpson(1 - curves.mmse[:end], x=curves.powers[:end]) / 2
        error = (
            curves.kl_error[end - 1] + simpson(curves.mmse_error[:end], x=curves.powers[:end]) / 2
        )
        simpson_error = 2e-4
        assert abs(curves.kl[end - 1] - integral) <= 3 * error + simpson_error


def test_the_transition_sharpens_as_p_grows():
    curves = [tensor.curves(10**e, 1, 2, [0.5, 2]) for e in (2, 4, 8, 12)]
    for name in ("mep", "mmse"):
        below, above = np.diff([getattr(c, name) for c in curves], axis=0).T
        assert (below > 0).all()
        assert (above < 0).all()


@pytest.mark.parametrize(
    ("p", "k"), [(1, 1), (12, 3), (10**12, 1), (10**18, 1001), (2003, 1001), (9000, 7000)]
)
def test_critical_power(p, k):
    assert tensor.critical_power(p, k) == pytest.approx(2 * math.log(math.comb(p, k)), rel=1e-14)


@pytest.mark.parametrize(("p", "k", "d"), [(9, 3, 2), (8, 5, 3), (6, 1, 2), (7, 2, 4)])
def test_the_overlap_rate_and_slack_match_counting(p, k, d):
    rows = signal_rows(p, k, d)
    overlaps = rows @ rows.T
    t = np.concatenate([np.linspace(-1, 1, 201), (np.arange(k + 1) / k) ** d])
    rate = np.array([-math.log(np.mean(overlaps >= u - 1e-13)) for u in t]) / math.log(len(rows))
    slack = (2 * t[t >= 0] / (1 + t[t >= 0]) - rate[t >= 0]).max()
    prior = tensor.FinitePrior(rows)
    np.testing.assert_allclose(tensor.overlap_rate(t, p, k, d), rate, atol=1e-13)
    np.testing.assert_allclose(prior.overlap_rate(t), rate, atol=1e-13)
    for condition in (tensor.overlap_condition(p, k, d), prior.overlap_condition()):
        assert condition.slack == pytest.approx(slack, abs=1e-13)
        assert condition.holds == (slack < 1e-13)


def test_the_overlap_rate_is_exact_for_huge_p():
    p, k = 10**12, 5
    tail = sum(math.comb(k, j) * math.comb(p - k, k - j) for j in range(2, k + 1))
    exact = 1 - math.log(tail) / math.log(math.comb(p, k))
    assert tensor.overlap_rate(0.16, p, k, 2) == pytest.approx(exact, rel=1e-14)


@pytest.mark.parametrize("d", [2, 3, 5])
@pytest.mark.parametrize(("p", "k"), [(100, 4), (10**4, 30), (10**12, 1000)])
def test_lemma_11_holds_with_a_slack_of_order_k(p, k, d):
    """P(j shared) <= C(k, j) (k / p)^j <= 2^k (k / p)^j, and log M <= k log(e p / k)."""
    t = np.linspace(0, 1, 2001)
    slack = 2 * (1 + math.log(2)) * k / tensor.critical_power(p, k)
    assert (tensor.overlap_rate(t, p, k, d) >= np.sqrt(t) - slack).all()
    assert tensor.overlap_condition(p, k, d).slack <= slack


def test_lemma_11_fails_with_a_constant_slack():
    def scaled_shortfall(k):
        return (0.5 - tensor.overlap_rate(0.25, 10**9, k, 2)) * tensor.critical_power(10**9, k)

    assert scaled_shortfall(1000) > 9 * scaled_shortfall(100) > 0


def test_the_slack_vanishes_as_p_grows():
    slacks = [tensor.overlap_condition(10**e, 10, 2).slack for e in (2, 3, 4, 12)]
    assert slacks[0] > slacks[1] > slacks[2] > slacks[3] > 0
    assert tensor.overlap_condition(10**12, 10, 3).holds


def test_sparsity_conditions():
    conditions = tensor.sparsity_conditions(10**6, 3, 2)
    assert conditions.mep_ratio**7 == pytest.approx(3**7 / math.log(1e6))
    assert conditions.constrained_mmse_ratio**3 == pytest.approx(3**3 / math.log(1e6))


def test_a_sample_is_the_spike_plus_standard_noise():
    y, support = tensor.sample(30, 4, 3, 2.0, seed=7)
    noise, _ = tensor.sample(30, 4, 3, power=0, seed=7)
    amplitude = math.sqrt(4 * math.log(math.comb(30, 4)))
    np.testing.assert_allclose(y - noise, amplitude * tensor.spike(support, 30, 3), atol=1e-14)
    assert np.linalg.norm(tensor.spike(support, 30, 3)) == pytest.approx(1)
    assert noise.var() == pytest.approx(1, abs=4 * math.sqrt(2 / noise.size))
    assert abs(np.mean(noise * noise.transpose(1, 0, 2))) < 0.1  # not symmetric


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: tensor.overlap_rate(1.5, 9, 2, 2), "from -1 to 1"),
        (lambda: tensor.overlap_rate(math.nan, 9, 2, 2), "from -1 to 1"),
        (lambda: tensor.overlap_condition(4, 4, 2), "one support"),
        (lambda: tensor.spike([1, 1], 4, 2), "distinct"),
        (lambda: tensor.sample(10**4, 2, 3, 1), "1.0e12 entries"),
    ],
)
def test_bad_input_names_its_cause(call, words):
    with pytest.raises(ValueError, match=words):
        call()
