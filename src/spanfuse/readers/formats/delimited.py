"""Columns of numbers in a text file or spreadsheet, under any preamble, header and units row."""

import re
from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from spanfuse.data.checks import listing
from spanfuse.data.dataset import Array
from spanfuse.errors import InputError
from spanfuse.readers import cells, limits
from spanfuse.readers.formats import timebase
from spanfuse.readers.recording import MAX_CHANNELS, Channel, Recording
from spanfuse.readers.table import HEAD_NUMBER_LINES, SPACES, Row, Table, open_table, split, trimmed
from spanfuse.readers.units import is_units_row, split_unit

BLOCK_CHARACTERS = 2_000_000
NUMBER, STAMP, TEXT = "number", "stamp", "text"
PREAMBLE_ENTRY = re.compile(r"\W*([^\d:=]+?)[\s:=]+(\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)\s*(\w*)\s*")
DAY_SECONDS = 86_400


@dataclass
class Layout:
    kinds: list[str]  # of each column
    names: list[str]
    units: list[str]
    first_row: int  # of numbers, in the table's head
    rate_hz: float


def read_table(path: Path) -> Recording:
    # Only names and units can be other than ASCII here, so a stray byte is no reason to refuse the numbers.
    with open_table(path, errors="replace") as table:
        layout = _layout(table.head)
        columns = _columns(table, layout)
    if len(columns) > max(MAX_CHANNELS, len(columns[0].values)) and not any(layout.names):
        columns = [Channel("", np.column_stack([column.values for column in columns]))]
    recording = timebase.with_time_base(columns, layout.rate_hz)
    if text := [name for name, kind in zip(layout.names, layout.kinds, strict=True) if name and kind == TEXT]:
        recording.notes.append(f"Left out, because they hold text: {listing(text)}.")
    return recording


def _kind(cell: str) -> str:
    if cells.NUMBER.fullmatch(cell):
        return STAMP if cell.count(".") == 2 and cells.STAMP.fullmatch(cell) else NUMBER
    return "" if cell.lower() in cells.MISSING else STAMP if cells.STAMP.fullmatch(cell) else TEXT


