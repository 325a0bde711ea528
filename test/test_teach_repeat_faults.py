"""Nobody can restart teach_repeat at depth. These faults are sent to the real process."""

import os
import resource
import signal
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from support import HAS_ROS, NO_ROS

if not HAS_ROS:
    pytest.skip(NO_ROS, allow_module_level=True)

from geometry_msgs.msg import PoseWithCovarianceStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav_msgs import msg as nav
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from benchmark import endless
from sonar_auv.msg import RouteMatch, RouteMode, SonarFrame
from sonar_auv.srv import RouteFile
from sonar_core.config import FrameConfig
from sonar_core.messages.decode import seconds
from sonar_core.ping import Odometry
from sonar_core.pose import Pose
from sonar_core.ros import frames
from sonar_core.ros.geometry import from_path, from_pose, to_header, to_pose, to_time
from sonar_core.ros.node import LATCHED
from sonar_core.sidescan.builder import FrameBuilder
from sonar_nav_tr.route import Route

MODULE = "sonar_nav_tr.nodes.teach_repeat"


class Dive:
    """A vehicle that runs along the x axis at 1.5 m/s, and is teaching from x = 0."""

    def __init__(self, graph, folder, **settings):
        self.graph, self.settings = graph, {"route_folder": str(folder), **settings}
        self.x, self.time_s, self.shift = 0.0, 100.0, Pose()
        self.modes = graph.listen(RouteMode, "teach_repeat/mode", LATCHED)
        self.poses = graph.listen(PoseWithCovarianceStamped, "pose", LATCHED)
        self.paths = graph.listen(nav.Path, "path", LATCHED)
        self.matches, self.links = (
            graph.listen(RouteMatch, "teach_repeat/match"),
            graph.listen(TFMessage, "/tf"),
        )
        self.odom, self.frames = (
            graph.node.create_publisher(*each, 1000)
            for each in ((nav.Odometry, "odom"), (SonarFrame, "frames"))
        )
        self.start()
        self.last = Odometry(self.time_s, 0, 0, 0)
        self.report(self.last)
        graph.until(lambda: "odom received" in self.status())
        self.route = graph.call(RouteFile, "teach_repeat/teach").message

    def start(self):
        self.modes.clear()
        self.process = self.graph.start(MODULE, **self.settings)
        self.graph.until(lambda: self.modes)
        self.graph.spin(1.2)
        return self.modes[-1].mode

    def kill(self):
        self.graph.spin(0.7)
        self.process.kill()
        self.process.wait()

    def status(self):
        return self.graph.status("teach_repeat")

    def report(self, odometry):
        message = nav.Odometry(header=to_header(odometry.time_s, "odom"))
        message.pose.pose = to_pose(self.shift @ odometry.pose)
        self.odom.publish(message)

    def run(self, to_m, sonar=True):
        """Turning back takes 5 s."""
        self.time_s += 0.2 if (to_m < self.x) == (self.last.yaw > 0) else 5
        readings = list(endless.run(self.x, to_m, self.time_s))
        for each in readings[::8]:
            self.report(each)
            time.sleep(0.002)
        self.made = [
            each.moved(self.shift) for each in FrameBuilder(FrameConfig()).frames(readings)
        ]
        self.graph.spin(0.2)
        for frame in self.made * sonar:
            self.frames.publish(frames.to_message(frame, "odom"))
            self.graph.spin(0.15)
        self.x, self.time_s, self.last = to_m, readings[-1].time_s, readings[-4]

    def settle(self):
        """The published pose, after a moment at rest."""
        self.time_s += 0.3
        self.report(self.last._replace(time_s=self.time_s))
        self.graph.until(
            lambda: self.poses and seconds(self.poses[-1].header.stamp) == approx(self.time_s)
        )
        pose = self.poses[-1].pose.pose
        return from_pose(pose.position, pose.orientation)

    def go_home(self):
        assert self.graph.call(Trigger, "teach_repeat/return_home").success
        self.settle()
        return from_path(
            self.graph.until(lambda: self.paths and self.paths[-1].poses and self.paths[-1])
        )


def taught(path):
    with Route.open(path) as route:
        return route.track()[0].x


def test_a_killed_node_s_successor_goes_on_teaching_and_then_going_home(graph, tmp_path, capfd):
    dive = Dive(graph, tmp_path)
    dive.run(48)
    dive.kill()
    assert taught(dive.route)[-1] == approx(48, abs=0.5)
    data = Path(dive.route).read_bytes()
    Path(dive.route).write_bytes(data + data[20:999])  # Killed in the middle of a record.
    assert dive.start() == "teach" and dive.modes[-1].route == dive.route
    dive.run(96)
    assert dive.go_home()[-1] == approx((0, 0), abs=0.3)
    assert np.diff(taught(dive.route)).max() < 2 and taught(dive.route)[-1] == approx(96, abs=0.5)

    dive.kill()
    assert dive.start() == "return_home"
    assert dive.settle() == approx((96, 0, 0), abs=0.1)
    dive.run(48)
    assert dive.matches[-1].state == "tracking" and dive.settle()[:2] == approx((48, 0), abs=0.5)

    capfd.readouterr()
    dive.process.send_signal(signal.SIGINT)
    assert dive.process.wait(10) == 0 and not capfd.readouterr().err
    assert dive.start() == "idle" and not dive.modes[-1].route


