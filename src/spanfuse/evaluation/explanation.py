"""What was chosen, and which sources and frequencies carried the decision, in plain words."""

from collections import Counter

import numpy as np
import pandas as pd

from spanfuse.data import Array
from spanfuse.evaluation.held_out import Trial
from spanfuse.evaluation.ranking import described
from spanfuse.features import Feature
from spanfuse.features.spectral import equal_edges, widening_edges
from spanfuse.models.lda import FittedLda
from spanfuse.pipeline.fitting import Fit
from spanfuse.pipeline.model import Model

BANDS = 16


def bands(model: Model) -> pd.DataFrame | None:
    """Each band's share of the separation between the classes, as a source's last spectrum discriminant sees it."""
    tables = {}
    for member, trained in zip(model.members, model.trained, strict=True):
        source, lda = member.sources[0], trained.fitted
        timing = model.layout.sources[source]
        if member.level != "single" or timing.scalar or not isinstance(lda, FittedLda):
            continue
        if (places := _edges(member.feature, len(lda.centre), timing.length // 2)) is not None:
            separation = np.einsum("kj,jk->j", lda.means, lda.weights)[: len(places) - 1]
            merged = equal_edges(len(separation), BANDS)
            shares = np.maximum(np.add.reduceat(separation, merged[:-1]), 1e-12)
            edges_hz = places[merged] * (timing.rate_hz or 1) / 2
            columns = {"low_hz": edges_hz[:-1], "high_hz": edges_hz[1:], "share": shares / shares.sum()}
            tables[source] = pd.DataFrame({"source": source} | columns)
    return pd.concat(tables.values(), ignore_index=True) if tables else None


def _edges(feature: Feature, count: int, lines: int) -> Array | None:
    """Where a spectrum's features begin and end, as shares of the highest frequency."""
    if feature.name == "bands":
        return widening_edges(lines, feature.options.get("bands", count)) / lines
    if feature.name == "spectrum":
        return np.linspace(0, 1, count + 1)
    if feature.name == "capon" and "band" not in feature.options:
        return np.linspace(0, 1, count)  # its last feature is the level
    return None


def explain(final: Fit, trial: Trial, tables: dict[str, pd.DataFrame]) -> list[str]:
    model = final.model
    choices = Counter(described(fold.fit.model.selected) for fold in trial.folds)
    sentences = [f"The saved model uses {described(model.selected)}."]
    if len(trial.folds) > 1 and len(model.fusion.methods) > 1:
        sentences[0] += " The folds chose " + ", ".join(f"{name} ({count})" for name, count in choices.items()) + "."
    method = model.fusion.method(model.selected)
    if method.rule and not method.over_sources:
        learners = pd.Series(method.rule.weights).groupby([model.members[at].learner for at in method.members]).sum()
        shares = (learners / learners.sum()).nlargest(4)
        sentences.append("Its weight lies on " + ", ".join(f"{n} ({s:.0%})" for n, s in shares.items()) + ".")
    if "contribution" in tables:
        best = tables["contribution"].nlargest(3, "contribution")
        listed = ", ".join(f"{row.source} ({row.contribution:+.3f})" for row in best.itertuples())
        sentences.append(f"The sources that add most to balanced accuracy are {listed}.")
    if "bands" in tables:
        peaks = tables["bands"].loc[tables["bands"].groupby("source")["share"].idxmax()].head(8)
        listed = ", ".join(
            f"{_span(row.low_hz, row.high_hz, model.layout.sources[row.source].rate_hz)} in {row.source}"
            for row in peaks.itertuples()
        )
        sentences.append(f"The classes differ most at {listed}.")
    if radius := model.fusion.smoothing.radius:
        sentences.append(f"Each point also takes its neighbours' evidence, over a radius of {radius:g} grid spacing.")
    if final.study:
        listed = ", ".join(f"{k}={v:.3g}" if isinstance(v, float) else f"{k}={v}" for k, v in final.study.best.items())
        sentences.append(f"The search chose {listed}.")
    return sentences


def _span(low_hz: float, high_hz: float, rate_hz: float | None) -> str:
    size, unit = next((s, u) for s, u in ((1e9, "GHz"), (1e6, "MHz"), (1e3, "kHz"), (0, "Hz")) if high_hz >= s)
    return f"{low_hz / (size or 1):.3g}–{high_hz / (size or 1):.3g} {unit if rate_hz else 'cycles per sample'}"
