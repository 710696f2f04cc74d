"""A model's outputs as tables: a row per record and a row per window."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd

from spanfuse.data import Array, Dataset
from spanfuse.data.checks import listing
from spanfuse.data.labels import DAMAGED, UNDAMAGED, damaged_or_not
from spanfuse.data.samples import Samples
from spanfuse.errors import InputError
from spanfuse.metrics import pooled
from spanfuse.pipeline.matching import require_dataset, samples_for
from spanfuse.pipeline.model import Model, Outputs

KEPT_COLUMNS = ("x", "y", "surface", "group", "time", "label", "defect_type")


@dataclass(frozen=True, eq=False)
class Prediction:
    samples: Samples
    outputs: Outputs
    records: pd.DataFrame
    windows: pd.DataFrame


def predict(model: Model, dataset: Dataset, coverage: float, n_jobs: int = 1) -> Prediction:
    if not 0 < coverage < 1:
        raise InputError(f"a coverage of {coverage:g} is not possible. Give a share between 0 and 1, such as 0.9.")
    require_dataset(dataset)
    samples = samples_for(model.layout, model.reading, _labelled_alike(model, dataset))
    outputs = model.outputs(samples, n_jobs)
    records = record_table(samples.dataset.records, samples.record, outputs, model.classes)
    sets = model.record_sets(pooled(outputs.answer, samples.record), coverage)
    records.insert(records.columns.get_loc("unfamiliar"), "prediction_set", _listed(model.classes, sets))
    windows = window_table(samples).join(verdict_table(outputs.answer, model.classes))
    windows["prediction_set"] = _listed(model.classes, model.window_sets(outputs.answer, coverage))
    return Prediction(samples, outputs, records, windows.join(_flag_table(outputs, np.arange(len(samples)))))


def _labelled_alike(model: Model, dataset: Dataset) -> Dataset:
    """Spell labels as the model does, and merge defect types if it was trained so."""
    spelling = dict.fromkeys(UNDAMAGED, model.classes[model.baseline]) if model.baseline is not None else {}
    spelling |= {name.casefold(): name for name in model.classes}
    spelling = {
        label: label if label in model.classes else spelling.get(label.casefold(), label) for label in dataset.classes
    }
    dataset = replace(dataset, records=dataset.records.assign(label=dataset.records["label"].map(spelling)))
    if model.baseline is not None and len(model.classes) == 2 and DAMAGED in model.classes:
        return damaged_or_not(dataset, model.classes[model.baseline])
    if unknown := [label for label in dataset.classes if label not in model.classes]:
        note = f"Labels that the model never learnt count as mistakes: {listing(unknown)}."
        return replace(dataset, notes=[*dataset.notes, f"{note} It knows {listing(model.classes)}."])
    return dataset


def record_table(records: pd.DataFrame, record: Array, outputs: Outputs, classes: list[str]) -> pd.DataFrame:
    """Windows with one id are pooled, even when they come from several blocks of its recording."""
    _, first, number = np.unique(pd.factorize(records["id"])[0][record], return_index=True, return_inverse=True)
    records = records.iloc[record[first]].reset_index(drop=True)
    table = records[["id"]].join(verdict_table(pooled(outputs.answer, number), classes))
    table = table.join(known_columns(records)).join(_flag_table(outputs, number))
    verdicts = {f"verdict_{name}": _choices(pooled(own, number), classes) for name, own in outputs.verdicts.items()}
    return table.join(pd.DataFrame(verdicts))


def known_columns(records: pd.DataFrame) -> pd.DataFrame:
    known = [name for name in KEPT_COLUMNS if name in records and records[name].notna().any()]
    return records[[name for name in known if name != "surface" or "x" in known]]


def window_table(samples: Samples) -> pd.DataFrame:
    number = np.arange(len(samples)) - np.searchsorted(samples.record, samples.record)
    return pd.DataFrame({"id": samples.column("id"), "window": number})


def verdict_table(probabilities: Array, classes: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(probabilities, columns=[f"p_{name}" for name in classes])
    table.insert(0, "prediction", _choices(probabilities, classes))
    return table


def _choices(probabilities: Array, classes: list[str]) -> Array:
    choice = np.where(np.isnan(probabilities[:, 0]), len(classes), probabilities.argmax(axis=1))
    return np.array([*classes, None], dtype=object)[choice]


def _flag_table(outputs: Outputs, number: Array) -> pd.DataFrame:
    """A source counts as unfamiliar, or as left out, where it is so in most windows."""

    def mostly(flags: dict[str, Array]) -> Array:
        return np.column_stack([np.bincount(number, own) > np.bincount(number) / 2 for own in flags.values()])

    unfamiliar = mostly(outputs.unfamiliar)
    return pd.DataFrame(
        {
            "unfamiliar": unfamiliar.any(axis=1),
            "unfamiliar_sources": _listed(list(outputs.unfamiliar), unfamiliar),
            "left_out": _listed(list(outputs.used), mostly({name: ~own for name, own in outputs.used.items()})),
        }
    )


def _listed(names: list[str], chosen: Array) -> list[str]:
    return ["; ".join(compress(names, row)) for row in chosen.tolist()]
