from .convert import as_matrix
from .files import FORMATS, read_matrix
from .matrix import MAX_NODES, MAX_ROWS, DataMatrix
from .output import write_csv

__all__ = [
    "FORMATS",
    "MAX_NODES",
    "MAX_ROWS",
    "DataMatrix",
    "as_matrix",
    "read_matrix",
    "write_csv",
]
