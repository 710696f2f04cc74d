"""How unlike the training data a sample is."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from spanfuse.data import Array

MARGIN = 1.5  # beyond the farthest held-out training samples


@dataclass(frozen=True, eq=False)
class Familiarity:
    """A Mahalanobis distance with shrinkage, and the distance beyond which a sample is unfamiliar."""

    centre: Array
    whitening: Array  # (features, features)
    limit: float = np.inf

    @classmethod
    def fit(cls, x: Array, record: Array) -> Self:
        """The limit comes from distances to the other half of the records, since own distances are too small."""
        half = np.unique(record, return_inverse=True)[1] % 2 == 0
        if min(half.sum(), (~half).sum()) < 2:
            return cls.around(x)
        distances = np.concatenate([cls.around(x[side]).distance(x[~side]) for side in (half, ~half)])
        return replace(cls.around(x), limit=MARGIN * float(max(np.quantile(distances, 0.995), 1)))

    @classmethod
    def around(cls, x: Array) -> Self:
        samples, features = x.shape
        centre = x.mean(axis=0, dtype=float)
        scale = np.maximum(x.std(axis=0, dtype=float), 1e-6 * np.abs(centre) + 1e-30)
        z = (x - centre) / scale
        shrinkage = max(0.005, features / (features + samples))
        values, vectors = np.linalg.eigh((1 - shrinkage) * z.T @ z / samples + shrinkage * np.eye(features))
        return cls(centre, vectors / np.sqrt(values) / scale[:, None])

    def distance(self, x: Array) -> Array:
        """About 1 for a typical sample; NaN for a missing one."""
        return np.sqrt(np.mean(((x - self.centre) @ self.whitening) ** 2, axis=1))

    def unfamiliar(self, x: Array) -> Array:
        return self.distance(x) > self.limit
