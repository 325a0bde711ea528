"""The seabed stage: recorded pings to linear, levelled echoes with a known first return.

It works in blocks that are fixed to the clock. What it makes of a ping therefore does not depend
on where frames end, nor, once its memory has filled, on where the recording began.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from sonar_core.config import FrameConfig
from sonar_core.ping import Odometry, Ping, Side
from sonar_core.sidescan.altitude import SeabedRange
from sonar_core.sidescan.echoes import Echoes
from sonar_core.sidescan.gain import BeamGain
from sonar_core.sidescan.interference import without_interference
from sonar_core.sidescan.mount import Fans
from sonar_core.sidescan.synchronizer import LeaveOut, PlacedPing
from sonar_core.sidescan.usable import BINS, UsableRange
from sonar_core.tone import Tone, clipped, unclipped

BLOCK_S = 4.0
MAX_CELLS_A_SIDE = 4000
_CONTEXT_PINGS = 5
"""On each side, before and after a block."""
_OPENING_M, _MAX_WAITING = 12.0, 4000
"""The first block is this long, so that the first gain rests on enough seabed."""
_MIN_DEFAULT_CELL_M = 0.05


class SeabedPing(NamedTuple):
    ping: Ping
    """Its samples are now float32 from range 0: typical seabed is 1, and NaN is no data."""
    odometry: Odometry
    seabed_m: float
    """The range of the first return."""
    resolution_m: float
    """The cells that it was prepared for."""


def resolution_of(ping: Ping, config: FrameConfig) -> float:
    wanted_m = config.resolution or max(round(ping.step_m, 2), _MIN_DEFAULT_CELL_M)
    return max(wanted_m, ping.range_m / MAX_CELLS_A_SIDE)


class _Side(NamedTuple):
    """One side's part of a block and its context."""

    indices: np.ndarray
    """Of its pings, among those of both sides."""
    echoes: Echoes
    at_top: np.ndarray | None
    """Which samples were clipped, before they were coarsened."""


