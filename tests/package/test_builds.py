"""The engines are built once for each instruction set."""

import json
import os
import re
import subprocess
import sys

import pytest

from pmle import _native

EVERY_ENGINE = """
import json, numpy as np, pmle
signs, spins = pmle.Signal.rademacher(), pmle.Finite([-1, 1])
upper = np.triu(np.random.default_rng(0).normal(size=(30, 30)), 1)
gamma = pmle.OrderParameter([0, 0.5, 1], [0, 1.4])
print(json.dumps([
    pmle.solve((4, 4, 4, 0), signs, pmle.Finite([-1, 0, 1])).value,
    pmle.free_energy((1, 0, 1, 0), signs, pmle.Interval(-1, 1), 10).value,
    pmle.cascade_functional(gamma, (1, 0, 0, 0), signs, spins).value,
    pmle.ground_state(upper + upper.T).value,
    pmle.tensor.mle(upper, 4).value,
]))
"""


def answers_at(level):
    variables = {**os.environ, "PMLE_SIMD": level}
    return json.loads(subprocess.check_output([sys.executable, "-c", EVERY_ENGINE], env=variables))


def test_every_instruction_set_gives_the_same_answers():
    answers = list(map(answers_at, _native.LEVELS))
    for answer in answers:
        assert answer == pytest.approx(answers[0], abs=2e-7)


@pytest.mark.parametrize(
    ("runs", "chosen", "cause"),
    [
        ("older", "", "without the instruction set 'older', which this processor runs.*LEVELS=all"),
        ("older", "older", "without the instruction set 'older', which PMLE_SIMD names"),
        ("baseline", "v4", "PMLE_SIMD is 'v4', but this machine runs only baseline"),
    ],
)
def test_a_build_that_cannot_run_is_not_loaded(runs, chosen, cause):
    code = f"""
import importlib, pmle._native as native
native.cpu.levels = lambda: ({runs!r},)
importlib.reload(native)
from pmle._native import tensor
"""
    variables = {**os.environ, "PMLE_SIMD": chosen}
    run = subprocess.run(
        [sys.executable, "-c", code], env=variables, capture_output=True, text=True
    )
    assert re.search(f"ImportError: .*{cause}", run.stderr)


def test_idle_threads_spin_briefly_and_the_environment_is_left_alone():
    code = "import os, pmle; pmle.solve; print('GOMP_SPINCOUNT' in os.environ)"
    variables = {name: text for name, text in os.environ.items() if "OMP_" not in name}
    variables["OMP_DISPLAY_ENV"] = "verbose"
    run = subprocess.run(
        [sys.executable, "-c", code], env=variables, capture_output=True, text=True
    )
    assert run.stdout == "False\n"
    # Only GCC's runtime has the setting.
    assert "GOMP_SPINCOUNT" not in run.stderr or "GOMP_SPINCOUNT = '1000'" in run.stderr
