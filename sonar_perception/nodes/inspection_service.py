"""The service that turns a detection into circles round it."""

from dataclasses import dataclass
from typing import Any

from sonar_auv.srv import InspectionPath
from sonar_core.errors import InputError
from sonar_core.ros.geometry import from_pose, to_path
from sonar_core.ros.node import SonarNode
from sonar_core.settings import Settings, setting
from sonar_perception.csas.inspection import circles

_MAX_CIRCLES, _MAX_DISTANCE_M = 100, 20_000


@dataclass(frozen=True)
class InspectionConfig(Settings):
    circle_radius_m: float = setting(25.0, "Of inspection circles.", low=0.5, high=500)
    min_turn_radius: float = setting(
        10.0, "Tightest turn on the way to them, in metres.", low=0.5, high=500
    )


class InspectionService:
    def __init__(self, node: SonarNode) -> None:
        self._config = node.settings(InspectionConfig)
        if self._config.circle_radius_m < self._config.min_turn_radius:
            raise InputError("circle_radius_m is under min_turn_radius")
        node.offer(InspectionPath, "csas/inspection_path", self._plan)

    def _plan(self, request: Any, response: Any) -> str:
        start, contact = (
            from_pose(each.position, each.orientation)
            for each in (request.start.pose, request.detection.pose)
        )
        if not 0 < request.circles <= _MAX_CIRCLES:
            raise InputError(f"circles must be from 1 to {_MAX_CIRCLES}")
        if start.distance(contact) > _MAX_DISTANCE_M:
            raise InputError(
                f"the detection is over {_MAX_DISTANCE_M} m away: is it in another frame?"
            )
        points = circles(
            start,
            contact,
            self._config.circle_radius_m,
            request.circles,
            self._config.min_turn_radius,
        )
        response.path = to_path(request.start.header, points)
        return f"{request.circles} circles of radius {self._config.circle_radius_m:g} m"
