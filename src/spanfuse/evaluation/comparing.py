"""The comparison: a fit for each fold to score the methods, then one on everything for the saved model."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from spanfuse.data import Array, Dataset
from spanfuse.data.checks import findings
from spanfuse.data.labels import damaged_or_not, find_baseline, require_baseline
from spanfuse.data.samples import Samples
from spanfuse.data.splits import SplitPlan, outer_split
from spanfuse.evaluation import diagnostics
from spanfuse.evaluation.areas import area_errors, areas, damage_map, error_range
from spanfuse.evaluation.explanation import bands, explain
from spanfuse.evaluation.held_out import Trial, joined
from spanfuse.evaluation.preparation import Prepared, require_classes
from spanfuse.evaluation.ranking import Ranking, headline
from spanfuse.evaluation.result import Comparison
from spanfuse.evaluation.robustness import robustness
from spanfuse.evaluation.sensors import sensor_tables
from spanfuse.metrics import scores
from spanfuse.pipeline.execution import Execution
from spanfuse.pipeline.fitting import Fit, fit
from spanfuse.pipeline.model import Model, Outputs
from spanfuse.pipeline.prediction import record_table
from spanfuse.pipeline.recipe import Recipe
from spanfuse.pipeline.threads import one_thread


@dataclass(frozen=True)
class Plan:
    """How to score, and what else to study."""

    split: SplitPlan = field(default_factory=SplitPlan)
    binary: bool = False  # merge the defect types into one class
    beside: Sequence[Recipe] = ()  # other models on the same folds, never selected
    random_split: bool = False  # also score on the random split that papers use
    robustness: bool = False
    kalman: bool = False


def compare(recipe: Recipe, dataset: Dataset, plan: Plan, execution: Execution) -> Comparison:
    require_classes(dataset.classes)
    mapped = dataset.mapped
    baseline = (require_baseline if mapped or plan.binary else find_baseline)(dataset.classes, recipe.baseline)
    recipe, found = replace(recipe, baseline=baseline), findings(dataset)
    if plan.binary and baseline is not None:
        dataset = damaged_or_not(dataset, baseline)
    with one_thread():
        prepared = Prepared.of(dataset, recipe, plan.split, execution.cache.features if execution.cache else None)
        return _compare(recipe, prepared, plan, execution, found, mapped)


def _compare(
    recipe: Recipe, prepared: Prepared, plan: Plan, execution: Execution, found: list[str], mapped: bool
) -> Comparison:
    dataset, split, labelled = prepared.samples.dataset, prepared.split, prepared.labelled
    classes, folds = dataset.classes, len(split.folds)
    work = [folds, split.kind != "given", plan.random_split, folds * len(plan.beside) / 8, folds * plan.robustness / 8]
    ends = np.r_[0, np.cumsum(work)] / (sum(work) * 1.03)
    stages = [execution.part(start, stop) for start, stop in pairwise(ends)]

    trial = Trial.run(recipe, labelled, split, classes, stages[0])
    final = trial.folds[0].fit if split.kind == "given" else fit(recipe, labelled, stages[1])
    damaged_and_not = recipe.baseline is not None and 0 < np.mean(trial.y == trial.baseline) < 1
    ranking = Ranking(trial, recipe, "damage_auc" if mapped and damaged_and_not else "balanced_accuracy")
    metrics = ranking.metrics(final.model.selected, split)

    optional = {
        "splits": _beside_random(recipe, prepared, plan, trial, stages[2]) if plan.random_split else None,
        "conflict": diagnostics.conflicts(trial),
        "training": diagnostics.training_curves(final),
        "bands": bands(final.model),
        "kalman": _kalman(labelled, recipe.seed) if plan.kalman else None,
    }
    beside = _other_models(recipe, plan, prepared, ranking.metric, stages[3])
    optional["robustness"] = robustness(trial, recipe.seed, stages[4]) if plan.robustness else None
    tables = {
        "folds": diagnostics.fold_scores(trial),
        "coverage": diagnostics.coverage(trial),
        **diagnostics.label_tables(trial.y, trial.methods, classes, trial.baseline, trial.records),
        **diagnostics.search_tables(final),
        **sensor_tables(trial, recipe.seed),
        **{name: table for name, table in optional.items() if table is not None},
    }
    record, outputs = _with_unlabelled(prepared, trial, final.model, execution.n_jobs)
    card = {"headline": headline(metrics, split), "metrics": metrics, "coverage": tables["coverage"].to_dict("records")}
    if mapped:
        tables["map"], tables["areas"], card["area_error"] = _map_tables(labelled, record, outputs, trial)
    execution.report(1)
    return Comparison(
        dataset=dataset,
        model=replace(final.model, card=card).pruned(),
        headline=card["headline"],
        metrics=metrics,
        predictions=record_table(dataset.records, record, outputs, classes),
        tables=tables,
        notes=[*prepared.notes, ranking.interval_note, *_caveats(recipe, trial, final, len(labelled))],
        findings=found,
        results=ranking.results(final.model.selected, beside),
        explanation=explain(final, trial, tables),
        best_settings=final.study.best if final.study else {},
    )


def _with_unlabelled(prepared: Prepared, trial: Trial, model: Model, n_jobs: int) -> tuple[Array, Outputs]:
    """The held-out outputs, then the saved model's for the records that took no part in training or scoring."""
    taking_part = np.concatenate([rows for fold in prepared.split.folds for rows in (fold.train, fold.test)])
    everything = prepared.samples
    if np.isin(everything.record, taking_part).all():
        return trial.record, trial.outputs
    # All samples are predicted together, so that an unlabelled point has its neighbours.
    everything = everything.recut(model.layout)
    rest = ~np.isin(everything.record, taking_part)
    parts = [(trial.outputs, trial.classes), (model.outputs(everything, n_jobs).take(rest), model.classes)]
    return np.r_[trial.record, everything.record[rest]], joined(parts, trial.classes)


