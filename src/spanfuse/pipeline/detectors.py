"""Distances from healthy behaviour: one for each source, and two for sensors that share a structure's modes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from spanfuse.data import Array
from spanfuse.data.blocks import occasions
from spanfuse.data.samples import Samples
from spanfuse.errors import InputError
from spanfuse.features import Feature
from spanfuse.models.familiarity import Familiarity
from spanfuse.models.resonances import Modes, Resonances
from spanfuse.pipeline.members import source_features

SMOOTH = Feature("capon", {"order": 32, "loading": 1e-3})
FINE = Feature("spectrum", {"bins": 2048, "taper": 0.1})
# Widening bands suit any sample rate. In an oversampled hit, Capon's spectrum is mostly its own floor.
ON_DECKS = (Feature("bands", {"bands": 24}), Feature("ring_down"))
SINGLE, FREQUENCIES, SHAPES, SPECTRA = "single: ", "feature: frequencies", "feature: mode shapes", "decision: median"
SOUND_SHARE = 0.6  # of a deck without labels, at least
FEWEST_POINTS = 20  # that tell what is typical of a deck
FAULT = 1.8  # times the other sensors' distance
WRONG_GAIN = 1.5
UNFADED = 0.75  # of a reading that was extended by faded repeats
MOST_KEPT = 2000  # healthy samples whose modes a model keeps

Parts = dict[str, list[tuple[Array, Array]]]  # by detector: (what is given, what is judged), each (samples, columns)


@dataclass(frozen=True, eq=False)
class Observed:
    """Samples as the detectors see them."""

    table: pd.DataFrame  # each sample's record, indexed by its row in the data set
    features: dict[str, list[Array]]  # by source
    peers: list[str]  # the sensors of a structure that share a time base
    gauges: list[str]  # its scalars
    steadiness: Array  # by sample: what its distances are multiplied by
    modes: Modes | None = None

    @classmethod
    def of(cls, samples: Samples, deck: bool, mostly_sound: bool, n_jobs: int = 1) -> Self:
        table, timings = samples.dataset.records.iloc[samples.record], samples.layout.sources
        peers = [] if deck else samples.layout.synchronous
        features = {}
        for name, timing in timings.items():
            kinds = ON_DECKS if deck and not timing.scalar else [FINE if name in peers else SMOOTH]
            found = [source_features(samples, kind, name, n_jobs) for kind in kinds]
            features[name] = [_from_typical(own, table) for own in found] if mostly_sound else found
        gauges = [name for name, timing in timings.items() if timing.scalar and not deck]
        return cls(table, features, peers, gauges, _steadiness(samples, peers))

    def take(self, rows: Array) -> Self:
        features = {name: [part[rows] for part in own] for name, own in self.features.items()}
        table, modes = self.table.iloc[rows], self.modes and self.modes.take(rows)
        return replace(self, table=table, features=features, steadiness=self.steadiness[rows], modes=modes)

    @property
    def _spectra(self) -> Array:
        return np.stack([self.features[name][0] for name in self.peers], axis=1)

    def resonances(self) -> Resonances | None:
        return Resonances.find(self._spectra) if self.peers else None

    def measured(self, resonances: Resonances | None) -> Self:
        """With the peers' fine spectra reduced to modes and outlines."""
        if resonances is None:
            return self
        modes, outlines = resonances.measure(self._spectra)
        reduced = {name: [outlines[:, number]] for number, name in enumerate(self.peers)}
        return replace(self, features=self.features | reduced, modes=modes)

    @property
    def weather(self) -> Array:
        return self.table["temperature"].to_numpy()[:, None]

    def parts(self) -> Parts:
        """One value alone cannot tell weather from change, so a scalar is judged given the other scalars."""
        parts, weather = {}, self.weather
        for name, own in self.features.items():
            others = [self.features[other][0] for other in self.gauges if other != name and name in self.gauges]
            parts[SINGLE + name] = [(np.hstack([weather, *others]), x) for x in own]
        return parts


