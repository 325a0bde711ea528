"""Launch files, checked against the nodes always, and run when the real `ros2` is there."""

import os
import re
import shutil
import signal
import subprocess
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
from support import HAS_ROS, NO_ROS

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
    with log_path.open("w") as log:
        command = ["ros2", "launch", "sonar_auv", file, *arguments]
        launch = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
        try:
            yield launch
        finally:
            os.killpg(launch.pid, signal.SIGINT)
            launch.wait(30)
    assert len(re.findall("Traceback|process has died", log_path.read_text())) == deaths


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
def test_the_real_launch_respawns_a_node_in_its_mode(graph, tmp_path, monkeypatch):
    from sonar_auv.msg import RouteMode
    from sonar_auv.srv import RouteFile
    from sonar_core.ros.node import LATCHED

    monkeypatch.setenv("HOME", str(tmp_path))
    modes = graph.listen(RouteMode, "teach_repeat/mode", LATCHED)
    with launched("teach_repeat.launch.xml", [], tmp_path / "log", deaths=1) as launch:
        graph.status("teach_repeat")
        route = graph.call(RouteFile, "teach_repeat/teach").message
        graph.spin(1)
        modes.clear()
        children = psutil.Process(launch.pid).children()
        next(each for each in children if "/teach_repeat" in " ".join(each.cmdline())).kill()
        assert graph.until(lambda: [(each.mode, each.route) for each in modes]) == [
            ("teach", route)
        ]
