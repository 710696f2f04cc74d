"""Kernel ridge regression on class indicators, which is as accurate as an SVM and has a closed form."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from spanfuse.data import Array
from spanfuse.models.protocol import Task
from spanfuse.models.scaling import Scaling

GAIN = 8.0  # from indicators to about the scale of log-probabilities
CHUNK = 2048  # samples


@dataclass(frozen=True, eq=False)
class FittedRidge:
    scaling: Scaling  # with the kernel's width in it
    centres: Array  # (centres, features)
    weights: Array  # (centres, classes)

    def scores(self, x: Array) -> Array:
        parts = np.split(self.scaling(x), range(CHUNK, len(x), CHUNK))
        return np.concatenate([_kernel(part, self.centres) @ self.weights for part in parts])


@dataclass(frozen=True)
class Ridge:
    gamma: float = 0.5  # per feature, after standardising
    penalty: float = 0.1
    centres: int = 500  # with more samples than this, a random few span the kernel, and time stays linear
    standardise: bool = True  # or else features in one unit keep their sizes, so that the quiet ones count for little

    gives_likelihoods: ClassVar[bool] = True

    def fit(self, task: Task) -> FittedRidge:
        from scipy.linalg import cho_factor, cho_solve

        standard = Scaling.of(task.x)
        scale = standard.scale if self.standardise else np.sqrt(task.x.var(axis=0).mean(keepdims=True) + 1e-12)
        scaling = Scaling(standard.mean, scale * np.float32(np.sqrt(task.x.shape[1] / self.gamma)))
        x, counts = scaling(task.x), np.bincount(task.y)
        # Classes weigh the same, so the scores are likelihoods; the pipeline adds the prior.
        weight = (len(x) / len(counts) / counts)[task.y]
        targets = GAIN * (np.eye(len(counts))[task.y] - 1 / len(counts))
        if len(x) <= self.centres:
            centres, right = x, targets
            left = _kernel(x, x) + np.diag(self.penalty / weight + 1e-5)
        else:
            centres = x[_spread_over_classes(task, self.centres)]
            left = self.penalty * _kernel(centres, centres) + 1e-4 * np.eye(len(centres))
            right = np.zeros((len(centres), len(counts)))
            for rows in np.split(np.arange(len(x)), range(CHUNK, len(x), CHUNK)):
                root = np.sqrt(weight[rows, None])
                basis = _kernel(x[rows], centres) * root
                left, right = left + basis.T @ basis, right + basis.T @ (targets[rows] * root)
        return FittedRidge(scaling, centres, cho_solve(cho_factor(left), right).astype(np.float32))


def _kernel(x: Array, centres: Array) -> Array:
    """A Gaussian in single precision, at twice the speed of the SVM's; the lower limit avoids slow denormals."""
    exponent = x @ (2 * centres.T)
    exponent -= np.vecdot(x, x)[:, None]
    exponent -= np.vecdot(centres, centres)
    return np.exp(np.clip(exponent, -30, 0, out=exponent), out=exponent)


def _spread_over_classes(task: Task, count: int) -> Array:
    """A random choice in which a rare class is not left out."""
    draws = np.random.default_rng(task.seed).random(len(task.y)) * np.bincount(task.y)[task.y]
    return np.argsort(draws)[:count]
