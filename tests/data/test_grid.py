import numpy as np
import pandas as pd
import pytest

from spanfuse.data import Dataset, Grid, Source
from spanfuse.data.grid import neighbours
from spanfuse.data.layout import Layout
from spanfuse.data.samples import Samples

POINTS = np.mgrid[:10:1.0, :6:1.0].reshape(2, -1).T
READINGS = np.mgrid[-0.3:10:0.7, -0.3:6:0.7].reshape(2, -1).T


def survey(values, points=POINTS, readings=READINGS, surface="deck"):
    records = pd.DataFrame(points, columns=["x", "y"]).assign(surface=surface)
    grid = Grid(readings, np.full(len(readings), "deck"), reach=1.0)
    dataset = Dataset(records, {"er": Source.of_scalars(values, grid=grid)})
    return Samples.of(dataset, Layout.of(dataset))


def values_at(samples):
    return samples.features("value", "er", lambda x: x).ravel()


def test_a_plane_is_interpolated_exactly():
    np.testing.assert_allclose(values_at(survey(READINGS @ [2, -3])), POINTS @ [2, -3], atol=1e-4)


def test_readings_along_a_line_are_interpolated_along_it():
    samples = survey([0, 10, 30], points=[[0.5, 0], [1.25, 0]], readings=np.array([[0.0, 0], [1, 0], [2, 0]]))
    np.testing.assert_allclose(values_at(samples), [5, 15])


def test_a_point_out_of_reach_or_on_another_surface_has_no_value():
    samples = survey(np.ones(len(READINGS)), points=[[1, 1], [30, 1], [1, 1]], surface=["deck", "deck", "pier"])
    np.testing.assert_allclose(values_at(samples), [1, np.nan, np.nan], rtol=1e-6)


def test_a_lost_reading_is_bridged_by_its_neighbours():
    values = POINTS @ [2.0, -3]
    lost = np.where(np.arange(len(values)) == 20, np.nan, values)
    np.testing.assert_allclose(values_at(survey(lost, readings=POINTS)), values, atol=1e-4)


@pytest.mark.parametrize("readings", [READINGS, READINGS[::3], POINTS])
def test_no_reading_serves_both_sides_of_a_split(readings):
    samples = survey(np.arange(len(readings)), readings=readings)
    train, test = (
        np.nansum(samples.take(side).features("which", "er", lambda x: np.eye(len(x))), axis=0) > 0
        for side in (POINTS[:, 0] < 5, POINTS[:, 0] >= 5)
    )
    assert train.any() and test.any()
    assert not (train & test).any()


def test_neighbours_are_on_the_same_surface():
    surface = np.repeat(["deck", "pier"], len(POINTS))
    distances, rows = neighbours(np.r_[POINTS, POINTS], surface)
    assert (surface[rows] == surface[:, None]).all()
    assert (distances[:, :2] == [0, 1]).all()
