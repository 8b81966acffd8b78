"""The Parisi functional of a step function m and its gradient, in vectorised NumPy.

On a cell of height m and variance v = b1 dq the equation is solved by the Cole-Hopf step
phi_k(y) = log(E exp(m phi_{k+1}(y + sqrt(v) z))) / m. The last cell has a closed form at zero
temperature. The others use the trapezoid rule on one lattice a level, and only near the kinks
of the terminal condition, since phi is linear elsewhere. One forward sweep gives the gradient.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from pmle.spaces import Finite

TAIL = 7.5  # standard deviations kept; the mass beyond is 6e-14
SPACING = 0.55  # of the finest scale of an integrand
MAX_POINTS = 4_000_000
NODES, NODE_WEIGHTS = np.polynomial.legendre.leggauss(48)


class Evaluation(NamedTuple):
    """The bracket with b2 M^2/2 - b3 S^2/4, and its partial derivatives."""

    value: float
    expected_phi: float
    d_breaks: np.ndarray  # in breaks[1:], whose last entry is S
    d_heights: np.ndarray
    d_multipliers: np.ndarray  # in (mu, lam, rho)


class Step(NamedTuple):
    """phi at the start of a cell, and means at its end under the law tilted by exp(m phi)."""

    phi: np.ndarray
    slope: np.ndarray
    d_height: np.ndarray
    square: np.ndarray  # of x; for the last cell only, as is the next
    d_variance: np.ndarray


def functional(
    gamma, beta, signal, space, *, multipliers, overlap=0.0, mean=0.0, inverse_temperature=None
):
    """As `pmle.theory.parisi_functional`, for b1 > 0 and cells of positive width."""
    b1, b2, b3 = beta[:3]
    mu, lam, rho = multipliers
    mu += b1 * gamma.atom / 2
    breaks, heights = np.asarray(gamma.breaks, float), np.asarray(gamma.heights, float)
    norm, variances = breaks[-1], b1 * np.diff(breaks)
    terminal = _terminal(space, mu, inverse_temperature)
    drifts = np.cumsum((heights * variances)[::-1])[::-1]
    spreads = np.sqrt(np.cumsum(variances[::-1])[::-1])

    # Lay out the lattices from t = 0 up, keeping only the points that feel a kink.
    points, felt, windows = [lam * signal.atoms + rho], [], []
    for k, (height, variance) in enumerate(zip(heights, variances, strict=True)):
        felt.append(terminal.felt(points[k], drifts[k], spreads[k]))
        if k + 1 < heights.size:
            roughness = np.hypot(1 / spreads[k + 1], heights[k + 1] * (space.high - space.low))
            lattice, window = _lattice(points[k][felt[k]], height, variance, roughness, space)
            points.append(lattice)
            windows.append(window)

    steps, slopes, kernels = {}, {}, {}
    phi = None
    for k in reversed(range(heights.size)):
        y = points[k][felt[k]]
        if phi is None:
            steps[k] = terminal.step(y, heights[k], variances[k])
        else:
            shifts = points[k + 1][windows[k]] - y[:, None]
            *tilted, kernels[k] = _tilt(phi[windows[k]], shifts, heights[k], variances[k])
            slope = _row_means(kernels[k], slopes[k + 1][windows[k]])
            steps[k] = Step(tilted[0], slope, tilted[1], None, None)
        phi, slopes[k] = terminal.linear(points[k], drifts[k])
        phi[felt[k]], slopes[k][felt[k]] = steps[k].phi, steps[k].slope

    # Mass that has left the kinks keeps its slope x for good; `settled` sums mass * x^2.
    mass, settled = signal.weights, 0.0
    slope_squares, d_heights = np.empty(heights.size), np.empty(heights.size)
    for k in range(heights.size):
        squares = mass * slopes[k] ** 2
        slope_squares[k] = settled + squares.sum()
        settled += squares[~felt[k]].sum()
        mass = mass[felt[k]]
        d_heights[k] = mass @ steps[k].d_height + settled * variances[k] / 2
        if k + 1 < heights.size:
            flow = (mass[:, None] * kernels[k]).ravel()
            mass = np.bincount(windows[k].ravel(), flow, points[k + 1].size)

    last, top = steps[heights.size - 1], heights[-1]
    d_norm = b1 * (mass @ last.d_variance + top * (settled - norm) / 2) - mu - b3 * norm / 2
    penalties = b1 * np.diff(breaks**2) / 4
    expected_phi = signal.weights @ phi
    constraints = mu * norm + lam * overlap + rho * mean
    return Evaluation(
        expected_phi - heights @ penalties - constraints + b2 * overlap**2 / 2 - b3 * norm**2 / 4,
        expected_phi,
        np.r_[-b1 / 2 * np.diff(heights) * (slope_squares - breaks[:-1])[1:], d_norm],
        d_heights - penalties,
        np.array(
            [
                settled + mass @ last.square - norm,
                signal.weights @ (signal.atoms * slopes[0]) - overlap,
                signal.weights @ slopes[0] - mean,
            ]
        ),
    )


def _lattice(y, height, variance, roughness, space):
    """The points that one step from y can reach, and each y's window of indices into them."""
    sigma, drift = np.sqrt(variance), height * variance
    spacing = SPACING / np.hypot(1 / sigma, roughness)
    first = np.floor((y + drift * space.low - TAIL * sigma) / spacing).astype(int)
    width = int((drift * (space.high - space.low) + 2 * TAIL * sigma) / spacing) + 2
    low, high = (first.min(), first.max() + width) if y.size else (0, 0)
    if max(high - low, y.size * width) > MAX_POINTS:
        raise ArithmeticError("the cells of m are too uneven for the NumPy solver's lattices")
    return spacing * np.arange(low, high), (first - low)[:, None] + np.arange(width)


