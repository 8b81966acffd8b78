"""Sphinx's settings. `sphinx-build -W docs build/site` builds the site and runs the examples."""

import inspect
import os
import sys
from pathlib import Path

import pmle

sys.path.insert(0, str(Path(__file__).parent / "site"))
os.environ["PMLE_PROGRESS"] = "0"  # the gallery would show the bars as output

project = "pmle"

extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "sphinx_gallery.gen_gallery",
    "pmle_docstrings",
    "pmle_mathml",
    "pmle_pages",
]
exclude_patterns = ["site"]
templates_path = ["site/templates"]

#: The sidebar. A page that is not named here joins the last section.
page_sections = {
    "Start here": [
        "tutorial",
        "tutorial-table",
        "tutorial-qubo",
        "tutorial-theory",
        "gallery/index",
        "glossary",
    ],
    "Estimate": ["clustering", "tables", "fitting", "ground-states", "scikit-learn", "files"],
    "Predict": ["models", "theory", "rows", "decisions", "simulation", "sweeps", "tensor"],
    "Verify": ["certificates", "routes", "mathematics"],
    "Look up": ["reference", "api", "command-line", "benchmarks", "changelog"],
    "Maintain": ["architecture", "solver"],
}

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
html_math_renderer = "mathml"

smartquotes_action = "D"  # dashes only, since a quotation mark may be a prime
highlight_language = "none"
default_role = "literal"
autosummary_ignore_module_all = False
# autosummary cannot list names that load on first use.
autosummary_context = {
    "pmle_functions": [name for name in pmle.__all__ if inspect.isfunction(getattr(pmle, name))],
    "pmle_classes": [name for name in pmle.__all__ if inspect.isclass(getattr(pmle, name))],
}
# `Fit` and `fit` would share a file where the file system ignores case.
autosummary_filename_map = {
    f"{module.__name__}.{name}": f"{module.__name__}.{name}-class"
    for module in (pmle, pmle.tensor)
    for name in module.__all__
    if name.istitle() and name.lower() in module.__all__
}
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # they name private aliases, which would mean nothing to a reader
napoleon_numpy_docstring = False
napoleon_use_param = False
napoleon_custom_sections = [("Attributes", "params_style")]  # an entry may name several fields
toc_object_entries_show_parents = "hide"

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "filename_pattern": r"\.py$",
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "write_computation_times": False,
    "min_reported_time": float("inf"),
    "show_signature": False,
    "capture_repr": (),
    "reset_modules": ("matplotlib", "pmle_pages.fail_on_runtime_warnings"),
}

html_theme = "furo"
html_title = "pmle"
html_static_path = ["site/static"]
html_css_files = ["site.css"]
html_copy_source = False
html_show_copyright = False
