import pickle

import numpy as np
import pytest
from scipy import stats

from pmle import Finite, Interval, Signal


def test_a_finite_space_is_sorted_and_projects():
    space = Finite([1, -1, 0, 1])
    assert space == Finite({-1, 0, 1})
    assert space.project([-7, -0.4, 0.6]).tolist() == [-1, 0, 1]


@pytest.mark.parametrize(
    "law",
    [
        stats.norm(1, 2),
        stats.beta(0.5, 0.5),
        stats.expon(),
        stats.t(5),
        stats.poisson(3),
        stats.binom(4, 0.3, loc=-1),
        stats.poisson(2, loc=0.1),
    ],
)
def test_a_scipy_law_keeps_its_moments(law):
    signal = pickle.loads(pickle.dumps(Signal.from_scipy(law)))
    assert (signal.mean, signal.second_moment) == pytest.approx(
        (law.mean(), law.moment(2)), abs=1e-7
    )
    assert signal.sample(20_000, seed=1).mean() == pytest.approx(
        law.mean(), abs=5 * law.std() / 141
    )


@pytest.mark.skipif(not hasattr(stats, "Binomial"), reason="needs SciPy 1.16")
def test_scipys_newer_laws_serve_as_signals():
    assert Signal.from_scipy(stats.Binomial(n=1, p=0.25)) == Signal.bernoulli(0.25)
    normal = Signal.from_scipy(stats.Normal(mu=1, sigma=2))
    assert (normal.mean, normal.refined.second_moment) == pytest.approx((1, 5))
    assert normal.sample(10_000).std() == pytest.approx(2, abs=0.1)


def test_a_set_serves_only_where_order_does_not_matter():
    assert Signal({1, -1}) == Signal.rademacher()
    assert Finite({1, -1}) == Finite([-1, 1])
    for atoms, weights in (({1, 0}, [0.9, 0.1]), ([0, 1], {0.9, 0.1})):
        with pytest.raises(TypeError, match="order"):
            Signal(atoms, weights)


def test_atoms_are_merged_and_never_rescaled():
    assert Signal.from_vector([0, 1, 0, 0]) == Signal.bernoulli(0.25)
    assert Signal.sparse_rademacher(1) == Signal.rademacher()
    assert Signal.sparse_rademacher(0.1).second_moment == pytest.approx(0.1)


def test_a_uniform_signal_samples_the_law_not_its_nodes():
    assert np.unique(Signal.uniform(2, 3).sample(5000)).size == 5000


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Finite([]), "non-empty"),
        (lambda: Finite([0, np.inf]), "finite"),
        (lambda: Interval(1, 0), "low <= high"),
        (lambda: Signal([0, 1], [0.5, 0.6]), "sum to 1"),
        (lambda: Signal([0, 1], [1]), "2 atoms but 1 weights"),
        (lambda: Signal(np.ma.masked_equal([1, 2, 99], 99)), "masked"),
        (lambda: Signal.from_scipy(stats.norm(0, -1)), "valid parameters"),
        (lambda: Signal.bernoulli(2), "probability"),
        (lambda: Signal.from_scipy(stats.cauchy()), "finite variance"),
    ],
)
def test_bad_input_names_its_cause(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


@pytest.mark.skipif(not hasattr(stats, "Normal"), reason="needs SciPy 1.15")
@pytest.mark.parametrize(
    ("transformed", "frozen"),
    [
        (lambda normal: stats.truncate(normal, -1, 2), stats.truncnorm(-1, 2)),
        (abs, stats.halfnorm()),
        (lambda normal: stats.exp(normal), stats.lognorm(1)),
    ],
)
def test_a_transformed_law_serves_as_a_signal(transformed, frozen):
    signal = Signal.from_scipy(transformed(stats.Normal()))
    assert signal.continuous
    assert (signal.mean, signal.second_moment) == pytest.approx((frozen.mean(), frozen.moment(2)))


@pytest.mark.parametrize("bins", [3, 10, 50, 400])
def test_a_histogram_with_empty_bins_keeps_its_moments(bins):
    draws = np.random.default_rng(bins).standard_t(4, 500)
    law = stats.rv_histogram(np.histogram(draws, bins), density=False)
    for signal in (Signal.from_scipy(law), Signal.from_scipy(law).refined):
        assert signal.second_moment == pytest.approx(law.moment(2), rel=1e-6)
        assert signal.mean == pytest.approx(law.mean(), abs=1e-6)
