"""A trained model: every method's probabilities for new samples, and the selected one's answer."""

import time
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from spanfuse.data import Array, Dataset
from spanfuse.data.layout import Layout
from spanfuse.data.samples import Samples
from spanfuse.features import Feature
from spanfuse.fusion.sets import Sets
from spanfuse.models.resemblance import Resemblance
from spanfuse.models.scaling import known_mean
from spanfuse.pipeline.holdout import neighbourhood
from spanfuse.pipeline.members import Member, Trained, source_features
from spanfuse.pipeline.methods import Fusion
from spanfuse.pipeline.threads import one_thread

SIGNATURE = Feature("signature")  # what resemblance is judged on
SUSPECT = 1.3  # a faulty sensor lies at least this far out, and its square times as far as the median sensor
DISTRUST = 3  # how steeply a delicate member fades beyond the usual distance
CHUNK = 1 << 22  # signal values at a time
COVERAGE = 0.9


@dataclass(frozen=True, eq=False)
class Outputs:
    """Probabilities are (samples, classes), NaN where there is no prediction; flags are (samples,) by source."""

    answer: Array
    methods: dict[str, Array]
    verdicts: dict[str, Array]  # each source's own, before its neighbours' evidence
    present: dict[str, Array]
    unfamiliar: dict[str, Array]
    used: dict[str, Array]
    seconds: Array  # (members,)

    def take(self, rows: Array) -> Self:
        tables = (self.methods, self.verdicts, self.present, self.unfamiliar, self.used)
        methods, verdicts, present, unfamiliar, used = ({k: v[rows] for k, v in table.items()} for table in tables)
        return type(self)(self.answer[rows], methods, verdicts, present, unfamiliar, used, self.seconds)


@dataclass(frozen=True, eq=False)
class Model:
    recipe: str
    classes: list[str]
    baseline: int | None
    layout: Layout
    reading: dict[str, Any]
    members: list[Member]
    trained: list[Trained]
    fusion: Fusion
    selected: str
    resemblance: dict[str, Resemblance]
    screen: bool
    window_sets: Sets
    record_sets: Sets
    guards: dict[str, dict[str, Resemblance]] = field(default_factory=dict)  # by delicate learner, then source
    card: dict[str, Any] = field(default_factory=dict)  # how it scored on held-out data

    def __repr__(self) -> str:
        return (
            f"Model({self.recipe}, {self.selected!r}, {len(self.classes)} classes, sources {list(self.layout.sources)})"
        )

    def predict(self, dataset: Dataset, coverage: float = COVERAGE) -> pd.DataFrame:
        """A row per record, as in predictions.csv."""
        from spanfuse.pipeline.prediction import predict

        return predict(self, dataset, coverage).records

    def outputs(self, samples: Samples, n_jobs: int = 1) -> Outputs:
        width = sum(timing.length for timing in self.layout.sources.values())
        with one_thread():
            pieces = [self._members(chunk, n_jobs) for chunk in samples.chunks(max(1, CHUNK // width))]
            plain, present, unfamiliar, used = (
                {name: np.concatenate([piece[part][name] for piece in pieces]) for name in pieces[0][part]}
                for part in range(4)
            )
            near = neighbourhood(samples.dataset.records.iloc[samples.record]) if self.fusion.smoothing.radius else None
            methods = self.fusion.finished(plain, near)
            answer = self.fusion.answer(self.selected, methods, used)
        verdicts = {method.sources[0]: plain[method.name] for method in self.fusion.singles}
        return Outputs(
            answer, methods, verdicts, present, unfamiliar, used, np.sum([piece[4] for piece in pieces], axis=0)
        )

    def _members(self, samples: Samples, n_jobs: int) -> tuple[Any, ...]:
        present = {name: samples.present(name) for name in self.layout.sources}
        distances = {
            name: known.distance(source_features(samples, SIGNATURE, name, n_jobs))
            for name, known in self.resemblance.items()
        }
        used = self._screened(samples, present, distances)
        unfamiliar = {
            name: (own > self.resemblance[name].limit) | (present[name] & ~used[name])
            for name, own in distances.items()
        }
        changed = {name: used[name] for name in used if (used[name] != present[name]).any()}
        if changed:
            samples = samples.altered({}, changed)
        scores, seconds = [], []
        for member, trained in zip(self.members, self.trained, strict=True):
            start = time.perf_counter()
            scores.append(trained.scores(member.inputs(samples, n_jobs)) * self._trust(member, samples))
            seconds.append(time.perf_counter() - start)
        return self.fusion.unsmoothed(np.array(scores)), present, unfamiliar, used, np.array(seconds)

    def _trust(self, member: Member, samples: Samples) -> Array:
        """(samples, 1). Faint noise fills a spectrum's valleys, and would leave a delicate member sure and wrong."""
        squares = [
            guard.distance(source_features(samples, member.feature, name)) ** 2
            for name, guard in self.guards.get(member.learner, {}).items()
            if name in member.sources and not self.layout.sources[name].scalar
        ]
        if not squares:
            return np.ones((1, 1), np.float32)
        return np.maximum(known_mean(np.array(squares)), 1).astype(np.float32)[:, None] ** -DISTRUST

    def _screened(self, samples: Samples, present: dict[str, Array], distances: dict[str, Array]) -> dict[str, Array]:
        """A sensor that stands out from the others is faulty. Where most lie far out, the structure has changed."""
        peers = [name for name in self.layout.synchronous if name in distances and not samples.on_own_grid(name)]
        if not self.screen or len(peers) < 2:
            return present
        ranked = np.sort([distances[name] for name in peers], axis=0)
        middle = (np.sum(~np.isnan(ranked), axis=0, keepdims=True) - 1) // 2
        limit = SUSPECT * np.maximum(1, SUSPECT * np.take_along_axis(ranked, middle, axis=0)[0])
        return present | {name: present[name] & ~(distances[name] > limit) for name in peers}

    def pruned(self) -> Self:
        """Only the selected method, and the single sources with their product for when one is missing."""
        wanted = {self.selected, "decision: product", *(method.name for method in self.fusion.singles)}
        methods = [method for method in self.fusion.methods if method.name in wanted]
        kept = sorted({member for method in methods for member in method.members})
        fusion = replace(
            self.fusion,
            calibrations=[self.fusion.calibrations[member] for member in kept],
            methods=[replace(method, members=[kept.index(member) for member in method.members]) for method in methods],
        )
        members, trained = ([parts[member] for member in kept] for parts in (self.members, self.trained))
        return replace(self, members=members, trained=trained, fusion=fusion)  # type: ignore[arg-type]
