"""What a user can say about a file, where the file itself does not."""

from collections.abc import Sequence
from dataclasses import dataclass

from pmle._arguments import one_of

FORMATS = (
    *("table", "edges", "gset", "konect", "dimacs", "metis", "mtx", "phylip", "sif"),
    *("gml", "graphml", "gexf", "pajek", "excel", "parquet", "npy", "npz", "mat"),
)
DIRECTIONS = ("sum", "mean", "max")

_COLUMNS = ("edges", "excel", "parquet")
#: The formats to which an option applies, for those options that change what a file means.
_APPLIES = {
    "key": ("excel", "npz", "mat"),
    "columns": _COLUMNS,
    "bipartite": (*_COLUMNS, "konect"),
    "weight": tuple(set(FORMATS) - {"table", "phylip", "npy", "npz", "mat"}),
}


@dataclass(frozen=True)
class Options:
    """The arguments of `read_matrix` and `read_table`, whose docstrings explain them."""

    square: bool = False  #: a symmetric matrix is wanted, and not a table of any shape
    format: str | None = None
    encoding: str = "utf-8-sig"
    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    key: str | None = None
    row_names: bool | None = None
    columns: Sequence[str | int] | None = None
    weight: str | int = "auto"
    direction: str | None = None
    bipartite: bool = False
    or_edges: bool = False  #: where a table is wanted, an edge list is still read as one

    def __post_init__(self) -> None:
        for name, allowed in (("format", FORMATS), ("direction", DIRECTIONS), ("decimal", ".,")):
            if (value := getattr(self, name)) is not None:
                one_of(name, value, tuple(allowed))
        if self.separator is not None and len(self.separator.encode()) != 1:
            raise ValueError(f"separator must be one ASCII character, not {self.separator!r}")
        if self.columns is not None and (isinstance(self.columns, str) or len(self.columns) != 2):
            raise ValueError(f"columns must be the two that hold the ends, not {self.columns!r}")

    @property
    def describe_edges(self) -> bool:
        named = self.columns is not None or self.weight != "auto" or self.bipartite
        return named or self.format in ("edges", "gset")

    def check_used(self, format: str) -> None:
        for name, formats in _APPLIES.items():
            if getattr(self, name) not in (None, False, "auto") and format not in formats:
                raise ValueError(f"--{name} does not apply to the format {format!r}; leave it out")
