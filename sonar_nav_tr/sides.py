"""Whether the sides of the sonar that work can ever see the same seabed on both legs."""

import math
from collections import deque

import numpy as np

from sonar_core.ping import Side
from sonar_nav_tr.localizer import Estimate, State
from sonar_nav_tr.route import Route
from sonar_nav_tr.view import View

_FRAMES = 3
_LEAST_SHARE = 0.1
"""A side that has less than this share of a view's cells is dead."""


class Sides:
    """Of the latest frames."""

    def __init__(self) -> None:
        self._heard: deque[set[Side]] = deque(maxlen=_FRAMES)

    def add(self, view: View) -> None:
        self._heard.append(sides_of(view))

    @property
    def only(self) -> Side | None:
        """The one side that works, if the other is dead."""
        heard = set().union(*self._heard)
        return heard.pop() if len(heard) == 1 and len(self._heard) == _FRAMES else None

    def while_teaching(self) -> list[str]:
        if (side := self.only) is None:
            return []
        return [f"only {side.name.lower()} is heard: on the way home it will see other seabed"]

    def while_localizing(self, route: Route, estimate: Estimate, is_back: bool | None) -> list[str]:
        """`is_back` is whether the order runs against the route. It is None without an order."""
        if estimate.state in (State.COASTING, State.LOST):
            return self._on_route(route, estimate.node, estimate.pose.yaw)
        if estimate.state == State.SEARCHING and is_back is not None:
            node = len(route) // 2
            turn = math.pi if is_back else 0.0
            return self._on_route(route, node, route.poses[node, 2] + turn)
        return []

    def _on_route(self, route: Route, node: int, yaw: float) -> list[str]:
        """For a vehicle with this heading, beside this node."""
        if (side := self.only) is None:
            return []
        looks_to = side if math.cos(yaw - route.poses[node, 2]) > 0 else Side(-side)
        if sides_of(route.view(node)) != {Side(-looks_to)}:
            return []
        return [
            f"only {side.name.lower()} is heard, and the route has no seabed on that side:"
            " there can be no fix"
        ]


def sides_of(view: View) -> set[Side]:
    rows, columns = np.nonzero(view.grey)
    to_port = view.track_rows()[columns] - rows
    return {side for side in Side if (side * to_port > 0).sum() > _LEAST_SHARE * len(to_port)}
