"""One side's pings as lines on the seabed, and their resampling onto a grid."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from sonar_core.amplitude import to_amplitude
from sonar_core.config import FrameConfig
from sonar_core.filters import resize
from sonar_core.grid import Grid
from sonar_core.ping import Ping, Side
from sonar_core.sidescan.bottom import seabed_range_m
from sonar_core.sidescan.gain import BeamGain
from sonar_core.sidescan.synchronizer import PlacedPing

BLIND = 0.12
"""Ground range under the sonar that a few samples are smeared over, as a share of altitude."""
_ROWS_A_SOLVE = 8


@dataclass(frozen=True)
class Swath:
    """Each array has an entry a ping. The seabed is taken as level."""

    side: Side
    echoes: np.ndarray
    """(pings, samples) from range 0, normalised, NaN where a ping has none."""
    step_m: float
    time_s: np.ndarray
    nadir: np.ndarray
    """(pings, 2): the point of each ping's line that is nearest to the sonar."""
    heading: np.ndarray
    """The direction at right angles to each line, forward."""
    seabed_m: np.ndarray
    """Range from the sonar to `nadir`."""

    @classmethod
    def from_pings(
        cls, pings: Sequence[PlacedPing], resolution_m: float, config: FrameConfig, gain: BeamGain
    ) -> "Swath | None":
        """None if there is no altitude, recorded or tracked."""
        time_s, x, y, yaw, _, roll, pitch = np.array([each.odometry for each in pings]).T
        attitude = Rotation.from_euler("ZYX", np.c_[yaw, pitch, roll])
        lever = attitude.apply([config.sonar_x_m, config.sonar_y_m, config.sonar_z_m])
        mount = Rotation.from_euler("ZY", [config.sonar_yaw_deg, config.sonar_pitch_deg], True)
        # The fan is the plane at right angles to the array. Nose up, it meets the seabed ahead.
        array = attitude.apply(mount.apply([1.0, 0.0, 0.0]))
        level = np.maximum(np.hypot(array[:, 0], array[:, 1]), 0.1)

        echoes, step_m = _stack([each.ping for each in pings], resolution_m, config.decibels)
        recorded_m = (np.array([each.altitude_m for each in pings]) + lever[:, 2]) / level
        seabed_m = np.maximum(seabed_range_m(echoes, step_m, recorded_m), step_m)
        if np.isnan(seabed_m).any():
            return None
        ahead = (seabed_m * array[:, 2] / level)[:, None] * array[:, :2]
        length_m = float(np.hypot(x[-1] - x[0], y[-1] - y[0]))
        return cls(
            side=pings[0].ping.side,
            echoes=gain.normalise(echoes, step_m, seabed_m, length_m),
            step_m=step_m,
            time_s=time_s,
            nadir=np.c_[x, y] + lever[:, :2] + ahead,
            heading=np.arctan2(array[:, 1], array[:, 0]),
            seabed_m=seabed_m,
        )

    def outline(self) -> np.ndarray:
        """(2 * pings, 2): both ends of every line."""
        range_m = self.echoes.shape[1] * self.step_m
        reach = self.side * np.sqrt(np.maximum(range_m**2 - self.seabed_m**2, 0))
        outward = np.c_[-np.sin(self.heading), np.cos(self.heading)]
        return np.r_[self.nadir, self.nadir + reach[:, None] * outward]

    def resample(self, grid: Grid) -> tuple[slice, np.ndarray, np.ndarray]:
        """The grid's rows that this side covers, their amplitude (NaN if unseen), and their ping.

        Two passes: along each ping to where it crosses the grid's rows, which is the slant-range
        correction, then along each row between the pings, wherever odometry put them.
        """
        columns, rows = grid.to_cells(self.nadir).T
        reached = grid.to_cells(self.outline())[:, 1]
        first = max(int(reached.min()), 0)
        span = np.arange(first, min(int(reached.max()) + 2, grid.shape[0]))
        skew = self.heading - grid.origin.yaw

        ground_m = self.side * (rows - span[:, None]) * grid.resolution_m / np.cos(skew)
        samples = np.hypot(ground_m, self.seabed_m) / self.step_m
        samples[ground_m < BLIND * self.seabed_m] = -2
        pings = np.broadcast_to(np.arange(len(rows), dtype=np.float32), samples.shape)
        crossings = _remap(self.echoes, samples, pings)
        pings_a_cell = int(len(rows) / (np.ptp(columns) + 1))
        if pings_a_cell > 1:
            crossings = cv2.blur(np.nan_to_num(crossings), (pings_a_cell | 1, 1)) + 0 * crossings

        blocks = -(-len(span) // _ROWS_A_SOLVE)
        solved = first + (np.arange(blocks) + 0.5) * _ROWS_A_SOLVE - 0.5
        ping = _invert(columns - (rows - solved[:, None]) * np.tan(skew), grid.shape[1])
        ping = cv2.resize(ping, (grid.shape[1], blocks * _ROWS_A_SOLVE))[: len(span)]
        row = np.broadcast_to(np.arange(len(span), dtype=np.float32)[:, None], ping.shape)
        return slice(first, first + len(span)), _remap(crossings, ping, row), ping


def _remap(image: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    maps = (np.ascontiguousarray(each, np.float32) for each in (columns, rows))
    return cv2.remap(image, *maps, cv2.INTER_LINEAR, borderValue=np.nan)


def _invert(crossed: np.ndarray, width: int) -> np.ndarray:
    """(rows, width): the fractional ping at each column, from the column of each ping.

    Inside a turn the fan sweeps backwards over seabed that it has seen, and is left out there.
    """
    count = crossed.shape[1]
    crossed = np.maximum.accumulate(crossed, axis=1)
    crossed = np.c_[crossed[:, 0] - width, crossed, crossed[:, -1] + width]
    pings = np.r_[-width, np.arange(count), count - 1 + width]
    wanted = np.arange(width)
    return np.array([np.interp(wanted, row, pings) for row in crossed], np.float32)


def _stack(pings: Sequence[Ping], resolution_m: float, decibels: bool) -> tuple[np.ndarray, float]:
    """Linear amplitude (pings, samples) on one range axis from 0, and that axis's step."""
    step_m = max(min(ping.step_m for ping in pings), resolution_m / 64)
    count = round(max(ping.range_m for ping in pings) / step_m)
    echoes = np.full((len(pings), count), np.nan, np.float32)
    for row, ping in zip(echoes, pings, strict=True):
        samples = to_amplitude(ping.samples, decibels)
        if ping.step_m == step_m:
            row[ping.sample0 : ping.sample0 + len(samples)] = samples
        else:
            ranges_m = (ping.sample0 + np.arange(len(samples))) * ping.step_m
            row[:] = np.interp(np.arange(count) * step_m, ranges_m, samples, np.nan, np.nan)
    # Odd groups, so that each mean is centred on a sample of the coarser axis.
    group = (int(resolution_m / step_m) - 1) | 1
    if group > 1:
        padded = np.pad(echoes, ((0, 0), (group // 2, 0)), mode="edge")
        whole = max(padded.shape[1] // group, 1)
        echoes = resize(padded[:, : whole * group], (len(pings), whole))
        step_m *= group
    return echoes, step_m