def _row_means(weights, values):
    return np.einsum("ij,ij->i", weights, values)


def _tilt(phi, shifts, height, variance):
    """One Cole-Hopf step a row: the new phi, its derivative in m, and the tilted weights."""
    exponent = shifts * shifts * (-0.5 / variance)
    weights = np.exp(exponent)
    total = weights.sum(axis=1)
    centre = _row_means(weights, phi) / total
    phi = phi - centre[:, None]
    if height * np.abs(phi[:, [0, -1]]).max(initial=0) < 1e-4:  # log(.) / m would lose digits
        half_variance = _row_means(weights, phi * phi) / (2 * total)
        weights *= 1 + height * phi
        return centre + height * half_variance, half_variance, weights / total[:, None]
    exponent += height * phi
    peak = exponent.max(axis=1)
    weights = np.exp(exponent - peak[:, None])
    tilted_total = weights.sum(axis=1)
    weights /= tilted_total[:, None]
    gain = (peak + np.log(tilted_total / total)) / height
    return centre + gain, (_row_means(weights, phi) - gain) / height, weights


def _terminal(space, mu, inverse_temperature):
    if inverse_temperature is None:
        return _Maximum(space, mu)
    return _SoftMaximum(space, mu, inverse_temperature)


class _Maximum:
    """phi(S, u) = max_x (u x + mu x^2): lines, and on an interval a parabola between two."""

    def __init__(self, space, mu):
        self.space, self.mu = space, mu
        self.curved = mu < 0 and not isinstance(space, Finite)
        inner_points_win = mu < 0 and isinstance(space, Finite)
        self.x = x = np.unique(space.values if inner_points_win else [space.low, space.high])
        self.kinks = -mu * (2 * x if self.curved else x[1:] + x[:-1])
        self.starts = np.r_[-np.inf, self.kinks[1:] if self.curved else self.kinks]
        self.ends = np.r_[self.kinks[:1] if self.curved else self.kinks, np.inf]

    def felt(self, y, drift, spread):
        left = np.searchsorted(self.kinks, y + drift * self.space.low - TAIL * spread)
        right = np.searchsorted(self.kinks, y + drift * self.space.high + TAIL * spread)
        return (left != right) | (self.curved & (left == 1))

    def linear(self, y, drift):
        x = self.x[np.searchsorted(self.ends, y + drift * self.x[0])]
        return y * x + (self.mu + drift / 2) * x * x, x

    def step(self, y, height, variance):
        # Each column is a piece: its log mass, and within it the means of u - y and of x.
        x, sigma, y = self.x, np.sqrt(variance), y[:, None]
        drift = height * variance * x
        lower, upper = (self.starts - y - drift) / sigma, (self.ends - y - drift) / sigma
        flipped = lower > 0
        near = special.log_ndtr(np.where(flipped, -lower, upper))
        far = special.log_ndtr(np.where(flipped, -upper, lower))
        log_share = near + np.log(-np.expm1(far - near))
        densities = [np.exp(-(z**2) / 2 - log_share) / np.sqrt(2 * np.pi) for z in (lower, upper)]
        shifts = drift + sigma * (densities[0] - densities[1])
        log_mass = log_share + height * (y * x + self.mu * x * x + drift * x / 2)
        x = np.broadcast_to(x, shifts.shape)
        if self.curved:
            parabola = self._parabola(y, height, variance)
            log_mass, shifts, x = map(np.hstack, zip((log_mass, shifts, x), parabola, strict=True))
        peak = log_mass.max(axis=1)
        weights = np.exp(log_mass - peak[:, None])
        total = weights.sum(axis=1)
        weights /= total[:, None]
        values = (y + shifts) * x + self.mu * x * x
        phi = _row_means(weights, values)
        if height > 0:
            tilted_mean, phi = phi, (peak + np.log(total)) / height
            d_height = (tilted_mean - phi) / height
        else:
            d_height = np.full(phi.size, np.nan)  # needs second moments; no solve asks for it
        return _last_step(phi, d_height, weights, x, x * x, shifts, variance)

    def _parabola(self, y, height, variance):
        """Gauss-Legendre nodes, as the tilt can outgrow the Gaussian and leave no closed form."""
        reach = height * variance * self.x + TAIL * np.sqrt(variance) * np.array([-1, 1])
        low, high = (np.clip(y + end, *self.kinks) for end in reach)
        u = (high + low) / 2 + (high - low) / 2 * NODES
        with np.errstate(divide="ignore"):
            log_mass = np.log((high - low) / 2 * NODE_WEIGHTS / np.sqrt(2 * np.pi * variance))
        log_mass -= (u - y) ** 2 / (2 * variance) + height * u * u / (4 * self.mu)
        return log_mass, u - y, -u / (2 * self.mu)


