import numpy as np

from spanfuse.data.dataset import Dataset
from spanfuse.data.repair import repair


def ramps():
    return np.tile(np.arange(200, dtype=np.float32), (5, 1))


def test_clean_data_is_returned_as_it_is():
    dataset = Dataset.from_arrays({"a": ramps(), "value": np.ones(5)})
    assert repair(dataset) is dataset


def test_short_gaps_are_filled_long_ones_stay_and_dead_readings_go():
    signals = ramps()
    signals[0, [0, 50, 51, 90]] = [np.nan, np.nan, np.nan, np.inf]
    signals[1, 20:60], signals[1, 100] = -np.inf, np.nan
    signals[2], signals[3] = np.nan, 7
    dataset = Dataset.from_arrays({"a": signals})
    repaired = repair(dataset)
    first, second, *_, clean = repaired.sources["a"].readings
    np.testing.assert_array_equal(first, [1, *range(1, 200)])
    assert np.flatnonzero(np.isnan(second)).tolist() == list(range(20, 60))
    assert repaired.sources["a"].present.tolist() == [True, True, False, False, True]
    assert clean is dataset.sources["a"].readings[4]
    assert np.isnan(dataset.sources["a"].readings[0][50])
    assert repaired.notes == [
        'Source "a": 5 missing samples in short gaps were filled, in 2 records (1, 2).',
        'Source "a": 40 missing samples are in gaps too long to fill, in 1 record (2).',
        'Source "a" is flat or all NaN, and is left out, in 2 records (3, 4).',
    ]
    twice = repair(repaired)
    assert (twice.fingerprint, twice.notes) == (repaired.fingerprint, repaired.notes)
