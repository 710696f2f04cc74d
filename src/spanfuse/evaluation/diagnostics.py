"""Tables that show where the methods go wrong, and how honest their confidence is."""

import numpy as np
import pandas as pd

from spanfuse.data import Array
from spanfuse.evaluation.held_out import Trial, widened
from spanfuse.evaluation.result import ANSWER
from spanfuse.fusion.rules import conflict
from spanfuse.metrics import class_rates, confusion, damage, pooled, scores
from spanfuse.metrics.scoring import curves, reliability, stated_and_true
from spanfuse.pipeline.fitting import Fit

COVERAGES = (0.8, 0.9, 0.95)


def label_tables(
    y: Array, methods: dict[str, Array], classes: list[str], baseline: int | None, records: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """What labels reveal about any predictions; `records` has a row per sample."""
    names = np.array(classes)
    counts = {name: confusion(y, found.argmax(axis=1), len(classes)) for name, found in methods.items()}
    true, predicted = np.nonzero(counts[ANSWER])
    recalls = {
        name: pd.DataFrame({"level": level_of(name), "label": names, "recall": class_rates(own)["recall"]}).assign(
            samples=own.sum(axis=1)
        )
        for name, own in counts.items()
    }
    tables = {
        "confusion": pd.DataFrame(
            {"true": names[true], "predicted": names[predicted], "count": counts[ANSWER][true, predicted]}
        ),
        "class_recall": _by_method(recalls).dropna(),
        "reliability": pd.DataFrame(reliability(*stated_and_true(y, methods[ANSWER], baseline))),
    }
    if baseline is not None and 0 < np.mean(y == baseline) < 1:
        damaged = y != baseline
        chances = {name: damage(found, baseline) for name, found in methods.items()}
        tables["curves"] = _by_method({name: pd.DataFrame(curves(damaged, own)) for name, own in chances.items()})
        if records["x"].notna().any():
            kinds = pd.Index(records.get("defect_type", records["label"]), name="defect_type")
            right = {name: pd.Series((own > 0.5) == damaged, kinds) for name, own in chances.items()}
            by_kind = {name: own.groupby(level=0).agg(recall="mean", samples="size") for name, own in right.items()}
            tables["defect_recall"] = _by_method({name: own.reset_index() for name, own in by_kind.items()})
    return tables


def level_of(method: str) -> str:
    return "reference" if method == ANSWER else method.partition(":")[0]


def fold_scores(trial: Trial) -> pd.DataFrame:
    rows = []
    for number, fold in enumerate(trial.folds):
        own = trial.fold == number
        for name, found in trial.methods.items():
            identity = {"fold": number + 1, "method": name, "selected": name == fold.fit.model.selected}
            rows.append(identity | scores(trial.y[own], found[own], trial.baseline))
    return pd.DataFrame(rows)


def coverage(trial: Trial) -> pd.DataFrame:
    """How often the prediction sets, made in training, held the true class of a held-out case."""
    cases = []
    for number, fold in enumerate(trial.folds):
        model, y, answer = fold.fit.model, trial.y[trial.fold == number], fold.outputs.answer
        first = np.unique(fold.test.record, return_index=True)[1]
        units = [("record", model.record_sets, pooled(answer, fold.test.record), y[first])]
        units += [("window", model.window_sets, answer, y)] if len(np.unique(trial.record)) < len(trial.y) else []
        for unit, sets, probabilities, truth in units:
            for nominal in COVERAGES:
                chosen = widened(sets(probabilities, nominal), model.classes, trial.classes)
                reached, size = chosen[np.arange(len(truth)), truth].astype(float), chosen.sum(axis=1)
                cases.append(pd.DataFrame({"unit": unit, "nominal": nominal, "reached": reached, "set_size": size}))
    return pd.concat(cases).groupby(["unit", "nominal"], as_index=False).mean()


def conflicts(trial: Trial) -> pd.DataFrame | None:
    name = "decision: dempster_shafer"
    if name not in trial.methods:
        return None
    rules = [fold.fit.model.fusion.method(name).rule for fold in trial.folds]
    found = [
        conflict(np.array(list(fold.outputs.verdicts.values())), rule.weights if rule else None)
        for fold, rule in zip(trial.folds, rules, strict=True)
    ]
    correct = trial.methods[name].argmax(axis=1) == trial.y
    return pd.DataFrame({"id": trial.records["id"].to_numpy(), "conflict": np.concatenate(found), "correct": correct})


def training_curves(fitted: Fit) -> pd.DataFrame | None:
    methods = [method for method in fitted.model.fusion.methods if method.level != "decision"]
    found = {
        m.name: pd.DataFrame(fitted.curves[member]) for m in methods for member in m.members if fitted.curves[member]
    }
    return _by_method(found) if found else None


def search_tables(fitted: Fit) -> dict[str, pd.DataFrame]:
    if fitted.study is None:
        return {}
    importance = pd.DataFrame(fitted.study.importance().items(), columns=["setting", "importance"])
    return {"trials": pd.DataFrame(fitted.study.trials)} | ({"importance": importance} if len(importance) else {})


def _by_method(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["method"]).reset_index(level=0).reset_index(drop=True)
