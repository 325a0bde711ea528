"""A simulated vehicle: `cmd_vel` in; pings, passes, odometry, ground truth and /clock out."""

import cmath
import math
import time
from dataclasses import dataclass

import numpy as np
from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs import msg as nav
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Float64
from tf2_msgs.msg import TFMessage

from sonar_auv.msg import CsasPass, Detection, DetectionArray
from sonar_core.aspect import colour_by_aspect
from sonar_core.grid import Grid
from sonar_core.laps import Lap, Laps
from sonar_core.messages.decode import SIDES
from sonar_core.messages.encode import encode
from sonar_core.messages.transforms import rigid
from sonar_core.messages.types import TOPIC_TYPES, message_class
from sonar_core.ping import Odometry, Reading
from sonar_core.pose import Pose
from sonar_core.ros import frames
from sonar_core.ros.geometry import to_attitude, to_header, to_pose, to_time, to_transform
from sonar_core.ros.node import LATCHED, SonarNode
from sonar_core.ros.run import run
from sonar_core.settings import Settings, setting
from sonar_sim import circular
from sonar_sim.config import SeabedConfig, SimulatorConfig, SonarConfig, VehicleConfig
from sonar_sim.nodes.pacer import Pacer
from sonar_sim.objects import Thing
from sonar_sim.patch import Label
from sonar_sim.seabed import Seabed
from sonar_sim.survey import STEP_S, Survey

_COMMAND_WAIT_S = 1.0
"""Of wall time, for the follower to answer a step."""
_COMMAND_LIFE_S = 1.0
_PASS_SHAPE, _PASS_CELL_M = (288, 288), 0.08
_LISTED = Grid.centred(Pose(), 4.0, (200, 200))
"""The seabed whose objects are published."""
_WRECK_LENGTH_M = 10.0


@dataclass(frozen=True)
class SceneConfig(Settings):
    wreck_scatter_m: float = setting(
        0.0, "The seed moves the wreck by up to this, and picks its heading and shape.", low=0
    )
    sas: bool = setting(True, "Publish a circular-SAS pass after each circle.")


