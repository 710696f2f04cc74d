import numpy as np
import pytest

import spanfuse
from spanfuse import Dataset, InputError


def decks(damaged, seed=0, strength=4.0, labels=("sound", "void")):
    """`damaged` is (decks, rows, columns), on a grid of 0.5."""
    deck, y, x = np.indices(damaged.shape).reshape(3, -1)
    random, state = np.random.default_rng(seed), damaged.ravel().astype(int)
    sources = {"clear": strength * state + random.standard_normal(len(x)), "faint": random.normal(state / 2)}
    return Dataset.from_arrays(sources, np.array(labels)[state], deck, x=x / 2, y=y / 2)


def patches(count, rows=slice(3, 9), columns=slice(2, 8)):
    damaged = np.zeros((count, 12, 12), bool)
    damaged[:, rows, columns] = True
    return damaged


@pytest.fixture(scope="module")
def comparison(run):
    return run(decks(patches(4), strength=1.5))


def test_neighbours_help_and_the_area_is_close(comparison):
    assert comparison.model.fusion.smoothing.radius > 0
    assert comparison.metrics["damage_auc"] > 0.95  # each point alone allows 0.87
    areas = comparison.tables["areas"]
    np.testing.assert_allclose(areas["surveyed_area"], 36)
    np.testing.assert_allclose(areas["damaged_area"], 9, atol=2.5)
    assert areas["damaged_area"].mean() == pytest.approx(9, abs=0.5)


@pytest.mark.parametrize("everywhere", [True, False])
def test_a_deck_damaged_everywhere_or_nowhere_comes_out_so(comparison, everywhere):
    areas = spanfuse.predict(comparison.model, decks(np.full((1, 12, 12), everywhere), 1, 1.5)).tables["areas"]
    assert areas["damaged_percent"].item() == pytest.approx(100 * everywhere, abs=12)


@pytest.mark.parametrize("model", ["auto", "logistic", "wavelet_svm"])
def test_a_defect_that_lies_in_one_block_is_still_found(run, model):
    comparison = run(decks(patches(2, slice(0, 4), slice(0, 4)), strength=6), f"model={model}")
    assert comparison.metrics["recall"] > 0.9
    assert comparison.metrics["precision"] > 0.9


def test_an_unclear_sound_class_is_asked_for(run):
    data = decks(patches(2), labels=("x", "a"))
    with pytest.raises(InputError, match="baseline="):
        run(data)
    points = run(data, "baseline=x").tables["map"]
    damage = points.groupby("label")["selected in training"].mean()
    assert damage["x"] < 0.1 < 0.9 < damage["a"]
