"""Rows that differ: in their noise, their share of the data, or what is known of them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from pmle._arguments import (
    FloatArray,
    check_fields,
    finite_number,
    finite_vector,
    floats,
    probability,
    set_fields,
)
from pmle._gauss import GaussRules
from pmle.penalties import LogPrior, Penalty, Site, as_site
from pmle.signals import Signal, as_signal
from pmle.spaces import Finite, Space, as_space

Unevenness: TypeAlias = Literal["noise", "unweighted noise", "missingness", "degrees"]

#: A row's factors are its scale to these powers.
_POWERS: dict[Unevenness, tuple[int, int, int]] = {
    "noise": (-2, -2, -2),
    "unweighted noise": (2, 0, 0),
    "missingness": (1, 1, 1),
    "degrees": (1, 1, 1),
}
_LARGEST_FACTOR = 1e30
_WHOLE, _NO_FACTORS = np.ones(1), np.ones((1, 3))


@dataclass(frozen=True)
class RowClass:
    """Some of the rows. The pair (i, j) has the parameters bk fk(i) fk(j), for k = 1, 2, 3.

    Attributes:
        share: Their share of all rows.
        factors: (f1, f2, f3); b4 goes with f2.
        signal: The law of their true entries; None for the call's own.
        space: Where their estimates may lie; None for the call's own.
        penalty: Subtracted at each of them; None for the call's own.
        field: Adds field * x at each of them.
    """

    share: float
    factors: tuple[float, float, float] = (1.0, 1.0, 1.0)
    signal: Signal | None = None
    space: Space | None = None
    penalty: Penalty | None = None
    _: KW_ONLY
    field: float = 0.0

    def __post_init__(self) -> None:
        share, factors = finite_number("share", self.share), finite_vector("factors", self.factors)
        if not 0 <= share <= 1 + 1e-6:
            raise ValueError(f"a share of the rows must lie between 0 and 1, not {share:g}")
        if factors.size != 3:
            raise ValueError(f"factors must be three numbers (f1, f2, f3), not {self.factors!r}")
        _check_factors(factors[None])
        signal = None if self.signal is None else as_signal(self.signal)
        space = None if self.space is None else as_space(self.space)
        set_fields(self, share=share, factors=tuple(factors.tolist()), signal=signal, space=space)
        check_fields(self, field=finite_number)


@dataclass(frozen=True)
class UnevenRows:
    """Rows whose scales follow the law `scales`, independently of the signal.

    `uneven_noise`, `uneven_missingness` and `uneven_degrees` make one, and say what a scale is.

    Attributes:
        kind: What differs between the rows.
        scales: The law of a row's scale.
    """

    kind: Unevenness
    scales: Signal

    @property
    def sequence(self) -> FloatArray | None:
        """The scales in the order in which they were given, unless they came as a law."""
        return vars(self).get("_sequence")

    def _in_order(self, given: Any, unit: float = 1.0) -> Self:
        if not (isinstance(given, Signal) or hasattr(given, "support")):
            object.__setattr__(self, "_sequence", floats(given) / unit)
        return self

    def factors(self, scales: FloatArray) -> FloatArray:
        """A row (f1, f2, f3) for each scale."""
        with np.errstate(over="ignore"):
            return np.stack([scales**power for power in _POWERS[self.kind]]).T


Rows: TypeAlias = Sequence[RowClass] | UnevenRows


def uneven_noise(scales: Any, weighted: bool = True) -> UnevenRows:
    """The noise of the pair (i, j) is multiplied by sigma_i sigma_j.

    `scales` gives the sigma: one for each row, a SciPy law, or a `Signal`. A `weighted` loss
    standardises each pair by its known scale. The unweighted one must be least squares.
    """
    law = _law("a noise scale", scales)
    if law.atoms[0] == 0:
        raise ValueError("a noise scale must be positive, but one is 0")
    return UnevenRows("noise" if weighted else "unweighted noise", law)._in_order(scales)


def uneven_missingness(observed: Any) -> UnevenRows:
    """The pair (i, j) is observed with probability o_i o_j.

    `observed` gives the o: one for each row, a SciPy law, or a `Signal`.
    """
    law = _law("a chance of being observed", observed)
    if law.atoms[-1] > 1:
        raise ValueError(f"a chance of being observed cannot be {law.atoms[-1]:g}")
    return UnevenRows("missingness", law)._in_order(observed)


def uneven_degrees(degrees: Any) -> UnevenRows:
    """The pair (i, j) has a Poisson count, whose mean is multiplied by theta_i theta_j.

    theta is a row's expected degree over the mean one. `degrees` has one for each row, or is a
    SciPy law or a `Signal`.
    """
    law = _law("a degree", degrees)
    return UnevenRows("degrees", Signal(law.atoms / law.mean, law.weights))._in_order(
        degrees, law.mean
    )


def side_information(
    signal: Signal, accuracy: float | None = None, revealed: float = 0.0
) -> tuple[RowClass, ...]:
    """The classes of rows for a discrete signal, of which something is known in advance.

    A share `revealed` of the true values is given. With `accuracy`, each other row has a hint,
    which is right with that probability, and otherwise any other value alike. The estimator adds
    the hint's log-likelihood ratio to its objective.
    """
    if as_signal(signal).continuous or not 1 < signal.atoms.size <= 64:
        raise ValueError("side information needs a discrete signal of 2 to 64 values")
    accuracy = None if accuracy is None else probability("accuracy", accuracy)
    revealed = probability("revealed", revealed)
    atoms, weights = signal.atoms.tolist(), signal.weights
    known = [
        RowClass(revealed * weight, signal=Signal([atom]), space=Finite([atom]))
        for atom, weight in zip(atoms, weights, strict=True)
    ]
    unknown = [RowClass(1 - revealed, signal=signal)]
    if accuracy is not None:
        unknown = []
        for likelihood in np.where(np.eye(len(atoms)), accuracy, (1 - accuracy) / (len(atoms) - 1)):
            costs = LogPrior(Signal(atoms, likelihood / likelihood.sum()))(atoms)
            costs -= costs[np.isfinite(costs)].mean()
            joint = likelihood * weights
            hinted = RowClass(
                (1 - revealed) * joint.sum(), signal=Signal(atoms, joint / joint.sum())
            )
            if len(atoms) == 2 and np.isfinite(costs).all():  # a field suits any space and penalty
                unknown.append(replace(hinted, field=(costs[0] - costs[1]) / (atoms[1] - atoms[0])))
            else:
                site = as_site(Finite(atoms), dict(zip(atoms, costs, strict=True)))
                unknown.append(replace(hinted, space=site.space, penalty=site))
    return tuple(each for each in (*unknown, *known) if each.share > 0)


class Row(NamedTuple):
    """A `RowClass` with the call's signal, space and penalty filled in."""

    share: float
    factors: tuple[float, float, float]
    signal: Signal
    site: Site
    field: float = 0.0


