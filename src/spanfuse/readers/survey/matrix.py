"""A matrix of numbers laid over a surface, from a text file, a spreadsheet or a .npy file."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from spanfuse.data.dataset import Array
from spanfuse.errors import InputError
from spanfuse.readers import cells, limits
from spanfuse.readers.formats.arrays import load_npy
from spanfuse.readers.survey.description import Cells
from spanfuse.readers.survey.site import LETTERS, Site, grid_number
from spanfuse.readers.table import Row, open_table, trimmed


def read_matrix(layout: Cells, site: Site) -> tuple[Array, Array]:
    """The position (cells, 2) and value (cells,) of each cell. An empty one is NaN."""
    path = site.file(layout.file)
    if path.suffix.lower() == ".npy":
        with limits.reading(path):
            values = np.asarray(load_npy(path), dtype=float)
            if layout.per_row:
                values = values.reshape(count_rows(values.size, layout.per_row), layout.per_row)
            if values.ndim != 2:
                raise InputError(f"its array has shape {values.shape}. State per_row, the number of values in a row.")
        rows, columns = map(np.arange, values.shape)
    else:
        values, rows, columns = _from_table(path, site.sheet(layout.sheet), layout.headers)
    return site.place_cells(layout, rows, columns), values.ravel()


def count_rows(count: int, per_row: int) -> int:
    if count % per_row:
        raise InputError(f"its {count} entries do not make whole rows of {per_row}. Check per_row.")
    return count // per_row


def _from_table(path: Path, sheet: str | None, headers: bool) -> tuple[Array, Array, Array]:
    """The values, and the number of each row and column."""
    with open_table(path, sheet, errors="replace") as table:
        rows = _without_margin(_without_titles(list(table.rows())))
        top = trimmed(rows.pop(0).cells) if headers and len(rows) > 1 else []
        width = max(len(trimmed(row.cells)) for row in rows)
        if headers:
            # In a file of spaced columns, the empty corner leaves no cell.
            top = top if table.delimiter == " " and len(top) < width else top[1:]
            width = max(width, len(top) + 1)
        for row in rows:
            if len(row.cells) < width or (headers and len(trimmed(row.cells)) > len(top) + 1):
                raise InputError(f"line {row.line} has {len(row.cells)} cells, unlike the others. Give each a value.")
        if not headers and (gaps := [row.line + 1 for row, after in pairwise(rows) if after.line > row.line + 1]):
            raise InputError(f"line {gaps[0]} is empty. Remove it, or fill it with NaN if that row was not measured.")
        try:
            values = cells.numbers([cell for row in rows for cell in row.cells[headers:width]], table.delimiter)
        except cells.CellError as error:
            index, problem = min(error.problems.items())
            advice = "" if headers else " If the rows and columns are named, set headers: true."
            raise InputError(f"line {rows[index // (width - headers)].line}: {problem}{advice}") from error
        if not headers:
            return values, np.arange(len(rows)), np.arange(width)
        return values, np.array([grid_number(row.cells[0]) for row in rows]), np.array(list(map(grid_number, top)))


def _without_titles(rows: list[Row]) -> list[Row]:
    for index, row in enumerate(rows):
        filled = [cell for cell in row.cells if cell]
        numbers = [cell for cell in filled if cells.NUMBER.fullmatch(cell) or LETTERS.fullmatch(cell)]
        if 2 * len(numbers) > len(filled):
            return rows[index:]
    raise InputError("it holds no rows of numbers.")


def _without_margin(rows: list[Row]) -> list[Row]:
    """A matrix need not start in a sheet's first column."""
    margin = min(len(row.cells) - len(trimmed(row.cells[::-1])) for row in rows)
    return [Row(row.line, row.cells[margin:]) for row in rows]
