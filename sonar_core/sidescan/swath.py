"""One side's pings as lines on the seabed, and where they lie on a grid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from sonar_core.config import FrameConfig
from sonar_core.filters import look_up
from sonar_core.frame import Sampling
from sonar_core.grid import Grid
from sonar_core.ping import Side
from sonar_core.sidescan.echoes import Echoes
from sonar_core.sidescan.mount import Fans
from sonar_core.sidescan.seabed import SeabedPing

BLIND = 0.12
"""Ground range under the sonar that a few samples are smeared over, as a share of altitude."""
MAX_GAP_M = 3.0
"""Pings further apart are not interpolated between."""
_ROWS_A_SOLVE = 8


@dataclass(frozen=True)
class Swath:
    """Each array has an entry a ping. The seabed is taken as level."""

    side: Side
    echoes: Echoes
    time_s: np.ndarray
    nadir: np.ndarray
    """(pings, 2): the point of each ping's line that is nearest to the sonar."""
    heading: np.ndarray
    """The direction at right angles to each line, forward."""
    seabed_m: np.ndarray
    """Range from the sonar to `nadir`."""
    after_gap: np.ndarray
    """bool: this side was silent for a stretch before the ping."""

    @classmethod
    def of(cls, pings: Sequence[SeabedPing], config: FrameConfig) -> "Swath":
        fans = Fans.of([each.odometry for each in pings], config)
        seabed_m = np.array([each.seabed_m for each in pings])
        places = np.array([(each.odometry.x, each.odometry.y) for each in pings])
        steps_m = np.hypot(*np.diff(places, axis=0, prepend=places[:1]).T)
        return cls(
            side=pings[0].ping.side,
            echoes=Echoes.of([each.ping for each in pings], pings[0].resolution_m),
            time_s=np.array([each.ping.time_s for each in pings]),
            nadir=fans.nadir(seabed_m),
            heading=fans.heading,
            seabed_m=seabed_m,
            after_gap=steps_m > MAX_GAP_M,
        )

    def outline(self) -> np.ndarray:
        """(2 * pings, 2): both ends of every line."""
        reach = self.side * np.sqrt(np.maximum(self.echoes.range_m**2 - self.seabed_m**2, 0))
        outward = np.c_[-np.sin(self.heading), np.cos(self.heading)]
        return np.r_[self.nadir, self.nadir + reach[:, None] * outward]

    def sampling(self, grid: Grid, since_s: float) -> Sampling:
        """The ping and the sample at each cell, for the pings from `since_s` on.

        Along each ping to where it crosses the grid's rows, which is the slant-range correction,
        then along each row between the pings, wherever odometry put them.
        """
        columns, rows = grid.to_cells(self.nadir).T
        reached = grid.to_cells(self.outline())[:, 1]
        first = max(int(reached.min()), 0)
        span = np.arange(first, min(int(reached.max()) + 2, grid.shape[0]))
        skew = self.heading - grid.origin.yaw

        blocks = math.ceil(len(span) / _ROWS_A_SOLVE)
        solved = first + (np.arange(blocks) + 0.5) * _ROWS_A_SOLVE - 0.5
        ping = _invert(columns - (rows - solved[:, None]) * np.tan(skew), grid.shape[1])
        ping = cv2.resize(ping, (grid.shape[1], blocks * _ROWS_A_SOLVE))[: len(span)]

        ground_m = (rows - span[:, None]) * (self.side * grid.resolution_m / np.cos(skew))
        slant_m = np.sqrt(ground_m**2 + self.seabed_m**2)
        crossings = (slant_m / self.echoes.step_m).astype(np.float32)
        crossings[ground_m < BLIND * self.seabed_m] = np.nan
        crossings[:, self.time_s < since_s] = np.nan
        row = np.broadcast_to(np.arange(len(span), dtype=np.float32)[:, None], ping.shape)
        sample = look_up(crossings, row, ping)
        for index in np.flatnonzero(self.after_gap):
            sample[(ping > index - 1) & (ping < index)] = np.nan
        return Sampling(self.echoes.values, slice(first, first + len(span)), ping, sample)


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
