from .convert import as_matrix
from .files import read_matrix, read_table
from .matrix import MAX_NODES, MAX_ROWS, DataMatrix
from .options import FORMATS
from .output import write_csv

__all__ = [
    "FORMATS",
    "MAX_NODES",
    "MAX_ROWS",
    "DataMatrix",
    "as_matrix",
    "read_matrix",
    "read_table",
    "write_csv",
]
