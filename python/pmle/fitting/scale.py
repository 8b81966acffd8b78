"""Least squares whose scale is fitted with x: Y = null + snr x x' / sqrt(N) + noise."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pmle._arguments import FloatArray
from pmle.beta import Alpha
from pmle.estimation import Status
from pmle.fitting.expansion import one_modulus
from pmle.fitting.maximum import Maximum, Search, find_maximum, settled_from
from pmle.fitting.nulls import NullName
from pmle.fitting.observations import Block
from pmle.fitting.spectrum import krylov, spike_strength
from pmle.fitting.squares import Residuals, SquaredError, fitted_residuals
from pmle.fitting.targets import largest_w
from pmle.inputs import DataMatrix
from pmle.models import Gaussian
from pmle.spaces import Finite, Space

_FIRST_STRENGTH = 2.0
_FLOAT_RANGE = 1e302
_MAX_SEARCHES = 5
_MAX_REFITS = 50
_PATIENCE = 16  # refits at the present rate of gain, which only falls
_SAME_SCALE = 1.25  # a smaller change of scale is followed by local moves alone
_LANCZOS_DEPTH = 24
_ROUNDINGS = 24
_ENVELOPE_ROWS, _ENVELOPE_SEARCHES = 64, 16


@dataclass(frozen=True, eq=False)
class ScaleFamily:
    """The objectives at every strength, which is snr in units of the residuals' spread."""

    residuals: Residuals
    space: Space
    null: NullName | DataMatrix | None
    alpha: Alpha

    @classmethod
    def of(
        cls, matrix: DataMatrix, space: Space, null: NullName | DataMatrix | None, alpha: Alpha
    ) -> "ScaleFamily":
        return cls(fitted_residuals(matrix, null), space, null, alpha)

    @property
    def joint(self) -> bool:
        return self.null == "mean" and self.alpha == "auto"

    @cached_property
    def spread(self) -> float:
        """The root mean square of the residuals, without overflow."""
        data = self.residuals.data

        def measure(block: Block) -> tuple[float, float]:
            level = np.abs(block.y[0]).max()
            terms = self.residuals.take(block)
            terms[:, : block.square] *= math.sqrt(0.5)
            return _norm(terms), level

        norms, levels = zip(*data.each_tile(measure), strict=True)
        spread, level = math.hypot(*norms) / math.sqrt(data.pairs), max(levels)
        # Nulls with a term for each row are fitted by iteration, and less precisely.
        if not spread > (1e-14 if self.residuals.null.vectors is None else 1e-10) * level:
            raise ValueError(
                "the matrix holds no information: off the diagonal it is constant, or equal to "
                "its null. Check the data, or choose another null"
            )
        check_magnitude(spread, _FLOAT_RANGE)
        return spread

    def at(self, strength: float) -> SquaredError:
        data = self.residuals.data
        loss = Gaussian(strength * self.spread, self.residuals.null.offset, self.spread)
        plain = SquaredError(data, loss, largest_w(self.space, data.n), residuals=self.residuals)
        return plain.corrected(self.null, self.alpha)

    def line(self, x: FloatArray, product: FloatArray) -> tuple[FloatArray, FloatArray]:
        """(a, b) with objective = a strength - b strength^2 / 2, for each column of x."""
        data = self.residuals.data
        squares = (x * x * data.partner_sums(x * x)).sum(axis=0) / 2
        pair_sum = (x * data.partner_sums(x)).sum(axis=0) / 2
        left = squares - self.joint * pair_sum**2 / data.pairs
        slope = (x * product).sum(axis=0) / self.spread / (2 * math.sqrt(data.n))
        flat = left <= 1e-12 * squares
        return np.where(flat, 0.0, slope), np.where(flat, 0.0, left / data.n)

    def best_strength(self, x: FloatArray, sign: float) -> float | None:
        """None if x explains nothing with a strength of that sign."""
        slope, bend = self.line(x, self.residuals.fields(x)[0])
        return float(slope / bend) if sign * slope > 0 else None


