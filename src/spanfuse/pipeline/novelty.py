"""A model of a healthy structure: how unusual a record is, as a score and a p-value."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from spanfuse.data import Array, Dataset
from spanfuse.data.blocks import blocks
from spanfuse.data.layout import Layout
from spanfuse.data.samples import Samples
from spanfuse.fusion.p_values import Reference, fisher
from spanfuse.models.resonances import Resonances
from spanfuse.pipeline.detectors import SINGLE, SPECTRA, Detectors, Observed
from spanfuse.pipeline.matching import samples_for
from spanfuse.pipeline.prediction import known_columns
from spanfuse.pipeline.threads import one_thread

NORMAL, CHANGED, FUSED = "normal", "changed", "decision: fisher"
INNER_BLOCKS = 8
FEWEST_RECORDS = 20  # with fewer, p-values rank a record among healthy windows
MANY = 100  # samples, of which no block sways where the resonances are found
NAMED = 3  # sources that changed most


@dataclass(frozen=True, eq=False)
class Verdicts:
    """Indexed by the records' rows."""

    scores: pd.DataFrame  # by method, in standard deviations of healthy data
    p_values: pd.DataFrame
    faulty: pd.DataFrame  # by sensor

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        scores, p_values, faulty = (
            pd.concat(tables).groupby(level=0).mean()
            for tables in zip(*((part.scores, part.p_values, part.faulty) for part in parts), strict=True)
        )
        return cls(scores, p_values, faulty > 0.5)


@dataclass(frozen=True, eq=False)
class Monitor:
    resonances: Resonances | None
    detectors: Detectors
    references: dict[str, Reference]  # by method
    windows: float = 1  # that a reference's distance is usually the mean of

    @classmethod
    def fit(cls, healthy: Observed, mostly_sound: bool) -> Self:
        """Detectors are not independent, so the fused score gets a reference of its own."""
        resonances = healthy.resonances()
        measured, parts = healthy.measured(resonances), []
        _, block = blocks(healthy.table, np.ones(len(healthy.table), bool), INNER_BLOCKS)
        for held in (block == number for number in np.unique(block)):
            seen = measured if len(held) >= MANY else healthy.measured(healthy.take(~held).resonances())
            parts.append(Detectors.fit(seen.take(~held), mostly_sound).distances(seen.take(held))[0])
        held_out, windows = pd.concat(parts), 1.0
        if held_out.index.nunique() >= FEWEST_RECORDS:
            windows = float(held_out.groupby(level=0).size().median())
            held_out = held_out.groupby(level=0).mean()
        references = {str(name): Reference.of(own.to_numpy(), mostly_sound) for name, own in held_out.items()}
        fused = _standardised(held_out, references, healthy.peers)[FUSED].to_numpy()
        references[FUSED] = Reference.of(fused, mostly_sound)
        return cls(resonances, Detectors.fit(measured, mostly_sound), references, windows)

    def verdicts(self, observed: Observed) -> tuple[Verdicts, Array]:
        """A record's distance is the mean over its windows. Also each window's own fused score."""
        windows, faulty = self.detectors.distances(observed.measured(self.resonances))
        windows = windows.reindex(columns=[name for name in self.references if name != FUSED])
        distances = self._pooled(windows)
        scores = _standardised(distances, self.references, observed.peers)
        ranked = distances.assign(**{FUSED: scores[FUSED]})
        p_values = {name: reference.p_values(ranked[name].to_numpy()) for name, reference in self.references.items()}
        verdicts = Verdicts(scores, pd.DataFrame(p_values, scores.index), faulty.groupby(level=0).mean() > 0.5)
        return verdicts, _standardised(windows, self.references, observed.peers)[FUSED].to_numpy()

    def _pooled(self, windows: pd.DataFrame) -> pd.DataFrame:
        """The mean of fewer windows than in training scatters more, so it is drawn towards the healthy mean."""
        means, share = windows.groupby(level=0).mean(), windows.groupby(level=0).size() / self.windows
        usual = pd.Series({name: pd.Series(self.references[name].scores).mean() for name in means})
        return means.mask(share < 1, (means - usual).mul(np.sqrt(share), axis=0) + usual, axis=0)


def _standardised(distances: pd.DataFrame, references: dict[str, Reference], peers: list[str]) -> pd.DataFrame:
    """The sensors of one structure are fused through their median, which one failing sensor cannot move."""
    scores = distances.apply(lambda own: references[own.name].standardised(own.to_numpy()))
    voting = scores.drop(columns=[SINGLE + name for name in peers if SPECTRA in scores])
    return scores.assign(**{FUSED: fisher(voting.to_numpy())})


@dataclass(frozen=True, eq=False)
class NoveltyModel:
    layout: Layout
    reading: dict[str, Any]
    monitor: Monitor
    false_alarm_rate: float
    baseline: str | None  # the label that it learnt from
    deck: bool
    mostly_sound: bool  # it learnt from a deck without labels
    card: dict[str, Any] = field(default_factory=dict)  # how it scored on held-out data

    recipe: ClassVar[str] = "novelty"
    selected: ClassVar[str] = FUSED
    classes: ClassVar[list[str]] = [NORMAL, CHANGED]

    def __repr__(self) -> str:
        return f"NoveltyModel(false-alarm rate {self.false_alarm_rate:g}, sources {list(self.layout.sources)})"

    @property
    def threshold(self) -> float:
        """A record whose score is above it has changed."""
        return self.monitor.references[FUSED].threshold(self.false_alarm_rate)

    def samples(self, dataset: Dataset) -> Samples:
        """A slower reading lacks the top of the spectrum, which would always count as a change."""
        return samples_for(self.layout, self.reading, dataset, keep_slower=self.mostly_sound)

    def predict(self, dataset: Dataset) -> pd.DataFrame:
        """A row per record, as in predictions.csv."""
        samples = self.samples(dataset)
        with one_thread():
            verdicts, _ = self.monitor.verdicts(Observed.of(samples, self.deck, self.mostly_sound))
        return self.table(samples.dataset.records, verdicts)

    def table(self, records: pd.DataFrame, verdicts: Verdicts) -> pd.DataFrame:
        """A record with no usable source has no prediction."""
        records, p_value = records.loc[verdicts.scores.index], verdicts.p_values[FUSED]
        changed = p_value <= self.false_alarm_rate
        names = np.array(list(self.layout.sources))
        own = verdicts.scores[[SINGLE + name for name in names]].to_numpy()
        most = [
            names[np.argsort(-row)[: min(NAMED, (row > 0).sum())]] for row in np.where(changed.values[:, None], own, 0)
        ]
        columns = {
            "prediction": changed.map({True: CHANGED, False: NORMAL}).where(p_value.notna()),
            "score": verdicts.scores[FUSED],
            "p_value": p_value,
            "changed_sources": ["; ".join(row) for row in most],
            "sensor_faults": [
                "; ".join(verdicts.faulty.columns.to_numpy()[row]) for row in verdicts.faulty.to_numpy(bool)
            ],
            "left_out": ["; ".join(names[row]) for row in np.isnan(own)],
        }
        return records[["id"]].assign(**columns).join(known_columns(records)).reset_index(drop=True)
