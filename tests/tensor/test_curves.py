import math

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import expit, ndtr
from scipy.stats import norm

from pmle import tensor
from pmle.tensor.losses import average
from tensor.oracles import assert_agrees, realised_losses, signal_rows

POWERS = [0.5, 1, 1.5, 2]

# Means of 100,000 enumerated trials by an independent program, and their largest standard error.
REFERENCE = {
    (12, 3, 2): {
        "mep": ([0.74951, 0.46027, 0.24972, 0.12809], 0.0008),
        "mmse": ([0.68759, 0.42666, 0.23028, 0.11654], 0.00069),
        "constrained_mmse": ([1.06675, 0.61881, 0.32098, 0.15875], 0.00116),
        "kl_over_critical_power": ([0.0505, 0.1615, 0.33063, 0.5391], 0.00026),
    },
    (20, 2, 3): {
        "mep": ([0.66897, 0.33283, 0.14052, 0.05189], 0.00085),
        "mmse": ([0.78553, 0.43115, 0.1903, 0.07213], 0.00096),
        "constrained_mmse": ([1.26942, 0.63384, 0.26722, 0.09843], 0.00163),
        "kl_over_critical_power": ([0.02355, 0.12133, 0.29752, 0.51666], 0.00028),
    },
}
ONE_SPARSE_MEP = {
    100: [0.626921591, 0.310796761, 0.132587922, 0.051311943],
    10**4: [0.782501255, 0.335588099, 0.089787484, 0.017469138],
    10**8: [0.917028098, 0.360971682, 0.045941156, 0.002553429],
}


def losses_at(curves, index, names=("mep", "mmse", "constrained_mmse", "top_s_error_rate", "kl")):
    return {n: (getattr(curves, n)[index], getattr(curves, f"{n}_error")[index]) for n in names}


@pytest.mark.parametrize("size", REFERENCE)
def test_matches_the_reference(size):
    curves = tensor.curves(*size, POWERS, 100_000)
    for i in range(len(POWERS)):
        assert_agrees(curves, i, {n: (v[i], error) for n, (v, error) in REFERENCE[size].items()})


@pytest.mark.parametrize(("p", "k", "d"), [(7, 3, 2), (6, 2, 3), (6, 4, 3), (4, 2, 4), (5, 4, 2)])
def test_reduced_weights_give_the_losses_of_dense_tensors(p, k, d):
    curves = tensor.curves(p, k, d, [0.7, 2], 20_000)
    for i, power in enumerate(curves.powers):
        assert_agrees(curves, i, realised_losses(signal_rows(p, k, d), power, 10_000, i, k**d))


@pytest.mark.parametrize("p", ONE_SPARSE_MEP)
def test_one_sparse_matches_the_reference(p):
    curves = tensor.curves(p, 1, 2, POWERS)
    assert curves.method == "integral"
    np.testing.assert_allclose(curves.mep, ONE_SPARSE_MEP[p], atol=6e-10, rtol=0)


def test_one_sparse_at_a_trillion_matches_adaptive_quadrature():
    """The oracle integrates over the best rival, and the package over the true candidate."""
    p = 10**12
    curves = tensor.curves(1e12, 1, 3, POWERS)
    for mep, power in zip(curves.mep, curves.powers, strict=True):

        def beats_truth(z, power=power):
            best_rival = (p - 1) * norm.pdf(z) * math.exp((p - 2) * math.log1p(-ndtr(-z)))
            return best_rival * ndtr(z - math.sqrt(power))

        assert mep == pytest.approx(quad(beats_truth, 5, 14, epsabs=1e-14)[0], rel=1e-10)


@pytest.mark.parametrize("relative_power", [0.01, 0.7, 0.75, 3, 30])  # the rule changes at 0.72
def test_one_sparse_matches_the_closed_form_for_two_candidates(relative_power):
    curves = tensor.curves(2, 1, 2, relative_power)
    power = curves.powers[0]

    def mean(loss):
        odds = norm(power, math.sqrt(2 * power))
        return quad(lambda u: odds.pdf(u) * loss(u), -50, 50, epsabs=1e-13, epsrel=0, points=[0])[0]

    assert curves.mep[0] == pytest.approx(ndtr(-math.sqrt(power / 2)), rel=1e-12)
    assert curves.mmse[0] == pytest.approx(mean(lambda odds: expit(-odds)), abs=1e-11)
    entropy = mean(lambda odds: np.logaddexp(0, -odds))
    assert curves.kl[0] == pytest.approx(power / 2 - math.log(2) + entropy, abs=1e-11)


def test_one_sparse_integrals_match_trials():
    exact = tensor.curves(40, 1, 3, POWERS)
    sampled = tensor.curves(40, 1, 3, POWERS, 20_000, method="posterior")
    for i in range(len(POWERS)):
        assert_agrees(sampled, i, losses_at(exact, i))


