"""The rules of docs/architecture.md, and what an install holds."""

import ast
import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from benchmark.common import ROOT
from support import HAS_ROS, NO_ROS

RANKS = {
    "sonar_core": 0,
    "sonar_perception": 1,
    "sonar_nav_tr": 1,
    "sonar_sim": 1,
    "sonar_train": 2,
    "sonar_cli": 3,
}
HASHES = {
    "marine_acoustic_msgs/msg/RawSonarImage": (
        "668954b8ea9854ec5c25c3ebdbdd9d53452169c7e1e365cad5baf0dc56ac9607"
    ),
    "vision_msgs/msg/Detection2DArray": (
        "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"
    ),
    "tf2_msgs/msg/TFMessage": ("e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087"),
    "nav2_msgs/action/FollowPath": (
        "9d95513552fb578cfb933d7e0160273911269cbdf4b348f1acb87d8a903b13cf"
    ),
}


def imports():
    for path in (path for package in RANKS for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (
                    (path.relative_to(ROOT).parts, each.name.split(".")) for each in node.names
                )
            elif isinstance(node, ast.ImportFrom):
                yield path.relative_to(ROOT).parts, node.module.split(".")


def test_imports_point_one_way():
    wrong = [
        (path, name)
        for path, name in imports()
        if name[0] != path[0] and RANKS.get(name[0], -1) >= RANKS[path[0]]
    ]
    assert not wrong


def test_only_nodes_import_ros():
    def is_ros(name):
        return (
            name[0] in ("rclpy", "sonar_auv")
            or name[0].endswith(("_msgs", "_srvs", "_interfaces"))
            or name[1:2] in (["ros"], ["nodes"])
        )

    assert {path[1] for path, name in imports() if is_ros(name)} == {"nodes", "ros"}


def test_only_training_imports_torch():
    assert {path[0] for path, name in imports() if name[0] == "torch"} == {"sonar_train"}


@pytest.mark.skipif(not HAS_ROS, reason=NO_ROS)
@pytest.mark.parametrize("name", HASHES)
def test_interfaces_match_upstream(name):
    from ament_index_python import get_package_share_path

    package, rest = name.split("/", 1)
    described = json.loads((get_package_share_path(package) / f"{rest}.json").read_text())
    hashes = {each["type_name"]: each["hash_string"] for each in described["type_hashes"]}
    assert hashes[name] == f"RIHS01_{HASHES[name]}"


def test_the_bag_writer_s_definition_matches_upstream():
    from sonar_core.messages.types import RAW_SONAR_IMAGE, typestore

    assert typestore().hash_rihs01(RAW_SONAR_IMAGE) == f"RIHS01_{HASHES[RAW_SONAR_IMAGE]}"


@pytest.mark.skipif(not HAS_ROS, reason=NO_ROS)
def test_plain_colcon_installs_what_the_wheel_has(tmp_path):
    source = tmp_path / "src" / "sonar_auv"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "install", "out", "__pycache__")
    )
    quiet = {"check": True, "capture_output": True, "cwd": tmp_path}
    subprocess.run([sys.executable, "-m", "colcon", "build"], **quiet)
    subprocess.run(
        [
            sys.executable,
            "-m",
            "pip",
            "wheel",
            "--no-deps",
            "--no-build-isolation",
            "--no-index",
            source,
        ],
        **quiet,
    )
    prefix = tmp_path / "install" / "sonar_auv"
    site = next(prefix.rglob("sonar_core")).parent
    built = {
        path.relative_to(site)
        for name in RANKS
        for path in (site / name).rglob("*.*")
        if path.suffix != ".pyc"
    }
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {Path(name) for name in wheel.namelist() if name.split("/")[0] in RANKS} == built
    assert Path("sonar_perception/models/geohazard.onnx") in built
    assert [each.name for each in (tmp_path / "install").iterdir() if each.is_dir()] == [
        "sonar_auv"
    ]
    said = subprocess.check_output(
        [prefix / "bin" / "sonar-auv", "info", site / "sonar_perception/models/geohazard.onnx"],
        env={"PYTHONPATH": site},
        text=True,
    )
    assert "task: geohazard" in said
