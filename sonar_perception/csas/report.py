"""The circular-SAS section of a report."""

from collections.abc import Sequence

import cv2
import numpy as np

from sonar_core.amplitude import to_grey
from sonar_core.detection import Detection
from sonar_core.frame import Frame
from sonar_core.report import figures
from sonar_core.report.page import Section
from sonar_perception.csas.alignment import ACCEPTED

HUES = "Hue is the bearing that echoed most: red 0 (the right), blue 120 and green 240 degrees."


def pass_picture(frame: Frame) -> np.ndarray:
    """Colour by aspect where there is any, else grey."""
    if "colour" in frame.layers:
        return frame.layers["colour"]
    return to_grey(frame.amplitude, frame.valid)


def pass_figure(name: str, frame: Frame, confidence: float | None) -> figures.Figure:
    """`confidence` is that of its alignment, which the reference has none of."""
    if confidence is None:
        return figures.picture(f"{name}: the reference", pass_picture(frame))
    verdict = "aligned" if confidence >= ACCEPTED else "does not align, and is left out"
    return figures.picture(f"{name}: {verdict} (confidence {confidence:.2f})", pass_picture(frame))


def saliency_figure(saliency: np.ndarray) -> figures.Figure:
    return figures.picture("Fused saliency", cv2.convertScaleAbs(saliency, alpha=255))


def section(
    passes: Sequence[figures.Figure],
    reference: Frame,
    saliency: np.ndarray,
    detections: Sequence[Detection],
) -> Section:
    found = figures.seabed_map(
        "Targets", to_grey(reference.amplitude, reference.valid), reference.grid, [], detections
    )
    found.wide = False
    return Section(
        "Circular SAS",
        HUES,
        {"Passes": len(passes), "Targets": len(detections)},
        [*passes, saliency_figure(saliency), found],
        ("x", "y", "length_m", "width_m", "score"),
        [
            [f"{value:.2f}" for value in (*each.pose[:2], each.length_m, each.width_m, each.score)]
            for each in detections
        ],
    )
