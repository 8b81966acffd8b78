"""Local search on the pseudo-likelihood itself."""

import itertools
import time
from collections.abc import Iterator

import numpy as np

from pmle._arguments import FloatArray
from pmle._progress import Progress
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.spaces import Finite, Interval

_NEGLIGIBLE = 1e-11  # of the largest term
_MOST_MOVES_PER_CHOICE = 5
_SWAP_CANDIDATES = 3
_LARGEST_KICK = 12
_MAX_CLIMB_STEPS = 500
_USUAL_RATE = 0.9


class Moves:
    """A state x, and what each row would gain by taking each of its `choices` alone."""

    def __init__(self, target: PseudoLikelihood, x: FloatArray, choices: FloatArray) -> None:
        """`choices` has a column for each row, and that column includes x_i."""
        self.x, self.choices = x.copy(), choices
        self._target = target
        self._table = target.row_table(x, choices)
        self._partners = target.data.partner_sums(x)
        self.tolerance = 0.0  #: gains below this may be round-off
        self._widen_tolerance()

    @classmethod
    def on(cls, target: PseudoLikelihood, x: FloatArray, space: Finite) -> "Moves":
        return cls(target, x, np.tile(np.array(space.values)[:, None], len(x)))

    @property
    def value(self) -> float:
        return float(self._held().sum() / 2 + self._mean_terms(0.0, 0.0))

    def gains(self) -> FloatArray:
        """-inf where the choice is the row's present value."""
        steps = self.choices - self.x
        gains = self._table - self._held()
        if self._target.ridge or self._target.joint:
            gains += self._mean_terms(steps, steps * self._partners) - self._mean_terms(0.0, 0.0)
        return np.where(steps == 0, -np.inf, gains)

    def move(self, row: int, value: float) -> None:
        target, rows = self._target, slice(row, row + 1)
        ends = np.array([value, self.x[row]])[:, None, None, None] / target.root_n
        after, before = target.gains(target.data.block(rows), ends * self.choices[:, None])
        self._table += (after - before)[:, 0]
        self._partners += (value - self.x[row]) * target.data.seen(rows)[0]
        self.x[row] = value
        self._widen_tolerance()

    def _widen_tolerance(self) -> None:
        size = np.abs(self._table).max() + abs(self._mean_terms(0.0, 0.0))
        self.tolerance = max(self.tolerance, _NEGLIGIBLE * float(size))

    def _held(self) -> FloatArray:
        return self._table[(self.choices == self.x).argmax(axis=0), np.arange(len(self.x))]

    def _mean_terms(self, total: FloatArray | float, pair_sum: FloatArray | float) -> FloatArray:
        return self._target.mean_terms(self.x.sum() + total, self.x @ self._partners / 2 + pair_sum)


def settle(moves: Moves, fixed_size: bool, deadline: float) -> None:
    """Take the best move until none gains. With a fixed size, rows enter and leave in pairs."""
    with Progress("Polishing") as progress:
        for count in _until(deadline, _MOST_MOVES_PER_CHOICE * moves.choices.size):
            progress(count / (count + len(moves.x) / 10))  # the number is not known beforehand
            gains = moves.gains()
            resizes = ((moves.choices == 0) != (moves.x == 0)) & fixed_size
            allowed = np.where(resizes, -np.inf, gains)
            choice, row = _first_best(allowed, moves.tolerance)
            if allowed[choice, row] > moves.tolerance:
                moves.move(row, moves.choices[choice, row])
            elif not (fixed_size and _swap(moves, np.where(resizes, gains, -np.inf).max(axis=0))):
                return


def _until(deadline: float, most: int) -> Iterator[int]:
    return itertools.takewhile(lambda _: time.monotonic() < deadline, range(most))


def _first_best(gains: FloatArray, tolerance: float) -> tuple[int, int]:
    """Round-off does not choose between equal gains."""
    return divmod(int(np.argmax(gains >= gains.max() - tolerance)), gains.shape[1])


def _swap(moves: Moves, resize_gains: FloatArray) -> bool:
    members = np.flatnonzero(moves.x)
    before = moves.value
    for leaver in members[np.argsort(-resize_gains[members])[:_SWAP_CANDIDATES]]:
        held = moves.x[leaver]
        moves.move(leaver, 0.0)
        gains = np.where(moves.x == 0, moves.gains(), -np.inf)
        choice, row = _first_best(gains, moves.tolerance)
        if moves.value + gains[choice, row] > before + moves.tolerance:
            moves.move(row, moves.choices[choice, row])
            return True
        moves.move(leaver, held)
    return False


def shake(
    moves: Moves, fixed_size: bool, deadline: float, kicks: int, generator: np.random.Generator
) -> None:
    """Iterated local search: disturb a few rows, settle, and go back unless that gained."""
    n = len(moves.x)
    for _ in _until(deadline, kicks):
        best, before = moves.x.copy(), moves.value
        rows = generator.choice(
            n, generator.integers(2, max(min(n // 2, _LARGEST_KICK), 2) + 1), replace=False
        )
        fresh = best[rows[::-1]] if fixed_size else generator.choice(moves.choices[:, 0], len(rows))
        for row, value in zip(rows.tolist(), fresh, strict=True):
            moves.move(row, value)
        settle(moves, fixed_size, deadline)
        if moves.value <= before + moves.tolerance:
            for row in np.flatnonzero(moves.x != best).tolist():
                moves.move(row, best[row])


def climb(
    target: PseudoLikelihood, x: FloatArray, space: Interval, fixed_size: bool, deadline: float
) -> tuple[FloatArray, float]:
    """L-BFGS-B from x to a local maximum, and its value. A fixed size keeps the support."""
    from scipy.optimize import Bounds, minimize

    value, gradient = target.value_and_gradient(x)
    # SciPy's tolerances are absolute, so x and the objective are brought to order one.
    length = float(np.sqrt(np.mean(x**2))) or space.high - space.low
    height = max(abs(value) / len(x), length * np.abs(gradient).mean()) or 1.0
    free = (x != 0) | (not fixed_size)

    def descent(z: FloatArray) -> tuple[float, FloatArray]:
        value, gradient = target.value_and_gradient(space.project(z * length))
        return -value / height, -gradient * length / height

    def watch(_: FloatArray) -> None:
        progress(1 - _USUAL_RATE ** next(steps))  # the number of steps is not known beforehand
        if time.monotonic() >= deadline:
            raise StopIteration

    if time.monotonic() >= deadline or not free.any():
        return x, value
    steps = itertools.count(1)
    with Progress("Polishing") as progress:
        found = minimize(  # type: ignore[call-overload]
            descent,
            x / length,
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(free * space.low / length, free * space.high / length),
            callback=watch,
            options={"maxiter": _MAX_CLIMB_STEPS, "ftol": 1e-12, "gtol": 1e-6},
        )
    better = -found.fun * height > value
    return (space.project(found.x * length), -found.fun * height) if better else (x, value)
