import shutil

import numpy as np
import pytest

import spanfuse


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("SPANFUSE_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def run():
    def compare(data, *overrides):
        return spanfuse.compare(data, "tracking=none", "execution.cache=false", *overrides)

    return compare


@pytest.fixture(scope="session")
def tones():
    """Sensors that hear, in noise, a tone whose pitch is the record's state."""

    def make(states, strengths=(1.0, 1.0, 1.0), length=128, seed=0):
        random, states = np.random.default_rng(seed), np.asarray(states)
        cycles = (0.1 + 0.3 * states / max(states.max(), 1))[:, None] * np.arange(length)
        return {
            name: strength * np.sin(2 * np.pi * (cycles + random.random((len(states), 1))))
            + random.standard_normal(cycles.shape)
            for name, strength in zip("abcdefgh", strengths, strict=False)
        }

    return make


@pytest.fixture
def description(request, sample_data, tmp_path):
    """One of the pipelines' survey descriptions, beside its data."""

    def placed(path, folder):
        (tmp_path / "data").symlink_to(sample_data.resolve() / folder)
        return shutil.copy(request.config.rootpath / "pipelines" / path, tmp_path)

    return placed
