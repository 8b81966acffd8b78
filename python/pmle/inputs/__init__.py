"""Arrays, frames, graphs and files, brought to one checked form; and tables written back."""

from pmle.inputs.convert import as_matrix
from pmle.inputs.files import FORMATS, read_matrix
from pmle.inputs.matrix import MAX_ROWS, DataMatrix
from pmle.inputs.output import write_csv

__all__ = ["FORMATS", "MAX_ROWS", "DataMatrix", "as_matrix", "read_matrix", "write_csv"]
