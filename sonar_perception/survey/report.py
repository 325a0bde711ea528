"""A survey's report.html. It shows the contacts that stand, and none that was rejected."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_core.report import figures
from sonar_core.report.page import Section
from sonar_core.tiling import tiles
from sonar_perception.geohazard.line import Line
from sonar_perception.geohazard.site import Site
from sonar_perception.survey import facts
from sonar_perception.survey.chart import Chart
from sonar_perception.survey.close_up import close_up, side_m
from sonar_perception.survey.contact import ACCEPT, Final
from sonar_perception.survey.mosaic import USUAL_CELL_M, read_mosaics

MAX_MAPS = 50
_MAP_CELLS = 1600
_MAX_MAP_ASPECT = 8
_MAX_MAP_PARTS = 8
"""A map that is narrower than that would be a sliver, so it is cut into up to this many."""
_LEAST_MARK = 1 / 400
"""A boulder's circle, as a share of its map's longer side."""
_WHITE_LOOKS = 3
_DENSITY_PIXELS = 600
_THUMBNAIL_CELLS = 160
_SHEET_CELLS = 500
_THUMBNAILS = 48
_TABLE_ROWS = 1000
_SHEET_PICTURES = 4
_COLOURS = {"boulder": figures.YELLOW, "rock": figures.GREEN, "target": figures.RED}
_TABLE = ("id", "label", "lat", "lon", "x", "y", "length_m", "width_m", "height_m", "score")
_TABLE_END = ("sightings", "review", "note")
_DIGITS = {"lat": 7, "lon": 7}


class Mapped(NamedTuple):
    """One area's rasters."""

    site: Site
    mosaic: Path | None
    grid: Grid
    looks: np.ndarray | None = None
    """A small picture of the coverage."""
    per_hectare: np.ndarray | None = None


def summary(
    chart: Chart, standing: Sequence[Final], rejected: int, hectares: float, reviewed: str
) -> Section:
    accepted = sum(each.verdict == ACCEPT for each in standing)
    systems = dict.fromkeys(facts.crs_name(site.crs) for site in chart.sites)
    known = facts.counts(standing, chart.sought) | {
        "Accepted": accepted,
        "Not reviewed": len(standing) - accepted,
        "Rejected, and left out": rejected,
        "Seabed seen": facts.area(hectares),
        "Lines": len(chart.entries),
        "Recorded": facts.recorded(chart.entries),
        "Processed": max((each.date for each in chart.entries.values()), default="") or "unknown",
        "Last review": reviewed or "none",
        "CRS": "; ".join(systems),
    }
    text = (
        "A height is measured from a shadow, over a seabed that is taken to be level, and is blank"
        " where there is none."
    )
    if any(site.crs for site in chart.sites):
        text = f"Latitude and longitude are WGS 84. {text}"
    return Section("Summary", text, known)


def sizes(standing: Sequence[Final], hectares: float) -> Section:
    rows = facts.size_classes(standing, hectares)
    return Section("Boulders by size", columns=facts.SIZE_COLUMNS, rows=rows)


