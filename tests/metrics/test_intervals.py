import numpy as np
import pytest
from scipy.stats import binomtest

from spanfuse.metrics import auc
from spanfuse.metrics.intervals import Bootstrap, score_interval, verdict


@pytest.mark.parametrize("groups", [6, 30, pytest.param(600, marks=pytest.mark.slow)])
def test_intervals_hold_the_true_accuracy_although_samples_of_a_group_are_alike(groups):
    random, group, covered = np.random.default_rng(0), np.repeat(np.arange(groups), 20), []
    bootstrap = Bootstrap.of(group, 0)
    for _ in range(200):
        right = random.random(len(group)) < random.beta(7, 3, groups)[group]
        draws = bootstrap.draws(np.ones(len(group), int), np.column_stack([~right, right]), None)["accuracy"]
        low, high = score_interval(right.mean(), draws, groups, groups)
        covered.append(low <= 0.7 <= high)
    assert 0.9 <= np.mean(covered) < 1


def test_a_perfect_score_gets_wilsons_interval():
    wilson = binomtest(20, 20).proportion_ci(method="wilson")
    assert score_interval(1.0, np.ones(100), 20, 20) == pytest.approx(wilson, abs=1e-4)


def test_a_draws_auc_is_that_of_its_units():
    random = np.random.default_rng(0)
    positive = random.random(2000) < 0.2
    score, bootstrap = positive + random.standard_normal(2000), Bootstrap.of(np.arange(2000) // 50, 0)
    rows = np.repeat(np.arange(2000), bootstrap.counts[0].astype(int)[bootstrap.unit])
    assert bootstrap.auc_draws(positive, score)[0] == pytest.approx(auc(positive[rows], score[rows]), abs=1e-3)


@pytest.mark.parametrize(
    ("low", "high", "units", "records", "expected"),
    [
        (0.01, 0.1, 10, 100, "win"),
        (-0.1, -0.01, 10, 100, "loss"),
        (-0.01, 0.01, 10, 100, "tie"),
        (-0.1, 0.2, 10, 100, "too little data"),
        (0, 0, 10, 10, "too little data"),
        (0.1, 0.2, 4, 4, "too little data"),
    ],
)
def test_a_tie_is_not_the_same_as_too_little_data(low, high, units, records, expected):
    assert verdict(low, high, units, records) == expected
