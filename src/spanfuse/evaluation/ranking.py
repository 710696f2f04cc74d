"""The table of methods, and the answer in a sentence."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spanfuse.data import Array
from spanfuse.data.splits import Split
from spanfuse.evaluation.held_out import Trial
from spanfuse.evaluation.result import ANSWER, BEST_SINGLE, ORACLE
from spanfuse.metrics import pooled, scores
from spanfuse.metrics.intervals import FEWEST_UNITS, Bootstrap, interval, score_interval, verdict
from spanfuse.pipeline.methods import Method
from spanfuse.pipeline.recipe import Recipe

METRIC_NAMES = {"balanced_accuracy": "balanced accuracy", "damage_auc": "ROC AUC for damage"}
COLUMNS = [
    *("method", "level", "model", "rule", "sources", "accuracy", "balanced_accuracy", "precision", "recall", "f1"),
    *("roc_auc", "log_loss", "record_accuracy", "fit_seconds", "selected"),
]


@dataclass(frozen=True, eq=False)
class Ranking:
    trial: Trial
    recipe: Recipe
    metric: str

    @cached_property
    def by_group(self) -> bool:
        groups = self.trial.records["group"]
        return bool(groups.notna().all() and groups.nunique() >= FEWEST_UNITS)

    @cached_property
    def _units(self) -> Array:
        return pd.factorize(self.trial.records["group"])[0] if self.by_group else self.trial.record

    @cached_property
    def _counts(self) -> tuple[int, int]:
        return len(np.unique(self._units)), len(np.unique(self.trial.record))

    @cached_property
    def _bootstrap(self) -> Bootstrap:
        return Bootstrap.of(self._units, self.recipe.seed)

    def _draws(self, probabilities: Array) -> dict[str, Array]:
        return self._bootstrap.draws(self.trial.y, probabilities, self.trial.baseline)

    def scores(self, probabilities: Array) -> dict[str, float]:
        y = self.trial.y
        found = scores(y, probabilities, self.trial.baseline)
        _, first, record = np.unique(pd.factorize(self.trial.records["id"])[0], return_index=True, return_inverse=True)
        found["record_accuracy"] = float(np.mean(pooled(probabilities, record).argmax(axis=1) == y[first]))
        draws = self._draws(probabilities)
        if len(self.trial.classes) == 2:
            draws["roc_auc"] = draws.get("damage_auc", self._bootstrap.auc_draws(y == 1, probabilities[:, 1]))
        for name, drawn in draws.items():
            found[f"{name}_low"], found[f"{name}_high"] = score_interval(found[name], drawn, *self._counts)
        return found

    @cached_property
    def methods(self) -> pd.DataFrame:
        """Every method that was trained, best first."""
        fusion = self.trial.folds[0].fit.model.fusion
        rows = [self._row(method) for method in fusion.methods if method.name in self.trial.methods]
        return pd.DataFrame(rows).sort_values([self.metric, "log_loss"], ascending=[False, True], kind="stable")

    def _row(self, method: Method) -> dict[str, Any]:
        spent = [(fold, fold.fit.model.fusion.method(method.name).members) for fold in self.trial.folds]
        return {
            "method": method.name,
            "level": method.level,
            "model": self.recipe.name,
            "rule": method.rule.name if method.rule and method.level == "decision" else None,
            "sources": "+".join(method.sources),
            **self.scores(self.trial.methods[method.name]),
            "answered": float(np.mean(~np.isnan(self.trial.outputs.methods[method.name][:, 0]))),
            "fit_seconds": float(np.mean([fold.fit.seconds[members].sum() for fold, members in spent])),
            "predict_seconds_per_sample": sum(fold.outputs.seconds[own].sum() for fold, own in spent)
            / len(self.trial.y),
        }

    @cached_property
    def singles(self) -> pd.DataFrame:
        return self.methods[self.methods["level"] == "single"]

    @cached_property
    def references(self) -> pd.DataFrame:
        """Rows to measure by, which can never be selected."""
        seconds = float(np.mean([fold.fit.seconds.sum() for fold in self.trial.folds]))
        rows = [{"method": ANSWER, **self.scores(self.trial.methods[ANSWER]), "fit_seconds": seconds}]
        if len(self.singles) > 1:
            votes = np.array([self.trial.methods[name] for name in self.singles["method"]])
            samples, y = np.arange(votes.shape[1]), self.trial.y
            luckiest = ((votes.argmax(axis=2) == y) + votes[:, samples, y]).argmax(axis=0)
            rows.append(self.singles.iloc[0].to_dict() | {"method": BEST_SINGLE})
            rows.append({"method": ORACLE, **self.scores(votes[luckiest, samples])})
        return pd.DataFrame(rows).assign(level="reference", model=self.recipe.name)

    def results(self, selected: str, beside: list[pd.DataFrame]) -> pd.DataFrame:
        shown = self.methods[self.methods["level"].isin(self.recipe.levels) | (self.methods["method"] == selected)]
        table = pd.concat([shown, *beside]).sort_values(self.metric, ascending=False, kind="stable")
        table = pd.concat([table, self.references], ignore_index=True)
        table["selected"] = table["method"] == selected
        return table[list(dict.fromkeys([*COLUMNS, *table.columns]))]

    def metrics(self, selected: str, split: Split) -> dict[str, Any]:
        row = self.references.iloc[0].drop(["method", "level", "model"]).dropna()
        found: dict[str, Any] = {"selected": selected, "metric": self.metric, "split": split.kind}
        found["simulated"] = self.trial.folds[0].test.dataset.simulated
        found |= {name: round(float(value), 6) for name, value in row.items() if "seconds" not in name}
        if len(self.singles) > 1:
            single = self.singles.iloc[0]
            ours, theirs = (self._draws(self.trial.methods[name])[self.metric] for name in (ANSWER, single["method"]))
            low, high = interval(ours - theirs, self._counts[0])
            gains = {"gain": row[self.metric] - single[self.metric], "gain_low": low, "gain_high": high}
            found |= {
                name: round(float(np.clip(value, -1, 1)), 6) for name, value in gains.items() if not np.isnan(value)
            }
            found |= {"best_single": single["sources"], "best_single_score": round(float(single[self.metric]), 6)}
            # A difference too small to print is no win.
            found["verdict"] = verdict(round(low, 3), round(high, 3), *self._counts)
        return found

    @property
    def interval_note(self) -> str:
        if self.by_group:
            return f"Intervals resample the {self._counts[0]} groups."
        groups = self.trial.records["group"].nunique()
        reason = f": under {FEWEST_UNITS} groups were scored, so a new group may differ by more" if groups else ""
        units = "records" if self.trial.records["id"].nunique() == self._counts[1] else "blocks of time"
        return f"Intervals resample the {self._counts[1]} {units}{reason}."


def headline(metrics: dict[str, Any], split: Split) -> str:
    name = metrics["metric"]
    sentence = (
        f"{'On simulated data, the' if metrics['simulated'] else 'The'} selected method is "
        f"{described(metrics['selected'])}. Training and selecting this way reached a {METRIC_NAMES[name]} of "
        f"{metrics[name]:.3f} (95 % interval {metrics[f'{name}_low']:.3f} to {metrics[f'{name}_high']:.3f}), "
        f"scored {split.description}."
    )
    if "verdict" not in metrics:
        return sentence
    meaning = {
        "win": "a clear gain",
        "loss": "a clear loss",
        "tie": "a tie",
        "too little data": "too little data to tell them apart",
    }
    spread = f", interval {metrics['gain_low']:+.3f} to {metrics['gain_high']:+.3f}" if "gain_low" in metrics else ""
    return (
        f"{sentence} The best single source, {metrics['best_single']}, reached {metrics['best_single_score']:.3f} "
        f"(difference {metrics['gain']:+.3f}{spread}): {meaning[metrics['verdict']]}."
    )


def described(method: str) -> str:
    level, _, detail = method.partition(": ")
    if level == "single":
        return f"{detail} alone"
    if level == "decision" and detail != "all members":
        return f"decision-level fusion by the {detail.replace('_', ' ')} rule"
    return f"{level}-level fusion of {detail}"