@dataclass(frozen=True, eq=False)
class Family:
    """Classes that differ only in their factors."""

    shares: FloatArray
    factors: FloatArray  #: a row (f1, f2, f3) for each share
    signal: Signal
    site: Site
    field: float = 0.0

    def classes(self, most: int | None = None) -> list[Row]:
        """All of them; or, if they are more and follow one scale, a Gauss rule of `most`."""
        shares, factors = self.shares, self.factors
        if most is not None and shares.size > most and self._power_law is not None:
            rules, start, powers = self._power_law
            nodes, shares = rules(most)
            factors = start * nodes[:, None] ** powers
        return [
            Row(share, (f1, f2, f3), self.signal, self.site, self.field)
            for share, (f1, f2, f3) in zip(shares.tolist(), factors.tolist(), strict=True)
        ]

    @cached_property
    def _power_law(self) -> tuple[GaussRules, FloatArray, FloatArray] | None:
        """The rules for t, and c and p, if the factors are c t^p. The largest power is 4, so that
        polynomials of low degree hold the root, the factor and its square, which matter most."""
        start, powers = self.factors[0], np.zeros(3)
        if not ((self.factors > 0) == (start > 0)).all():
            return None
        logs = np.log(self.factors.T[start > 0] / start[start > 0, None])
        column, row = np.unravel_index(np.abs(logs).argmax(), logs.shape)
        slopes = logs[:, row] / logs[column, row]
        if np.abs(logs - np.outer(slopes, logs[column])).max() > 1e-12 * abs(logs[column, row]):
            return None
        powers[start > 0] = 4 * slopes
        return GaussRules(np.exp(logs[column] / 4), self.shares), start, powers


