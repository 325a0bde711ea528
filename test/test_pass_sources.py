"""Circular-SAS passes from a processor's topic, from its folder, and from a side-scan."""

import math

import cv2
import numpy as np
from pytest import approx

from sonar_core.aspect import colour_by_aspect
from sonar_core.config import FrameConfig
from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_core.sidescan.builder import FrameBuilder
from sonar_perception.csas.side_scan import SideScanPasses
from sonar_perception.nodes.inbox import Inbox
from sonar_sim.config import SeabedConfig, SonarConfig, VehicleConfig
from sonar_sim.seabed import Seabed
from sonar_sim.survey import Survey

CENTRE = Pose(40, -7)
ASPECTS_DEG = np.arange(0, 360, 45.0)


def test_a_side_scan_gives_a_pass_a_circle_coloured_by_where_each_cell_was_seen_from():
    clear = SeabedConfig(rock=0, rubble=0, boulders_ha=0, scours_ha=0, targets_ha=0, ripples=0)
    flown = VehicleConfig(
        current_x_m_s=0, current_y_m_s=0, scale_error=0, heading_drift_deg_h=0, altitude_m=4
    )
    turned = np.linspace(0, 2.3 * math.tau, 220)
    path = np.r_[[(-10, 0)], 15 * np.c_[np.sin(turned), 1 - np.cos(turned)]]
    readings = Survey(Seabed(clear), SonarConfig(25, 0.15), flown, start=Pose(-10, 0)).fly(path)
    source = SideScanPasses()
    passes = list(filter(None, map(source.add, FrameBuilder(FrameConfig()).frames(readings))))
    assert len(passes) == 2
    for each in passes:
        assert each.grid.centre[:2] == approx((0, 15), abs=0.7)
    grid, colour = passes[1].grid, cv2.blur(passes[1].layers["colour"], (5, 5))
    hue_deg = cv2.cvtColor(colour.astype("f4") / 255, cv2.COLOR_RGB2HLS)[..., 0]
    assert passes[1].valid.mean() > 0.995
    for bearing in np.radians([0, 90, 180, 270]):
        column, row = grid.to_cells(Pose(0, 15, bearing).apply((6, 0))).round().astype(int)
        assert math.cos(math.radians(hue_deg[row, column]) + bearing) > 0.7


def test_a_file_is_taken_once_and_only_when_it_has_stopped_growing(tmp_path):
    (tmp_path / "of an earlier dive.npz").write_bytes(b"old")
    inbox, path = Inbox(tmp_path, ".npz"), tmp_path / "a.NPZ"
    for size in (1, 2):
        path.write_bytes(bytes(size))
        assert inbox.new_files() == []
    assert (inbox.new_files(), inbox.new_files()) == ([path], [])


def test_sub_apertures_on_a_topic_and_in_a_folder_give_the_same_pass(graph, tmp_path):
    from sonar_auv.msg import CsasPass, Subaperture
    from sonar_core.ros import frames
    from sonar_core.ros.geometry import to_header, to_pose
    from sonar_core.ros.images import to_image

    images = np.random.default_rng(0).rayleigh(size=(len(ASPECTS_DEG), 48, 64)).astype("f4")
    expected = colour_by_aspect(images.copy(), ASPECTS_DEG, Grid.centred(CENTRE, 0.1, (48, 64)))
    passes = graph.listen(CsasPass, "csas/passes")
    graph.start("sonar_perception.nodes.csas_passes", subaperture_folder=str(tmp_path))
    topic = graph.talk(Subaperture, "csas/subapertures")
    graph.status("csas_passes")

    header = to_header(5, "odom")
    shared = {"header": header, "pass_id": 1, "count": len(images), "centre": to_pose(CENTRE)}
    topic.publish(Subaperture(**shared, image=to_image(images[0], header)))
    for image, aspect_deg in zip(images, ASPECTS_DEG.tolist(), strict=True):
        image = to_image(image, header)
        topic.publish(Subaperture(**shared, resolution_m=0.1, aspect_deg=aspect_deg, image=image))
    graph.until(lambda: passes)
    (tmp_path / "cut off.npz").write_bytes(b"PK")
    stack = {"subapertures": images, "aspect_deg": ASPECTS_DEG, "resolution_m": 0.1}
    np.savez(tmp_path / "a.npz", **stack, position=CENTRE[:2])
    graph.until(lambda: len(passes) == 2 and graph.status("csas_passes")["dropped"] == "2")

    assert passes[0].scene_id == passes[1].scene_id and passes[0].pass_id != passes[1].pass_id
    for each in (frames.from_message(message.frame) for message in passes):
        assert each.grid.centre == approx(CENTRE)
        assert np.array_equal(each.layers["colour"], expected.layers["colour"])
    for cause in ("resolution_m must be positive", "cut off.npz"):
        assert cause in graph.status("csas_passes")["message"]