def test_a_full_disk_loses_no_frame_and_does_not_keep_the_vehicle_out(graph, tmp_path):
    dive = Dive(graph, tmp_path)
    dive.run(32)
    size, unlimited = next(tmp_path.glob("*.route")).stat().st_size, resource.RLIM_INFINITY
    resource.prlimit(dive.process.pid, resource.RLIMIT_FSIZE, (size + 999, unlimited))
    dive.run(64)
    graph.until(lambda: "only in memory" in dive.status()["message"])
    assert taught(dive.route)[-1] == approx(32, abs=0.5)
    resource.prlimit(dive.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    dive.run(80)
    assert np.diff(taught(dive.route)).max() < 2 and taught(dive.route)[-1] == approx(80, abs=0.5)
    resource.prlimit(dive.process.pid, resource.RLIMIT_FSIZE, (size, unlimited))
    dive.run(128)
    assert dive.go_home()[-1] == approx((0, 0), abs=0.3)
    dive.run(80)
    assert dive.matches[-1].state == "tracking"


def test_lost_pings_wrong_stamps_and_odometry_jumps_move_neither_home_nor_the_pose(graph, tmp_path):
    dive = Dive(graph, tmp_path)
    dive.run(20, sonar=False)
    dive.run(52)
    dive.shift = Pose(300, -40, 1.0)
    dive.run(100)
    assert dive.go_home()[-1] == approx((0, 0), abs=0.3)
    assert taught(dive.route)[-1] == approx(100, abs=0.5)

    for wrong in (
        dive.last._replace(time_s=2e9),
        dive.last._replace(time_s=3.0),
        dive.last._replace(x=np.nan),
    ):
        dive.report(wrong)
        assert dive.settle() == approx((100, 0, 0), abs=0.5)
    dive.run(68)
    for frame in (dive.made[-1], dive.made[0]):
        dive.frames.publish(frames.to_message(frame, "odom"))
    dive.shift = Pose(-70, 10, -2.0)
    dive.run(30)
    assert dive.matches[-1].state == "tracking" and dive.modes[-1].mode == "return_home"
    assert dive.settle()[:2] == approx((30, 0), abs=0.6)
    link = dive.links[-1].transforms[0].transform
    assert (from_pose(link.translation, link.rotation) @ dive.shift @ Pose(30))[:2] == approx(
        (30, 0), abs=0.6
    )
    graph.until(lambda: "dropped frames: out of order" in dive.status())
    assert (
        dive.status()["dropped odom: out of order"],
        dive.status()["dropped frames: duplicated"],
    ) == ("2", "1")


def test_a_loop_deactivation_and_silent_odometry_each_end_in_a_safe_state(graph, tmp_path):
    dive = Dive(graph, tmp_path, use_sim_time=True)
    clock = graph.talk(Clock, "/clock")
    dive.run(64)
    dive.go_home()
    ticks = iter(range(200, 10_000))
    graph.until(
        lambda: (
            clock.publish(Clock(clock=to_time(next(ticks) / 2)))
            or graph.spin(0.05)
            or "odometry has stopped" in dive.status()["message"]
        )
    )

    dive.x, dive.time_s = 0.0, 100.0
    dive.run(64)
    assert dive.modes[-1].mode == "idle" and dive.matches[-1].state == "tracking"
    for change in (Transition.TRANSITION_DEACTIVATE, Transition.TRANSITION_ACTIVATE):
        assert graph.call(
            ChangeState, "teach_repeat/change_state", transition=Transition(id=change)
        ).success
    dive.matches.clear()
    dive.run(16)
    assert [each.state for each in dive.matches[:3]] == ["searching", "tracking", "tracking"]

    for change in (Transition.TRANSITION_DEACTIVATE, Transition.TRANSITION_ACTIVATE):
        assert graph.call(
            ChangeState, "teach_repeat/change_state", transition=Transition(id=change)
        ).success
    dive.time_s = 50.0  # The clock went back meanwhile.
    dive.run(64)
    assert dive.settle()[:2] == approx((64, 0), abs=0.5)


def test_under_overload_the_oldest_frames_go_and_the_pose_stays_fresh(graph, tmp_path):
    dive = Dive(graph, tmp_path)
    dive.run(128)
    dive.go_home()
    (stranger, *_), ages_s = FrameBuilder(FrameConfig()).frames(endless.run(900, 920)), []
    for number in range(1, 201):
        track = stranger.track._replace(time_s=stranger.track.time_s + dive.time_s + number)
        dive.frames.publish(frames.to_message(replace(stranger, track=track), "odom"))
        if number % 10 == 0:
            start = time.monotonic()
            dive.settle()
            ages_s.append(time.monotonic() - start)
    graph.until(lambda: dive.matches and seconds(dive.matches[-1].header.stamp) > track.time_s[0])
    graph.until(lambda: int(dive.status()["dropped"]) + len(dive.matches) >= 200)
    assert len(dive.matches) < 100 and np.median(ages_s) < 0.3


def test_a_slow_order_does_not_hold_up_the_pose(graph, tmp_path):
    dive = Dive(graph, tmp_path)
    dive.run(20)
    os.mkfifo(slow := tmp_path / "slow")  # Opening it waits for a writer.
    client = graph.node.create_client(RouteFile, "teach_repeat/load")
    graph.until(client.service_is_ready)
    answer = client.call_async(RouteFile.Request(path=str(slow)))
    graph.spin(0.5)
    assert dive.settle()[:2] == approx((20, 0), abs=0.5) and not answer.done()
    slow.write_bytes(b"")
    graph.until(answer.done)
    assert not answer.result().success and dive.modes[-1].mode == "teach"
