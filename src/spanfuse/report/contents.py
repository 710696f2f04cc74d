"""What the page shows, in order. A new figure is one function that yields blocks, and one entry here."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from spanfuse.report import mistakes, ranking, text
from spanfuse.report.blocks import Block


class Entry(NamedTuple):
    blocks: Callable[[Any], Iterable[Block]]  # of a Result; yields nothing where it has nothing to show
    needs: str | None = None  # a key of Result.tables, or "results" for any Comparison
    draws: bool = True  # an entry that applies and draws loads matplotlib


SECTIONS = {
    "Ranking": [Entry(ranking.dots, "results"), Entry(ranking.table, "results")],
    "Predictions": [Entry(text.predictions, draws=False), Entry(mistakes.confusion, "confusion")],
    "Explanation and notes": [Entry(text.explanation, "results"), Entry(text.notes, draws=False)],
}
