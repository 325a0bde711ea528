"""What the shipped geohazard model finds, and what it should not. Nothing here is trained."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmark import simulator
from benchmark.common import data
from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.detection import Detection
from sonar_core.frame import Frame
from sonar_core.readers import open_source
from sonar_core.sidescan.builder import FrameBuilder
from sonar_core.writers.files import write_png
from sonar_core.writers.mask import ImageMask
from sonar_perception.geohazard.config import GeohazardConfig
from sonar_perception.geohazard.detector import Detector
from sonar_sim.seabed import Seabed
from sonar_sim.survey import Survey
from sonar_train.evaluation import Confusion
from sonar_train.folder import read_folder, read_mask

ROCK = FrameConfig(resolution=0.2)
REAL_LINES = ("xtf/scotsman-iver2.xtf", "xtf/Demowreck.xtf", "other_sonars/reef_log_samples.xtf")
STARTS_S, FRAME_LENGTHS_M = (1, 2, 3, 5), (13, 15, 17, 19)
_SAME_PLACE_M = 1.0
_EXPORTED_DB = 60
_BARE_HECTARES, _BARE_WORLDS = 10, 5


def detector(model: Path | None = None, **settings: float) -> Detector:
    return Detector(GeohazardConfig(str(model or ""), no_targets=True, **settings))


def found_in(frames: Iterable[Frame], finder: Detector) -> list[Detection]:
    return [each for frame in frames for each in finder.detect(frame).detections] + finder.flush()


def found_on(finder: Detector, frame: Frame) -> list[Detection]:
    return found_in([frame], finder)


def hectares(frames: Iterable[Frame]) -> float:
    return sum(int(each.core.sum()) * each.grid.resolution_m**2 for each in frames) / 1e4


def rock(finder: Detector, transects: str = "0123", folder: Path | None = None) -> Confusion:
    """Through the vehicle's frames, which give a network less context than `geohazards` does."""
    parts = []
    for item in read_folder(folder or data("mallorca_rock")):
        if item.line[-1] in transects:
            source = open_source(item.path, ROCK)
            mask = ImageMask(source.pixels)
            for frame in source.frames():
                mask.add(finder.detect(frame).mask & frame.core, frame.grid)
            finder.flush()
            parts.append(Confusion.of(mask.image > 0, read_mask(item.mask, source.pixels.shape)))
    return Confusion.pooled(parts)


def rock_in_decibels(finder: Detector) -> Confusion:
    """The same strips as a mosaic would be exported: in dB, and in 8 bits."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "masks").symlink_to(data("mallorca_rock/masks").resolve())
        for item in read_folder(data("mallorca_rock")):
            grey = cv2.imread(str(item.path), cv2.IMREAD_GRAYSCALE)
            decibels = 20 * np.log10(np.maximum(grey, 1) / 255)
            exported = (255 * (1 + decibels / _EXPORTED_DB)).round().astype(np.uint8)
            write_png(folder / "images" / item.path.name, exported)
        return rock(finder, folder=folder)


def started_at(name: str, start_s: float) -> list[Frame]:
    return list(open_source(data(name), FrameConfig(), RecordingConfig(start=start_s)).stretches())


def framed_by(name: str, length_m: float) -> list[Frame]:
    """`--start` keeps the frames where they were. A recording that began elsewhere does not."""
    return list(open_source(data(name), FrameConfig(frame_length_m=length_m)).stretches())


def recurrence(finder: Detector, whole: list[Frame], later: list[list[Frame]]) -> tuple[int, int]:
    """How many boulders of either run have one within 1 m in the other, and how many there are.

    Those in the seabed that the later run skips are left out.
    """
    first = [each for each in found_in(whole, finder) if each.label == "boulder"]
    again = total = 0
    for frames in later:
        second = [each for each in found_in(frames, finder) if each.label == "boulder"]
        shared = [each for each in first if any(_shows(frame, each) for frame in frames)]
        for own, others in ((shared, second), (second, first)):
            total += len(own)
            again += sum(any(a.pose.distance(b.pose) <= _SAME_PLACE_M for b in others) for a in own)
    return again, total


def _shows(frame: Frame, detection: Detection) -> bool:
    column, row = frame.grid.to_cells(detection.pose[:2]).round().astype(int)
    rows, columns = frame.grid.shape
    return 0 <= row < rows and 0 <= column < columns and bool(frame.core[row, column])


def bare_seabed(name: str, first_seed: int, area_ha: float = _BARE_HECTARES) -> Iterator[Frame]:
    """Simulated, with the sonar and the sediment set up as for that real set."""
    seabed, sonar, vehicle, _ = simulator.CASES[name]
    config = ROCK if name.endswith(".png") else FrameConfig()
    length_m = 1e4 * area_ha / _BARE_WORLDS / (2 * sonar.range_m)
    for seed in range(first_seed, first_seed + _BARE_WORLDS):
        bare = replace(seabed, seed=seed, rock=0, rubble=0, boulders_ha=0, targets_ha=0)
        readings = Survey(Seabed(bare), sonar, vehicle, seed).fly(np.array([(0, 0), (length_m, 0)]))
        yield from FrameBuilder(config).frames(readings)


def run(model: Path | None = None) -> Iterator[dict]:
    finder = detector(model)
    for transects in ("0123", "012", "3"):
        figures = rock(finder, transects).figures()
        yield {"case": f"rock, transects {transects}", "data": "real", **figures}
    yield {"case": "rock, in dB", "data": "real", **rock_in_decibels(finder).figures()}
    for name in REAL_LINES:
        labels = [each.label for each in found_in(started_at(name, 0), finder)]
        counts = {label: labels.count(label) for label in ("boulder", "rock")}
        yield {"case": f"records, {name}", "data": "real", **counts}
        for how, others in (
            ("started later", [started_at(name, each) for each in STARTS_S]),
            ("in other frames", [framed_by(name, each) for each in FRAME_LENGTHS_M]),
        ):
            again, total = recurrence(finder, started_at(name, 0), others)
            case = {"case": f"recurring boulders, {name}, {how}", "data": "real"}
            yield case | {"again": again, "of": total}
    paths = sorted(data("gullmarsfjord").glob("*.yaml"))
    lines = [list(open_source(each).stretches()) for each in paths]
    yield {
        "case": "trawled mud",
        "data": "real",
        "records": sum(len(found_in(each, finder)) for each in lines),
        "hectares": round(sum(map(hectares, lines)), 1),
    }
    for name in simulator.CASES:
        records, area_ha = 0, 0.0
        for frame in bare_seabed(name, 9_000_000):
            records += len(finder.detect(frame).detections)
            area_ha += hectares([frame])
        records += len(finder.flush())
        case = {"case": f"bare seabed, as {name}", "data": "simulated"}
        yield case | {"records": records, "hectares": round(area_ha, 1)}
