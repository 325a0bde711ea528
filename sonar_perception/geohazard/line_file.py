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
from sonar_perception.geohazard.line import Line


def write_line(path: Path, line: Line) -> None:
    """Its mask is left out."""
    number = {each: index for index, each in enumerate(line.detections)}
    pictures = {str(number[each]): picture for each, picture in line.pictures.items()}
    pictures |= {"preview": line.preview} if line.preview else {}
    facts = {
        "line": [line.name, line.crs, line.positioned],
        "detections": [vars(each) for each in line.detections],
        "footprints": [(each.grid, len(each.packed), each.area_m2) for each in line.footprints],
        "track": line.track,
        "turns_s": line.turns_s,
        "pictures": {name: grid for name, (_, grid) in pictures.items()},
    }
    arrays: dict[str, Any] = {name: image for name, (image, _) in pictures.items()}
    text = json.dumps(facts, default=lambda array: array.tolist()).encode()
    arrays["facts"] = np.frombuffer(text, np.uint8)
    arrays["footprints"] = np.frombuffer(
        b"".join(each.packed for each in line.footprints), np.uint8
    )
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)


def read_line(path: Path, preview: bool = True) -> Line:
    with np.load(path, allow_pickle=False) as arrays:
        facts = json.loads(arrays["facts"].tobytes())
        line = Line(*facts["line"])
        line.track, line.turns_s = facts["track"], facts["turns_s"]
        line.detections = [_detection(**each) for each in facts["detections"]]
        packed, start = arrays["footprints"].tobytes(), 0
        for grid, size, area_m2 in facts["footprints"]:
            line.footprints.append(Footprint(_grid(*grid), packed[start : start + size], area_m2))
            start += size
        for name, grid in facts["pictures"].items():
            if name != "preview":
                line.pictures[line.detections[int(name)]] = arrays[name], _grid(*grid)
            elif preview:
                line.preview = arrays[name], _grid(*grid)
    return line


def _detection(pose: list, outline: list, sighting: list, **rest: Any) -> Detection:
    return Detection(
        pose=Pose(*pose), outline=np.array(outline), sighting=Sighting(*sighting), **rest
    )


def _grid(origin: list, resolution_m: float, shape: list) -> Grid:
    return Grid(Pose(*origin), resolution_m, (shape[0], shape[1]))
