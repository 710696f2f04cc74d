"""The deck map, and the repair quantity with its range."""

import numpy as np
import pandas as pd

from spanfuse.data import Array
from spanfuse.data.grid import cell_area
from spanfuse.evaluation.result import ANSWER
from spanfuse.metrics import damage, pooled
from spanfuse.pipeline.holdout import surfaces
from spanfuse.pipeline.model import Outputs

RANGE = 0.9  # the share of held-out errors that the range covers


def damage_map(records: pd.DataFrame, record: Array, outputs: Outputs, baseline: int) -> pd.DataFrame:
    """A row per positioned record, indexed as `records`; one that is not among the samples' `record` is blank."""
    methods = {ANSWER: outputs.answer} | outputs.methods
    chances = {name: damage(pooled(found, record), baseline) for name, found in methods.items()}
    return map_frame(records).join(pd.DataFrame(chances, index=np.unique(record)))


def map_frame(records: pd.DataFrame) -> pd.DataFrame:
    """The positioned records, with the name of the map that each lies on."""
    placed = records.dropna(subset=["x", "y"])
    number = pd.Series(surfaces(placed), placed.index)
    ambiguous = number.groupby(placed["surface"]).transform("nunique") > 1
    name = placed["surface"].mask(ambiguous, placed["group"].fillna("") + " " + placed["surface"]).str.strip()
    return placed[["x", "y", "label"]].assign(map=name.replace("", "deck"), held_out=False)[
        ["map", "x", "y", "label", "held_out"]
    ]


def area_errors(points: pd.DataFrame, fold: Array, baseline: str) -> pd.DataFrame:
    """For each held-out piece of a map: its fold, and how far off its damaged share was."""
    error = (points[ANSWER] - (points["label"] != baseline)).where(points["held_out"])
    pieces = error.groupby([points["map"], pd.Series(fold, points.index, name="fold")]).mean().dropna()
    return pieces.abs().rename("error").reset_index()


def error_range(errors: pd.Series) -> float:
    return float(np.quantile(errors, RANGE, method="higher")) if len(errors) else np.nan


def areas(points: pd.DataFrame, records: pd.DataFrame, baseline: str, margins: dict[str, float]) -> pd.DataFrame:
    """The damaged area is the sum of the probabilities: a count above a threshold loses widespread, faint damage."""
    rows = []
    for name, own in points.groupby("map", sort=False):
        own = (
            own.groupby(["x", "y"], as_index=False)
            .agg({ANSWER: "mean", "label": "first"})
            .set_axis(own.index[~own.duplicated(["x", "y"])])
        )
        known = own[own[ANSWER].notna()]
        labelled = known[known["label"].notna()]
        cell, share = cell_area(own[["x", "y"]].to_numpy()), known[ANSWER].mean()
        shares = np.clip([share, share - margins[name], share + margins[name]], 0, 1)
        rows.append(
            {"map": name}
            | records.loc[own.index[0]].reindex(["surface", "group", "time"]).to_dict()
            | {"points": len(own), "cell_area": cell, "surveyed_area": cell * len(known)}
            | {"blank_area": cell * (len(own) - len(known))}
            | dict(zip(("damaged_area", "area_low", "area_high"), cell * len(known) * shares, strict=True))
            | dict(zip(("damaged_percent", "percent_low", "percent_high"), 100 * shares, strict=True))
            | {"true_percent": 100 * (labelled["label"] != baseline).mean()}
            | {"estimated_percent": 100 * labelled[ANSWER].mean()}
        )
    return pd.DataFrame(rows)
