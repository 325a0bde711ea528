"""The service that turns a detection into circles round it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sonar_auv.srv import InspectionPath
from sonar_core.errors import InputError
from sonar_core.pose import Pose
from sonar_core.ros.geometry import from_pose, to_path
from sonar_core.ros.node import SonarNode
from sonar_core.settings import Settings, setting
from sonar_perception.csas.inspection import Inspection

_MAX_CIRCLES = 100
_MAX_DISTANCE_M = 20_000


@dataclass(frozen=True)
class InspectionConfig(Settings):
    circle_radius_m: float = setting(25.0, "Of inspection circles.", low=0.5, high=500)
    min_turn_radius: float = setting(
        10.0, "Tightest turn on the way to them, in metres.", low=0.5, high=500
    )
    pass_wait_s: float = setting(120.0, "How long `inspect` waits for the last pass.", low=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.circle_radius_m < self.min_turn_radius:
            raise InputError("circle_radius_m is under min_turn_radius")


def plan(start: Pose, contact: Pose, circles: int, config: InspectionConfig) -> Inspection:
    if not 0 < circles <= _MAX_CIRCLES:
        raise InputError(f"circles must be from 1 to {_MAX_CIRCLES}")
    if start.distance(contact) > _MAX_DISTANCE_M:
        raise InputError(f"the detection is over {_MAX_DISTANCE_M} m away: is it in another frame?")
    return Inspection(start, contact, config.circle_radius_m, circles, config.min_turn_radius)


class InspectionService:
    def __init__(self, node: SonarNode) -> None:
        self._node = node
        node.settings(InspectionConfig)  # So that a wrong one is refused now.
        node.offer(InspectionPath, "csas/inspection_path", self._plan)

    def _plan(self, request: Any, response: Any) -> str:
        start, contact = (
            from_pose(each.position, each.orientation)
            for each in (request.start.pose, request.detection.pose)
        )
        config = self._node.settings(InspectionConfig)
        points = plan(start, contact, request.circles, config).points
        z = np.full(len(points), request.start.pose.position.z)
        response.path = to_path(request.start.header, points, z)
        return f"{request.circles} circles of radius {config.circle_radius_m:g} m"
