"""The search as a sampler for D-Wave's dimod. It needs the extra [dimod]."""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from pmle._arguments import Seed, checked_seed, checked_time_limit, whole_number
from pmle.data.binary_model import BinaryModel
from pmle.estimation import ground_state
from pmle.estimation.options import MAX_RESTARTS

try:
    import dimod
except ImportError:
    raise ImportError("pmle.dimod needs dimod; install pmle with the extra [dimod]") from None

__all__ = ["GroundStateSampler"]


class GroundStateSampler(dimod.Sampler, dimod.Initialized):  # type: ignore[misc, name-defined]
    """Looks for the states of least energy of an Ising model or a QUBO, by `pmle.ground_state`.

    Its reads are the ends of independent searches, and do not follow a Boltzmann law.
    """

    @property
    def parameters(self) -> dict[str, list[str]]:
        names = ("num_reads", "seed", "initial_states", "initial_states_generator")
        return {name: [] for name in (*names, "effort", "time_limit", "threads")}

    @property
    def properties(self) -> dict[str, Any]:
        return {}

    def sample(
        self,
        bqm: dimod.BinaryQuadraticModel,
        *,
        num_reads: int | None = None,
        seed: Seed | None = None,
        initial_states: Any = None,
        initial_states_generator: str = "random",
        effort: float = 1.0,
        time_limit: float | None = None,
        threads: int | None = None,
        **unknown: Any,
    ) -> dimod.SampleSet:
        """Return `num_reads` samples. `info["status"]` is that of `pmle.ground_state`.

        Args:
            bqm: The model, with labels of any kind.
            num_reads: By default one for each initial state, or else one.
            seed: By default a new one is drawn, and `info["seed"]` holds it.
            initial_states: Anything that `dimod.as_samples` takes. The first reads search near
                them, in order, and each ends no worse than it began.
            initial_states_generator: For the other reads: "random", "tile" or "none", as in dimod.
            effort: Scales the work.
            time_limit: Seconds, for all reads. Those that it leaves no time for are left out.
            threads: None uses the cores that the process may use.
        """
        self.remove_unknown_kwargs(**unknown)
        if not isinstance(bqm, dimod.BinaryQuadraticModel):
            raise TypeError(f"the sampler takes a BinaryQuadraticModel, not a {type(bqm).__name__}")
        seed = secrets.randbits(32) if seed is None else checked_seed(seed)
        variables = list(bqm.variables)
        if isinstance(initial_states, Iterator):  # they are read twice
            initial_states = list(initial_states)
        given = 0 if initial_states is None else len(dimod.as_samples(initial_states)[0])
        reads = given or 1 if num_reads is None else whole_number("num_reads", num_reads, 1)
        parsed = self.parse_initial_states(
            bqm, initial_states, initial_states_generator, reads, seed=0
        ).initial_states
        starts = parsed.record.sample[:, list(map(parsed.variables.index, variables))]
        if initial_states_generator == "random":
            starts = starts[:given]
        states, status = np.empty((reads, 0)), "optimal"
        if variables:
            options = {"effort": effort, "threads": threads}
            model = _model(bqm, variables)
            states, status = _read(model, starts, reads, seed, time_limit, options)
        return dimod.SampleSet.from_samples_bqm(  # type: ignore[no-untyped-call]
            (states.astype(np.int8), variables), bqm, info={"status": status, "seed": seed}
        )


def _model(bqm: dimod.BinaryQuadraticModel, variables: list[Any]) -> BinaryModel:
    linear, (rows, columns, biases), _ = bqm.to_numpy_vectors(variables)[:3]
    binary = bqm.vartype is dimod.BINARY
    return BinaryModel.from_terms(variables, linear, rows, columns, biases, binary)


def _read(
    model: BinaryModel,
    starts: Any,
    reads: int,
    seed: int,
    time_limit: float | None,
    options: dict[str, Any],
) -> tuple[Any, str]:
    """The states and the status. One search holds only so many runs, so more take several.

    The first read from a random state is a search of its own, so that asking for more reads never
    gives a worse best one.
    """
    firsts = {*range(0, reads, MAX_RESTARTS), len(starts), len(starts) + 1}
    firsts, limit = {first for first in firsts if first < reads}, checked_time_limit(time_limit)
    parts, statuses = [], set()
    for first, end in pairwise([*sorted(firsts), reads]):
        count, own = end - first, starts[first:end]
        found = ground_state(
            model.couplings,
            model.space,
            seed=(seed + (first << 32)) % 2**64,
            time_limit=limit and limit / len(firsts),
            field=model.field,
            starts=own,
            restarts=None if first == len(starts) else count - len(own),
            **options,
        )
        # The best state can come from a later stage, which joins or reheats the runs.
        states = found.restart_states[:count].copy()
        states[np.argmax(found.restart_values[:count])] = found.x
        parts.append(states)
        statuses.add(found.status)
    return np.concatenate(parts), max(statuses, key=("heuristic", "time_limit", "optimal").index)
