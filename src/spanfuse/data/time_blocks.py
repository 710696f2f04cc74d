"""Where a class has only one recording, blocks of its time stand in for other recordings."""

from dataclasses import replace

import numpy as np
import pandas as pd

from spanfuse.data.dataset import Array, Dataset

BLOCK = "_block"  # a column that numbers the blocks of time cut from one recording
TIME_BLOCKS = 4
GAP = 0.1  # of a block of time, left out before the next block


def block_numbers(records: pd.DataFrame) -> Array:
    """Each record's block of time; NaN where its class has other recordings.

    Records that the user cut from a class's only `file` are put into blocks in order of their `start`.
    """
    table = records.reindex(columns=["label", "group", "x", "file", "start", BLOCK])
    if "file" not in records:
        return table[BLOCK].to_numpy(dtype=float)
    by_class = table.sort_values("start", kind="stable").groupby("label")
    size, distinct = by_class["label"].transform("size"), by_class[["file", "group"]].transform("nunique")
    pieces = (size > 1) & (distinct["file"] == 1) & (distinct["group"] <= 1) & table["x"].isna()
    numbers = by_class.cumcount() * size.clip(upper=TIME_BLOCKS) // size
    return table[BLOCK].fillna(numbers.where(pieces)).to_numpy(dtype=float)


def clear_of(train: pd.DataFrame, test: pd.DataFrame) -> Array:
    """Which training pieces keep a gap from the test pieces of their recording. A class never loses all of them."""
    if not {"file", "start", "stop"} <= set(train):
        return np.ones(len(train), dtype=bool)
    held = test.groupby(["file", "label"]).agg(first=("start", "min"), last=("stop", "max"))
    own = train[["file", "label", "start", "stop"]].join(held, on=["file", "label"])
    gap = GAP * (own["last"] - own["first"])
    near = (own["stop"] > own["first"] - gap) & (own["start"] < own["last"] + gap)
    return (~near | near.groupby(own["label"]).transform("all")).to_numpy()


def cut_lone_recordings(dataset: Dataset, shortest: int) -> Dataset:
    """Cut each class's only recording into blocks of time with gaps, each of at least `shortest` samples.

    The blocks keep their recording's id, and the column BLOCK numbers them.
    """
    records = dataset.records
    lone = records["label"].map(records["label"].value_counts()).eq(1).to_numpy() & ~dataset.positioned
    waveforms = [source for source in dataset.sources.values() if not source.scalar and source.grid is None]
    if not lone.any() or not waveforms:
        return dataset
    lengths = np.min([np.where(source.present, source.lengths, np.inf) for source in waveforms], axis=0)
    blocks = np.where(lone, np.clip(lengths * (1 - GAP) // shortest, 1, TIME_BLOCKS), 1).astype(int)
    if blocks.max() == 1:
        return dataset
    rows = np.repeat(np.arange(len(dataset)), blocks)
    place = np.arange(len(rows)) - np.repeat(np.cumsum(blocks) - blocks, blocks)
    repeated = dataset.take(rows)

    def piece(reading: Array, number: int, count: int) -> Array:
        size = len(reading) / count
        return reading if count == 1 else reading[int(number * size) :][: int(size * (1 - GAP))]

    sources = {
        name: source
        if source.scalar or source.grid is not None
        else replace(source, readings=list(map(piece, source.readings, place, blocks[rows])))
        for name, source in repeated.sources.items()
    }
    block = np.where(blocks[rows] > 1, place, np.nan)
    return replace(repeated, records=repeated.records.assign(**{BLOCK: block}), sources=sources)
