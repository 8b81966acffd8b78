"""Maximising one pseudo-likelihood: search its expansion, then polish on the loss itself."""

import itertools
import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from pmle._arguments import FloatArray
from pmle.estimation import SearchOptions, SearchResult, Status, maximize
from pmle.fitting.enumeration import MAX_STATES, enumerate_maximum
from pmle.fitting.expansion import Expansion, expand
from pmle.fitting.likelihood import PseudoLikelihood
from pmle.fitting.polish import Moves, climb, settle, shake
from pmle.fitting.squares import SquaredError
from pmle.spaces import Finite, Interval, Space

_QUICK_STATES = 2**17
# The expansion's error shrinks as N grows, so only small problems get many tries on the loss.
_MOST_TRIES, _TRY_ENTRIES = 24, 200_000
_KICKS_PER_TRY = 3
_NUDGE = 1e-8
_SAME_START = 0.05  # of the length; nearer starts climb to one maximum
_CONFIRMATIONS = 3
_FEW_MOVES, _BRIEF_EFFORT = 16, 0.02
_SLIGHT = 1e-4  # of the value; the polish can correct a term this small
# A loss holds x_i x_j to about sqrt(b1) / b3, which is a few times its straight range.
_SNUG_PRODUCT = 16


@dataclass(frozen=True, eq=False)
class Search:
    """The space and the options of one fit, whose searches share one time limit."""

    space: Space
    options: SearchOptions
    deadline: float
    nudge: float = 0.0  #: the size of a fixed random field that settles ties before round-off can

    @property
    def fixed_size(self) -> bool:
        return self.options.size is not None

    @property
    def starts(self) -> FloatArray | None:
        starts = self.options.starts
        return None if starts is None else np.atleast_2d(np.asarray(starts, dtype=np.float64))

    @property
    def expired(self) -> bool:
        return time.monotonic() >= self.deadline

    def while_time(self, states: Iterable[FloatArray]) -> Iterator[FloatArray]:
        return itertools.takewhile(lambda _: not self.expired, states)

    def also_from(self, *states: FloatArray, only_near: bool = False) -> Self:
        rows = [*(() if self.starts is None else self.starts), *states]
        starts = np.array(rows) if rows else None
        restarts = 0 if only_near else self.options.restarts
        return replace(self, options=replace(self.options, starts=starts, restarts=restarts))

    def settling_ties(self, unit: float = 1.0) -> Self:
        """For an objective of about `unit` per row, whose answer must not depend on Y's units."""
        return replace(self, nudge=_NUDGE * unit / (max(-self.space.low, self.space.high) or 1.0))

    def random_ends(self, found: SearchResult) -> FloatArray:
        """Where the runs from random states ended."""
        return found.restart_states[0 if self.starts is None else len(self.starts) :]

    def run(self, expansion: Expansion) -> SearchResult:
        options = self.options
        if options.time_limit is not None:
            left = self.deadline - time.monotonic()
            # What follows the search needs some of the time.
            options = replace(
                options, time_limit=max(left * (0.9 if expansion.exact else 0.5), 1e-6)
            )
        objective = expansion.objective
        if self.nudge and options.method != "exact":
            field = np.random.default_rng(0).uniform(-self.nudge, self.nudge, len(objective.matrix))
            objective = replace(objective, field=field)
        return maximize(objective, self.space, options)


class Maximum(NamedTuple):
    target: PseudoLikelihood
    x: FloatArray
    value: float  #: the whole objective
    status: Status
    restarts: FloatArray  #: where the runs from random states ended
    moves: Moves | None = None  #: at x, if the polish has worked them out already
    gap: float | None = None  #: no x is better by more than this


def find_maximum(target: PseudoLikelihood, search: Search) -> Maximum:
    found = _maximum(target, search)
    return _maximum(target.cautious(), search) if target.overrates(found.x, found.value) else found


def _maximum(target: PseudoLikelihood, search: Search) -> Maximum:
    space, n = search.space, target.data.n
    expansion = expand(target, space, precise=search.options.bound)
    if search.options.bound and not expansion.exact:
        raise ValueError(
            "bound=True needs least squares, a space of two points or {-a, 0, a}; with missing "
            "pairs it also needs a numeric alpha"
        )
    states = max(len(space.values), 2) ** n if isinstance(space, Finite) else math.inf
    proof = search.options.method == "exact"
    if proof and not expansion.exact and isinstance(space, Finite):
        if states > MAX_STATES:
            raise ValueError(
                f"method='exact' must try every state for this loss and space, or for a joint "
                f"offset with missing pairs, and there are more than {MAX_STATES:,}; use the "
                "heuristic, or least squares with alpha=0"
            )
        search = replace(search, options=replace(search.options, method="heuristic"))
    found = search.run(expansion)
    restarts = search.random_ends(found)
    if expansion.exact:
        gap = None if found.bound is None else found.bound - found.value
        return Maximum(target, found.x, target.value(found.x), found.status, restarts, gap=gap)
    del expansion  # its matrices are large
    if isinstance(space, Finite) and (proof or states <= _QUICK_STATES):
        x = enumerate_maximum(target, space, search.options.size)
        return Maximum(target, x, target.value(x), "optimal", restarts)
    return _polished(target, search, found)


