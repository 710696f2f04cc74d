"""How far a source's reading lies from every class that was seen in training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from spanfuse.data import Array
from spanfuse.models.familiarity import Familiarity

USUAL = 0.99  # the share of new samples within a distance of one
MARGIN = 1.5  # beyond the held-out samples
BLIND_LIMIT = 3.0  # where nothing could be held out to show how much a new group differs
LEVEL_WEIGHT = 0.25  # the last feature, the level, counts as this share of them all: a wrong unit moves only that


@dataclass(frozen=True, eq=False)
class Resemblance:
    centre: Array  # (features,)
    whitening: Array  # (features, features)
    means: Array  # (classes, features), whitened
    limit: float = BLIND_LIMIT  # farther than this is unfamiliar

    @classmethod
    def fit(cls, x: Array, y: Array, held_out: Sequence[Array]) -> Self:
        """`held_out` are masks of the samples, each a fold of whole groups or records."""
        place = np.argsort(np.argsort(y, kind="stable"))
        # Distances within the training data are too small, so the unit comes from samples that were left out.
        thirds = [place % 3 == part for part in range(3)]
        y = y if len(y) > len(set(y)) else y * 0  # with one sample of each class, they are judged as one
        unit = cls._farthest(x, y, thirds)
        fitted = cls._around(x, y)
        if not unit:
            return replace(fitted, whitening=fitted.whitening * 0, means=fitted.means * 0)
        limit = MARGIN * max(cls._farthest(x, y, held_out) / unit, 1) if len(held_out) else BLIND_LIMIT
        return cls(fitted.centre, fitted.whitening / unit, fitted.means / unit, limit)

    @classmethod
    def _farthest(cls, x: Array, y: Array, held_out: Sequence[Array]) -> float:
        """How far held-out samples lie from the others, at most; zero if there are too few to tell."""
        distances: list[float] = []
        for held in held_out:
            if (~held).sum() > 1:
                distances += cls._around(x[~held], y[~held]).distance(x[held & np.isin(y, y[~held])]).tolist()
        # Few samples show little of the tail.
        return float(np.quantile(distances, USUAL) * (1 + 3 / np.sqrt(len(distances)))) if distances else 0.0

    @classmethod
    def _around(cls, x: Array, y: Array) -> Self:
        classes, number = np.unique(y, return_inverse=True)
        centre = x.mean(axis=0, dtype=float)
        means = np.array([x[y == label].mean(axis=0, dtype=float) for label in classes]) - centre
        # A little of the spread between classes is left in, for classes with one sample.
        spread = Familiarity.around(x - 0.9 * means[number])
        whitening = np.linalg.inv(np.linalg.cholesky(spread.correlation)).T
        whitening /= np.nan_to_num(spread.scale, nan=1)[:, None]
        whitening[:, -1] *= np.sqrt(LEVEL_WEIGHT * x.shape[1])
        return cls(centre, whitening, means @ whitening)

    def distance(self, x: Array) -> Array:
        """The Mahalanobis distance to the nearest class; NaN for a missing reading."""
        z = (x - self.centre) @ self.whitening
        nearest = (np.vecdot(self.means, self.means) - 2 * z @ self.means.T).min(axis=1)
        return np.sqrt(np.maximum(np.vecdot(z, z) + nearest, 0))