def area_section(title: str, chart: Chart, area: Mapped, standing: Sequence[Final]) -> Section:
    section = Section(title, new_page=area.looks is not None)
    if area.mosaic:
        section.figures += _maps(chart, area, area.mosaic, standing)
    if area.looks is not None:
        caption = "Looks at the seabed: black is a gap, white is three or more."
        grey = np.minimum(area.looks, _WHITE_LOOKS) * (255 // _WHITE_LOOKS)
        section.figures.append(figures.picture(caption, grey))
    if area.per_hectare is not None and not np.isnan(area.per_hectare).all():
        section.figures.append(_density(area.per_hectare))
    return section


def line_section(chart: Chart, site: Site, line: Line, standing: Sequence[Final]) -> Section:
    """`standing` are the contacts that it saw."""
    entry = chart.entries[line]
    shift_m = np.hypot(*site.shifts[line].by_m.T).max()
    known = facts.counts(standing, chart.sought) | {
        "Seabed seen": facts.area(sum(each.area_m2 for each in line.footprints) / 1e4),
        "Recorded": facts.recorded([line]),
        "CRS": facts.crs_name(line.crs),
    }
    if shift_m:
        known["Shifted to fit other passes"] = f"up to {shift_m:.1f} m"
    settings = entry.settings | {"position_sigma_m": chart.config.position_sigma_m}
    small_print = ", ".join(f"{name} {value}" for name, value in settings.items())
    return Section(line.name, " ".join(line.notes), known, small_print=f"Settings: {small_print}")


def contact_list(chart: Chart, standing: Sequence[Final], maps: dict[str, list[Path]]) -> Section:
    columns = [name for name in (*_TABLE, *_TABLE_END) if any(e.row.get(name) for e in standing)]
    pictures = []
    for each in standing[:_THUMBNAILS]:
        if figure := next(_pictures(chart, each, maps, _THUMBNAIL_CELLS), None):
            figure.caption = f"{each.row['id']}: {facts.size(each.row)}"
            figure.small = True
            pictures.append(figure)
    text = "In the order of detections.csv, which has them all."
    if len(standing) > _THUMBNAILS:
        text += f" The first {_THUMBNAILS} are pictured here; `sonar-auv review` shows every one."
    if len(standing) > _TABLE_ROWS:
        text += f" The table has the first {_TABLE_ROWS} of {len(standing)}."
    rows = [
        [_cell(name, each.row.get(name)) for name in columns] for each in standing[:_TABLE_ROWS]
    ]
    return Section("Contacts", text, {}, pictures, columns, rows, new_page=True)


def target_sheet(chart: Chart, target: Final, maps: dict[str, list[Path]]) -> Section:
    row = target.row
    known = dict[str, object]()
    if row["lat"] is not None:
        known["Latitude"] = f"{facts.degrees_and_minutes(row['lat'], 'N', 'S')} ({row['lat']:.7f})"
        known["Longitude"] = f"{facts.degrees_and_minutes(row['lon'], 'E', 'W')} ({row['lon']:.7f})"
    known |= {
        "x, y": f"{row['x']:.2f}, {row['y']:.2f}",
        "CRS": facts.crs_name(row["crs"]),
        "Position's standard deviation": row["sigma_m"] and f"{row['sigma_m']} m",
        "Length": f"{row['length_m']:.2f} m",
        "Width": row["width_m"] and f"{row['width_m']:.2f} m",
        "Height": f"{row['height_m']:.2f} m" if row["height_m"] else "not measured",
        "Score": row["score"],
        "Review": row.get("review") or "none",
        "Line": row["source"],
        "Time": row["time"],
        "Sightings": row["sightings"],
    }
    pictures = list(islice(_pictures(chart, target, maps, _SHEET_CELLS), _SHEET_PICTURES))
    return Section(
        f"{row['id']}: {row['label']}",
        row.get("note") or "",
        {name: value for name, value in known.items() if value is not None},
        pictures,
        new_page=True,
    )


def _maps(
    chart: Chart, area: Mapped, mosaic: Path, standing: Sequence[Final]
) -> Iterator[figures.Figure]:
    parts = _map_grids(area.grid)
    tracks = [each for _, own in chart.tracks(area.site) for each in own]
    for number, grid in enumerate(parts, 1):
        caption = "North is up." if area.site.lines[0].positioned else "In the input's own frame."
        if len(parts) > 1:
            caption = f"Part {number} of {len(parts)}. {caption}"
        figure = figures.seabed_map(caption, read_mosaics([mosaic], grid), grid)
        rows, columns = grid.shape
        figure.wide = len(parts) == 1 or columns > rows  # Upright parts stand side by side.
        for track in tracks:
            figure.draw(figures.Line("", track, figures.BLUE), grid.to_cells(track) + 0.5)
        _mark(figure, grid, standing)
        if tracks:
            figure.legend.append(("track", figures.BLUE))
        yield figure


def _map_grids(whole: Grid) -> list[Grid]:
    """One, or for a long line, its parts from west to east or from north to south."""
    longer, shorter = max(whole.shape), min(whole.shape)
    count = min(math.ceil(longer / shorter / _MAX_MAP_ASPECT), _MAX_MAP_PARTS)
    cell_m = whole.resolution_m * max(1, longer / count / _MAP_CELLS)
    grid = Grid.around(whole.corners(), Pose(), cell_m)
    side = math.ceil(max(grid.shape) / count)
    return [grid.part(rows.core, columns.core) for rows, columns in tiles(grid.shape, side, 0)]


def _pictures(
    chart: Chart, final: Final, maps: dict[str, list[Path]], cells: int
) -> Iterator[figures.Figure]:
    """Each sighting, and then its place on the mosaic."""
    for sighted in final.contact.sightings:
        line = chart.lines.get(sighted.source)
        if line and (view := close_up(line, chart.imagery(line), sighted, cells)):
            where = f", {sighted.range_m:.0f} m to {sighted.side}" if sighted.range_m else ""
            yield _outlined(f"{sighted.source}{where}", *view, final.kind)
    if mosaics := maps.get(final.contact.recording):
        centre = Pose(final.row["x"], final.row["y"])
        side = side_m(final.row["length_m"], USUAL_CELL_M)
        grid = Grid.centred(centre, side / cells, (cells, cells))
        yield _outlined(
            "On the mosaic", read_mosaics(mosaics, grid), grid, final.ring(), final.kind
        )


def _outlined(
    caption: str, grey: np.ndarray, grid: Grid, ring: np.ndarray, kind: str
) -> figures.Figure:
    has_scale = grid.shape[0] > _THUMBNAIL_CELLS
    figure = (
        figures.seabed_map(caption, grey, grid) if has_scale else figures.picture(caption, grey)
    )
    figure.wide = False
    _draw_ring(figure, grid, ring, kind)
    return figure


def _mark(figure: figures.Figure, grid: Grid, standing: Sequence[Final]) -> None:
    side = max(grid.shape)
    places = grid.to_cells(np.reshape([(e.row["x"], e.row["y"]) for e in standing], (-1, 2))) + 0.5
    for each, (x, y) in zip(standing, places.round(1).tolist(), strict=True):
        length = each.row["length_m"] / grid.resolution_m
        if not (-length <= x <= figure.width + length and -length <= y <= figure.height + length):
            continue
        if each.kind == "boulder":
            figure.circles.append((x, y, max(side * _LEAST_MARK, length)))
        else:
            _draw_ring(figure, grid, each.ring(), each.kind)
    figure.legend += [(kind, _COLOURS[kind]) for kind in sorted({each.kind for each in standing})]


def _draw_ring(figure: figures.Figure, grid: Grid, ring: np.ndarray, kind: str) -> None:
    closed = np.r_[ring, ring[:1]]
    figure.draw(figures.Line("", closed, _COLOURS[kind]), grid.to_cells(closed) + 0.5)


def _density(per_hectare: np.ndarray) -> figures.Figure:
    top = max(float(np.nanmax(per_hectare)), 1.0)
    levels = cv2.convertScaleAbs(np.nan_to_num(per_hectare), alpha=255 / top)
    heat = cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS)[..., ::-1]
    heat = heat * ~np.isnan(per_hectare)[..., None]
    zoom = max(1, _DENSITY_PIXELS // max(per_hectare.shape))
    caption = (
        f"Boulders per hectare, from 0 (violet) to {top:.0f} (yellow)."
        " Black: less than half of the cell was seen."
    )
    return figures.picture(caption, heat.repeat(zoom, 0).repeat(zoom, 1))


def _cell(name: str, value: object) -> object:
    return f"{value:.{_DIGITS.get(name, 2)}f}" if isinstance(value, float) else value
