import numpy as np
import pytest

from spanfuse import Dataset, InputError


@pytest.mark.parametrize("groups", [1, 2])
def test_one_or_two_groups(run, tones, groups):
    states = np.arange(24) % 3
    comparison = run(Dataset.from_arrays(tones(states), states, np.arange(24) * groups // 24))
    assert comparison.metrics["split"] == ("records", "groups")[groups - 1]
    assert comparison.metrics["accuracy"] > 0.9


def test_a_class_absent_from_a_fold_is_missed_and_named(run, tones):
    states = np.r_[np.arange(36) % 2, [2] * 4]
    groups = np.r_[np.arange(36) // 12, [0] * 4]
    comparison = run(Dataset.from_arrays(tones(states), np.array(["a", "b", "rare"])[states], groups))
    assert comparison.metrics["balanced_accuracy"] == pytest.approx(2 / 3, abs=0.02)
    assert any("lacks" in note and "rare" in note for note in comparison.notes)
    assert "rare" in comparison.model.classes


def test_one_defect_in_a_hundred(run, tones):
    states = (np.arange(600) % 100 == 0).astype(int)
    comparison = run(Dataset.from_arrays(tones(states), np.array(["sound", "crack"])[states]))
    assert comparison.metrics["recall"] > 0.8
    assert comparison.metrics["precision"] > 0.8


def test_a_lone_defect_is_not_claimed_to_be_found(run, tones):
    states = (np.arange(100) == 0).astype(int)
    with pytest.raises(InputError, match="Each class needs records on both sides"):
        run(Dataset.from_arrays(tones(states), np.array(["sound", "crack"])[states]))


def test_59_classes_of_4_windows(run, tones):
    states = np.tile(np.arange(59), 2)
    data = Dataset.from_arrays(tones(states, (4, 4), 400), states, split=np.repeat(["train", "test"], 59))
    assert run(data, "data.window=100").metrics["accuracy"] > 0.9


def test_scalars_alone(run):
    random, states = np.random.default_rng(0), np.arange(200) % 2
    sources = {name: 2 * states + random.standard_normal(200) for name in ("hcp", "er", "moisture")}
    metrics = run(Dataset.from_arrays(sources, states)).metrics
    assert metrics["accuracy"] > 0.92
    assert metrics["verdict"] == "win"


def test_a_source_that_one_group_lacks(run, tones):
    states, groups = np.arange(60) % 2, np.arange(60) // 20
    signals = tones(states)
    signals["c"][groups != 0] = np.nan
    assert run(Dataset.from_arrays(signals, states, groups)).metrics["accuracy"] > 0.9
