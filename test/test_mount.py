"""The sonar's mount from TF, on the vehicle and from a bag."""

from types import SimpleNamespace as Message

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from rosbags.rosbag2 import Writer
from scipy.spatial.transform import Rotation
from test_georeferencing import survey

from sonar_core.config import FrameConfig
from sonar_core.messages.encode import encode
from sonar_core.messages.mount import SETTINGS, MountFinder
from sonar_core.messages.transforms import TransformTree
from sonar_core.messages.types import TOPIC_TYPES, typestore
from sonar_core.readers import open_source

TF = "tf2_msgs/msg/TFMessage"


def new(name, *values):
    return typestore().types[name.replace("/", "/msg/")](*values)


def links(*rows):
    """Each is a parent, a child, a place, and yaw, pitch and roll in degrees."""
    transforms = [
        new(
            "geometry_msgs/TransformStamped",
            new("std_msgs/Header", new("builtin_interfaces/Time", 0, 0), parent),
            child,
            new(
                "geometry_msgs/Transform",
                new("geometry_msgs/Vector3", *place),
                new("geometry_msgs/Quaternion", *Rotation.from_euler("ZYX", turn, True).as_quat()),
            ),
        )
        for parent, child, place, turn in rows
    ]
    return new("tf2_msgs/TFMessage", transforms)


PAYLOAD = links(
    ("base_link", "payload", (1.5, 0.2, -0.4), (3, 2, 0)),
    ("payload", "sonar_port", (0, 0.1, 0), (0, 0, -110)),
    ("payload", "sonar_starboard", (0, -0.1, 0), (-90, 20, 0)),
)


def finder_of(config, odom_frame="odom"):
    finder = MountFinder(config)
    finder.hear("odom", Message(header=Message(frame_id=odom_frame), child_frame_id="base_link"))
    for side in ("port", "starboard"):
        finder.hear(f"sonar_image_{side}", Message(header=Message(frame_id=f"sonar_{side}")))
    return finder


def values(config):
    return [getattr(config, name) for name in SETTINGS]


@pytest.mark.parametrize(
    ("config", "odom_frame", "expected"),
    [
        (FrameConfig(), "odom", [1.5, 0.2, -0.4, 3, 2]),
        (FrameConfig(), "odom_ned", [1.5, -0.2, 0.4, -3, -2]),
        (FrameConfig(sonar_z_m=-1), "odom", [0, 0, -1, 0, 0]),
    ],
)
def test_the_mount_is_the_mean_of_both_sides_whichever_way_they_face(config, odom_frame, expected):
    finder = finder_of(config, odom_frame)
    assert finder.config() == config
    finder.tree.add(PAYLOAD)
    assert values(finder.config()) == approx(expected, abs=1e-3)


@given(st.lists(st.floats(-20, 20), min_size=5, max_size=5), st.sampled_from(["odom", "odom_ned"]))
def test_the_links_of_a_mount_give_it_back(mount, odom_frame):
    finder = finder_of(FrameConfig(), odom_frame)
    for link in finder.links(FrameConfig(**dict(zip(SETTINGS, mount, strict=True)))):
        finder.tree.link(*link)
    assert values(finder.config()) == approx(mount, abs=1e-3)


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("abcd"))))
def test_any_links_give_an_answer_even_in_a_loop(pairs):
    tree = TransformTree()
    for parent, child in pairs:
        tree.link(parent, child, np.eye(4))
    assert tree.between("a", "z") is None and (tree.between("a", "a") == np.eye(4)).all()


@pytest.fixture
def bag(tmp_path):
    with Writer(tmp_path / "bag", version=8) as writer:
        types = TOPIC_TYPES | {"tf_static": TF}
        topics = {}
        messages = [(each.time_s, *encode(each)) for each in survey(0, 10)]
        static = messages[0][0], "tf_static", typestore().serialize_cdr(PAYLOAD, TF)
        for time_s, topic, data in [static, *messages]:
            if topic not in topics:
                topics[topic] = writer.add_connection(
                    f"/auv/{topic}", types[topic], typestore=typestore()
                )
            writer.write(topics[topic], round(time_s * 1e9), data)
    return tmp_path / "bag"


def test_a_bag_s_transforms_give_its_mount(bag):
    source = open_source(bag)
    assert values(source.config) == approx([1.5, 0.2, -0.4, 3, 2], abs=1e-3)
    assert "mount is from /auv/tf_static" in source.notes[0]


def test_a_replay_has_the_frames_of_the_bag_with_its_mount(graph, bag):
    from sonar_auv.msg import SonarFrame
    from sonar_core.ros import frames

    heard = graph.listen(SonarFrame, "frames")
    graph.start("sonar_core.nodes.frame_builder", lossless=True)
    graph.start("sonar_core.nodes.bag_player", bag=str(bag), rate=20)
    expected, first = next(open_source(bag).frames()), graph.until(lambda: heard)[0]
    assert frames.from_message(first).track.nadir_x == approx(expected.track.nadir_x, abs=1e-3)
    graph.until(lambda: "from TF: sonar_x_m 1.5" in graph.status("frame_builder")["mount"])
