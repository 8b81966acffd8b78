"""Pairs of a model and a loss whose information parameters are known in closed form."""

import math

import numpy as np
from scipy import special, stats

from pmle import Additive, Bernoulli, Gaussian, Huber, Likelihood, Poisson, Signs, SparseRademacher
from pmle.models import Transformed

SMOOTH, ROUGH = 1e-8, 1e-6
PHI = 1 / math.sqrt(2 * math.pi)


def absolute(y, w):
    return -np.abs(y - w)


def squares(y, w):
    return -((y - w) ** 2) / 2


def huber(delta):
    return lambda y, w: -special.huber(delta, y - w)


def normal_density(centre, scale, snr=1.0):
    return Likelihood(
        lambda y, w: -(((y - snr * w - centre) / scale) ** 2) / 2 + np.log(PHI / scale)
    )


def huber_under_normal(delta, sigma=1.0):
    cut = delta / sigma
    inside = math.erf(cut / math.sqrt(2))
    square = sigma**2 * special.gammainc(1.5, cut**2 / 2) + delta**2 * math.erfc(cut / math.sqrt(2))
    return square, inside, inside, 0


def huber_under_cauchy(delta):
    inside = 2 * math.atan(delta) / math.pi
    return 2 * (delta - math.atan(delta)) / math.pi + delta**2 * (1 - inside), inside, inside, 0


def rao(fisher):
    return fisher, fisher, fisher, 0


def _exponential(y, w):
    return np.where(y >= w, w - y, -np.inf)


def _uniform(y, w):
    return np.log((np.abs(y - w) <= 0.5) * 1.0)


def links(p):
    return lambda y, w: y * np.log(p + w) + (1 - y) * np.log(1 - p - w)


def _gamma(shape):
    return lambda y, w: (shape - 1) * np.log(y - w) - (y - w) - special.gammaln(shape)


def _block(y, w):
    return y * np.log(0.3 + 2 * w) + (1 - y) * np.log(0.7 - 2 * w)


def _counts(y, w):
    return stats.poisson.logpmf(y, 3 + w)


def _two_bumps(y, w):
    return np.log(0.9 * stats.norm.pdf(y - w) + 0.1 * stats.norm.pdf(y - w, 20, 0.05))


_LOG_2 = math.log(2)
_CUT = stats.norm(0, 1)
_TERNARY = 2 * _CUT.pdf(0.6) ** 2 / _CUT.sf(0.6)
_HALF = 0.5 + 2 * PHI**2

