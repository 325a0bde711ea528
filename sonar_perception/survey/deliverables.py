"""The files that follow from a survey's lines and reviews."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sonar_core.digests import key_of
from sonar_core.report.page import Section, write_report
from sonar_core.writers.detections import Row
from sonar_core.writers.files import write_png
from sonar_core.writers.folder import OutputFolder
from sonar_core.writers.geotiff import write_geotiff, write_raster
from sonar_perception.geohazard import coverage
from sonar_perception.geohazard.line import Line
from sonar_perception.geohazard.site import Site
from sonar_perception.survey import gis, report
from sonar_perception.survey.chart import Chart
from sonar_perception.survey.contact import LABELS, REJECT, Final
from sonar_perception.survey.doubts import doubts
from sonar_perception.survey.identity import Identifier
from sonar_perception.survey.masks import reviewed_mask
from sonar_perception.survey.mosaic import around, write_mosaic
from sonar_perception.survey.sheets import Sheet, line_sheets, survey_sheets
from sonar_perception.survey.store import MASK, Store
from sonar_perception.survey.survey import Map, Survey

REPORT = "report.html"
GEOJSON = "detections.geojson"
GEOPACKAGE = "detections.gpkg"
SEVERAL = "several_inputs"
"""A survey's setting: it was given several, though perhaps only one could be read."""
_PREVIEW_CELLS = 800


class Output(NamedTuple):
    name: str
    write: Callable[[Path], object]
    made_from: str = ""
    """If given, the file is written again only when this changes."""


