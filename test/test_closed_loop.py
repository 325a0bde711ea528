"""The nodes with a follower, on a vehicle whose time moves only when they have answered.

The follower is path_follower, and Nav2's controller server too where that is installed.
"""

import math
import subprocess

import numpy as np
import pytest
from pytest import approx

from benchmark.common import ROOT
from support import HAS_ROS, NO_ROS, installed

if not HAS_ROS:
    pytest.skip(NO_ROS, allow_module_level=True)

from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PointStamped, PoseStamped, PoseWithCovarianceStamped, Twist
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav2_msgs.action import FollowPath
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParameters
from rclpy.action import ActionClient
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from sonar_auv.action import Inspect
from sonar_auv.msg import Detection, RouteOutcome
from sonar_auv.srv import InspectionPath, RouteFile
from sonar_core.messages.decode import seconds
from sonar_core.messages.transforms import NED_FROM_ENU, TransformTree, level, rigid
from sonar_core.pose import Pose
from sonar_core.ros.geometry import to_attitude, to_header, to_path, to_pose, to_transform
from sonar_core.ros.node import LATCHED
from sonar_sim.config import VehicleConfig
from sonar_sim.vehicle import Vehicle

STEP_S = 0.4
START = Pose(500, -200, 0)
_FRD = np.diag([1.0, -1, -1, 1])


class Boat:
    """300 m deep and rolling, in a cross-current of 0.6 m/s. It has no sonar."""

    def __init__(self, graph, follower, ned=False):
        self.graph, self.follower, self.ned = graph, follower, ned
        exact = {"scale_error": 0, "heading_drift_deg_h": 0, "position_walk_m": 0}
        config = VehicleConfig(current_x_m_s=0, current_y_m_s=0.6, depth_m=300, wave_deg=4, **exact)
        self.vehicle, self.track = Vehicle(config, start=START), []
        self.commands = graph.listen(Twist, "cmd_vel")
        self.courses = graph.listen(PoseStamped, "teach_repeat/course")
        self.outcomes = graph.listen(RouteOutcome, "teach_repeat/outcome", LATCHED)
        self.client = ActionClient(graph.node, FollowPath, "follow_path")
        graph.start("sonar_nav_tr.nodes.teach_repeat", odom_ned=ned)
        self.odom = graph.talk(Odometry, "odom")
        self.start_follower()

    def start_follower(self):
        if self.follower == "path_follower":
            self.server = self.graph.start("sonar_sim.nodes.path_follower")
            return self.wait(self.client.server_is_ready)
        program = installed("nav2_controller", "controller_server")
        arguments = ["--params-file", ROOT / "config/nav2.yaml", "-p", "controller_frequency:=40.0"]
        self.server = subprocess.Popen([program, "--ros-args", *arguments])
        self.graph.processes["nav2"] = self.server
        client = self.graph.node.create_client(ChangeState, "controller_server/change_state")
        self.wait(client.service_is_ready)
        self.graph.spin(1)
        for change in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE):
            self.wait(client.call_async(ChangeState.Request(transition=Transition(id=change))).done)

    def report(self):
        odometry = self.vehicle.odometry()
        matrix = rigid(to_pose(odometry.pose, odometry.z).position, to_attitude(odometry))
        header = to_header(odometry.time_s, "odom")
        link = to_transform(header, "", NED_FROM_ENU @ matrix @ _FRD if self.ned else matrix)
        message, at = (
            Odometry(header=header, child_frame_id="base_link"),
            link.transform.translation,
        )
        message.pose.pose = to_pose(Pose(at.x, at.y), at.z)
        message.pose.pose.orientation = link.transform.rotation
        self.odom.publish(message)

    def wait(self, condition):
        """At rest, with the clock all but stopped."""

        def tick():
            self.vehicle.time_s += 0.05
            self.report()
            self.graph.spin(0.1)
            return condition()

        return self.graph.until(tick)

    def step(self):
        """The last command stands, as it does in an autopilot with no timeout."""
        command, count = self.commands[-1] if self.commands else Twist(), len(self.commands)
        self.vehicle.step(command.linear.x, command.angular.z, STEP_S)
        self.track.append(self.vehicle.pose)
        self.report()
        time_s = self.vehicle.time_s - 1e-3
        self.graph.until(lambda: self.courses and seconds(self.courses[-1].header.stamp) > time_s)
        if command.linear.x and self.server.poll() is None:
            self.graph.within(0.3, lambda: len(self.commands) > count)
        else:
            self.graph.within(0.1, lambda: len(self.commands) > count)

    def run(self, until, limit_s=400):
        for _ in range(round(limit_s / STEP_S)):
            if until():
                return
            self.step()
        pytest.fail("it did not happen in time")

    def follow(self, path):
        sent = self.client.send_goal_async(FollowPath.Goal(path=path))
        self.wait(sent.done)
        return sent.result().get_result_async()

    def teach(self, length_m):
        """Along a straight line, at once."""
        self.wait(lambda: self.courses)
        assert self.graph.call(RouteFile, "teach_repeat/teach").success
        for _ in range(round(length_m)):
            self.vehicle.pose = self.vehicle.reckoned = self.vehicle.pose @ Pose(1, 0)
            self.vehicle.time_s += 0.5
            self.report()
        self.wait(lambda: seconds(self.courses[-1].header.stamp) > self.vehicle.time_s - 0.2)

    def order(self, name):
        assert self.graph.call(Trigger, f"teach_repeat/{name}").success
        wanted = RouteOutcome.STOPPED if name == "stop" else RouteOutcome.PENDING
        self.graph.until(lambda: self.outcomes[-1].code == wanted != "" and self.has_order(name))

    def has_order(self, name):
        return name == "stop" or self.outcomes[-1].order == name

    def is_driven(self):
        return bool(self.commands and self.commands[-1].linear.x)

    def set(self, node, **values):
        changes = [Parameter(name, value=each).to_parameter_msg() for name, each in values.items()]
        return self.graph.call(SetParameters, f"{node}/set_parameters", parameters=changes).results[
            0
        ]


