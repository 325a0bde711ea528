"""One record for each boulder or outcrop, however many lines saw it."""

import math
import zlib
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import combinations, product

import numpy as np
from scipy.spatial import KDTree

from sonar_core import geodesy
from sonar_core.detection import Detection
from sonar_core.pose import Pose
from sonar_core.writers import detections as table
from sonar_perception.geohazard import outlines
from sonar_perception.geohazard.association import associate
from sonar_perception.geohazard.config import CatalogueConfig
from sonar_perception.geohazard.grouping import groups
from sonar_perception.geohazard.line import Line

COLUMNS = [
    "id",
    *table.COLUMNS,
    "sigma_m",
    "time",
    "ping",
    "side",
    "range_m",
    "sightings",
    "review",
]
_BLOCK_M = 60.0
"""Navigation error is taken as steady over a square this wide."""
_NEW_PASS_S = 20.0
_OUTLINE_CELL_M = 0.1


@dataclass(frozen=True, eq=False)
class Seen:
    line: Line
    original: Detection
    detection: Detection
    """In the catalogue's CRS."""

    @property
    def time_s(self) -> float:
        return self.detection.sighting.time_s


@dataclass(frozen=True)
class Record:
    detection: Detection
    best: Seen
    originals: list[Detection]
    """Its sightings, as each line gave them."""
    sigma_m: float
    crs: str | None

    def row(self) -> table.Row:
        time_s, ping, side, range_m = self.detection.sighting
        origin = (
            f"{self.best.line.name} {self.best.original.pose.x:.2f} {self.best.original.pose.y:.2f}"
        )
        when = None if math.isnan(time_s) else datetime.fromtimestamp(time_s, UTC)
        return {
            "id": f"{self.detection.label[0].upper()}-{zlib.crc32(origin.encode()):08X}",
            **table.to_row(self.best.line.name, self.detection, self.crs),
            "sigma_m": table.rounded(self.sigma_m, 2),
            "time": when and when.isoformat(timespec="milliseconds"),
            "ping": ping if ping >= 0 else None,
            "side": side or None,
            "range_m": table.rounded(range_m, 2),
            "sightings": len(self.originals),
            "review": None,
        }


def common_crs(lines: Sequence[Line]) -> str | None:
    return next((line.crs for line in lines if line.crs), None)


def catalogue(lines: Sequence[Line], config: CatalogueConfig) -> list[Record]:
    """Lines with a CRS are put in the first one's. Each other line is a world of its own."""
    crs = common_crs(lines)
    worlds = [[line for line in lines if line.crs], *([line] for line in lines if not line.crs)]
    records = []
    for world in worlds:
        seen = [
            Seen(line, each, each.moved(geodesy.relative_pose(line.crs, crs, each.pose)))
            for line in world
            for each in line.detections
        ]
        boulders = [each for each in seen if each.detection.label == "boulder"]
        links = [*_same_boulders(boulders, config.position_sigma_m), *_same_outcrops(seen)]
        records += [_record(group, crs, config) for group in groups(seen, links)]
    return records


def _same_boulders(boulders: list[Seen], sigma_m: float) -> Iterator[tuple[Seen, Seen]]:
    blocks: dict[tuple[int, int], list[Seen]] = {}
    for each in boulders:
        blocks.setdefault(_block(each), []).append(each)
    for (column, row), own in blocks.items():
        middle, reach_m = (
            (np.array([column, row]) + 0.5) * _BLOCK_M,
            _BLOCK_M / 2 + 5 * sigma_m + 10,
        )
        near = [
            each
            for key in product(range(column - 1, column + 2), range(row - 1, row + 2))
            for each in blocks.get(key, ())
            if np.abs(each.detection.pose[:2] - middle).max() < reach_m
        ]
        for a, b in combinations(_passes(near), 2):
            places = (
                np.array([(*each.detection.pose[:2], each.detection.length_m) for each in one])
                for one in (a, b)
            )
            yield from (
                (a[i], b[j])
                for i, j in associate(next(places), next(places), sigma_m)
                if _block(a[i]) == _block(own[0])
            )


def _block(seen: Seen) -> tuple[int, int]:
    return int(seen.detection.pose.x // _BLOCK_M), int(seen.detection.pose.y // _BLOCK_M)


def _passes(near: list[Seen]) -> list[list[Seen]]:
    passes: list[list[Seen]] = []
    for each in sorted(near, key=lambda seen: (seen.line.name, np.nan_to_num(seen.time_s))):
        if not passes or _is_another_pass(passes[-1][-1], each):
            passes.append([])
        passes[-1].append(each)
    return passes


def _is_another_pass(a: Seen, b: Seen) -> bool:
    """In another line, or in one recording that has turned or come back over the same seabed."""
    turned = bisect(a.line.turns_s, a.time_s) != bisect(a.line.turns_s, b.time_s)
    return a.line is not b.line or turned or abs(a.time_s - b.time_s) > _NEW_PASS_S


def _same_outcrops(seen: list[Seen]) -> Iterator[tuple[Seen, Seen]]:
    rocks = [each for each in seen if each.detection.label == "rock"]
    tree = KDTree(np.reshape([each.detection.pose[:2] for each in rocks], (-1, 2)))
    for a in rocks:
        for index in tree.query_ball_point(a.detection.pose[:2], 1.5 * a.detection.length_m):
            b = rocks[index]
            if (
                _is_another_pass(a, b)
                and outlines.overlap(a.detection, b.detection, _OUTLINE_CELL_M) > 0.2
            ):
                yield a, b


def _record(group: list[Seen], crs: str | None, config: CatalogueConfig) -> Record:
    best, parts = (
        max(group, key=lambda each: each.detection.score),
        [each.detection for each in group],
    )
    places = np.array([each.pose[:2] for each in parts])
    if best.detection.label == "rock":
        detection = replace(
            outlines.joined(parts, _OUTLINE_CELL_M), sighting=best.detection.sighting
        )
        scatter_m = 0.0
    else:
        heights = [each.height_m for each in parts if not math.isnan(each.height_m)]
        detection = replace(
            best.detection.moved(Pose(*(places.mean(axis=0) - best.detection.pose[:2]).tolist())),
            length_m=float(np.median([each.length_m for each in parts])),
            width_m=float(np.median([each.width_m for each in parts])),
            height_m=float(np.median(heights)) if heights else math.nan,
        )
        scatter_m = float(places.std(axis=0).max())
    sigma_m = max(config.position_sigma_m, scatter_m) / math.sqrt(len(group))
    return Record(
        detection,
        best,
        [each.original for each in group],
        sigma_m if best.line.positioned else math.nan,
        best.line.crs and crs,
    )
