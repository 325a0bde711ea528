"""A survey's lines, read from its folder and lined up."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from sonar_perception.geohazard.config import CatalogueConfig
from sonar_perception.geohazard.line import Line
from sonar_perception.geohazard.site import Site, sites
from sonar_perception.survey.contact import LABELS
from sonar_perception.survey.store import IMAGERY, Store

_JUMP_M = 100.0
"""A step in a track that is longer than this was not flown."""


class Chart:
    def __init__(self, store: Store, sought: Sequence[str] = LABELS) -> None:
        """`sought` are the kinds of object that its job looks for."""
        self.store = store
        self.sought = sought
        self.entries = {store.line(each): each for each in store.entries}
        self.config = CatalogueConfig.pick(store.settings)
        self.sites = sites(list(self.entries), self.config)
        self.lines = {line.name: line for line in self.entries}

    def imagery(self, line: Line) -> Path:
        return self.store.file(self.entries[line], IMAGERY)

    def tracks(self, site: Site) -> Iterator[tuple[Line, list[np.ndarray]]]:
        """Each line's, as (pings, 2) parts that end where the navigation jumps."""
        for line in site.lines:
            points = site.track(line)
            jumps = np.flatnonzero(np.hypot(*np.diff(points, axis=0).T) > _JUMP_M) + 1
            if parts := [each for each in np.split(points, jumps) if len(each) > 1]:
                yield line, parts