# name: (model, loss, beta, tolerance)
CASES = {
    "wigner": (
        Gaussian(2, 0.5, 3),
        Gaussian(1.5, 0.1, 2),
        (2.25 * 9 / 16, 0.75, 2.25 / 4, 0.15),
        1e-14,
    ),
    "block": (Bernoulli(2), Bernoulli(3), (36, 24, 36, 0), 1e-14),
    "block, wrong p": (
        Bernoulli(1),
        Bernoulli(1, 0.2),
        (0.25 / 0.16**2, 6.25, 13.28125, 1.875),
        1e-14,
    ),
    "signs": (Signs(2), Signs(3), (18 / math.pi, 12 / math.pi, 18 / math.pi, 0), 1e-14),
    "sparse": (SparseRademacher(2, 0.2), SparseRademacher(2, 0.2), rao(100), 1e-14),
    "sparse, squares": (SparseRademacher(2, 0.2), Gaussian(3), (1.8, 0, 9, 0), 1e-14),
    "counts": (Poisson(2, 5), Poisson(2, 5), rao(0.8), 1e-14),
    "counts, huber": (Poisson(2, 5), Huber(1, 1000), (5, 2, 1, 5), 1e-12),
    "huber": (Gaussian(1), Huber(1, 1.345), huber_under_normal(1.345), 1e-12),
    "huber, wide noise": (Gaussian(1, 0, 1e6), Huber(1, 1), huber_under_normal(1, 1e6), SMOOTH),
    "huber, narrow noise": (Gaussian(1, 0, 1e-6), Huber(1, 1), (1e-12, 1, 1, 0), SMOOTH),
    "huber, far noise": (Gaussian(1, 1e6), Huber(1, 1), (0, 0, 0, 1), SMOOTH),
    "huber, cauchy": (Additive(stats.cauchy(), 1), Huber(1, 2), huber_under_cauchy(2), SMOOTH),
    "user huber": (Gaussian(1), huber(1.345), huber_under_normal(1.345), ROUGH),
    "user huber, tiny": (Gaussian(1), huber(1e-3), huber_under_normal(1e-3), ROUGH),
    "user huber, cauchy": (Additive(stats.cauchy(), 1), huber(2), huber_under_cauchy(2), ROUGH),
    "user squares": (Gaussian(2, 0.25), squares, (1, 2, 1, 0.25), SMOOTH),
    "user squares, far": (Gaussian(2, 1e6), squares, (1, 2, 1, 1e6), ROUGH),
    "user squares, t": (Additive(stats.t(2.5), 2), squares, (5, 2, 1, 0), ROUGH),
    "user linear": (Gaussian(2), lambda y, w: y * w, (1, 2, 0, 0), SMOOTH),
    "user ridge": (Gaussian(2), lambda y, w: -(w**2), (0, 0, 2, 0), SMOOTH),
    "user probit": (Signs(1), lambda y, w: special.log_ndtr(y * w), rao(2 / math.pi), SMOOTH),
    "quantile": (
        Gaussian(1),
        lambda y, w: -(y - w) * (0.3 - (y < w)),
        (0.25, PHI, PHI, -0.2),
        ROUGH,
    ),
    "absolute, laplace": (Additive(stats.laplace(), 2), absolute, (1, 2, 1, 0), ROUGH),
    "absolute, cauchy": (
        Additive(stats.cauchy(), 1),
        absolute,
        (1, 2 / math.pi, 2 / math.pi, 0),
        ROUGH,
    ),
    "absolute, uniform": (Additive(stats.uniform(-1, 2), 3), absolute, (1, 3, 1, 0), ROUGH),
    "absolute, exponential": (Additive(stats.expon(-_LOG_2), 1), absolute, (1, 1, 1, 0), ROUGH),
    "t": (Additive(stats.t(3), 1), Additive(stats.t(3), 1), rao(2 / 3), SMOOTH),
    "cauchy": (Additive(stats.cauchy(), 2), Additive(stats.cauchy(), 2), rao(2), SMOOTH),
    "logistic": (Additive(stats.logistic(), 1), Additive(stats.logistic(), 1), rao(1 / 3), SMOOTH),
    "laplace": (Additive(stats.laplace(), 1.5), Additive(stats.laplace(), 1.5), rao(2.25), ROUGH),
    "gumbel": (Additive(stats.gumbel_r(), 1), Additive(stats.gumbel_r(), 1), rao(1), SMOOTH),
    "gamma": (Additive(stats.gamma(6), 1), Additive(stats.gamma(6), 1), rao(0.25), ROUGH),
    "uniform": (Additive(stats.uniform(-1, 2), 2), Gaussian(1), (1 / 3, 2, 1, 0), 1e-14),
    "uniform, huber": (
        Additive(stats.uniform(-1, 2), 2),
        Huber(1, 0.5),
        (1 / 6, 1, 0.5, 0),
        SMOOTH,
    ),
    "mean by rounding": (
        Additive(stats.gamma(3, -0.3, 0.1), 1),
        Gaussian(1),
        (0.03, 1, 1, 0),
        1e-14,
    ),
    "arcsine": (Additive(stats.arcsine(-0.5), 1), squares, (1 / 8, 1, 1, 0), ROUGH),
    "poisson noise": (Additive(stats.poisson(3, -3), 2), squares, (3, 2, 1, 0), SMOOTH),
    "shifted lattice": (Additive(stats.binom(7, 0.1, -0.7), 2), squares, (0.63, 2, 1, 0), SMOOTH),
    "table": (
        Additive(stats.rv_discrete(values=([-1.5, 0.5], [0.25, 0.75])), 2),
        Huber(1, 1),
        (0.4375 - 0.125**2, 1.5, 0.75, 0.125),
        SMOOTH,
    ),
    "zipf": (
        Additive(stats.zipf(4), 1),
        squares,
        (stats.zipf(4).var(), 1, 1, stats.zipf(4).mean()),
        ROUGH,
    ),
    "user block": (Likelihood(_block, [0, 1]), _block, rao(4 / 0.21), SMOOTH),
    "user counts": (Likelihood(_counts, range(60)), _counts, rao(1 / 3), SMOOTH),
    "user variance": (
        Likelihood(lambda y, w: stats.norm.logpdf(y, 0, np.sqrt(1 + w))),
        lambda y, w: -(y**2) / (2 + 2 * w) - np.log1p(w) / 2,
        rao(0.5),
        SMOOTH,
    ),
    "user rate": (
        Likelihood(lambda y, w: np.log1p(w) - (1 + w) * y, (0, np.inf)),
        Gaussian(1, 1),
        (1, -1, 1, 0),
        SMOOTH,
    ),
    "rounded constant": (Likelihood(lambda y, w: squares(y, w) - 0.9189), squares, rao(1), SMOOTH),
    "user exponential": (Likelihood(_exponential), Gaussian(1, 1), rao(1), ROUGH),
    "user uniform": (Likelihood(_uniform), absolute, (1, 2, 2, 0), ROUGH),
    "user uniform, far": (
        Likelihood(lambda y, w: _uniform(y - 777.7, w)),
        Gaussian(1, 777.7),
        (1 / 12, 1, 1, 0),
        ROUGH,
    ),
    "user gamma": (Likelihood(_gamma(6)), _gamma(6), rao(0.25), ROUGH),
    "user singular edge": (Likelihood(_gamma(0.5)), Gaussian(1, 0.5), (0.5, 1, 1, 0), ROUGH),
    "user singular edge, far": (
        Likelihood(lambda y, w: _gamma(0.5)(y - 1e6, 2 * w)),
        Gaussian(1, 1e6 + 0.5),
        (0.5, 2, 1, 0),
        ROUGH,
    ),
    "user edge that moves and stretches": (
        Likelihood(lambda y, w: _exponential((1 + w) * (y - 3 * w), 0) + np.log1p(w)),
        Gaussian(1, 1),
        (1, 2, 1, 0),
        ROUGH,
    ),
    "user rare links": (Bernoulli(1, 1e-9), links(1e-9), rao(1 / (1e-9 * (1 - 1e-9))), ROUGH),
    "user rare links, squares": (
        Likelihood(links(1e-12), [0, 1]),
        Gaussian(1, 1e-12),
        (1e-12 * (1 - 1e-12), 1, 1, 0),
        SMOOTH,
    ),
    "user two bumps": (Likelihood(_two_bumps), Gaussian(1, 2), (36.90025, 1, 1, 0), ROUGH),
    "sign": (Transformed(np.sign, 2), Transformed(np.sign, 2), rao(8 / math.pi), SMOOTH),
    "sign, squares": (Transformed(np.sign, 2), Gaussian(1), (1, 4 * PHI, 1, 0), SMOOTH),
    "cube, squares": (Transformed(lambda z: z**3, 1), squares, (15, 3, 1, 0), SMOOTH),
    "tanh": (Transformed(np.tanh, 2), Transformed(np.tanh, 1), (1, 2, 1, 0), SMOOTH),
    "three levels": (
        *[Transformed(lambda z: np.sign(z) * (np.abs(z) > 0.6), 1)] * 2,
        rao(_TERNARY),
        SMOOTH,
    ),
    "relu": (*[Transformed(lambda z: np.maximum(z, 0), 1)] * 2, rao(_HALF), SMOOTH),
}

