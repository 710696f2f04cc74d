"""Each method's accuracy when the test signals are spoilt: by noise, by lag between sensors, or by dead sensors."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from spanfuse.data import Array
from spanfuse.data.samples import Samples
from spanfuse.evaluation.diagnostics import level_of
from spanfuse.evaluation.held_out import Trial
from spanfuse.metrics import class_rates, confusion
from spanfuse.pipeline.execution import Execution

NOISE = (0.1, 0.3, 1.0)  # of each window's RMS
LAG = (1, 3, 10)  # samples, at most
DEAD = (0.15, 0.3, 0.6)  # shares of the sensors


def robustness(trial: Trial, seed: int, execution: Execution) -> pd.DataFrame | None:
    """Noise and lag are drawn anew for each sensor of each record; so is the choice of dead sensors."""
    test = trial.folds[0].test
    sensors = [name for name in test.layout.synchronous if not test.on_own_grid(name)]
    if not sensors:
        return None
    faults: list[tuple[str, float]] = [("noise", amount) for amount in NOISE]
    if len(sensors) > 1:
        faults += [("lag", amount) for amount in LAG]
        faults += [("dead", count) for count in sorted({max(1, round(share * len(sensors))) for share in DEAD})]
    rows = [row for fault in dict(faults) for row in _rows(trial, fault, 0)]
    for number, (fault, amount) in enumerate(faults):
        random = np.random.default_rng(seed)
        spoilt = [
            replace(fold, outputs=fold.fit.model.outputs(_spoil(fold.test, sensors, fault, amount, random)))
            for fold in trial.folds
        ]
        rows += _rows(replace(trial, folds=spoilt), fault, amount)
        execution.report((number + 1) / len(faults))
    return pd.DataFrame(rows).sort_values(["fault", "amount"], kind="stable", ignore_index=True)


def _rows(trial: Trial, fault: str, amount: float) -> Iterator[dict[str, object]]:
    for name, found in trial.methods.items():
        recalls = class_rates(confusion(trial.y, found.argmax(axis=1), len(trial.classes)))["recall"]
        yield {"fault": fault, "amount": amount, "method": name, "level": level_of(name)} | {
            "balanced_accuracy": np.nanmean(recalls)
        }


def _spoil(test: Samples, sensors: list[str], fault: str, amount: float, random: np.random.Generator) -> Samples:
    record = np.unique(test.record, return_inverse=True)[1]
    if fault == "dead":
        rank = random.random((record.max() + 1, len(sensors))).argsort(axis=1)[record]
        return test.altered({}, {name: test.present(name) & (rank[:, at] >= amount) for at, name in enumerate(sensors)})
    signals = {name: test.raw(name)[0] for name in sensors}
    for name, own in signals.items():
        if fault == "noise":
            noise = random.standard_normal(own.shape, dtype=np.float32)
            signals[name] = own + np.float32(amount) * own.std(axis=1, keepdims=True) * noise
        else:
            signals[name] = _delayed(own, record, random.integers(0, int(amount) + 1, record.max() + 1)[record])
    return test.altered(signals, {})


def _delayed(windows: Array, record: Array, lag: Array) -> Array:
    """A window starts with the end of the one before it; a record's first holds its first value."""
    places = np.arange(windows.size).reshape(windows.shape) - lag[:, None]
    return windows.ravel()[np.maximum(places, (np.searchsorted(record, record) * windows.shape[1])[:, None])]
