"""The files that a geohazard survey leaves in its folder."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from sonar_core import geodesy
from sonar_core.detection import Detection
from sonar_core.report.page import Section, write_report
from sonar_core.writers.detections import write_geojson, write_rows
from sonar_core.writers.geotiff import write_raster
from sonar_perception.geohazard import coverage, report
from sonar_perception.geohazard.catalogue import COLUMNS, Record, catalogue, common_crs
from sonar_perception.geohazard.config import CatalogueConfig
from sonar_perception.geohazard.line import CONTACTS, Line
from sonar_perception.geohazard.line_file import read_line
from sonar_perception.geohazard.review import carry_over, read_rows

_PICTURED_LINES = 50


def read_lines(paths: Sequence[Path]) -> list[Line]:
    """With only the pictures that a report has room for, so that a whole survey fits in memory."""
    lines: list[Line] = []
    best: list[tuple[Detection, Line]] = []
    for path in paths:
        lines.append(line := read_line(path, preview=len(lines) < _PICTURED_LINES))
        best = sorted(
            best + [(each, line) for each in line.pictures], key=lambda pair: -pair[0].score
        )
        for detection, owner in best[4 * CONTACTS :]:
            del owner.pictures[detection]
        del best[4 * CONTACTS :]
    return lines


def deliver(folder: Path, lines: Sequence[Line], config: CatalogueConfig) -> list[Record]:
    records = catalogue(lines, config)
    earlier = read_rows(folder / "detections.csv")
    rows = carry_over([record.row() for record in records], earlier)
    columns = list(dict.fromkeys([*COLUMNS, *(earlier[0] if earlier else ())]))
    write_rows(folder / "detections.csv", columns, rows)
    sections = [report.line_section(line) for line in lines]
    if any(line.positioned for line in lines):
        rocks = {
            i: each.detection.outline
            for i, each in enumerate(records)
            if each.detection.label == "rock"
        }
        write_geojson(folder / "detections.geojson", rows, rocks)
        sections += _maps(folder, lines, records)
    write_report(
        folder / "report.html", "Geohazards", [*sections, report.contact_sheet(records, rows)]
    )
    return records


def _maps(folder: Path, lines: Sequence[Line], records: Sequence[Record]) -> list[Section]:
    """Of the lines that have a CRS, or else of the first that has positions."""
    crs = common_crs(lines)
    mapped = [line for line in lines if line.crs] or [line for line in lines if line.positioned][:1]
    footprints = (
        each.moved(geodesy.relative_pose(line.crs, crs, each.grid.origin))
        for line in mapped
        for each in line.footprints
    )
    names = {line.name for line in mapped}
    boulders = [
        each.detection.pose
        for each in records
        if each.detection.label == "boulder" and each.best.line.name in names
    ]
    with closing(coverage.coverage(footprints)) as looks:
        if not looks:
            return []
        write_raster(folder / "coverage.tif", looks, crs, nodata=None)
        per_hectare, grid = coverage.density(looks, boulders)
        coverage.write_density(folder / "density.tif", per_hectare, grid, crs)
        return [report.coverage_section(looks.preview(800)[0], per_hectare)]
