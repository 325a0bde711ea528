"""The geohazard sections of a report."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from sonar_core.report import figures
from sonar_core.report.page import Section
from sonar_core.writers.detections import Row
from sonar_perception.geohazard.catalogue import Record
from sonar_perception.geohazard.line import CONTACTS, Line

_TABLE = (
    "id",
    "label",
    "x",
    "y",
    "length_m",
    "width_m",
    "height_m",
    "score",
    "sightings",
    "review",
)
_TABLE_ROWS = 200


def line_section(line: Line) -> Section:
    labels = [each.label for each in line.detections]
    facts: dict[str, object] = {
        "Seabed seen": f"{sum(each.area_m2 for each in line.footprints) / 1e4:.2f} ha",
        "Boulders": labels.count("boulder"),
        "Outcrops": labels.count("rock"),
        "CRS": line.crs or "none",
    }
    if line.preview is None:
        return Section(line.name, "" if line.footprints else "No seabed was seen.", facts)
    track = [figures.Line("track", np.array(line.track), figures.COLOURS[3])] if line.track else []
    caption = "North is up." if line.positioned else "The first ping is at the left."
    return Section(
        line.name, "", facts, [figures.seabed_map(caption, *line.preview, track, line.detections)]
    )


def contact_sheet(records: Sequence[Record], rows: Sequence[Row]) -> Section:
    best = sorted(zip(records, rows, strict=False), key=lambda pair: -pair[0].detection.score)
    contacts = [
        _contact(*pair) for pair in best if pair[0].best.original in pair[0].best.line.pictures
    ]
    return Section(
        "Contacts",
        "The highest scores first. detections.csv has them all: type accept or reject in its"
        " review column, and a rerun into the same folder keeps it.",
        {"Records": len(rows)},
        contacts[:CONTACTS],
        _TABLE,
        [[row[name] for name in _TABLE] for _, row in best[:_TABLE_ROWS]],
    )


def coverage_section(looks: np.ndarray, per_hectare: np.ndarray) -> Section:
    top = max(float(np.nanmax(per_hectare, initial=0)), 1.0)
    heat = cv2.applyColorMap(
        cv2.convertScaleAbs(np.nan_to_num(per_hectare), alpha=255 / top), cv2.COLORMAP_VIRIDIS
    )
    heat = heat[..., ::-1] * ~np.isnan(per_hectare)[..., None]
    zoom = max(1, 600 // max(per_hectare.shape))
    return Section(
        "Coverage and density",
        figures=[
            figures.picture(
                "Looks at the seabed: black is a gap, white is three or more.",
                np.minimum(looks, 3) * 85,
            ),
            figures.picture(
                f"Boulders a hectare, from 0 (violet) to {top:.0f} (yellow).",
                heat.repeat(zoom, 0).repeat(zoom, 1),
            ),
        ],
    )


def _contact(record: Record, row: Row) -> figures.Figure:
    detection = record.detection
    size = f"{detection.length_m:.1f} x {detection.width_m:.1f}"
    size += "" if math.isnan(detection.height_m) else f" x {detection.height_m:.1f}"
    image, grid = record.best.line.pictures[record.best.original]
    figure = figures.picture(f"{row['id']}: {size} m", image)
    figure.outline(grid, record.best.original)
    figure.small = True
    return figure
