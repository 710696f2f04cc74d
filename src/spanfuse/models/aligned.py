"""A classifier on spectra that are first stretched to match the training data's.

Temperature moves all of a structure's resonances by one ratio, often further than damage moves any. Damage moves
each by a ratio of its own, so it shows in what is left.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from spanfuse.data import Array
from spanfuse.models.protocol import Classifier, Fitted, Task

STRETCHES = np.exp(np.linspace(-0.1, 0.1, 161))
ROUNDS = 3  # of matching spectra to the template and averaging them into a sharper one
TEMPLATE_SAMPLES = 200


@dataclass(frozen=True, eq=False)
class FittedAligned:
    template: Array  # (channels, lines): the usual amplitude spectra
    edges: Array  # (2 * bands + 3,), in lines; each band spans four steps, so neighbours overlap by half
    floor: float
    fill: Array  # stands in for a missing channel's bands; NaN where the classifier copes without
    fitted: Fitted

    def scores(self, x: Array) -> Array:
        bands = _bands(x, self.template, self.edges, self.floor)
        return self.fitted.scores(np.where(np.isnan(bands), self.fill, bands))


@dataclass(frozen=True)
class Aligned:
    """It takes the feature `power`: (samples, channels, lines), each channel with a mean of one."""

    classifier: Classifier
    bands: int = 64
    floor: float = 0.05  # added before the logarithm, to hide the valleys, where noise rules

    accepts_missing: ClassVar[bool] = True

    @property
    def gives_likelihoods(self) -> bool:
        return getattr(self.classifier, "gives_likelihoods", False)

    def fit(self, task: Task) -> FittedAligned:
        some = task.x[:: -(-len(task.x) // TEMPLATE_SAMPLES)]
        amplitudes, lines = np.sqrt(some), np.arange(task.x.shape[-1])
        template = _mean(amplitudes)
        for _ in range(ROUNDS):
            template = _mean(_read(amplitudes, lines * _stretches(some, template)))
        # Bands are narrow where the structure rings, however much faster than that it was sampled.
        weight = np.r_[0, np.cumsum(template.sum(axis=0) + 1e-6, dtype=float)]
        steps = np.linspace(0, weight[-1], 2 * min(self.bands, len(lines) // 2) + 3)
        edges = np.interp(steps, weight, np.arange(len(weight)))
        bands = _bands(task.x, template, edges, self.floor)
        fill = _mean(bands) * (np.nan if getattr(self.classifier, "accepts_missing", False) else 1)
        fitted = self.classifier.fit(Task(np.where(np.isnan(bands), fill, bands), task.y, task.seed))
        return FittedAligned(template, edges, self.floor, fill, fitted)


def _mean(values: Array) -> Array:
    """Over the samples that have a value; zero where none has."""
    return np.nansum(values, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0, dtype=np.float32), 1)


def _stretches(power: Array, template: Array) -> Array:
    """(samples, 1, 1): the stretch of the template that correlates best with each sample's channels."""
    stretched = _read(template[None], np.arange(template.shape[1]) / STRETCHES[:, None, None])
    stretched -= stretched.mean(axis=-1, keepdims=True)
    stretched /= np.linalg.norm(stretched, axis=-1, keepdims=True) + 1e-30
    amplitudes = np.sqrt(np.fmax(power, 0)).reshape(len(power), -1)
    return STRETCHES[(amplitudes @ stretched.reshape(len(STRETCHES), -1).T).argmax(axis=1), None, None]


def _bands(power: Array, template: Array, edges: Array, floor: float) -> Array:
    """Log power in each band, after the stretch; NaN for a missing channel."""
    stretches = _stretches(power, template)
    running = np.cumulative_sum(power, axis=-1, include_initial=True)
    density = np.diff(_read(running, (edges - 0.5) * stretches + 0.5)) / np.diff(edges).astype(np.float32)
    halves = density[..., :-1] + density[..., 1:]
    bands = (halves[..., :-2:2] + halves[..., 1:-1:2] + halves[..., 2::2]) / 6
    return np.log(np.maximum(bands, 0) + floor).reshape(len(power), -1)


def _read(values: Array, places: Array) -> Array:
    """Linear interpolation along the last axis, with the ends held."""
    count, places = values.shape[-1], places.astype(np.float32)
    below = np.floor(places).clip(0, count - 2)
    at = below.astype(np.intp) + count * np.arange(values.size // count).reshape(*values.shape[:-1], 1)
    low, high = values.ravel().take(at), values.ravel()[1:].take(at)
    return low + (high - low) * (places - below).clip(0, 1)
