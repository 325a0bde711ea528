"""A simulated vehicle: `cmd_vel` in; pings, passes, odometry, ground truth and /clock out."""

import time

from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs import msg as nav
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage

from sonar_auv.msg import CsasPass
from sonar_core.aspect import colour_by_aspect
from sonar_core.grid import Grid
from sonar_core.messages.decode import SIDES
from sonar_core.messages.encode import encode
from sonar_core.messages.types import TOPIC_TYPES, message_class
from sonar_core.ping import Odometry, Reading
from sonar_core.pose import Pose
from sonar_core.ros import frames
from sonar_core.ros.geometry import to_attitude, to_header, to_pose, to_time, to_transform
from sonar_core.ros.node import SonarNode
from sonar_core.ros.run import run
from sonar_sim import circular
from sonar_sim.config import SeabedConfig, SimulatorConfig, SonarConfig, VehicleConfig
from sonar_sim.laps import Laps
from sonar_sim.objects import Thing
from sonar_sim.patch import Label
from sonar_sim.seabed import Seabed
from sonar_sim.survey import STEP_S, Survey

_COMMAND_WAIT_S, _COMMAND_LIFE_S = 0.5, 1.0
_PASS_SHAPE, _PASS_CELL_M = (288, 288), 0.08


class SimulatorNode(SonarNode):
    """The vehicle waits for its first command. Above real time it keeps step with its follower."""

    NAME, CONFIGS = "simulator", (SimulatorConfig, SeabedConfig, SonarConfig, VehicleConfig)

    def setup(self) -> None:
        self._config, world = self.settings(SimulatorConfig), self.settings(SeabedConfig)
        wreck = Thing(Label.AIRCRAFT, self._config.wreck_x_m, self._config.wreck_y_m, 10, 0.6, 3)
        self._seabed, vehicle = (
            Seabed(world, [wreck], cached_tiles=400),
            self.settings(VehicleConfig),
        )
        self._survey = Survey(self._seabed, self.settings(SonarConfig), vehicle, world.seed)
        self._altitude_m, self._laps = vehicle.altitude_m, Laps()
        self._scene, self._pass_id = (0, Pose(1e9, 1e9)), 0
        self._command, self._commanded_s = Twist(), 0.0
        self._started, self._answered, self._stepped_s = False, False, 0.0
        self._readings = {
            topic: self.output(message_class(TOPIC_TYPES[topic]), topic, 1000)
            for topic in (*SIDES, "odom", "altitude")
        }
        self._truth = self.output(PoseStamped, "ground_truth", 1000)
        self._passes = self.output(CsasPass, "csas/passes")
        self._clock_output, self._tf = (
            self.output(Clock, "/clock"),
            self.output(TFMessage, "/tf", 100),
        )
        self.input(Twist, "cmd_vel", self._on_command, 10, queued=False)
        self.every(min(STEP_S / self._config.rate, 0.02), self._tick)

    def _on_command(self, message: Twist) -> None:
        self._command, self._commanded_s = message, self._survey.vehicle.time_s
        self._answered, self._started = True, self._started or message.linear.x > 0
        self._tick()

    def _tick(self) -> None:
        waited_s, period_s = time.monotonic() - self._stepped_s, STEP_S / self._config.rate
        held = self._config.rate > 1 and not self._answered and self.count_publishers("cmd_vel")
        if waited_s < (max(_COMMAND_WAIT_S, period_s) if held else 0.95 * period_s):
            return
        self._stepped_s, self._answered, vehicle = time.monotonic(), False, self._survey.vehicle
        if not self._started:
            vehicle.time_s += STEP_S
            readings: list[Reading] = [vehicle.odometry()]
        elif vehicle.time_s - self._commanded_s > _COMMAND_LIFE_S:
            readings = self._survey.step(0.0, 0.0)
        else:
            readings = self._survey.step(self._command.linear.x, self._command.angular.z)
        self._clock_output.publish(Clock(clock=to_time(vehicle.time_s)))
        self._truth.publish(
            PoseStamped(header=to_header(vehicle.time_s, "world"), pose=to_pose(vehicle.pose))
        )
        for reading in readings:
            if isinstance(reading, Odometry):
                self._publish_odometry(reading)
            else:
                topic, data = encode(reading)
                self._readings[topic].publish(data)
        if self._started and (lap := self._laps.add(vehicle.pose, vehicle.reckoned)):
            self._publish_pass(*lap)

    def _publish_odometry(self, odometry: Odometry) -> None:
        header, attitude = to_header(odometry.time_s, "odom"), to_attitude(odometry)
        link = to_transform(header, "base_link", odometry.pose, odometry.z)
        link.transform.rotation = attitude
        self._tf.publish(TFMessage(transforms=[link]))
        message = nav.Odometry(header=header, child_frame_id="base_link")
        message.pose.pose = to_pose(odometry.pose, odometry.z)
        message.pose.pose.orientation = attitude
        twist = message.twist.twist
        twist.linear.x, twist.linear.y, twist.angular.z = map(float, self._survey.vehicle.twist)
        self._readings["odom"].publish(message)

    def _publish_pass(self, true: Pose, reckoned: Pose, radius_m: float) -> None:
        if true.distance(self._scene[1]) > radius_m:
            self._scene = self._scene[0] + 1, true
        self._pass_id += 1
        grid = Grid.centred(true, _PASS_CELL_M, _PASS_SHAPE)
        circle = circular.Circle(grid, radius_m, self._altitude_m, seed=self._pass_id)
        believed = Grid.centred(reckoned, _PASS_CELL_M, _PASS_SHAPE)
        frame = colour_by_aspect(
            circular.subapertures(self._seabed, circle), circle.aspect_deg, believed
        )
        message = frames.to_message(frame, "odom", self._survey.vehicle.time_s)
        self._passes.publish(
            CsasPass(scene_id=str(self._scene[0]), pass_id=self._pass_id, frame=message)
        )


def main() -> None:
    run(SimulatorNode)
