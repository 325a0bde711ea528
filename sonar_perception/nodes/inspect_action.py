"""The `inspect` action: flies circles round a contact, and ends with what their passes show."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, Quaternion
from nav_msgs.msg import Path
from rclpy.serialization import deserialize_message
from std_msgs.msg import Header

from sonar_auv.action import Inspect
from sonar_auv.msg import ContactArray, DetectionArray, RouteMode, RouteOutcome
from sonar_core.continuity import is_jump
from sonar_core.detection import Detection
from sonar_core.errors import InputError
from sonar_core.grid import Grid
from sonar_core.messages.decode import seconds
from sonar_core.ping import Odometry
from sonar_core.pose import Pose
from sonar_core.ros import detections
from sonar_core.ros.action import Action
from sonar_core.ros.geometry import from_pose, to_path
from sonar_core.ros.goal_sender import GoalSender
from sonar_core.ros.node import LATCHED, SonarNode
from sonar_perception.csas.inspection import Inspection
from sonar_perception.nodes.inspection_service import InspectionConfig, plan

Result, Feedback = Inspect.Result, Inspect.Feedback
_COURSE = "teach_repeat/course"
_ODOMETRY_WAIT_S = 10.0
_MAP_WAIT_S = 3.0
"""Of wall time. A client may have had the map that names its contact before this node has."""


class _UnknownContactError(InputError):
    pass


@dataclass
class _Job:
    goal: Any
    contact: Pose
    flight: Inspection
    leg: range
    flown_s: float | None = None
    passes: list[Header] = field(default_factory=list)
    fused: DetectionArray | None = None
    first: DetectionArray = field(default_factory=DetectionArray)

    @property
    def phase(self) -> str:
        if self.flight.is_flown:
            return Feedback.FUSING
        return Feedback.CIRCLING if self.flight.is_circling else Feedback.APPROACHING

    @property
    def has_every_pass(self) -> bool:
        is_fused = self.fused is not None and self.fused.header in self.passes[-1:]
        return len(self.passes) >= self.goal.request.circles and (is_fused or len(self.passes) == 1)


class InspectAction:
    """It never takes the follower from teach_repeat, and yields it to anybody."""

    def __init__(self, node: SonarNode) -> None:
        self._node = node
        self._sender = GoalSender(node, self)
        self._job: _Job | None = None
        self._early: list[tuple[Any, float]] = []
        """Goals that wait for the map, each with its deadline."""
        self._course: PoseStamped | None = None
        self._heard_s = 0.0
        self._contacts = b""
        self._outcome = RouteOutcome()
        node.input(PoseStamped, _COURSE, self._on_course, queued=False)
        node.input(RouteOutcome, "teach_repeat/outcome", self._on_outcome, LATCHED, queued=False)
        node.input(
            ContactArray, "geohazards/contacts", self._on_contacts, LATCHED, queued=False, raw=True
        )
        node.every(0.2, self._tend)
        self._action = Action(node, Inspect, "inspect", self._start)

    def interrupt(self) -> None:
        self._end(Result.INTERRUPTED, "the node was deactivated")

    def close(self) -> None:
        self._sender.close()
        self._action.close()

    def add_result(
        self, header: Header, grid: Grid, found: Sequence[Detection], is_fused: bool
    ) -> None:
        """Of one pass alone, or of its scene once that pass has been fused in."""
        job = self._job
        if job is None or not _holds(grid, job.contact):
            return
        message = DetectionArray(header=header, detections=list(map(detections.to_message, found)))
        if is_fused:
            job.fused = message
        else:
            if not job.passes:
                job.first = message
            job.passes.append(header)

    def goal_reached(self, _: range) -> None:
        self.follower_failed("the follower ended the goal before the circles were flown")

    def goal_lost(self) -> None:
        if job := self._job:
            job.leg = range(job.flight.progress, job.leg.stop)

    def follower_failed(self, cause: str) -> None:
        self._end(Result.FOLLOWER_FAILED, cause)

    def follower_taken(self) -> None:
        self._end(Result.PREEMPTED, "somebody else sent the follower a goal")

    def _on_contacts(self, serialized: bytes) -> None:
        self._contacts = serialized

    def _on_outcome(self, message: RouteOutcome) -> None:
        self._outcome = message

    def _start(self, goal: Any) -> None:
        self._try_to_start(goal, time.monotonic() + _MAP_WAIT_S)

    def _try_to_start(self, goal: Any, deadline_s: float) -> None:
        try:
            course = self._course_if_free()
            contact = self._place(goal.request, course.header.frame_id)
            config = self._node.settings(InspectionConfig)
            flight = plan(_odometry(course).pose, contact, goal.request.circles, config)
        except InputError as error:
            if isinstance(error, _UnknownContactError) and time.monotonic() < deadline_s:
                self._early.append((goal, deadline_s))
            else:
                refusal = Result(code=Result.REFUSED, cause=str(error))
                self._action.end(goal, refusal, succeeded=False)
        else:
            self._job = _Job(goal, contact, flight, range(len(flight.points)))
            self._sender.forget()

    def _course_if_free(self) -> PoseStamped:
        order, code = self._outcome.order, self._outcome.code
        if self._job:
            raise InputError("another inspection is running")
        if code == RouteOutcome.PENDING and order != RouteMode.TEACH:
            raise InputError(f"{order} has the follower: call teach_repeat/stop first")
        if self._course is None or self._has_no_odometry:
            raise InputError(f"{_COURSE} is silent: teach_repeat must run, and have odometry")
        return self._course

    def _place(self, request: Any, frame_id: str) -> Pose:
        if not request.contact_id:
            if request.place.header.frame_id != frame_id:
                raise InputError(f"give a contact_id, or a place in the frame {frame_id}")
            return from_pose(request.place.point, Quaternion())
        known = deserialize_message(self._contacts, ContactArray).contacts if self._contacts else []
        for each in known:
            if each.id == request.contact_id:
                return detections.from_message(each.detection).pose
        raise _UnknownContactError(f"geohazards/contacts has no {request.contact_id}")

    @property
    def _has_no_odometry(self) -> bool:
        return self._node.now_s - self._heard_s > _ODOMETRY_WAIT_S

    def _on_course(self, message: PoseStamped) -> None:
        last = self._course
        self._course = message
        self._heard_s = self._node.now_s
        if not (last and (job := self._job)):
            return
        if not job.flight.is_flown:
            self._fly(job, _odometry(last), message)
        if self._job:
            feedback = Feedback(phase=job.phase, laps=job.flight.laps, passes=len(job.passes))
            job.goal.publish_feedback(feedback)

    def _fly(self, job: _Job, last: Odometry, course: PoseStamped) -> None:
        now = _odometry(course)
        if now.time_s < last.time_s or is_jump(last, now):
            self._end(Result.NO_ODOMETRY, "the odometry jumped, so the contact's place is lost")
        elif not job.flight.update(now.pose, now.time_s):
            self._end(Result.NO_PROGRESS, "the vehicle gets no further along the path")
        elif job.flight.is_flown:
            job.flown_s = self._node.now_s
            self._sender.forget()
        else:
            self._sender.keep(job.leg, partial(_path_ahead, job.flight, course), now.time_s)

    def _tend(self) -> None:
        early = self._early
        self._early = []
        for goal, deadline_s in early:
            self._try_to_start(goal, deadline_s)
        if not (job := self._job):
            return
        if job.goal.is_cancel_requested:
            self._end(Result.CANCELLED, "cancelled")
        elif job.flown_s is not None:
            self._await_passes(job, self._node.now_s - job.flown_s)
        elif self._has_no_odometry:
            self._end(Result.NO_ODOMETRY, f"{_COURSE} has stopped")

    def _await_passes(self, job: _Job, waited_s: float) -> None:
        if job.has_every_pass or waited_s > self._node.settings(InspectionConfig).pass_wait_s:
            code = Result.INSPECTED if job.passes else Result.NO_PASSES
            self._end(code, f"{len(job.passes)} passes came of {job.goal.request.circles} circles")

    def _end(self, code: str, cause: str) -> None:
        """The way off the circle is left to run, so that the vehicle can still steer."""
        job = self._job
        self._job = None
        if job is None:
            return
        if not job.flight.is_flown:
            self._sender.cancel()
        result = Result(code=code, cause=cause, laps=job.flight.laps, passes=len(job.passes))
        result.targets = job.fused or job.first
        self._action.end(job.goal, result, succeeded=code == Result.INSPECTED)
        self._node.get_logger().info(f"inspect: {code}: {cause}")


def _odometry(course: PoseStamped) -> Odometry:
    pose = from_pose(course.pose.position, course.pose.orientation)
    return Odometry(seconds(course.header.stamp), *pose)


def _path_ahead(flight: Inspection, course: PoseStamped) -> Path:
    points = flight.points[flight.progress :]
    return to_path(course.header, points, np.full(len(points), course.pose.position.z))


def _holds(grid: Grid, place: Pose) -> bool:
    column, row = grid.to_cells(place[:2])
    return bool(0 <= row < grid.shape[0] and 0 <= column < grid.shape[1])