def _map_tables(
    labelled: Samples, record: Array, outputs: Outputs, trial: Trial
) -> tuple[pd.DataFrame, pd.DataFrame, float]:
    assert trial.baseline is not None
    records = labelled.dataset.records
    points, baseline = damage_map(records, record, outputs, trial.baseline), trial.classes[trial.baseline]
    fold = np.full(len(records), -1)
    fold[trial.record] = trial.fold
    points["held_out"] = fold[points.index] >= 0
    if len(only_trained := np.setdiff1d(labelled.record, trial.record)):
        points["training"] = points.index.isin(only_trained)
    errors = area_errors(points, fold[points.index], baseline)
    margins = {}
    for name in points["map"].unique():
        # A map's range comes from other folds' errors where there are any, so that it can be seen to miss.
        others = errors[~errors["fold"].isin(errors["fold"][errors["map"] == name])]
        margins[name] = error_range((others if len(others) else errors)["error"])
    return points.reset_index(drop=True), areas(points, records, baseline, margins), error_range(errors["error"])


def _other_models(
    recipe: Recipe, plan: Plan, prepared: Prepared, metric: str, execution: Execution
) -> list[pd.DataFrame]:
    tables = []
    for number, other in enumerate(plan.beside):
        other = replace(other, baseline=recipe.baseline)
        part = execution.part(number / len(plan.beside), (number + 1) / len(plan.beside))
        trial = Trial.run(other, prepared.labelled, prepared.split, prepared.samples.dataset.classes, part)
        rows = Ranking(trial, other, metric).methods
        rows = rows[rows["level"].isin(other.levels)]
        tables.append(rows.assign(method=rows["method"] + f" ({other.name})"))
    return tables


def _beside_random(recipe: Recipe, prepared: Prepared, plan: Plan, trial: Trial, execution: Execution) -> pd.DataFrame:
    split = outer_split(prepared.labelled.records, replace(plan.split, kind="random"), recipe.seed)
    trials = {
        prepared.split.kind: trial,
        "random": Trial.run(recipe, prepared.labelled, split, trial.classes, execution),
    }
    rows: list[dict[str, Any]] = [
        {"split": kind, "method": name} | scores(own.y, probabilities, own.baseline)
        for kind, own in trials.items()
        for name, probabilities in own.methods.items()
    ]
    return pd.DataFrame(rows)


def _kalman(samples: Samples, seed: int) -> pd.DataFrame | None:
    from spanfuse.simulate.kalman import denoise_example

    for source in samples.dataset.sources.values():
        for row in np.flatnonzero(source.present & (not source.scalar))[:1]:
            rate_hz = np.nan_to_num(source.rates_hz[row], nan=1)
            return pd.DataFrame(asdict(denoise_example(np.nan_to_num(source.readings[row][:400]), rate_hz, seed=seed)))
    return None


def _caveats(recipe: Recipe, trial: Trial, final: Fit, samples: int) -> list[str]:
    notes = [getattr(own.classifier, "caveat", lambda _: None)(samples) for own in recipe.learners.values()]
    if not all(len(fitted.lesson.truth.y) for fitted in (final, *(fold.fit for fold in trial.folds))):
        notes.append(
            "A training part had too few records of each class to hold any out. There nothing is tuned or calibrated, "
            "the rules weigh their members equally, and the product rule is used where it applies."
        )
    used = {source for member in final.model.members for source in member.sources}
    if unused := [name for name in final.model.layout.sources if name not in used]:
        notes.append(f"model={recipe.name} cannot use these sources: {', '.join(unused)}.")
    return list(dict.fromkeys(filter(None, notes)))
