"""The files of a survey whose lines are circular-SAS scenes."""

import json
import shutil
from functools import partial

from sonar_core.report.figures import Figure
from sonar_core.report.page import Section, write_report
from sonar_core.writers.detections import COLUMNS, Row
from sonar_core.writers.files import write_csv
from sonar_perception.csas import report
from sonar_perception.csas.fusion import FIGURES, OUTPUTS
from sonar_perception.geohazard.line import Line
from sonar_perception.survey.contact import SCENE
from sonar_perception.survey.deliverables import REPORT, Delivery, Output
from sonar_perception.survey.report import MAX_MAPS, target_sheet
from sonar_perception.survey.table import NAME

LATEST = "latest_scene"
"""A survey's setting: the scene of the last run, if that had only one."""


class SceneDelivery(Delivery):
    """Several scenes get a subfolder each. One that is run by itself has its files at the top."""

    title, sought = "Circular SAS", ("target",)

    def own_columns(self, line: Line) -> Row:
        return {SCENE: self.chart.entries[line].stem} if len(self.chart.entries) > 1 else {}

    def own_files(self) -> list[Output]:
        outputs = []
        for line, entry in self.chart.entries.items():
            stored = sorted(self.chart.store.file(entry, OUTPUTS).glob("*"))
            for prefix in self._prefixes(entry.stem):
                outputs += [
                    Output(prefix + each.name, partial(shutil.copyfile, each), entry.scan)
                    for each in stored
                ]
                outputs += self.mask(line, f"{prefix}mask.png")
                outputs += self._extracts(line, prefix) if prefix else []
        return outputs

    def own_sections(self) -> list[Section]:
        return [self._passes(line) for line in list(self.chart.entries)[:MAX_MAPS]]

    def _prefixes(self, stem: str) -> list[str]:
        """The folders of a scene's files. The stem of a stray pass is SCENE/PASS."""
        scenes = {each.stem.partition("/")[0] for each in self.chart.entries.values()}
        if len(scenes) == 1:
            stray = stem.partition("/")[2]
            return [f"{stray}/" if stray else ""]
        return [f"{stem}/", ""] if stem == self.chart.store.settings.get(LATEST) else [f"{stem}/"]

    def _extracts(self, line: Line, prefix: str) -> list[Output]:
        targets = [each for each in self.standing if each.is_of(line)]
        columns, mosaics = ["id", *COLUMNS], self.mosaics_by_recording()
        rows = [[each.row[name] for name in columns] for each in targets]
        sheets = [target_sheet(self.chart, each, mosaics) for each in targets]
        page = partial(write_report, title=line.name, sections=[self._passes(line), *sheets])
        table = partial(write_csv, columns=columns, rows=rows)
        return [Output(prefix + REPORT, page), Output(prefix + NAME, table)]

    def _passes(self, line: Line) -> Section:
        entry = self.chart.entries[line]
        path = self.chart.store.file(entry, FIGURES)
        stored = json.loads(path.read_bytes()) if path.exists() else []
        return Section(f"Passes of {entry.stem}", report.HUES, {}, [Figure(**e) for e in stored])
