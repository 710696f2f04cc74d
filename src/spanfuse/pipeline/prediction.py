"""A model's outputs as tables: a row per record and a row per window."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from spanfuse.data import Array, Dataset
from spanfuse.data.labels import DAMAGED, damaged_or_not
from spanfuse.data.layout import Layout
from spanfuse.data.repair import repair
from spanfuse.data.samples import Samples
from spanfuse.errors import InputError
from spanfuse.metrics import pooled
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
    samples = samples_for(model.layout, model.reading, _labelled_alike(model, dataset))
    outputs = model.outputs(samples, n_jobs)
    records = record_table(samples.dataset.records, samples.record, outputs, model.classes)
    sets = model.record_sets(pooled(outputs.answer, samples.record), coverage)
    records.insert(records.columns.get_loc("unfamiliar"), "prediction_set", _listed(model.classes, sets))
    windows = window_table(samples).join(verdict_table(outputs.answer, model.classes))
    windows["prediction_set"] = _listed(model.classes, model.window_sets(outputs.answer, coverage))
    return Prediction(samples, outputs, records, windows.join(_flag_table(outputs, np.arange(len(samples)))))


def samples_for(layout: Layout, reading: dict[str, Any], dataset: Dataset) -> Samples:
    """New data on a model's time base. Sources match by name, whatever the letter case."""
    names = {name.strip().casefold(): name for name in layout.sources}
    sources = {
        name if name in layout.sources else names.get(name.strip().casefold(), name): source
        for name, source in dataset.sources.items()
    }
    if not len(dataset) or not sources.keys() & layout.sources.keys():
        raise InputError(
            f"the model needs records with one of the sources {', '.join(layout.sources)}; {dataset.name} has "
            f"{', '.join(sources) or 'none'}. Rename them with data.channels='{{NAME:PATTERN}}'."
        )
    if stated_hz := reading.get("sample_rate"):
        sources = {
            name: replace(own, rates_hz=np.nan_to_num(own.rates_hz, nan=stated_hz)) for name, own in sources.items()
        }
    dataset = repair(replace(dataset, sources=sources))
    return Samples.of(replace(dataset, notes=[*dataset.notes, *_differences(layout, dataset)]), layout)


def _differences(layout: Layout, dataset: Dataset) -> list[str]:
    notes = [f'The model does not know the source "{name}".' for name in dataset.sources if name not in layout.sources]
    for name, timing in layout.sources.items():
        if name not in dataset.sources:
            notes.append(f'The source "{name}" is missing, so the model did without it.')
            continue
        source = dataset.sources[name]
        if source.unit and timing.unit and source.unit != timing.unit:
            notes.append(f'The source "{name}" is in {source.unit}, but was in {timing.unit} in training.')
        rates_hz = source.rates_hz[source.present]
        if timing.rate_hz and np.isnan(rates_hz).any():
            notes.append(f'The source "{name}" states no sample rate, and is taken to be at {timing.rate_hz:g} Hz.')
        if timing.rate_hz and (rates_hz < 0.99 * timing.rate_hz).any():
            notes.append(f'The source "{name}" is slower than the {timing.rate_hz:g} Hz of training: trust it less.')
    return notes


def _labelled_alike(model: Model, dataset: Dataset) -> Dataset:
    """Spell labels as the model does, and merge defect types if it was trained so."""
    spelling = {name.casefold(): name for name in model.classes}
    spelling = {
        label: label if label in model.classes else spelling.get(label.casefold(), label) for label in dataset.classes
    }
    dataset = replace(dataset, records=dataset.records.assign(label=dataset.records["label"].map(spelling)))
    if model.baseline is not None and len(model.classes) == 2 and DAMAGED in model.classes:
        return damaged_or_not(dataset, model.classes[model.baseline])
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
    return np.where(np.isnan(probabilities[:, 0]), None, np.array(classes, dtype=object)[probabilities.argmax(axis=1)])  # type: ignore[call-overload]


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
