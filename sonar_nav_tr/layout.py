"""A route's nodes, and the places, times and distances that follow from them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from sonar_core.frame import Track
from sonar_core.grid import Grid
from sonar_nav_tr.trail import Trail
from sonar_nav_tr.view import BLANK_SHAPE


class Node(NamedTuple):
    grid: Grid
    track: Track
    offset: int
    size: int

    @property
    def is_blank(self) -> bool:
        """It was flown without seeing the seabed."""
        return self.grid.shape == BLANK_SHAPE


class Layout:
    """Each is worked out when it is first needed."""

    def __init__(self, nodes: list[Node]) -> None:
        self.nodes = nodes

    @cached_property
    def track(self) -> Track:
        return Track(*map(np.concatenate, zip(*(node.track for node in self.nodes), strict=True)))

    @cached_property
    def trail(self) -> Trail:
        return Trail.from_track(self.track)

    @cached_property
    def trail_m(self) -> np.ndarray:
        return np.r_[0, np.cumsum(np.abs(np.diff(self.trail.place)))]

    @cached_property
    def centres(self) -> np.ndarray:
        """The entry of the whole track at each node's centre."""
        starts = np.cumsum([0] + [len(node.track.x) for node in self.nodes[:-1]])
        return starts + [node.track.centre for node in self.nodes]

    @cached_property
    def poses(self) -> np.ndarray:
        return np.array([node.track.pose(node.track.centre) for node in self.nodes]).reshape(-1, 3)

    @cached_property
    def places(self) -> np.ndarray:
        return self.trail.place[self.centres]

    @cached_property
    def elapsed_s(self) -> np.ndarray:
        return self.trail.elapsed_s[self.centres]

    @cached_property
    def along_m(self) -> np.ndarray:
        return np.r_[0, np.cumsum(np.abs(np.diff(self.places)))]

    @cached_property
    def corners(self) -> np.ndarray:
        return np.array([node.grid.corners() for node in self.nodes])
