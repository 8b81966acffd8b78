"""The public names, and which modules may import which."""

import ast
import subprocess
import sys
from pathlib import Path

import pmle

# A module may import only from the layers before its own; the first holds plain utilities.
LAYERS = [
    {
        "_arguments",
        "_eigen",
        "_text",
        "_files",
        "_laws",
        "_native",
        "_parallel",
        "_progress",
        "_tables",
    },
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