class SeabedStage:
    def __init__(self, config: FrameConfig, leave_out: LeaveOut) -> None:
        self._config, self._leave_out = config, leave_out
        self.tone = Tone(is_known=config.decibels)
        self._end: int | None = None
        """Of the block, in `_waiting`. What follows is its context."""
        self._forget_seabed()
        self._forget_neighbours()

    def add(self, placed: PlacedPing) -> list[SeabedPing]:
        """Pings come in order of time, with no gap between them unless after a `flush`."""
        self._waiting.append(placed)
        if self._end is None and self._ends_block():
            self._end = len(self._waiting) - 1
        if self._end is None:
            return []
        after = Counter(each.ping.side for each in self._waiting[self._end :])
        return self._release(self._end) if max(after.values()) > _CONTEXT_PINGS else []

    def flush(self) -> list[SeabedPing]:
        ready = self._release(len(self._waiting))
        self._forget_neighbours()
        return ready

    def _forget_seabed(self) -> None:
        self._gains = {side: BeamGain() for side in Side}
        self._usable = {side: UsableRange() for side in Side}
        self._range = SeabedRange()

    def _forget_neighbours(self) -> None:
        self._before: list[PlacedPing] = []
        self._waiting: list[PlacedPing] = []
        self._end = None
        self._range = SeabedRange()

    def _ends_block(self) -> bool:
        if len(self._waiting) < 2:
            return False
        first, last, new = self._waiting[0], *self._waiting[-2:]
        is_opening = not self._before and _travel_m(first, new) < _OPENING_M
        on_the_clock = new.ping.time_s // BLOCK_S != last.ping.time_s // BLOCK_S
        return (on_the_clock and not is_opening) or len(self._waiting) > _MAX_WAITING

    def _release(self, end: int) -> list[SeabedPing]:
        pings = self._before + self._waiting
        own = slice(len(self._before), len(self._before) + end)
        self._before = pings[: own.stop][-len(Side) * _CONTEXT_PINGS :]
        self._waiting, self._end = pings[own.stop :], None
        if len({each.ping.time_s for each in pings}) > 1:
            return self._prepare(pings, own) if end else []
        for lone in pings[own]:
            self._leave_out(lone.ping, "too far from the next ping")
        return []

    def _prepare(self, pings: Sequence[PlacedPing], own: slice) -> list[SeabedPing]:
        resolution_m = max(resolution_of(each.ping, self._config) for each in pings[own])
        sides = self._linear(pings, resolution_m)
        time_s = np.array([each.ping.time_s for each in pings])
        fans = Fans.of([each.odometry for each in pings], self._config)
        recorded_m = fans.seabed_m(np.array([each.altitude_m for each in pings]))
        heard = {side: (time_s[each.indices], each.echoes) for side, each in sides.items()}
        seabed_m = np.full(len(pings), np.nan)
        seabed_m[own] = np.maximum(self._range.update(heard, time_s, recorded_m, own), resolution_m)

        ready: dict[int, SeabedPing] = {}
        for side, part in sides.items():
            ready |= self._levelled(side, part, pings, seabed_m, resolution_m)
        for index in range(own.start, own.stop):
            if math.isnan(seabed_m[index]):
                self._leave_out(pings[index].ping, "no altitude, and no clear seabed")
            elif index not in ready:
                self._leave_out(pings[index].ping, "the seabed is lost in noise, or saturated")
        return [ready[index] for index in sorted(ready)]

    def _linear(self, pings: Sequence[PlacedPing], resolution_m: float) -> dict[Side, _Side]:
        stacks = {}
        for side in Side:
            if indices := [i for i, each in enumerate(pings) if each.ping.side == side]:
                own = [pings[index].ping for index in indices]
                stacks[side] = indices, Echoes.of(own, resolution_m, self._config.decibels)
        if not self.tone.is_known:
            self._recognise_scale([echoes.values for _, echoes in stacks.values()])

        sides = {}
        for side, (indices, (values, step_m)) in stacks.items():
            is_integer = all(pings[index].ping.samples.dtype.kind in "iu" for index in indices)
            at_top = clipped(values) if is_integer else None
            values = self.tone.linear(values)
            if at_top is not None:
                values = unclipped(values, at_top)
            echoes = Echoes(without_interference(values), step_m).coarsened(resolution_m)
            sides[side] = _Side(np.array(indices), echoes, at_top)
        return sides

    def _recognise_scale(self, pictures: list[np.ndarray]) -> None:
        self.tone = Tone.of(pictures)
        if self.tone.unit_db:
            self._forget_seabed()

    def _levelled(
        self,
        side: Side,
        part: _Side,
        pings: Sequence[PlacedPing],
        seabed_m: np.ndarray,
        resolution_m: float,
    ) -> dict[int, SeabedPing]:
        """Those of the side's pings that have a range to the seabed and show some of it."""
        rows = np.flatnonzero(~np.isnan(seabed_m[part.indices]))
        if not len(rows):
            return {}
        indices, (values, step_m) = part.indices[rows], part.echoes
        time_s = np.array([pings[index].ping.time_s for index in indices])
        travel_m = _travel_m(pings[indices[0]], pings[indices[-1]])
        at_top = None if part.at_top is None else part.at_top[rows]
        usable = self._usable[side].update(
            values[rows], at_top, part.echoes.range_m, time_s, seabed_m[indices], travel_m
        )
        usable = usable[np.arange(values.shape[1]) * BINS // values.shape[1]]
        if not usable[round(seabed_m[indices].min() / step_m) :].any():
            return {}

        # Several pings to a cell are averaged, as several samples are.
        pings_a_cell = resolution_m * (len(rows) - 1) / max(travel_m, resolution_m)
        if pings_a_cell >= 2:
            values = _averaged(values, min(int(pings_a_cell) | 1, 2 * _CONTEXT_PINGS - 1))
        echoes = Echoes(np.where(usable, values[rows], np.float32(np.nan)), step_m)
        levelled = self._gains[side].normalise(echoes, time_s, seabed_m[indices], travel_m)
        ready = {}
        for index, samples in zip(indices.tolist(), levelled, strict=True):
            ping, odometry, _ = pings[index]
            ping = Ping(ping.time_s, side, ping.number, samples, step_m)
            ready[index] = SeabedPing(ping, odometry, float(seabed_m[index]), resolution_m)
        return ready


def _travel_m(a: PlacedPing, b: PlacedPing) -> float:
    return math.hypot(b.odometry.x - a.odometry.x, b.odometry.y - a.odometry.y)


def _averaged(values: np.ndarray, pings: int) -> np.ndarray:
    known = ~np.isnan(values)
    total = cv2.blur(np.where(known, values, np.float32(0)), (1, pings))
    share = cv2.blur(known.astype(np.float32), (1, pings))
    return total / np.where(known, share, np.float32(np.nan))
