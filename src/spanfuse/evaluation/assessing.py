"""A saved model on new data: its predictions, their map, and scores if there are labels."""

from typing import Any

import numpy as np
import pandas as pd

from spanfuse.data import Dataset
from spanfuse.data.checks import findings
from spanfuse.evaluation.areas import areas, damage_map
from spanfuse.evaluation.diagnostics import label_tables
from spanfuse.evaluation.held_out import widened
from spanfuse.evaluation.result import ANSWER, Assessment
from spanfuse.metrics import scores
from spanfuse.pipeline.model import Model
from spanfuse.pipeline.prediction import Prediction, predict


def assess(model: Model, dataset: Dataset, coverage: float, n_jobs: int = 1) -> Assessment:
    prediction = predict(model, dataset, coverage, n_jobs)
    samples, table = prediction.samples, prediction.records
    metrics, tables = _scored(model, prediction)
    tables["coverage"] = pd.DataFrame(model.card.get("coverage", []))
    if model.baseline is not None and dataset.positioned.any():
        records = samples.dataset.records
        points = damage_map(records, samples.record, prediction.outputs, model.baseline)
        # Errors seen in training say nothing of points unlike it: any of those may be wrong.
        doubtful = records["id"].isin(table.loc[table["unfamiliar"].eq(True), "id"]).groupby(points["map"]).mean()
        margins = np.maximum(doubtful, model.card.get("area_error", np.nan)).to_dict()
        tables["areas"] = areas(points, records, model.classes[model.baseline], margins)
        tables["map"] = points.reset_index(drop=True)
    notes = [*samples.dataset.notes, f"When the model was trained: {model.card.get('headline', 'it was not scored.')}"]
    return Assessment(
        dataset=samples.dataset,
        model=model,
        headline=_headline(table, metrics, dataset.simulated, model.card.get("metrics", {}).get("simulated", False)),
        metrics=metrics,
        predictions=table,
        tables={name: own for name, own in tables.items() if len(own)},
        notes=notes,
        findings=findings(dataset),
        windows=prediction.windows,
    )


def _scored(model: Model, prediction: Prediction) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    samples, table = prediction.samples, prediction.records
    metrics: dict[str, Any] = {
        "records": len(table),
        "predicted": int(table["prediction"].notna().sum()),
        "unfamiliar": int(table["unfamiliar"].sum()),
    }
    classes = model.classes + [name for name in samples.dataset.classes if name not in model.classes]
    y, answer = samples.labels(classes), widened(prediction.outputs.answer, model.classes, classes)
    rows = (y >= 0) & ~np.isnan(answer[:, 0])
    if not rows.any():
        return metrics, {}
    both = table.dropna(subset=["label", "prediction"])
    found = scores(y[rows], answer[rows], model.baseline)
    found["record_accuracy"] = float((both["label"] == both["prediction"]).mean())
    metrics |= {name: round(value, 6) for name, value in found.items() if not np.isnan(value)}
    records = samples.dataset.records.iloc[samples.record[rows]]
    return metrics, label_tables(y[rows], {ANSWER: answer[rows]}, classes, model.baseline, records)


def _headline(table: pd.DataFrame, metrics: dict[str, Any], simulated: bool, trained_on_simulation: bool) -> str:
    counts = table["prediction"].value_counts()
    listed = [f"{count} {name}" for name, count in counts.head(6).items()]
    listed += [f"{counts[6:].sum()} in {len(counts) - 6} other classes"] if len(counts) > 6 else []
    noun = f"{'simulated ' * simulated}record{'s' * (len(table) != 1)}"
    sentences = [f"Predicted {metrics['predicted']} of {len(table)} {noun}: {', '.join(listed) or 'none'}."]
    if metrics["predicted"] < len(table):
        sentences.append(f"With no usable source: {len(table) - metrics['predicted']}.")
    if lacking := int(((table["left_out"] != "") & table["prediction"].notna()).sum()):
        sentences.append(f"With a source left out: {lacking}.")
    if metrics["unfamiliar"]:
        sentences.append(f"Unlike anything in training, and so doubtful: {metrics['unfamiliar']}.")
    if "accuracy" in metrics:
        sentences.append(
            f"Against their labels, balanced accuracy is {metrics['balanced_accuracy']:.3f}, "
            f"and {metrics['record_accuracy']:.0%} of the records are right."
        )
    return " ".join(sentences + ["The model was trained on simulated data."] * trained_on_simulation)
