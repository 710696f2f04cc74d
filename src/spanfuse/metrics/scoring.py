"""Scores of probabilities (samples, classes) against class indices (samples,)."""

import numpy as np

from spanfuse.data import Array

SMALLEST = 1e-12


def confusion(y: Array, predicted: Array, classes: int) -> Array:
    """Counts by (true, predicted) class."""
    return np.bincount(y * classes + predicted, minlength=classes**2).reshape(classes, classes)


def class_rates(counts: Array) -> dict[str, Array]:
    """Rates by class from a confusion matrix; NaN for a class that never occurs."""
    hits, true, called = np.diag(counts), counts.sum(axis=1), counts.sum(axis=0)
    occurs = np.where(true > 0, 1, np.nan)
    return {
        "precision": occurs * hits / np.maximum(called, 1),
        "recall": occurs * hits / np.maximum(true, 1),
        "specificity": 1 - (called - hits) / np.maximum(counts.sum() - true, 1),
        "f1": occurs * 2 * hits / np.maximum(true + called, 1),
    }


def auc(positive: Array, score: Array) -> float:
    """The chance that a positive sample outscores a negative one; NaN without both."""
    if positive.all() or not positive.any():
        return np.nan
    others, own = np.sort(score[~positive]), score[positive]
    beaten = np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")
    return float(beaten.mean() / 2 / len(others))


def log_losses(y: Array, probabilities: Array) -> Array:
    return -np.log(np.maximum(probabilities[np.arange(len(y)), y], SMALLEST), dtype=float)


def pooled(probabilities: Array, record: Array) -> Array:
    """The geometric mean over each record's windows, in order of record; NaN where no window has a value."""
    order = np.argsort(record, kind="stable")
    starts = np.unique(record[order], return_index=True)[1]
    logs = np.log(np.maximum(probabilities[order], SMALLEST), dtype=float)
    counts = np.add.reduceat(~np.isnan(logs[:, :1]), starts, dtype=float)
    means = np.exp(np.add.reduceat(np.nan_to_num(logs), starts) / np.where(counts > 0, counts, np.nan))
    return means / means.sum(axis=1, keepdims=True)


def damage(probabilities: Array, baseline: int) -> Array:
    """1 - p(baseline), summed from the other classes so that tiny values keep their order."""
    return np.delete(probabilities, baseline, axis=1).sum(axis=1, dtype=float)


def reliability(right: Array, confidence: Array, bins: int = 10) -> dict[str, Array]:
    """Stated confidence against observed frequency, in equal bins that hold samples."""
    place = np.minimum((confidence * bins).astype(int), bins - 1)
    counts = np.bincount(place)
    sums = {"confidence": np.bincount(place, confidence), "observed": np.bincount(place, right)}
    return {name: total[counts > 0] / counts[counts > 0] for name, total in sums.items()} | {
        "samples": counts[counts > 0]
    }


def stated_and_true(y: Array, probabilities: Array, baseline: int | None) -> tuple[Array, Array]:
    """What calibration is judged on: damage for two classes with a baseline, else the first choice."""
    if baseline is not None and probabilities.shape[1] == 2:
        return y != baseline, damage(probabilities, baseline)
    return probabilities.argmax(axis=1) == y, probabilities.max(axis=1)


def curves(positive: Array, score: Array, points: int = 200) -> dict[str, Array]:
    """The ROC and precision-recall curves, thinned to at most `points` thresholds."""
    thresholds = np.unique(np.quantile(score, np.linspace(0, 1, points), method="lower"))[::-1]
    hits, alarms = (
        len(side) - np.searchsorted(np.sort(side), thresholds) for side in (score[positive], score[~positive])
    )
    return {
        "threshold": np.r_[1.0, thresholds],
        "false_positive_rate": np.r_[0, alarms / alarms[-1]],
        "recall": np.r_[0, hits / hits[-1]],
        "precision": np.r_[hits[0] / (hits[0] + alarms[0]), hits / (hits + alarms)],
    }


def scores(y: Array, probabilities: Array, baseline: int | None = None) -> dict[str, float]:
    """Precision, recall and F1 are the damaged class's for two classes with a baseline, else macro averages."""
    classes = probabilities.shape[1]
    predicted = probabilities.argmax(axis=1)
    rates = class_rates(confusion(y, predicted, classes))
    present = np.unique(y)
    judged = [1 - baseline] if classes == 2 and baseline is not None else present
    bins = reliability(*stated_and_true(y, probabilities, baseline))
    damage_auc = np.nan if baseline is None else auc(y != baseline, damage(probabilities, baseline))
    return {
        "accuracy": float(np.mean(predicted == y)),
        "balanced_accuracy": float(rates["recall"][present].mean()),
        **{name: float(rates[name][judged].mean()) for name in ("precision", "recall", "f1")},
        "roc_auc": float(np.mean([auc(y == index, probabilities[:, index]) for index in judged])),
        "damage_auc": damage_auc,
        "log_loss": float(log_losses(y, probabilities).mean()),
        "calibration_error": float(np.average(np.abs(bins["observed"] - bins["confidence"]), weights=bins["samples"])),
    }
