"""Frames, odometry and orders in; a pose on the route, a path and a FollowPath goal out."""

import math
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from nav_msgs import msg as nav
from sensor_msgs.msg import NavSatFix
from std_msgs.msg import String
from std_srvs.srv import Trigger

from sonar_auv.msg import RouteMode, SonarFrame
from sonar_auv.srv import RouteFile
from sonar_core.errors import InputError
from sonar_core.frame import Frame
from sonar_core.geodesy import metric_crs
from sonar_core.messages.decode import OdometryFrames, decode_fix, decode_odometry, seconds
from sonar_core.ping import Odometry
from sonar_core.ros import frames
from sonar_core.ros.geometry import to_time
from sonar_core.ros.node import LATCHED, SonarNode
from sonar_core.ros.respawn import Respawn
from sonar_core.ros.run import run
from sonar_core.timeline import Timeline
from sonar_nav_tr.config import GuidanceConfig, LocalizerConfig
from sonar_nav_tr.navigator import Navigator
from sonar_nav_tr.nodes.config import TeachRepeatConfig
from sonar_nav_tr.nodes.goals import Goals
from sonar_nav_tr.nodes.outputs import Outputs
from sonar_nav_tr.orders import Mode
from sonar_nav_tr.outcome import Code

ODOMETRY_WAIT_S = 10.0
_MIN_PERIOD_S = 0.045


