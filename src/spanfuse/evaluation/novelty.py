"""task=novelty: learn from healthy records alone, and score on records that were held out."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd

from spanfuse.data import Array, Dataset
from spanfuse.data.blocks import blocks, days, occasions
from spanfuse.data.checks import counted, findings
from spanfuse.data.labels import find_baseline, require_baseline
from spanfuse.data.layout import Layout
from spanfuse.data.repair import repair
from spanfuse.data.samples import Samples
from spanfuse.data.splits import SplitPlan
from spanfuse.errors import InputError
from spanfuse.evaluation.alarms import Alarms, promise
from spanfuse.evaluation.change import with_surveys
from spanfuse.evaluation.result import Assessment, Comparison
from spanfuse.pipeline.detectors import Observed
from spanfuse.pipeline.execution import Execution
from spanfuse.pipeline.novelty import Monitor, NoveltyModel, Verdicts
from spanfuse.pipeline.prediction import window_table
from spanfuse.pipeline.recipe import Recipe
from spanfuse.pipeline.threads import one_thread

FEWEST_SAMPLES = 8
MOST_OF_A_YEAR = 300  # days
WEATHER_MARGIN = 0.1  # of the healthy range of temperature, beyond which a record is doubtful
HELD_OUT = {
    "given": "on the records marked test",
    "group": "on groups held out in consecutive blocks",
    "day": "on days held out in consecutive blocks",
    "record": "on records held out in consecutive blocks",
    "window": "on blocks of time from the same recording as in training, which is optimistic",
}


def compare(recipe: Recipe, dataset: Dataset, plan: SplitPlan, rate: float, execution: Execution) -> Comparison:
    if recipe.search is not None:
        raise InputError("task=novelty has nothing to tune: damaged records may not guide it. Use `spanfuse compare`.")
    found, dataset = findings(dataset), with_surveys(repair(dataset))
    baseline = require_baseline(dataset.classes, recipe.baseline) if dataset.classes else None
    deck, given = dataset.mapped, plan.kind == "auto" and dataset.records["split"].notna().any()
    mostly_sound, training = deck and baseline is None, (dataset.records["split"] == "train").to_numpy() | (not given)
    if given and training.all() == training.any():
        raise InputError("the split column needs healthy records marked train, and others marked test.")
    samples = Samples.of(dataset, Layout.of(dataset.take(training), recipe.window, recipe.align))
    with one_thread():
        observed = Observed.of(samples, deck, mostly_sound, execution.n_jobs)
        healthy = _healthy(samples, baseline, training[samples.record])
        kind, block = ("given", training[samples.record]) if given else blocks(observed.table, healthy, plan.folds)
        folds, parts, start = [False] if given else np.unique(block), [], time.perf_counter()
        for held in folds:
            monitor = Monitor.fit(observed.take(healthy & (block != held)), mostly_sound)
            parts.append(monitor.verdicts(observed.take(block == held))[0])
            execution.report(len(parts) / (len(folds) + 1))
        seconds = (time.perf_counter() - start) / len(folds)
        monitor = monitor if given else Monitor.fit(observed.take(healthy), mostly_sound)
    learnt = observed.table[healthy]
    model = NoveltyModel(samples.layout, dataset.reading, monitor, rate, baseline, deck, mostly_sound)
    alarms = Alarms(model, dataset, Verdicts.joined(parts), baseline, True, recipe.seed)
    unit, occasion = occasions(learnt)
    kept, words = promise(rate, unit, len(set(occasion)), mostly_sound)
    metrics = alarms.metrics | {"split": kind, "healthy_records": learnt.index.nunique(), "promised": kept}
    origin = f"{'On simulated data, it' if dataset.simulated else 'It'} learnt from {_learnt(model, learnt)}."
    headline = " ".join(filter(None, [origin, alarms.sentence(f"Scored {HELD_OUT[kind]}, it"), words]))
    weather = [float(extreme) for extreme in learnt["temperature"].dropna().quantile([0, 1]).dropna()]
    model = replace(model, card={"headline": headline, "metrics": metrics, "temperatures": weather})
    execution.report(1)
    return Comparison(
        dataset=dataset,
        model=model,
        headline=headline,
        metrics=metrics,
        predictions=alarms.predictions,
        tables=alarms.tables,
        notes=[*dataset.notes, *_unused(recipe, plan), *_seasons(model, learnt), *alarms.notes],
        findings=found,
        results=alarms.results.assign(fit_seconds=seconds),
        explanation=_explanation(model),
        best_settings={},
    )


def assess(model: NoveltyModel, dataset: Dataset) -> Assessment:
    samples = model.samples(dataset)
    with one_thread():
        verdicts, scores = model.monitor.verdicts(Observed.of(samples, model.deck, model.mostly_sound))
    spelt = [name for name in dataset.classes if name.casefold() == (model.baseline or "").casefold()]
    baseline = next(iter(spelt), None) or find_baseline(dataset.classes, None) or model.baseline
    alarms = Alarms(model, samples.dataset, verdicts, baseline, False, 0)
    trained = [f"When the model was trained: {model.card['headline']}"] if model.card else []
    sentences = [
        alarms.counts,
        alarms.sentence("Against their labels, it") if "roc_auc" in alarms.metrics or alarms.sound.any() else "",
        _new_weather(model, dataset.records["temperature"]),
        "The model was trained on simulated data." * model.card.get("metrics", {}).get("simulated", False),
    ]
    return Assessment(
        dataset=samples.dataset,
        model=model,
        headline=" ".join(filter(None, sentences)),
        metrics=alarms.metrics,
        predictions=alarms.predictions,
        tables=alarms.tables,
        notes=[*samples.dataset.notes, *alarms.notes, *_without_temperature(model, dataset), *trained],
        findings=findings(dataset),
        windows=window_table(samples).assign(score=scores),
    )


def _healthy(samples: Samples, baseline: str | None, training: Array) -> Array:
    healthy = training & np.any([samples.present(name) for name in samples.layout.sources], axis=0)
    healthy &= baseline is None or samples.column("label") == baseline
    if healthy.sum() < FEWEST_SAMPLES:
        raise InputError(
            f"task=novelty needs at least {FEWEST_SAMPLES} healthy records or windows to learn from, and has "
            f"{healthy.sum()}. Add records, or cut long recordings with data.window."
        )
    return healthy


def _learnt(model: NoveltyModel, learnt: pd.DataFrame) -> str:
    count = learnt.index.nunique()
    if model.mostly_sound:
        return f"{count} points with no labels, assuming that most of each deck is sound"
    return counted(count, "record") + (f' labelled "{model.baseline}"' if model.baseline else ", all taken as healthy")


def _unused(recipe: Recipe, plan: SplitPlan) -> list[str]:
    unused = {f"model={recipe.name}": recipe.name != "auto", f"split={plan.kind}": plan.kind not in ("auto", "groups")}
    return [f"{setting} does not apply to task=novelty." for setting, given in unused.items() if given]


def _seasons(model: NoveltyModel, learnt: pd.DataFrame) -> list[str]:
    dates = days(learnt).dropna()
    if model.deck or dates.empty or (span := (dates.max() - dates.min()).days + 1) >= MOST_OF_A_YEAR:
        return []
    return [f"The healthy records span {counted(span, 'day')}. Expect more false alarms in seasons that they lack."]


def _explanation(model: NoveltyModel) -> list[str]:
    sentences = [
        "Each detector measures a distance from healthy data. Their evidence is fused by Fisher's rule, which is fixed "
        f"in advance: damaged records never guide it. The threshold of {model.threshold:.2f} comes from the fused "
        "scores of held-out healthy data."
    ]
    if model.monitor.resonances:
        sentences.append(f"Resonances followed: {model.monitor.resonances.windows.shape[1]}.")
    if model.card["temperatures"]:
        sentences.append("It allows for temperature, which ran from {:g} to {:g}.".format(*model.card["temperatures"]))
    elif not model.deck:
        sentences.append("With no temperature column, it allows for the variation that the healthy records show.")
    return sentences


def _new_weather(model: NoveltyModel, temperature: pd.Series) -> str:
    low, high = model.card.get("temperatures") or (np.nan, np.nan)
    margin = WEATHER_MARGIN * (high - low)
    count = ((temperature < low - margin) | (temperature > high + margin)).sum()
    return f"Outside the temperatures of training ({low:g} to {high:g}), and so doubtful: {count}." if count else ""


def _without_temperature(model: NoveltyModel, dataset: Dataset) -> list[str]:
    lacking = dataset.records["temperature"].isna().sum() * bool(model.card.get("temperatures"))
    return [f"Records with no temperature, which the model had in training, show less: {lacking}."] if lacking else []
