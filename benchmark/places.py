"""The paper's protocol in simulation: name the taught place that each return picture shows."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmark.closed_loop import SONAR
from benchmark.common import train_matcher
from benchmark.route_peers import CELL_M, Correlation, Sift, prepared
from sonar_core.config import FrameConfig
from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_core.ping import Altitude, Odometry
from sonar_core.pose import Pose
from sonar_core.sidescan.builder import FrameBuilder
from sonar_nav_tr.localizer import Localizer
from sonar_nav_tr.matchers.places import PlaceMatcher
from sonar_nav_tr.matchers.query import Query
from sonar_nav_tr.route import Route
from sonar_nav_tr.view import View
from sonar_sim.config import SeabedConfig
from sonar_sim.seabed import Seabed
from sonar_sim.sidescan import Sidescan

PLACE_M, OFFSETS = 48.0, (0.0, 0.1, 0.2, 0.4)
_PING_M, _WATER_M = 0.18, 28.0
_ALTITUDE_M, _RETURN_ALTITUDE_M = 6.0, 7.5

Method = Callable[[Frame], float]
"""Metres along the route, or NaN."""


def leg(seabed: Seabed, places: int, offset_m: float, back: bool, seed: int) -> list[Frame]:
    """A straight run, cut into places. The return is 1.5 m higher, with odometry of its own."""
    sonar = Sidescan(seabed, SONAR, seed, _WATER_M)
    altitude_m = _RETURN_ALTITUDE_M if back else _ALTITUDE_M
    start = Pose(places * PLACE_M, offset_m, np.pi) if back else Pose()

    def readings() -> Iterator:
        run_m = np.arange(0, places * PLACE_M, _PING_M)
        for part in np.array_split(run_m, len(run_m) // 64):
            yield from (Odometry(1 + x, x, 0, 0) for x in part)
            yield from (Altitude(1 + x, altitude_m) for x in part)
            yield from sonar.ping(
                [Odometry(1 + x, *start @ Pose(x), altitude_m - _WATER_M) for x in part]
            )

    # Each frame runs a ping over its length, so this makes them PLACE_M on average.
    config = FrameConfig(frame_length_m=PLACE_M - _PING_M / 2)
    by_time = sorted(readings(), key=lambda each: each.time_s)
    return list(FrameBuilder(config).frames(by_time))[:places]


def _picture(frames: list[Frame]) -> np.ndarray:
    """As a waterfall, for the peers."""
    middle = Pose((frames[0].track.x[0] + frames[-1].track.x[-1]) / 2)
    grid = Grid.centred(middle, SONAR.step_m, (640, round(len(frames) * PLACE_M / SONAR.step_m)))
    image = np.zeros(grid.shape, np.float32)
    for frame in frames:
        part, window = grid.window(frame.grid.corners())
        np.maximum(image[window], part.sample(frame.amplitude, frame.grid), out=image[window])
    return prepared(image.T, SONAR.step_m, SONAR.step_m)


def _on_route(frames: list[Frame], folder: str) -> Route:
    route = Route.create(Path(folder) / "route")
    for frame in frames:
        route.add(frame)
    return route


def _ours(route: Route) -> Method:
    localizer = Localizer(route)

    def place(frame: Frame) -> float:
        localizer.reset()
        found = localizer.search([Query(View.from_frame(frame, route.cell_m))])
        return found[0].belief.pose.x if found else np.nan

    return place


def _papers(route: Route) -> Method:
    network = PlaceMatcher(train_matcher(route), route)

    def place(frame: Frame) -> float:
        node = network.index_vector(View.from_frame(frame, route.cell_m)).argmax()
        return route.poses[node, 0]

    return place


def _scored(
    seabed: Seabed, places: int, methods: dict[str, Method], returns: int = 1
) -> Iterator[dict]:
    """Each of the `returns` has its own speckle. They pass on either side of the route in turn."""
    for number, share in enumerate(OFFSETS, 1):
        frames = []
        for run in range(returns):
            offset_m = (-1) ** run * share * 2 * SONAR.range_m
            frames += leg(seabed, places, offset_m, True, number + run * len(OFFSETS))
        truth = places * PLACE_M - np.array([frame.pose.x for frame in frames])
        for name, method in methods.items():
            right = np.abs([method(frame) for frame in frames] - truth) < PLACE_M / 2
            yield {
                "case": f"{places} places, {share:.0%} offset",
                "data": "simulated",
                "method": name,
                "tried": len(right),
                "top_1": round(float(right.mean()), 3),
            }


def top_one(seed: int, places: int = 200, peers: bool = True) -> Iterator[dict]:
    seabed = Seabed(SeabedConfig(seed=seed), cached_tiles=2000)
    taught = leg(seabed, places, 0, False, 0)
    with tempfile.TemporaryDirectory() as folder, _on_route(taught, folder) as route:
        methods = {"sonar_auv": _ours(route)}
        if peers:
            methods["paper"] = _papers(route)
            for name, peer in (("correlation", Correlation), ("sift", Sift)):
                methods[name] = _along(peer(_picture(taught)))
        yield from _scored(seabed, places, methods)


def six_places(seed: int) -> Iterator[dict]:
    """The paper's own size. Its Tables 3 and 5 to 7 have 6, 5, 4 and 2 of the six right."""
    seabed = Seabed(SeabedConfig(seed=seed))
    taught = leg(seabed, 6, 0, False, 0)
    with tempfile.TemporaryDirectory() as folder, _on_route(taught, folder) as route:
        methods = {"sonar_auv": _ours(route), "paper": _papers(route)}
        yield from _scored(seabed, len(taught), methods, returns=4)


def _along(peer: Correlation | Sift) -> Method:
    def place(frame: Frame) -> float:
        found = peer.place(_picture([frame]))
        return found.middle[1] * CELL_M if found else np.nan

    return place
