"""The features as scikit-learn transformers."""

from typing import ClassVar, Self

import numpy as np
from joblib import cpu_count
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data
from threadpoolctl import ThreadpoolController

from spanfuse.data import Array
from spanfuse.features.feature import Feature

_LIBRARIES = ThreadpoolController()


class _Transformer(TransformerMixin, BaseEstimator):
    feature: ClassVar[str]

    def fit(self, x: ArrayLike, y: object = None) -> Self:
        validate_data(self, x, ensure_all_finite=False)
        return self

    def transform(self, x: ArrayLike) -> Array:
        """(signals, time) to (signals, features), on every core."""
        signals = validate_data(self, x, reset=False, dtype=[np.float32, np.float64])
        options = self.get_params()
        rate_hz = options.pop("rate_hz")
        with _LIBRARIES.limit(limits=1):
            return Feature(self.feature, options).of(signals, rate_hz, cpu_count())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


class WaveletFeatures(_Transformer):
    """RMS, spread, skewness and kurtosis of each band's spectrum, in the order A4, D4, D3, D2, D1."""

    feature = "wavelet"

    def __init__(self, wavelet: str = "sym4", depth: int = 4, rate_hz: float | None = None) -> None:
        self.wavelet, self.depth, self.rate_hz = wavelet, depth, rate_hz


class SpectrumFeatures(_Transformer):
    """Log power in at most `bins` equal bands."""

    feature = "spectrum"

    def __init__(self, bins: int = 128, rate_hz: float | None = None) -> None:
        self.bins, self.rate_hz = bins, rate_hz


class BandFeatures(_Transformer):
    """Log power in at most `bands` bands that widen with frequency."""

    feature = "bands"

    def __init__(self, bands: int = 32, rate_hz: float | None = None) -> None:
        self.bands, self.rate_hz = bands, rate_hz
