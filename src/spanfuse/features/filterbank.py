"""The spectra of a signal's wavelet bands, without reconstructing the bands. Equal to PyWavelets' symmetric mode.

A reconstructed band is a sum of shifted copies of one atom, weighted by its coefficients. So its spectrum is the atom's
spectrum times that of the coefficients, which are few. Only the atoms cut off by the signal's ends need their own.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import gcd

import numpy as np
import pywt
from numpy.lib.stride_tricks import as_strided
from scipy import fft

from spanfuse.data import Array

BLOCK = 16  # coefficients from one row of a matrix product; more would multiply mostly zeros
LONG = 2**15  # samples; a sum over the spectrum of a longer signal needs double precision


@dataclass(frozen=True, eq=False)
class Band:
    length: int  # of the signal
    stride: int  # samples between atoms
    whole: slice  # the coefficients whose atoms lie inside the signal
    whole_spectrum: Array  # (bins,), of the first of those atoms
    cut: Array  # the indices of the other coefficients
    cut_spectra: Array  # (cut, 2 * bins), real and imaginary parts interleaved
    frequency_powers: Array  # (bins, 5): cycles per sample above the band's lower edge, to the powers 0 to 4

    def spectrum(self, coefficients: Array) -> Array:
        """(signals, coefficients) -> (signals, bins): the real Fourier transform of the reconstructed band."""
        # Spacing values out by a divisor of the length only repeats their spectrum, so a shorter transform will do.
        repeats = gcd(self.length, self.stride)
        period, step = self.length // repeats, self.stride // repeats
        whole = coefficients[:, self.whole]
        spaced = np.zeros((len(whole), period), np.float32)
        spaced[:, : whole.shape[1] * step : step] = whole
        cycle = fft.fft(spaced)
        cycles, rest = divmod(len(self.whole_spectrum), period)
        spectrum = np.concatenate([cycle] * cycles + [cycle[:, :rest]], axis=1)
        spectrum *= self.whole_spectrum
        spectrum += (coefficients[:, self.cut] @ self.cut_spectra).view(np.complex64)
        return spectrum


@dataclass(frozen=True, eq=False)
class FilterBank:
    filters: Array  # (2, window, BLOCK): low and high pass, as banded matrices that filter and halve one window
    mirrors: list[
        tuple[Array, Array, int]
    ]  # per level: the indices that extend each end, and the coefficients it gives
    bands: list[Band]  # the approximation, then the details from coarse to fine

    def decompose(self, signals: Array) -> list[Array]:
        """(signals, time) in float32 -> each band's (signals, coefficients), as `pywt.wavedec` gives them."""
        approximation, details = signals, []
        for before, after, count in self.mirrors:
            padded = np.concatenate([approximation[:, before], approximation, approximation[:, after]], axis=1)
            blocks, (row, item) = -(-count // BLOCK), (padded.shape[1] * padded.itemsize, padded.itemsize)
            windows = as_strided(
                np.ascontiguousarray(padded),
                (blocks, len(signals), self.filters.shape[1]),
                (2 * BLOCK * item, row, item),
            )
            halves = np.empty((2, len(signals), blocks, BLOCK), np.float32)
            np.matmul(windows, self.filters[:, None], out=halves.swapaxes(1, 2))
            approximation, detail = halves.reshape(2, len(signals), -1)[:, :, :count]
            details.append(detail)
        return [approximation, *reversed(details)]


@lru_cache(maxsize=4)
def filter_bank(length: int, name: str, depth: int) -> FilterBank:
    wavelet = pywt.Wavelet(name)
    taps = wavelet.dec_len
    filters = np.zeros((2, 2 * BLOCK + taps - 2, BLOCK), np.float32)
    for column in range(BLOCK):
        filters[:, 2 * column : 2 * column + taps, column] = wavelet.dec_lo[::-1], wavelet.dec_hi[::-1]

    mirrors, details, size = [], [], length
    for level in range(1, depth + 1):
        count = pywt.dwt_coeff_len(size, taps, "symmetric")
        beyond = 2 * BLOCK * -(-count // BLOCK) - size
        extended = np.pad(np.arange(size), (taps - 2, beyond), mode="symmetric")
        mirrors.append((extended[: taps - 2], extended[taps - 2 + size :], count))
        details.append(_band("d", wavelet, level, count, length))
        size = count
    return FilterBank(filters, mirrors, [_band("a", wavelet, depth, size, length), *reversed(details)])


def _band(part: str, wavelet: pywt.Wavelet, level: int, count: int, length: int) -> Band:
    atom = pywt.upcoef(part, [1.0], wavelet, level=level)
    stride = 2**level
    starts = stride * np.arange(count) - (stride - 1) * (wavelet.rec_len - 2)
    inside = (starts >= 0) & (starts + len(atom) <= length)
    first = int(inside.argmax())

    def spectrum_at(start: int) -> Array:
        placed = np.zeros(length + 2 * len(atom))
        placed[len(atom) + start : 2 * len(atom) + start] = atom
        return fft.rfft(placed[len(atom) : -len(atom)]).astype(np.complex64)

    cut_spectra = np.array([spectrum_at(start) for start in starts[~inside]], np.complex64).reshape(-1, length // 2 + 1)
    # Moments about a frequency near the band lose fewer digits when they are made central.
    frequency = fft.rfftfreq(length) - (0.5 / stride if part == "d" else 0)
    return Band(
        length=length,
        stride=stride,
        whole=slice(first, first + int(inside.sum())),
        whole_spectrum=spectrum_at(starts[first]),
        cut=np.flatnonzero(~inside),
        cut_spectra=cut_spectra.view(np.float32),
        frequency_powers=np.vander(frequency, 5, increasing=True).astype(float if length > LONG else np.float32),
    )
