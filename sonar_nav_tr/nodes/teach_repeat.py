"""Frames, odometry and orders in; a pose on the route, a path and a FollowPath goal out."""

import time
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from nav_msgs.msg import Odometry
from sensor_msgs.msg import NavSatFix
from std_msgs.msg import String
from std_srvs.srv import Trigger

from sonar_auv.msg import RouteMode, SonarFrame
from sonar_auv.srv import RouteFile
from sonar_core.errors import InputError
from sonar_core.geodesy import metric_crs
from sonar_core.messages.decode import crs_from_fix, decode_odometry, enu_frame_id, seconds
from sonar_core.ros import frames
from sonar_core.ros.geometry import to_time
from sonar_core.ros.node import LATCHED, SonarNode
from sonar_core.ros.run import run
from sonar_nav_tr.config import GuidanceConfig, LocalizerConfig
from sonar_nav_tr.navigator import Mode, Navigator
from sonar_nav_tr.nodes.config import TeachRepeatConfig
from sonar_nav_tr.nodes.goal_sender import GoalSender
from sonar_nav_tr.nodes.outputs import Outputs

_MIN_PERIOD_S = 0.045


class TeachRepeatNode(SonarNode):
    NAME, CONFIGS = "teach_repeat", (TeachRepeatConfig, LocalizerConfig, GuidanceConfig)
    QUEUE = 4

    def setup(self) -> None:
        self._config = self.settings(TeachRepeatConfig)
        self._navigator = Navigator(self.settings(LocalizerConfig), self.settings(GuidanceConfig))
        self._guidance, self._outputs = self._navigator.guidance, Outputs(self, self._config)
        if self._config.route:
            self._navigator.load(_path(self._config.route))
        self._odometry: Odometry | None = None
        self._time_s, self._crs_is_given = 0.0, False
        self._goals = GoalSender(self, self._guidance.replan)
        self.input(SonarFrame, "frames", self._on_frame, 20, 60)
        self.input(Odometry, "odom", self._on_odometry, 20, 3, queued=False)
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
        self._announce()

    def restart(self) -> None:
        self._navigator.restart()
        self._announce()

    def teardown(self) -> None:
        self._goals.close()
        self._navigator.close()

    def errors(self) -> list[str]:
        return [f"handover: {self._guidance.handover}"] if self._guidance.handover else []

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
        if estimate := self._navigator.add_frame(frame):
            self._outputs.estimate(estimate, frame.time_s)

    def _on_odometry(self, message: Odometry) -> None:
        time_s = seconds(message.header.stamp) or self.get_clock().now().nanoseconds * 1e-9
        odometry = decode_odometry(message, time_s, self._config.odom_ned)
        if self.jumped_back("odom", time_s):
            self._time_s = time_s
            with self.worker.lock:
                self.restart()
        elif time_s < self._time_s + _MIN_PERIOD_S:
            return
        self._odometry, self._time_s = message, time_s
        self._guidance.update(odometry)
        self._outputs.pose(self._guidance, odometry, enu_frame_id(message))
        self._send_goal()
        self._outputs.orders(self._guidance, time_s)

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
