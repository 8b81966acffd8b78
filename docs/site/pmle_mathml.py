"""Typesets formulas as MathML during the build, so that the site needs no script and no network."""

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.application import Sphinx
from sphinx.writers.html5 import HTML5Translator


def _mathml(node: nodes.Element, display: str) -> str:
    """Unlike TeX, a browser would raise a prime twice, and space a slash like a plus sign."""
    slash = "&#x0002F;</mo>"
    text = convert(node.astext().replace("'", r"\prime "), display=display)
    return text.replace(f"<mo>{slash}", f'<mo lspace="0" rspace="0">{slash}')


def _inline(writer: HTML5Translator, node: nodes.math) -> None:
    writer.body.append(_mathml(node, "inline"))
    raise nodes.SkipNode


def _block(writer: HTML5Translator, node: nodes.math_block) -> None:
    writer.body.append(_mathml(node, "block"))
    raise nodes.SkipNode


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_html_math_renderer("mathml", (_inline, None), (_block, None))
    return {"parallel_read_safe": True}