def check_magnitude(spread: float, largest: float) -> None:
    if not 1 / largest < spread < largest:
        raise ValueError(
            f"the entries vary by about {spread:.0e}, which is too extreme for double precision; "
            "multiply the matrix by a constant, which changes no label"
        )


def _norm(terms: FloatArray) -> float:
    """The root of the sum of squares, even where that sum overflows or underflows."""
    norm = math.sqrt(np.einsum("ij,ij->", terms, terms))
    if 1e-140 < norm < math.inf or not terms.any():
        return norm
    largest = float(np.abs(terms).max())
    return largest * float(np.linalg.norm(terms / largest))


def fit_scale(family: ScaleFamily, search: Search, sign: float) -> Maximum:
    """`sign` is +1 for groups that attract, and -1 for groups that repel."""
    space = search.space
    if not isinstance(space, Finite):
        return find_maximum(family.at(_interval_strength(family, sign)), search)
    search = search.settling_ties()
    strength = sign * _FIRST_STRENGTH / (max(-space.low, space.high) ** 2 or 1.0)
    ridge = family.at(strength).ridge
    if search.options.method == "exact":
        if ridge:
            raise ValueError("method='exact' with a ridge needs a loss, such as Gaussian(snr)")
        return _along_envelope(family, search, strength, math.inf)
    first = _alternate(family, search, strength)
    if one_modulus(space) and not family.joint and not ridge:
        return _refitted(family, search, first, sign)  # x does not depend on the strength
    # Elsewhere the strength decides how sparse or uneven x is, so one first guess is not enough.
    ends = [first]
    if family.residuals.data.n <= _ENVELOPE_ROWS and not ridge and not search.expired:
        ends.append(_along_envelope(family, search, strength, _ENVELOPE_SEARCHES))
    if not one_modulus(space) and not search.expired:
        start = _rounded_eigenvector(family, search, sign)
        guess = family.best_strength(start, sign)
        if guess is not None:
            ends.append(_alternate(family, search.also_from(start), guess))
    rival = max(end.value for end in ends)
    return best_of([_refitted(family, search, end, sign, rival) for end in ends])


def best_of(ends: list[Maximum]) -> Maximum:
    """The first of those that tie up to round-off. It is proven only if all of them are."""
    top = max(end.value for end in ends)
    best = next(end for end in ends if end.value >= top - 1e-10 * abs(top))
    weakest = max((end.status for end in ends), key=("optimal", "heuristic", "time_limit").index)
    return best._replace(status=weakest)


def _alternate(family: ScaleFamily, search: Search, strength: float) -> Maximum:
    """Search at a strength, regress the strength on the estimate, and repeat. Each step gains."""
    sign, space = math.copysign(1.0, strength), search.space
    found = find_maximum(family.at(strength), search)
    for _ in range(_MAX_SEARCHES):
        # An estimate that explains nothing, such as x = 0, means that the strength was too high.
        previous, strength = strength, family.best_strength(found.x, sign) or strength / 4
        balanced = abs(found.x.mean()) < 0.3 * space.high
        immaterial = (
            one_modulus(space) and (balanced or not family.joint) and not found.target.ridge
        )
        if immaterial or search.expired or 1 / _SAME_SCALE < strength / previous < _SAME_SCALE:
            break
        found = find_maximum(family.at(strength), search.also_from(found.x))
    return found


def _refitted(
    family: ScaleFamily, search: Search, found: Maximum, sign: float, rival: float = -math.inf
) -> Maximum:
    """Regress the strength and make local moves, in turn, until neither changes anything.

    It gives up if the value creeps up too slowly to reach the `rival`.
    """
    target, x, value = found.target, found.x, -math.inf
    for _ in range(_MAX_REFITS):
        strength = family.best_strength(x, sign)
        target = target if strength is None else family.at(strength)
        moves = settled_from(target, x, search)
        if np.array_equal(moves.x, x) or moves.value + _PATIENCE * (moves.value - value) < rival:
            break
        x, value = moves.x, moves.value
    status: Status = "time_limit" if found.status == "time_limit" else "heuristic"
    return Maximum(target, moves.x, moves.value, status, found.restarts, moves)


