"""Triton XTF side-scan files."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from sonar_core import geodesy
from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.errors import InputError, reading
from sonar_core.ping import MAX_RANGE_M, Altitude, Odometry, Ping, Reading
from sonar_core.readers import xtf_navigation as navigation
from sonar_core.readers.recording import Recording
from sonar_core.readers.xtf_packets import Navigation, Record, XtfPackets

_DEGREES = 3
_BLOCK, _CONTEXT = 2000, 500
"""Navigation is smoothed over blocks of pings, with others at each end for context."""


class Xtf(Recording):
    def __init__(self, path: Path, config: FrameConfig, recording: RecordingConfig) -> None:
        super().__init__(path, config, recording)
        with path.open("rb") as file:
            packets = XtfPackets(file)
            self._in_degrees = packets.header.NavUnits == _DEGREES
            self._latency_s = packets.header.NavigationLatency / 1000
            places = ((each.navigation.x, each.navigation.y) for each in packets.records(True))
            first = list(islice((place for place in places if np.isfinite(place).all()), 200))
        self.positioned = bool(first)
        if first and recording.crs:
            self.crs = geodesy.metric_crs(recording.crs)
        if first and self._in_degrees:
            lon, lat = sorted(first)[len(first) // 2]
            if abs(lat) > 90 or abs(lon) > 360:
                raise InputError("says that its positions are degrees, but they are not")
            self.crs = self.crs or geodesy.utm_crs(lon, lat)

    def _all_readings(self) -> Iterator[Reading]:
        size = self.path.stat().st_size
        with reading(self.path), self.path.open("rb") as file:
            records = XtfPackets(file).records()
            window, lead, number, run_m = list(islice(records, _BLOCK + _CONTEXT)), 0, 0, 0.0
            while len(window) > max(lead, 1):
                recorded = Navigation(*np.array([each.navigation for each in window]).T)
                time_s = navigation.spread_times(np.asarray(recorded.time_s))
                if self.positioned:
                    track = self._track(time_s, recorded)
                else:
                    track = _straight_run(time_s, recorded, lead, run_m)
                    run_m = track[min(lead + _BLOCK, len(track) - 1), 1]
                for index in range(lead, min(lead + _BLOCK, len(window))):
                    yield from _readings(window[index], Odometry(*track[index].tolist()), number)
                    number += 1
                    self.progress = file.tell() / size * (number / (number + len(window) - index))
                window = window[lead + _BLOCK - _CONTEXT :] + list(islice(records, _BLOCK))
                lead = _CONTEXT

    def _track(self, time_s: np.ndarray, recorded: Navigation) -> np.ndarray:
        """(pings, 7): the fields of Odometry for the transducers."""
        points = np.c_[recorded.x, recorded.y]
        if self._in_degrees and self.crs:
            points = geodesy.reproject(points, geodesy.WGS84, self.crs)
        points = navigation.smooth_positions(time_s, points, self._latency_s)
        placed = points[np.isfinite(points[:, 0])]
        north = np.pi / 2
        if self.crs and len(placed):
            north = geodesy.north_yaw(self.crs, *placed[len(placed) // 2])
        course = navigation.course(time_s, points)
        yaw = north - navigation.smooth_heading(time_s, np.array(recorded.heading_deg))
        yaw = np.where(np.isnan(yaw), course, yaw)
        offset = (recorded.ahead_m + 1j * recorded.port_m) * np.exp(1j * yaw)
        offset -= recorded.layback_m * np.exp(1j * course)
        x, y = points[:, 0] + offset.real, points[:, 1] + offset.imag
        return np.c_[time_s, x, y, yaw, _depth_and_attitude(time_s, recorded)]


def _depth_and_attitude(time_s: np.ndarray, recorded: Navigation) -> np.ndarray:
    columns = np.c_[-recorded.depth_m, np.radians(np.c_[recorded.roll_deg, -recorded.pitch_deg])]
    return navigation.smooth(time_s, np.nan_to_num(columns), 0.3)


def _straight_run(time_s: np.ndarray, recorded: Navigation, at: int, run_m: float) -> np.ndarray:
    """A track along +x at the recorded speed, with ping `at` at `run_m`."""
    if not np.any(recorded.speed_m_s):
        raise InputError("has neither positions nor speed, so its pings cannot be placed")
    x = np.cumsum(np.nan_to_num(recorded.speed_m_s) * np.gradient(time_s))
    straight = np.zeros((len(x), 2))
    return np.c_[time_s, x - x[at] + run_m, straight, _depth_and_attitude(time_s, recorded)]


def _readings(record: Record, odometry: Odometry, number: int) -> Iterator[Reading]:
    if np.isfinite(odometry.x + odometry.y):
        yield odometry
    if 0 < record.navigation.altitude_m < MAX_RANGE_M:
        yield Altitude(odometry.time_s, record.navigation.altitude_m)
    for side, (samples, step_m) in record.echoes.items():
        yield Ping(odometry.time_s, side, number, samples, step_m)
