import numpy as np
import pytest

from spanfuse.errors import InputError
from spanfuse.readers import read
from spanfuse.readers.hits import find_hits

ONSETS = [500, 2400, 4500, 6300, 8400]


def ringing(onsets=ONSETS, period=25, decay=150, length=10_400):
    rng = np.random.default_rng(0)
    signal, time = 3 + rng.normal(scale=0.01, size=length), np.arange(length)
    for onset in onsets:
        since = time[: length - onset]
        signal[onset:] += rng.uniform(0.5, 1) * np.exp(-since / decay) * np.sin(2 * np.pi * since / period)
    return signal


@pytest.mark.parametrize(("period", "decay"), [(5, 20), (25, 150), (100, 400), (25, 600)])
@pytest.mark.parametrize("onsets", [ONSETS, [1500], [0, 5000], [500, 1900, 3300, 9000]])
def test_each_hit_is_found_once_and_starts_its_record(onsets, period, decay):
    if decay > 400:
        onsets = onsets[::2]
    spans = np.array(find_hits([ringing(onsets, period, decay)])) * 10_400
    assert len(spans) == len(onsets)
    assert np.all((spans[:, 0] <= onsets) & (onsets < spans[:, 0] + 0.1 * (spans[:, 1] - spans[:, 0])))


def test_noise_and_steady_vibration_have_no_hits(write):
    assert find_hits([np.sin(np.arange(5000) / 9)]) == []
    with pytest.raises(InputError, match="no recording has a hammer hit"):
        read(write("r.npy", np.random.default_rng(0).normal(size=5000)), hits=True)


def test_the_hammer_marks_the_hits_but_is_no_source(write):
    hammer, response = np.isin(np.arange(10_400), ONSETS), np.random.default_rng(0).normal(size=10_400)
    rows = "".join(f"{force * 900},{value:.3f}\n" for force, value in zip(hammer, response, strict=True))
    path = write("r.csv", "load (N),acc\n" + rows)
    for dataset in (read(path, hits=True), read(write("m.csv", "file\nr.csv\n"), hits=True)):
        assert (len(dataset), list(dataset.sources)) == (5, ["acc"])


def test_hits_stay_with_their_recording_if_every_class_has_two(write):
    write("r.npy", ringing())
    two_each = read(write("m.csv", "label,file,t_value\n" + "a,r.npy,1\nb,r.npy,2\n" * 2), hits=True)
    assert list(two_each.records["group"]) == np.repeat(["1", "2", "3", "4"], 5).tolist()
    assert (two_each.records["id"][6], two_each.sources["t"].readings[6][0]) == ("2#2", 2)
    one_of_b = read(write("m.csv", "label,file\na,r.npy\na,r.npy\nb,r.npy\n"), hits=True)
    assert one_of_b.records["group"].isna().all()
    assert "optimistic" in one_of_b.notes[-1]