class _SoftMaximum:
    """phi(S, u) = log(sum_x exp(L (u x + mu x^2))) / L, which is smooth and nowhere linear."""

    def __init__(self, space, mu, inverse_temperature):
        self.space, self.cold = space, inverse_temperature
        if isinstance(space, Finite):
            self.x, weights = np.array(space.values), 1.0
        else:
            # Nodes crowd at the ends as 1 / count^2, which resolves exp(L u x) there.
            span = space.high - space.low
            count = int(32 + 16 * np.sqrt(inverse_temperature * span * (1 + abs(mu) * span / 8)))
            nodes, weights = special.roots_legendre(count)
            self.x, weights = space.low + span * (nodes + 1) / 2, weights / 2
        self.log_prior = np.log(weights) + inverse_temperature * mu * self.x**2

    def felt(self, y, drift, spread):
        return np.ones(y.size, bool)

    def linear(self, y, drift):
        return np.empty(y.size), np.empty(y.size)

    def step(self, y, height, variance):
        roughness = self.cold * (self.space.high - self.space.low)
        u, window = _lattice(y, height, variance, roughness, self.space)
        exponent = self.cold * u[:, None] * self.x + self.log_prior
        gibbs = special.softmax(exponent, axis=1)
        end = special.logsumexp(exponent, axis=1) / self.cold
        shifts = u[window] - y[:, None]
        phi, d_height, weights = _tilt(end[window], shifts, height, variance)
        x, squares = (gibbs @ self.x)[window], (gibbs @ self.x**2)[window]
        return _last_step(phi, d_height, weights, x, squares, shifts, variance)


def _last_step(phi, d_height, weights, x, squares, shifts, variance):
    d_variance = _row_means(weights, shifts * x) / (2 * variance)  # Stein's lemma
    return Step(phi, _row_means(weights, x), d_height, _row_means(weights, squares), d_variance)
