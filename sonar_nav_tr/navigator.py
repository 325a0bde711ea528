"""Teach and repeat as a whole: the route, the mode, the localizer and the guidance."""

import shutil
from dataclasses import replace
from enum import StrEnum
from pathlib import Path

import numpy as np

from sonar_core.errors import InputError, reading
from sonar_core.frame import Frame, Track
from sonar_core.pose import Pose
from sonar_core.writers.files import atomic
from sonar_nav_tr.config import GuidanceConfig, LocalizerConfig
from sonar_nav_tr.guidance import Guidance
from sonar_nav_tr.hypothesis import Hypothesis, Position
from sonar_nav_tr.localizer import Estimate, Localizer, State
from sonar_nav_tr.route import Route


class Mode(StrEnum):
    IDLE = "idle"
    TEACH = "teach"
    REPEAT = "repeat"
    RETURN_HOME = "return_home"


class Navigator:
    """An order that cannot be obeyed raises InputError, and changes nothing.

    `add_frame` is slow and may run on a thread of its own, beside `guidance.update`. Orders must
    not overlap either of them.
    """

    def __init__(self, config: LocalizerConfig, guidance: GuidanceConfig) -> None:
        self._config = config
        self.guidance = Guidance(guidance, config)
        self.mode = Mode.IDLE
        self.route: Route | None = None
        self.crs: str | None = None
        """Of the odometry. A route that is being taught keeps it as its anchor."""
        self._localizer: Localizer | None = None
        self._teach_from_s = 0.0

    @property
    def state(self) -> State:
        return self._localizer.state if self._localizer else State.SEARCHING

    def teach(self, path: Path, time_s: float = 0.0) -> None:
        """Home is where the vehicle is at `time_s`, or at its first ping after that."""
        self._use(Route.create(path), None)
        self.mode, self._teach_from_s = Mode.TEACH, time_s
        self.guidance.position = Position(Hypothesis(Pose(), np.zeros((3, 3)), 0), Pose())

    def load(self, path: Path) -> None:
        route = Route.open(path)
        self._use(route, Localizer(route, self._config))

    def save(self, path: Path) -> None:
        """A copy. The route's own file is complete after every frame."""
        source = self._taught().path
        if path.exists():
            raise InputError(f"{path}: exists already, and a route is never overwritten")
        with reading(path), atomic(path) as scratch:
            shutil.copyfile(source, scratch)

    def follow(self, mode: Mode) -> None:
        route = self._taught()
        self.stop()
        self.mode = mode
        self.guidance.follow(route, home=mode == Mode.RETURN_HOME)

    def stop(self) -> None:
        """Localizing goes on, so that the next order starts from a known position."""
        if self.mode == Mode.TEACH and self.route:
            # A matcher is trained on a finished route, so there is none for this one.
            self._localizer = Localizer(self.route, replace(self._config, matcher=""))
            self._localizer.seed(Pose(*self.route.poses[-1]))
            self.guidance.position = self._localizer.position
        self.mode = Mode.IDLE
        self.guidance.stop()

    def restart(self) -> None:
        """Time has jumped back: the route is kept, and the position and the order are not."""
        self.stop()
        if self._localizer:
            self._localizer.reset()
        self.guidance.position = None

    def add_frame(self, frame: Frame) -> Estimate | None:
        """None while teaching, or without a route."""
        if self.mode == Mode.TEACH and self.route is not None:
            self._teach(self.route, frame)
        elif self._localizer:
            estimate = self._localizer.update(frame)
            self.guidance.position = self._localizer.position
            return estimate
        return None

    def close(self) -> None:
        self._use(None, None)

    def _teach(self, route: Route, frame: Frame) -> None:
        if frame.track is not None:
            since = frame.track.time_s >= self._teach_from_s
            if not since.any():
                return
            frame = replace(frame, track=Track(*(each[since] for each in frame.track)))
        if self.crs and not route.crs:
            route.anchor(self.crs)
        route.add(frame)
        here = Hypothesis(frame.pose, np.zeros((3, 3)), len(route) - 1)
        self.guidance.position = Position(here, frame.pose)

    def _use(self, route: Route | None, localizer: Localizer | None) -> None:
        if self.route is not None:
            self.route.close()
        self.route, self._localizer, self.mode = route, localizer, Mode.IDLE
        self.guidance.stop()
        self.guidance.position = self.guidance.transform = None

    def _taught(self) -> Route:
        if not self.route:
            raise InputError("there is no route yet: teach one, or load one")
        return self.route