class Delivery:
    """For `geohazards`. Another job changes its title, and adds its own files and sections."""

    title = "Geohazards"
    sought: Sequence[str] = LABELS

    def __init__(self, folder: OutputFolder, store: Store) -> None:
        self.folder = folder
        self.survey = Survey(folder.path)
        self.chart = Chart(store, self.sought)
        self._sheets = survey_sheets(self.chart.sites)
        self._names: list[str] = []
        self._reviewed: list[Final] = []
        self.standing: list[Final] = []
        """The contacts that were not rejected."""

    def run(self, cores: int = 1) -> list[Final]:
        """Gives every contact, the rejected too."""
        self.folder.take()
        self._write(self._mosaics(), cores)
        finals = self._contacts()
        self.standing = [each for each in finals if each.verdict != REJECT]
        self._reviewed = [each for each in finals if each.row["id"] in self.survey.journal.reviews]
        mapped, hectares = self._maps()
        self._write([*self._vectors(), *self.own_files()], 1)
        sections = self._sections(mapped, hectares, len(finals) - len(self.standing))
        self._write([Output(REPORT, partial(write_report, title=self.title, sections=sections))], 1)
        self.folder.keep_only(self._names)
        self.survey.note_delivery()
        self.chart.store.remove_unused_scans()
        for doubt in doubts(self.chart, self._sheets, finals):
            logging.getLogger(__name__).warning("%s", doubt)
        return finals

    def own_columns(self, line: Line) -> Row:
        return {}

    def own_files(self) -> list[Output]:
        names = {line: f"{entry.stem}_mask.png" for line, entry in self.chart.entries.items()}
        return [each for line, name in names.items() for each in self.mask(line, name)]

    def own_sections(self) -> list[Section]:
        return []

    def mask(self, line: Line, name: str) -> list[Output]:
        """None for a line that has no mask."""
        entry = self.chart.entries[line]
        reviews = self.survey.journal.reviews
        if not (stored := self.chart.store.file(entry, MASK)).exists():
            return []
        own = [(each, reviews[each.row["id"]]) for each in self._reviewed if each.is_of(line)]
        return [Output(name, partial(_write_mask, stored, line, own), key_of((entry.scan, own)))]

    def mosaics_by_recording(self) -> dict[str, list[Path]]:
        return {
            recording: [self.folder.path / name for name in each.mosaics]
            for each in self.survey.maps
            for recording in each.lines.values()
        }

    def _contacts(self) -> list[Final]:
        survey = self.survey
        identifier = Identifier(self.chart.sites, self.chart.entries)
        drawn = [each for each in self._sheets if each.area.frames]
        maps = [
            Map.of(site, [each.name("mosaic") for each in drawn if each.site is site])
            for site in self.chart.sites
        ]
        with survey.lock:
            survey.refresh()
            survey.take_edits()
            contacts = identifier.contacts(survey.journal.reviews, list(survey.contacts.values()))
            for each in contacts:
                if line := self.chart.lines.get(each.row["source"]):
                    each.row.update(self.own_columns(line))
            survey.save(maps, contacts)
            return survey.write_table()

    def _mosaics(self) -> list[Output]:
        sheets = list(self._sheets)
        entries = self.chart.entries
        if len(entries) > 1 or self.chart.store.settings.get(SEVERAL):
            for site in self.chart.sites:
                for line in site.lines:
                    sheets += line_sheets(site, line, entries[line].stem)
        return [self._mosaic(each) for each in sheets if each.area.frames]

    def _mosaic(self, sheet: Sheet) -> Output:
        frames, crs = sheet.area.frames, sheet.site.crs
        write = partial(write_mosaic, frames=frames, imagery=self.chart.imagery, crs=crs)
        made_from = [(self.chart.entries[line].scan, grid) for line, _, grid in frames]
        return Output(sheet.name("mosaic"), write, key_of((crs, made_from)))

    def _maps(self) -> tuple[list[report.Mapped], float]:
        """Writes coverage and density. Also gives the hectares seen."""
        mapped = []
        area_m2 = 0.0
        for sheet in self._sheets:
            site = sheet.site
            frames, footprints = sheet.area
            grid = around([each.grid for each in frames or footprints])
            mosaic = self.folder.path / sheet.name("mosaic") if frames else None
            own = report.Mapped(site, mosaic, grid)
            if not site.lines[0].positioned or "boulder" not in self.sought:
                area_m2 += sum(each.area_m2 for each in footprints)
                mapped.append(own)
                continue
            with closing(coverage.coverage(footprints)) as looks:
                if not looks:
                    continue
                seen = sum(np.count_nonzero(tile) for *_, tile in looks.tiles())
                area_m2 += seen * coverage.COVERAGE_CELL_M**2
                boulders = [e.row for e in self._on(site) if e.kind == "boulder"]
                places = np.reshape([(row["x"], row["y"]) for row in boulders], (-1, 2))
                per_hectare, grid = coverage.density(looks, places)
                with self._writing(sheet.name("coverage")) as path:
                    write_raster(path, looks, site.crs, nodata=None)
                with self._writing(sheet.name("density")) as path:
                    write_geotiff(path, grid, site.crs, [(0, 0, per_hectare)], "float32", np.nan)
                preview = looks.preview(_PREVIEW_CELLS)[0]
            mapped.append(own._replace(looks=preview, per_hectare=per_hectare))
        return mapped, area_m2 / 1e4

    def _vectors(self) -> list[Output]:
        if not any(line.positioned for line in self.chart.entries):
            return []
        found = gis.features(self.standing)
        dates = [each.date for each in self.chart.entries.values()]
        date = max([*dates, self._last_review(), "1970-01-01"])
        return [
            Output(GEOJSON, partial(gis.write_geojson, found=found, order=self.standing)),
            Output(
                GEOPACKAGE, partial(gis.write_geopackage, found=found, chart=self.chart, date=date)
            ),
        ]

    def _sections(
        self, mapped: list[report.Mapped], hectares: float, rejected: int
    ) -> list[Section]:
        chart = self.chart
        standing = self.standing
        mosaics = self.mosaics_by_recording()
        sections = [report.summary(chart, standing, rejected, hectares, self._last_review())]
        if any(each.kind == "boulder" for each in standing):
            sections.append(report.sizes(standing, hectares))
        for number, area in enumerate(mapped[: report.MAX_MAPS], 1):
            lines = area.site.lines
            title = "Map" if len(mapped) == 1 else f"Map {number} of {len(mapped)}"
            if len(lines) == 1:
                title += f": {lines[0].name}"
            sections.append(report.area_section(title, chart, area, self._on(area.site)))
        seen_by: dict[str, list[Final]] = {}
        for each in standing:
            for name in each.sources:
                seen_by.setdefault(name, []).append(each)
        for site in chart.sites:
            for line in site.lines:
                sections.append(report.line_section(chart, site, line, seen_by.get(line.name, [])))
        sections += self.own_sections()
        targets = [each for each in standing if each.kind == "target"]
        sections += [report.target_sheet(chart, each, mosaics) for each in targets]
        if standing:
            sections.append(report.contact_list(chart, standing, mosaics))
        return sections

    def _on(self, site: Site) -> list[Final]:
        recordings = {line.recording for line in site.lines}
        return [each for each in self.standing if each.contact.recording in recordings]

    def _last_review(self) -> str:
        events = self.survey.journal.events
        return events[-1].time[:10] if events else ""

    def _writing(self, name: str, made_from: str = "") -> AbstractContextManager[Path]:
        self._names.append(name)
        return self.folder.writing(name, made_from)

    def _write(self, outputs: Sequence[Output], cores: int) -> None:
        def write(output: Output) -> None:
            if output.made_from and self.folder.is_current(output.name, output.made_from):
                self._names.append(output.name)
                return
            with self._writing(output.name, output.made_from) as scratch:
                output.write(scratch)

        self.folder.check(each.name for each in outputs)
        with ThreadPoolExecutor(cores) as pool:
            list(pool.map(write, outputs))


def _write_mask(stored: Path, line: Line, reviewed: list, path: Path) -> None:
    write_png(path, reviewed_mask(stored, line, reviewed))
