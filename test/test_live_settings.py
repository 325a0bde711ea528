"""Settings that are changed while the perception nodes run, as by `ros2 param set`."""

import signal
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from support import HAS_ROS, NO_ROS, speckled, waterfall

if not HAS_ROS:
    pytest.skip(NO_ROS, allow_module_level=True)

from sonar_auv.msg import CsasPass, DetectionArray, SonarFrame
from sonar_auv.srv import FlushContacts, InspectionPath
from sonar_core.grid import Grid
from sonar_core.laps import Circle
from sonar_core.pose import Pose
from sonar_core.ros import frames
from sonar_core.ros.geometry import from_path
from sonar_perception.survey.store import Store
from sonar_sim import circular_scenes, scenes
from sonar_sim.config import SeabedConfig
from sonar_sim.seabed import Seabed


def test_the_geohazard_node_takes_up_a_setting_with_the_next_frame(graph):
    heard = graph.listen(DetectionArray, "geohazards/detections")
    node = graph.start("sonar_perception.nodes.geohazard", no_targets=True)
    grid = Grid(Pose(0, -12), 0.05, (256, 256))
    scene = scenes.render(Seabed(SeabedConfig(boulders_ha=900)), grid, 6)
    starboard = speckled(np.sqrt(scene.power + 0.02), 0).T
    (frame,) = waterfall(np.c_[starboard[:, ::-1], starboard], 0.05)
    topic = graph.talk(SonarFrame, "frames")
    graph.status("geohazard")
    stamps_s = count(1)

    def labels():
        stamp_s = next(stamps_s)
        topic.publish(frames.to_message(frame, "odom", stamp_s))
        answers = graph.until(lambda: [e for e in heard if e.header.stamp.sec == stamp_s])
        return {each.label for each in answers[0].detections}

    assert "boulder" in labels()
    assert "must be from 0 to 1" in graph.set("geohazard", "min_score", 2.0)
    assert "read on configuring" in graph.set("geohazard", "threads", 2)
    assert not graph.set("geohazard", "max_boulder_m", 0.1)
    assert labels() == {"rock"}
    assert not graph.set("geohazard", "min_score", 1)
    assert labels() == set()

    contacts = graph.call(FlushContacts, "geohazards/flush").contacts
    assert contacts.contacts  # The map outlives the detector that filled it.
    node.send_signal(signal.SIGINT)
    assert node.wait(30) == 0
    (dive,) = Store(Path(contacts.folder)).entries
    assert (dive.settings["max_boulder_m"], dive.settings["min_score"]) == (0.1, 1)


def test_the_saliency_node_takes_up_a_threshold_and_a_radius(graph):
    heard = graph.listen(DetectionArray, "csas/detections")
    graph.start("sonar_perception.nodes.csas_saliency", model="classical")
    seabed, (circle,) = circular_scenes.random_circles(3, 1, False, 160, 24)
    frame = frames.to_message(circular_scenes.image(seabed, circle), "odom")
    topic = graph.talk(CsasPass, "csas/passes")
    graph.status("csas_saliency")

    def targets(pass_id):
        heard.clear()
        topic.publish(CsasPass(scene_id="a", pass_id=pass_id, frame=frame))
        return graph.until(lambda: heard)[0].detections

    def radius_m():
        path = graph.call(InspectionPath, "csas/inspection_path", circles=3).path
        points = from_path(path)
        return Circle.through(points[len(points) // 3 : 2 * len(points) // 3]).radius_m

    assert targets(1) and radius_m() == approx(25, abs=0.1)
    assert not graph.set("csas_saliency", "threshold", 1.0)
    assert "under min_turn_radius" in graph.set("csas_saliency", "circle_radius_m", 5.0)
    assert not graph.set("csas_saliency", "circle_radius_m", 40)
    assert not targets(2) and radius_m() == approx(40, abs=0.1)
