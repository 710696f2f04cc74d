"""Folds that keep related records on one side."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from spanfuse.data.dataset import Array
from spanfuse.data.grid import parts
from spanfuse.data.time_blocks import TIME_BLOCKS, block_numbers, clear_of
from spanfuse.errors import InputError

Kind = Literal["auto", "groups", "spatial", "records", "random"]
ORIGIN = "_origin"  # a column that is equal for records which share a signal or a recording


@dataclass(frozen=True)
class SplitPlan:
    kind: Kind = "auto"
    folds: int = 5
    test_share: float = 0.3  # of a random split


@dataclass(frozen=True, eq=False)
class Fold:
    train: Array  # rows of the data set's records
    test: Array


@dataclass(frozen=True)
class Split:
    kind: str
    folds: list[Fold]
    description: str  # completes "scored ..."


def outer_split(records: pd.DataFrame, plan: SplitPlan, seed: int) -> Split:
    """Split labelled records to score a method."""
    rows = records.index.to_numpy()
    if plan.kind == "random":
        place = _deal(np.arange(len(records)), records["label"].to_numpy(), len(records), seed)
        test = np.floor((place + 1) * plan.test_share) > np.floor(place * plan.test_share)
        if not test.any():
            raise InputError(f"{len(records)} labelled records are too few for a random split. Add records.")
        shares = f"{1 - plan.test_share:.0%} / {plan.test_share:.0%}"
        return Split("random", [Fold(rows[~test], rows[test])], f"on a random {shares} split, which is optimistic")
    if plan.kind == "auto" and records["split"].notna().any():
        fold = Fold(rows[records["split"] == "train"], rows[records["split"] == "test"])
        if not len(fold.train) or not len(fold.test):
            raise InputError("the split column needs labelled records marked train and others marked test.")
        return Split("given", [fold], f"on the {len(fold.test)} records marked test")
    if plan.kind == "groups" and records["group"].nunique() < 2:
        raise InputError("split=groups needs labelled records in at least two groups. Add a group column.")
    if plan.kind == "spatial" and not _mostly_positioned(records):
        raise InputError("split=spatial needs the records' positions. Add the columns x and y.")
    split = _cross(records, plan.kind, plan.folds, seed)
    if _learnable_share(records, split.folds) == 0:
        unit = {"groups": "group", "spatial": "part of the surface"}.get(split.kind, "record")
        fix = {
            "groups": "Record each class in two groups, or accept an optimistic score with split=records.",
            "spatial": "Label another surface, or accept an optimistic score with split=random.",
        }.get(split.kind, "Add records, or cut long recordings with data.window.")
        raise InputError(f"no honest split exists: no two classes can be learnt without the {unit} they lie in. {fix}")
    return split


def inner_folds(records: pd.DataFrame, count: int, seed: int) -> list[Fold]:
    """Split a training part to calibrate and select. There are none where most classes could not be held out."""
    folds = _cross(records, "auto", count, seed).folds
    if _learnable_share(records, folds) <= 0.5:
        return []
    folds = [fold for fold in folds if _learnable_share(records, [fold])]
    labels = records["label"]
    scored = {label for fold in folds for label in set(labels[fold.test]) & set(labels[fold.train])}
    return folds if len(scored) > 1 else []


def _cross(records: pd.DataFrame, kind: Kind, count: int, seed: int) -> Split:
    labels, grouped = records["label"].to_numpy(), records["group"].nunique() > 1
    if kind == "auto" and np.isfinite(blocks := block_numbers(records)).any():
        return _by_time(records, blocks, grouped, seed)
    if kind == "groups" or (kind == "auto" and grouped):
        units = _units(records, by_group=True)
        groups = units.max() + 1
        if groups <= count + 1:
            return Split("groups", _folds(records, units), f"with each of {groups} groups held out in turn")
        folds = _folds(records, _deal(units, labels, count, seed))
        return Split("groups", folds, f"in {count} folds that keep each of {groups} groups whole")
    if kind == "spatial" or (kind == "auto" and _mostly_positioned(records)):
        folds = _folds(records, _quadrants(records))
        return Split("spatial", folds, "with each quarter of the surface held out in turn")
    folds = _folds(records, _deal(_units(records, by_group=False), labels, count, seed))
    return Split("records", folds, f"in {len(folds)} folds that keep each record whole")


def _by_time(records: pd.DataFrame, blocks: Array, grouped: bool, seed: int) -> Split:
    whole, number = np.isnan(blocks), blocks.copy()
    number[whole] = _deal(_units(records[whole], grouped), records["label"].to_numpy()[whole], TIME_BLOCKS, seed)
    folds = [
        Fold(fold.train[clear_of(records.loc[fold.train], records.loc[fold.test])], fold.test)
        for fold in _folds(records, number)
    ]
    return Split("time", folds, "on blocks of time from the same recording as in training, which is optimistic")


def _folds(records: pd.DataFrame, number: Array) -> list[Fold]:
    rows = records.index.to_numpy()
    return [Fold(rows[number != held], rows[number == held]) for held in np.unique(number)]


def _mostly_positioned(records: pd.DataFrame) -> bool:
    return bool(records[["x", "y"]].notna().all(axis=1).mean() > 0.5)


def _units(records: pd.DataFrame, by_group: bool) -> Array:
    """Number the sets of records that stay together: groups, else records with the same ORIGIN."""
    own = records[ORIGIN] if ORIGIN in records else records.index.to_series()
    keys = "record " + own.astype("str")
    return pd.factorize(("group " + records["group"]).fillna(keys) if by_group else keys, sort=True)[0]


def _deal(units: Array, labels: Array, count: int, seed: int) -> Array:
    """Deal units to folds like cards, rarest class first, so that every class spreads over the folds."""
    if not len(units):
        return units
    codes = pd.factorize(labels, sort=True)[0]
    rarity = np.argsort(np.argsort(np.bincount(codes), kind="stable"))[codes]
    rarest = pd.Series(rarity).groupby(units).min().to_numpy()
    order = np.lexsort((np.random.default_rng(seed).random(len(rarest)), rarest))
    return (np.argsort(order) % count)[units]


def _quadrants(records: pd.DataFrame) -> Array:
    xy = records[["x", "y"]].to_numpy()
    number = np.arange(len(records)) % 4
    for _, rows in parts(records["surface"].to_numpy(), np.isfinite(xy).all(axis=1)):
        x, y = xy[rows].T
        if len(set(x)) > 1 and len(set(y)) > 1:
            number[rows] = 2 * _upper_half(x) + _upper_half(y)
        else:
            number[rows] = np.searchsorted(np.quantile(x + y, [0.25, 0.5, 0.75]), x + y)
    return number


def _upper_half(values: Array) -> Array:
    middle = np.median(values)
    return values > middle if middle < values.max() else values == middle


def _learnable_share(records: pd.DataFrame, folds: list[Fold]) -> float:
    """The share of held-out records whose class, and another, occur in their training part."""
    labels = records["label"]
    known = [set(labels[fold.train].unique()) for fold in folds]
    counts = [labels[fold.test].isin(seen).sum() * (len(seen) > 1) for fold, seen in zip(folds, known, strict=True)]
    return float(sum(counts) / sum(len(fold.test) for fold in folds))
