import dataclasses
import functools
import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import interpolate, stats

from pmle import Additive, Bernoulli, Gaussian, Huber, Likelihood, Poisson, Signs, SparseRademacher
from pmle.models import Quadratic, Transformed, information

MODELS = [
    Gaussian(1.5, 0.3, 2),
    Bernoulli(0.8, 0.3),
    SparseRademacher(0.4, 0.3),
    Signs(1.2),
    Poisson(2, 3),
    Additive(stats.t(7, 0.2, 1.5), 2),
    Additive(stats.logistic(0.2, 1.5), 2),
    Additive(stats.norm(0.2, 1.5), 2),
    Additive(stats.gumbel_r(), 1),
    Transformed(lambda z: np.clip(z, -1, 1) + 0.3 * np.clip(z, -1, 1) ** 2, 1.5),
    Transformed(lambda z: z + z * z, 1.5),
    Likelihood(lambda y, w: stats.norm.logpdf(y, w, 1 + w)),
    Likelihood(lambda y, w: stats.binom.logpmf(y, 4, 0.4 + w), range(5)),
]
LOSSES = [Huber(1.5, 0.8), Quadratic(-2), Additive(stats.cauchy(0.1, 2), 1)]


@pytest.mark.parametrize("g", MODELS + LOSSES, ids=lambda g: type(g).__name__)
def test_derivatives_match_finite_differences(g):
    y = (g if g in MODELS else Gaussian(1)).sample(np.zeros(50), np.random.default_rng(0))
    h = 1e-4  # central differences are then right to about 1e-7
    np.testing.assert_allclose(g.score(y), (g(y, h) - g(y, -h)) / (2 * h), atol=1e-5)
    slope = (g(y, 0.05 + h) - g(y, 0.05 - h)) / (2 * h)
    np.testing.assert_allclose(g.derivative(y, 0.05), slope, atol=1e-5)
    bend = (2 * g(y, 0.0) - g(y, h) - g(y, -h)) / h**2
    np.testing.assert_allclose(g.curvature(y), bend, atol=1e-4)


@pytest.mark.parametrize("model", MODELS, ids=lambda g: type(g).__name__)
@pytest.mark.parametrize("spread", [0.0, 0.1])
def test_samples_follow_the_likelihood(model, spread):
    """At the true w the score has mean 0, and at w = 0 its variance is the Fisher information."""
    generator = np.random.default_rng(1)
    w = 0.1 + spread * generator.uniform(-1, 1, (100, 200))
    y = model.sample(w, generator)
    assert y.shape == w.shape
    score = model.derivative(y, w)
    for terms in (score, score * np.sign(w - 0.1 + 1e-9)):
        assert abs(terms.mean()) < 4 * terms.std() / np.sqrt(w.size)
    squares = model.score(model.sample(np.zeros(20_000), generator)) ** 2
    assert abs(squares.mean() - model.fisher_information) < 4 * squares.std() / 141 + 1e-12


@pytest.mark.parametrize(
    "law", [stats.cauchy(), stats.uniform(3, 2), stats.gamma(0.5), stats.norm(1e6, 1e-2)]
)
def test_a_users_density_is_sampled_even_when_its_support_moves(law):
    generator = np.random.default_rng(2)
    w = generator.choice([-0.3, 0.0, 0.2], 20_000)
    y = Likelihood(lambda y, w: law.logpdf(y - w)).sample(w, generator)
    assert stats.kstest(y - w, law.cdf).pvalue > 1e-3


@pytest.mark.parametrize("scale", [1e-9, 1e-3, 1.0, 1e6])
def test_a_users_score_is_right_at_any_scale_and_beside_a_kink(scale):
    u = np.array([-1e9, -3.0, -1e-7, 1e-4, 0.5, 40.0])
    smooth = Likelihood(lambda y, w: -np.log1p(((y - w) / scale) ** 2))
    np.testing.assert_allclose(smooth.score(u * scale) * scale, 2 * u / (1 + u * u), atol=1e-9)
    kinked = Likelihood(lambda y, w: -np.abs(y - w))
    np.testing.assert_allclose(kinked.score(u * scale), np.sign(u), atol=1e-8)
    capped = Likelihood(lambda y, w: -np.minimum(((y - w) / scale) ** 2, 1))
    np.testing.assert_allclose(capped.score(u * scale) * scale, 2 * u * (abs(u) < 1), atol=1e-9)


def test_a_transformed_density_is_the_textbook_one():
    y = np.array([0.1, 1.0, 7.0])
    np.testing.assert_allclose(
        Transformed(np.exp, 2)(y, 0.25), stats.lognorm.logpdf(y, 1, 0, np.exp(0.5)), rtol=1e-8
    )
    np.testing.assert_allclose(Transformed(np.square, 2)(y, 0.25), stats.ncx2.logpdf(y, 1, 0.25))
    np.testing.assert_allclose(Transformed(np.sign, 2)([-1, 1], 0.3), Signs(2)([-1, 1], 0.3))
    assert Transformed(np.exp, 2)(-1.0, 0.0) == -np.inf


