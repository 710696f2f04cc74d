"""CSV files that are safe to open in a spreadsheet."""

import re
from pathlib import Path

import pandas as pd

FORMULA = re.compile(r"(?![+-]\d+(\.\d*)?\Z)(\s*[=+\-@]|[\t\r])")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe; a plain number needs none."""
    texts = [name for name in table if table[name].dtype == "str" or table[name].dtype == object]
    safe = table.assign(**{name: table[name].map(_as_text) for name in texts})
    safe.rename(columns=_as_text).to_csv(path, index=False, lineterminator="\n")


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value
