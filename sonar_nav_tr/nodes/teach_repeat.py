"""Frames, odometry and orders in; a pose on the route, a path and a FollowPath goal out."""

import math
import time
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
from sonar_core.messages.decode import crs_from_fix, decode_odometry, enu_frame_id, seconds
from sonar_core.ping import Odometry
from sonar_core.ros import frames
from sonar_core.ros.geometry import to_time
from sonar_core.ros.node import LATCHED, SonarNode
from sonar_core.ros.run import run
from sonar_core.timeline import Timeline
from sonar_nav_tr.config import GuidanceConfig, LocalizerConfig
from sonar_nav_tr.navigator import Mode, Navigator
from sonar_nav_tr.nodes.config import TeachRepeatConfig
from sonar_nav_tr.nodes.goal_sender import GoalSender
from sonar_nav_tr.nodes.outputs import Outputs
from sonar_nav_tr.nodes.respawn import Respawn

ODOMETRY_WAIT_S = 10.0
_MIN_PERIOD_S = 0.045


class TeachRepeatNode(SonarNode):
    NAME, CONFIGS = "teach_repeat", (TeachRepeatConfig, LocalizerConfig, GuidanceConfig)
    QUEUE = 4

    def setup(self) -> None:
        self._config = self.settings(TeachRepeatConfig)
        self._navigator = Navigator(self.settings(LocalizerConfig), self.settings(GuidanceConfig))
        self._guidance, self._outputs = self._navigator.guidance, Outputs(self, self._config)
        self._odometry: nav.Odometry | None = None
        self._time_s, self._heard_s, self._crs_is_given = 0.0, 0.0, False
        self._forget_stamps()
        self._respawn = Respawn(
            _path(self._config.route_folder), self.get_fully_qualified_name(), self._config
        )
        if not self._resume() and self._config.route:
            self._navigator.load(_path(self._config.route))
        self._goals = GoalSender(self, self._guidance.replan)
        self.input(SonarFrame, "frames", self._on_frame, 20, 60)
        self.input(nav.Odometry, "odom", self._on_odometry, 200, 3, queued=False)
        self.input(NavSatFix, "fix", self._on_fix, queued=False)
        self.input(String, "crs", self._on_crs, LATCHED, queued=False)
        if self._config.replay:
            self.input(RouteMode, "~/mode", self._on_recorded_mode, LATCHED, queued=False)
        else:
            self._mode = self.output(RouteMode, "~/mode", LATCHED)
        self.offer(RouteFile, "~/teach", lambda request, _: self._teach(request.path, self._time_s))
        self.offer(RouteFile, "~/save", lambda request, _: self._save(request.path))
        self.offer(RouteFile, "~/load", lambda request, _: self._load(request.path))
        for name, mode in (
            ("repeat", Mode.REPEAT),
            ("return_home", Mode.RETURN_HOME),
            ("stop", Mode.IDLE),
        ):
            self.offer(Trigger, f"~/{name}", partial(self._order, mode))
        self.every(0.5, self._tend)
        self._announce()

    def restart(self) -> None:
        self._forget_stamps()
        self._start_again()

    def teardown(self) -> None:
        self._goals.close()
        self._navigator.close()
        if not self._config.replay:
            self._respawn.forget()

    def errors(self) -> list[str]:
        route, handover = self._navigator.route, self._guidance.handover
        errors = [f"handover: {handover}"] if handover else []
        if route and route.unwritten:
            errors.append(f"{route.path}: cannot be written; its last frames are only in memory")
        return errors

    def _forget_stamps(self) -> None:
        self._odometry_stamps = Timeline[tuple[Odometry, Any]]("odom", self.health.dropped)
        self._frame_stamps = Timeline[Frame]("frames", self.health.dropped, math.inf)

    def _start_again(self) -> None:
        self._navigator.restart()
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
        self._remember()
        if not self._navigator.prepared and not len(self.worker):
            self.work("route", lambda: self._navigator.prepare(0.25))
        self._heard_s = self._heard_s or self.now_s
        following = self._navigator.mode in (Mode.REPEAT, Mode.RETURN_HOME)
        if following and self.now_s - self._heard_s > ODOMETRY_WAIT_S:
            self._guidance.handover = self._guidance.handover or "the odometry has stopped"
            self._outputs.orders(self._guidance, self._time_s)

    def _teach(self, path: str, time_s: float) -> str:
        folder, stamp = _path(self._config.route_folder), time.strftime("%Y%m%d-%H%M%S")
        names = (folder / f"{stamp}-{number}.route" for number in count(1))
        self._navigator.teach(
            _path(path) if path else next(n for n in names if not n.exists()), time_s
        )
        return self._announce()

    def _save(self, path: str) -> str:
        self._navigator.save(_path(path))
        return str(_path(path))

    def _load(self, path: str) -> str:
        self._navigator.load(_path(path))
        return self._announce()

    def _order(self, mode: Mode, *_: Any) -> str:
        if mode == Mode.IDLE:
            self._navigator.stop()
        else:
            self._navigator.follow(mode)
        return self._announce()

    def _announce(self) -> str:
        """Tells of a new order, and gives the route's path."""
        mode, route = self._navigator.mode, self._navigator.route
        if mode in (Mode.REPEAT, Mode.RETURN_HOME):
            self._goals.forget()
        else:
            self._goals.cancel()
        path = "" if route is None else str(route.path)
        if not self._config.replay:
            self._mode.publish(RouteMode(stamp=to_time(self._time_s), mode=str(mode), route=path))
        self._outputs.state(self._navigator.state)
        self._outputs.orders(self._guidance, self._time_s)
        self.get_logger().info(f"{mode} {path}")
        self._remember()
        return path

    def _on_recorded_mode(self, message: RouteMode) -> None:
        with self.worker.lock:
            if message.mode == Mode.TEACH:
                self._teach("", seconds(message.stamp))
                return
            if self._navigator.route is None and message.route:
                self._navigator.load(_path(message.route))
            self._order(Mode(message.mode))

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
                    self._start_again()
            if restarts or time_s >= self._time_s + _MIN_PERIOD_S:
                self._steer(*pair)

    def _steer(self, odometry: Odometry, message: nav.Odometry) -> None:
        self._odometry, self._time_s = message, odometry.time_s
        self._navigator.add_odometry(odometry)
        self._outputs.pose(self._navigator, odometry, enu_frame_id(message))
        self._send_goal()
        self._outputs.orders(self._guidance, self._time_s)

    def _send_goal(self) -> None:
        guidance, goals = self._guidance, self._goals
        guidance.handover = guidance.handover or goals.failure
        path, leg = guidance.path, guidance.leg
        if self._config.replay or guidance.handover or path is None or leg is None:
            return
        if goals.reached is not leg:
            part = slice(min(guidance.progress, leg.stop - 2), leg.stop)
            goals.keep(leg, lambda: self._outputs.path(path, part, self._time_s), self._time_s)
        elif leg.stop < len(path.x):
            guidance.replan()
        else:
            with self.worker.lock:
                self._order(Mode.IDLE)

    def _on_fix(self, message: NavSatFix) -> None:
        if self._odometry and not self._crs_is_given:
            crs = crs_from_fix(message, self._odometry, self._time_s, self._config.odom_ned)
            self._navigator.crs = crs or self._navigator.crs

    def _on_crs(self, message: String) -> None:
        self._navigator.crs, self._crs_is_given = metric_crs(message.data), True


def _path(text: str) -> Path:
    if not text:
        raise InputError("path is empty")
    return Path(text).expanduser().absolute()


def main() -> None:
    run(TeachRepeatNode)