def _layout(head: list[Row]) -> Layout:
    """The last rows of the head show what a row of data is; the data starts at the first row like them."""
    kinds_by_row = [list(map(_kind, row.cells)) for row in head[:2000]]
    body = [kinds for kinds in kinds_by_row if NUMBER in kinds][-HEAD_NUMBER_LINES:]
    if not body:
        raise InputError("it holds no rows of numbers.")
    body = body[len(body) // 3 :]
    width = Counter(map(len, body)).most_common(1)[0][0]
    by_column = zip(*(kinds for kinds in body if len(kinds) == width), strict=True)
    kinds = [max((NUMBER, STAMP, TEXT), key=column.count) for column in by_column]
    if NUMBER not in kinds:
        raise InputError("it holds no column of numbers.")

    def is_data(row: list[str]) -> bool:
        found = [(kind, usual) for kind, usual in zip(row, kinds, strict=False) if kind and usual != TEXT]
        return bool(found) and found[0][0] == found[0][1] and (len(found) > 1 or row[0] == kinds[0] or not row[0])

    first = next(
        (index for index, row in enumerate(kinds_by_row) if len(row) >= width and is_data(row) and NUMBER in row), 0
    )
    while first and set(kinds_by_row[first - 1]) <= {NUMBER, ""}:  # a short first row is data too, and is refused
        first -= 1
    numbered = [cell for cell in head[first].cells if cell]
    if first == 0 and len(numbered) > 1 and numbered == list(map(str, range(len(numbered)))) and head[1:]:
        # The header that pandas gives an array, unless the data is whole numbers as well.
        first = int(not all(cell.lstrip("-").isdigit() for cell in head[1].cells))
        return Layout(kinds, [""] * width, [""] * width, first, np.nan)
    above = [row.cells for row in head[:first]]
    rates = list(map(_preamble_rate, above))
    names, units = _header([row for row, rate in zip(above, rates, strict=True) if not rate > 0], body[-1], width)
    # A column with neither a name nor a value comes from a delimiter at the end of each row.
    for column, name in enumerate(names):
        if not name and not any(row.cells[column : column + 1] != [""] for row in head[first:]):
            kinds[column] = TEXT
    return Layout(kinds, names, units, first, next((rate for rate in rates if rate > 0), np.nan))


def _preamble_rate(row: list[str]) -> float:
    entry = PREAMBLE_ENTRY.fullmatch(" ".join(row)[:200])
    if entry is None:
        return np.nan
    key, unit = split_unit(entry[1])
    value = re.sub(r",(?=000$)", "", entry[2]).replace(",", ".")
    return timebase.stated_rate(key, float(value), unit or entry[3])


def _header(above: list[list[str]], data_kinds: list[str], width: int) -> tuple[list[str], list[str]]:
    """Names and units, from the last rows above the data that are as wide as it."""
    needed = min(len(trimmed(data_kinds)), width)
    rows = []
    for row in above[::-1][:4]:
        if len(trimmed(row)) >= needed or (len(row) >= needed and is_units_row(row)):
            rows.append([row[0].lstrip("#% "), *row[1:], *[""] * width][:width])
        elif rows or not row[0].startswith("#"):
            break
    # Loggers put further rows, such as the kind of statistic, between the units and the data.
    at = next((index for index, row in enumerate(rows[:-1]) if is_units_row(row)), None)
    headings = rows[0 if at is None else at + 1] if rows else [""] * width
    names, units = map(list, zip(*map(split_unit, headings), strict=True))
    if at is not None:
        units = [cell.strip("[]()") or unit for cell, unit in zip(rows[at], units, strict=True)]
    return names, units


def _columns(table: Table, layout: Layout) -> list[Channel]:
    # An array.array grows in place, so a long recording is never in memory twice. Clocks need double precision.
    stores = {
        column: array("d" if column == 0 or kind == STAMP or timebase.may_be_clock(name, unit) else "f")
        for column, (kind, name, unit) in enumerate(zip(layout.kinds, layout.names, layout.units, strict=True))
        if kind != TEXT
    }
    for block in _blocks(table, layout):
        for store, values in zip(stores.values(), block, strict=True):
            store.frombytes(values.astype(store.typecode).tobytes())
        limits.check_size(sum(map(len, stores.values())))
    columns = []
    for column, store in stores.items():
        name, values = layout.names[column], np.frombuffer(store, store.typecode)
        if layout.kinds[column] != STAMP:
            columns.append(Channel(name, values, unit=layout.units[column]))
        else:  # a time of day starts again at midnight
            midnights = np.cumsum(np.abs(np.diff(values, prepend=values[0]) + DAY_SECONDS) < 3600)
            columns.append(Channel(name or "time", values + DAY_SECONDS * midnights, unit="s"))
    return columns


def _blocks(table: Table, layout: Layout) -> Iterator[list[Array]]:
    """Arrow parses regular blocks. Any other is parsed by cell, which accepts more and can name the line."""
    head = table.head[layout.first_row :]
    if table.rest is None:
        yield _parse_rows(head, layout, table.delimiter)
        return
    mark = cells.decimal_mark((cell for row in head for cell in row.cells), table.delimiter)
    line = table.lines_read
    # The head goes with the first block, so that a short file is one call and has one decimal mark.
    pending = "".join("\t".join(row.cells) + "\n" for row in head)
    while (text := table.rest.read(BLOCK_CHARACTERS) + table.rest.readline(limits.LINE_CHARACTERS)) or head:
        try:
            yield _parse_regular(pending + _tabbed(text, table.delimiter), layout, mark or ".")
        except (pa.ArrowInvalid, cells.CellError):
            yield _parse_rows([*head, *split(text.split("\n"), table.delimiter, line)], layout, table.delimiter)
        line, head, pending = line + text.count("\n"), [], ""


def _tabbed(text: str, delimiter: str) -> str:
    if delimiter == SPACES:
        return "\n".join(map("\t".join, map(str.split, text.split("\n"))))
    return text.replace(delimiter, "\t")


def _parse_regular(text: str, layout: Layout, mark: str) -> list[Array]:
    types = {str(column): pa.float64() if kind == NUMBER else pa.string() for column, kind in enumerate(layout.kinds)}
    block = pyarrow.csv.read_csv(
        pa.BufferReader(text.encode()),
        pyarrow.csv.ReadOptions(column_names=list(types), use_threads=False, block_size=2**30),
        pyarrow.csv.ParseOptions(delimiter="\t"),
        pyarrow.csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True, decimal_point=mark),
    )
    if all(column.null_count for column in block.columns):  # rows of nothing but delimiters
        block = block.filter(np.any([column.is_valid() for column in block.columns], axis=0))
    return [
        column.to_numpy() if kind == NUMBER else _seconds(column.to_pandas())
        for column, kind in zip(block.columns, layout.kinds, strict=True)
        if kind != TEXT
    ]


def _parse_rows(rows: list[Row], layout: Layout, delimiter: str) -> list[Array]:
    rows = [row for row in rows if not row.cells[0].startswith("#") or not _kind(row.cells[0])]
    width = len(layout.kinds)
    needed = max(column for column, kind in enumerate(layout.kinds) if kind != TEXT) + 1
    for row in rows:
        if len(row.cells) < needed or any(row.cells[width:]):
            cause = "The file may be truncated." if row is rows[-1] else "Correct or remove it."
            raise InputError(f"line {row.line} has {len(row.cells)} values where the others have {width}. {cause}")
    try:
        return [
            (cells.numbers(text, delimiter) if kind == NUMBER else _seconds(text))
            for column, kind in enumerate(layout.kinds)
            if kind != TEXT
            for text in [[row.cells[column] for row in rows]]
        ]
    except cells.CellError as error:
        index, problem = min(error.problems.items())
        raise InputError(f"line {rows[index].line}: {problem}") from error


def _seconds(text: list[str]) -> Array:
    return timebase.seconds(cells.timestamps(text, consecutive=True))
