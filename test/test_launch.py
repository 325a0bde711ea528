"""Launch files, checked against the nodes always, and run when the real `ros2` is there."""

import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from importlib import import_module
from xml.etree import ElementTree

import psutil
import pytest
import yaml
from test_georeferencing import survey

from benchmark.common import ROOT
from sonar_core.readers import open_source
from sonar_core.ros.config import NodeConfig
from sonar_core.writers.bag import write_bag
from support import HAS_ROS, NO_ROS, installed

FILES = sorted(path.name for path in (ROOT / "launch").glob("*.xml"))
MODULES = {
    name.rpartition(".")[2]: name
    for name in re.findall(r"sonar_\w+\.nodes\.\w+", (ROOT / "CMakeLists.txt").read_text())
}
needs_ros = pytest.mark.skipif(not HAS_ROS, reason=NO_ROS)
needs_launch = pytest.mark.skipif(
    not shutil.which("ros2"), reason="the ros2 command is not installed"
)


def node_class(name):
    return next(
        each
        for each in vars(import_module(MODULES[name])).values()
        if getattr(each, "NAME", "") == name
    )


def parameters(name):
    return {
        "use_sim_time",
        *(each for config in (NodeConfig, *node_class(name).CONFIGS) for each in config.names()),
    }


def nodes_of(element):
    """This package's own."""
    included = (
        ROOT / "launch" / each.get("file").removeprefix("$(dirname)/")
        for each in element.iter("include")
    )
    return [
        *(each for each in element.iter("node") if each.get("pkg") == "sonar_auv"),
        *(node for path in included for node in nodes_of(ElementTree.parse(path))),
    ]


@contextmanager
def launched(file, arguments, log_path, deaths=0):
    home = os.environ | {"HOME": str(log_path.parent)}
    with log_path.open("w") as log:
        command = ["ros2", "launch", "sonar_auv", file, *arguments]
        launch = subprocess.Popen(command, stdout=log, stderr=log, env=home, start_new_session=True)
        try:
            yield launch
        finally:
            os.killpg(launch.pid, signal.SIGINT)
            launch.wait(30)
    assert len(re.findall("Traceback|process has died", log_path.read_text())) == deaths


def child(launch, program):
    children = psutil.Process(launch.pid).children()
    return next(each for each in children if program in " ".join(each.cmdline()))


@pytest.mark.parametrize("file", FILES)
def test_executables_and_arguments_exist(file):
    text = (ROOT / "launch" / file).read_text()
    root = ElementTree.fromstring(text)
    assert set(re.findall(r"\$\(var (\w+)\)", text)) <= {
        each.get("name") for each in (*root.iter("arg"), *root.iter("let"))
    }
    assert all(
        (ROOT / path).exists() for path in re.findall(r"find-pkg-share sonar_auv\)/([^\"]+)", text)
    )
    names = [each.get("exec") for each in nodes_of(root)]
    assert set(names) <= MODULES.keys() and len(names) == len(set(names))


@needs_ros
@pytest.mark.parametrize("file", FILES)
def test_parameters_and_remappings_exist(file):
    root = ElementTree.parse(ROOT / "launch" / file)
    shared = {each.get("name") for each in root.iter("set_parameter")}
    for node in nodes_of(root):
        own = {each.get("name") for each in node.iter("param")} - {None}
        assert own | shared <= parameters(node.get("exec"))
    inputs = {*import_module("sonar_core.messages.types").TOPIC_TYPES, "/tf", "/tf_static"}
    assert {each.get("from") for each in root.iter("set_remap")} <= inputs


@needs_ros
def test_the_vehicle_file_has_the_defaults():
    for key, section in yaml.safe_load((ROOT / "config" / "vehicle.yaml").read_text()).items():
        configs = node_class(key.removeprefix("/**/")).CONFIGS
        defaults = {name: value for config in configs for name, value in vars(config()).items()}
        assert section["ros__parameters"].items() <= defaults.items()


@needs_launch
def test_the_real_launch_records_the_inputs(graph, tmp_path):
    pytest.importorskip("rosbag2_py")
    write_bag(tmp_path / "played", survey(0, 10))
    with launched("record.launch.xml", [f"bag:={tmp_path / 'a bag'}"], tmp_path / "log"):
        graph.start("sonar_core.nodes.bag_player", bag=str(tmp_path / "played"), rate=10)
        graph.until(lambda: graph.node.count_subscribers("sonar_image_starboard"))
        graph.spin(10)
    assert open_source(tmp_path / "a bag").describe()["pings"] == "367 port, 367 starboard"


