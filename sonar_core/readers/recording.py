"""What XTF files and bags share: a stream of readings that becomes frames."""

import logging
import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from sonar_core.amplitude import from_grey
from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.errors import InputError
from sonar_core.frame import Frame
from sonar_core.mosaic import Mosaic
from sonar_core.ping import Odometry, Ping, Reading
from sonar_core.readers.source import Source
from sonar_core.sidescan.builder import FrameBuilder
from sonar_core.sidescan.synchronizer import WAIT_S

_MAX_WHOLE_SIDE = 4000


class Recording(Source):
    positioned = True

    def __init__(self, path: Path, config: FrameConfig, recording: RecordingConfig) -> None:
        if recording.end and recording.end <= recording.start:
            raise InputError("end must be later than start")
        self.path, self.config, self.recording = path, config, recording
        self.dropped: Counter[str] = Counter()

    @abstractmethod
    def _all_readings(self) -> Iterator[Reading]: ...

    def readings(self) -> Iterator[Reading]:
        """The pings between `start` and `end`, and the navigation round them."""
        first_s = None
        end = self.recording.end or math.inf
        for reading in self._all_readings():
            first_s = reading.time_s if first_s is None else first_s
            slack_s = 0.0 if isinstance(reading, Ping) else WAIT_S
            if self.recording.start - slack_s <= reading.time_s - first_s < end + slack_s:
                yield reading

    def frames(self) -> Iterator[Frame]:
        self.dropped.clear()
        builder = FrameBuilder(self.config)
        count = 0
        for frame in builder.frames(self.readings()):
            count += 1
            yield frame
        dropped = self.dropped + builder.dropped
        causes = "; ".join(f"{number} x {cause}" for cause, number in dropped.most_common())
        if not count:
            raise InputError(f"{self.path}: no usable pings: {causes or 'none, or no movement'}")
        if causes:
            logging.getLogger(__name__).warning("%s: left out %s", self.path, causes)

    def whole(self) -> Frame:
        """The mosaic."""
        with closing(Mosaic()) as mosaic:
            for frame in self.frames():
                mosaic.add(frame)
            grey, grid = mosaic.preview(_MAX_WHOLE_SIDE)
        return Frame(grid, from_grey(grey), grey > 0, grey > 0)

    def describe(self) -> dict[str, str]:
        pings: Counter[str] = Counter()
        first_s, last_s, range_m, track_m, last = math.inf, -math.inf, 0.0, 0.0, None
        for reading in self.readings():
            if isinstance(reading, Ping):
                pings[reading.side.name.lower()] += 1
                first_s, last_s = min(first_s, reading.time_s), max(last_s, reading.time_s)
                range_m = max(range_m, reading.range_m)
            elif isinstance(reading, Odometry):
                track_m += reading.pose.distance((last or reading).pose)
                last = reading
        return {
            "pings": ", ".join(f"{count} {side}" for side, count in pings.items()) or "none",
            "duration": f"{max(last_s - first_s, 0):.1f} s",
            "range": f"{range_m:.1f} m",
            "track": f"{track_m:.0f} m",
        }
