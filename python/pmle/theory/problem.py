"""A checked variational problem."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, Self, TypeAlias

from pmle._arguments import finite_number, one_of, positive_number, whole_number
from pmle.beta import Alpha, Beta, as_alpha, as_beta
from pmle.constraints import bounded, mean_square_of
from pmle.penalties import Penalty, Site
from pmle.rows import Family, Row, Rows, families
from pmle.signals import Signal, as_signal
from pmle.spaces import Finite, Interval, Space, SpaceLike, Sphere, corners

MAX_VALUES = 1024
_MAX_RADIUS = 1e75
_LEAST_GAP = 1e-6
_MAX_POWER = 100
MAX_ORDER = 20
_MAX_CLASSES = 5000
_NO_DATA = 1e-20  # times another row's factors: the limit, to rounding, of a row that has none
MATRIX_COVARIANCE = ((2, 0.5),)

Null: TypeAlias = Literal["degree"] | None


@dataclass(frozen=True)
class Problem:
    """The sup of psi over those of `norm`, `overlap` and `mean` that are None."""

    beta: Beta
    signal: Signal
    space: Space
    alpha: Alpha = None
    inverse_temperature: float = math.inf
    field: float = 0.0
    covariance: tuple[tuple[int, float], ...] = MATRIX_COVARIANCE  #: xi / b1, as (power, weight)
    norm: float | None = None
    overlap: float | None = None
    mean: float | None = None
    families: tuple[Family, ...] = ()
    order: int = 2
    mean_square: float | None = None  #: a fixed mean of x^2, without the rows' factors
    degree_null: bool = False  #: whether `shift` is still to be found
    shift: float = 0.0  #: the solver sees x less this
    rule_size: int | None = None  #: of the Gauss rule that stands for a family of many scales
    rule_errors: tuple[float, float] = (0.0, 0.0)  #: of the value and the cosine, under that rule

    @classmethod
    def checked(
        cls,
        beta: Iterable[float],
        signal: Signal,
        space: SpaceLike | Sphere,
        alpha: Alpha = None,
        inverse_temperature: float | None = None,
        field: float = 0.0,
        covariance: Mapping[int, float] | None = None,
        norm: float | None = None,
        overlap: float | None = None,
        mean: float | None = None,
        *,
        penalty: Penalty | None = None,
        rows: Rows | None = None,
        order: int = 2,
        null: Null = None,
        size: float | None = None,
        mean_square: float | None = None,
    ) -> Self:
        space, mean_square = bounded(space, signal, mean_square, size)
        beta, alpha, field = as_beta(beta), as_alpha(alpha), finite_number("field", field)
        kinds = families(rows, signal, space, penalty)
        for family in kinds:
            _check_space(family.site.space)
        if size is not None:
            mean_square = mean_square_of(size, kinds)
        if field and (null or any((family.factors[:, 1] != 1).any() for family in kinds)):
            # v is then weighted or shifted, and the field is not.
            kinds, field = tuple(replace(each, field=each.field + field) for each in kinds), 0.0
        order = whole_number("order", order, 2, MAX_ORDER)
        _check_score(beta, alpha, order, null, kinds)
        norm, overlap, mean = (
            None if value is None else finite_number(name, value)
            for name, value in (("norm", norm), ("overlap", overlap), ("mean", mean))
        )
        if covariance is None:
            covariance = {order: 1 / math.factorial(order)}
        return cls(
            beta._replace(b4=0.0) if null else beta,
            as_signal(signal),
            space,
            alpha,
            checked_inverse_temperature(inverse_temperature),
            field,
            _checked_covariance(covariance),
            norm,
            overlap,
            mean,
            families=kinds,
            order=order,
            mean_square=mean_square,
            degree_null=null is not None,
        )

    @cached_property
    def rows(self) -> tuple[Row, ...]:
        """The classes that the solver sees."""
        rows = [row for family in self.families for row in family.classes(self.rule_size)]
        if len(rows) > _MAX_CLASSES:
            raise ValueError(
                f"the solver takes at most {_MAX_CLASSES:,} classes of rows whose factors do not "
                f"follow one scale, not {len(rows):,}; merge those that are nearly alike"
            )
        if not all(row.factors[0] for row in rows):
            f1, f2, f3 = (_NO_DATA * factor for factor in max(row.factors for row in rows))
            rows = [row if row.factors[0] else row._replace(factors=(f1, f2, f3)) for row in rows]
        return tuple(_shifted(row, self.shift) for row in rows) if self.shift else tuple(rows)

    def average(self, of: Callable[[Row], Any]) -> float:
        """Over the rows."""
        return math.fsum(row.share * of(row) for row in self.rows)

    @property
    def plain(self) -> bool:
        """Whether the rows are alike, and have no factors, penalty or field of their own."""
        first = self.rows[0]
        own = first.site.penalised or first.field or self.shift
        return len(self.rows) == 1 and first.factors == (1, 1, 1) and not own

    @property
    def power(self) -> float:
        """E x0^2."""
        return self.average(lambda row: row.signal.second_moment)

    @property
    def blind_cosine(self) -> float:
        """What each row's class tells, without the data."""
        known = self.average(lambda row: row.signal.mean**2)
        return math.sqrt(known / self.power) if self.power else math.nan

    @property
    def strengths(self) -> tuple[float, float]:
        """b2 and b3 as the coefficients of M^d / d and -R^d / (2 d)."""
        ways = math.factorial(self.order - 1)
        return self.beta.b2 / ways, self.beta.b3 / ways

    @property
    def frozen(self) -> bool:
        return self.inverse_temperature == math.inf

    @property
    def radius(self) -> float:
        """The largest |x|."""
        return max(-self.space.low, self.space.high)

    @cached_property
    def least_norm(self) -> float:
        return float(self.space.project(0.0)) ** 2

    @property
    def mean_coefficients(self) -> tuple[float, float]:
        """(a, c) of the term a v^2 / 2 + c v^4 / 4 that the score correction leaves."""
        if self.alpha is None:
            return 0.0, 0.0
        mass = self.average(lambda row: row.factors[1]) or 1.0
        mean = self.average(lambda row: row.factors[1] * row.signal.mean) / mass
        ideal = self.beta.b2 * mean**2
        if self.alpha == "auto":
            return -ideal, self.beta.b3 / mass**2
        return (0.0 if math.isclose(self.alpha, ideal, rel_tol=1e-14) else self.alpha - ideal), 0.0

    def explicit_terms(self, norm: float, overlap: float, mean: float) -> float:
        """The part of psi that needs no PDE. With uneven rows, `norm` is R."""
        (b2, b3), order = self.strengths, self.order
        quadratic, quartic = self.mean_coefficients
        return (b2 * overlap**order - b3 * norm**order / 2) / order + mean * (
            self.field + mean * (quadratic / 2 + quartic * mean * mean / 4)
        )

    def cosine(self, norm: float, overlap: float) -> float:
        """From the means of x^2 and of x0 x."""
        size = math.sqrt(max(norm, 0.0)) * math.sqrt(self.power)
        return min(abs(overlap) / size, 1.0) if size > 0 else math.nan


