"""95 % intervals by resampling whole units (groups or records), the same draws for every method."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from spanfuse.data import Array
from spanfuse.metrics.scoring import damage

DRAWS = 1000
MOST_UNITS = 400  # more are bundled at random, which leaves the variance as it is
AUC_BINS = 256
FEWEST_UNITS = 5
TIE = 0.02

Verdict = Literal["win", "loss", "tie", "too little data"]


@dataclass(frozen=True, eq=False)
class Bootstrap:
    unit: Array  # (samples,)
    counts: Array  # (draws, units): how often each draw holds each unit

    @classmethod
    def of(cls, units: Array, seed: int) -> Self:
        random = np.random.default_rng(seed)
        names, unit = np.unique(units, return_inverse=True)
        count = min(len(names), MOST_UNITS)
        counts = random.multinomial(count, np.full(count, 1 / count), DRAWS).astype(np.float32)
        return cls(random.permutation(len(names))[unit] % count, counts)

    def draws(self, y: Array, probabilities: Array, baseline: int | None) -> dict[str, Array]:
        """Each score in each draw."""
        classes = probabilities.shape[1]
        hits, totals = self._totals(y, classes, probabilities.argmax(axis=1) == y), self._totals(y, classes)
        drawn = {
            "accuracy": hits.sum(axis=1) / totals.sum(axis=1),
            "balanced_accuracy": (hits / np.maximum(totals, 1)).sum(axis=1) / (totals > 0).sum(axis=1),
        }
        if baseline is not None:
            drawn["damage_auc"] = self.auc_draws(y != baseline, damage(probabilities, baseline))
        return drawn

    def auc_draws(self, positive: Array, score: Array) -> Array:
        edges = np.quantile(score, np.linspace(0, 1, AUC_BINS + 1)[1:-1])
        place = np.searchsorted(edges, score)
        own, others = self._totals(place, AUC_BINS, positive), self._totals(place, AUC_BINS, ~positive)
        pairs = own.sum(axis=1) * others.sum(axis=1)
        return (own * (others.cumsum(axis=1) - others / 2)).sum(axis=1) / np.where(pairs > 0, pairs, np.nan)

    def _totals(self, column: Array, columns: int, weights: Array | None = None) -> Array:
        units = self.counts.shape[1]
        by_unit = np.bincount(self.unit * columns + column, weights, units * columns).reshape(units, columns)
        return (self.counts @ by_unit.astype(np.float32)).astype(float)


def interval(draws: Array, units: int) -> tuple[float, float]:
    """The middle 95 % of the draws, widened by Student's t, because resampling few units understates the spread."""
    from scipy.special import stdtrit

    draws = draws[~np.isnan(draws)]
    if not len(draws) or units < 2:
        return np.nan, np.nan
    low, middle, high = np.quantile(draws, [0.025, 0.5, 0.975])
    widening = stdtrit(units - 1, 0.975) / 1.96 * np.sqrt(units / (units - 1))
    return float(middle - widening * (middle - low)), float(middle + widening * (high - middle))


def score_interval(value: float, draws: Array, units: int, records: int) -> tuple[float, float]:
    """An interval for a score between 0 and 1. Where every draw agrees, Wilson's interval over the records."""
    low, high = interval(draws, units)
    if not np.isnan(value) and not high > low:
        z2 = 1.96**2 / records
        half = np.sqrt(z2 * value * (1 - value) + z2**2 / 4)
        low, high = (value + z2 / 2 - half) / (1 + z2), (value + z2 / 2 + half) / (1 + z2)
    return float(np.clip(low, 0, value)), float(np.clip(high, value, 1))


def verdict(low: float, high: float, units: int, records: int) -> Verdict:
    """What the interval of a paired difference shows. A tie needs it to be narrow, and enough records to see that."""
    if units < FEWEST_UNITS or np.isnan(low):
        return "too little data"
    if low > 0:
        return "win"
    if high < 0:
        return "loss"
    return "tie" if max(-low, high) <= TIE and records >= 1 / TIE else "too little data"
