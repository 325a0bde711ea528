"""The passes of one scene, aligned, fused and kept as a line of a survey."""

import json
import logging
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np

from sonar_core import geodesy
from sonar_core.errors import reading
from sonar_core.frame import Frame
from sonar_core.ping import Odometry
from sonar_core.readers.recording import Recording
from sonar_core.readers.source import Source
from sonar_core.tiling import tiles
from sonar_core.writers.files import write_png
from sonar_core.writers.geotiff import write_geotiff
from sonar_perception.csas import report
from sonar_perception.csas.alignment import Aligner, Alignment
from sonar_perception.csas.saliency import Saliency
from sonar_perception.csas.scene import Scene
from sonar_perception.geohazard.coverage import Footprint
from sonar_perception.geohazard.imagery import StoredFrame
from sonar_perception.geohazard.line import TRACK, Line
from sonar_perception.geohazard.line_file import write_line
from sonar_perception.survey.store import IMAGERY, LINE, MASK
from sonar_perception.targets.picture import Result

OUTPUTS, FIGURES = "outputs", "figures.json"
"""In a scan's folder: the files that are delivered as they are, and the pictures for reports."""
_NAVIGATION_ERROR_M = 50.0
_TILE_CELLS, _OVERLAP_CELLS = 2048, 4


def fuse(
    folder: Path,
    sources: Sequence[Source],
    saliency: Saliency,
    aligner: Aligner,
    cores: int = 1,
    progress: Callable[[float], None] = lambda share: None,
) -> list[Source]:
    """Gives the passes that were left out."""

    def look(source: Source) -> tuple[Frame, Alignment | None]:
        with reading(source.path):
            frame = source.whole()
        if source is first:
            return frame, None
        reference = looks[0].result()[0]
        alignment = aligner.align(reference, frame)
        if _are_apart(first, reference, source, frame):
            alignment = alignment._replace(confidence=0.0)
        return frame, alignment

    first, refused = sources[0], []
    (folder / OUTPUTS).mkdir(parents=True)
    with ThreadPoolExecutor(min(cores, len(sources))) as pool:
        looks = [pool.submit(look, first)]
        later = pool.map(look, sources[1:])
        scene = Scene(saliency, looks[0].result()[0])
        figures = [report.pass_figure(first.path.name, scene.reference, None)]
        for number, (frame, alignment) in enumerate(later, 1):
            assert alignment
            progress(number / len(sources))
            scene.add(frame, alignment)
            path = sources[number].path
            if not alignment.accepted:
                refused.append(sources[number])
                logging.getLogger(__name__).warning(
                    "%s: does not align with the first pass; left out of the fusion", path
                )
            np.save(folder / OUTPUTS / f"flow_{number}.npy", alignment.flow)
            figures.append(report.pass_figure(path.name, frame, alignment.confidence))

    result = scene.result()
    figures.append(report.saliency_figure(result.saliency))
    (folder / FIGURES).write_text(json.dumps([asdict(each) for each in figures]))
    _keep(folder, first, scene.reference, result)
    return refused


def _are_apart(first: Source, reference: Frame, other: Source, frame: Frame) -> bool:
    """By their positions. Seabed can look alike in different places."""
    if not first.crs or not other.crs:
        return False
    centre = geodesy.reproject(frame.grid.centre[:2], other.crs, first.crs)
    reach_m = sum(math.hypot(*e.grid.shape) * e.grid.resolution_m / 2 for e in (reference, frame))
    return not math.dist(centre, reference.grid.centre[:2]) < reach_m + _NAVIGATION_ERROR_M


def _keep(folder: Path, source: Source, reference: Frame, result: Result) -> None:
    levels, grid = cv2.convertScaleAbs(result.saliency, alpha=255), reference.grid
    write_png(folder / OUTPUTS / "saliency.png", levels)
    if source.positioned:
        path = folder / OUTPUTS / "saliency.tif"
        write_geotiff(path, grid, source.crs, [(0, 0, levels)], "uint8", None)
    write_png(folder / MASK, result.mask.astype(np.uint8) * 255)
    line = Line(source.path.name, source.crs, source.positioned, result.detections)
    line.footprints = [Footprint.of(reference)]
    line.pixels = grid.matrix().tolist() if source.pixels else None
    line.notes, line.position_sigma_m = source.notes, source.position_sigma_m
    if isinstance(source, Recording):
        poses = (each for each in source.readings() if isinstance(each, Odometry))
        unknown = math.nan
        line.track = np.array([(e.time_s, unknown, e.x, e.y, e.yaw, unknown) for e in poses], TRACK)
    with (folder / IMAGERY).open("wb") as file:
        line.frames = [StoredFrame.write(each, file) for each in _in_tiles(reference)]
    write_line(folder / LINE, line)


def _in_tiles(picture: Frame) -> Iterator[Frame]:
    """So that a close-up need not unpack the whole of a large picture."""
    for rows, columns in tiles(picture.grid.shape, _TILE_CELLS, _OVERLAP_CELLS):
        window = rows.whole, columns.whole
        valid = picture.valid[window]
        yield Frame(picture.grid.part(*window), picture.amplitude[window], valid, valid)
