"""Parameter files, and settings that change while a node runs."""

import re

import pytest
import yaml

from benchmark.common import ROOT
from support import HAS_ROS, NO_ROS

if not HAS_ROS:
    pytest.skip(NO_ROS, allow_module_level=True)

from sonar_core.config import FrameConfig
from sonar_core.errors import InputError
from sonar_core.ros.parameter_files import NODE_NAMES, refuse_strays

LEVER_ARM = {"ros__parameters": {"sonar_x_m": 1.0}}
OTHER = {"ros__parameters": {"use_sim_time": True}}


def check(path, tree, node="/auv/frame_builder"):
    path.write_text(yaml.safe_dump(tree))
    refuse_strays(["--ros-args", "--params-file", str(path)], node, FrameConfig.names())


@pytest.mark.parametrize(
    "tree",
    [
        {"/**/frame_bulder": LEVER_ARM},
        {"/**/frame_builder_node": OTHER},
        {"/**/sonar": LEVER_ARM},
        {"frame_builder": LEVER_ARM},
        {"/**/frame_builder": OTHER, "auv": {"Frame_Buidler": LEVER_ARM}},
    ],
)
def test_a_section_that_misses_its_node_is_refused(tmp_path, tree):
    with pytest.raises(InputError, match="does not name the node /auv/frame_builder"):
        check(tmp_path / "a.yaml", tree)


@pytest.mark.parametrize(
    "tree",
    [
        {"/**": LEVER_ARM, "/**/controller_server": OTHER},
        {"auv": {"frame_builder": LEVER_ARM}, "/other/frame_builder": LEVER_ARM},
        {"/*/frame_builder": LEVER_ARM, "/**/frame_builder_low": LEVER_ARM},
        {"/**/geohazard": {"ros__parameters": {"resolution": 0.1}}},
    ],
)
def test_sections_for_other_nodes_are_let_be(tmp_path, tree):
    assert check(tmp_path / "a.yaml", tree) is None


def test_every_node_is_known_by_name():
    built = re.findall(r"sonar_\w+\.nodes\.(\w+)", (ROOT / "CMakeLists.txt").read_text())
    assert sorted(built) == sorted(NODE_NAMES)


def test_a_misspelt_node_name_stops_the_node(graph, tmp_path, capfd):
    (path := tmp_path / "a.yaml").write_text(yaml.safe_dump({"/**/frame_bulder": LEVER_ARM}))
    assert graph.start("sonar_core.nodes.frame_builder", "--params-file", str(path)).wait(60) == 1
    assert "'/**/frame_bulder' does not name the node" in capfd.readouterr().err
