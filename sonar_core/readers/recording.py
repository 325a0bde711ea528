"""What logs and bags share: a stream of readings that becomes frames."""

import logging
import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

from sonar_core.amplitude import from_grey
from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.errors import InputError, reading
from sonar_core.frame import Frame
from sonar_core.mosaic import Mosaic
from sonar_core.ping import Odometry, Ping, Reading
from sonar_core.readers.source import Source
from sonar_core.sidescan.builder import FrameBuilder
from sonar_core.sidescan.streams import stream_of
from sonar_core.sidescan.synchronizer import ODOMETRY_WAIT_S, WAIT_S

_MAX_WHOLE_SIDE = 4000
_LEAD_IN_S = 210.0
"""Pings from this long before `start` fill the seabed stage's memory."""
_PING_STREAMS = ("ping", "port", "starboard")


class Recording(Source):
    positioned = True

    def __init__(self, path: Path, config: FrameConfig, recording: RecordingConfig) -> None:
        if recording.end and recording.end <= recording.start:
            raise InputError("end must be later than start")
        self.path = path
        self.config = config
        self.recording = recording
        self.dropped: Counter[str] = Counter()
        """By `stream: cause`, in the last reading of it. The two sides' pings count apart."""
        self._assumed: list[str] = []
        self._framing_notes: list[str] = []

    @abstractmethod
    def _all_readings(self, dropped: Counter[str]) -> Iterator[Reading]:
        """With their times repaired. What cannot be read is counted in `dropped`."""

    @property
    def notes(self) -> list[str]:
        return self._assumed + self._framing_notes

    def readings(self) -> Iterator[Reading]:
        """The pings between `start` and `end`, and the navigation round them."""
        return self._window(lead_in_s=0)[1]

    def frames(self) -> Iterator[Frame]:
        start_s, readings = self._window(_LEAD_IN_S)
        kept = 0
        with reading(self.path):
            builder = FrameBuilder(self.config, self.dropped, start_s)
            for frame in builder.frames(readings):
                kept += 1
                yield frame
        losses = _losses(self.dropped)
        if not kept:
            is_cut = self.recording.start or self.recording.end
            none = "there are no pings between start and end" if is_cut else "there are no pings"
            raise InputError(f"{self.path}: no usable seabed: {losses or none}")
        self._framing_notes = builder.notes
        if losses:
            self._framing_notes.append(f"{losses[0].upper()}{losses[1:]}.")
            logging.getLogger(__name__).warning("%s: %s", self.path, losses)

    def whole(self) -> Frame:
        """The mosaic."""
        with closing(Mosaic()) as mosaic:
            for frame in self.frames():
                mosaic.add(frame)
            grey, grid = mosaic.preview(_MAX_WHOLE_SIDE)
        return Frame(grid, from_grey(grey), grey > 0, grey > 0)

    def describe(self) -> dict[str, str]:
        pings: Counter[str] = Counter()
        first_s = math.inf
        last_s = -math.inf
        range_m = 0.0
        track_m = 0.0
        last = None
        for each in self.readings():
            if isinstance(each, Ping):
                pings[stream_of(each)] += 1
                first_s, last_s = min(first_s, each.time_s), max(last_s, each.time_s)
                range_m = max(range_m, each.range_m)
            elif isinstance(each, Odometry):
                track_m += each.pose.distance((last or each).pose)
                last = each
        counted = ", ".join(f"{count} {side}" for side, count in sorted(pings.items()))
        facts = {
            "pings": counted or "none",
            "duration": f"{max(last_s - first_s, 0):.1f} s",
            "range": f"{range_m:.1f} m",
            "track": f"{track_m:.0f} m",
        }
        if self._assumed:
            facts["notes"] = " ".join(self._assumed)
        return facts

    def _window(self, lead_in_s: float) -> tuple[float, Iterator[Reading]]:
        """The time of `start`, and the readings from `lead_in_s` before it up to `end`."""
        self.dropped.clear()
        unread: Counter[str] = Counter()
        readings = self._all_readings(unread)
        if (first := next(readings, None)) is None:
            self.dropped.update(unread)
            return -math.inf, readings
        start_s = first.time_s + self.recording.start if self.recording.start else -math.inf
        end_s = first.time_s + (self.recording.end or math.inf)

        def within() -> Iterator[Reading]:
            time_s = first.time_s
            for each in chain([first], readings):
                time_s = each.time_s
                if unread and start_s <= time_s < end_s:
                    self.dropped.update(unread)
                unread.clear()
                slack_s = 0.0 if isinstance(each, Ping) else WAIT_S
                if start_s - lead_in_s - slack_s <= time_s < end_s + slack_s:
                    yield each
                elif time_s > end_s + ODOMETRY_WAIT_S and isinstance(each, Ping):
                    return
            if time_s < end_s:
                self.dropped.update(unread)

        return start_s, within()


def _losses(dropped: Counter[str]) -> str:
    """Pings first, and apart from the navigation that was left out."""
    pings, others = Counter[str](), Counter[str]()
    for cause, count in dropped.items():
        stream, _, why = cause.partition(": ")
        if stream in _PING_STREAMS:
            pings[why] += count
        else:
            others[cause] += count
    parts = [
        f"left out {what}: " + "; ".join(f"{n} x {cause}" for cause, n in counts.most_common())
        for what, counts in (("pings, counting each side", pings), ("other messages", others))
        if counts
    ]
    return "; and ".join(parts)
