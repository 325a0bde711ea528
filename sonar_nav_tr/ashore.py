"""Runs a recorded leg through a Navigator, as the node runs a live one."""

import copy
import math
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from sonar_core.frame import Frame
from sonar_core.ping import Odometry
from sonar_core.readers.recording import Recording
from sonar_core.readers.source import Source
from sonar_nav_tr.localizer import Estimate
from sonar_nav_tr.navigator import Navigator


def teach(navigator: Navigator, source: Source, path: Path, show: Callable[[float], None]) -> None:
    """The trail fills in wherever the odometry ran without pings, unless that end is cut off."""
    trail: Iterator[Odometry] = iter(())
    cut_start = cut_end = False
    if isinstance(source, Recording):
        trail = _odometry(source)
        cut_start, cut_end = bool(source.recording.start), bool(source.recording.end)
    navigator.crs = source.crs
    navigator.teach(path, -math.inf)
    navigator.prepare(0)
    due = next(trail, None)
    for frame in source.frames():
        while due and frame.track and due.time_s <= frame.track.time_s[-1]:
            cut_start &= due.time_s < frame.track.time_s[0]
            if not cut_start:
                navigator.add_odometry(due)
            due = next(trail, None)
        navigator.add_frame(frame)
        show(source.progress)
    while due and not cut_end:
        navigator.add_odometry(due)
        due = next(trail, None)
    navigator.stop()


def localize(navigator: Navigator, source: Source) -> Iterator[tuple[Frame, Estimate]]:
    """Each frame, with the jumps of its odometry taken out, and its place on the loaded route."""
    navigator.crs = source.crs
    for frame in source.frames():
        if track := frame.track:
            for index in (0, track.centre, -1):
                navigator.add_odometry(Odometry(float(track.time_s[index]), *track.pose(index)))
        if estimate := navigator.add_frame(frame):
            yield navigator.continuity.place(frame), estimate


def _odometry(source: Recording) -> Iterator[Odometry]:
    """It is read apart from the frames, so that what is dropped is counted once."""
    twin = copy.copy(source)
    twin.dropped = Counter()
    return (each for each in twin.readings() if isinstance(each, Odometry))
