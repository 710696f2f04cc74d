import re

import numpy as np
import pytest
from matplotlib.path import Path
from scipy.spatial import KDTree
from sklearn.metrics import roc_auc_score

from spanfuse.errors import InputError
from spanfuse.simulate import probes
from spanfuse.simulate.slab import Defect, Slab, Variation

MIDDLE = np.array([[104.0, 100.0]])  # above a bar, and far from any edge


def slab_with(*kinds):
    even = Variation(np.zeros((2, 1)), np.array([np.pi / 2]), 0)
    defects = [Defect(kind=kind, centre_in=MIDDLE[0], size_in=(40, 40)) for kind in kinds]
    return Slab((200, 200), defects, even, even, even, even)


def read(probe, *kinds):
    return probe(slab_with(*kinds), MIDDLE, 0, np.random.default_rng(0))[0]


def nearest_readings(data, name):
    source, found = data.sources[name], []
    for surface, records in data.records.groupby("surface"):
        here = source.grid.surface == surface
        found.append(np.array(source.readings)[here][KDTree(source.grid.xy[here]).query(records[["x", "y"]])[1]])
    return np.concatenate(found)


@pytest.fixture(scope="module")
def decks(simulate):
    return simulate("deck_delamination")


def test_the_decks_have_the_grid_and_defects_of_the_specimens(decks):
    assert (decks.simulated, decks.length_unit) == (True, "in")
    assert decks.classes == ["crack", "deep delamination", "honeycomb", "shallow delamination", "sound", "void"]
    assert decks.records["group"].value_counts().to_dict() == {f"deck {n}": 29 * 9 for n in (1, 2, 3, 4)}
    assert sorted(set(decks.records["x"])) == list(range(4, 117, 4))
    assert len({tuple(labels) for _, labels in decks.records.groupby("group")["label"]}) == 4


def test_each_source_has_its_own_grid_with_gaps(decks):
    ie, gpr, er = decks.sources.values()
    assert (ie.rates_hz[0], gpr.rates_hz[0], er.scalar, er.unit) == (200e3, 32e9, True, "kOhm cm")
    assert len(er.readings) < len(ie.readings) < len(gpr.readings) / 3
    assert len(ie.readings) / len(decks) == pytest.approx(0.96, abs=0.015)


@pytest.mark.parametrize("option", ["deck_delamination", "deck_corrosion"])
def test_outlines_enclose_the_labelled_points(simulate, option):
    data = simulate(option, "sources=[er]", "spacing_in=1")
    drawn = np.full(len(data), "sound", dtype=object)
    for outline in data.outlines:
        inside = Path(outline.points).contains_points(data.records[["x", "y"]])
        drawn[inside & (data.records["surface"] == outline.surface)] = outline.label
    assert np.mean(drawn == data.records["label"]) > 0.997
    assert 0.1 < np.mean(drawn != "sound") < 0.4


@pytest.mark.parametrize(
    ("kinds", "expected_hz"),
    [
        ((), 0.96 * 4000 / (2 * 0.2032)),
        (("deep delamination",), 0.96 * 4000 / (2 * 0.1524)),
        (("shallow delamination",), 2750),
    ],
)
def test_impact_echo_peaks_at_the_thickness_or_drum_frequency(kinds, expected_hz):
    spectrum = np.abs(np.fft.rfft(read(probes.impact_echo, *kinds), 8192))
    assert spectrum.argmax() * probes.ECHO_RATE_HZ / 8192 == pytest.approx(expected_hz, rel=0.03)


def test_the_radar_echo_of_a_bar_is_weaker_and_later_in_salty_concrete():
    sound, salty = read(probes.radar), read(probes.radar, "corroded")
    travel_s = 2 * 0.0635 * np.sqrt(7) / 3e8
    assert (sound.argmin() - sound.argmax()) / probes.RADAR_RATE_HZ == pytest.approx(travel_s, rel=0.03)
    assert salty[55:].argmin() > sound[55:].argmin()
    assert salty[55:].min() / sound[55:].min() < 0.8


def test_corrosion_lowers_the_potential_past_its_threshold_and_the_resistivity():
    assert read(probes.half_cell, "corroded") < -350 < -200 < read(probes.half_cell)
    assert read(probes.resistivity, "corroded") < read(probes.resistivity) / 3


@pytest.mark.parametrize("name", ["hcp", "er"])
def test_a_single_source_is_useful_but_imperfect(simulate, name):
    data = simulate("deck_corrosion", f"sources=[{name}]")
    assert data.classes == ["corroded", "sound"]
    assert 0.8 < roc_auc_score(data.records["label"] == "sound", nearest_readings(data, name)[:, 0]) < 0.99


def test_a_larger_deck_repeats_the_defects(simulate):
    data = simulate("deck_delamination", "decks=1", "size_in=[360,80]", "sources=[er]")
    assert (len(data), len(data.outlines)) == (89 * 19, 6 * 11)


def test_delaminations_spread_between_surveys_and_voids_do_not(simulate):
    data = simulate("deck_surveys")
    records = data.records
    assert set(records["surface"]) == {"deck 1"}
    assert records["group"].nunique() == records["time"].nunique() == 5
    delaminated = records["label"].str.contains("delamination").groupby(records["time"]).sum()
    assert delaminated.is_monotonic_increasing
    assert delaminated.iloc[-1] > 1.5 * delaminated.iloc[0]
    assert (records["label"] == "void").groupby(records["time"]).sum().nunique() == 1
    assert all(source.grid is None and 0.9 < source.present.mean() < 1 for source in data.sources.values())


def test_the_seed_decides_every_byte_and_both_tasks_see_the_same_decks(simulate, decks):
    assert simulate("deck_delamination").fingerprint == decks.fingerprint
    assert simulate("deck_delamination", "seed=1").fingerprint != decks.fingerprint
    np.testing.assert_array_equal(simulate("deck_corrosion").sources["er"].readings, decks.sources["er"].readings)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("sources=[sonar]", "data.simulate.sources.0: "),
        ("defects.1.kind=spall", "data.simulate.defects.1.kind: "),
        ("spacing_in=30", "`size_in` must be at least"),
        ("surveys=3", "Set `decks` to 1"),
    ],
)
def test_a_bad_setting_is_refused_by_its_key(simulate, override, message):
    with pytest.raises(InputError, match=re.escape(message)):
        simulate("deck_delamination", override)
