"""Real node processes, over DDS."""

import signal

import numpy as np
import pytest
from PIL import Image as Picture
from pytest import approx

from support import HAS_ROS, NO_ROS, real, rows, speckled, texture
from surveys import command

if not HAS_ROS:
    pytest.skip(NO_ROS, allow_module_level=True)

from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from sonar_auv.msg import CsasAlignment, CsasPass, DetectionArray, SonarFrame
from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_core.readers import open_source
from sonar_core.ros import frames
from sonar_core.ros.detections import from_message, to_message
from sonar_core.ros.geometry import to_header
from sonar_core.ros.images import from_image, to_image
from sonar_perception.csas.alignment import Aligner
from sonar_perception.csas.saliency import Saliency
from sonar_perception.csas.scene import Scene
from sonar_perception.targets.search import without_debris
from sonar_sim import circular_scenes, scenes
from sonar_sim.config import SeabedConfig
from sonar_sim.seabed import Seabed

GEOHAZARD = "sonar_perception.nodes.geohazard"


def table(found):
    return np.array(
        sorted((d.pose.position.x, d.pose.position.y, d.length_m, d.score) for d in found)
    )


def offline(path):
    return np.array(
        sorted([float(row[k]) for k in ("x", "y", "length_m", "score")] for row in rows(path))
    )


@pytest.mark.parametrize("data", ["simulated", "real"])
def test_a_replay_gives_the_detections_of_the_command(graph, tmp_path, data):
    source = bag = tmp_path / "bag"
    if data == "real":
        source = real("xtf/scotsman-iver2.xtf")
        command("convert", source, "--out", bag)
    else:
        command(
            "simulate", "survey", "--out", tmp_path / "all", "--length-m", 70, "--boulders-ha", 200
        )
        command("convert", tmp_path / "all", "--end", 35, "--out", bag)
    command("geohazards", source, "--out", tmp_path)
    heard = graph.listen(DetectionArray, "geohazards/detections")
    graph.start("sonar_core.nodes.frame_builder", lossless=True, use_sim_time=True)
    graph.start(GEOHAZARD, lossless=True, use_sim_time=True)
    graph.status("geohazard")
    graph.start("sonar_core.nodes.bag_player", bag=str(bag), rate=15)
    count = len(list(open_source(source).frames()))
    expected = offline(tmp_path / "detections.csv")

    def given():
        found = [from_message(each) for message in heard for each in message.detections]
        return [to_message(each) for each in without_debris(found)]

    # The real line's wreck comes only once the frames have stopped.
    graph.until(lambda: len(heard) >= count + (data == "real") and len(given()) == len(expected))
    assert len(expected) > 3
    assert table(given()) == approx(expected, abs=0.01, rel=0)