def as_rows(rows: object) -> Rows | None:
    """Check the argument `rows`."""
    if rows is None or isinstance(rows, UnevenRows):
        return rows
    classes = tuple(rows) if isinstance(rows, Iterable) else (rows,)
    for each in classes:
        if not isinstance(each, RowClass):
            raise TypeError(
                "rows must be a list of pmle.RowClass, or the result of a call such as "
                f"pmle.uneven_degrees(degrees); {each!r} is no RowClass"
            )
    total = math.fsum(each.share for each in classes)
    if abs(total - 1) > 1e-6:
        raise ValueError(f"the shares of the rows must add up to 1, not {total:g}")
    return classes


def families(
    rows: Rows | None, signal: Signal, space: Space, penalty: Penalty | None = None
) -> tuple[Family, ...]:
    """The rows with the call's own signal, space and penalty filled in, and equal ones merged."""
    if (rows := as_rows(rows)) is None:
        return (Family(_WHOLE, _NO_FACTORS, as_signal(signal), as_site(space, penalty)),)
    if isinstance(rows, UnevenRows):
        factors = rows.factors(rows.scales.atoms)
        _check_factors(factors)
        found = [Family(rows.scales.weights, factors, as_signal(signal), as_site(space, penalty))]
    else:
        merged: dict[tuple[Signal, Site, float], dict[tuple[float, ...], float]] = {}
        total = math.fsum(each.share for each in rows)
        for row in filled(rows, signal, space, penalty):
            shares = merged.setdefault((row.signal, row.site, row.field), {})
            shares[row.factors] = shares.get(row.factors, 0.0) + row.share / total
        found = [
            Family(np.array(list(shares.values())), np.array(list(shares)), *common)
            for common, shares in merged.items()
        ]
    # A factor of 0 has no logarithm, so rows without data form a family of their own.
    parts = [
        family
        if kept.all()
        else replace(family, shares=family.shares[kept], factors=family.factors[kept])
        for family in found
        for kept in (family.factors[:, 0] > 0, family.factors[:, 0] == 0)
        if kept.any()
    ]
    if not any(family.factors.any() for family in parts):
        raise ValueError("every row's factors are 0, so there are no data")
    return tuple(parts)


def filled(
    rows: Sequence[RowClass], signal: Signal, space: Space, penalty: Penalty | None
) -> list[Row]:
    """Those classes that have any rows, in their order."""
    sites: dict[tuple[Space, int], Site] = {}
    found = []
    for each in rows:
        own_space = as_space(space) if each.space is None else each.space
        own = penalty if each.penalty is None else each.penalty
        if (key := (own_space, id(own))) not in sites:
            sites[key] = as_site(own_space, own)
        law = as_signal(signal if each.signal is None else each.signal)
        found.append(Row(each.share, each.factors, law, sites[key], each.field))
    return [row for row in found if row.share > 0]


def _law(name: str, scales: Any) -> Signal:
    if not isinstance(scales, Signal):
        if hasattr(scales, "support"):
            scales = Signal.from_scipy(scales)
        else:
            values, counts = np.unique(finite_vector(name, scales), return_counts=True)
            scales = Signal(values, counts / counts.sum())
    if scales.atoms[0] < 0:
        raise ValueError(f"{name} cannot be negative, but one is {scales.atoms[0]:g}")
    if scales.atoms[-1] == 0:
        raise ValueError(f"{name} must be positive for some rows")
    return scales


def _check_factors(factors: FloatArray) -> None:
    if factors.min() < 0:
        raise ValueError(f"a row's factors cannot be negative, but one is {factors.min():g}")
    if not factors.max() < _LARGEST_FACTOR:
        raise ValueError(f"a row's factors must be below {_LARGEST_FACTOR:g}; rescale beta")
    if factors[factors[:, 0] == 0].any():
        raise ValueError(
            "f1 = 0 is for rows without data, whose other factors are 0 too; for rows with "
            "almost no noise, give a small f1"
        )
