"""Folds for learning from one class: consecutive blocks, since neighbours in time or place are alike."""

import numpy as np
import pandas as pd

from spanfuse.data.dataset import Array

FEWEST_LEFT = 3  # samples to learn from while a block is held out


def blocks(table: pd.DataFrame, healthy: Array, count: int) -> tuple[str, Array]:
    """What is kept whole, and each sample's block. `table` has each sample's record, and is indexed by its row.

    Groups are kept whole if that leaves enough to learn from; else days, else records. Every block has healthy samples.
    """
    keys = [name for name in ("time", "x", "y") if name in table]
    order = table[keys].reset_index(drop=True).sort_values(keys, kind="stable").index.to_numpy()
    record = pd.Series(-1 - table.index.to_numpy(), table.index)
    kinds = {"group": table["group"], "day": days(table), "record": record, "window": pd.Series(range(len(table)))}
    for kind, key in kinds.items():
        if key.nunique() < 2 and kind != "window":
            continue
        unit = pd.factorize(np.where(key.isna(), record, pd.factorize(key)[0])[order])[0]
        passed = np.cumsum(np.bincount(unit, healthy[order]) > 0)
        block = (np.maximum(passed - 1, 0) * min(count, passed[-1]) // passed[-1])[unit][np.argsort(order)]
        if healthy.sum() - np.bincount(block, healthy).max() >= max(FEWEST_LEFT, healthy.sum() / 4):
            break
    return kind, block


def days(records: pd.DataFrame) -> pd.Series:
    """Each record's calendar day; missing where `time` is absent or a plain number."""
    dated = "time" in records and records["time"].dtype.kind == "M"
    return records["time"].dt.normalize() if dated else pd.Series(np.nan, records.index)


def occasions(records: pd.DataFrame) -> tuple[str, Array]:
    """What counts as a fresh look at the structure (a group, else a day, surface or record), and each row's."""
    spread_out = records[["x", "y"]].nunique().max() > 1
    surface = records["surface"].where(records["x"].notna() & spread_out)
    for kind, key in {"group": records["group"], "day": days(records), "surface": surface}.items():
        if key.notna().mean() > 0.5:
            return kind, pd.factorize(key, use_na_sentinel=False)[0]
    return "record", pd.factorize(records.index)[0]