def test_images_of_any_layout_from_a_best_effort_publisher(graph, tmp_path):
    scene = scenes.render(
        Seabed(SeabedConfig(boulders_ha=900)), Grid(Pose(0, -12), 0.05, (256, 256)), 6
    )
    pixels = (3000 * speckled(np.sqrt(scene.power + 0.02), 0).T).clip(0, 65535).astype("u2")
    Picture.fromarray(pixels).save(tmp_path / "a.png")
    command("geohazards", tmp_path / "a.png", "--resolution", 0.05, "--out", tmp_path)
    heard, masks = (
        graph.listen(DetectionArray, "geohazards/detections"),
        graph.listen(Image, "geohazards/mask"),
    )
    node = graph.start(GEOHAZARD, resolution=0.05)
    images = graph.talk(Image, "image", qos_profile_sensor_data)
    graph.status("geohazard")

    images.publish(Image(encoding="mono8", width=4, height=4, step=4))
    images.publish(Image(encoding="jpeg", width=1, height=1, step=1, data=[0]))
    padded = np.pad(pixels, ((0, 0), (0, 3))).astype(">u2")
    for number, encoding in enumerate(("mono16", "16UC1"), 1):
        layout = {
            "width": 256,
            "height": 256,
            "step": 518,
            "is_bigendian": 1,
            "data": padded.tobytes(),
        }
        images.publish(Image(header=Header(frame_id=encoding), encoding=encoding, **layout))
        graph.until(lambda number=number: len(heard) == len(masks) == number)
        assert heard[-1].header.frame_id == encoding and heard[-1].detections
        assert table(heard[-1].detections) == approx(
            offline(tmp_path / "detections.csv"), abs=0.002
        )
    assert np.array_equal(from_image(masks[0]), Picture.open(tmp_path / "a_mask.png"))

    floats, grey = pixels.astype("f4"), (pixels // 60).clip(0, 255).astype("u1")
    for stamp_s, each in ((9, floats), (9, floats), (8, floats), (10, floats * np.nan), (11, grey)):
        images.publish(to_image(each, to_header(stamp_s, "a")))
        graph.spin(0.2)
    graph.until(lambda: len(heard) == 4 and graph.status("geohazard")["dropped"] == "5")
    assert table(heard[2].detections) == approx(table(heard[0].detections), abs=0.002)
    assert len(heard[3].detections) == approx(len(heard[0].detections), rel=0.2)
    for cause in ("unknown image encoding", "empty", "duplicated", "out of order", "no pixel is"):
        assert cause in graph.status("geohazard")["message"]
    node.send_signal(signal.SIGINT)
    assert node.wait(10) == 0


def test_an_inactive_node_is_silent_and_comes_back(graph):
    heard = graph.listen(DetectionArray, "geohazards/detections")
    graph.start(GEOHAZARD)
    topic = graph.talk(SonarFrame, "frames")
    graph.status("geohazard")
    amplitude = to_image(texture(0, (64, 64)), Header())
    for name, change in (
        ("inactive", Transition(id=Transition.TRANSITION_DEACTIVATE)),
        ("active", Transition(id=Transition.TRANSITION_ACTIVATE)),
    ):
        assert graph.call(ChangeState, "geohazard/change_state", transition=change).success
        header = Header(frame_id=name)
        topic.publish(SonarFrame(header=header, resolution_m=0.1, amplitude=amplitude))
        graph.spin(0.5)
    assert graph.until(lambda: heard)[0].header.frame_id == "active"


def test_a_misspelt_setting_stops_the_node(graph, capfd):
    assert graph.start("sonar_core.nodes.frame_builder", latency_sec=0.5).wait(30) == 1
    assert "did you mean latency_s" in capfd.readouterr().err


def test_passes_of_two_scenes_are_fused_as_the_library_does(graph):
    fused, alignments = (
        graph.listen(Image, "csas/saliency"),
        graph.listen(CsasAlignment, "csas/alignments"),
    )
    graph.start("sonar_perception.nodes.csas_alignment")
    graph.start("sonar_perception.nodes.csas_saliency")
    made = {}
    for seed in (3, 4):
        seabed, circles = circular_scenes.random_circles(seed, 2, False, 160, 24)
        made[seed] = [circular_scenes.image(seabed, each) for each in circles]
    topic = graph.talk(CsasPass, "csas/passes")
    graph.status("csas_alignment"), graph.status("csas_saliency")
    for scene_id, pass_id, frame in [
        ("a", 7, made[3][0]),
        ("b", 1, made[4][0]),
        ("a", 9, made[4][1]),
        ("a", 2, made[3][1]),
    ]:
        topic.publish(
            CsasPass(scene_id=scene_id, pass_id=pass_id, frame=frames.to_message(frame, "odom"))
        )
    graph.until(lambda: len(fused) == 6 and len(alignments) == 2)
    assert [(each.reference_pass_id, each.pass_id, each.accepted) for each in alignments] == [
        (7, 9, False),
        (7, 2, True),
    ]
    saliency = Saliency()
    scene = Scene(saliency, made[3][0])
    scene.add(made[3][1], Aligner().align(*made[3]))
    assert from_image(fused[-1]) == approx(scene.result().saliency, abs=1e-3)