class TeachRepeatNode(SonarNode):
    NAME, CONFIGS = "teach_repeat", (TeachRepeatConfig, LocalizerConfig, GuidanceConfig)
    LIVE, QUEUE = tuple(GuidanceConfig.names()), 4

    def setup(self) -> None:
        self._config = self.settings(TeachRepeatConfig)
        self._navigator = Navigator(self.settings(LocalizerConfig), self.settings(GuidanceConfig))
        self._outputs = Outputs(self, self._config)
        self._announced: tuple[object, ...] = ()
        self._time_s, self._heard_s = 0.0, 0.0
        self._forget_stamps()
        self._respawn = Respawn(
            _path(self._config.route_folder), self.get_fully_qualified_name(), self._config
        )
        if not self._resume() and self._config.route:
            self._navigator.load(_path(self._config.route))
        self._goals = Goals(self, self._navigator, self._config.route_frame)
        self.input(SonarFrame, "frames", self._on_frame, 20, 60)
        self.input(nav.Odometry, "odom", self._on_odometry, 200, 3, queued=False)
        self.input(NavSatFix, "fix", self._on_fix, queued=False)
        self.input(String, "crs", self._on_crs, LATCHED, queued=False)
        if self._config.replay:
            self.input(RouteMode, "~/mode", self._on_recorded_mode, LATCHED, queued=False)
        else:
            self._mode = self.output(RouteMode, "~/mode", LATCHED)
        for name, handle in (("teach", self._teach), ("save", self._save), ("load", self._load)):
            self.offer(RouteFile, f"~/{name}", partial(_with_path, handle), self._announce)
        for name, mode in (
            ("repeat", Mode.REPEAT),
            ("return_home", Mode.RETURN_HOME),
            ("stop", Mode.IDLE),
        ):
            self.offer(Trigger, f"~/{name}", partial(self._order, mode), self._announce)
        self.every(0.5, self._tend)
        self._announce()

    def restart(self) -> None:
        self._forget_stamps()
        self._start_again("the node was deactivated")

    def retune(self) -> None:
        self._navigator.set_limits(self.settings(GuidanceConfig))

    def teardown(self) -> None:
        self._goals.sender.close()
        self._navigator.close()
        self._outputs.outcome(self._navigator, self._time_s)
        if not self._config.replay:
            self._respawn.forget()

    def errors(self) -> list[str]:
        route, handover = self._navigator.route, self._navigator.handover
        errors = [f"handover: {handover}"] if handover else []
        if route and route.unwritten:
            errors.append(f"{route.path}: cannot be written; its last frames are only in memory")
        return errors + (self._navigator.faults if self._navigator.is_guiding else [])

    def warnings(self) -> list[str]:
        return [] if self._navigator.is_guiding else self._navigator.faults

    def facts(self) -> dict[str, str]:
        return self._navigator.measured()

    def _forget_stamps(self) -> None:
        self._odometry_stamps = Timeline[tuple[Odometry, Any]]("odom", self.health.dropped)
        self._frame_stamps = Timeline[Frame]("frames", self.health.dropped, math.inf)
        self._steered_s = -math.inf

    def _start_again(self, cause: str) -> None:
        self._navigator.restart(cause)
        self._announce()

    def _resume(self) -> bool:
        """Takes over from a predecessor that was killed."""
        if self._config.replay or not (snapshot := self._respawn.read()):
            return False
        try:
            self._navigator.resume(snapshot)
        except InputError as error:
            self.get_logger().error(f"cannot go on as before: {error}")
            return False
        if last := self._navigator.continuity.last:
            self._time_s = last.time_s
            self._odometry_stamps.resume(last.time_s)
        return True

    def _remember(self) -> None:
        if not self._config.replay and self._navigator.route is not None:
            self.attempt("route_folder", lambda: self._respawn.write(self._navigator.snapshot()))

    def _tend(self) -> None:
        if not len(self.worker):
            self.work("route", lambda: self._navigator.prepare(0.25))
        self._heard_s = self._heard_s or self.now_s
        if self.now_s - self._heard_s > ODOMETRY_WAIT_S:
            self._navigator.give_up(Code.NO_ODOMETRY, "the odometry has stopped")
        self._outputs.anchor(self._navigator.crs)
        self._announce()
        self._remember()

    def _teach(self, path: str, time_s: float | None = None) -> str:
        folder, stamp = _path(self._config.route_folder), time.strftime("%Y%m%d-%H%M%S")
        names = (folder / f"{stamp}-{number}.route" for number in count(1))
        chosen = _path(path) if path else next(name for name in names if not name.exists())
        self._navigator.teach(chosen, self._time_s if time_s is None else time_s)
        return str(chosen)

    def _save(self, path: str) -> str:
        self._navigator.save(_path(path))
        return str(_path(path))

    def _load(self, path: str) -> str:
        self._navigator.load(_path(path))
        return self._route_path

    def _order(self, mode: Mode, *_: Any) -> str:
        if mode == Mode.IDLE:
            self._navigator.stop()
        else:
            self._navigator.follow(mode)
        return self._route_path

    @property
    def _route_path(self) -> str:
        return "" if self._navigator.route is None else str(self._navigator.route.path)

    def _announce(self) -> None:
        """Tells of a new order, or of how one has ended, if there is either."""
        navigator = self._navigator
        with navigator.lock:
            mode, outcome, path = navigator.mode, navigator.outcome, self._route_path
            order = navigator.orders_given, mode
            if (*order, outcome) == self._announced:
                return
            is_new_order, self._announced = order != self._announced[:2], (*order, outcome)
            self._outputs.outcome(navigator, self._time_s)
            self._outputs.state(navigator.state)
            self._outputs.orders(navigator, self._time_s)
        if is_new_order:
            if mode in (Mode.REPEAT, Mode.RETURN_HOME):
                self._goals.sender.forget()
            else:
                self._goals.sender.cancel()
            if not self._config.replay:
                self._mode.publish(
                    RouteMode(stamp=to_time(self._time_s), mode=str(mode), route=path)
                )
        self.get_logger().info(f"{outcome.code}: {outcome.cause}" if outcome else f"{mode} {path}")
        self._remember()

    def _on_recorded_mode(self, message: RouteMode) -> None:
        with self.worker.lock:
            if message.mode == Mode.TEACH:
                self._teach("", seconds(message.stamp))
            else:
                if self._navigator.route is None and message.route:
                    self._navigator.load(_path(message.route))
                self._order(Mode(message.mode))
        self._announce()

    def _on_frame(self, message: SonarFrame) -> None:
        frame = frames.from_message(message)
        for _, each, _ in self._frame_stamps.add(frame.time_s, frame, frame.pose):
            if estimate := self._navigator.add_frame(each):
                self._outputs.estimate(estimate, each.time_s)

    def _on_odometry(self, message: nav.Odometry) -> None:
        stamp_s = seconds(message.header.stamp) or self.now_s
        odometry = decode_odometry(message, stamp_s, self._config.odom_ned)
        for time_s, pair, restarts in self._odometry_stamps.add(
            stamp_s, (odometry, message), odometry
        ):
            self._heard_s = 0.0
            if restarts:
                self._time_s = time_s
                with self.worker.lock:
                    self._start_again("time jumped back")
            if restarts or time_s >= self._steered_s + _MIN_PERIOD_S:
                self._steer(*pair)

    def _steer(self, odometry: Odometry, message: nav.Odometry) -> None:
        self._time_s = odometry.time_s
        self._steered_s, navigator = odometry.time_s, self._navigator
        names = OdometryFrames.of(message, self._config.odom_ned)
        with navigator.lock:
            navigator.add_odometry(odometry)
            self._outputs.pose(navigator, odometry, names)
            self._announce()
            if not self._config.replay:
                self._goals.keep(odometry)
            self._outputs.orders(navigator, self._time_s)

    def _on_fix(self, message: NavSatFix) -> None:
        if fix := decode_fix(message):
            self._navigator.add_fix(*fix)

    def _on_crs(self, message: String) -> None:
        self._navigator.crs = metric_crs(message.data)


def _with_path(handle: Callable[[str], str], request: Any, _: Any) -> str:
    return handle(request.path)


def _path(text: str) -> Path:
    if not text:
        raise InputError("path is empty")
    return Path(text).expanduser().absolute()


def main() -> None:
    run(TeachRepeatNode)