@dataclass(frozen=True, eq=False)
class Detectors:
    familiar: dict[str, list[Familiarity]]  # each source's
    modes: Modes | None  # in healthy samples
    weather: Array  # of those samples

    @classmethod
    def fit(cls, healthy: Observed, mostly_sound: bool) -> Self:
        familiar = _familiar(healthy.parts(), SOUND_SHARE if mostly_sound else 1)
        kept = np.arange(0, len(healthy.table), 1 + len(healthy.table) // MOST_KEPT)
        return cls(familiar, healthy.modes and healthy.modes.take(kept), healthy.weather[kept])

    def distances(self, observed: Observed) -> tuple[pd.DataFrame, pd.DataFrame]:
        """By sample: each detector's distance, and which sensors are faulty. Those take no part in any distance."""
        table, peers = _distances(self.familiar, observed.parts()), [SINGLE + name for name in observed.peers]
        table[peers] = table[peers].mul(observed.steadiness, axis=0)
        faulty = _outvoted(table[peers])
        if observed.modes:
            faulty |= _wrong_gain(observed.modes.without(faulty).levels)
        table[peers] = table[peers].mask(faulty)
        if observed.modes and observed.modes.weights.size:
            absent = table[peers].isna().to_numpy()
            modal = self._modal(observed.modes.without(absent), observed.weather, absent).sort_index()
            table = table.join(modal.mul(observed.steadiness, axis=0))
        if len(peers) > 1:
            table[SPECTRA] = table[peers].median(axis=1)
        index = observed.table.index
        return table.set_axis(index), pd.DataFrame(faulty, index, observed.peers)

    def _modal(self, modes: Modes, weather: Array, absent: Array) -> pd.DataFrame:
        """A sample that lacks some sensors is compared with the healthy ones as they look without those sensors."""
        assert self.modes is not None
        tables = []
        for lacking in np.unique(absent, axis=0):
            rows = np.flatnonzero((absent == lacking).all(axis=1))
            familiar = _familiar(_modal_parts(self.modes.without(lacking), self.weather), 1)
            tables.append(_distances(familiar, _modal_parts(modes.take(rows), weather[rows])).set_axis(rows))
        return pd.concat(tables)


def _steadiness(samples: Samples, peers: list[str]) -> Array:
    """A short recording's spectrum scatters more, by the root of its length. That is no sign of change."""
    share, sources = np.ones(len(samples.dataset)), samples.dataset.sources
    for name in peers:
        if name in sources and not samples.on_own_grid(name) and not samples.layout.sources[name].impact:
            share = np.fmin(share, samples.layout.sources[name].shares(sources[name]))
    return np.sqrt(np.where(share < 1, UNFADED * share, 1))[samples.record]


def _modal_parts(modes: Modes, weather: Array) -> Parts:
    parts = {FREQUENCIES: [(weather, modes.frequencies())]}
    return parts | ({SHAPES: [(weather, shape) for shape in modes.shapes()]} if min(modes.weights.shape) > 1 else {})


def _familiar(parts: Parts, sound_share: float) -> dict[str, list[Familiarity]]:
    return {
        name: [Familiarity.robust(np.hstack([given, x]), given.shape[1], sound_share) for given, x in own]
        for name, own in parts.items()
    }


def _distances(familiar: dict[str, list[Familiarity]], parts: Parts) -> pd.DataFrame:
    def distance(name: str) -> Array:
        pairs = zip(familiar[name], parts[name], strict=True)
        return np.sqrt(np.mean([own.distance(np.hstack(part)) ** 2 for own, part in pairs], axis=0))

    return pd.DataFrame({name: distance(name) for name in parts})


def _outvoted(distances: pd.DataFrame) -> Array:
    """Damage shows at every sensor on a structure; a fault at one, while most look as they always did."""
    usual = distances.quantile(0.5, axis=1, interpolation="lower").to_numpy(float)[:, None]
    return (distances.to_numpy() > FAULT * np.maximum(usual, 1)) & (usual < FAULT)


def _wrong_gain(levels: Array) -> Array:
    """A sensor that reads too high or too low in most modes, by the word of at least two others."""
    if levels.shape[2] < 3:
        return np.zeros(levels.shape[:2], bool)
    level = pd.DataFrame(np.median(levels, axis=2)) / 2  # of amplitude
    apart = level.sub(level.median(axis=1), axis=0).abs().to_numpy() > np.log(WRONG_GAIN)
    return apart & (2 * apart.sum(axis=1) < level.count(axis=1).to_numpy())[:, None]


def _from_typical(x: Array, table: pd.DataFrame) -> Array:
    """Less the median of the point's own deck and survey, which removes their concrete, weather and instrument."""
    if len(x) < FEWEST_POINTS:
        raise InputError(
            f"a deck without labels is judged against its own typical point, which takes at least {FEWEST_POINTS} "
            f"points; there are {len(x)}. Give the whole survey."
        )
    values = pd.DataFrame(x)
    surveys = values.groupby(occasions(table)[1])
    typical = surveys.transform("median").where(surveys.transform("count") >= FEWEST_POINTS)
    return (values - typical.fillna(values.median())).to_numpy()
