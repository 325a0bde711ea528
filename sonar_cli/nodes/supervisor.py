"""An example of what stands between these nodes and an autopilot. Copy it, and make it yours."""

import math
from dataclasses import dataclass

from geometry_msgs.msg import Twist
from std_msgs.msg import Float64

from sonar_auv.msg import RouteMode, RouteOutcome
from sonar_core.ros.node import LATCHED, SonarNode
from sonar_core.ros.run import run
from sonar_core.settings import Settings, setting

CARRY_ON = (RouteOutcome.PENDING, RouteOutcome.STOPPED, RouteOutcome.PREEMPTED)
"""Somebody is in charge."""
RECKON_ON = (RouteOutcome.UNCERTAIN, RouteOutcome.NO_FIX)
"""Dead reckoning is still the best way home. The vehicle surfaces when that goal ends.

On any other outcome it stops and surfaces: it is home, or only a satellite fix can help.
"""


@dataclass(frozen=True)
class SupervisorConfig(Settings):
    command_timeout_s: float = setting(1.0, "A command older than this is a stop.", low=0.05)
    turn_radius_m: float = setting(8.0, "The yaw rate is clamped to this turn.", low=0.5)
    surface_depth_m: float = setting(0.0, "The depth to go to when the mission is over.", low=0)


class SupervisorNode(SonarNode):
    NAME = "supervisor"
    CONFIGS = (SupervisorConfig,)
    LIVE = tuple(SupervisorConfig.names())

    def setup(self) -> None:
        self.retune()
        self._outcome = RouteOutcome(code=RouteOutcome.STOPPED)
        self._driven_s = -math.inf
        self._taught_depth_m = math.nan
        self._command = self.output(Twist, "autopilot/cmd_vel")
        self._depth = self.output(Float64, "autopilot/depth")
        self.input(Twist, "cmd_vel", self._on_command, 10, queued=False)
        self.input(RouteOutcome, "teach_repeat/outcome", self._on_outcome, LATCHED, queued=False)
        self.input(Float64, "teach_repeat/depth_setpoint", self._on_depth, LATCHED, queued=False)
        self.every(0.1, self._tend)

    def retune(self) -> None:
        self._config = self.settings(SupervisorConfig)

    def teardown(self) -> None:
        self._command.publish(Twist())

    def _on_outcome(self, message: RouteOutcome) -> None:
        self._outcome = message

    def _on_depth(self, message: Float64) -> None:
        self._taught_depth_m = message.data

    def _on_command(self, message: Twist) -> None:
        command = Twist()
        self._driven_s = -math.inf
        is_forward = 0 < message.linear.x < math.inf and math.isfinite(message.angular.z)
        if is_forward and self._outcome.code in CARRY_ON + RECKON_ON:
            limit = message.linear.x / self._config.turn_radius_m
            command.linear.x = message.linear.x
            command.angular.z = min(max(message.angular.z, -limit), limit)
            self._driven_s = self.now_s
        self._command.publish(command)

    def _tend(self) -> None:
        is_driven = abs(self.now_s - self._driven_s) <= self._config.command_timeout_s
        if not is_driven:
            self._command.publish(Twist())
        if not math.isnan(depth_m := self._wanted_depth_m(is_driven)):
            self._depth.publish(Float64(data=depth_m))

    def _wanted_depth_m(self, is_driven: bool) -> float:
        """NaN while the mission sets the depth itself."""
        code = self._outcome.code
        is_on_route = self._outcome.order != RouteMode.TEACH
        if (code == RouteOutcome.PENDING and is_on_route) or (code in RECKON_ON and is_driven):
            return self._taught_depth_m
        return math.nan if code in CARRY_ON else self._config.surface_depth_m


def main() -> None:
    run(SupervisorNode)
