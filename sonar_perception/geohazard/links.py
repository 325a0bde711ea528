"""Which sightings, in different passes, are of one object."""

import math
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import shapely
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from sonar_core.detection import Detection
from sonar_perception.geohazard import outlines
from sonar_perception.geohazard.association import SEARCH_SIGMAS, associate, coinciding
from sonar_perception.geohazard.line import Line

OUTLINE_CELL_M = 0.1
_BLOCK_M = 60.0
"""Navigation error is taken as steady over a square this wide."""
_BEYOND_M = 10.0
"""Boulders this far outside a square still vote on its shift."""
_REACH_LENGTHS = 1.5
"""Two outlines can overlap only if their centres are within this many lengths of the longer."""
_NEW_PASS_S, _SIDE_BY_SIDE_S = 20.0, 4.0
_MIN_OVERLAP = 0.2
_SURE_SIZE_RATIO = 2.0
_EDGE_M = 0.5
"""How far two passes may differ on where an outcrop ends."""


@dataclass(eq=False)
class Seen:
    """One sighting."""

    line: Line
    original: Detection
    detection: Detection
    """In the site's coordinates."""
    sigma_m: float
    """Of its line's navigation."""

    @property
    def time_s(self) -> float:
        return self.detection.sighting.time_s

    @property
    def is_boulder(self) -> bool:
        return self.detection.label == "boulder"


class Link(NamedTuple):
    a: Seen
    b: Seen
    sure: bool
    """More than nearness speaks for it: the pattern of the neighbours, or a like outline."""


def same_boulders(seen: Sequence[Seen]) -> Iterator[Link]:
    blocks: dict[tuple[int, int], list[Seen]] = {}
    for each in seen:
        if each.is_boulder:
            blocks.setdefault(_block(each), []).append(each)
    beyond_m = SEARCH_SIGMAS * max((each.sigma_m for each in seen), default=0) + _BEYOND_M
    steps = range(-math.ceil(beyond_m / _BLOCK_M), math.ceil(beyond_m / _BLOCK_M) + 1)
    for column, row in blocks:
        x, y = (column + 0.5) * _BLOCK_M, (row + 0.5) * _BLOCK_M
        near = [
            each
            for east, north in product(steps, steps)
            for each in blocks.get((column + east, row + north), ())
            if max(abs(each.detection.pose.x - x), abs(each.detection.pose.y - y))
            < _BLOCK_M / 2 + beyond_m
        ]
        for a, b in combinations(_passes(near), 2):
            sigma_m = math.sqrt((a[0].sigma_m ** 2 + b[0].sigma_m ** 2) / 2)
            is_one_line = a[0].line is b[0].line
            for i, j, fits_pattern in associate(_places(a), _places(b), sigma_m, is_one_line):
                if _block(a[i]) == (column, row):
                    yield Link(a[i], b[j], fits_pattern)


def seen_again(seen: Sequence[Seen], links: Sequence[Link]) -> Iterator[Link]:
    """Boulders of one line that lie on each other, and that `links` has left apart.

    A turn shows some seabed twice within one pass. Two that were ever seen side by side stay two.
    """
    boulders = [each for each in seen if each.is_boulder]
    sets, places = DisjointSet(boulders), _places(boulders)
    for a, b, _ in links:
        sets.merge(a, b)
    for i, j in coinciding(places):
        a, b = boulders[i], boulders[j]
        if a.line is b.line and not sets.connected(a, b):
            pairs = product(sets.subset(a), sets.subset(b))
            if not any(_are_side_by_side(*pair) for pair in pairs):
                sets.merge(a, b)
                yield Link(a, b, sure=False)


def same_outlines(seen: Sequence[Seen]) -> Iterator[Link]:
    """Of rock and of targets, which are large enough to overlap themselves."""
    large = [each for each in seen if not each.is_boulder]
    tree = KDTree(_places(large)[:, :2])
    for a in large:
        reach_m = _REACH_LENGTHS * a.detection.length_m
        for index in tree.query_ball_point(a.detection.pose[:2], reach_m):
            b = large[index]
            if a.detection.label != b.detection.label or not _is_another_pass(a, b):
                continue
            if outlines.overlap(a.detection, b.detection, OUTLINE_CELL_M) > _MIN_OVERLAP:
                shorter_m, longer_m = sorted((a.detection.length_m, b.detection.length_m))
                yield Link(a, b, longer_m < _SURE_SIZE_RATIO * shorter_m)


def parts_of_outcrops(seen: Sequence[Seen]) -> Iterator[Link]:
    """A pass that sees only the edge of an outcrop takes its blocks for boulders. Those are `b`."""
    rocks = [each for each in seen if each.detection.label == "rock"]
    boulders = [each for each in seen if each.is_boulder]
    tree = shapely.STRtree([outlines.traced(each.detection.outline) for each in rocks])
    centres = shapely.points(_places(boulders)[:, :2])
    for boulder, rock in tree.query(centres, "dwithin", _EDGE_M).T:
        if _is_another_pass(boulders[boulder], rocks[rock]):
            yield Link(rocks[rock], boulders[boulder], sure=False)


def _places(seen: Sequence[Seen]) -> np.ndarray:
    return np.reshape([(*e.detection.pose[:2], e.detection.length_m) for e in seen], (-1, 3))


def _block(seen: Seen) -> tuple[int, int]:
    return int(seen.detection.pose.x // _BLOCK_M), int(seen.detection.pose.y // _BLOCK_M)


def _passes(near: list[Seen]) -> list[list[Seen]]:
    def order(seen: Seen) -> tuple[str, float]:
        return seen.line.name, 0.0 if math.isnan(seen.time_s) else seen.time_s

    passes: list[list[Seen]] = []
    for each in sorted(near, key=order):
        if not passes or _is_another_pass(passes[-1][-1], each):
            passes.append([])
        passes[-1].append(each)
    return passes


def _are_side_by_side(a: Seen, b: Seen) -> bool:
    """In one look. Sightings without a time are taken to be."""
    return a.line is b.line and not abs(a.time_s - b.time_s) > _SIDE_BY_SIDE_S


def _is_another_pass(a: Seen, b: Seen) -> bool:
    """In another line, or in one recording that has turned or come back over the same seabed."""
    turned = bisect(a.line.turns_s, a.time_s) != bisect(a.line.turns_s, b.time_s)
    return a.line is not b.line or turned or abs(a.time_s - b.time_s) > _NEW_PASS_S
