"""bench/run_all.py has a row for every public call and command. Nothing is timed here."""

import ast
import importlib
import inspect
import re
import runpy
from pathlib import Path

import pmle
from pmle.cli.main import COMMANDS

BENCH = Path(__file__).parents[2] / "bench"
MODULES = {"pmle": "", "pmle.dimod": "", "pmle.sklearn": ""}
MODULES |= {"pmle.tensor": "tensor.", "pmle.plots": "plots."}
# These only look up or format what is at hand, or are a step of another call that has a row.
NO_ROW = {
    *("to_dict", "sampler", "interval", "fit_transform", "joint_laws", "Curves.to_frame"),
    *("from_squared_cosine", "from_squared_cosines", "Forecast.summary", "Verification.summary"),
    *("DataMatrix.dense", "DataMatrix.name", "DataMatrix.pieces", "DataTable.dense"),
    *("DataTable.labels", "LeastSquares.beta", "LeastSquares.loss", "PosteriorMean.cosine"),
    *("Signal.bernoulli", "Signal.rademacher", "UnevenRows.factors", "Task.layout"),
}


def public_calls():
    """Each call, as the names of which one must stand in a row's title."""
    for module_name, prefix in MODULES.items():
        module = importlib.import_module(module_name)
        for name in module.__all__:
            thing = getattr(module, name)
            if inspect.isfunction(thing):
                yield [prefix + name]
            if not inspect.isclass(thing):
                continue
            owners = ["Model"] if issubclass(thing, pmle.Model) else [name]
            owners += ["Prediction"] * (thing is pmle.FreeEnergy)  # they share their methods
            for method, member in inspect.getmembers(thing, inspect.isroutine):
                ours = (getattr(member, "__module__", None) or "").startswith("pmle")
                callable_ = inspect.isfunction(member) or inspect.ismethod(member)
                if ours and callable_ and method[0] != "_":
                    names = [f"{owner}.{method}" for owner in owners]
                    if NO_ROW.isdisjoint([method, *names]):
                        yield names


def titles():
    """The strings in the default sections, without their docstrings."""
    sections = runpy.run_path(str(BENCH / "run_all.py"))["SECTIONS"]
    for line in sections.values():
        nodes = list(ast.walk(ast.parse((BENCH / line.split()[0]).read_text("utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.Constant) and node not in docstrings:
                yield str(node.value)


def test_every_public_call_has_a_row():
    words = set(re.findall(r"\w+(?:\.\w+)*", " ".join(titles())))
    calls = list(public_calls())
    assert ["Clustering.check"] in calls
    assert [names[0] for names in calls if words.isdisjoint(names)] == []


def test_every_command_has_a_row():
    assert set(COMMANDS) <= set(re.findall(r"^pmle (\w+)", "\n".join(titles()), re.M))
