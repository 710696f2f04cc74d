"""What a run found, as plain tables that the report draws and tracking logs."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from spanfuse.data import Dataset

ANSWER = "selected in training"  # the whole procedure: in each fold, whichever method its training part chose
BEST_SINGLE = "best single source"
ORACLE = "oracle: any source right"


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """`tables` holds those of the following that apply, each with these columns.

    folds: fold, method, selected, and the scores of results.csv
    confusion: true, predicted, count (the answer's; pairs that occur)
    class_recall: method, level, label, recall, samples
    defect_recall: method, defect_type, recall, samples (found as any damage; for the baseline, left alone)
    curves: method, threshold, false_positive_rate, recall, precision (damage against the baseline)
    reliability: confidence, observed, samples (of damage for two classes with a baseline, else of the first choice)
    coverage: unit (window or record), nominal, reached, set_size
    conflict: id, conflict, correct (Dempster-Shafer's, per sample)
    map: map, x, y, label, held_out, then the probability of damage by method, the answer first (NaN is blank),
        and training, if some points were never held out
    areas: map, surface, group, time, points, cell_area, surveyed_area, blank_area, training_area, damaged_area,
        area_low, area_high, damaged_percent, percent_low, percent_high, and over labelled points true_percent and
        estimated_percent
    robustness: fault (noise, lag or dead), amount, method, level, balanced_accuracy
    sensors: count, chosen, sources, average (balanced accuracy of the subset chosen in training, and of any subset)
    contribution: source, contribution (Shapley value in balanced accuracy)
    bands: source, low_hz, high_hz, share (of the separation between classes; cycles per sample with no rate)
    training: method, step, train_loss, train_accuracy, and validation_loss, validation_accuracy
    trials: number, state, loss, reason, and each setting;  importance: setting, importance
    splits: split, method, and the scores (the paper's random split beside the honest one)
    timeline: id, time, score, threshold, prediction, label, evidence, alarm
    change: x, y, first, last, change, surface (the map's value in a surface's first and last surveys)
    history: surface, map, time, some columns of areas, and the trend line as fitted, fitted_low, fitted_high
    trend: surface, surveys, per, partial (only their common ground is compared), and from three surveys on
        growth_percent, growth_low, growth_high, growth_area
    kalman: time_s, true, observed, filtered, seconds
    """

    dataset: Dataset
    model: Any
    headline: str  # the answer, in a sentence or two
    metrics: dict[str, Any]  # the headline's figures, with no timings
    predictions: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    notes: list[str]  # how the run was done, and what limits it
    findings: list[str]  # what looks wrong in the data

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.headline!r})"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    results: pd.DataFrame  # a row per method, best first by `metrics["metric"]`; reference rows come last
    explanation: list[str]  # what was chosen, and what carried the decision
    best_settings: dict[str, Any]  # from a search


@dataclass(frozen=True, eq=False, repr=False)
class Assessment(Result):
    """A saved model applied to new data."""

    windows: pd.DataFrame
