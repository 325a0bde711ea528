"""The topics that teach_repeat gives."""

import math
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import Path
from std_msgs.msg import Bool, Float64, String
from tf2_msgs.msg import TFMessage

from sonar_auv.msg import RouteMatch, RouteOutcome
from sonar_core.ping import Odometry
from sonar_core.ros.geometry import to_header, to_path, to_time, to_transform, with_covariance
from sonar_core.ros.node import LATCHED, SonarNode
from sonar_nav_tr.guidance import LEG_POINTS
from sonar_nav_tr.localizer import Estimate, State
from sonar_nav_tr.navigator import Mode, Navigator
from sonar_nav_tr.nodes.config import TeachRepeatConfig
from sonar_nav_tr.outcome import Code
from sonar_nav_tr.planner import Waypoints

_TRANSFORM_LEAD_S = 1.0
_MIN_VARIANCE = np.diag([1e-4, 1e-4, 1e-8])


class Outputs:
    def __init__(self, node: SonarNode, config: TeachRepeatConfig) -> None:
        self._config = config
        self._match = node.output(RouteMatch, "~/match")
        self._fix = node.output(PoseWithCovarianceStamped, "~/fix")
        self._state = node.output(String, "~/state", LATCHED)
        self._handover = node.output(Bool, "~/handover", LATCHED)
        self._outcome = node.output(RouteOutcome, "~/outcome", LATCHED)
        self._depth = node.output(Float64, "~/depth_setpoint", LATCHED)
        self._altitude = node.output(Float64, "~/altitude_setpoint", LATCHED)
        self._pose = node.output(PoseWithCovarianceStamped, "pose", LATCHED)
        self._path = node.output(Path, "path", LATCHED)
        self._tf = node.output(TFMessage, "/tf", 100)
        self._said: object = None
        self._shown: Waypoints | None = None
        self._latched: dict[Any, Any] = {}

    def estimate(self, estimate: Estimate, time_s: float) -> None:
        header = to_header(time_s, self._config.route_frame)
        pose = with_covariance(estimate.pose, estimate.covariance)
        self._match.publish(
            RouteMatch(
                header=header,
                state=str(estimate.state),
                pose=pose,
                node=estimate.node,
                similarity=estimate.similarity,
            )
        )
        if estimate.state == State.TRACKING:
            self._fix.publish(PoseWithCovarianceStamped(header=header, pose=pose))
        self.state(estimate.state)

    def state(self, state: State) -> None:
        self._latch(self._state, String(data=str(state)))

    def outcome(self, navigator: Navigator, time_s: float) -> None:
        said = navigator.order, navigator.outcome or navigator.orders_given
        if navigator.order != Mode.IDLE and said != self._said:
            self._said = said
            endings = [(navigator.order, *(navigator.outcome or (RouteOutcome.PENDING, "")))]
            if navigator.replaced and not navigator.outcome:
                endings.insert(0, (navigator.replaced, Code.STOPPED, f"{navigator.order} began"))
            for order, code, cause in endings:
                message = RouteOutcome(order=str(order), code=str(code), cause=cause)
                message.stamp = to_time(time_s)
                self._outcome.publish(message)
        self._latch(self._handover, Bool(data=bool(navigator.handover)))

    def orders(self, navigator: Navigator, time_s: float) -> None:
        guidance = navigator.guidance
        if guidance.path is not self._shown:
            self._shown = guidance.path
            self._path.publish(self.path(guidance.path, _thinned(guidance.path), time_s))
        if guidance.path and navigator.is_guiding:
            for topic, values in (
                (self._depth, guidance.path.depth_m),
                (self._altitude, guidance.path.altitude_m),
            ):
                if math.isfinite(value := float(values[guidance.progress])):
                    self._latch(topic, Float64(data=value))

    def pose(self, navigator: Navigator, odometry: Odometry, odom_frame: str) -> None:
        guidance, transform = navigator.guidance, navigator.transform
        if transform is None:
            return
        route_frame, ahead_s = self._config.route_frame, odometry.time_s + _TRANSFORM_LEAD_S
        pose = with_covariance(guidance.pose, guidance.covariance + _MIN_VARIANCE, odometry.z)
        self._pose.publish(
            PoseWithCovarianceStamped(header=to_header(odometry.time_s, route_frame), pose=pose)
        )
        if self._config.transform == "route_to_odom":
            link = to_transform(to_header(ahead_s, route_frame), odom_frame, transform)
        else:
            link = to_transform(to_header(ahead_s, odom_frame), route_frame, transform.inverse())
        if self._config.transform != "none":
            self._tf.publish(TFMessage(transforms=[link]))

    def path(self, waypoints: Waypoints | None, part: slice | np.ndarray, time_s: float) -> Path:
        header = to_header(time_s, self._config.route_frame)
        if waypoints is None:
            return Path(header=header)
        return to_path(header, waypoints.points[part], -np.nan_to_num(waypoints.depth_m[part]))

    def _latch(self, topic: Any, message: Any) -> None:
        if self._latched.get(topic) != message:
            self._latched[topic] = message
            topic.publish(message)


def _thinned(waypoints: Waypoints | None) -> np.ndarray:
    """Every point of the first leg, and as many again spread over the rest."""
    count = len(waypoints.x) if waypoints else 0
    far = np.linspace(min(LEG_POINTS, count - 1), count - 1, LEG_POINTS).astype(int)
    return np.union1d(np.arange(min(count, LEG_POINTS)), far)
