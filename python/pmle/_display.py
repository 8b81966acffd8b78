"""A result as a table in a notebook, with each field's meaning from the docstring."""

import dataclasses
import html
import inspect
import re
from typing import Any

import numpy as np

_LISTED, _WIDEST = 6, 100


def field_meanings(kind: type) -> dict[str, str]:
    """From the "Attributes:" sections of its docstring and those of its bases."""
    meanings: dict[str, str] = {}
    for each in reversed(kind.__mro__):
        section = inspect.cleandoc(each.__doc__ or "").partition("Attributes:")[2]
        for names, text in re.findall(r"^    (\w+(?:, \w+)*): (.*(?:\n {8}.*)*)", section, re.M):
            meanings |= dict.fromkeys(names.split(", "), " ".join(text.split()))
    return meanings


class Displayed:
    """A base for dataclasses. One with a `summary` shows that instead of its fields."""

    def _repr_html_(self: Any) -> str:
        if hasattr(self, "summary"):
            return _as_text(self.summary())
        meanings = field_meanings(type(self))
        names = [field.name for field in dataclasses.fields(self) if field.name[0] != "_"]
        rows = (_row(name, getattr(self, name), meanings.get(name, "")) for name in names)
        # A result that words its own conclusion shows that above the fields.
        conclusion = _as_text(str(self)) if str(self) != repr(self) else ""
        return f"<b>{type(self).__name__}</b>{conclusion}<table>{''.join(rows)}</table>"


def _as_text(text: str) -> str:
    return f'<pre style="white-space: pre-wrap">{html.escape(text)}</pre>'


def _row(name: str, value: Any, meaning: str) -> str:
    wrapping = "nowrap" if np.isscalar(value) and not isinstance(value, str) else "normal"
    meaning = re.sub(r"`(.*?)`", r"<code>\1</code>", html.escape(meaning, quote=False))
    return (
        f'<tr><th style="text-align: left">{name}</th>'
        f'<td style="text-align: left; white-space: {wrapping}">{html.escape(_brief(value))}</td>'
        f'<td style="text-align: left">{meaning}</td></tr>'
    )


def _brief(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:.7g}"
    if len(shape := getattr(value, "shape", ())) > 1:
        return " \N{MULTIPLICATION SIGN} ".join(map(str, shape)) + " array"
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return ", ".join(f"{name} = {_brief(each)}" for name, each in value.items())
    if isinstance(value, tuple | list | range) or shape:
        rest = f", \N{HORIZONTAL ELLIPSIS} ({len(value):,} in all)" * (len(value) > _LISTED)
        return f"[{', '.join(map(_brief, value[:_LISTED]))}{rest}]"
    if isinstance(value, Displayed):
        cosine = getattr(value, "cosine", None)
        return type(value).__name__ + f" with cosine {_brief(cosine)}" * isinstance(cosine, float)
    text = str(value)
    return text if isinstance(value, str) or len(text) <= _WIDEST else type(value).__name__
