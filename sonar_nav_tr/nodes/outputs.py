"""The topics that teach_repeat gives."""

import math
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import Path
from std_msgs.msg import Bool, Float64, String
from tf2_msgs.msg import TFMessage

from sonar_auv.msg import RouteMatch, RouteOutcome
from sonar_core.messages.decode import OdometryFrames
from sonar_core.messages.transforms import level
from sonar_core.ping import Odometry
from sonar_core.pose import Pose
from sonar_core.ros.geometry import (
    to_header,
    to_path,
    to_pose,
    to_time,
    to_transform,
    with_covariance,
)
from sonar_core.ros.node import LATCHED, SonarNode
from sonar_nav_tr.course import Course
from sonar_nav_tr.guidance import LEG_POINTS
from sonar_nav_tr.localizer import Estimate, State
from sonar_nav_tr.navigator import Navigator
from sonar_nav_tr.nodes.config import TeachRepeatConfig
from sonar_nav_tr.orders import Mode
from sonar_nav_tr.outcome import Code
from sonar_nav_tr.planner import Waypoints

_TRANSFORM_LEAD_S = 1.0
_MIN_VARIANCE = np.diag([1e-4, 1e-4, 1e-8])


class Outputs:
    def __init__(self, node: SonarNode, config: TeachRepeatConfig) -> None:
        self._config = config
        self._match = node.output(RouteMatch, "~/match")
        self._fix = node.output(PoseWithCovarianceStamped, "~/fix")
        self._prior = node.output(PoseWithCovarianceStamped, "~/prior")
        self._course = node.output(PoseStamped, "~/course")
        self._anchor = node.output(String, "~/anchor", LATCHED)
        self._state = node.output(String, "~/state", LATCHED)
        self._handover = node.output(Bool, "~/handover", LATCHED)
        self._outcome = node.output(RouteOutcome, "~/outcome", LATCHED)
        self._depth = node.output(Float64, "~/depth_setpoint", LATCHED)
        self._altitude = node.output(Float64, "~/altitude_setpoint", LATCHED)
        self._pose = node.output(PoseWithCovarianceStamped, "pose", LATCHED)
        self._path = node.output(Path, "path", LATCHED)
        self._tf = node.output(TFMessage, "/tf", 100)
        self._steered, self._has_fix = Course(), False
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
            self._has_fix = True
        self.state(estimate.state)

    def state(self, state: State) -> None:
        self._latch(self._state, String(data=str(state)))

    def anchor(self, crs: str | None) -> None:
        if crs:
            self._latch(self._anchor, String(data=crs))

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
            self._path.publish(self._whole_path(guidance.path, time_s))
        if guidance.path and navigator.is_guiding:
            for topic, values in (
                (self._depth, guidance.path.depth_m),
                (self._altitude, guidance.path.altitude_m),
            ):
                if math.isfinite(value := float(values[guidance.progress])):
                    self._latch(topic, Float64(data=value))

    def pose(self, navigator: Navigator, odometry: Odometry, frames: OdometryFrames) -> None:
        transform, links = navigator.transform, []
        if transform is None or navigator.mode == Mode.TEACH or navigator.guidance.has_jumped:
            self._has_fix = False
        if transform is not None:
            self._route_pose(navigator, odometry)
            links += self._route_link(transform, odometry.time_s + _TRANSFORM_LEAD_S, frames)
        course = self._steered.update(odometry, transform)
        if self._config.course_frame:
            header = to_header(odometry.time_s, frames.on_tf)
            matrix = frames.tf_from_enu @ level(course, odometry.z)
            links.append(to_transform(header, self._config.course_frame, matrix))
        if links:
            self._tf.publish(TFMessage(transforms=links))
        header = to_header(odometry.time_s, frames.enu)
        self._course.publish(PoseStamped(header=header, pose=to_pose(course, odometry.z)))

    def _route_pose(self, navigator: Navigator, odometry: Odometry) -> None:
        guidance = navigator.guidance
        message = PoseWithCovarianceStamped(
            header=to_header(odometry.time_s, self._config.route_frame),
            pose=with_covariance(guidance.pose, guidance.covariance + _MIN_VARIANCE, odometry.z),
        )
        self._pose.publish(message)
        if not self._has_fix:
            self._prior.publish(message)

    def _route_link(self, transform: Pose, time_s: float, frames: OdometryFrames) -> list[Any]:
        route_frame = self._config.route_frame
        route_from_odom = level(transform) @ np.linalg.inv(frames.tf_from_enu)
        if self._config.transform == "route_to_odom":
            return [to_transform(to_header(time_s, route_frame), frames.on_tf, route_from_odom)]
        if self._config.transform == "odom_to_route":
            odom_from_route = np.linalg.inv(route_from_odom)
            return [to_transform(to_header(time_s, frames.on_tf), route_frame, odom_from_route)]
        return []

    def _whole_path(self, waypoints: Waypoints | None, time_s: float) -> Path:
        header = to_header(time_s, self._config.route_frame)
        if waypoints is None:
            return Path(header=header)
        kept = _thinned(len(waypoints.x))
        return to_path(header, waypoints.points[kept], -np.nan_to_num(waypoints.depth_m[kept]))

    def _latch(self, topic: Any, message: Any) -> None:
        if self._latched.get(topic) != message:
            self._latched[topic] = message
            topic.publish(message)


def _thinned(count: int) -> np.ndarray:
    """Every point of the first leg, and as many again spread over the rest."""
    far = np.linspace(min(LEG_POINTS, count - 1), count - 1, LEG_POINTS).astype(int)
    return np.union1d(np.arange(min(count, LEG_POINTS)), far)