for centre, scale in [(0, 1e-6), (0, 1e6), (1e6, 1), (1e6 + 0.123, 0.37), (-31.7, 1e-4)]:
    where = f"at {centre:g} of scale {scale:g}"
    density = normal_density(centre, scale, 1.3)
    peak = 2 * PHI / scale
    CASES |= {
        f"user normal {where}": (density, density, rao(1.69 / scale**2), ROUGH),
        f"absolute {where}": (
            Gaussian(2, centre, scale),
            lambda y, w, centre=centre: -np.abs(y - centre - w),
            (1, 2 * peak, peak, 0),
            ROUGH,
        ),
        f"laplace {where}": (
            *[Additive(stats.laplace(centre, scale), 1.3)] * 2,
            rao(1.69 / scale**2),
            ROUGH,
        ),
        f"uniform {where}": (
            Additive(stats.uniform(centre - scale, 2 * scale), 2),
            lambda y, w, centre=centre: squares(y - centre, w),
            (scale**2 / 3, 2, 1, 0),
            ROUGH,
        ),
        f"user cauchy {where}": (
            *[Likelihood(lambda y, w, c=centre, s=scale: stats.cauchy.logpdf(y - w, c, s))] * 2,
            rao(0.5 / scale**2),
            ROUGH,
        ),
    }
