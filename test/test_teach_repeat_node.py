"""The real teach_repeat process, against a FollowPath server that misbehaves on request."""

from dataclasses import replace

import pytest
from pytest import approx

from support import HAS_ROS, NO_ROS, speckled, texture, waterfall

if not HAS_ROS:
    pytest.skip(NO_ROS, allow_module_level=True)

from geometry_msgs.msg import PoseWithCovarianceStamped
from nav2_msgs.action import FollowPath
from nav_msgs.msg import Odometry, Path
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from std_msgs.msg import Bool, String
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from sonar_auv.msg import RouteMatch, RouteMode, RouteOutcome, SonarFrame
from sonar_auv.srv import RouteFile
from sonar_core.messages.decode import seconds
from sonar_core.pose import Pose
from sonar_core.ros import frames
from sonar_core.ros.geometry import from_path, to_header, to_pose
from sonar_core.ros.node import LATCHED
from sonar_nav_tr.nodes.goals import RUN_OUT_M
from sonar_nav_tr.route import Route

SEABED = texture(0, (384, 160))


class Vehicle:
    """It has been taught 96 m along +x, and stands at the end."""

    def __init__(self, graph, tmp_path, **settings):
        self.graph, self.time_s = graph, 1.0
        self.handover = graph.listen(Bool, "teach_repeat/handover", LATCHED)
        self.outcomes = graph.listen(RouteOutcome, "teach_repeat/outcome", LATCHED)
        self.modes = graph.listen(RouteMode, "teach_repeat/mode", LATCHED)
        self.poses = graph.listen(PoseWithCovarianceStamped, "pose", LATCHED)
        graph.start(
            "sonar_nav_tr.nodes.teach_repeat", route_folder=str(tmp_path), lossless=True, **settings
        )
        self.odom, self.frames = graph.talk(Odometry, "odom"), graph.talk(SonarFrame, "frames")
        graph.status("teach_repeat")
        graph.talk(String, "crs", LATCHED).publish(String(data="EPSG:32632"))
        assert "no route" in graph.call(Trigger, "teach_repeat/return_home").message
        self.route = graph.call(RouteFile, "teach_repeat/teach").message
        self.see(SEABED, 1)
        graph.until(
            lambda: (
                graph.status("teach_repeat").get("frames received") == "6"
                and graph.status("teach_repeat")["queued"] == "0"
            )
        )

    def see(self, image, seed):
        for frame in waterfall(speckled(image, seed)):
            timed = frame.track._replace(time_s=frame.track.time_s + self.time_s)
            self.frames.publish(frames.to_message(replace(frame, track=timed), "odom"))

    def drive(self, until, step_s=0.5):
        def tick():
            self.time_s += step_s
            message = Odometry(header=to_header(self.time_s, "odom"))
            message.pose.pose = to_pose(Pose(96, 0))
            self.odom.publish(message)
            self.graph.spin(0.03)
            return until()

        self.graph.until(tick)

    def serve(self, accept=True):
        self.requests, self.goals = [], []

        def judge(request):
            self.requests.append(request)
            return GoalResponse.ACCEPT if accept else GoalResponse.REJECT

        def finish(goal):
            goal.ending()
            return FollowPath.Result()

        self.server = ActionServer(
            self.graph.node,
            FollowPath,
            "follow_path",
            finish,
            goal_callback=judge,
            handle_accepted_callback=self.goals.append,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    def end(self, how):
        self.goals[-1].ending = getattr(self.goals[-1], how)
        self.goals[-1].execute()

    def order(self, name):
        assert self.graph.call(Trigger, f"teach_repeat/{name}").success

    def handed_over(self):
        return self.handover and self.handover[-1].data


def test_going_home(graph, tmp_path):
    links, paths = graph.listen(TFMessage, "/tf"), graph.listen(Path, "path", LATCHED)
    vehicle = Vehicle(graph, tmp_path)
    vehicle.serve()
    vehicle.order("return_home")
    vehicle.drive(lambda: vehicle.goals and links and paths and paths[-1].poses)
    path = vehicle.goals[0].request.path
    assert path.header.frame_id == "route" and not any(
        seconds(each.header.stamp) for each in path.poses
    )
    assert from_path(path)[[0, -1]].ravel() == approx([96, 0, -RUN_OUT_M, 0], abs=0.1)
    link = links[-1].transforms[0]
    assert (link.header.frame_id, link.child_frame_id) == ("route", "odom")
    assert seconds(link.header.stamp) > seconds(vehicle.poses[-1].header.stamp)
    assert all(vehicle.poses[-1].pose.covariance[::7] > 0)

    vehicle.end("abort")
    vehicle.drive(lambda: len(vehicle.goals) == 2)
    vehicle.order("stop")
    graph.until(lambda: vehicle.goals[1].is_cancel_requested)
    vehicle.end("canceled")
    vehicle.order("return_home")
    vehicle.drive(lambda: len(vehicle.goals) == 3)
    assert not any(each.data for each in vehicle.handover)
    vehicle.end("succeed")  # Although the vehicle has not moved.
    vehicle.drive(lambda: vehicle.modes[-1].mode == "idle" and vehicle.handed_over())
    graph.until(lambda: vehicle.outcomes[-1].code == RouteOutcome.UNCONFIRMED)
    assert ("return_home", "stopped") in [(each.order, each.code) for each in vehicle.outcomes]

    copy = str(tmp_path / "copy.route")
    assert graph.call(RouteFile, "teach_repeat/save", path=copy).success
    assert not any(
        graph.call(RouteFile, f"teach_repeat/{name}", path=copy).success
        for name in ("save", "teach")
    )
    with Route.open(copy) as route:
        assert (len(route), route.crs) == (6, "EPSG:32632")
    matches = graph.listen(RouteMatch, "teach_repeat/match")
    assert graph.call(RouteFile, "teach_repeat/load", path=copy).success
    graph.spin(0.5)
    vehicle.see(SEABED[128:320], 2)
    graph.until(lambda: len(matches) == 3)
    assert [each.state for each in matches][1:] == ["tracking", "tracking"]
    assert matches[-1].pose.pose.position.x == approx(72, abs=0.2)


def test_each_failure_of_the_follower_ends_in_a_handover(graph, tmp_path):
    vehicle = Vehicle(graph, tmp_path)

    def expect(cause):
        vehicle.drive(vehicle.handed_over)
        graph.until(lambda: cause in graph.status("teach_repeat")["message"])
        assert vehicle.outcomes[-1].code == RouteOutcome.FOLLOWER_FAILED
        vehicle.order("stop")
        graph.until(lambda: not vehicle.handed_over())

    vehicle.order("return_home")
    expect("no FollowPath server")

    vehicle.serve(accept=False)
    vehicle.order("return_home")
    expect("rejected")
    assert len(vehicle.requests) == 5

    vehicle.server.register_goal_callback(lambda _: GoalResponse.ACCEPT)
    vehicle.order("return_home")
    vehicle.drive(lambda: vehicle.goals)
    assert graph.call(
        FollowPath.Impl.CancelGoalService, "follow_path/_action/cancel_goal"
    ).goals_canceling
    vehicle.end("canceled")
    expect("cancelled")
    assert len(vehicle.goals) == 1