class SimulatorNode(SonarNode):
    """The vehicle waits for its first command. Above real time it keeps step with the nodes."""

    NAME = "simulator"
    CONFIGS = (SimulatorConfig, SceneConfig, SeabedConfig, SonarConfig, VehicleConfig)

    def setup(self) -> None:
        self._config, self._flown = self.settings(SimulatorConfig), self.settings(VehicleConfig)
        world, scene = self.settings(SeabedConfig), self.settings(SceneConfig)
        wreck = _wreck(self._config, scene.wreck_scatter_m, world.seed)
        self._seabed = Seabed(world, [wreck], cached_tiles=400)
        self._survey = Survey(self._seabed, self.settings(SonarConfig), self._flown, world.seed)
        self._laps, self._pacer = Laps(), Pacer(self)
        self._scene_id, self._scene_centre, self._pass_id = 0, Pose(math.inf), 0
        self._command, self._commanded_s = Twist(), 0.0
        self._started, self._answered, self._stepped_s = False, False, 0.0
        self._readings = {
            topic: self.output(message_class(TOPIC_TYPES[topic]), topic, 1000)
            for topic in (*SIDES, "odom", "altitude")
        }
        self._truth = self.output(PoseStamped, "ground_truth", 1000)
        self._passes = self.output(CsasPass, "csas/passes") if scene.sas else None
        self._clock_output = self.output(Clock, "/clock")
        self._tf = self.output(TFMessage, "/tf", 100)
        self._publish_objects([wreck, *self._seabed.things(_LISTED)])
        self.input(Twist, "cmd_vel", self._on_command, 10, queued=False)
        self.input(Float64, "cmd_depth", self._on_depth, 10, queued=False)
        self.every(min(STEP_S / self._config.rate, 0.02), self._tick)

    def _on_command(self, message: Twist) -> None:
        self._command, self._commanded_s = message, self._survey.vehicle.time_s
        self._answered, self._started = True, self._started or message.linear.x > 0
        self._tick()

    def _on_depth(self, message: Float64) -> None:
        water_depth_m = self._flown.depth_m + self._flown.altitude_m
        self._survey.vehicle.altitude_m = water_depth_m - message.data

    @property
    def _is_driven(self) -> bool:
        is_fresh = self._survey.vehicle.time_s - self._commanded_s <= _COMMAND_LIFE_S
        return is_fresh and self._command.linear.x > 0

    def _is_due(self) -> bool:
        """Nobody answers a vehicle that is not driven, so it then runs at real time at most."""
        waited_s, period_s = time.monotonic() - self._stepped_s, STEP_S / self._config.rate
        if self._config.rate <= 1:
            return waited_s > 0.95 * period_s
        if self._pacer.must_wait():
            return False
        if not self._is_driven:
            return waited_s > STEP_S
        return waited_s > (0.95 * period_s if self._answered else _COMMAND_WAIT_S)

    def _tick(self) -> None:
        if not self._is_due():
            return
        self._stepped_s, self._answered, vehicle = time.monotonic(), False, self._survey.vehicle
        readings = self._step()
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
        if self._passes and (lap := self._laps.add(vehicle.time_s, vehicle.pose)):
            self._passes.publish(self._pass(lap))

    def _step(self) -> list[Reading]:
        if not self._started:
            self._survey.vehicle.time_s += STEP_S
            return [self._survey.vehicle.odometry()]
        if not self._is_driven:
            return self._survey.step(0.0, 0.0)
        return self._survey.step(self._command.linear.x, self._command.angular.z)

    def _publish_objects(self, things: list[Thing]) -> None:
        objects = [
            Detection(
                label="boulder" if each.label == Label.BOULDER else "target",
                pose=to_pose(Pose(each.x, each.y, each.yaw)),
                length_m=float(each.length_m),
            )
            for each in things
        ]
        topic = self.output(DetectionArray, "ground_truth/objects", LATCHED)
        topic.publish(DetectionArray(header=to_header(0, "world"), detections=objects))

    def _publish_odometry(self, odometry: Odometry) -> None:
        header = to_header(odometry.time_s, "odom")
        message = nav.Odometry(header=header, child_frame_id="base_link")
        pose = message.pose.pose = to_pose(odometry.pose, odometry.z)
        pose.orientation = to_attitude(odometry)
        twist = message.twist.twist
        twist.linear.x, twist.linear.y, twist.angular.z = map(float, self._survey.vehicle.twist)
        link = to_transform(header, "base_link", rigid(pose.position, pose.orientation))
        self._tf.publish(TFMessage(transforms=[link]))
        self._readings["odom"].publish(message)
        self._pacer.sent_odometry(odometry.time_s)

    def _pass(self, lap: Lap) -> CsasPass:
        """Of the true seabed, and placed where the odometry believes that to be."""
        vehicle, (x, y, radius_m) = self._survey.vehicle, lap.circle
        believed = (vehicle.reckoned @ vehicle.pose.inverse() @ Pose(x, y))._replace(yaw=0.0)
        true = vehicle.pose @ vehicle.reckoned.inverse() @ believed
        if true.distance(self._scene_centre) > radius_m:
            self._scene_id, self._scene_centre = self._scene_id + 1, true
        self._pass_id += 1
        grid = Grid.centred(true, _PASS_CELL_M, _PASS_SHAPE)
        circle = circular.Circle(grid, radius_m, self._flown.altitude_m, seed=self._pass_id)
        frame = colour_by_aspect(
            circular.subapertures(self._seabed, circle),
            circle.aspect_deg,
            Grid.centred(believed, _PASS_CELL_M, _PASS_SHAPE),
        )
        message = frames.to_message(frame, "odom", vehicle.time_s)
        return CsasPass(scene_id=str(self._scene_id), pass_id=self._pass_id, frame=message)


def _wreck(config: SimulatorConfig, scatter_m: float, seed: int) -> Thing:
    wreck = Thing(Label.AIRCRAFT, config.wreck_x_m, config.wreck_y_m, _WRECK_LENGTH_M, 0.6, 3)
    if not scatter_m:
        return wreck
    area, bearing, heading = np.random.default_rng([seed, 9]).uniform(size=3).tolist()
    moved = cmath.rect(scatter_m * math.sqrt(area), math.tau * bearing)
    return wreck._replace(
        x=wreck.x + moved.real, y=wreck.y + moved.imag, yaw=math.tau * heading, seed=seed
    )


def main() -> None:
    run(SimulatorNode)
