import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from sonar_core.grid import Grid
from sonar_core.ping import Odometry
from sonar_core.pose import Pose
from sonar_sim import covers
from sonar_sim.acoustics import insonify
from sonar_sim.config import SeabedConfig, SonarConfig, VehicleConfig
from sonar_sim.seabed import Seabed
from sonar_sim.sidescan import Sidescan
from sonar_sim.vehicle import Vehicle


@settings(max_examples=8)
@given(st.integers(0, 99), st.integers(-100_000, 100_000))
def test_the_world_is_the_same_through_any_window(seed, x):
    seabed = Seabed(SeabedConfig(seed=seed, boulders_ha=500, rock=0.2))
    whole = seabed.patch(Grid(Pose(x, 0), 0.125, (128, 128)))
    part = seabed.patch(Grid(Pose(x + 4, -8), 0.125, (64, 96)))
    assert part.height_m == approx(whole.height_m[64:, 32:], abs=0.01)


def test_a_shadow_is_as_long_as_similar_triangles_say():
    ground_m = np.arange(1, 800, dtype="f4") * 0.05
    drop_m = np.where(np.abs(ground_m - 19.9) < 0.12, 4.0, 5.0)[None].astype("f4")
    power, _ = insonify(drop_m, np.zeros_like(drop_m), ground_m, 1.5)
    assert ground_m[power[0] == 0].max() == approx(20 * 5 / 4, abs=0.1)


def test_each_pass_has_fresh_speckle_on_the_same_seabed():
    seabed = Seabed(SeabedConfig(rock=0.3))
    poses = [Odometry(i, 0.2 * i, 0, 0, -22) for i in range(40)]
    a, b, again = (
        np.array([p.samples for p in Sidescan(seabed, SonarConfig(), seed).ping(poses)], float)
        for seed in (1, 2, 1)
    )
    assert np.array_equal(a, again)
    assert 0.3 < np.corrcoef(a.ravel(), b.ravel())[0, 1] < 0.95
    assert a[:, 20:60].mean() < 0.2 * a[:, 100:200].mean()  # The water column.


def test_the_vehicle_keeps_its_limits_and_its_odometry_drifts():
    vehicle, places = Vehicle(VehicleConfig(current_x_m_s=0, current_y_m_s=0)), []
    for _ in range(3000):
        vehicle.step(0.01, 5.0, 0.1)
        places.append(vehicle.pose[:2])
    assert np.ptp(places[500:], axis=0) == approx([16, 16], abs=0.1)
    assert np.hypot(*np.subtract(places[-1], places[-2])) == approx(0.08, abs=0.001)
    assert vehicle.reckoned.distance(vehicle.pose) > 0.05


@pytest.mark.parametrize("cover", [*covers.SEDIMENTS, *covers.ROCKS])
def test_a_cover_changes_the_seabed_and_only_rock_is_labelled(cover):
    config = SeabedConfig(rock=0, rubble=0, boulders_ha=0, targets_ha=0)
    grid = Grid(Pose(), 0.1, (200, 200))
    plain, covered = (Seabed(config, covers=own).patch(grid) for own in ([], [cover]))
    assert np.isfinite(covered.height_m).all() and (covered.height_m != plain.height_m).any()
    assert covered.label.any() == (cover in covers.ROCKS)
