"""A scanned line in a file, so that another process, or a later run, can deliver it."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from sonar_core.detection import Detection, Sighting
from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_core.writers.files import atomic
from sonar_perception.geohazard.coverage import Footprint
from sonar_perception.geohazard.imagery import Cells, StoredFrame
from sonar_perception.geohazard.line import Line

_PLAIN = ("turns_s", "pixels", "notes", "position_sigma_m")


def write_line(path: Path, line: Line) -> None:
    """Its mask is left out."""
    facts = {
        "line": [line.name, line.crs, line.positioned],
        "footprints": [
            (each.grid, len(each.packed), each.area_m2, each.time_s) for each in line.footprints
        ],
        "frames": line.frames,
        **{name: getattr(line, name) for name in _PLAIN},
    }
    footprints = b"".join(each.packed for each in line.footprints)
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez(
            file,
            facts=_as_json(facts),
            detections=_as_json([vars(each) for each in line.detections]),
            footprints=np.frombuffer(footprints, np.uint8),
            track=line.track,
        )


def read_line(path: Path, detections: bool = True) -> Line:
    """What the file does not hold keeps its default, so that those of 0.3.0 open too."""
    with np.load(path, allow_pickle=False) as arrays:
        facts = json.loads(arrays["facts"].tobytes())
        line = Line(*facts["line"], **{name: facts[name] for name in _PLAIN if name in facts})
        line.track = arrays.get("track", line.track)
        packed, start = arrays["footprints"].tobytes(), 0
        if detections:
            found = (
                facts["detections"]
                if "detections" in facts
                else json.loads(arrays["detections"].tobytes())
            )
            line.detections = [_detection(**each) for each in found]
    line.frames = [_frame(*each) for each in facts.get("frames", [])]
    for grid, size, *rest in facts["footprints"]:
        line.footprints.append(Footprint(read_grid(*grid), packed[start : start + size], *rest))
        start += size
    return line


def read_grid(origin: list, resolution_m: float, shape: list) -> Grid:
    return Grid(Pose(*origin), resolution_m, (shape[0], shape[1]))


def _as_json(value: object) -> np.ndarray:
    return np.frombuffer(json.dumps(value, default=lambda array: array.tolist()).encode(), np.uint8)


def _frame(cells: list, north_up: list, *rest: Any) -> StoredFrame:
    own, turned = (Cells(read_grid(*grid), *place) for grid, *place in (cells, north_up))
    return StoredFrame(own, turned, *rest)


def _detection(pose: list, outline: list, sighting: list, **rest: Any) -> Detection:
    return Detection(
        pose=Pose(*pose), outline=np.array(outline), sighting=Sighting(*sighting), **rest
    )
