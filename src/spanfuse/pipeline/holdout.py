"""Members' outputs on samples that they did not train on, within one training part."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from spanfuse.data import Array
from spanfuse.data.grid import survey_dates
from spanfuse.data.labels import find_baseline
from spanfuse.data.samples import Samples
from spanfuse.data.splits import Fold
from spanfuse.fusion import HeldOut
from spanfuse.fusion.smoothing import Neighbourhood
from spanfuse.pipeline.members import Job, Member, Outcome, plan_members
from spanfuse.pipeline.methods import Fusion
from spanfuse.pipeline.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Training:
    """A recipe on a training part: its jobs, and what their outcomes teach."""

    recipe: Recipe
    samples: Samples
    folds: list[Fold]
    members: list[Member]
    classes: list[str]
    n_jobs: int

    @classmethod
    def of(cls, recipe: Recipe, samples: Samples, folds: list[Fold], n_jobs: int) -> Self:
        classes = sorted(samples.records["label"].unique())
        return cls(recipe, samples, folds, plan_members(recipe, samples), classes, n_jobs)

    @cached_property
    def baseline(self) -> int | None:
        stated = self.recipe.baseline
        name = find_baseline(self.classes, None) if stated is None else stated
        return self.classes.index(name) if name in self.classes else None

    @cached_property
    def parts(self) -> list[tuple[Samples, Samples]]:
        return [(self.samples.of_records(fold.train), self.samples.of_records(fold.test)) for fold in self.folds]

    def jobs(self, fold: int | None) -> Iterator[Job]:
        """A job per member: for an inner fold, or with None for the whole training part."""
        train, held = (self.samples, None) if fold is None else self.parts[fold]
        y = train.labels(self.classes)
        for member in self.members:
            held_out = (member.inputs(held, self.n_jobs), held.labels(self.classes)) if held else None
            classifier = self.recipe.learners[member.learner].classifier
            x = member.inputs(train, self.n_jobs)
            yield Job(classifier, x, y, len(self.classes), self.baseline, self.recipe.seed, held_out)

    def learn(self, outcomes: list[Outcome]) -> "Lesson":
        """From the outcomes of the first inner folds' jobs, in order; there may be none."""
        count, classes = len(self.members), len(self.classes)
        parts = self.parts[: len(outcomes) // count]
        scores, y, fold, record = [np.zeros((count, 0, classes), np.float32)], [], [], []
        for number, (train, held) in enumerate(parts):
            scores.append(np.array([outcome.scores for outcome in outcomes[number * count :][:count]]))
            labels = held.labels(self.classes)
            y += np.where(np.isin(labels, train.labels(self.classes)), labels, -1).tolist()
            fold += [number] * len(held)
            record += held.record.tolist()
        prior = np.bincount(self.samples.labels(self.classes)).astype(np.float32) / len(self.samples)
        truth = HeldOut(np.array(y, dtype=int), prior, self.baseline, len(set(record)))
        folds, records = np.array(fold, dtype=int), np.array(record, dtype=int)
        # Neighbours in another fold were scored by members that had seen this sample's label.
        near = neighbourhood(self.samples.dataset.records.iloc[records], folds) if self.recipe.smooth else None
        stacked = np.concatenate(scores, axis=1)
        fusion, finished = Fusion.fit(self.recipe, self.members, stacked, truth, near)
        usable = {
            name: np.concatenate([np.zeros(0, bool), *(held.present(name) for _, held in parts)])
            for name in self.samples.layout.sources
        }
        answers = {name: fusion.answer(name, finished, usable) for name in fusion.ranked(self.recipe)}
        plain = fusion.unsmoothed(stacked)
        return Lesson(fusion, truth, folds, records, answers, {m.sources[0]: plain[m.name] for m in fusion.singles})


@dataclass(frozen=True, eq=False)
class Lesson:
    fusion: Fusion
    truth: HeldOut
    fold: Array  # (held-out samples,)
    record: Array
    answers: dict[str, Array]  # what the model would say with each method selected, the most trusted first
    verdicts: dict[str, Array]  # each source's own probabilities


def surfaces(records: pd.DataFrame) -> Array:
    """A number for each map: a surface as one group saw it in one survey."""
    return records.groupby(["surface", "group", survey_dates(records)], dropna=False, sort=False).ngroup().to_numpy()


def neighbourhood(records: pd.DataFrame, fold: Array | int = 0) -> Neighbourhood | None:
    xy = records[["x", "y"]].to_numpy()
    return Neighbourhood.of(xy, surfaces(records) + len(records) * fold) if np.isfinite(xy).any() else None