@pytest.fixture(params=["path_follower", "nav2"])
def follower(request):
    if request.param == "nav2":
        installed("nav2_controller", "controller_server")
    return request.param


def test_going_home_through_a_restart_a_supervisor_s_goal_and_a_stop(graph, follower):
    boat = Boat(graph, follower, ned=True)
    links, priors = (
        graph.listen(TFMessage, "/tf"),
        graph.listen(PoseWithCovarianceStamped, "teach_repeat/prior"),
    )
    boat.teach(230)
    boat.order("return_home")
    boat.run(lambda: len(boat.commands) > 20)

    tree = TransformTree()
    tree.add(links[-1])
    at = priors[-1].pose.pose.position
    assert (at.x, at.y) == approx(boat.vehicle.pose[:2], abs=2)
    ned = NED_FROM_ENU @ level(boat.vehicle.pose, -300)
    assert (tree.between("route", "odom") @ ned)[:3, 3] == approx((at.x, at.y, -300), abs=2)

    boat.server.kill()
    boat.server.wait()
    boat.start_follower()
    graph.spin(1)
    boat.commands.clear()
    boat.run(boat.is_driven, 30)

    x, y, yaw = boat.vehicle.pose
    aside = boat.follow(
        to_path(to_header(0, "route"), Pose(x, y, yaw).apply(np.c_[0:20, [0] * 20]))
    )
    boat.run(aside.done)
    assert aside.result().status == GoalStatus.STATUS_SUCCEEDED
    assert boat.outcomes[-1].code == RouteOutcome.PREEMPTED

    assert "must be from" in boat.set("teach_repeat", arrival_radius_m=-1).reason
    assert "read on configuring" in boat.set("teach_repeat", route_frame="map").reason
    assert boat.set("teach_repeat", handover_distance_m=1).successful
    assert graph.call(Trigger, "teach_repeat/return_home").success
    boat.run(lambda: boat.outcomes[-1].code == RouteOutcome.NO_FIX, 5)
    assert boat.set("teach_repeat", handover_distance_m=900, handover_sigma_m=900).successful

    boat.order("return_home")
    boat.run(boat.is_driven)
    boat.order("stop")
    boat.run(lambda: not boat.is_driven(), 5)
    assert boat.commands[-1] == Twist()

    boat.order("return_home")
    boat.run(lambda: boat.outcomes[-1].code != RouteOutcome.PENDING)
    x, y, _ = np.transpose(boat.track)
    assert boat.outcomes[-1].code == RouteOutcome.UNCONFIRMED  # There was no sonar.
    assert np.hypot(x - START.x, y - START.y).min() < 0.7
    assert np.abs(y - START.y)[x < START.x + 80].max() < 0.5
    boat.run(lambda: not boat.is_driven(), 5)


