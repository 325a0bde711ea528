"""A path that a torpedo vehicle can fly, from where it is to either end of the route."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from sonar_core.dubins import Dubins
from sonar_core.filters import smooth_series
from sonar_core.pose import Pose
from sonar_nav_tr.config import GuidanceConfig
from sonar_nav_tr.route import Route

SPACING_M = 1.0
_CROSSING_M = 3.0
_LEAST_LOOP_M = 15.0
_WHOLE_LOOP_SHARE = 0.8
"""A route that is itself one small loop is there to be repeated."""
_BRANCH_NODES, _OTHER_BRANCH_M = 2, 1e6
"""The path starts within so many nodes of the vehicle's, however near another branch is."""
_JOIN_RADII = 8
"""How far along the route a join may end, in turn radii, for a vehicle that is on it."""
_CORNER_SLACK = 1.1
_PROGRESS_WORTH = 0.5
"""What a metre along the route saves of the join. At 0.5 a far vehicle closes at 60 degrees."""


class Waypoints(NamedTuple):
    """(n,) arrays in the route frame, about SPACING_M apart."""

    x: np.ndarray
    y: np.ndarray
    depth_m: np.ndarray
    altitude_m: np.ndarray
    node: np.ndarray

    @property
    def points(self) -> np.ndarray:
        return np.c_[self.x, self.y]

    @property
    def yaw(self) -> np.ndarray:
        return _courses(self.points)


def plan(route: Route, start: Pose, node: int, home: bool, config: GuidanceConfig) -> Waypoints:
    """`start` has the vehicle's course for its yaw, and `node` is the branch that it is on."""
    ahead = _ahead(route, start, node, home, config)
    return Waypoints(*_flyable(start, ahead, config.min_turn_radius).T)


def _ahead(route: Route, start: Pose, node: int, home: bool, config: GuidanceConfig) -> np.ndarray:
    """(n, 5): the fields of Waypoints, for the taught track from beside `start` to its end."""
    taught = _taught(route)[::-1] if home else _taught(route)
    # The node picks the branch where the route crosses itself.
    is_other_branch = np.abs(Waypoints(*taught.T).node - node) > _BRANCH_NODES
    cost = np.hypot(*(taught[:, :2] - start[:2]).T) + _OTHER_BRANCH_M * is_other_branch
    first = min(int(cost.argmin()), len(taught) - 2)
    return _without_loops(taught[first:], config, home)


def _flyable(start: Pose, ahead: np.ndarray, radius_m: float) -> np.ndarray:
    """The same rows, with a join from `start`, and with no turn tighter than the radius."""
    path, done = _join(start, ahead, radius_m)
    while (corner := _next_corner(path, done, radius_m)) is not None:
        leave = max(done, corner - math.ceil(radius_m / SPACING_M))
        beyond = path[min(corner + 1, len(path) - 2) :]
        rest, joined = _join(_last_pose(path[: leave + 1]), beyond, radius_m)
        path, done = np.r_[path[:leave], rest], leave + joined
    return path


def _last_pose(path: np.ndarray) -> Pose:
    """Of rows that start with x and y, facing along them."""
    return Pose(path[-1, 0], path[-1, 1], _courses(path[:, :2])[-1])


def _taught(route: Route) -> np.ndarray:
    """(n, 5): the fields of Waypoints, evenly spaced along the taught track."""
    track, nodes = route.track()
    along_m = np.r_[0, np.cumsum(np.hypot(np.diff(track.x), np.diff(track.y)))]
    wanted_m = np.linspace(0, along_m[-1], max(2, round(along_m[-1] / SPACING_M) + 1))
    fields = (track.x, track.y, track.depth_m, track.altitude_m, nodes)
    taught = np.transpose([np.interp(wanted_m, along_m, field) for field in fields])
    taught[:, :2] = smooth_series(taught[:, :2], 1.0)
    return taught


def _without_loops(path: np.ndarray, config: GuidanceConfig, home: bool) -> np.ndarray:
    points = path[:, :2]
    pairs = KDTree(points).query_pairs(_CROSSING_M, output_type="ndarray")
    pairs = pairs[pairs[:, 1] - pairs[:, 0] > _LEAST_LOOP_M / SPACING_M]
    keep, resume = np.ones(len(path), bool), 0
    for first, last in pairs[np.lexsort((-pairs[:, 1], pairs[:, 0]))].tolist():
        if first < resume or (not home and last - first > _WHOLE_LOOP_SHARE * len(path)):
            continue
        if np.ptp(points[first:last:4], axis=0).max() <= config.max_loop_m:
            keep[first + 1 : last], resume = False, last
    return path[keep]


def _join(start: Pose, path: np.ndarray, radius_m: float) -> tuple[np.ndarray, int]:
    """The path from `start`, and the index at which it is back on `path`."""
    is_at_end = math.dist(start[:2], path[-1, :2]) < _CROSSING_M
    if is_at_end and len(path) * SPACING_M < 2 * _CROSSING_M:
        return np.r_[[[*start[:2], *path[-1, 2:]]], path[-1:]], 1
    reach_m = _JOIN_RADII * radius_m + 2 * math.dist(start[:2], path[0, :2])
    near = path[: math.ceil(reach_m / SPACING_M) + 2, :2]
    ends = np.c_[near, _courses(near)].tolist()
    options = [Dubins.between(start, Pose(*end), radius_m) for end in ends]
    costs = [each.length_m - _PROGRESS_WORTH * SPACING_M * i for i, each in enumerate(options)]
    best = int(np.argmin(costs))
    curve = options[best].points(SPACING_M)
    passed = path[np.linspace(0, best, len(curve)).astype(int), 2:]
    return np.r_[np.c_[curve, passed], path[best:]], len(curve)


def _next_corner(path: np.ndarray, done: int, radius_m: float) -> int | None:
    """The first point from `done` on where the path turns tighter than the radius allows."""
    steps = np.diff(path[done - 1 :, 0] + 1j * path[done - 1 :, 1])
    turned = np.abs(np.angle(steps[1:] * steps[:-1].conj()))
    tight = np.flatnonzero(turned > _CORNER_SLACK * np.abs(steps[:-1]).clip(SPACING_M) / radius_m)
    return done + int(tight[0]) if len(tight) and done + tight[0] < len(path) - 2 else None


def _courses(points: np.ndarray) -> np.ndarray:
    east, north = np.gradient(points, axis=0, edge_order=2 if len(points) > 2 else 1).T
    return np.arctan2(north, east)