def _polished(target: PseudoLikelihood, search: Search, found: SearchResult) -> Maximum:
    """Local search on the loss itself, from what was found on its expansion and from elsewhere."""
    space, n = search.space, target.data.n
    candidates, restarts = [found.x], search.random_ends(found)
    if _needs_second_look(target, found) and not search.expired:
        second = search.also_from(found.x, only_near=not _far_inside(target, found.x))
        candidates.append(second.run(expand(target, space, found.x)).x)
    fresh = search  # where further tries start
    if (snug := _snug_interval(target, space)) and not search.expired:
        fresh = replace(search, space=snug)
        inside = fresh.run(expand(target, snug))
        candidates.append(inside.x)
        restarts = search.random_ends(inside)
    entries = _TRY_ENTRIES / (20 if isinstance(target, SquaredError) else 1)  # nearly exact
    tries = round(search.options.effort * min(_MOST_TRIES, entries / n**2))
    candidates = _apart(itertools.chain(candidates, search.while_time(restarts[:tries])), search)
    if search.starts is not None:  # the expansion may have led a start astray
        starts, size = space.project(search.starts), search.options.size
        fresh_starts = (x for x in starts if not any(np.array_equal(x, c) for c in candidates))
        candidates += [x for x in fresh_starts if size is None or np.count_nonzero(x) == size]
    generator = np.random.default_rng(search.options.seed)
    wild = 0 if search.options.restarts == 0 else tries // 2
    scrambled = search.while_time(_scrambled(found.x, fresh, generator) for _ in range(wild))
    if isinstance(space, Finite):
        moves = _settled(target, space, search, itertools.chain(candidates, scrambled))
        shake(moves, search.fixed_size, search.deadline, _KICKS_PER_TRY * tries, generator)
        x, value = moves.x, moves.value
    else:
        moves, (x, value) = None, _climbed(target, space, search, candidates, scrambled)
    status = "time_limit" if search.expired else found.status
    return Maximum(target, x, value, status, restarts, moves)


def settled_from(target: PseudoLikelihood, x: FloatArray, search: Search) -> Moves:
    """A local maximum near x on a finite space. The engine goes first if many rows must move."""
    assert isinstance(search.space, Finite)
    moves = Moves.on(target, x, search.space)
    if np.count_nonzero((moves.gains() > moves.tolerance).any(axis=0)) > _FEW_MOVES:
        options = replace(search.options, starts=x, restarts=0, effort=_BRIEF_EFFORT)
        near = replace(search, options=options).run(expand(target, search.space, x))
        moves = max(moves, Moves.on(target, near.x, search.space), key=lambda end: end.value)
    settle(moves, search.fixed_size, search.deadline)
    return moves


def _snug_interval(target: PseudoLikelihood, space: Space) -> Interval | None:
    """The part of a wide interval on which the loss is still close to a parabola.

    On the whole of it the search may end with one huge entry, a local maximum of a robust loss.
    """
    if isinstance(space, Finite) or isinstance(target, SquaredError):
        return None
    end = math.sqrt(_SNUG_PRODUCT * target.straight_range)
    low, high = max(space.low, -end), min(space.high, end)
    return Interval(low, high) if 0 < high - low < (space.high - space.low) / 2 else None


def _far_inside(target: PseudoLikelihood, x: FloatArray) -> bool:
    """Whether the estimate's products are much smaller than those the expansion was fitted on."""
    return bool(0 < np.mean(x**2) / target.root_n < target.reach / 20)


def _needs_second_look(target: PseudoLikelihood, found: SearchResult) -> bool:
    """Whether the expansion was rough in a way that matters at this estimate."""
    x = found.x
    if target.joint and not target.data.complete:  # the search took all pairs for the offset
        pair_sum = max(abs(x @ target.data.partner_sums(x)), x.sum() ** 2) / 2
        if abs(target.joint) * pair_sum**2 > _SLIGHT * abs(found.value):
            return True
    return np.abs(x).max() ** 2 / target.root_n < target.reach and _far_inside(target, x)


def _scrambled(x: FloatArray, search: Search, generator: np.random.Generator) -> FloatArray:
    """A random state, with as many non-zero entries as x if that number is fixed."""
    space = search.space
    if search.fixed_size:
        return generator.permutation(x)
    return space.project(generator.uniform(space.low, space.high, len(x)))


def _settled(
    target: PseudoLikelihood, space: Finite, search: Search, starts: Iterable[FloatArray]
) -> Moves:
    """The first of the best local maxima that single moves reach from the starts."""
    best = None
    for x in starts:
        moves = Moves.on(target, x, space)
        settle(moves, search.fixed_size, search.deadline)
        if best is None or moves.value > best.value + best.tolerance:
            best = moves
    assert best is not None
    return best


def _climbed(
    target: PseudoLikelihood,
    space: Interval,
    search: Search,
    starts: list[FloatArray],
    scrambled: Iterable[FloatArray],
) -> tuple[FloatArray, float]:
    """The best local maximum. If the first few random starts all find it, the rest are spared."""
    limits = search.fixed_size, search.deadline
    ends = [climb(target, x, space, *limits) for x in starts]
    for count, x in enumerate(scrambled, 1):
        ends.append(climb(target, x, space, *limits))
        if count == _CONFIRMATIONS and np.ptp([v for _, v in ends]) <= 1e-8 * abs(ends[0][1]):
            break
    return max(ends, key=lambda end: (not target.overrates(*end), end[1]))


def _apart(states: Iterable[FloatArray], search: Search) -> list[FloatArray]:
    """Without repeats of earlier states; on an interval, without their neighbours too."""
    kept: list[FloatArray] = []
    signs = (1, -1) if search.space.symmetric else (1,)
    continuous = isinstance(search.space, Interval) and not search.fixed_size
    for x in states:
        near = _SAME_START * np.linalg.norm(x) if continuous else 0.0
        if all(np.linalg.norm(x - sign * other) > near for other in kept for sign in signs):
            kept.append(x)
    return kept
