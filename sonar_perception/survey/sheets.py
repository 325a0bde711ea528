"""The areas of a survey, and the names of their rasters."""

from collections.abc import Sequence
from typing import NamedTuple

from sonar_core.writers.folder import STATE
from sonar_perception.geohazard.line import Line
from sonar_perception.geohazard.site import Site
from sonar_perception.survey.areas import Area, areas


class Sheet(NamedTuple):
    site: Site
    area: Area
    prefix: str
    number: int

    def name(self, kind: str) -> str:
        suffix = f"-{self.number + 1}" if self.number else ""
        return f"{self.prefix}{kind}{suffix}.tif"


def survey_sheets(sites: Sequence[Site]) -> list[Sheet]:
    """An area without positions is only for the report and the review, so it is not delivered."""
    sheets: list[Sheet] = []
    for site in sorted(sites, key=lambda each: not each.lines[0].positioned):
        prefix = "" if site.lines[0].positioned else f"{STATE}/maps/"
        for area in areas(site, site.lines):
            sheets.append(Sheet(site, area, prefix, len(sheets)))
    return sheets


def line_sheets(site: Site, line: Line, stem: str) -> list[Sheet]:
    own = areas(site, [line]) if line.positioned else []
    return [Sheet(site, area, f"{stem}_", number) for number, area in enumerate(own)]
