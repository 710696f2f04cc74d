import numpy as np
import pytest

from spanfuse.errors import InputError
from spanfuse.simulate.kalman import denoise_example

TIME_S = np.arange(400) / 100
RINGING = 5 + np.exp(-0.3 * TIME_S) * (np.sin(2 * np.pi * 4.4 * TIME_S) + 0.5 * np.sin(2 * np.pi * 21 * TIME_S))


def error_left(result):
    return np.linalg.norm(result.filtered - result.true) / np.linalg.norm(result.observed - result.true)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e4])
def test_filtering_removes_noise_in_any_unit(unit):
    result = denoise_example(unit * RINGING, 100)
    assert np.std(result.observed - result.true) == pytest.approx(0.2 * unit * RINGING.std(), rel=0.1)
    assert error_left(result) < 0.8
    assert result.seconds > 0
    np.testing.assert_allclose(result.time_s, TIME_S)


def test_filtering_helps_on_the_bridge_with_its_many_modes(simulate):
    sources = simulate("bridge", "damage.states=[]").sources.values()
    assert max(error_left(denoise_example(source.readings[0], 100)) for source in sources) < 0.95


def test_the_seed_decides_the_noise():
    first, again, other = (denoise_example(RINGING, 100, seed=seed).filtered.tobytes() for seed in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize("signal", [np.zeros(400), RINGING[:5], RINGING * np.nan, RINGING.reshape(20, 20)])
def test_a_signal_that_cannot_be_modelled_is_refused(signal):
    with pytest.raises(InputError, match="one signal that varies"):
        denoise_example(signal, 100)
