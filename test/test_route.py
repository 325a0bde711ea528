import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from benchmark import endless
from sonar_core.config import FrameConfig
from sonar_core.errors import InputError
from sonar_core.ping import Odometry
from sonar_core.sidescan.builder import FrameBuilder
from sonar_nav_tr import route_file
from sonar_nav_tr.localizer import Localizer
from sonar_nav_tr.route import Route
from sonar_nav_tr.teacher import Teacher
from support import FIXTURES, speckled, texture, waterfall

SEABED = texture(7, (256, 96))


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    with Route.create(tmp_path_factory.mktemp("route") / "a.route") as route:
        route.anchor("EPSG:32632")
        for frame in waterfall(speckled(SEABED, 1)):
            route.add(frame)
        return route.path, route.nodes, [route.view(node).grey for node in range(len(route))]


def test_a_route_opens_as_it_was_taught(taught):
    path, _, greys = taught
    with Route.open(path) as route:
        assert route.crs == "EPSG:32632"
        assert route.poses[:, 0] == approx([8, 24, 40, 56])
        assert all(np.array_equal(route.view(i).grey, grey) for i, grey in enumerate(greys))


def test_the_first_format_still_opens_whole():
    with Route.open(FIXTURES / "format-1.route") as route:
        assert (len(route), route.crs) == (4, "EPSG:32632")
        localizer = Localizer(route)
        estimate = [localizer.update(frame) for frame in waterfall(speckled(SEABED, 2))][-1]
    assert estimate.state == "tracking" and estimate.pose == approx((56, 0, 0), abs=0.2)


@given(st.floats(0.3, 1), st.booleans())
def test_a_power_cut_loses_the_last_frame_at_most(taught, share, zeros):
    path, nodes, _ = taught
    data = path.read_bytes()
    kept = data[: int(share * len(data))]
    path.with_name("cut").write_bytes(kept.ljust(len(data) * zeros, b"\0"))
    with Route.open(path.with_name("cut")) as route:
        assert len(route) == sum(each.offset + each.size <= len(kept) for each in nodes)


@given(st.floats(0, 0.7))
def test_damage_in_the_middle_is_refused(taught, share):
    data = bytearray(taught[0].read_bytes())
    data[len(route_file.HEADER) + int(share * len(data))] ^= 0x10
    taught[0].with_name("bad").write_bytes(data)
    with pytest.raises(InputError, match="bad: damaged"):
        Route.open(taught[0].with_name("bad"))


def test_a_newer_route_is_refused(tmp_path):
    (tmp_path / "new").write_bytes(route_file.HEADER[:-4] + b"\x63\0\0\0")
    with pytest.raises(InputError, match="newer"):
        Route.open(tmp_path / "new")


def test_a_route_is_never_overwritten(taught):
    before = taught[0].read_bytes()
    with pytest.raises(InputError, match="exists"):
        Route.create(taught[0])
    assert taught[0].read_bytes() == before


@pytest.mark.parametrize("lag", [0, 2])
def test_the_trail_fills_only_the_gaps_however_late_odometry_is(tmp_path, lag):
    readings = list(endless.run(0, 96))
    frames = list(FrameBuilder(FrameConfig()).frames(readings))
    odometry = [each for each in readings if isinstance(each, Odometry)]
    with Route.create(tmp_path / "route") as route:
        teacher = Teacher(route, 0)
        for number, frame in enumerate(frames):
            while odometry and odometry[0].x < 16 * (number + 1 - lag):
                teacher.add_odometry(odometry.pop(0))
            if number or lag:
                teacher.add_frame(frame)
        x = route.track()[0].x
        assert (
            len(route) == len(frames) and x[0] == 0 and 0 <= np.diff(x).min() < np.diff(x).max() < 2
        )
