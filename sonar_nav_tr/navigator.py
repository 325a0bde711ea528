"""Teach and repeat as a whole: the route, the mode, the localizer and the guidance."""

from contextlib import suppress
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np

from sonar_core.continuity import Continuity
from sonar_core.errors import InputError
from sonar_core.frame import Frame
from sonar_core.ping import Odometry
from sonar_core.pose import Pose
from sonar_nav_tr.config import GuidanceConfig, LocalizerConfig
from sonar_nav_tr.guidance import Guidance
from sonar_nav_tr.hypothesis import Hypothesis, Position
from sonar_nav_tr.localizer import Estimate, Localizer, State
from sonar_nav_tr.route import Route
from sonar_nav_tr.teacher import Teacher


class Mode(StrEnum):
    IDLE = "idle"
    TEACH = "teach"
    REPEAT = "repeat"
    RETURN_HOME = "return_home"


class Navigator:
    """An order that cannot be obeyed raises InputError, and changes nothing.

    `add_frame` and `prepare` are slow and may run on a thread of their own, beside `add_odometry`.
    Orders must not overlap any of them.
    """

    def __init__(self, config: LocalizerConfig, guidance: GuidanceConfig) -> None:
        self._config = config
        self.guidance = Guidance(guidance, config)
        self.mode = Mode.IDLE
        self.route: Route | None = None
        self.crs: str | None = None
        """Of the odometry. A route that is being taught keeps it as its anchor."""
        self.continuity = Continuity()
        self._localizer: Localizer | None = None
        self._teacher: Teacher | None = None

    @property
    def state(self) -> State:
        return self._localizer.state if self._localizer else State.SEARCHING

    @property
    def transform(self) -> Pose | None:
        """The odometry's frame in the route frame."""
        return self.guidance.transform and self.guidance.transform @ self.continuity.offset

    @property
    def prepared(self) -> bool:
        return self._localizer is None or self._localizer.index.complete

    def prepare(self, limit_s: float) -> None:
        """Does some of what the first search would otherwise have to."""
        if self._localizer:
            self._localizer.index.build(limit_s)

    def teach(self, path: Path, time_s: float = 0.0) -> None:
        """Home is where the vehicle is at `time_s`."""
        self._teach(Route.create(path), time_s)
        self.continuity = Continuity(self.continuity.last)
        if self._teacher and self.continuity.last:
            self._teacher.add_odometry(self.continuity.last)

    def load(self, path: Path) -> None:
        route = Route.open(path)
        self._use(route, Localizer(route, self._config))

    def save(self, path: Path) -> None:
        """A copy. The route's own file is complete after every frame."""
        route = self._taught()
        if path.exists():
            raise InputError(f"{path}: exists already, and a route is never overwritten")
        route.copy_to(path)

    def follow(self, mode: Mode) -> None:
        route = self._taught()
        self.stop()
        self.mode = mode
        self.guidance.follow(route, home=mode == Mode.RETURN_HOME)

    def stop(self) -> None:
        """Localizing goes on, so that the next order starts from a known position."""
        if self._teacher and self.route:
            with suppress(InputError):  # A full disk is no reason to stay out.
                self._teacher.finish()
            # A matcher is trained on a finished route, so there is none for this one.
            self._localizer = Localizer(self.route, replace(self._config, matcher=""))
            self._localizer.seed(_end_of(self.route))
            self.guidance.position = self._localizer.position
        self.mode, self._teacher = Mode.IDLE, None
        self.guidance.stop()

    def restart(self) -> None:
        """Time has jumped back: the route is kept, and the position and the order are not."""
        self.stop()
        if self._localizer:
            self._localizer.reset()
        self.guidance.position, self.continuity = None, Continuity()

    def add_odometry(self, odometry: Odometry) -> None:
        odometry = self.continuity.update(odometry)
        if teacher := self._teacher:
            teacher.add_odometry(odometry)
        self.guidance.update(odometry)

    def add_frame(self, frame: Frame) -> Estimate | None:
        """None while teaching, or without a route."""
        frame = self.continuity.place(frame)
        if self._teacher:
            route = self._teacher.route
            try:
                self._teacher.add_frame(frame)
                if self.crs and not route.crs and self.continuity.offset == Pose():
                    route.anchor(self.crs)
            finally:
                self.guidance.position = _end_of(route)
        elif self._localizer:
            estimate = self._localizer.update(frame)
            self.guidance.position = self._localizer.position
            return estimate
        return None

    def snapshot(self) -> dict[str, Any]:
        """What `resume` needs, as plain values."""
        position = self.guidance.position
        return {
            "mode": self.mode,
            "route": "" if self.route is None else str(self.route.path),
            "teach_from_s": self._teacher.from_s if self._teacher else 0.0,
            "odometry": self.continuity.last,
            "offset": self.continuity.offset,
            "position": position and position.to_values(),
            "handover": self.guidance.handover,
        }

    def resume(self, snapshot: dict[str, Any]) -> None:
        """Goes on where another process stopped. The odometry must have run on meanwhile."""
        mode, path = Mode(snapshot["mode"]), Path(snapshot["route"])
        if mode == Mode.TEACH:
            self._teach(Route.open(path, teach=True), snapshot["teach_from_s"])
        else:
            self.load(path)
        last = snapshot["odometry"] and Odometry(*snapshot["odometry"])
        self.continuity = Continuity(last, Pose(*snapshot["offset"]))
        if self._localizer and snapshot["position"]:
            position = Position.from_values(snapshot["position"])
            if position.hypothesis.node < len(self._localizer.route):
                self._localizer.seed(position)
                self.guidance.position = position
        if mode in (Mode.REPEAT, Mode.RETURN_HOME):
            self.follow(mode)
            self.guidance.handover = snapshot["handover"]

    def close(self) -> None:
        self._use(None, None)

    def _teach(self, route: Route, from_s: float) -> None:
        self._use(route, None)
        self.mode, self._teacher = Mode.TEACH, Teacher(route, from_s)
        self.guidance.position = _end_of(route)

    def _use(self, route: Route | None, localizer: Localizer | None) -> None:
        if self.route is not None:
            self.route.close()
        self.route, self._localizer, self._teacher, self.mode = route, localizer, None, Mode.IDLE
        self.guidance.stop()
        self.guidance.position = self.guidance.transform = None

    def _taught(self) -> Route:
        if not self.route:
            raise InputError("there is no route yet: teach one, or load one")
        return self.route


def _end_of(route: Route) -> Position:
    """While a route is being taught, its frame is the odometry's."""
    pose = Pose(*route.poses[-1].tolist()) if route else Pose()
    covariance = np.diag([0.1, 0.1, 1e-3]) ** 2
    return Position(Hypothesis(pose, covariance, max(len(route) - 1, 0)), pose)
