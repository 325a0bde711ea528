"""The demo's supervisor: survey outward, circle the wreck three times, and order the return."""

import tempfile
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from nav2_msgs.action import FollowPath
from rclpy.action import ActionClient
from std_srvs.srv import Trigger

from sonar_auv.msg import Detection, RouteOutcome
from sonar_auv.srv import InspectionPath, RouteFile
from sonar_cli.nodes.demo_log import TOPICS, DemoLog
from sonar_core.dubins import Dubins
from sonar_core.errors import InputError
from sonar_core.messages.decode import seconds
from sonar_core.pose import Pose
from sonar_core.ros.geometry import to_header, to_path, to_pose
from sonar_core.ros.node import LATCHED, SonarNode
from sonar_core.ros.run import run
from sonar_core.settings import Settings, setting
from sonar_sim.config import SimulatorConfig

_LINE = (Pose(0, 0), Pose(90, 0), Pose(170, 47), Pose(225, 47))
_CIRCLES, _SETTLE_S = 3, 5.0
_GOING_WELL = ("", RouteOutcome.PENDING, RouteOutcome.STOPPED, RouteOutcome.ARRIVED)
Steps = Iterator[Callable[[], object]]
"""Each step gives the condition that the mission then waits for."""


@dataclass(frozen=True)
class MissionConfig(Settings):
    out: str = setting("out/demo", "The folder for report.html.")


class DemoMission(SonarNode):
    NAME, CONFIGS = "demo_mission", (MissionConfig,)

    def setup(self) -> None:
        self._out = Path(self.settings(MissionConfig).out).absolute()
        self._log, self._outcome = DemoLog(self), RouteOutcome()
        self.input(RouteOutcome, "teach_repeat/outcome", self._on_outcome, LATCHED, queued=False)
        self._follow = ActionClient(self, FollowPath, "follow_path")
        self._steps, self._ready = self._mission(), lambda: object()
        self.every(0.02, self._advance)

    def _on_outcome(self, message: RouteOutcome) -> None:
        self._outcome = message

    def _advance(self) -> None:
        try:
            if self._outcome.code not in _GOING_WELL:
                raise InputError(f"teach_repeat handed over: {self._outcome.cause}")
            if self._ready():
                self._ready = next(self._steps)
        except StopIteration:
            self.exit_status = self.exit_status or 0
        except Exception:
            self.exit_status = 1
            raise

    def _mission(self) -> Steps:
        heard, say = self._log.heard, self.get_logger().info
        yield (
            lambda: (
                all(map(self.count_publishers, TOPICS))
                and heard["odom"]
                and self._follow.server_is_ready()
            )
        )
        yield (
            lambda: (
                self.count_subscribers("frames") > 2 and self.count_subscribers("csas/passes") > 2
            )
        )
        # This node may know of the others before they know of each other. Lost pings move home.
        settled_s = time.monotonic() + _SETTLE_S
        yield lambda: time.monotonic() > settled_s
        with tempfile.TemporaryDirectory() as folder:
            yield from self._call(RouteFile, "teach_repeat/teach", path=f"{folder}/demo.route")
            say("surveying outward")
            legs = [Dubins.between(a, b, 40).points(1.0) for a, b in pairwise(_LINE)]
            yield from self._fly(to_path(to_header(0, "odom"), np.concatenate(legs)))

            say(f"circling the wreck {_CIRCLES} times")
            here = PoseStamped(header=heard["odom"][-1].header, pose=heard["odom"][-1].pose.pose)
            wreck = Detection(
                pose=to_pose(Pose(SimulatorConfig.wreck_x_m, SimulatorConfig.wreck_y_m))
            )
            plan = yield from self._call(
                InspectionPath,
                "csas/inspection_path",
                start=here,
                detection=wreck,
                circles=_CIRCLES,
            )
            yield from self._fly(plan.path)

            say("returning home by sonar")
            self._log.turn_s = seconds(heard["odom"][-1].header.stamp)
            yield from self._call(Trigger, "teach_repeat/return_home")
            yield lambda: self._outcome.code == RouteOutcome.ARRIVED
        for name, value in self._log.write(self._out / "report.html").items():
            say(f"{name}: {value}")
        say(f"the report is {self._out / 'report.html'}")

    def _call(
        self, kind: Any, name: str, **fields: Any
    ) -> Generator[Callable[[], object], None, Any]:
        client = self.create_client(kind, name)
        yield client.service_is_ready
        future = client.call_async(kind.Request(**fields))
        yield future.done
        if not future.result().success:
            raise InputError(f"{name}: {future.result().message}")
        return future.result()

    def _fly(self, path: Any) -> Steps:
        sent = self._follow.send_goal_async(FollowPath.Goal(path=path))
        yield sent.done
        ended = sent.result().get_result_async()
        yield ended.done
        if ended.result().status != GoalStatus.STATUS_SUCCEEDED:
            raise InputError("the follower gave up")


def main() -> None:
    run(DemoMission)
