"""A structure's resonances: found in healthy spectra, then measured in each sample.

Spectra are log power by (samples, sensors, lines), NaN for a missing sensor.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from spanfuse.data import Array

MOST_PEAKS = 24
PROMINENCE = 0.3  # in log power
REACH = 1.5  # of a peak's window, in its widths at half height
BANDS = 32
DIGITS = 9  # kept, so that equal signals measure the same whatever the order of the sums
STRETCHES = np.exp(np.linspace(-0.1, 0.1, 201))  # of the frequency axis, by weather


@dataclass(frozen=True, eq=False)
class Modes:
    """The resonances in some samples."""

    places: Array  # (samples, sensors, peaks): log frequency, from the usual
    levels: Array  # likewise, log power
    weights: Array  # (sensors, peaks): how clearly each sensor sees each peak

    def take(self, rows: Array) -> Self:
        return replace(self, places=self.places[rows], levels=self.levels[rows])

    def without(self, sensors: Array) -> Self:
        """`sensors` is a mask of (samples, sensors), or one for all samples."""
        places, levels = (np.where(sensors[..., None], np.nan, own) for own in (self.places, self.levels))
        return replace(self, places=places, levels=levels)

    def frequencies(self) -> Array:
        """(samples, peaks), from the sensors that there are."""
        return _mean(self.places, self.weights, axis=1)

    def shapes(self) -> Array:
        """(peaks, samples, sensors): each sensor's part in each mode, whatever its gain and the mode's excitation."""
        parts = self.levels - self.levels.mean(axis=2, keepdims=True)  # removes the gain exactly; the rest refines
        for axis in (1, 2, 1, 2, 1):
            parts = parts - np.expand_dims(_mean(parts, self.weights, axis), axis)
        alone = (~np.isnan(parts[..., :1])).sum(axis=1, keepdims=True) < 2
        return np.where(alone, np.nan, parts).transpose(2, 0, 1)


@dataclass(frozen=True, eq=False)
class Resonances:
    template: Array  # (sensors, lines): the usual shares of each sensor's power
    windows: Array  # (lines, peaks)
    usual_places: Array  # (sensors, peaks)
    usual_levels: Array

    @classmethod
    def find(cls, spectra: Array) -> Self:
        shares = _shares(spectra)
        template = _mean(shares, 1, axis=0)
        for _ in range(2):  # weather blurs the first
            template = _mean(_resampled(shares, _stretch(shares, template)), 1, axis=0)
        windows = _peak_windows(_mean(template, 1, axis=0), len(spectra))
        found = cls(template, windows, np.zeros(1), np.zeros(1))
        modes, _ = found.measure(spectra)
        return replace(found, usual_places=_mean(modes.places, 1, axis=0), usual_levels=_mean(modes.levels, 1, axis=0))

    def measure(self, spectra: Array) -> tuple[Modes, Array]:
        """Also each sensor's outline: log power by (samples, sensors, bands), less the level, which follows traffic.

        Weather moves all the peaks together. Undoing that first keeps each measure nearly linear in it.
        """
        stretch = _stretch(_shares(spectra), self.template)
        power, line = _resampled(np.exp(spectra), stretch), np.arange(1, len(self.windows) + 1)[:, None]
        within = power @ self.windows
        places = np.log(power @ (self.windows * line) / within * stretch[:, None, None])
        clearness = np.nan_to_num(self.template @ self.windows / np.median(self.template, axis=1, keepdims=True))
        middles, apart = np.linspace(1, len(line), min(BANDS, len(line) // 2), retstep=True)
        bands = np.log(power @ np.maximum(1 - np.abs(line - middles) / apart, 0))
        measures = places - self.usual_places, np.log(within) - self.usual_levels, bands - bands.mean(2, keepdims=True)
        places, levels, outlines = (own.round(DIGITS) for own in measures)
        return Modes(places, levels, clearness), outlines


def _shares(spectra: Array) -> Array:
    power = np.exp(spectra)
    return power / power.sum(axis=2, keepdims=True)


def _stretch(shares: Array, template: Array) -> Array:
    """The factor by which each sample's frequencies exceed the template's. Each sensor has the same say."""
    likeness = np.zeros((len(shares), len(STRETCHES)))
    for own, usual in zip(shares.swapaxes(0, 1), template, strict=True):
        candidates = np.sqrt(_resampled(np.tile(usual, (len(STRETCHES), 1)), 1 / STRETCHES))
        likeness += np.nan_to_num(np.sqrt(own) @ candidates.T / np.linalg.norm(candidates, axis=1))
    return STRETCHES[likeness.argmax(axis=1)]


def _resampled(power: Array, stretch: Array) -> Array:
    """Each of (samples, ..., lines), read at `stretch` times each line's frequency."""
    lines = power.shape[-1]
    at = np.clip(stretch[:, None] * np.arange(1, lines + 1) - 1, 0, lines - 1.001)
    at = at.reshape(len(power), *[1] * (power.ndim - 2), lines)
    below, above = (np.take_along_axis(power, at.astype(int) + step, -1) for step in (0, 1))
    return below + (above - below) * (at % 1).astype(np.float32)


def _peak_windows(usual: Array, samples: int) -> Array:
    """A bell on each peak, cut off at the valleys beside it."""
    from scipy.ndimage import gaussian_filter1d
    from scipy.signal import find_peaks, peak_widths

    height = gaussian_filter1d(np.log(usual), max(0.5, len(usual) / 500))
    peaks, about = find_peaks(height, prominence=max(PROMINENCE, 3 / np.sqrt(samples)))
    peaks = np.sort(peaks[np.argsort(-about["prominences"])[:MOST_PEAKS]])
    valleys = [left + height[left:right].argmin() for left, right in pairwise(peaks)]
    widths = np.maximum(peak_widths(np.exp(height), peaks)[0], 1)
    line = np.arange(len(usual))[:, None]
    own = np.searchsorted(valleys, line, "right") == np.arange(len(peaks))
    return own * np.exp(-0.5 * ((line - peaks) / (REACH * widths)) ** 2)


def _mean(values: Array, weights: Array | int, axis: int) -> Array:
    """Of the values that are not NaN."""
    total = (weights * ~np.isnan(values)).sum(axis=axis)
    return np.nansum(values * weights, axis=axis) / np.where(total > 0, total, np.nan)