def checked_inverse_temperature(given: float | None) -> float:
    """None stands for zero temperature."""
    return math.inf if given in (None, math.inf) else positive_number("inverse_temperature", given)


def _shifted(row: Row, shift: float) -> Row:
    points = tuple(point - shift for point in row.site.points)
    space = (
        Finite(points) if isinstance(row.site.space, Finite) else Interval(points[0], points[-1])
    )
    costs = tuple(cost - row.field * shift for cost in row.site.costs)
    return row._replace(site=Site(space, points, costs))


def _check_space(space: Space) -> None:
    if isinstance(space, Finite) and len(space.values) > MAX_VALUES:
        raise ValueError(
            f"the solver takes at most {MAX_VALUES} values, not {len(space.values)}; "
            "use an Interval"
        )
    radius = max(-space.low, space.high)
    if radius and not 1 / _MAX_RADIUS < radius < _MAX_RADIUS:
        raise ValueError(f"the fourth powers of the space {space} are out of float64's range")
    if any(high - low < 0.99 * _LEAST_GAP * radius for low, high in pairwise(corners(space))):
        raise ValueError(
            f"the solver cannot tell apart points of the space that differ by less than "
            f"{_LEAST_GAP:g} of its largest modulus; merge them"
        )


def _check_score(
    beta: Beta, alpha: Alpha, order: int, null: object, kinds: tuple[Family, ...]
) -> None:
    """Refuse the ways of handling b4 that the formula does not cover."""
    one_of("null", null, (None, "degree"))
    if order > 2 and (beta.b4 or alpha is not None or null):
        raise ValueError("a tensor's loss must be well scored: b4 = 0, with no alpha and no null")
    if null and alpha is not None:
        raise ValueError("the degree null takes the place of alpha; leave alpha out")
    if alpha == "auto" and any((each.factors[:, 1] != each.factors[:, 2]).any() for each in kinds):
        raise ValueError('alpha="auto" needs f2 = f3 in every class of rows; give a number instead')


def _checked_covariance(covariance: Mapping[int, float]) -> tuple[tuple[int, float], ...]:
    if not isinstance(covariance, Mapping):
        raise TypeError(f"covariance must map powers to weights, as {{3: 0.5}}, not {covariance!r}")
    terms = sorted(
        (
            whole_number("a power of xi", power, 1, _MAX_POWER),
            finite_number("a weight of xi", weight),
        )
        for power, weight in covariance.items()
    )
    if any(weight < 0 for _, weight in terms) or not any(p > 1 and w > 0 for p, w in terms):
        raise ValueError(
            f"xi needs non-negative weights and a power of 2 or more, not {dict(covariance)}"
        )
    return tuple(term for term in terms if term[1] > 0)
