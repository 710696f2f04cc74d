"""Change over time: a sustained alarm for a structure, and growth for a deck that was surveyed again."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from spanfuse.data import Array, Dataset
from spanfuse.data.blocks import days
from spanfuse.data.grid import moment, spacing, survey_dates
from spanfuse.evaluation.areas import positions, share
from spanfuse.evaluation.result import ANSWER, Assessment, Result

# Page's cumulative sum, in standard deviations: healthy, independent steps raise an alarm once in thousands.
ALLOWANCE, ALARM = 1.0, 3.0
STRONGEST = 2.5  # so that an alarm takes at least three steps
FEWEST_STEPS = FEWEST_SURVEYS = 3
YEAR = pd.Timedelta(days=365.25)
WITHIN_CELL = 0.75  # of its width: just beyond its corners
SAME_GROUND = 0.98  # surveys that share this much of their area are compared whole
MOST_NAMED = 3  # surfaces in the headline

AnyResult = TypeVar("AnyResult", bound=Result)


def with_surveys(dataset: Dataset) -> Dataset:
    """Where the same positions recur on other dates and nothing names the surveys, each date is one."""
    records = dataset.records
    if records["group"].notna().any() or not dataset.mapped or (dates := survey_dates(records)).eq("").all():
        return dataset
    named = {"group": dates.mask(dates == ""), "surface": records["surface"].replace("", "deck")}
    return replace(dataset, records=records.assign(**named))


def over_time(result: AnyResult) -> AnyResult:
    """Adds the tables timeline, or change, history and trend, where the records have a time."""
    records = result.dataset.records
    if "time" not in records or records["time"].nunique() < 2:
        return result
    if records["time"].dtype.kind not in "Mfiu":
        return replace(result, notes=[*result.notes, "The time column is text, so no change over time is drawn."])
    tables, metrics, sentences = (
        _growth(result) if "areas" in result.tables and result.dataset.mapped else _timeline(result)
    )
    headline = " ".join([result.headline, *sentences])
    return replace(result, tables=result.tables | tables, metrics=result.metrics | metrics, headline=headline)


Added = tuple[dict[str, pd.DataFrame], dict[str, Any], list[str]]  # tables, metrics and sentences


def _timeline(result: Result) -> Added:
    from scipy.special import ndtri

    table, model = result.predictions, result.model
    if result.metrics.get("task") == "novelty":
        table = table.assign(threshold=model.threshold, deviation=-ndtri(table["p_value"]))
    elif isinstance(result, Assessment) and model.baseline is not None:
        damage = (1 - table[f"p_{model.classes[model.baseline]}"]).clip(0, 1)
        table = table.assign(score=damage, threshold=0.5, deviation=ndtri(damage) + ALLOWANCE)
    table = table.reindex(columns=["id", "time", "score", "threshold", "deviation", "prediction", "label"])
    table = table.dropna(subset=["time", "score"]).sort_values("time", kind="stable", ignore_index=True)
    daily = days(table).nunique() >= FEWEST_STEPS
    step = days(table) if daily else table["time"]
    steps = table.pop("deviation").clip(-STRONGEST, STRONGEST).groupby(step).mean()
    if len(steps) < 2:
        return {}, {}, []
    evidence = pd.Series(_accumulated(steps.to_numpy()), steps.index)
    table = table.assign(evidence=step.map(evidence), alarm=step.map(evidence > ALARM))
    metrics: dict[str, Any] = {"alarm": bool(table["alarm"].any())}
    if len(steps) < FEWEST_STEPS:
        return {"timeline": table}, metrics, []
    if not metrics["alarm"]:
        return {"timeline": table}, metrics, [f"No sustained change over {len(steps)} {'days' if daily else 'times'}."]
    raised = (evidence > ALARM).argmax()
    began = np.flatnonzero(np.r_[0, evidence.iloc[:raised]] == 0)[-1]
    metrics |= {"alarm_time": moment(evidence.index[raised]), "change_time": moment(evidence.index[began])}
    state = "and is still on" if (evidence.iloc[raised:] > ALARM).all() else "but has not stayed on"
    sentence = f"A sustained change began about {metrics['change_time']}: the alarm came at {metrics['alarm_time']}"
    return {"timeline": table}, metrics, [f"{sentence}, {state}."]


def _accumulated(deviations: Array) -> list[float]:
    """It is capped, so that the alarm clears soon after the structure does."""
    sums = [0.0]
    for deviation in deviations:
        sums.append(min(max(sums[-1] + deviation - ALLOWANCE, 0), 2 * ALARM))
    return sums[1:]


def _growth(result: Result) -> Added:
    areas = result.tables["areas"].dropna(subset=["time", "damaged_percent"]).sort_values("time", kind="stable")
    repeated = {str(surface): own for surface, own in areas.groupby("surface") if own["time"].nunique() > 1}
    if not repeated:
        hint = "If these maps are surveys of one deck, give them one name in the surface column to see the change."
        return {}, {}, [hint] * (areas["time"].nunique() > 1)
    repeated = {name: _on_common_ground(result.tables["map"], own) for name, own in repeated.items()}
    repeated = {name: own for name, own in repeated.items() if own["damaged_percent"].notna().all()}
    if not repeated:
        return {}, {}, ["The surveys have no ground in common, so no change is drawn."]
    changes = [_change(result.tables["map"], own).assign(surface=name) for name, own in repeated.items()]
    histories, trends = zip(*(_trend(own.assign(surface=name)) for name, own in repeated.items()), strict=True)
    tables = {"change": pd.concat(changes), "history": pd.concat(histories), "trend": pd.DataFrame(trends)}
    noun = "changed" if result.metrics.get("task") == "novelty" else "damaged"
    sentences = [_growth_sentence(own, trend, noun) for own, trend in zip(histories[:MOST_NAMED], trends, strict=False)]
    return {name: table.reset_index(drop=True) for name, table in tables.items()}, {}, sentences


def _on_common_ground(points: pd.DataFrame, surveys: pd.DataFrame) -> pd.DataFrame:
    """A survey that skips the bad span would pass for a repair, so only ground that all of them read is compared."""
    from scipy.spatial import KDTree

    maps = [positions(points[points["map"] == name]).dropna(subset=ANSWER) for name in surveys["map"]]
    common = [own[["x", "y", ANSWER, "cell"]] for own in maps]
    for other in maps:
        tree, reach = KDTree(other[["x", "y"]]), WITHIN_CELL * np.sqrt(other["cell"].to_numpy())
        found = [tree.query(own[["x", "y"]]) for own in common]
        common = [own[far <= reach[nearest]] for own, (far, nearest) in zip(common, found, strict=True)]
    area = np.array([own["cell"].sum() for own in common])
    if (area >= SAME_GROUND * surveys["surveyed_area"]).all():
        return surveys.assign(partial=False)
    percent = 100 * np.array([share(own[ANSWER], own["cell"]) for own in common])
    shift = percent - surveys["damaged_percent"]
    moved = {name: (surveys[name] + shift).clip(0, 100) for name in ("damaged_percent", "percent_low", "percent_high")}
    return surveys.assign(
        **moved, surveyed_area=area, damaged_area=area * percent / 100, true_percent=np.nan, partial=True
    )


def _change(points: pd.DataFrame, surveys: pd.DataFrame) -> pd.DataFrame:
    """The last survey's points, each with the first survey's reading within half a grid step."""
    from scipy.spatial import KDTree

    first, last = (
        points[points["map"] == name].groupby(["x", "y"], as_index=False)[[ANSWER]].mean()
        for name in surveys["map"].iloc[[0, -1]]
    )
    xy = first[["x", "y"]].to_numpy()
    nearest = KDTree(xy).query(last[["x", "y"]], distance_upper_bound=spacing(xy) / 2 + 1e-9)[1]
    before = np.append(first[ANSWER], np.nan)[nearest]
    return last[["x", "y"]].assign(first=before, last=last[ANSWER], change=last[ANSWER] - before)


def _trend(surveys: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Any]]:
    """A least-squares line through the damaged shares, which unlike areas do not depend on how much was surveyed."""
    from scipy.special import stdtrit

    elapsed, dated = surveys["time"] - surveys["time"].min(), surveys["time"].dtype.kind == "M"
    t, percent = (elapsed / YEAR if dated else elapsed).to_numpy(float), surveys["damaged_percent"].to_numpy()
    trend = {"surface": surveys["surface"].iloc[0], "surveys": len(t), "per": "year" if dated else "unit of time"}
    trend["partial"] = surveys["partial"].any()
    kept = ["surface", "map", "time", "damaged_area", "damaged_percent", "percent_low", "percent_high", "true_percent"]
    if len(set(t)) < FEWEST_SURVEYS:
        return surveys[kept].assign(fitted=np.nan, fitted_low=np.nan, fitted_high=np.nan), trend
    t = t - t.mean()
    slope = t @ percent / (t @ t)
    fitted = percent.mean() + slope * t
    error = stdtrit(len(t) - 2, 0.975) * np.sqrt(np.sum((percent - fitted) ** 2) / (len(t) - 2))
    band, margin = error * np.sqrt(1 / len(t) + t**2 / (t @ t)), error / np.sqrt(t @ t)
    trend |= {"growth_percent": slope, "growth_low": slope - margin, "growth_high": slope + margin}
    trend["growth_area"] = slope / 100 * surveys["surveyed_area"].max()
    return surveys[kept].assign(fitted=fitted, fitted_low=fitted - band, fitted_high=fitted + band), trend


def _growth_sentence(history: pd.DataFrame, trend: dict[str, Any], noun: str) -> str:
    first, last = history["damaged_percent"].iloc[[0, -1]]
    start = (
        f"Over {trend['surveys']} surveys of {trend['surface']}, the {noun} share went from {first:.1f}% to {last:.1f}%"
    )
    start += " on the ground that all of them cover" if trend["partial"] else ""
    if "growth_percent" not in trend:
        return f"{start}; a trend takes {FEWEST_SURVEYS}."
    slope, low, high = (trend[name] for name in ("growth_percent", "growth_low", "growth_high"))
    verdict = "a clear growth" if low > 0 else "a clear fall" if high < 0 else "no clear trend"
    return f"{start}: {slope:+.1f} points a {trend['per']} (95 % interval {low:+.1f} to {high:+.1f}), {verdict}."
