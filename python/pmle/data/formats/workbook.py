"""A program that turns a workbook on its standard input into text, a line for each row.

calamine allocates the whole rectangle between a sheet's corners, and aborts if that fails, as it
does on some damaged files (github.com/tafia/calamine/issues/693). So it runs in a process of its
own, with a limit on its memory. The arguments are that limit, and perhaps the name of a sheet.
The first line of the output is the name of the sheet.
"""

import contextlib
import csv
import io
import sys

REFUSED = 3  #: the exit status when the output is a message for the user
TOO_LARGE = (
    "a sheet is too large for the memory, or damaged; delete any cell that lies far from the "
    "data, choose another sheet with --key, or save the sheet as CSV"
)


def _cell(cell: object) -> object:
    if isinstance(cell, float) and cell.is_integer():  # Excel has no integers
        return int(cell)
    return " ".join(cell.split()) if isinstance(cell, str) else cell


def _convert(limit: int, keys: list[str]) -> int:
    from python_calamine import CalamineError, CalamineWorkbook

    with contextlib.suppress(ImportError, ValueError):  # on Windows, or under a lower limit
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
        names = [name for name in book.sheet_names if name in keys or not keys]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except CalamineError as error:
        print(TOO_LARGE if "Cell limit" in str(error) else f"it is a damaged workbook: {error}")
        return REFUSED
    sheets = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1]  # and not a note
    if len(sheets) != 1:
        held = ", ".join(map(repr, book.sheet_names))
        print(f"it has the sheets {held}; choose one that holds data with --key")
        return REFUSED
    print(sheets[0].name)
    writer = csv.writer(sys.stdout, delimiter="\t", lineterminator="\n")
    for row in sheets[0].to_python(skip_empty_area=False):
        writer.writerow(map(_cell, row) if row.count("") < len(row) else ())
    return 0


if __name__ == "__main__":
    sys.exit(_convert(int(sys.argv[1]), sys.argv[2:]))
