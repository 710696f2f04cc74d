import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanfuse.data.blocks import blocks
from spanfuse.fusion.p_values import Reference
from spanfuse.models.familiarity import Familiarity


@given(st.integers(1, 300), st.floats(0.001, 0.9), st.integers(0, 99))
def test_a_score_passes_the_threshold_exactly_when_its_p_value_is_small(count, rate, seed):
    random = np.random.default_rng(seed)
    reference, scores = Reference.of(random.gamma(2, size=count)), random.gamma(2, 3, size=50)
    assert ((reference.p_values(scores) <= rate) == (scores > reference.threshold(rate))).all()


def test_p_values_of_healthy_scores_are_valid_whatever_their_distribution():
    draws = np.random.default_rng(0).pareto(1.5, size=(2000, 40))
    p_values = np.concatenate([Reference.of(row[1:]).p_values(row[:1]) for row in draws])
    assert np.mean(p_values <= 0.05) == pytest.approx(0.05, abs=0.015)


def test_the_distance_allows_for_what_is_given_and_what_is_missing():
    random = np.random.default_rng(0)
    warmth = random.normal(size=(500, 1))
    x = np.hstack([warmth, warmth + 0.2 * random.normal(size=(500, 2))])
    x[:10, 1] = 1e4  # glitches
    familiar, nan = Familiarity.robust(x, given=1), np.nan
    hot, wrong, unknown, lacking, empty = familiar.distance(
        np.array([[3, 3, 3], [0, 1, 1], [nan, 1, 1], [0, 1, nan], [1, nan, nan]])
    )
    assert max(hot, unknown) < 1
    assert [wrong, lacking] == pytest.approx([5, 5], rel=0.15)
    assert np.isnan(empty)


@given(st.lists(st.tuples(st.integers(0, 9), st.booleans()), min_size=8, max_size=60), st.integers(2, 8))
def test_every_block_leaves_healthy_samples_and_keeps_its_unit_whole(rows, count):
    table = pd.DataFrame({"group": [str(group) for group, _ in rows]})
    healthy = np.array([sound for _, sound in rows]) | (table.index < 8)
    kind, block = blocks(table, healthy, count)
    assert all(healthy[block == held].any() and healthy[block != held].sum() >= 3 for held in set(block))
    assert kind != "group" or table.assign(block=block).groupby("group")["block"].nunique().max() == 1
