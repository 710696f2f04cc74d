"""Fitting each fold, and gathering what the models said about the samples that they did not see."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from spanfuse.data import Array
from spanfuse.data.samples import Samples
from spanfuse.data.splits import Split
from spanfuse.errors import InputError
from spanfuse.evaluation.result import ANSWER
from spanfuse.pipeline.execution import Execution
from spanfuse.pipeline.fitting import Fit, fit
from spanfuse.pipeline.model import Outputs
from spanfuse.pipeline.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Scored:
    """One fold's model on its test part."""

    fit: Fit
    test: Samples
    outputs: Outputs


@dataclass(frozen=True, eq=False)
class Trial:
    """All folds' samples, one after another, with probabilities over all the data set's classes."""

    folds: list[Scored]
    classes: list[str]
    baseline: int | None

    @classmethod
    def run(cls, recipe: Recipe, samples: Samples, split: Split, classes: list[str], execution: Execution) -> Self:
        folds = []
        for number, fold in enumerate(split.folds):
            train = samples.of_records(fold.train)
            if train.records["label"].nunique() < 2:
                raise InputError(
                    f"scored {split.description}, one training part holds only the class "
                    f'"{train.records["label"].iloc[0]}". Each class needs records on both sides of the split.'
                )
            fitted = fit(recipe, train, execution.part(number / len(split.folds), (number + 1) / len(split.folds)))
            test = samples.of_records(fold.test).recut(fitted.model.layout)
            folds.append(Scored(fitted, test, fitted.model.outputs(test, execution.n_jobs)))
        return cls(folds, classes, None if recipe.baseline is None else classes.index(recipe.baseline))

    @cached_property
    def y(self) -> Array:
        return np.concatenate([fold.test.labels(self.classes) for fold in self.folds])

    @cached_property
    def record(self) -> Array:
        return np.concatenate([fold.test.record for fold in self.folds])

    @cached_property
    def fold(self) -> Array:
        return np.repeat(np.arange(len(self.folds)), [len(fold.test) for fold in self.folds])

    @cached_property
    def records(self) -> pd.DataFrame:
        """A row per sample."""
        return self.folds[0].test.dataset.records.iloc[self.record]

    @cached_property
    def outputs(self) -> Outputs:
        return joined([(fold.outputs, fold.fit.model.classes) for fold in self.folds], self.classes)

    @cached_property
    def methods(self) -> dict[str, Array]:
        """What is scored: where a method has no source it is right only by chance, as the prior's guess."""
        said = {ANSWER: self.outputs.answer} | self.outputs.methods
        return {name: self.guessed(probabilities) for name, probabilities in said.items()}

    def guessed(self, probabilities: Array) -> Array:
        return np.where(np.isnan(probabilities), self._priors, probabilities)

    @cached_property
    def _priors(self) -> Array:
        return self._gathered(lambda fold: np.tile(fold.fit.model.fusion.prior, (len(fold.test), 1)))

    def _gathered(self, compute: Callable[[Scored], Array]) -> Array:
        return np.concatenate([widened(compute(fold), fold.fit.model.classes, self.classes) for fold in self.folds])


def widened(probabilities: Array, own: list[str], classes: list[str]) -> Array:
    """A class that a model never saw gets no probability."""
    if own == classes:
        return probabilities
    wide = np.repeat(probabilities[:, :1] * 0, len(classes), axis=1)
    wide[:, pd.Index(classes).get_indexer(own)] = probabilities
    return wide


def joined(parts: list[tuple[Outputs, list[str]]], classes: list[str]) -> Outputs:
    """Several models' outputs as one. Only the methods that all of them have are kept."""

    def common(field: str, widen: bool) -> dict[str, Array]:
        tables = [(getattr(outputs, field), own) for outputs, own in parts]
        return {
            name: np.concatenate(
                [widened(table[name], own, classes) if widen else table[name] for table, own in tables]
            )
            for name in tables[0][0]
            if all(name in table for table, _ in tables)
        }

    return Outputs(
        np.concatenate([widened(outputs.answer, own, classes) for outputs, own in parts]),
        common("methods", widen=True),
        common("verdicts", widen=True),
        common("present", widen=False),
        common("unfamiliar", widen=False),
        common("used", widen=False),
        np.zeros(0),
    )
