"""From a data set as it was read to labelled samples and their honest split."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from spanfuse.data import Array, Dataset
from spanfuse.data.checks import duplicates
from spanfuse.data.layout import Layout
from spanfuse.data.repair import repair
from spanfuse.data.samples import Keep, Samples
from spanfuse.data.splits import ORIGIN, Split, SplitPlan, outer_split
from spanfuse.data.time_blocks import cut_lone_recordings
from spanfuse.errors import InputError
from spanfuse.pipeline.recipe import Recipe

SIGNAL = "_signal"  # a column that is equal for records which share a signal
SHORTEST_BLOCK = 64  # samples, where no window is set


@dataclass(frozen=True, eq=False)
class Prepared:
    samples: Samples  # of every record
    labelled: Samples  # those with a label and a usable source
    split: Split
    notes: list[str]

    @classmethod
    def of(cls, dataset: Dataset, recipe: Recipe, plan: SplitPlan, keep: Keep | None = None) -> Self:
        dataset = repair(dataset)
        given = plan.kind == "auto" and dataset.records["split"].notna().any()
        twins = [rows for _, rows in duplicates(dataset)]
        links = {SIGNAL: _linked(len(dataset), twins), ORIGIN: _linked(len(dataset), twins + _pieces(dataset.records))}
        dataset = replace(dataset, records=dataset.records.assign(**links))
        if plan.kind == "auto" and not given and _can_cut(dataset, recipe):
            dataset = cut_lone_recordings(dataset, recipe.window or SHORTEST_BLOCK)
        training = (dataset.records["split"] == "train") & given
        layout = Layout.of(dataset.take(training) if training.any() else dataset, recipe.window, recipe.align)
        samples = Samples.of(dataset, layout, keep)
        usable = np.any([samples.present(name) for name in layout.sources], axis=0)
        labelled = samples.take(usable & pd.notna(samples.column("label")))
        require_classes(sorted(labelled.records["label"].unique()))
        split = outer_split(labelled.records, plan, recipe.seed)
        notes = [*dataset.notes, *_leaks(dataset.records, split), *_unlearnable(dataset.records, split)]
        if unusable := len(dataset) - len(np.unique(samples.record[usable])):
            notes.append(f"Records with no usable source get no prediction and are not scored: {unusable}.")
        return cls(samples, labelled, split, notes)


def require_classes(classes: list[str]) -> None:
    if len(classes) < 2:
        found = f'only one class, "{classes[0]}"' if classes else "no labels"
        raise InputError(f"the data has {found}. Label at least two classes, or use task=novelty to learn from one.")


def _can_cut(dataset: Dataset, recipe: Recipe) -> bool:
    """Whole records can be cut in time only if they are steady, and if the blocks would set the common length."""
    lone = dataset.records["label"].value_counts() == 1
    if recipe.window or not lone.any():
        return bool(lone.any())
    steady = not any(timing.impact for timing in Layout.of(dataset).sources.values())
    return steady and 4 * lone.sum() >= len(dataset)


def _pieces(records: pd.DataFrame) -> list[Array]:
    """The records of each recording, which stay together where every class has another recording."""
    if "file" not in records or not records.groupby("label")["file"].nunique().min() > 1:
        return []
    return [rows for rows in records.groupby("file").indices.values() if len(rows) > 1]


def _linked(count: int, sets: list[Array]) -> Array:
    """A number for each record, equal for those that the sets of rows connect."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    pairs = np.array([(rows[0], row) for rows in sets for row in rows], dtype=int).reshape(-1, 2)
    return connected_components(coo_array((np.ones(len(pairs)), pairs.T), shape=(count, count)), directed=False)[1]


def _leaks(records: pd.DataFrame, split: Split) -> list[str]:
    def straddling(column: str) -> pd.DataFrame:
        both = [
            np.intersect1d(records[column][f.train].dropna(), records[column][f.test].dropna()) for f in split.folds
        ]
        return records[records[column].isin(np.concatenate(both))]

    notes = []
    if split.kind != "time" and len(shared := straddling(SIGNAL)):
        notes.append(
            f"The same signal lies on both sides of the split, flattering the scores: records {_some(shared['id'])}."
        )
    if split.kind in ("given", "records") and records["group"].nunique() > 1 and len(shared := straddling("group")):
        notes.append(f"Groups lie on both sides of the split, which flatters the scores: {_some(shared['group'])}.")
    if split.kind != "time" and "file" in records and records["x"].isna().all() and len(shared := straddling("file")):
        notes.append(f"Parts of the same recording lie on both sides, which is optimistic: {_some(shared['file'])}.")
    return notes


def _unlearnable(records: pd.DataFrame, split: Split) -> list[str]:
    labels = records["label"]
    unseen = sorted({label for fold in split.folds for label in set(labels[fold.test]) - set(labels[fold.train])})
    note = f"Some folds test a class that their training part lacks, and so cannot find it: {_some(pd.Series(unseen))}."
    return [note] if unseen else []


def _some(names: pd.Series) -> str:
    distinct = list(names.unique())
    return ", ".join(distinct[:12]) + (f" and {len(distinct) - 12} more" if len(distinct) > 12 else "")
