"""The files that the passes of one scene leave in its folder."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from sonar_core.errors import reading
from sonar_core.frame import Frame
from sonar_core.readers.source import Source
from sonar_core.report.page import write_report
from sonar_core.writers import detections
from sonar_core.writers.files import atomic, write_png
from sonar_perception.csas import report
from sonar_perception.csas.alignment import Aligner, Alignment
from sonar_perception.csas.saliency import Evidence, Saliency
from sonar_perception.csas.scene import Scene

OUTPUTS = ("saliency.png", "mask.png", "detections.csv", "report.html")


class Delivered(NamedTuple):
    rows: list[detections.Row]
    files: list[Path]
    refused: list[Source]


def deliver(
    folder: Path,
    sources: Sequence[Source],
    saliency: Saliency,
    aligner: Aligner,
    cores: int = 1,
    progress: Callable[[float], None] = lambda share: None,
) -> Delivered:
    def look(source: Source) -> tuple[Frame, Evidence, Alignment | None]:
        with reading(source.path):
            frame = source.whole()
        evidence = saliency.evidence(frame)
        return (
            frame,
            evidence,
            None if source is first else aligner.align(looks[0].result()[0], frame),
        )

    first, files, refused = sources[0], [folder / name for name in OUTPUTS], []
    with ThreadPoolExecutor(min(cores, len(sources))) as pool:
        looks = [pool.submit(look, first)]
        later = pool.map(look, sources[1:])
        scene = Scene(saliency, *looks[0].result()[:2])
        passes = [report.pass_figure(first.path.name, scene.reference, None)]
        for number, (frame, evidence, alignment) in enumerate(later, 1):
            assert alignment
            progress(number / len(sources))
            scene.add(evidence, alignment)
            if not alignment.accepted:
                refused.append(sources[number])
                logging.getLogger(__name__).warning(
                    "%s: does not align with the first pass; left out of the fusion",
                    refused[-1].path,
                )
            files.append(folder / f"flow_{number}.npy")
            with atomic(files[-1]) as scratch:
                np.save(scratch, alignment.flow)
            passes.append(
                report.pass_figure(sources[number].path.name, frame, alignment.confidence)
            )

    result = scene.result()
    write_png(folder / "saliency.png", cv2.convertScaleAbs(result.saliency, alpha=255))
    write_png(folder / "mask.png", result.mask.astype(np.uint8) * 255)
    rows = [detections.to_row(first.path.name, each, first.crs) for each in result.detections]
    detections.write_rows(folder / "detections.csv", detections.COLUMNS, rows)
    section = report.section(passes, scene.reference, result.saliency, result.detections)
    write_report(folder / "report.html", first.path.name, [section])
    return Delivered(rows, files, refused)
