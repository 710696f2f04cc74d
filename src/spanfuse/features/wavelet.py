"""Mohamadi's wavelet features: four statistics of each reconstructed band's amplitude spectrum (equations 3 to 7)."""

import numpy as np
import pywt

from spanfuse.data import Array
from spanfuse.errors import InputError
from spanfuse.features.filterbank import FilterBank, filter_bank

CHUNK = 2**18  # samples worked on at once: few enough to stay in the processor's cache


def wavelet_features(signals: Array, rate_hz: float | None = None, wavelet: str = "sym4", depth: int = 4) -> Array:
    """(signals, time) -> (signals, 4 * (depth + 1)): bands A4, D4 ... D1, each as RMS, spread, skewness, kurtosis.

    The spread is in Hz, or in cycles per sample where there is no rate. A band with nothing in it gives zeros.
    """
    count, length = signals.shape
    _check(length, wavelet, depth)
    bank = filter_bank(length, wavelet, depth)
    sums = np.empty((count, depth + 1, 6))
    rows = max(CHUNK // length, 1)
    for start in range(0, count, rows):
        sums[start : start + rows] = _spectral_sums(signals[start : start + rows], bank)
    return _statistics(sums, length // 2 + 1, rate_hz or 1.0).reshape(count, 4 * (depth + 1))


def _check(length: int, wavelet: str, depth: int) -> None:
    if wavelet not in pywt.wavelist(kind="discrete"):
        raise InputError(f'wavelet "{wavelet}" is not a discrete wavelet of PyWavelets. Try sym4, db4, coif2 or haar.')
    if depth < 1:
        raise InputError(f"wavelet depth {depth} leaves no bands. Use a depth of 1 or more.")
    if length < 2**depth:
        raise InputError(
            f"wavelet depth {depth} needs signals of at least {2**depth} samples, and these have {length}. "
            "Lower the depth, or raise data.window."
        )


def _spectral_sums(signals: Array, bank: FilterBank) -> Array:
    """(signals, bands, 6): the amplitude spectrum summed against frequency to the powers 0 to 4, then its norm."""
    # Single precision is twice as fast, and enough once the offset and the unit are set aside.
    low, high = signals.min(axis=1, keepdims=True), signals.max(axis=1, keepdims=True)
    offset = np.clip(signals.mean(axis=1, keepdims=True), low, high)  # so that a flat signal leaves exactly zero
    unit = np.where(low < high, np.maximum(high - offset, offset - low), 1)
    centred = signals - offset
    centred /= unit
    scale = unit.astype(float)

    sums = np.empty((len(signals), len(bank.bands), 6))
    for index, coefficients in enumerate(bank.decompose(centred.astype(np.float32, copy=False))):
        band = bank.bands[index]
        spectrum = band.spectrum(coefficients)
        at_zero = 0.0
        if index == 0:  # the offset belongs to the approximation's first bin, where it adds to no higher moment
            at_zero = np.abs(spectrum[:, 0].real + offset[:, 0] / scale[:, 0] * signals.shape[1])
            spectrum[:, 0] = 0
        amplitude = np.abs(spectrum)
        sums[:, index, :5] = amplitude @ band.frequency_powers
        sums[:, index, 5] = np.vecdot(amplitude, amplitude)
        sums[:, index, 0] += at_zero
        sums[:, index, 5] += at_zero**2
    sums[..., 5] = np.sqrt(sums[..., 5]) * scale
    return sums


def _statistics(sums: Array, bins: int, rate_hz: float) -> Array:
    """(signals, bands, 6) -> (signals, bands, 4): central moments from raw ones."""
    total, *raw, norm = np.moveaxis(sums, -1, 0)
    mean, second, third, fourth = (_ratio(moment, total) for moment in raw)
    square = mean * mean
    variance = np.maximum(second - square, 0)
    spread = np.sqrt(variance)
    skewness = _ratio(third - mean * (3 * second - 2 * square), variance * spread)
    kurtosis = _ratio(fourth - 4 * mean * third + square * (6 * second - 3 * square), variance * variance)
    return np.stack([norm / np.sqrt(bins), spread * rate_hz, skewness, kurtosis], axis=-1)


def _ratio(above: Array, below: Array) -> Array:
    return np.divide(above, below, out=np.zeros_like(above), where=below != 0)
