"""A storeyed frame as masses and springs: a structure that shares no code with spanfuse's own simulator."""

import numpy as np

from spanfuse import Dataset

RATE_HZ = 200.0


def chain(
    storeys: int,
    sensors: list[int],
    loss: float,
    samples: int,
    excitation: str,
    noise: float = 0.1,
    days: int = 6,
    records: int = 4,
    seed: int = 0,
) -> Dataset:
    """Each state softens one spring by `loss`; each day changes all of them by up to 8 %.

    `excitation` is "hammer" at the top, "roving" for a hammer at any storey, or "ambient".
    """
    random = np.random.default_rng(seed)
    design, stretch = 4e4 * random.uniform(0.7, 1.3, storeys), np.eye(storeys) - np.eye(storeys, k=-1)
    signals, labels, groups = [], [], []
    for day, weather in enumerate(random.uniform(0.92, 1.08, days)):
        for state in np.repeat(np.arange(storeys + 1), records):
            springs = design * weather * random.normal(1, 0.005, storeys)
            springs[state - 1] *= 1 - loss * (state > 0)
            response = _accelerations(stretch.T * springs @ stretch, _forces(storeys, samples, excitation, random))
            heard = response[sensors, -samples:]
            signals.append(heard + noise * heard.std() * random.standard_normal(heard.shape))
            labels.append(f"storey {state}" if state else "intact")
            groups.append(f"day {day}")
    sources = {f"floor {floor}": own for floor, own in zip(sensors, np.swapaxes(signals, 0, 1), strict=True)}
    return Dataset.from_arrays(sources, labels, groups, RATE_HZ)


def _forces(storeys: int, samples: int, excitation: str, random: np.random.Generator) -> np.ndarray:
    forces = random.standard_normal((storeys, 4096)) * (excitation == "ambient")
    if excitation != "ambient":
        forces[-1 if excitation == "hammer" else random.integers(storeys), -samples + random.integers(5, 30)] = 1
    return forces * random.lognormal(0, 0.3)


def _accelerations(stiffness: np.ndarray, forces: np.ndarray, damping: float = 0.01) -> np.ndarray:
    squares, shapes = np.linalg.eigh(stiffness)
    natural, length = np.sqrt(squares)[:, None], forces.shape[1]
    driving = 2 * np.pi * np.fft.rfftfreq(2 * length, 1 / RATE_HZ)
    gain = -(driving**2) / (natural**2 - driving**2 + 2j * damping * natural * driving)
    return shapes @ np.fft.irfft(gain * np.fft.rfft(shapes.T @ forces, 2 * length))[:, :length]