def test_an_inspection_is_flown_cancelled_and_yields_the_follower(graph, follower):
    graph.start("sonar_perception.nodes.csas_saliency", pass_wait_s=0)
    boat, client, phases = Boat(graph, follower), ActionClient(graph.node, Inspect, "inspect"), []
    place = PointStamped(header=to_header(0, "odom"))
    place.point.x, place.point.y, _ = contact = Pose(560.0, -175.0)

    def inspect(**fields):
        sent = client.send_goal_async(
            Inspect.Goal(**fields), lambda message: phases.append(message.feedback.phase)
        )
        boat.wait(sent.done)
        return sent.result(), sent.result().get_result_async()

    def ending(result, wait=boat.run):
        wait(result.done)
        return result.result().result

    boat.teach(30)
    boat.wait(
        lambda: (
            client.server_is_ready()
            and "teach_repeat/course received" in graph.status("csas_saliency")
        )
    )
    assert "give a contact_id" in ending(inspect()[1], boat.wait).cause
    _, result = inspect(place=place, circles=1)
    assert "another inspection" in ending(inspect(place=place)[1], boat.wait).cause
    radii_m = []
    boat.run(
        lambda: (
            radii_m.extend([boat.vehicle.pose.distance(contact)] * (phases[-1:] == ["circling"]))
            or result.done()
        )
    )
    assert list(dict.fromkeys(phases)) == ["approaching", "circling", "fusing"]
    assert (ending(result).code, ending(result).laps) == ("no_passes", approx(1, abs=0.03))
    assert radii_m == approx([25] * len(radii_m), rel=0.1)
    assert (boat.outcomes[-1].order, boat.outcomes[-1].code) == ("teach", "pending")

    goal, result = inspect(place=place)
    boat.run(lambda: phases[-1] != "fusing")
    goal.cancel_goal_async()
    assert ending(result).code == "cancelled"
    boat.run(lambda: not boat.is_driven(), 5)

    _, result = inspect(place=place)
    boat.run(boat.is_driven)
    boat.order("return_home")
    assert ending(result).code == "preempted"
    assert "return_home has the follower" in ending(inspect(place=place)[1], boat.wait).cause
    assert boat.outcomes[-1].code == "pending" and boat.is_driven()


def test_the_service_s_circles_are_at_the_vehicle_s_depth_and_do_not_end_on_themselves(graph):
    graph.start("sonar_perception.nodes.csas_saliency")
    graph.status("csas_saliency")
    start = PoseStamped(header=to_header(1, "odom"), pose=to_pose(Pose(), -300.0))
    wreck = Detection(pose=to_pose(Pose(0, 25)))
    path = graph.call(InspectionPath, "csas/inspection_path", start=start, detection=wreck).path
    end = path.poses[-1].pose.position
    assert {each.pose.position.z for each in path.poses} == {-300}
    assert math.dist((end.x, end.y), (0, 25)) > 30 and len(path.poses) > 3 * math.tau * 25
