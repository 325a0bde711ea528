"""The demo's mission: survey a line, circle the best target found on it, and order the return."""

import tempfile
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from nav2_msgs.action import FollowPath
from rclpy.action import ActionClient
from std_srvs.srv import Trigger

from sonar_auv.action import Inspect
from sonar_auv.msg import RouteMode, RouteOutcome
from sonar_auv.srv import FlushContacts, RouteFile
from sonar_cli.nodes.demo_log import TOPICS, DemoLog, pose_of
from sonar_cli.nodes.demo_report import write_outputs
from sonar_core.dubins import Dubins
from sonar_core.errors import InputError
from sonar_core.messages.decode import seconds
from sonar_core.pose import Pose
from sonar_core.ros.geometry import to_header, to_path
from sonar_core.ros.node import LATCHED, SonarNode
from sonar_core.ros.run import run
from sonar_core.settings import Settings, setting

_LINE = (Pose(0, 0), Pose(90, 0), Pose(170, 47), Pose(310, 47))
_LINE_TURN_RADIUS_M = 40.0
_DECIDE_M = 20.0
"""It chooses this far before the line ends, so that the vehicle need not stop."""
_CIRCLES = 3
_SETTLE_S = 3.0
Condition = Callable[[], object]
Steps = Iterator[Condition]
"""Each step gives the condition that the mission then waits for."""


@dataclass(frozen=True)
class MissionConfig(Settings):
    out: str = setting("out/demo", "The folder for report.html and summary.json.")


class DemoMission(SonarNode):
    NAME = "demo_mission"
    CONFIGS = (MissionConfig,)

    def setup(self) -> None:
        self._out = Path(self.settings(MissionConfig).out).absolute()
        self._log = DemoLog(self)
        self._outcome = RouteOutcome()
        self._say = self.get_logger().info
        self.input(RouteOutcome, "teach_repeat/outcome", self._on_outcome, LATCHED, queued=False)
        self._follow = ActionClient(self, FollowPath, "follow_path")
        self._inspect = ActionClient(self, Inspect, "inspect")
        self._steps = self._mission()
        self._ready: Condition = lambda: True
        self.every(0.05, self._advance)

    def _on_outcome(self, message: RouteOutcome) -> None:
        self._outcome = message

    def _advance(self) -> None:
        try:
            if self._ready():
                self._ready = next(self._steps)
        except StopIteration:
            self.exit_status = self.exit_status or 0
        except Exception:
            self.exit_status = 1
            raise

    def _mission(self) -> Steps:
        yield self._is_everybody_there
        # This node may know of the others before they know of each other. Lost pings move home.
        settled_s = time.monotonic() + _SETTLE_S
        yield lambda: time.monotonic() > settled_s
        with tempfile.TemporaryDirectory() as folder:
            yield from self._call(RouteFile, "teach_repeat/teach", path=f"{folder}/demo.route")
            yield from self._survey()
            yield from self._update_contacts()
            inspection = yield from self._circle_the_best_target()
            yield from self._return_home()
        if inspection:
            yield inspection.done
            self._log.inspection = inspection.result().result
        yield from self._update_contacts()
        for name, value in write_outputs(self._out, self._log, self._outcome).items():
            self._say(f"{name}: {value}")
        self._say(f"the report is {self._out / 'report.html'}")
        if self._outcome.code != RouteOutcome.ARRIVED:
            raise InputError(f"teach_repeat handed over: {self._outcome.cause}")

    def _is_everybody_there(self) -> bool:
        topics = (*TOPICS, "teach_repeat/course", "autopilot/cmd_vel", "cmd_vel")
        is_published = all(self.count_publishers(self.resolve_topic_name(t)) for t in topics)
        is_served = self._follow.server_is_ready() and self._inspect.server_is_ready()
        return is_published and is_served and bool(self._log.heard["odom"])

    def _survey(self) -> Steps:
        self._say("surveying outward")
        legs = [Dubins.between(a, b, _LINE_TURN_RADIUS_M).points(1.0) for a, b in pairwise(_LINE)]
        path = to_path(to_header(0, "odom"), np.concatenate(legs))
        sent = self._follow.send_goal_async(FollowPath.Goal(path=path))
        yield sent.done
        if not sent.result().accepted:
            raise InputError("the follower rejected the survey line")
        ended = sent.result().get_result_async()
        odometry = self._log.heard["odom"]

        def is_near_end() -> bool:
            return pose_of(odometry[-1]).distance(_LINE[-1]) < _DECIDE_M

        yield lambda: ended.done() or is_near_end()
        if not is_near_end():
            raise InputError("the follower gave up the survey line")

    def _update_contacts(self) -> Steps:
        """A target is otherwise reported only when the vehicle is well past it."""
        answer = yield from self._call(FlushContacts, "geohazards/flush")
        self._log.contacts = answer.contacts.contacts

    def _circle_the_best_target(self) -> Generator[Condition, None, Any]:
        """Gives the future of the result once the circles are flown. None without a target."""
        targets = [each for each in self._log.contacts if each.detection.label == "target"]
        if not targets:
            self._say("there is no target among the contacts")
            return None
        best = self._log.chosen = max(targets, key=lambda each: each.detection.score)
        self._say(f"circling {best.id} {_CIRCLES} times")
        goal = Inspect.Goal(contact_id=best.id, circles=_CIRCLES)
        sent = self._inspect.send_goal_async(goal, self._on_feedback)
        yield sent.done
        ended = sent.result().get_result_async()
        yield lambda: ended.done() or Inspect.Feedback.FUSING in self._log.began_s
        return ended

    def _on_feedback(self, message: Any) -> None:
        self._log.began_s.setdefault(message.feedback.phase, self._odometry_s)

    def _return_home(self) -> Steps:
        self._say("returning home by sonar")
        self._log.began_s[RouteMode.RETURN_HOME] = self._odometry_s
        yield from self._call(Trigger, "teach_repeat/return_home")
        yield lambda: self._outcome.order == RouteMode.RETURN_HOME
        yield lambda: self._outcome.code != RouteOutcome.PENDING

    @property
    def _odometry_s(self) -> float:
        return seconds(self._log.heard["odom"][-1].header.stamp)

    def _call(self, kind: Any, name: str, **fields: Any) -> Generator[Condition, None, Any]:
        client = self.create_client(kind, name)
        yield client.service_is_ready
        future = client.call_async(kind.Request(**fields))
        yield future.done
        if not future.result().success:
            raise InputError(f"{name}: {future.result().message}")
        return future.result()


def main() -> None:
    run(DemoMission)
