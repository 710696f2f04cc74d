"""How far a source's reading lies from every class that was seen in training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from spanfuse.data import Array
from spanfuse.models.familiarity import Familiarity

USUAL = 0.99  # the share of training samples within a distance of one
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
    def fit(cls, x: Array, y: Array, held_out: Sequence[Array] = ()) -> Self:
        """`held_out` are masks of the samples, each a fold."""
        classes, number = np.unique(y, return_inverse=True)
        centre = x.mean(axis=0, dtype=float)
        means = np.array([x[y == label].mean(axis=0, dtype=float) for label in classes]) - centre
        # A little of the spread between classes is left in, for classes with one sample.
        spread = Familiarity.around(x - 0.9 * means[number])
        whitening = (
            np.linalg.inv(np.linalg.cholesky(spread.correlation)).T / np.nan_to_num(spread.scale, nan=1)[:, None]
        )
        whitening[:, -1] *= np.sqrt(LEVEL_WEIGHT * x.shape[1])
        whitening /= max(np.quantile(cls(centre, whitening, means @ whitening).distance(x), USUAL), 1e-3)
        fitted = cls(centre, whitening, means @ whitening)
        folds = [(~held, held & np.isin(y, y[~held])) for held in held_out]
        distances = [cls.fit(x[rest], y[rest]).distance(x[held]) for rest, held in folds if held.any()]
        if not distances:
            return fitted
        return replace(fitted, limit=MARGIN * max(float(np.quantile(np.concatenate(distances), USUAL)), 1))

    def distance(self, x: Array) -> Array:
        """The Mahalanobis distance to the nearest class; NaN for a missing reading."""
        z = (x - self.centre) @ self.whitening
        nearest = (np.vecdot(self.means, self.means) - 2 * z @ self.means.T).min(axis=1)
        return np.sqrt(np.maximum(np.vecdot(z, z) + nearest, 0))
