"""Localizing beside OpenCV's correlation, on line 171 with line 170 as the route.

Each is timed from the same frame of 128 pings, and works on the same cells.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmark import route
from benchmark.route_peers import FRAME_PINGS, Correlation, WindowedCorrelation, band_passed
from benchmark.timing import row, seconds
from sonar_core.config import FrameConfig
from sonar_core.frame import Frame
from sonar_nav_tr.localizer import Localizer, State
from sonar_nav_tr.matchers import registration, shapes
from sonar_nav_tr.matchers.query import Query
from sonar_nav_tr.view import View

_PEER_STEP_CELLS = 2.0
"""How far one step of heading or shear moves the frame's edge: the width of a peak."""


def localizing() -> Iterator[dict]:
    leg = route.frames(route.image(171), FrameConfig(frame_length_m=FRAME_PINGS * route.ALONG_M))
    with route.taught(route.frames(route.image(170))) as line:
        whole = View.joined([line.view(node) for node in range(len(line))])
        yield _tracking(Localizer(line), leg, whole)
        yield from _searching(Localizer(line), leg[2:12], whole)


def _tracking(localizer: Localizer, leg: list[Frame], whole: View) -> dict:
    """The peer gets our fix for its prior, and the smallest window that we ever search."""
    cell_m = localizer.route.cell_m
    peer = _windowed(whole, View.from_frame(leg[0], cell_m))
    # The peer's picture of the route is ready too, so a first pass reads ours.
    for frame in leg:
        localizer.update(frame)
    localizer.reset()
    times_s = []
    for frame in leg:
        was, ours_s = localizer.state, seconds(partial(localizer.update, frame), 1)
        if was == localizer.state == State.TRACKING and (position := localizer.position):
            view = View.from_frame(frame, cell_m)
            middle = view.grid.to_world((np.array(view.grid.shape[::-1]) - 1) / 2)
            placed = (position.belief.pose @ view.pose.inverse()).apply(middle)
            near = whole.grid.to_cells(placed)[::-1]
            peer_s = seconds(lambda f=frame, near=near: peer.place(_picture_of(f, cell_m), near), 2)
            times_s.append((ours_s, peer_s))
    return row("tracking_vs_windowed_correlation", "real", *np.median(times_s, axis=0).tolist())


def _windowed(whole: View, view: View) -> WindowedCorrelation:
    half_swath, half_length = np.divide(view.grid.shape, 2)
    # Registration closes half the spacing of shapes, as a root mean square over the frame.
    shear_cells = math.sqrt(3) * shapes.SPACING_CELLS / 2
    turns = _steps(registration.TURN[0] * half_swath) / half_swath
    shears = _steps(shear_cells) / half_length
    return WindowedCorrelation(_picture(whole), registration.REACH_CELLS[0], turns, shears)


def _steps(reach_cells: float) -> np.ndarray:
    count = round(reach_cells / _PEER_STEP_CELLS)
    return _PEER_STEP_CELLS * np.arange(-count, count + 1)


def _searching(localizer: Localizer, frames: list[Frame], whole: View) -> Iterator[dict]:
    cell_m, peer = localizer.route.cell_m, Correlation(_picture(whole))

    def by_peer(frame: Frame) -> None:
        peer.place(_picture_of(frame, cell_m))

    def search(frame: Frame) -> None:
        localizer.index.search(View.from_frame(frame, cell_m), 0.0)

    def confirmed_search(frame: Frame) -> None:
        localizer.reset()
        localizer.search([Query(View.from_frame(frame, cell_m))])

    jobs = by_peer, search, confirmed_search
    times_s = [[seconds(partial(job, frame), 3) for job in jobs] for frame in frames]
    peer_s, search_s, confirmed_s = np.median(times_s, axis=0).tolist()
    yield row("search_vs_correlation", "real", search_s, peer_s)
    yield row("confirmed_search_vs_correlation", "real", confirmed_s, peer_s)


def _picture_of(frame: Frame, cell_m: float) -> np.ndarray:
    return _picture(View.from_frame(frame, cell_m))


def _picture(view: View) -> np.ndarray:
    grey = np.ascontiguousarray(view.grey.T)
    return band_passed(grey.astype(np.float32), grey > 0, tight=True)
