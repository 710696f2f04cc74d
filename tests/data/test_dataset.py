import numpy as np
import pytest

from spanfuse import Dataset, InputError
from spanfuse.data.labels import damaged_or_not, find_baseline

SIGNALS = np.arange(30.0).reshape(3, 10)


def test_arrays_become_waveforms_scalars_and_text_labels():
    dataset = Dataset.from_arrays({"ie": SIGNALS, "er": [1, np.nan, 3]}, [1, None, 2], sample_rate=50, x=[0, 1, 2])
    assert (dataset.classes, list(dataset.records["id"])) == (["1", "2"], ["1", "2", "3"])
    assert list(dataset.sources["ie"].rates_hz) == [50] * 3
    assert dataset.sources["er"].scalar and list(dataset.sources["er"].present) == [True, False, True]


@pytest.mark.parametrize(
    ("sources", "columns", "message"),
    [
        ({}, {}, "at least one source"),
        ({"a": SIGNALS, "b": SIGNALS[:2]}, {}, '"b" has 2 readings'),
        ({"a": SIGNALS[:, None]}, {}, "too many axes"),
        ({"a": list("abc")}, {}, "must hold numbers"),
        ({"a": SIGNALS}, {"labels": "ab"}, "2 values for 3 records"),
        ({"a": SIGNALS}, {"id": list("aba")}, "occurs twice"),
        ({"a": SIGNALS}, {"split": ["train", "test", "val"]}, "train or test"),
        ({"a": SIGNALS}, {"sample_rate": 0}, "positive"),
    ],
)
def test_bad_arrays_are_refused(sources, columns, message):
    with pytest.raises(InputError, match=message):
        Dataset.from_arrays(sources, **columns)


def test_the_fingerprint_follows_every_bit_label_and_rate():
    nudged = SIGNALS.astype(np.float32)
    nudged[2, 9] = np.nextafter(nudged[2, 9], np.float32(0))
    versions = [
        (SIGNALS, "aab", 1),
        (SIGNALS.copy(), "aab", 1),
        (nudged, "aab", 1),
        (SIGNALS, "abb", 1),
        (SIGNALS, "aab", 2),
    ]
    prints = [Dataset.from_arrays({"a": x}, labels, sample_rate=rate).fingerprint for x, labels, rate in versions]
    assert prints[0] == prints[1] and len(set(prints)) == 4


@pytest.mark.parametrize(
    ("classes", "stated", "baseline"),
    [
        (["Sound", "void"], None, "Sound"),
        (["intact", "sound"], None, None),
        (["OK", "x"], "ok", "OK"),
        ("ab", None, None),
    ],
)
def test_the_baseline_is_the_stated_class_or_the_only_undamaged_name(classes, stated, baseline):
    assert find_baseline(list(classes), stated) == baseline


def test_merging_defect_types_leaves_unlabelled_records_unlabelled():
    merged = damaged_or_not(Dataset.from_arrays({"a": SIGNALS}, ["sound", None, "void"]), "sound")
    assert list(merged.records["label"].fillna("")) == ["sound", "", "damaged"]
    assert damaged_or_not(merged, "sound").records["defect_type"][2] == "void"


def test_arrays_take_labels_and_times_as_pandas_gives_them():
    times = ["2024-03-01", "2024-03-02T12:00+01:00", None]
    dataset = Dataset.from_arrays({"er": [1, 2, 3]}, np.array([1, 1.5, np.nan]), time=times)
    assert dataset.classes == ["1", "1.5"]
    assert dataset.records["time"].dt.hour.fillna(-1).tolist() == [0, 11, -1]


@pytest.mark.parametrize(
    ("sources", "columns", "problem"),
    [
        (np.ones((2, 3, 16)), {}, "by name"),
        ({"a": np.ones((2, 16)) * 1j}, {}, "complex"),
        ({"a": [1, 2]}, {"time": ["2024-03-01", "Monday"]}, '"Monday" is not a time'),
    ],
)
def test_arrays_that_would_be_misread_are_refused(sources, columns, problem):
    with pytest.raises(InputError, match=problem):
        Dataset.from_arrays(sources, **columns)
