import numpy as np
import pytest
import pywt

from spanfuse.errors import InputError
from spanfuse.features.wavelet import CHUNK, wavelet_features

pytestmark = pytest.mark.filterwarnings("error", "ignore:Level value of")


def textbook(signal, rate_hz=1.0, wavelet="sym4", depth=4):
    """Equations 3 to 7 of Mohamadi et al., as written."""
    coefficients = pywt.wavedec(signal.astype(float), wavelet, level=depth)
    f = np.fft.rfftfreq(len(signal), 1 / rate_hz)
    features = []
    for kept in coefficients:
        band = pywt.waverec([c if c is kept else np.zeros_like(c) for c in coefficients], wavelet)[: len(signal)]
        p = np.abs(np.fft.rfft(band))
        centroid = np.sum(p * f) / p.sum()
        spread = np.sqrt(np.sum((f - centroid) ** 2 * p) / p.sum())
        skewness = np.sum((f - centroid) ** 3 * p) / (spread**3 * p.sum())
        kurtosis = np.sum((f - centroid) ** 4 * p) / (spread**4 * p.sum())
        features += [np.sqrt(np.mean(p**2)), spread, skewness, kurtosis]
    return features


def assert_textbook(signals, **settings):
    ours = wavelet_features(signals, **settings)
    theirs = np.array([textbook(signal, **settings) for signal in signals])
    skewness = np.arange(ours.shape[1]) % 4 == 2  # passes through zero, so it needs an absolute tolerance
    np.testing.assert_allclose(ours[:, ~skewness], theirs[:, ~skewness], rtol=2e-4)
    np.testing.assert_allclose(ours[:, skewness], theirs[:, skewness], rtol=2e-4, atol=2e-4)


def noise(count, length):
    return np.random.default_rng(0).normal(size=(count, length))


@pytest.mark.parametrize("length", [16, 17, 31, 100, 101, 106, 127, 250, 256, 1000, 1021, 4096, 20_000])
def test_features_equal_the_equations_at_any_length(length):
    assert_textbook(noise(2, length), rate_hz=12_000.0)


@pytest.mark.parametrize("wavelet", ["haar", "db2", "db10", "coif3", "bior2.4", "rbio3.1"])
@pytest.mark.parametrize(("depth", "length"), [(1, 64), (3, 75), (6, 1000)])
def test_features_equal_the_equations_for_other_wavelets_and_depths(wavelet, depth, length):
    assert_textbook(noise(2, length), wavelet=wavelet, depth=depth)


@pytest.mark.parametrize("cycles_per_sample", [0.004, 0.03125, 0.11, 0.25, 0.49])
@pytest.mark.parametrize("decay", [0, 0.01])
def test_features_equal_the_equations_for_ringing(cycles_per_sample, decay):
    time = np.arange(2048)
    assert_textbook((np.exp(-decay * time) * np.sin(2 * np.pi * cycles_per_sample * time + 1))[None])


@pytest.mark.parametrize(
    ("scale", "offset", "dtype"),
    [(1e-60, 0, float), (1e60, 0, float), (1, 1e6, float), (1e-30, 0, "f4"), (1e30, 0, "f4"), (1, -1e4, "f4")],
)
def test_extreme_amplitudes_and_offsets_lose_no_accuracy(scale, offset, dtype):
    assert_textbook((noise(3, 500) * scale + offset).astype(dtype))


def test_integer_counts_are_accepted():
    assert_textbook((noise(3, 500) * 8000).astype(np.int16))


@pytest.mark.parametrize("level", [0.0, 0.1, -7.0])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_flat_signal_has_only_its_level(level, dtype):
    features = wavelet_features(np.full((1, 100), level, dtype))[0]
    assert features[0] == pytest.approx(abs(level) * 100 / np.sqrt(51))
    assert not features[1:].any()


def test_chunks_and_memory_layout_do_not_matter_and_the_input_is_untouched():
    signals = np.asfortranarray(noise(2 * CHUNK // 1024 + 1, 1024))
    before = signals.copy()
    assert_textbook(signals)
    np.testing.assert_array_equal(signals, before)


def test_no_signals_give_no_rows():
    assert wavelet_features(np.empty((0, 100))).shape == (0, 20)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"depth": 7}, "at least 128 samples"), ({"depth": 0}, "depth of 1"), ({"wavelet": "morl"}, '"morl"')],
)
def test_meaningless_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        wavelet_features(noise(1, 100), **settings)


def test_a_signal_may_be_longer_than_a_chunk():
    assert_textbook(noise(2, CHUNK * 5 // 4))
