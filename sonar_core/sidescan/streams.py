"""Readings as drivers stamp them, to readings in order of time within each stream."""

import heapq
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator

from sonar_core.ping import Ping, Reading
from sonar_core.timeline import Repair, Timed

STREAMS = ("odometry", "altitude", "port", "starboard")
_HELD = 256
"""Repair holds a stream's readings back for a moment, behind at most this many others."""


def stream_of(reading: Reading) -> str:
    return (reading.side.name if isinstance(reading, Ping) else type(reading).__name__).lower()


class Streams:
    """`resets` is as for `Repair`."""

    def __init__(self, dropped: Counter[str], resets: list[float] | None = None) -> None:
        self._repairs = {name: Repair[Reading](name, dropped, resets) for name in STREAMS}

    def add(self, reading: Reading) -> list[Timed[Reading]]:
        content = zlib.crc32(reading.samples.tobytes()) if isinstance(reading, Ping) else reading
        return _restamped(self._repairs[stream_of(reading)].add(reading.time_s, reading, content))

    def flush(self) -> list[Timed[Reading]]:
        return _restamped([each for repair in self._repairs.values() for each in repair.flush()])


def repaired(readings: Iterable[Reading], dropped: Counter[str]) -> Iterator[Reading]:
    """A recording's readings on one clock that runs on, with the streams in step."""
    streams = Streams(dropped, resets=[])

    def released() -> Iterator[Timed[Reading]]:
        for reading in readings:
            yield from streams.add(reading)
        yield from streams.flush()

    held: list[tuple[float, int, int, Reading]] = []
    for count, (time_s, reading, _) in enumerate(released()):
        heapq.heappush(held, (time_s, STREAMS.index(stream_of(reading)), count, reading))
        if len(held) > _HELD:
            yield heapq.heappop(held)[-1]
    yield from (each[-1] for each in sorted(held))


def _restamped(repaired: list[Timed[Reading]]) -> list[Timed[Reading]]:
    return [
        each
        if each.time_s == each.item.time_s
        else each._replace(item=each.item._replace(time_s=each.time_s))
        for each in repaired
    ]
