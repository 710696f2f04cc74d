"""The single number that an inspector reads from a waveform."""

from collections.abc import Sequence

import numpy as np

from spanfuse.data import Array
from spanfuse.errors import InputError
from spanfuse.features.spectral import TINY, power

RADAR_RATE_HZ = 1e8  # only radar is sampled this fast


def conventional(signals: Array, rate_hz: float | None, band_hz: Sequence[float] = (2e3, 2e4)) -> Array:
    """Attenuation for radar, and the peak frequency for impact echo."""
    if rate_hz is None:
        raise InputError("the conventional methods need a sample rate. Give it with data.sample_rate=HZ.")
    return attenuation(signals) if rate_hz > RADAR_RATE_HZ else peak_frequency(signals, rate_hz, band_hz)


def peak_frequency(signals: Array, rate_hz: float, band_hz: Sequence[float]) -> Array:
    """(signals, 1): the strongest frequency within the band, in Hz."""
    frequencies = np.fft.rfftfreq(signals.shape[-1], 1 / rate_hz)[1:]
    inside = (frequencies >= band_hz[0]) & (frequencies <= band_hz[1])
    if not inside.any():
        raise InputError(
            f"signals at {rate_hz:g} Hz hold nothing from {band_hz[0]:g} to {band_hz[1]:g} Hz. "
            "Set model.band_hz=[LOW,HIGH]."
        )
    return frequencies[inside][power(signals, taper=0)[:, inside].argmax(axis=1)][:, None]


def attenuation(traces: Array) -> Array:
    """(traces, 1): how far the strongest reflection lies below the direct wave, in dB."""
    from scipy.signal import hilbert

    envelope = np.abs(hilbert(traces - traces.mean(axis=1, keepdims=True))) + TINY
    time = np.arange(traces.shape[1])
    # The direct wave is the first strong arrival, and ends where its envelope stops falling.
    start = (envelope >= envelope.max(axis=1, keepdims=True) / 2).argmax(axis=1)[:, None]
    highest = np.maximum.accumulate(envelope, axis=1)
    trough = (time > start) & (envelope < highest / 2) & (np.diff(envelope, append=np.inf) > 0)
    late = np.maximum.accumulate(trough, axis=1)
    direct, reflection = (np.where(part, envelope, TINY).max(axis=1, keepdims=True) for part in (~late, late))
    return 20 * np.log10(direct / np.maximum(reflection, 1e-6 * direct))