@pytest.mark.parametrize("size", [(25, 4, 2), (14, 3, 3), (10, 7, 2), (30, 1, 2)])
def test_the_mle_alone_gives_the_same_mep(size):
    full = tensor.curves(*size, POWERS, 3000, method="posterior")
    alone = tensor.curves(*size, POWERS, 3000, seed=1, method="mle")
    assert np.isnan(alone.mmse).all()
    for i in range(len(POWERS)):
        assert_agrees(alone, i, losses_at(full, i, ["mep"]))


def test_beyond_enumeration_the_mle_takes_over():
    curves = tensor.curves(400, 6, 2, [0.1, 6], 20)
    assert curves.method == "mle"
    assert curves.mep.tolist() == [1, 0]
    assert (curves.mep_error > 0).all()


@pytest.mark.parametrize("method", ["posterior", "mle"])
def test_one_seed_gives_one_answer(method):
    def run(seed, threads, powers=POWERS):
        return tensor.curves(15, 3, 3, powers, 300, seed, method=method, threads=threads).to_frame()

    assert run(0, 1).equals(run(0, 3))
    assert not run(0, 1).equals(run(1, 1))
    np.testing.assert_allclose(run(0, 2, [2, 0.5, 2]), run(0, 1).iloc[[3, 0, 3]], rtol=1e-12)


def test_standard_errors_match_the_spread_between_seeds():
    runs = [tensor.curves(8, 2, 2, 1, 100, seed) for seed in range(300)]
    for name in ("mep", "mmse", "constrained_mmse", "top_s_error_rate", "kl"):
        spread = np.std([getattr(run, name) for run in runs])
        claimed = np.mean([getattr(run, f"{name}_error") for run in runs])
        assert spread == pytest.approx(claimed, rel=4 / math.sqrt(2 * 300))


def test_batches_average_as_one():
    values = np.random.default_rng(0).standard_normal((50, 2)) + 1e6
    mean, error = average(np.split(values, [1, 20]))
    np.testing.assert_allclose(mean, values.mean(axis=0), rtol=1e-14)
    np.testing.assert_allclose(error, values.std(axis=0, ddof=1) / math.sqrt(50), rtol=1e-9)


@pytest.mark.parametrize(("p", "k", "d"), [(9, 3, 2), (7, 5, 3), (6, 2, 40), (10**12, 1, 2)])
def test_no_signal_and_a_vast_one(p, k, d):
    curves = tensor.curves(p, k, d, [0, 1e4, 1e12], 20)
    np.testing.assert_allclose(curves.mep, [1 - 1 / math.comb(p, k), 0, 0], atol=1e-12)
    np.testing.assert_allclose(curves.constrained_mmse[1:], 0, atol=1e-12)
    np.testing.assert_allclose(curves.kl_over_critical_power, [0, 4999.5, 5e11 - 0.5], atol=1e-12)


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        ((10**5, 3, 3, 1), {}, "1.7e14.*p up to 738"),
        ((1000, 6, 2, 1), {"method": "posterior"}, r"C\(1000, 6\) = 1.4e15.*'mle'"),
        ((500, 40, 2, 1.5), {}, r"C\(500, 40\).*smaller k"),
        ((100, 6, 2, 1, 10**12), {}, r"at most [\d,]+ trials"),
        ((5, 5, 2, 1), {}, "one support"),
        ((5, 2, 1, 1), {}, "d must be at least 2"),
        ((5, 2, 2, -1), {}, "relative_powers"),
        ((5, 2, 2, []), {}, "relative_powers"),
        ((5, 2, 2, 1, 0), {}, "trials"),
    ],
)
def test_refusals_name_their_cause(arguments, options, words):
    with pytest.raises(ValueError, match=words):
        tensor.curves(*arguments, **options)


@pytest.mark.parametrize(("p", "k", "d"), [(7, 3, 2), (6, 4, 3), (6, 1, 2)])
def test_support_overlap_is_the_share_of_the_truth_that_the_mle_finds(p, k, d):
    rows, generator = signal_rows(p, k, d), np.random.default_rng(0)
    members = rows.reshape(len(rows), p, -1).any(axis=2)
    curves = tensor.curves(p, k, d, [0.2, 1.5], 10_000)
    entries = tensor.FinitePrior(rows).curves([0.2, 1.5], 10_000)
    for i, power in enumerate(curves.powers):
        truth = generator.integers(len(rows), size=10_000)
        y = math.sqrt(power) * rows[truth] + generator.standard_normal(rows[truth].shape)
        shared = (members[truth] & members[(y @ rows.T).argmax(axis=1)]).sum(axis=1) / k
        for found, share in ((curves, shared), (entries, shared**d)):
            assert_agrees(found, i, {"support_overlap": (share.mean(), share.std() / 100)})
