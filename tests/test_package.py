"""The public names, and which modules may import which."""

import ast
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pmle

# A module may import only from the layers before its own; the first holds plain utilities.
LAYERS = [
    {
        "_arguments",
        "_cgroups",
        "_display",
        "_eigen",
        "_files",
        "_gauss",
        "_text",
        "_laws",
        "_native",
        "_parallel",
        "_pickling",
        "_progress",
        "_tables",
    },
    {"beta", "signals", "spaces"},
    {"penalties"},
    {"rows"},
    {"constraints"},
    {"data"},
    {"models"},
    {"estimation", "inference", "tensor", "theory"},
    {"dimod", "factorizing", "fitting"},
    {"clustering", "tasks"},
    {"decisions", "sklearn", "verification"},
    {"sweeps"},
    {"plots"},
    {"reproduce"},
    {"cli"},
    {"__init__", "__main__"},
]


def test_the_main_calls_load_no_heavy_library():
    code = "import sys, pmle; pmle.Task, pmle.fit, pmle.solve; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"scipy", "pandas", "matplotlib", "dask", "tqdm"}.isdisjoint(loaded)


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


def imported_names(file, package):
    """The dotted name of all that a file imports, in functions and for type checking too."""
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{source}.{alias.name}" for alias in node.names)


def test_no_modules_import_each_other_in_a_circle():
    root = Path(pmle.__file__).parents[1]
    names = defaultdict(set)
    for file in [*root.glob("pmle/**/*.py"), *root.glob("pmle/**/*.pyi")]:
        parts = file.relative_to(root).with_suffix("").parts
        module = ".".join(parts).removesuffix(".__init__")
        names[module].update(imported_names(file, ".".join(parts[:-1])))
    graph = {}
    for module, imported in names.items():
        sources = {name if name in names else name.rpartition(".")[0] for name in imported}
        graph[module] = sources & names.keys() - {module}
    assert "pmle.tasks.simulation" in graph["pmle.tasks.task"]
    TopologicalSorter(graph).prepare()  # raises an error that names a circle
