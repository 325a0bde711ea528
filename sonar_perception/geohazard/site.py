"""Lines that share a map, lined up by the boulders that they share."""

import math
from collections.abc import Sequence

import numpy as np

from sonar_core import geodesy
from sonar_core.pose import Pose
from sonar_perception.geohazard.config import CatalogueConfig
from sonar_perception.geohazard.line import Line
from sonar_perception.geohazard.links import (
    Seen,
    parts_of_outcrops,
    same_boulders,
    same_outlines,
    seen_again,
)
from sonar_perception.geohazard.shifts import shifts

_MAX_SCALE_ERROR = 0.003
"""Between a line's CRS and its site's. The next UTM zone is within this."""
_MAX_TURN = math.radians(20)
_MAX_ROUNDS, _SETTLED_M = 6, 0.5
"""Dead reckoning drifts without limit. Each round lines up one stretch, and so brings the next
within reach."""


class Site:
    """Its coordinates are those of its first line."""

    def __init__(self, lines: list[Line], config: CatalogueConfig) -> None:
        self.lines, self.crs = lines, lines[0].crs
        sigmas_m = {
            line: math.hypot(config.position_sigma_m, line.position_sigma_m) for line in lines
        }
        self.seen = [
            Seen(line, each, each.moved(self._projection(line, each.pose)), sigmas_m[line])
            for line in lines
            for each in line.detections
        ]
        self.unshifted = {each: each.detection for each in self.seen}
        for _ in range(_MAX_ROUNDS):
            self.links = list(same_boulders(self.seen))
            self.shifts = shifts(sigmas_m, self.links, self.unshifted)
            if self._shift_sightings() < _SETTLED_M:
                break
        self.links += list(seen_again(self.seen, self.links))
        self.links += same_outlines(self.seen)
        self.links += parts_of_outcrops(self.seen)

    def placing(self, line: Line, near: Pose, time_s: float) -> Pose:
        """From a line's own coordinates to the site's, at one place and time."""
        return Pose(*self.shifts[line].at(time_s).tolist()) @ self._projection(line, near)

    def track(self, line: Line) -> np.ndarray:
        """(pings, 2), in the site's coordinates."""
        points = np.c_[line.track["x"], line.track["y"]]
        if line.crs and self.crs and line.crs != self.crs:
            points = geodesy.reproject(points, line.crs, self.crs)
        return points + self.shifts[line].at(line.track["time_s"])

    def _shift_sightings(self) -> float:
        """Gives the furthest that any has moved since the last round."""
        furthest_m = 0.0
        for each, unshifted in self.unshifted.items():
            by_m = self.shifts[each.line].at(each.time_s)
            shifted = unshifted.moved(Pose(*by_m.tolist())) if by_m.any() else unshifted
            furthest_m = max(furthest_m, shifted.pose.distance(each.detection.pose))
            each.detection = shifted
        return furthest_m

    def _projection(self, line: Line, near: Pose) -> Pose:
        return geodesy.relative_pose(line.crs, self.crs, near)


def sites(lines: Sequence[Line], config: CatalogueConfig) -> list[Site]:
    """A line joins the first site whose CRS suits it. Without a CRS, each recording has its own."""
    groups: list[list[Line]] = []
    for line in lines:
        if group := next((each for each in groups if _can_join(line, each[0])), None):
            group.append(line)
        else:
            groups.append([line])
    return [Site(each, config) for each in sorted(groups, key=lambda each: not each[0].crs)]


def _can_join(line: Line, first: Line) -> bool:
    if not line.crs or not first.crs:
        return line.crs == first.crs and line.recording == first.recording != ""
    places = [each.grid.origin for each in line.footprints] + [d.pose for d in line.detections]
    if line.crs == first.crs or not places:
        return True
    x, y, _ = places[0]
    here, east, north = geodesy.reproject([(x, y), (x + 1, y), (x, y + 1)], line.crs, first.crs)
    if not np.isfinite([here, east, north]).all():
        return False
    is_true_to_scale = all(abs(math.dist(here, e) - 1) < _MAX_SCALE_ERROR for e in (east, north))
    # Beyond the pole, a zone is true to scale again, but upside down.
    return is_true_to_scale and north[1] - here[1] > math.cos(_MAX_TURN)
