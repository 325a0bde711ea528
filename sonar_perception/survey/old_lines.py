"""Lines that 0.3.0 scanned, which have no fingerprint, and knowing their recordings again."""

import json
import math
import shutil
import zipfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from sonar_core.amplitude import from_grey
from sonar_core.frame import Frame
from sonar_core.pose import Pose
from sonar_core.writers.folder import OutputFolder
from sonar_perception.geohazard.imagery import StoredFrame
from sonar_perception.geohazard.line import Line
from sonar_perception.geohazard.line_file import read_grid, read_line, write_line
from sonar_perception.survey.anchors import Matrix, SightingAnchor, place_of, same_objects, sonar_at
from sonar_perception.survey.mosaic import grid_of
from sonar_perception.survey.store import IMAGERY, LINE, MASK, Entry, Store

OLD_STATE = ".finished"
_UNKNOWN = "unknown-"
"""Starts the `recording` of a line that has no fingerprint."""
_OLD_MAPS = ("detections.geojson", "coverage.tif", "density.tif")
_MIN_RECURRING = 0.25
"""Of a line's objects, in a scan of the same recording. By chance, a tenth recur at most."""
_MOVED_M = 1.0
"""A smaller move is only the scatter of the objects' places."""
_TILE_CELLS = 1024


def old_lines(folder: OutputFolder, store: Store) -> Iterator[tuple[Line, Entry]]:
    """From the receipts of 0.3.0. The files that it wrote become the survey's own."""
    results = sorted((folder.path / OLD_STATE).glob("*.result"), key=lambda p: p.stat().st_mtime)
    for result in results:
        try:
            line = read_line(result)
            outputs = json.loads(result.with_suffix(".json").read_bytes())[1]
        except (OSError, ValueError, KeyError, zipfile.BadZipFile):  # Of csas, or unfinished.
            continue
        sizes = {folder.path / Path(name).name: stamp[0] for name, stamp in outputs.items()}
        intact = [p for p, size in sizes.items() if p.is_file() and p.stat().st_size == size]
        entry = unknown_entry(line, result.stem, store)
        with store.file(entry, IMAGERY).open("wb") as file:
            line.frames = [StoredFrame.write(each, file) for each in _old_frames(result, intact)]
        for path in intact:
            folder.adopt(path.name)
            if path.suffix == ".png":
                shutil.copyfile(path, store.file(entry, MASK))
                line.pixels = None if line.positioned else _old_pixels(line, path)
        write_line(store.file(entry, LINE), line)
        yield line, entry
    report = folder.path / "report.html"
    if results and report.is_file() and b"<title>Geohazards</title>" in report.read_bytes():
        for name in (report.name, *_OLD_MAPS):
            if (folder.path / name).is_file():
                folder.adopt(name)


def _old_pixels(line: Line, mask: Path) -> Matrix | None:
    """A waterfall's, from its size and the ground that its frames covered."""
    if not line.footprints:
        return None
    pings, columns = cv2.imdecode(np.fromfile(mask, np.uint8), cv2.IMREAD_GRAYSCALE).shape
    corners = np.concatenate([each.grid.corners() for each in line.footprints])
    along_m, across_m = (np.ptp(corners, axis=0) / (pings, columns)).tolist()
    return [[0, along_m, 0], [-across_m, 0, float(corners[:, 1].max()) - across_m / 2], [0, 0, 1]]


def _old_frames(result: Path, outputs: list[Path]) -> Iterator[Frame]:
    """Its mosaic, or else the smaller picture that was kept for the report."""
    if mosaics := [each for each in outputs if each.suffix == ".tif"]:
        import rasterio
        from rasterio.windows import Window

        with rasterio.open(mosaics[0]) as tif:
            whole = grid_of(tif)
            for top, left in product(*(range(0, side, _TILE_CELLS) for side in tif.shape)):
                corners = whole.to_world(
                    [(left - 1, top - 1), (left + _TILE_CELLS, top + _TILE_CELLS)]
                )
                grid, window = whole.window(corners)
                if (grey := tif.read(1, window=Window.from_slices(*window))).any():
                    yield Frame(grid, from_grey(grey), grey > 0, grey > 0)
        return
    with np.load(result, allow_pickle=False) as arrays:
        if "preview" in arrays:
            grid = read_grid(*json.loads(arrays["facts"].tobytes())["pictures"]["preview"])
            grey = arrays["preview"]
            yield Frame(grid, from_grey(grey), grey > 0, grey > 0)


def unknown_entry(line: Line, key: str, store: Store) -> Entry:
    line.recording = _UNKNOWN + key
    entry = Entry(line.name, Path(line.name).stem, line.recording, line.recording)
    store.add([entry])
    line.name = entry.name
    store.file(entry, LINE).parent.mkdir(parents=True, exist_ok=True)
    return entry


def recognise(scanned: Entry, store: Store) -> None:
    """Notes the lines without a fingerprint that were made from this one's recording.

    A name proves nothing, so their objects must be found again.
    """
    unknown = [each for each in store.entries if each.recording.startswith(_UNKNOWN)]
    for entry in (each for each in unknown if Path(each.name).name == Path(scanned.name).name):
        old, new = store.line(entry), store.line(scanned)
        east_m, north_m = _moved_m(old, new)
        earlier = (SightingAnchor.of(old, each).place_in(new) for each in old.detections)
        places = [(x + east_m, y + north_m, length_m) for x, y, length_m in earlier]
        recurring = len(same_objects(places, [place_of(each) for each in new.detections]))
        fewer = min(len(old.detections), len(new.detections))
        if not old.detections or recurring >= max(1, _MIN_RECURRING * fewer):
            scanned.replaces[entry.recording] = [east_m, north_m]


def _moved_m(old: Line, new: Line) -> list[float]:
    """How far a better reading of the navigation has moved the same pings."""
    moves = []
    for each in old.detections:
        time_s, ping, side, range_m = each.sighting
        if side and range_m > 0 and (sonar := sonar_at(new, ping, time_s)):
            now = sonar @ Pose(0, range_m if side == "port" else -range_m)
            moves.append(np.subtract(now, each.pose)[:2])
    move = np.median(moves, axis=0).tolist() if moves else [0.0, 0.0]
    return move if math.hypot(*move) > _MOVED_M else [0.0, 0.0]
