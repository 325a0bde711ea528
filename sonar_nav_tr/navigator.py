"""Teach and repeat as a whole: the route, the orders, and how each of them ends."""

import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from sonar_core.continuity import Continuity
from sonar_core.errors import InputError
from sonar_core.frame import Frame
from sonar_core.ping import Odometry
from sonar_core.pose import Pose
from sonar_nav_tr import arrival, unknowns
from sonar_nav_tr.config import GuidanceConfig, LocalizerConfig
from sonar_nav_tr.guidance import Guidance
from sonar_nav_tr.localizer import Estimate, Localizer, State
from sonar_nav_tr.orders import Goal, Mode, Orders
from sonar_nav_tr.outcome import Code, Outcome
from sonar_nav_tr.position import Position
from sonar_nav_tr.route import Route
from sonar_nav_tr.satellites import Satellites
from sonar_nav_tr.sides import Sides
from sonar_nav_tr.teacher import Teacher
from sonar_nav_tr.view import View
from sonar_nav_tr.watch import Watch


class Navigator(Orders):
    """An order that cannot be obeyed raises InputError, and changes nothing.

    Orders, `add_frame` and `prepare` are slow, and must not overlap each other. They may run on a
    thread of their own, beside the rest, which waits only while they change what it uses.
    """

    def __init__(self, config: LocalizerConfig, guidance: GuidanceConfig) -> None:
        super().__init__()
        self._config = config
        self.lock = threading.RLock()
        """Hold it to read several things of one moment."""
        self.guidance = Guidance(guidance, config)
        self.route: Route | None = None
        self.continuity = Continuity()
        self.localizer: Localizer | None = None
        self._teacher: Teacher | None = None
        self._watch, self._sides = Watch(self.guidance), Sides()
        self._satellites = Satellites()
        self._faults: list[str] = []
        self._calibration_is_due = False

    @property
    def crs(self) -> str | None:
        """Of the odometry, as it was given or as the latest fix shows it.

        A route that is being taught keeps it as its anchor, and on a later dive it is the prior.
        """
        return self._satellites.crs

    @crs.setter
    def crs(self, crs: str | None) -> None:
        self._satellites.given = crs

    @property
    def state(self) -> State:
        return self.localizer.state if self.localizer else State.SEARCHING

    @property
    def transform(self) -> Pose | None:
        """The odometry's frame in the route frame."""
        return self.guidance.transform and self.guidance.transform @ self.continuity.offset

    @property
    def goal(self) -> Goal | None:
        path, leg = self.guidance.path, self.guidance.leg
        return Goal(path, leg) if self.is_guiding and path and leg else None

    @property
    def faults(self) -> list[str]:
        """Why this set-up cannot give fixes."""
        if self.localizer and not self.localizer.route.has_seabed:
            return ["the route has no seabed in it, only the trail: there can be no fix"]
        return self._faults

    def measured(self) -> dict[str, str]:
        """The current and the calibration, as far as the sonar has shown them."""
        position = self.localizer and self.localizer.position
        return position.belief.measured() if position and position.confirmed else {}

    def set_limits(self, config: GuidanceConfig) -> None:
        """They apply at once, but for those that shape the path, which wait for the next one."""
        with self.lock:
            self.guidance.config = config

    def teach(self, path: Path, time_s: float = 0.0) -> None:
        """Home is where the vehicle is at `time_s`."""
        teacher = Teacher(Route.create(path), time_s)
        self._leave_route()
        with self.lock:
            self._use(teacher.route, teacher=teacher)
            self.continuity = Continuity(self.continuity.last)
            if self.continuity.last:
                teacher.add_odometry(self.continuity.last)

    def load(self, path: Path) -> None:
        route = Route.open(path)
        localizer = Localizer(route, self._config)
        self._leave_route()
        self._use(route, localizer)

    def save(self, path: Path) -> None:
        """A copy. The route's own file is complete after every frame."""
        if not self.route:
            raise InputError("there is no route yet: teach one, or load one")
        self.route.copy_to(path)

    def follow(self, mode: Mode) -> None:
        if not self.route and (not self._teacher or self._teacher.is_empty):
            raise InputError("there is no route yet: teach one, or load one")
        self._finish_teaching()
        self._start_from_satellite()
        with self.lock:
            self._begin(mode)
            self._watch = Watch(self.guidance)
            self.guidance.follow(home=mode == Mode.RETURN_HOME)

    def stop(self) -> None:
        """Localizing goes on, so that the next order starts from a known position."""
        self._finish_teaching()
        with self.lock:
            self._go_idle(Outcome(Code.STOPPED, "stopped"))
            self.handover = ""

    def restart(self, cause: str = "time jumped back") -> None:
        """The route is kept, and the position and the order are not."""
        self._finish_teaching()
        if self.localizer:
            self.localizer.reset()
        with self.lock:
            self._go_idle(Outcome(Code.INTERRUPTED, cause))
            self.guidance.correct(None)
            self.continuity = Continuity()
            self._satellites.forget()

    def close(self) -> None:
        self._leave_route()
        self._go_idle(Outcome(Code.INTERRUPTED, "the node was shut down"))
        with self.lock:
            route, self.route, self.localizer = self.route, None, None
        if route is not None:
            route.close()

    def add_odometry(self, odometry: Odometry) -> None:
        with self.lock:
            self._satellites.add_odometry(odometry)
            odometry = self.continuity.update(odometry)
            if self._teacher:
                self._teacher.add_odometry(odometry)
                self.guidance.teach(odometry)
            else:
                self.guidance.update(odometry, self.route)
            if self.is_guiding and self.guidance.has_passed_end:
                self._end_path()
            elif self.is_guiding and (outcome := self._watch.check(odometry)):
                self._end(outcome)

    def add_fix(self, lon: float, lat: float) -> None:
        """A good satellite fix, at the latest odometry."""
        with self.lock:
            self._satellites.add_fix(lon, lat)

    def add_frame(self, frame: Frame) -> Estimate | None:
        """None while teaching, or without a route."""
        frame = self.continuity.place(frame)
        if self._teacher:
            if view := self._teacher.add_frame(frame):
                self._sides.add(view)
            self._faults = self._sides.while_teaching()
            self._anchor(self._teacher.route)
        if self._teacher or not (localizer := self.localizer):
            return None
        self._start_from_satellite()
        view = View.from_frame(frame, localizer.route.cell_m)
        estimate = localizer.add_view(view)
        with self.lock:
            self.guidance.correct(localizer.to_steer_by)
        self._sides.add(view)
        is_back = self.mode == Mode.RETURN_HOME if self.is_guiding else None
        self._faults = self._sides.while_localizing(localizer.route, estimate, is_back)
        return estimate

    def prepare(self, limit_s: float) -> None:
        """Does what need not wait for a frame, and some of what the first search would have to."""
        if self._teacher:
            self._teacher.keep_trail()
            self._anchor(self._teacher.route)
        elif self.localizer:
            self._start_from_satellite()
            self._keep_calibration()
            self.localizer.index.build(limit_s)

    def goal_reached(self, leg: range) -> None:
        """The follower says that it has flown this leg."""
        with self.lock:
            if (goal := self.goal) and goal.leg is leg:
                if leg.stop < len(goal.path.x):
                    self.guidance.replan()
                else:
                    self._end_path()

    def goal_lost(self) -> None:
        """The follower has dropped its goal, and can be given one that starts at the vehicle."""
        with self.lock:
            self.guidance.replan()

    def give_up(self, code: Code, cause: str) -> None:
        """For what only the caller can see: the follower has failed, or odometry has stopped."""
        with self.lock:
            if self.is_guiding:
                self._end(Outcome(code, cause))

    def snapshot(self) -> dict[str, Any]:
        """What `resume` needs, as plain values."""
        with self.lock:
            position = self.localizer and self.localizer.position
            return {
                "mode": self.mode,
                "order": self.order,
                "outcome": self.outcome,
                "handover": self.handover,
                "route": "" if self.route is None else str(self.route.path),
                "teach_from_s": self._teacher.from_s if self._teacher else 0.0,
                "odometry": self.continuity.last,
                "offset": self.continuity.offset,
                "position": position and position.to_values(),
            }

    def resume(self, snapshot: dict[str, Any]) -> None:
        """Goes on where another process stopped. The odometry must have run on meanwhile."""
        mode, path = Mode(snapshot["mode"]), Path(snapshot["route"])
        if mode == Mode.TEACH:
            route = Route.open(path, teach=True)
            self._use(route, teacher=Teacher(route, snapshot["teach_from_s"]))
        else:
            self.load(path)
        last = snapshot["odometry"] and Odometry(*snapshot["odometry"])
        self.continuity = Continuity(last, Pose(*snapshot["offset"]))
        if self.localizer and snapshot["position"]:
            position = Position.from_values(snapshot["position"])
            if position.belief.node < len(self.localizer.route):
                self._seed(self.localizer, position)
        if mode in (Mode.REPEAT, Mode.RETURN_HOME):
            self.follow(mode)
        self.order, self.handover = Mode(snapshot["order"]), snapshot["handover"]
        if outcome := snapshot["outcome"]:
            self.outcome = Outcome(Code(outcome[0]), outcome[1])

    def _go_idle(self, outcome: Outcome) -> None:
        with self.lock:
            self._end(outcome)
            self.mode, self._calibration_is_due = Mode.IDLE, True
            self.orders_given += 1
            self.guidance.stop()

    def _end_path(self) -> None:
        assert self.route
        home, radius_m = self.mode == Mode.RETURN_HOME, self.guidance.config.arrival_radius_m
        self._go_idle(arrival.judge(self.guidance.position, self.route, home, radius_m))

    def _finish_teaching(self) -> None:
        if not (teacher := self._teacher):
            return
        route, localizer = teacher.route, None
        with suppress(InputError):  # A full disk is no reason to stay out.
            self._anchor(route, is_final=True)
        with suppress(InputError):
            teacher.finish()
        if route:
            # A matcher is trained on a finished route, so there is none for this one.
            localizer = Localizer(route, replace(self._config, matcher=""))
            self._seed(localizer, Position.at_end(route, self._config))
        with self.lock:
            self._teacher, self.localizer, self._faults = None, localizer, []

    def _seed(self, localizer: Localizer, position: Position) -> None:
        localizer.seed(position)
        with self.lock:
            self.guidance.correct(position)

    def _start_from_satellite(self) -> None:
        """On a later dive, the route's anchor and the vehicle's fix give a first position."""
        with self.lock:
            localizer, last, offset = self.localizer, self.continuity.last, self.continuity.offset
            if not (localizer and localizer.route.crs and self.crs and last):
                return
            fix, is_new = self._satellites.take(self.crs, last)
        is_wanted = localizer.leader is None or (is_new and localizer.rests_on_satellite)
        if is_wanted and (position := Position.by_satellite(localizer.route, self._config, fix)):
            localizer.expect(position._replace(odometry=offset @ last.pose))
            with self.lock:
                self.guidance.correct(localizer.position)

    def _anchor(self, route: Route, is_final: bool = False) -> None:
        """It is written as soon as it is known, and again if later fixes have changed it."""
        with self.lock:
            if self.continuity.offset != Pose() or (route.crs and not is_final):
                return
            crs = self._satellites.best_crs()
        if crs and crs != route.crs:
            route.anchor(crs)

    def _keep_calibration(self) -> None:
        position = self.localizer and self.localizer.position
        is_due, self._calibration_is_due = self._calibration_is_due, False
        if is_due and self.route and position and position.confirmed:
            with suppress(InputError):
                self.route.keep_calibration(position.belief.calibration(unknowns.TAUGHT))

    def _leave_route(self) -> None:
        self._finish_teaching()
        self._calibration_is_due |= self.mode != Mode.IDLE
        self._keep_calibration()

    def _use(
        self,
        route: Route,
        localizer: Localizer | None = None,
        teacher: Teacher | None = None,
    ) -> None:
        with self.lock:
            old, self.route, self.localizer, self._teacher = self.route, route, localizer, teacher
            self.guidance.stop()
            self.guidance.correct(None)
            self._faults, self.handover = [], ""
            if teacher:
                self._begin(Mode.TEACH)
            else:
                self._go_idle(Outcome(Code.STOPPED, "stopped for another route"))
        if old is not None:
            old.close()
