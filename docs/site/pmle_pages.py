"""Adds what only the site needs to the pages, so that they stay plain Markdown on a code host."""

import re
import warnings
from typing import Any

from sphinx.application import Sphinx

import pmle


def _sidebar(sections: dict[str, list[str]], pages: set[str]) -> str:
    named = {"index"}.union(*sections.values())
    others = sorted(page for page in pages - named if "/" not in page)
    entries = [list(section) for section in sections.values()]
    entries[-1] += others
    return "".join(
        "\n".join(["\n```{toctree}", ":hidden:", f":caption: {caption}", *section, "```\n"])
        for caption, section in zip(sections, entries, strict=True)
    )


def _adapt(app: Sphinx, page: str, source: list[str]) -> None:
    if app.env.doc2path(page).suffix != ".md":
        return
    text = re.sub(r"\]\(\.\./examples/(\w+)\.py\)", r"](gallery/\1.rst)", source[0])
    text = text.replace("](../examples)", "](gallery/index.rst)")
    text = text.replace("](../CHANGELOG.md)", "](changelog.md)")
    # Elsewhere a bare name such as `fit` may be a method or a field.
    prefix = r"(?:pmle\.)?" if page == "reference" else r"pmle\."
    public = rf"(?<!\[)`({prefix}({'|'.join(pmle.__all__)}))`"
    text = re.sub(public, r"{py:obj}`\1 <pmle.\2>`", text)
    if page == "index":
        text += _sidebar(app.config.page_sections, app.env.found_docs)
    source[0] = text


def fail_on_runtime_warnings(gallery: dict[str, Any], example: str | None) -> None:
    """A sweep only warns of a failed or unconverged point, and no example may have one."""
    warnings.simplefilter("error", RuntimeWarning)


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_config_value("page_sections", {}, "env")
    app.connect("source-read", _adapt)
    return {"parallel_read_safe": True}
