from .convert import as_matrix
from .files import read_data, read_matrix, read_table
from .matrix import MAX_NODES, MAX_ROWS, DataMatrix
from .options import FORMATS
from .output import write_csv
from .table import DataTable, as_table, is_table

__all__ = [
    "FORMATS",
    "MAX_NODES",
    "MAX_ROWS",
    "DataMatrix",
    "DataTable",
    "as_matrix",
    "as_table",
    "is_table",
    "read_data",
    "read_matrix",
    "read_table",
    "write_csv",
]