@pytest.mark.parametrize("g", MODELS + LOSSES, ids=lambda g: type(g).__name__)
def test_objects_are_frozen_values(g):
    copy = pickle.loads(pickle.dumps(g))
    assert (copy, hash(copy), repr(copy)) == (g, hash(g), repr(g))
    assert copy(1.0, 0.1) == g(1.0, 0.1)
    assert [other for other in MODELS + LOSSES if other == g] == [g]
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(g, dataclasses.fields(g)[0].name, 3)


def test_one_law_has_one_name_however_it_was_written():
    assert Additive(stats.t(3), 1) == Additive(stats.t(df=3.0, loc=0), 1.0)
    assert repr(Additive(stats.t(3, scale=2), 1)) == "Additive(t(df=3.0, scale=2.0), snr=1.0)"


class _Scaled:
    def __init__(self, scale):
        self.scale = scale

    def __call__(self, y, w):
        return self.scale * y * w


def _over(value):
    return lambda y, w: y * w * np.sum(value)


@pytest.mark.parametrize(
    "build",
    [
        _over,
        _Scaled,
        lambda c: _over(np.array([c])),
        lambda c: _over(pd.Series([c])),
        lambda c: _over(stats.t(c)),
        lambda c: _over(interpolate.CubicSpline([0, 1, 2], [0, c, 0])),
        lambda c: functools.partial(lambda y, w, c: c * y * w, c=c),
    ],
)
def test_a_function_is_known_by_the_values_that_it_holds(build):
    assert Likelihood(build(2.0)) == Likelihood(build(2.0)) != Likelihood(build(3.0))


def test_names_are_the_same_in_another_process():
    code = (
        "import pmle, numpy as np; from scipy import stats, special; law = stats.t(3);"
        "print(pmle.Likelihood(lambda y, w: law.logpdf(y - w) + special.erf(np.abs(w))))"
    )
    names = {
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": s}
        )
        for s in "12"
    }
    assert len(names) == 1


@pytest.mark.parametrize(
    ("build", "error", "cause"),
    [
        (lambda: Gaussian(1, sigma=0), ValueError, "sigma must be positive"),
        (lambda: Gaussian(np.nan), ValueError, "snr must be finite"),
        (lambda: Bernoulli(1, p=1), ValueError, "strictly between"),
        (lambda: Additive(stats.t, 1), TypeError, "frozen"),
        (lambda: Additive(stats.t(-1), 1), ValueError, "valid parameters"),
        (lambda: Additive(1.0, stats.t(3)), TypeError, "SciPy law"),
        (lambda: Likelihood(3), TypeError, "needs a function"),
        (lambda: Likelihood(np.add, (-1, 0, 1)), ValueError, "as a list"),
        (lambda: Bernoulli(2).sample([0.3], np.random.default_rng(0)), ValueError, "reaches 1.1"),
        (lambda: Poisson(2, 1).sample([-1], np.random.default_rng(0)), ValueError, "reaches -1"),
        (lambda: MODELS[-1].sample([0.7], np.random.default_rng(0)), ValueError, "needed w"),
    ],
)
def test_bad_arguments_are_named(build, error, cause):
    with pytest.raises(error, match=cause):
        build()


@pytest.mark.parametrize("law", [stats.binom(3, 0.5, -1.5), stats.poisson(mu=0.7, loc=-0.7)])
def test_discrete_noise_keeps_a_fractional_loc_in_its_samples(law):
    y = Additive(law, 1).sample(np.zeros(4000), np.random.default_rng(0))
    assert (y.min(), y.var()) == (law.support()[0], pytest.approx(law.var(), rel=0.1))


@pytest.mark.parametrize(
    "law",
    [stats.vonmises_line(2, scale=3), stats.vonmises(2, loc=2), stats.wrapcauchy(0.3, -3, 2)],
)
def test_circular_noise_is_drawn_from_the_law_that_is_predicted(law):
    y = Additive(law, 4).sample(np.zeros(4000), np.random.default_rng(0))
    assert stats.kstest(y, law.cdf).pvalue > 0.01


@pytest.mark.parametrize("bins", [3, 1000])
def test_histogram_noise_has_its_own_moments_and_infinite_information(bins):
    counts = np.random.default_rng(bins).integers(1, 9, bins)
    law = stats.rv_histogram((counts, np.linspace(0, 3, bins + 1)), density=False)(-1, 2)
    model = Additive(law, 2)
    assert information(model, Gaussian(1)) == pytest.approx(
        (law.var(), 2, 1, law.mean()), rel=1e-11
    )
    assert model.fisher_information == np.inf
