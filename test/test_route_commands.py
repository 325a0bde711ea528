"""`teach` and `localize`: what they keep of a leg, and that they lose nobody's files."""

import numpy as np
import pytest
from pytest import approx

from benchmark import endless
from sonar_core.errors import InputError
from sonar_core.ping import Ping
from sonar_core.writers.bag import write_bag
from sonar_nav_tr import route_file
from sonar_nav_tr.calibration import Calibration
from sonar_nav_tr.route import Route
from support import rows, run


@pytest.fixture(scope="module")
def leg(tmp_path_factory):
    """150 m, with no pings in the first 30 m or the last."""
    path = tmp_path_factory.mktemp("leg") / "bag"
    readings = endless.run(0, 150)
    write_bag(path, (r for r in readings if not isinstance(r, Ping) or 120 < r.time_s < 180))
    run("teach", path, "--out", path.with_name("route"))
    return path, path.with_name("route")


def test_teach_keeps_the_trail_where_there_were_no_pings(leg):
    with Route.open(leg[1]) as route:
        x = route.track()[0].x
    assert x[[0, -1]] == approx([0, 150], abs=0.3) and np.diff(x).max() < 2


def test_of_two_routes_for_one_name_the_later_is_refused(tmp_path):
    path = tmp_path / "route"
    with pytest.raises(InputError, match="never overwritten"), route_file.appearing(path) as slow:
        slow.write_text("slow")
        with route_file.appearing(path) as quick:
            quick.write_text("quick")
    assert path.read_text() == "quick" and list(tmp_path.iterdir()) == [path]


def test_localize_replaces_only_its_own_report_and_leaves_the_route_alone(leg, tmp_path):
    bag, route = leg
    before = route.read_bytes()
    (tmp_path / "report.html").write_text("mine")
    assert "report.html" in run("localize", route, bag, "--out", tmp_path, status=1)
    assert (tmp_path / "report.html").read_text() == "mine"
    for _ in range(2):
        run("localize", route, bag, "--out", tmp_path / "leg")
    assert rows(tmp_path / "leg" / "track.csv")[-2]["state"] == "tracking"
    assert route.read_bytes() == before


@pytest.mark.parametrize("value", [np.nan, -1.0, 1e9])
def test_a_calibration_that_makes_no_sense_is_refused(leg, tmp_path, value):
    (tmp_path / "route").write_bytes(leg[1].read_bytes())
    with Route.open(tmp_path / "route", teach=True) as route:
        route.keep_calibration(Calibration(np.zeros(5), np.eye(5) * value))
    with pytest.raises(InputError, match="damaged"):
        Route.open(tmp_path / "route")
