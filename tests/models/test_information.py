import math

import numpy as np
import pytest
from scipy import integrate, stats

from models.closed_forms import CASES, absolute, links, squares
from pmle import Additive, Bernoulli, Gaussian, Huber, Likelihood, Poisson, Signs, SparseRademacher
from pmle.models import Transformed, information, information_report
from pmle.models.integration import integrated_information

DISCRETE = [Bernoulli(0.7, 0.3), Signs(1.2), SparseRademacher(0.4, 0.2), Poisson(1.5, 2.5)]


@pytest.mark.parametrize("name", CASES)
def test_closed_forms_lie_within_the_tolerance_and_the_reported_bound(name):
    model, loss, expected, tolerance = CASES[name]
    report = information_report(model, loss)
    sizes = np.where(expected, np.abs(expected), 1.0)
    gaps = np.abs(np.subtract(report.beta, expected))
    assert (gaps <= tolerance * sizes).all()
    # The closed forms themselves are rounded.
    assert (gaps <= np.array(report.error) + 2e-15 * sizes).all()
    assert report.well_scored == (expected[3] == 0)


@pytest.mark.parametrize("model", [Gaussian(1.3, 0.2, 0.8), *DISCRETE], ids=repr)
@pytest.mark.parametrize("loss", [Gaussian(0.9, -0.4, 2), *DISCRETE], ids=repr)
def test_formulas_agree_with_differencing_the_bare_function(model, loss):
    bare = Likelihood(lambda y, w: loss(y, w))
    expected, _ = integrated_information(model, bare)
    np.testing.assert_allclose(information(model, loss), expected, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("seed", range(6))
def test_redescending_losses_agree_with_quadpack(seed):
    df, shift, cut, snr = np.random.default_rng(seed).uniform([1, -1, 1, 0.5], [6, 1, 5, 3])
    law = stats.t(df, shift)

    def tukey(y, w):
        return cut**2 / 6 * (1 - np.minimum(((y - w) / cut) ** 2, 1)) ** 3

    def mean(f):
        return integrate.fixed_quad(lambda y: f(y) * law.pdf(y), -cut, cut, n=200)[0]

    def score(y):
        return y * (1 - (y / cut) ** 2) ** 2

    b4, b3 = mean(score), mean(lambda y: (1 - (y / cut) ** 2) * (1 - 5 * (y / cut) ** 2))
    expected = mean(lambda y: score(y) ** 2) - b4**2, snr * b3, b3, b4
    np.testing.assert_allclose(information(Additive(law, snr), tukey), expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(24))
def test_quantile_losses_at_random_scales_and_centres(seed):
    generator = np.random.default_rng(seed)
    scale, true_snr, snr = 10 ** generator.uniform([-7, -3, -3], [7, 3, 3])
    centre = scale * generator.normal() * 10.0 ** generator.choice([0, 3, 5])
    family = [stats.norm, stats.laplace, stats.cauchy, stats.expon][seed % 4]
    law, level = family(centre, scale), generator.uniform(0.05, 0.95)
    user = Likelihood(lambda y, w: law.logpdf(y - true_snr * w))
    _check_quantile_loss(
        user if seed % 3 == 0 else Additive(law, true_snr), law, true_snr, snr, level
    )


def test_steps_stop_before_the_rounding_of_a_far_centre_swallows_them():
    law = stats.laplace(-11082531.610720025, 24.117272964852713)
    level = law.cdf(-11082531.038471429)
    _check_quantile_loss(Additive(law, 0.003), law, 0.003, 0.16862228052179043, level)


def _check_quantile_loss(model, law, true_snr, snr, level):
    cut = law.ppf(level)
    beta = information(model, lambda y, w: (y - snr * w - cut) * ((y - snr * w < cut) - level))
    density = law.pdf(cut)
    expected = snr**2 * level * (1 - level), snr * true_snr * density, snr**2 * density, 0
    np.testing.assert_allclose(beta, expected, rtol=1e-6)


@pytest.mark.parametrize(
    "law",
    [
        stats.levy(),
        stats.pareto(1.5),
        stats.lognorm(2),
        stats.beta(0.4, 3),
        stats.vonmises(2),
        stats.rv_histogram(([1, 0, 3], [0, 1, 2, 3])),
        stats.skellam(2, 3),
    ],
)
def test_the_curvature_of_huber_is_the_mass_of_its_quadratic_part(law):
    beta = information(Additive(law, 2), Huber(1, 2.3))
    inside = law.cdf(2.3) - law.cdf(-2.3)
    np.testing.assert_allclose([beta.b2, beta.b3], [2 * inside, inside], atol=1e-8)


@pytest.mark.skipif(not hasattr(stats, "Mixture"), reason="needs SciPy 1.15")
def test_scipys_newer_laws_serve_as_noise():
    law = stats.Mixture([stats.Normal(), stats.Normal(mu=0, sigma=10)], weights=[0.9, 0.1])
    np.testing.assert_allclose(information(Additive(law, 2), Gaussian(1)), (10.9, 2, 1, 0))


@pytest.mark.parametrize(
    ("model", "fisher"),
    [
        (Additive(stats.t(5), 2), 3.0),
        (Additive(stats.gamma(2.5), 1), 2.0),
        (Additive(stats.uniform(), 1), math.inf),
        (Additive(stats.expon(), 1), math.inf),
        (Additive(stats.gamma(2), 1), math.inf),
        (Additive(stats.poisson(2), 1), math.inf),
        (Additive(stats.rv_histogram(([1, 3], [0, 1, 2])), 1), math.inf),
        (Transformed(np.exp, 3), 9.0),
    ],
)
def test_fisher_information(model, fisher):
    assert model.fisher_information == pytest.approx(fisher, rel=1e-6)


def test_a_fisher_information_that_cannot_be_resolved_is_not_called_infinite():
    model = Transformed(lambda z: z + np.sin(20 * z), 1)
    with pytest.raises(ValueError, match="cannot be resolved"):
        _ = model.fisher_information


@pytest.mark.parametrize("model", [Gaussian(1e200), Gaussian(1, sigma=1e-200)], ids=repr)
def test_parameters_out_of_range_are_named_as_such(model):
    with pytest.raises(OverflowError, match="range of float64"):
        information(model, model)


def test_a_small_score_is_not_mistaken_for_zero():
    assert information(Gaussian(1, 1e-20), Gaussian(1)).b4 == 1e-20
    assert information(Gaussian(1, 1e-9), squares).b4 == pytest.approx(1e-9, rel=1e-4)


def test_rounding_does_not_make_a_loss_ill_scored():
    assert information(Bernoulli(1, 0.3), Gaussian(1, mean=0.1 + 0.2)).b4 == 0


def test_the_user_can_override_the_regime():
    assert information(Gaussian(1, 1e-3), Gaussian(1), well_scored=True) == (1, 1, 1, 0)
    assert information(Gaussian(1, 0.3), Gaussian(1, 0.1 + 0.2), well_scored=False).b4 < 0


def _squared_entries(y, w):
    root = np.sqrt(y)
    return np.log((stats.norm.pdf(root - w) + stats.norm.pdf(root + w)) / (2 * root))


@pytest.mark.parametrize(
    ("model", "loss", "cause"),
    [
        (squares, squares, "not normalised: at w = 0,"),
        (lambda y, w: stats.norm.logpdf(y) + y * w, squares, "not normalised: at w = 0.1"),
        (Likelihood(lambda y, w: np.log(0.6 + y * w), [-1, 1]), squares, "not normalised"),
        (Huber(1, 1), squares, "loss only"),
        (Additive(stats.cauchy(), 1), Gaussian(1), "diverges: the tails"),
        (Additive(stats.cauchy(), 1), squares, "diverges: the tails"),
        (Additive(stats.t(2), 1), Gaussian(1), "diverges: the tails"),
        (Additive(stats.zipf(2.5), 1), Gaussian(1), "diverges: the tails"),
        (Bernoulli(1), absolute, r"\(b3\) diverges.*kink at an outcome"),
        (Gaussian(1), lambda y, w: w * np.log(y), "undefined at w = 0"),
        (Gaussian(1), lambda y, w: y * np.sqrt(w), "undefined at the needed w"),
        (Additive(stats.expon(), 1), Additive(stats.expon(), 1), "undefined at the needed w"),
        (Additive(stats.expon(), 1), lambda y, w: w * np.sqrt(y), "undefined at the needed w"),
        (Likelihood(lambda y, w: np.log(np.where(y, w, 1 - w)), [0, 1]), squares, "needed w"),
        (Likelihood(_squared_entries, (0, np.inf)), _squared_entries, "squared entries"),
        (*[Transformed(np.square, 2)] * 2, "squared entries"),
        (*[Transformed(lambda z: z % 1, 1)] * 2, "hide the signal"),
        (*[Transformed(lambda z: np.sin(20 * z), 1)] * 2, "hide the signal"),
        (Bernoulli(1, 1e-12), links(1e-12), r"\(b3\).*too rare"),
        (Transformed(np.log, 2), Gaussian(1), "finite on the whole line"),
        (Gaussian(1), lambda y, w: np.sum(y * w), "one value for each entry"),
    ],
)
def test_a_pair_outside_the_theory_gets_its_cause(model, loss, cause):
    with pytest.raises(ValueError, match=cause):
        information(model, loss)


@pytest.mark.parametrize(
    "model", [Transformed(np.square, 2), Likelihood(_squared_entries, (0, np.inf))]
)
def test_a_likelihood_that_is_even_in_w_leaves_no_signal(model):
    # A chi-squared variable has mean 1 and variance 2.
    beta = information(model, Gaussian(1, mean=1))
    assert beta == pytest.approx((2, 0, 1, 0), abs=1e-6)
    assert beta.b2 == model.fisher_information == 0


@pytest.mark.parametrize("period", [1.5, 2, 3])
def test_a_wrapped_normal_has_the_information_of_its_fourier_series(period):
    y, k = np.arange(500) / 500 * period, np.arange(1, 30)[:, None] * 2 * np.pi / period
    density = 1 + 2 * (np.exp(-(k**2) / 2) * np.cos(k * y)).sum(axis=0)
    slope = 2 * (k * np.exp(-(k**2) / 2) * np.sin(k * y)).sum(axis=0)
    model = Transformed(lambda z: z % period, 1)
    assert model.fisher_information == pytest.approx(np.mean(slope**2 / density), rel=1e-9)
    assert model(0.0, 0.0) == pytest.approx(np.log(density[0] / period))