def _along_envelope(family: ScaleFamily, search: Search, strength: float, most: float) -> Maximum:
    """The best x and strength together, from at most so many searches. Exact ones prove it.

    The objective over the strength is the upper envelope of lines, one for each x. Searching
    where two known lines cross either finds a new one or shows that there is none between.
    """
    sign = math.copysign(1.0, strength)
    ends: list[Maximum] = []

    def line_at(size: float) -> tuple[float, float]:
        found = find_maximum(family.at(sign * size), search.also_from(*(end.x for end in ends)))
        best = family.best_strength(found.x, sign)
        target = family.at(best or sign * size)
        # An x that explains nothing gains only round-off, which a huge strength magnifies.
        value = min(target.value(found.x), math.inf if best else 0.0)
        ends.append(found._replace(target=target, value=value, moves=None))
        slope, bend = family.line(found.x, family.residuals.fields(found.x)[0])
        return sign * float(slope), float(bend) / 2

    gaps = [(line_at(1e-6 * abs(strength)), line_at(1e6 * abs(strength)))]
    while gaps and len(ends) < most:
        weak, strong = gaps.pop(0)
        if weak[0] > strong[0] and weak[1] > strong[1] * (1 + 1e-9):
            crossing = (weak[0] - strong[0]) / (weak[1] - strong[1])
            # Lines in this gap have a smaller slope than `weak`, and more bend than `strong`.
            if weak[0] ** 2 <= 4 * strong[1] * max(end.value for end in ends):
                continue
            middle = line_at(crossing)
            excess = middle[0] - weak[0] - crossing * (middle[1] - weak[1])
            if excess > 1e-9 * abs(weak[0]) and ends[-1].status != "time_limit":
                gaps += [(middle, strong), (weak, middle)]
    return best_of(ends)


def _top_eigenpair(family: ScaleFamily, sign: float) -> tuple[float, FloatArray]:
    """Of the signed residuals, scaled so that the spectrum of pure noise ends at 2."""
    data = family.residuals.data
    unit = sign * family.spread * math.sqrt(2 * data.pairs / data.n)
    start = np.random.default_rng(0).standard_normal((1, data.n))
    space = krylov(lambda rows: family.residuals.times(rows.T).T / unit, start, _LANCZOS_DEPTH)
    eigenvalues, vectors = np.linalg.eigh(space.projected)
    return float(eigenvalues[-1]), vectors[:, -1] @ space.basis


def _interval_strength(family: ScaleFamily, sign: float) -> float:
    """The strength at which entries spread evenly over the interval give the observed spike."""
    space, data = family.space, family.residuals.data
    variance, mean_square = (space.high - space.low) ** 2 / 12, (space.high + space.low) ** 2 / 4
    if family.null == "mean":  # the top eigenvalue of x x' less its mean, per site
        spike = (variance + math.sqrt(variance * (variance + 4 * mean_square))) / 2
    else:
        spike = variance + mean_square * (not isinstance(family.null, str))
    observed_share = 2 * data.pairs / data.n**2
    strength = spike_strength(_top_eigenpair(family, sign)[0]) / math.sqrt(observed_share)
    return sign * strength / spike


def _rounded_eigenvector(family: ScaleFamily, search: Search, sign: float) -> FloatArray:
    """Of many ways to scale the top eigenvector and round it, the one that explains most."""
    space, size = search.space, search.options.size
    vector = _top_eigenpair(family, sign)[1]
    vector /= vector[np.abs(vector).argmax()]
    stretches = np.geomspace(0.5, 50, _ROUNDINGS) * max(-space.low, space.high)
    stretched = np.outer(vector, np.r_[stretches, -stretches])
    middle = (space.low + space.high) / 2
    if space.low > 0 or space.high < 0:
        stretched += middle
    if size is not None:
        leaning = np.abs(stretched) if space.symmetric else stretched * np.sign(middle)
        stretched[np.argsort(np.argsort(-leaning, axis=0), axis=0) >= size] = 0
    x = space.project(stretched)
    slope, bend = family.line(x, family.residuals.times(x))
    return x[:, np.argmax(sign * slope / np.sqrt(np.where(bend > 0, bend, np.inf)))]
