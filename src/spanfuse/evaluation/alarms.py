"""A novelty model's verdicts against what is known: false alarms, missed damage, and the map."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spanfuse.data import Array, Dataset
from spanfuse.data.blocks import occasions
from spanfuse.data.checks import counted, listing
from spanfuse.evaluation.areas import areas, map_frame
from spanfuse.evaluation.ranking import COLUMNS
from spanfuse.evaluation.result import ANSWER
from spanfuse.fusion.p_values import unusualness
from spanfuse.metrics import auc, scores
from spanfuse.metrics.intervals import FEWEST_UNITS, Bootstrap, score_interval
from spanfuse.pipeline.detectors import SINGLE
from spanfuse.pipeline.novelty import CHANGED, FUSED, NoveltyModel, Verdicts

FROM_DECISIONS = ("accuracy", "balanced_accuracy", "precision", "recall", "f1")


@dataclass(frozen=True, eq=False)
class Alarms:
    model: NoveltyModel
    dataset: Dataset
    verdicts: Verdicts
    baseline: str | None
    held_out: bool  # these are the records of training, so a structure's unlabelled ones may count as healthy
    seed: int

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return self.model.table(self.dataset.records, self.verdicts)

    @cached_property
    def _records(self) -> pd.DataFrame:
        return self.dataset.records.loc[self.verdicts.scores.index]

    @cached_property
    def sound(self) -> Array:
        assumed = self.held_out and self.baseline is None and not self.model.deck
        return (self._records["label"] == self.baseline).to_numpy() | assumed

    @cached_property
    def _damaged(self) -> Array:
        return self._records["label"].notna().to_numpy() & ~self.sound & (self.baseline is not None)

    def _scores(self, method: str) -> dict[str, float]:
        """Over the records that the method can judge."""
        p_value = self.verdicts.p_values[method].to_numpy()
        judged, changed = ~np.isnan(p_value), p_value <= self.model.false_alarm_rate
        sound, damaged = self.sound & judged, self._damaged & judged
        found = self._share("changed_share", changed, judged)
        found |= self._share("false_alarm_rate", changed, sound) | self._share("missed_rate", ~changed, damaged)
        if sound.any() and damaged.any():
            rows = sound | damaged
            y, decisions = damaged[rows].astype(int), np.eye(2)[changed[rows].astype(int)]
            found |= {name: value for name, value in scores(y, decisions, 0).items() if name in FROM_DECISIONS}
            found |= {"roc_auc": auc(y == 1, -p_value[rows]), "record_accuracy": found["accuracy"]}
            bootstrap = self._bootstrap(rows)
            draws = bootstrap.draws(y, decisions, None) | {"roc_auc": bootstrap.auc_draws(y == 1, -p_value[rows])}
            for name, drawn in draws.items():
                found |= _bounds(name, found[name], drawn, bootstrap)
        return found

    def _share(self, name: str, flags: Array, rows: Array) -> dict[str, float]:
        if not rows.any():
            return {}
        bootstrap, share = self._bootstrap(rows), float(flags[rows].mean())
        draws = bootstrap.draws(np.ones(rows.sum(), int), np.eye(2)[flags[rows].astype(int)], None)["accuracy"]
        return {name: share} | _bounds(name, share, draws, bootstrap)

    def _bootstrap(self, rows: Array) -> Bootstrap:
        occasion = self._occasions[1][rows]
        return Bootstrap.of(occasion if len(set(occasion)) >= FEWEST_UNITS else np.flatnonzero(rows), self.seed)

    @cached_property
    def _occasions(self) -> tuple[str, Array]:
        return occasions(self._records)

    @cached_property
    def metrics(self) -> dict[str, Any]:
        found, table = self._scores(FUSED), self.predictions
        wanted = ("roc_auc" if self.model.deck else "balanced_accuracy", "false_alarm_rate", "missed_rate")
        return {
            "task": "novelty",
            "selected": FUSED,
            "metric": next((name for name in wanted if name in found), "changed_share"),
            "simulated": self.dataset.simulated,
            "requested_false_alarm_rate": self.model.false_alarm_rate,
            "threshold": round(self.model.threshold, 6),
            "records": len(table),
            "predicted": int(table["prediction"].notna().sum()),
            "changed": int((table["prediction"] == CHANGED).sum()),
            "sensor_faults": int((table["sensor_faults"] != "").sum()),
            **{name: round(value, 6) for name, value in found.items()},
            **({"map_label": "how unusual", "map_threshold": 0.5} if self.model.deck else {}),
        }

    @property
    def results(self) -> pd.DataFrame:
        metric, peers = self.metrics["metric"], self.verdicts.faulty.columns
        rows = []
        for method in map(str, self.verdicts.p_values):
            level, _, name = method.partition(": ")
            sources = [name] if method.startswith(SINGLE) else self.model.layout.sources if method == FUSED else peers
            about = {"method": method, "level": level, "rule": name if level == "decision" else None}
            rows.append(about | {"sources": "+".join(sources), "selected": method == FUSED} | self._scores(method))
        table = pd.DataFrame(rows).assign(model=self.model.recipe)
        table = table.reindex(columns=list(dict.fromkeys([*COLUMNS, metric, *table])))
        answer = table[table["selected"]].assign(method=ANSWER, level="reference", selected=False)
        ranked = table.sort_values(metric, ascending=metric.endswith(("rate", "share")), kind="stable")
        return pd.concat([ranked, answer], ignore_index=True)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        if not self.model.deck or not self.dataset.positioned.any():
            return {}
        p_values, rate = self.verdicts.p_values, self.model.false_alarm_rate
        values = p_values.drop(columns=FUSED).apply(unusualness, rate=rate)
        values.insert(0, ANSWER, unusualness(p_values[FUSED].to_numpy(), rate))
        points = map_frame(self.dataset.records).assign(held_out=self.held_out).join(values)
        if self.held_out and (marked := self.dataset.records["split"] == "train").any():
            points["training"] = marked & points[ANSWER].isna()
        changed = points.assign(**{ANSWER: (p_values[FUSED] <= rate).astype(float).where(p_values[FUSED].notna())})
        changed["label"] = changed["label"].where(np.full(len(points), self.baseline is not None))
        quantities = areas(changed, self.dataset.records, self.baseline or "", defaultdict(lambda: np.nan))
        return {"map": points.reset_index(drop=True), "areas": quantities}

    @property
    def counts(self) -> str:
        found, faults = self.metrics, self.verdicts.faulty.sum()
        noun = "simulated " * self.dataset.simulated + ("point" if self.model.deck else "record")
        sentences = [f"Changed: {found['changed']} of {counted(found['records'], noun)}."]
        if unjudged := found["records"] - found["predicted"]:
            sentences.append(f"With no usable source, and so no prediction: {unjudged}.")
        if named := [f"{name} in {counted(count, 'record')}" for name, count in faults[faults > 0].items()]:
            sentences.append(f"Sensor faults, left out of the score: {listing(named)}.")
        return " ".join(sentences)

    def sentence(self, opening: str) -> str:
        found = self.metrics

        def share(name: str) -> str:
            return f"{found[name]:.1%} (95 % interval {found[f'{name}_low']:.1%} to {found[f'{name}_high']:.1%})"

        clauses = []
        if "false_alarm_rate" in found:
            asked = f"{100 * self.model.false_alarm_rate:g}%"
            clauses.append(f"raised false alarms on {share('false_alarm_rate')} of healthy records, asked for {asked}")
        if "missed_rate" in found:
            clauses.append(f"missed {share('missed_rate')} of damaged ones")
        if not clauses and "changed_share" in found:
            clauses.append(f"marked {found['changed_share']:.1%} as changed")
        exceeded = found.get("false_alarm_rate_low", 0) > self.model.false_alarm_rate
        warning = " That is clearly more false alarms than were asked for." * exceeded
        return f"{opening} {', and '.join(clauses)}.{warning}" if clauses else ""

    @property
    def notes(self) -> list[str]:
        notes = [self.counts] * self.held_out
        if self.sound.any() or self._damaged.any():
            unit = self._occasions[0]
            otherwise = "" if unit == "record" else f", or records where there are under {FEWEST_UNITS}"
            notes.append(f"Intervals resample {unit}s{otherwise}.")
        if self.metrics["sensor_faults"]:
            notes.append(
                "A change that only a minority of sensors see is taken for their fault. Check those sensors, and if "
                "they work, the structure beside them."
            )
        if self.model.deck:
            notes.append("The changed area counts points above the threshold, false alarms included.")
        return notes


def promise(rate: float, unit: str, count: int, mostly_sound: bool) -> tuple[bool, str]:
    """Whether healthy data from `count` occasions can vouch for the false-alarm rate, and if not, why."""
    needed = int(np.ceil(1 / rate)) - 1
    if mostly_sound:
        return False, "With no point known to be sound, no false-alarm rate can be promised: unusual is not damaged."
    if count >= needed:
        return True, ""
    return False, (
        f"There is too little data to promise a false-alarm rate of {100 * rate:g}%: that takes {needed} healthy "
        f"{unit}s, and training had {count}."
    )


def _bounds(name: str, value: float, draws: Array, bootstrap: Bootstrap) -> dict[str, float]:
    low, high = score_interval(value, draws, bootstrap.counts.shape[1], len(bootstrap.unit))
    return {f"{name}_low": low, f"{name}_high": high}
