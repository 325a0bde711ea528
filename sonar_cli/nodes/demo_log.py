"""What the demo's nodes said."""

from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Image

from sonar_auv.msg import (
    CsasAlignment,
    CsasPass,
    DetectionArray,
    RouteMatch,
    SonarFrame,
)
from sonar_core.messages.decode import seconds
from sonar_core.pose import Pose
from sonar_core.ros.geometry import from_pose
from sonar_core.ros.node import LATCHED, SonarNode

TOPICS = {
    "frames": SonarFrame,
    "odom": Odometry,
    "ground_truth": PoseStamped,
    "teach_repeat/match": RouteMatch,
    "csas/passes": CsasPass,
    "csas/alignments": CsasAlignment,
    "csas/saliency": Image,
}


class DemoLog:
    def __init__(self, node: SonarNode) -> None:
        self.heard: dict[str, list[Any]] = {topic: [] for topic in TOPICS}
        self.began_s: dict[str, float] = {}
        """When each phase of the inspection began, and the return."""
        self.contacts: list[Any] = []
        self.objects: list[Any] = []
        """The true ones, which only the summary may use."""
        self.chosen: Any = None
        self.inspection: Any = None
        """The action's result."""
        for topic, kind in TOPICS.items():
            node.input(kind, topic, self.heard[topic].append, 1000, queued=False)
        node.input(DetectionArray, "ground_truth/objects", self._on_objects, LATCHED, queued=False)

    def track(self, topic: str) -> np.ndarray:
        """(n, 4): time, x, y and yaw."""
        rows = [(round(seconds(e.header.stamp), 3), *pose_of(e)) for e in self.heard[topic]]
        return np.reshape(rows, (-1, 4))

    def _on_objects(self, message: DetectionArray) -> None:
        self.objects = message.detections


def pose_of(message: Any) -> Pose:
    pose = getattr(message.pose, "pose", message.pose)
    return from_pose(pose.position, pose.orientation)
