"""What holds for the package as a whole."""

import ast
import json
import os
import pickle
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import pmle
from pmle import _native
from pmle._files import replacing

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

# A module may import only from the layers before its own; the first holds plain utilities.
LAYERS = [
    {"_arguments", "_files", "_native", "_parallel", "_progress"},
    {"beta", "signals", "spaces"},
    {"inputs"},
    {"models"},
    {"estimation", "tensor", "theory"},
    {"fitting"},
    {"tasks"},
    {"decisions", "verification"},
    {"sweeps"},
    {"plots"},
    {"reproduce"},
    {"cli"},
    {"__init__", "__main__"},
]


def python(code, **variables):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env={**os.environ, **variables}, text=True)


def test_every_instruction_set_gives_the_same_answers():
    answers = [json.loads(python(EVERY_ENGINE, PMLE_SIMD=level)) for level in _native.LEVELS]
    for answer in answers:
        assert answer == pytest.approx(answers[0], abs=2e-7)


def test_the_main_calls_load_no_heavy_library():
    code = "import sys, pmle; pmle.Task, pmle.fit, pmle.solve; print(*sys.modules)"
    assert {"scipy", "pandas", "matplotlib", "dask", "tqdm"}.isdisjoint(python(code).split())


def test_every_public_name_loads_and_is_in_the_reference():
    reference = (Path(__file__).parents[1] / "docs" / "reference.md").read_text("utf-8")
    for name in pmle.__all__:
        assert getattr(pmle, name).__doc__
        assert f"`{name}`" in reference


def test_dependencies_point_downwards():
    layer_of = {name: index for index, layer in enumerate(LAYERS) for name in layer}
    package = Path(pmle.__file__).parent
    for file in package.rglob("*.py"):
        owner = file.relative_to(package).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and (node.module or "").split(".")[0] == "pmle":
                parts = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                for used in set(parts) - {owner}:
                    assert layer_of[used] < layer_of[owner] or layer_of[used] == 0, (file, used)


def test_a_long_solve_stops_on_ctrl_c():
    code = """
import numpy as np, pmle
space = pmle.Finite(np.linspace(-1, 1, 1000))
signal = pmle.Signal([-1, 0.3, 1])
pmle.solve
print(flush=True)
while True:
    pmle.free_energy((1, 1, 0.5, 0), signal, space, 300, "auto", 1e-13)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as child:
        child.stdout.readline()
        time.sleep(0.3)
        child.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in child.communicate(timeout=20)[1]


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(RuntimeError), replacing(path) as scratch:
        scratch.write_text("half")
        raise RuntimeError
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_the_theorys_results_pickle():
    problem = ((4, 4, 4, 0), pmle.Signal.uniform(), pmle.Interval(-1, 1))
    found = pmle.solve(*problem)
    results = [
        *problem,
        found,
        found.functional(),
        found.joint_law(),
        pmle.free_energy(*problem, 3),
        pmle.landscape(*problem, resolution=2),
    ]
    assert [repr(each) for each in pickle.loads(pickle.dumps(results))] == list(map(repr, results))
