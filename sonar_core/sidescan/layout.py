"""Lays prepared pings on a grid, as one frame."""

import math
from collections.abc import Sequence

import numpy as np

from sonar_core.config import FrameConfig
from sonar_core.filters import look_up
from sonar_core.frame import PING_SPACING, SAMPLE_SPACING, Frame, Sampling, Track
from sonar_core.grid import Grid
from sonar_core.ping import Side
from sonar_core.sidescan.seabed import SeabedPing
from sonar_core.sidescan.swath import MAX_GAP_M, Swath

_SPACING_ROWS = 16
"""Rows of a frame to one of its ping spacing, which changes slowly across the track."""


def lay_out(
    pings: Sequence[SeabedPing], core: slice, config: FrameConfig, since_s: float
) -> Frame | None:
    """The pings round `core` are its margins. None if the core covers no cell.

    Pings from before `since_s` shape the grid as they otherwise would, but are not shown.
    """
    shown = [each for each in pings[core] if each.ping.time_s >= since_s]
    by_side = ([each for each in pings if each.ping.side == side] for side in Side)
    if not shown or not (swaths := [Swath.of(own, config) for own in by_side if len(own) > 1]):
        return None
    fullest = max(swaths, key=lambda swath: len(swath.time_s))
    track = _track(pings[core], fullest)
    heading = track.yaw[track.centre] + math.radians(config.sonar_yaw_deg)
    grid = Grid.around(
        np.concatenate([swath.outline() for swath in swaths]),
        track.pose(track.centre)._replace(yaw=heading),
        max(each.resolution_m for each in pings),
    )
    if len(shown) < len(pings[core]):
        track = _track(shown, fullest)
    until_s = pings[core.stop].ping.time_s if core.stop < len(pings) else math.inf
    amplitude = np.zeros(grid.shape, np.float32)
    valid, owned = np.zeros(grid.shape, bool), np.zeros(grid.shape, bool)
    samplings = tuple(swath.sampling(grid, since_s) for swath in swaths)
    for swath, (echoes, rows, ping, sample) in zip(swaths, samplings, strict=True):
        values = look_up(echoes, ping, sample)
        first, last = np.searchsorted(swath.time_s, [pings[core.start].ping.time_s, until_s])
        seen = np.isfinite(values)
        np.copyto(amplitude[rows], values, where=seen)
        valid[rows] |= seen
        owned[rows] |= seen & (ping >= first) & (ping < last)
    if not owned.any():
        return None
    layers = {
        PING_SPACING: _ping_spacing(samplings, grid),
        SAMPLE_SPACING: np.full((1, 1), max(each.echoes.step_m for each in swaths), np.float32),
    }
    return Frame(grid, amplitude, valid, owned, track, layers, samplings)


def _ping_spacing(samplings: Sequence[Sampling], grid: Grid) -> np.ndarray:
    """Metres from one ping to the next: more at speed, outside a turn, and where some are lost."""
    count = math.ceil(grid.shape[0] / _SPACING_ROWS)
    wanted = ((np.arange(count) + 0.5) * grid.shape[0] / count).astype(int)
    spacing_m = np.full((count, grid.shape[1]), grid.resolution_m, np.float32)
    for _, rows, ping, _ in samplings:
        own = (wanted >= rows.start) & (wanted < rows.stop)
        pings_a_cell = np.gradient(ping[wanted[own] - rows.start], axis=1)
        spacing_m[own] = grid.resolution_m / np.maximum(pings_a_cell, 1e-6)
    return np.minimum(spacing_m, MAX_GAP_M)


def _track(core: Sequence[SeabedPing], swath: Swath) -> Track:
    pings = [each for each in core if each.ping.side == swath.side] or core
    time_s, x, y, yaw, z, _, _ = np.array([each.odometry for each in pings]).T
    number = np.array([each.ping.number for each in pings], float)
    sonar = (np.interp(time_s, swath.time_s, each) for each in (*swath.nadir.T, swath.seabed_m))
    return Track(time_s, number, x, y, yaw, -z, *sonar)
