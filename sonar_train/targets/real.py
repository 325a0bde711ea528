"""The real sets whose terms let the shipped target model learn from them, and their splits."""

import csv
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sonar_core.config import FrameConfig
from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_core.readers import open_source
from sonar_train.boxes import boxes_round
from sonar_train.folder import Item, read_folder, read_mask
from sonar_train.targets.picture import Picture, bare, with_boxes, with_mask

CREDIT = (
    "simulated; the train split of SCTD 1.0 (Zhang, Tang, Zhong, Ning, Liu and Wu, IEEE TGRS 60,"
    " 2022), which has no licence text: its authors offer it for use with a citation, and gathered"
    " its pictures from many sources, a few with their owners' notices; Jaszcz et al.'s SDVDs"
    " (ODbL 1.0); as bare seabed, SASSED (NSWC Panama City Division, public release) and CIDCO's"
    " aircraft channel 0 (MIT)"
)
WRECK_PIXEL_M = 0.15
_FOLDS, _HELD_OUT_FOLDS = 7, (0, 1)
"""Those scenes of the `train` split are for choosing settings, and for calibrating the score."""
_ONE_PASS_S, _TESTED_PASS, _TESTED_SITE = 3, 4, "7_"
_AIRCRAFT_BARE_ROWS = slice(0, 1150), slice(1420, None)
_EFFIGY_GAP = 16


def wreck_boxes(data: Path, split: str) -> dict[Path, np.ndarray]:
    """`split` is the published `test` or `train`, or one part of `train`: `learn` or `held out`."""
    boxes: dict[Path, list[list[float]]] = {}
    with (data / "wrecks/boxes.csv").open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            is_held_out = zlib.crc32(row["scene"].encode()) % _FOLDS in _HELD_OUT_FOLDS
            part = "held out" if is_held_out else "learn"
            if split == row["split"] or (row["split"], split) == ("train", part):
                box = [float(row[side]) for side in ("left", "top", "right", "bottom")]
                boxes.setdefault(data / "wrecks/images" / row["image"], []).append(box)
    return {path: np.array(own) for path, own in boxes.items()}


def river_split(data: Path) -> tuple[list[Item], list[Item]]:
    """Tiles to learn from, and tiles to test on: every fourth pass, and one target-free site."""
    seconds = {item: _second_of(item.path.stem) for item in read_folder(data / "river_target")}
    stamped = np.unique([each for each in seconds.values() if each])
    pass_starts = stamped[np.diff(stamped, prepend=0) > _ONE_PASS_S]

    def is_tested(item: Item) -> bool:
        if not seconds[item]:
            return item.path.stem.startswith(_TESTED_SITE)
        return np.searchsorted(pass_starts, seconds[item], "right") % _TESTED_PASS == 0

    return [e for e in seconds if not is_tested(e)], [e for e in seconds if is_tested(e)]


def wreck(path: Path, boxes: np.ndarray) -> list[Picture]:
    """As `geohazards` sees it, and as `csas` does if that takes its palette for aspect."""
    from_above = open_source(path, FrameConfig(resolution=WRECK_PIXEL_M)).whole()
    frames = [_as_a_line(path), from_above] if from_above.layers else [_as_a_line(path)]
    return [with_boxes(bare(each), boxes) for each in frames]


def river_tile(item: Item) -> Picture:
    picture = bare(_as_a_line(item.path))
    if item.mask is None:
        return picture
    mask = read_mask(item.mask, picture.planes.shape[:2])
    return with_mask(picture, mask, boxes_round(mask, _EFFIGY_GAP))


def seabed_paths(data: Path) -> Iterator[tuple[Path, slice]]:
    """Each file of bare seabed, and its rows that have no object."""
    for path in [*sorted((data / "sas_seabed").glob("*.png")), data / "scenes/sassed_13.png"]:
        yield path, slice(None)
    for rows in _AIRCRAFT_BARE_ROWS:
        yield data / "scenes/aircraft_channel0.jpg", rows


def seabed(path: Path, rows: slice) -> Picture:
    picture = bare(_as_a_line(path))
    return picture._replace(planes=picture.planes[rows])


def _as_a_line(path: Path) -> Frame:
    """Its stretches put together again, with a row for each ping."""
    parts = []
    for frame in open_source(path, FrameConfig(resolution=WRECK_PIXEL_M)).stretches():
        assert frame.track
        first = round(frame.grid.to_cells((frame.track.x[0], 0))[0])
        seen = np.where(frame.valid, frame.amplitude, np.float32(np.nan))
        parts.append(seen[:, first : first + len(frame.track.x)])
    amplitude = np.ascontiguousarray(np.hstack(parts).T)
    valid = ~np.isnan(amplitude)
    grid = Grid.centred(Pose(), WRECK_PIXEL_M, valid.shape)
    return Frame(grid, np.nan_to_num(amplitude), valid, valid)


def _second_of(name: str) -> int:
    """Of the day, from a name with a timestamp in it. 0 for any other."""
    stamp = re.search(r"\d{8}(\d\d)(\d\d)(\d\d)", name)
    return int(np.dot([int(each) for each in stamp.groups()], (3600, 60, 1))) if stamp else 0
