import numpy as np
import pandas as pd
import pytest
from scipy import stats

import spanfuse
from spanfuse.data import Dataset
from spanfuse.errors import InputError
from spanfuse.evaluation.result import ANSWER
from spanfuse.metrics import auc


def deck(seed, radius, offset=0.0, **columns):
    """Half-cell readings that fall within `radius` of one corner."""
    x, y = (axis.ravel() for axis in np.mgrid[:20, :15])
    readings = offset + np.random.default_rng(seed).normal(size=300) - 6 * (np.hypot(x, y) < radius)
    return Dataset.from_arrays({"hcp": readings}, x=x, y=y, **{key: [value] * 300 for key, value in columns.items()})


@pytest.fixture(scope="module")
def unlabelled(compared):
    return compared(deck(0, radius=8), folds=5)


def test_a_sustained_change_raises_the_alarm_on_its_third_day(model, joined, later, damaged):
    assert spanfuse.predict(model, later).metrics["alarm"] is False
    history = joined(later, damaged)
    metrics = spanfuse.predict(model, history.take(np.arange(len(history))[::-1])).metrics
    assert (metrics["change_time"], metrics["alarm_time"]) == ("2025-04-11", "2025-04-13")


def test_one_odd_day_raises_no_alarm(model, joined, building, later):
    storm = building(1, seed=5, loss=0.5, per_day=20, start="2024-12-31")
    assessment = spanfuse.predict(model, joined(storm, later))
    assert (assessment.predictions["prediction"][:20] == "changed").all()
    assert assessment.metrics["alarm"] is False


def test_time_may_be_a_number_or_partly_missing_but_not_text(model, edited, damaged):
    hours = np.r_[np.nan, np.arange(1, len(damaged))]
    assert spanfuse.predict(model, edited(damaged, time=hours)).metrics["alarm_time"] == "3"
    assert "no change over time" in spanfuse.predict(model, edited(damaged, time=list("ab" * 15))).notes[-1]


def test_a_deck_without_labels_is_judged_against_its_own_sound_majority(unlabelled):
    points = unlabelled.tables["map"]
    corroded = np.hypot(points["x"], points["y"]) < 8
    assert points[ANSWER].between(0, 1).all()
    assert (points[ANSWER][corroded] > 0.5).mean() > 0.95
    assert (points[ANSWER][~corroded] > 0.5).mean() < 0.1
    assert unlabelled.metrics["promised"] is False


def test_a_wetter_deck_is_not_a_damaged_one(unlabelled):
    assert (unlabelled.model.predict(deck(1, radius=0, offset=10))["prediction"] == "changed").mean() < 0.1
    with pytest.raises(InputError, match="whole survey"):
        unlabelled.model.predict(deck(1, radius=0).take(range(5)))


def test_impact_echo_alone_finds_shallow_delaminations(compared, edited, surveys):
    first = surveys.take(surveys.records["group"] == "survey 1")
    labels, values = first.records["label"], compared(edited(first, label=None)).tables["map"]["single: ie"]
    judged = labels.isin(["sound", "shallow delamination"]) & values.notna()
    assert auc((labels[judged] != "sound").to_numpy(), values[judged].to_numpy()) > 0.85


def test_repeated_surveys_give_a_change_map_and_a_trend(unlabelled, joined):
    dates = pd.to_datetime(["2020-05-01", "2021-05-01", "2023-05-01", "2024-11-01"])
    visits = [deck(seed, radius, time=date) for seed, radius, date in zip(range(4), (3, 5, 8, 10), dates, strict=True)]
    tables = spanfuse.predict(unlabelled.model, joined(*visits[::-1])).tables
    history, (trend,) = tables["history"], tables["trend"].to_dict("records")
    line = stats.linregress((dates - dates[0]).days / 365.25, history["damaged_percent"])
    assert trend["growth_percent"] == pytest.approx(line.slope)
    assert trend["growth_high"] - line.slope == pytest.approx(stats.t.ppf(0.975, 2) * line.stderr)
    assert trend["growth_low"] > 0
    distance = np.hypot(tables["change"]["x"], tables["change"]["y"])
    assert tables["change"]["change"][distance.between(3, 9.9)].mean() > 0.4
    assert abs(tables["change"]["change"][distance > 10].mean()) < 0.1

    two = spanfuse.predict(unlabelled.model, joined(*visits[:2]))
    assert "a trend takes 3" in two.headline
    assert "growth_percent" not in two.tables["trend"]


def test_different_decks_on_different_dates_have_no_trend(unlabelled, joined):
    visits = [deck(year, 4, time=year, group=f"deck {year}") for year in (2020, 2021, 2022)]
    assert "trend" not in spanfuse.predict(unlabelled.model, joined(*visits)).tables
