"""What the page shows, in order. A new figure is one function that yields blocks, and one entry here."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from spanfuse.report import (
    confidence,
    maps,
    mistakes,
    monitoring,
    ranking,
    repair,
    signals,
    sources,
    structure,
    text,
    training,
)
from spanfuse.report.blocks import Block


class Entry(NamedTuple):
    blocks: Callable[[Any], Iterable[Block]]  # of a Result; yields nothing where it has nothing to show
    needs: str | None = None  # a key of Result.tables, or "results" for any Comparison
    draws: bool = True  # an entry that applies and draws loads matplotlib
    classes: bool = False  # only for a model that names classes, so not for task=novelty


SECTIONS = {
    "Ranking": [Entry(ranking.dots, "results"), Entry(ranking.table, "results")],
    "Map": [
        Entry(maps.everything, "map"),
        Entry(repair.table, "areas", classes=True),
        Entry(repair.true_and_estimated, "areas", classes=True),
    ],
    "Over time": [
        Entry(monitoring.timeline, "timeline"),
        Entry(monitoring.change_map, "change"),
        Entry(monitoring.history, "history"),
    ],
    "Predictions": [
        Entry(text.predictions, draws=False),
        Entry(mistakes.confusion, "confusion", classes=True),
        Entry(mistakes.class_recall, "class_recall", classes=True),
        Entry(structure.bars, "class_recall", classes=True),
        Entry(mistakes.defect_recall, "defect_recall", classes=True),
        Entry(confidence.curves, "curves", classes=True),
    ],
    "Sources": [
        Entry(text.explanation, "results"),
        Entry(sources.contribution, "contribution"),
        Entry(sources.sensor_count, "sensors"),
        Entry(sources.bands, "bands"),
        Entry(signals.examples, "results"),
        Entry(sources.robustness, "robustness"),
    ],
    "Confidence": [
        Entry(confidence.reliability, "reliability", classes=True),
        Entry(confidence.conflict, "conflict"),
        Entry(text.set_coverage, "coverage", draws=False, classes=True),
        Entry(ranking.folds, "folds", classes=True),
        Entry(ranking.splits, "splits"),
    ],
    "Training": [
        Entry(training.trials, "trials"),
        Entry(training.importance, "importance"),
        Entry(training.curves, "training"),
        Entry(training.times, "results", classes=True),
        Entry(training.kalman, "kalman"),
    ],
    "Notes": [Entry(text.notes, draws=False)],
}
