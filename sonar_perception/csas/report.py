"""The circular-SAS section of a report."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np

from sonar_core.amplitude import to_grey
from sonar_core.detection import Detection
from sonar_core.frame import Frame
from sonar_core.report import figures
from sonar_core.report.page import Section, write_report
from sonar_core.writers.detections import COLUMNS, Row, write_rows


def pass_picture(frame: Frame) -> np.ndarray:
    """Colour by aspect where there is any, else grey."""
    return (
        frame.layers["colour"]
        if "colour" in frame.layers
        else to_grey(frame.amplitude, frame.valid)
    )


def pass_figure(name: str, frame: Frame, confidence: float | None) -> figures.Figure:
    """`confidence` is that of its alignment, which the reference has none of."""
    if confidence is None:
        return figures.picture(f"{name}: the reference", pass_picture(frame))
    verdict = "aligned" if confidence >= 0.5 else "does not align, and is left out"
    return figures.picture(f"{name}: {verdict} (confidence {confidence:.2f})", pass_picture(frame))


def section(
    passes: Sequence[figures.Figure],
    reference: Frame,
    saliency: np.ndarray,
    detections: Sequence[Detection],
) -> Section:
    heat = figures.picture("Fused saliency", cv2.convertScaleAbs(saliency, alpha=255))
    found = figures.seabed_map(
        "Targets", to_grey(reference.amplitude, reference.valid), reference.grid, [], detections
    )
    found.wide = False
    return Section(
        "Circular SAS",
        "Hue is the bearing that echoed most: red 0 (the right), blue 120 and green 240 degrees.",
        {"Passes": len(passes), "Targets": len(detections)},
        [*passes, heat, found],
        ("x", "y", "length_m", "width_m", "score"),
        [
            [f"{value:.2f}" for value in (*each.pose[:2], each.length_m, each.width_m, each.score)]
            for each in detections
        ],
    )


def write_survey(folder: Path, scenes: Mapping[Path, Sequence[Row]]) -> None:
    """One table of the targets of all the scenes, which are named by their subfolders."""
    rows: list[Row] = [
        row | {"scene": name.as_posix()} for name, own in scenes.items() for row in own
    ]
    write_rows(folder / "detections.csv", [*COLUMNS, "scene"], rows)
    columns = ("scene", "x", "y", "length_m", "width_m", "score")
    summary = Section(
        "Targets",
        "Each scene has its own report.html, with pictures, in the folder of its name.",
        {"Scenes": len(scenes), "Targets": len(rows)},
        columns=columns,
        rows=[[row[name] for name in columns] for row in sorted(rows, key=lambda r: -r["score"])],
    )
    write_report(folder / "report.html", "Circular SAS", [summary])