@needs_launch
@pytest.mark.parametrize("file", [each for each in FILES if not each.startswith("record")])
def test_the_real_launch_starts_every_node(graph, tmp_path, file):
    write_bag(tmp_path / "a bag", survey(0, 10))
    arguments = {"replay": [f"bag:={tmp_path / 'a bag'}"], "demo": [f"out:={tmp_path}"]}.get(
        file.split(".")[0], []
    )
    with launched(file, arguments, tmp_path / "log"):
        for node in nodes_of(ElementTree.parse(ROOT / "launch" / file)):
            assert graph.status(node.get("exec"))["dropped"] == "0"


@needs_launch
def test_the_real_launch_wires_nav2_under_a_namespace_and_outlives_its_death(graph, tmp_path):
    from geometry_msgs.msg import Twist
    from nav_msgs.msg import Odometry
    from std_srvs.srv import Trigger

    from sonar_auv.srv import RouteFile
    from sonar_core.pose import Pose
    from sonar_core.ros.geometry import to_header, to_pose

    installed("nav2_controller", "controller_server")
    commands = graph.listen(Twist, "/auv/cmd_vel")
    arguments = ["namespace:=auv", "nav2:=true", "csas:=false", "odom:=nav/odom"]
    with launched("vehicle.launch.xml", arguments, tmp_path / "log", deaths=1) as launch:
        odometry = graph.talk(Odometry, "/auv/nav/odom")

        def report(x=60):
            message = Odometry(header=to_header(time.time(), "odom"))
            message.pose.pose = to_pose(Pose(x, 0))
            odometry.publish(message)
            graph.spin(0.1)
            return commands and commands[-1].linear.x == 1.8

        graph.status("auv/teach_repeat")
        report(0)
        assert graph.call(RouteFile, "/auv/teach_repeat/teach").success
        for x in range(60):
            report(x)
        assert graph.call(Trigger, "/auv/teach_repeat/return_home").success
        graph.until(report)
        child(launch, "/controller_server").kill()
        graph.within(1, lambda: report() and False)
        commands.clear()
        graph.until(report)


def test_robot_localization_starts_where_the_vehicle_is(graph):
    from nav_msgs.msg import Odometry
    from tf2_msgs.msg import TFMessage

    from sonar_auv.srv import RouteFile
    from sonar_core.messages.transforms import level
    from sonar_core.pose import Pose
    from sonar_core.ros.geometry import from_pose, to_header, to_pose, to_transform

    program, start = installed("robot_localization", "ekf_node"), Pose(500, -200, 2)
    settings = ROOT / "config" / "robot_localization.yaml"
    graph.processes["ekf"] = subprocess.Popen([program, "--ros-args", "--params-file", settings])
    graph.start("sonar_nav_tr.nodes.teach_repeat", transform="none")
    links, odometry = graph.listen(TFMessage, "/tf"), graph.talk(Odometry, "odom")
    tf = graph.talk(TFMessage, "/tf")
    graph.status("teach_repeat")

    def is_route_on_odom():
        message = Odometry(header=to_header(time.time(), "odom"), child_frame_id="base_link")
        message.pose.pose, message.twist.covariance[::7] = to_pose(start), 1e-4
        odometry.publish(message)
        tf.publish(TFMessage(transforms=[to_transform(message.header, "base_link", level(start))]))
        graph.spin(0.1)
        sent = [e.transform for m in links for e in m.transforms if e.header.frame_id == "route"]
        believed = [from_pose(each.translation, each.rotation) @ start for each in sent]
        return believed and believed[-1].distance(start) < 0.5

    graph.within(2, is_route_on_odom)
    assert graph.call(RouteFile, "teach_repeat/teach").success
    graph.until(is_route_on_odom)


@needs_launch
def test_the_real_launch_respawns_a_node_in_its_mode(graph, tmp_path):
    from sonar_auv.msg import RouteMode
    from sonar_auv.srv import RouteFile
    from sonar_core.ros.node import LATCHED

    modes = graph.listen(RouteMode, "teach_repeat/mode", LATCHED)
    with launched("teach_repeat.launch.xml", [], tmp_path / "log", deaths=1) as launch:
        graph.status("teach_repeat")
        route = graph.call(RouteFile, "teach_repeat/teach").message
        graph.spin(1)
        modes.clear()
        child(launch, "/teach_repeat").kill()
        assert graph.until(lambda: [(each.mode, each.route) for each in modes]) == [
            ("teach", route)
        ]
