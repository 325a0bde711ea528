"""The teach-and-repeat sections of a report."""

import math
from contextlib import closing

import cv2
import numpy as np

from sonar_core.config import FrameConfig
from sonar_core.frame import Frame
from sonar_core.pose import Pose
from sonar_core.raster import Raster
from sonar_core.report import figures
from sonar_core.report.page import Section
from sonar_nav_tr.localizer import Estimate, Localizer, State
from sonar_nav_tr.navigator import Navigator
from sonar_nav_tr.route import Route
from sonar_nav_tr.view import GREY_A_NEPER, TYPICAL_GREY, View

_MAX_VIEWS, _PAIRS, _MAP_CELLS = 120, 4, 1600
_LEAST_VIEWS, _PAIR_NEIGHBOURS, _PAIR_GAP_CELLS = 8, 3, 4
_NOISE_SCORE, _HEAT_A_SCORE, _MATRIX_PIXELS = 3, 36, 480
_GREY_A_SIGMA, _LEAST_SPREAD = 40, GREY_A_NEPER / 16
_MATRIX_NODES = 60_000
"""Nodes times rows of the similarity matrix, which bounds its cost on a long route."""


class Leg:
    """What a report needs of a localized leg. It keeps a bounded sample of the imagery."""

    def __init__(self, localizer: Localizer) -> None:
        self._localizer, self._route = localizer, localizer.route
        self.estimates: list[Estimate] = []
        self._odometry: list[Pose] = []
        self._views: dict[int, View] = {}
        self._stride = 1

    def add(self, frame: Frame, estimate: Estimate) -> None:
        if len(self.estimates) % self._stride == 0:
            self._views[len(self.estimates)] = View.from_frame(frame, self._route.cell_m)
        if len(self._views) > min(_MAX_VIEWS, max(_LEAST_VIEWS, _MATRIX_NODES // len(self._route))):
            self._stride *= 2
            self._views = {i: view for i, view in self._views.items() if i % self._stride == 0}
        self.estimates.append(estimate)
        self._odometry.append(frame.pose)

    def sections(self) -> list[Section]:
        states = [each.state for each in self.estimates]
        placed = np.array([each.pose[:2] for each in self.estimates])
        tracking = np.array([[state == State.TRACKING] for state in states])
        lines = [
            figures.Line("not tracking", placed, figures.COLOURS[1]),
            figures.Line("tracking", np.where(tracking, placed, np.nan), figures.COLOURS[2]),
        ]
        facts: dict[str, object] = {state.capitalize(): states.count(state) for state in State}
        return [
            Section("Frames localized", "", facts, [route_map(self._route, lines), self._errors()]),
            Section("Matches", "", {}, [self._matrix(), *self._pairs()]),
        ]

    def _errors(self) -> figures.Figure:
        odometry = np.array(self._odometry)[:, :2]
        travel_m = np.r_[0, np.cumsum(np.hypot(*np.diff(odometry, axis=0).T))]
        sigma_m = [each.sigma_m for each in self.estimates]
        lines = [
            figures.Line(
                "the localizer's own standard deviation",
                np.c_[travel_m, sigma_m],
                figures.COLOURS[2],
            )
        ]
        if (turn := self._first_transform()) is not None:
            drift_m = np.hypot(*(turn.apply(odometry) - [e.pose[:2] for e in self.estimates]).T)
            lines.append(
                figures.Line(
                    "dead reckoning from the first fix",
                    np.c_[travel_m, drift_m],
                    figures.COLOURS[1],
                )
            )
        return figures.chart("Error (m) against distance (m)", lines)

    def _first_transform(self) -> Pose | None:
        pairs = zip(self.estimates, self._odometry, strict=True)
        return next((e.pose @ at.inverse() for e, at in pairs if e.state == State.TRACKING), None)

    def _matrix(self) -> figures.Figure:
        rows = []
        for index, view in self._views.items():
            turn = np.nan_to_num(self.estimates[index].pose.yaw - view.pose.yaw)
            rows.append(self._localizer.index.similarities(view, float(turn)))
        levels = cv2.convertScaleAbs(np.maximum(np.array(rows) - _NOISE_SCORE, 0) * _HEAT_A_SCORE)
        heat = cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO)[..., ::-1]
        size = max(_MATRIX_PIXELS, heat.shape[1]), _MATRIX_PIXELS
        heat = cv2.resize(heat, size, interpolation=cv2.INTER_NEAREST)
        return figures.picture("Similarity of each frame (down) to each node (across)", heat)

    def _pairs(self) -> list[figures.Figure]:
        tracked = [i for i in self._views if self.estimates[i].state == State.TRACKING]
        pairs = []
        stride = max(math.ceil(len(tracked) / _PAIRS), 1)
        for index in tracked[len(tracked) // (2 * _PAIRS) :: stride]:
            view, estimate = self._views[index], self.estimates[index]
            grid = view.grid._replace(origin=estimate.pose @ view.pose.inverse() @ view.grid.origin)
            near = self._route.neighbours(estimate.node, _PAIR_NEIGHBOURS)
            taught = View.joined([self._route.view(node) for node in near])
            both = [
                grid.sample(taught.grey, taught.grid, True).T,
                np.zeros((_PAIR_GAP_CELLS, len(view.grey)), np.uint8),
                view.grey.T,
            ]
            caption = (
                f"Node {estimate.node} above frame {index}: similarity {estimate.similarity:.2f}"
            )
            pairs.append(figures.picture(caption, _stretched(np.vstack(both)), wide=True))
        return pairs


def advice(navigator: Navigator, config: FrameConfig) -> list[str]:
    """Sentences on what is wrong with the set-up, and on the settings that would mend it."""
    assert navigator.localizer
    sentences = [f"{fault.capitalize()}." for fault in navigator.faults]
    wrong = navigator.localizer.calibration.suggestions(config)
    if scale := wrong.pop("range_scale", None):
        sentences.append(f"Ranges are {scale} times as long as recorded: check the sound speed.")
    if wrong:
        settings = ", ".join(f"{name}: {value}" for name, value in wrong.items())
        sentences.append(f"Suggested settings: {settings}")
    return sentences


def measured_section(navigator: Navigator, sentences: list[str]) -> Section:
    text = " ".join(sentences) or "No setting is clearly wrong. Only turns show the mounting."
    return Section("Current and calibration", text, dict(navigator.measured()), [])


def route_map(route: Route, lines: list[figures.Line]) -> figures.Figure:
    track, _ = route.track()
    extent_m = max(np.ptp(track.x), np.ptp(track.y))
    with closing(Raster(max(route.cell_m, extent_m / _MAP_CELLS))) as raster:
        for node in range(len(route)):
            view = route.view(node)
            raster.paint(view.grid, view.grey, view.grey > 0)
        image, grid = raster.preview()
    taught = figures.Line("taught", np.c_[track.x, track.y], figures.COLOURS[3])
    return figures.seabed_map("The route frame", _stretched(image), grid, [taught, *lines])


def _stretched(grey: np.ndarray) -> np.ndarray:
    seen = grey > 0
    spread = max(float(grey[seen].std()) if seen.any() else 0, _LEAST_SPREAD)
    stretched = TYPICAL_GREY + (grey.astype(float) - TYPICAL_GREY) * _GREY_A_SIGMA / spread
    return (np.clip(stretched, 1, 255) * seen).astype(np.uint8)
