"""Lets Sphinx read docstrings that are written for `help()`: plain text, with code in backticks."""

import inspect
import re
from functools import cached_property
from typing import Any

from sphinx.application import Sphinx

import pmle

#: An indented block below a paragraph and an empty line, such as a formula. It keeps its layout.
_BLOCK = re.compile(r"^(\S.*\n\n)((?: +\S.*\n?)+)", re.MULTILINE)

#: Code, which is kept; or what reStructuredText would take for markup, as in |x|, a*b and labels_.
_CODE_OR_MARKUP = re.compile(
    r"(^::\n\n(?: +\S.*\n?)+|`+[^`]*`+|^ *(?:>>>|\.\.\.) .*)|([|*]|_\b)", re.MULTILINE
)


def _escape(app: Sphinx, kind: str, name: str, obj: Any, options: Any, lines: list[str]) -> None:
    text = _BLOCK.sub(r"\1::\n\n\2", "\n".join(lines))
    lines[:] = _CODE_OR_MARKUP.sub(lambda found: found[1] or "\\" + found[2], text).split("\n")
    if kind == "property" and lines[0]:
        lines[0] = ": " + lines[0]  # napoleon takes what stands before a first colon for the type


def _link_result(
    app: Sphinx, kind: str, name: str, obj: Any, options: Any, lines: list[str]
) -> None:
    """Signatures are shown without types, so name the class whose page lists a call's results."""
    if kind not in ("function", "method") or not inspect.isfunction(obj):
        return
    result = obj.__annotations__.get("return")
    result = getattr(result, "__name__", result)
    module = pmle.tensor if name.startswith("pmle.tensor.") else pmle
    if result in module.__all__:
        lines += ["", f":returns: :class:`~{module.__name__}.{result}`"]


def _hide_constructor(
    app: Sphinx, kind: str, name: str, obj: Any, options: Any, signature: str | None, returns: Any
) -> tuple[str, None] | None:
    """A class that takes private arguments is a result, which users never construct."""
    return ("", None) if kind == "class" and re.search(r"[( ]_\w", signature or "") else None


def _skip(app: Sphinx, kind: str, name: str, obj: Any, *details: Any) -> bool | None:
    """Leave out fields, which the class's docstring lists, and scikit-learn's generated methods."""
    is_field = not (callable(obj) or isinstance(obj, property | cached_property | classmethod))
    return True if is_field or re.fullmatch(r"set_\w+_request", name) else None


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("autodoc-process-docstring", _escape, priority=400)  # before napoleon adds markup
    app.connect("autodoc-process-docstring", _link_result, priority=600)
    app.connect("autodoc-process-signature", _hide_constructor)
    app.connect("autodoc-skip-member", _skip)
    return {"parallel_read_safe": True}
