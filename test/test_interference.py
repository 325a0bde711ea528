import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.ndimage import binary_dilation

from sonar_core.ping import Odometry
from sonar_core.readers.image import read_image
from sonar_core.sidescan.interference import REACH_PINGS, without_interference
from sonar_sim.config import SeabedConfig, SonarConfig
from sonar_sim.pinger import pulses
from sonar_sim.seabed import Seabed
from sonar_sim.sidescan import Sidescan
from support import real, speckled, texture

SEABED = speckled(texture(3, (80, 400)), 1)


@given(st.floats(2.1, 20), st.floats(0, 20), st.integers(7, 60))
def test_pulses_go_and_the_rest_stays(period, delay, length):
    heard = pulses(np.arange(80) + delay, 400, period, length)
    heard[:, :length] = heard[:, -length:] = False
    assume(heard.sum() > 3 * length)
    cleaned = without_interference(np.where(heard, 10 * np.median(SEABED), SEABED))
    clear = ~binary_dilation(heard, np.ones((1, 11)))
    assert np.array_equal(cleaned[clear], SEABED[clear])
    assert np.median(cleaned[heard]) < 2.5 * np.median(SEABED)


@given(st.integers(0, 60), st.integers(3, 20))
def test_a_ping_depends_only_on_its_neighbours_and_gaps_stay(first, count):
    echoes = np.where(pulses(np.arange(80), 400, 3.125, 16), np.float32(12), SEABED)
    echoes[40], echoes[:, 390:] = np.nan, np.nan
    whole, part = without_interference(echoes), without_interference(echoes[first : first + count])
    inner = slice(REACH_PINGS, -REACH_PINGS)
    assert np.array_equal(part[inner], whole[first : first + count][inner], equal_nan=True)
    assert np.array_equal(np.isnan(whole), np.isnan(echoes)) and whole.dtype == np.float32


def test_boulders_and_rock_are_unchanged():
    seabed = Seabed(SeabedConfig(rock=0.3, boulders_ha=800))
    poses = [Odometry(i, 0.2 * i, 0, 0, -22) for i in range(150)]
    pings = Sidescan(seabed, SonarConfig(), 0).ping(poses)[::2]
    echoes = np.array([ping.samples for ping in pings], np.float32)
    assert (without_interference(echoes) != echoes).mean() < 1e-4


@pytest.mark.parametrize(
    "name", ["gullmarsfjord/line170.png", "mallorca_rock/images/transect1b.png"]
)
def test_real_seabed_is_unchanged(name):
    echoes = read_image(real(name)).astype(np.float32)
    assert np.array_equal(without_interference(echoes), echoes)
