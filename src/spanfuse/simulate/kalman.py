"""Denoising by a Kalman filter, the step that Teng et al. time against their network."""

from dataclasses import dataclass
from time import perf_counter

import numpy as np
from scipy import linalg
from scipy.signal import correlate

from spanfuse.data.dataset import Array
from spanfuse.errors import InputError

MOST_STATES = 32
SAMPLES_PER_STATE = 8


@dataclass(frozen=True, eq=False)
class Denoising:
    time_s: Array
    true: Array
    observed: Array
    filtered: Array
    seconds: float  # to identify the model and filter this one signal


def denoise_example(signal: Array, rate_hz: float, noise: float = 0.2, seed: int = 0) -> Denoising:
    """Add white noise, as a share of the signal's standard deviation, and filter it out without seeing the signal."""
    from pykalman import KalmanFilter  # slow to import, and not part of the time per signal

    true = np.asarray(signal, dtype=float)
    if true.ndim != 1 or len(true) < 2 * SAMPLES_PER_STATE or not np.isfinite(true).all() or not np.ptp(true):
        raise InputError(f"the Kalman filter needs one signal that varies, of {2 * SAMPLES_PER_STATE} or more numbers.")
    observed = true + noise * true.std() * np.random.default_rng(seed).normal(size=len(true))
    started = perf_counter()
    standard = (observed - observed.mean()) / observed.std()
    states, _ = KalmanFilter(**_identify(standard)).filter(standard[:, None])
    filtered = observed.mean() + observed.std() * states[:, 0]
    return Denoising(np.arange(len(true)) / rate_hz, true, observed, filtered, perf_counter() - started)


def _identify(observed: Array) -> dict[str, Array]:
    """An autoregressive signal in white noise, whose state is its latest samples."""
    order = min(MOST_STATES, len(observed) // SAMPLES_PER_STATE)
    covariances = correlate(observed, observed)[len(observed) - 1 :][: order + 1] / len(observed)
    # White noise lifts every eigenvalue alike, so the smallest bounds it; the margin keeps the rest invertible.
    noise_variance = 0.95 * linalg.eigvalsh(linalg.toeplitz(covariances))[0]
    covariances[0] -= noise_variance
    weights = linalg.solve_toeplitz(covariances[:-1], covariances[1:])
    newest = np.eye(1, order)
    return {
        "transition_matrices": np.vstack([weights, np.eye(order - 1, order)]),
        "transition_covariance": (covariances[0] - weights @ covariances[1:]) * newest.T @ newest,
        "observation_matrices": newest,
        "observation_covariance": np.array([[noise_variance]]),
        "initial_state_covariance": linalg.toeplitz(covariances[:-1]),
    }
