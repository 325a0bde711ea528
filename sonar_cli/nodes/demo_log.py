"""What the demo's nodes said, and the report of it."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Image

from sonar_auv.msg import CsasAlignment, CsasPass, DetectionArray, RouteMatch, SonarFrame
from sonar_core.messages.decode import seconds
from sonar_core.mosaic import Mosaic
from sonar_core.pose import Pose
from sonar_core.report.figures import COLOURS, Line, chart, seabed_map
from sonar_core.report.page import Section, write_report
from sonar_core.ros import detections, frames
from sonar_core.ros.geometry import from_pose
from sonar_core.ros.images import from_image
from sonar_core.ros.node import SonarNode
from sonar_perception.csas import report as csas_report
from sonar_sim.truth import RouteTruth

TOPICS = {
    "frames": SonarFrame,
    "odom": Odometry,
    "ground_truth": PoseStamped,
    "teach_repeat/match": RouteMatch,
    "geohazards/detections": DetectionArray,
    "csas/passes": CsasPass,
    "csas/alignments": CsasAlignment,
    "csas/detections": DetectionArray,
    "csas/saliency": Image,
}


class DemoLog:
    def __init__(self, node: SonarNode) -> None:
        self.heard: dict[str, list[Any]] = {topic: [] for topic in TOPICS}
        self.turn_s = float("inf")
        """When the vehicle was told to go home."""
        for topic, kind in TOPICS.items():
            node.input(kind, topic, self.heard[topic].append, 1000, queued=False)

    def write(self, path: Path) -> dict[str, object]:
        """Gives the headline facts."""
        homing = self._homing()
        write_report(path, "sonar_auv demo (simulated)", [homing, self._target()])
        return homing.facts

    def _homing(self) -> Section:
        true, reckoned = self._track("ground_truth"), self._track("odom")
        _, kept, also = np.intersect1d(true[:, 0], reckoned[:, 0], return_indices=True)
        true, reckoned = true[kept], reckoned[also]
        turn = int(np.searchsorted(true[:, 0], self.turn_s))
        truth, localized = RouteTruth(true, reckoned, turn), self._track("teach_repeat/match")
        travel_m = np.r_[0, np.cumsum(np.hypot(*np.diff(true[turn:, 1:3], axis=0).T))]
        on_route = np.array([truth.at(time_s) for time_s in localized[:, 0]])
        by_odometry = np.transpose(
            [np.interp(localized[:, 0], reckoned[:, 0], reckoned[:, axis]) for axis in (1, 2)]
        )
        at_m = np.interp(localized[:, 0], true[turn:, 0], travel_m)
        errors = [
            Line(name, np.c_[at_m, np.hypot(*(places - on_route).T)], colour)
            for name, places, colour in (
                ("dead-reckoned", by_odometry, COLOURS[1]),
                ("localized", localized[:, 1:3], COLOURS[2]),
            )
        ]
        tracks = [
            Line("true", true[:, 1:3], COLOURS[0]),
            Line("dead-reckoned", reckoned[:, 1:3], COLOURS[1]),
            Line("localized", localized[:, 1:3], COLOURS[2]),
        ]
        found = [
            detections.from_message(each)
            for array in self._outbound("geohazards/detections")
            for each in array.detections
        ]
        mosaic = Mosaic(0.15)
        for message in self._outbound("frames"):
            mosaic.add(frames.from_message(message))
        states = Counter(each.state for each in self.heard["teach_repeat/match"])
        facts: dict[str, object] = {
            "Distance from home": f"{np.hypot(*true[-1, 1:3]):.2f} m",
            "Dead reckoning was out by": f"{np.hypot(*(reckoned[-1] - true[-1])[1:3]):.1f} m",
            "Frames tracking": f"{states['tracking']} of {states.total()}",
            "Boulders": sum(each.label == "boulder" for each in found),
            "Outcrops": sum(each.label == "rock" for each in found),
        }
        figures = [
            seabed_map(
                "The outbound mosaic, with detections in yellow.", *mosaic.preview(), tracks, found
            ),
            chart("Error on the way home (m) against distance (m)", errors),
        ]
        mosaic.close()
        return Section("Out, round the target and home", "", facts, figures)

    def _target(self) -> Section:
        confidence = {each.pass_id: each.confidence for each in self.heard["csas/alignments"]}
        passes = {
            each.pass_id: frames.from_message(each.frame) for each in self.heard["csas/passes"]
        }
        figures = [
            csas_report.pass_figure(f"Pass {n}", frame, confidence.get(n))
            for n, frame in passes.items()
        ]
        targets = [
            detections.from_message(each) for each in self.heard["csas/detections"][-1].detections
        ]
        saliency = from_image(self.heard["csas/saliency"][-1])
        return csas_report.section(figures, next(iter(passes.values())), saliency, targets)

    def _outbound(self, topic: str) -> list[Any]:
        return [each for each in self.heard[topic] if seconds(each.header.stamp) < self.turn_s]

    def _track(self, topic: str) -> np.ndarray:
        """(n, 4): time, x, y and yaw."""
        return np.array(
            [(round(seconds(each.header.stamp), 3), *pose_of(each)) for each in self.heard[topic]]
        )


def pose_of(message: Any) -> Pose:
    pose = getattr(message.pose, "pose", message.pose)
    return from_pose(pose.position, pose.orientation)
