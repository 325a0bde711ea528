"""Readings as drivers stamp them, to readings in order of time within each stream."""

import zlib
from collections import Counter

from sonar_core.ping import Ping, Reading
from sonar_core.timeline import Spreader, Timed, Timeline

STREAMS = ("port", "starboard", "odometry", "altitude")


def stream_of(reading: Reading) -> str:
    return (reading.side.name if isinstance(reading, Ping) else type(reading).__name__).lower()


class Streams:
    def __init__(self, dropped: Counter[str]) -> None:
        self._timelines = {name: Timeline[Reading](name, dropped) for name in STREAMS}
        self._spreaders = {name: Spreader[Reading]() for name in STREAMS}

    def add(self, reading: Reading) -> list[Timed[Reading]]:
        name = stream_of(reading)
        content = zlib.crc32(reading.samples.tobytes()) if isinstance(reading, Ping) else reading
        ordered = self._timelines[name].add(reading.time_s, reading, content)
        return [spread for each in ordered for spread in self._spreaders[name].add(each)]

    def flush(self) -> list[Timed[Reading]]:
        return [each for spreader in self._spreaders.values() for each in spreader.flush()]
