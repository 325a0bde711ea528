"""The pictures on the page: map tiles, close-ups and waterfalls."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_core.writers.files import encode_image, jpeg_url
from sonar_core.writers.folder import inside
from sonar_perception.geohazard.line import Line
from sonar_perception.survey import waterfall
from sonar_perception.survey.close_up import close_up
from sonar_perception.survey.contact import Sighted
from sonar_perception.survey.mosaic import USUAL_CELL_M, grid_of, read_mosaics
from sonar_perception.survey.store import IMAGERY, WATERFALL, Store
from sonar_perception.survey.survey import Map

TILE_CELLS = 256
_CLOSE_UP_CELLS = 256
_LINES_KEPT = 64


class Pictures:
    """Of one version of a survey."""

    def __init__(self, folder: Path, maps: list[Map]) -> None:
        self._folder = folder
        self._maps = maps
        self._store = Store(folder)
        self._entries = {each.name: each for each in self._store.entries}
        self._line = lru_cache(_LINES_KEPT)(self._read_line)
        self._grids = [{path: _read_grid(path) for path in self._mosaics(each)} for each in maps]

    def maps(self) -> list[dict[str, Any]]:
        described = []
        for own, grids in zip(self._maps, self._grids, strict=True):
            first, *others = own.lines
            described.append(
                {
                    "name": f"{first} and {len(others)} more" if others else first,
                    "low": own.low,
                    "high": own.high,
                    "cell_m": min(
                        (each.resolution_m for each in grids.values()), default=USUAL_CELL_M
                    ),
                }
            )
        return described

    def has_pings(self) -> bool:
        return any(self._store.file(each, WATERFALL).exists() for each in self._store.entries)

    def tile(self, map_number: int, left_m: float, top_m: float, cell_m: float) -> bytes:
        grid = Grid(Pose(left_m, top_m), cell_m, (TILE_CELLS, TILE_CELLS))
        paths = [path for path, own in self._grids[map_number].items() if _overlap(grid, own)]
        return encode_image(read_mosaics(paths, grid), ".jpg")

    def close_up(self, sighted: Sighted) -> dict[str, Any]:
        described = {
            name: getattr(sighted, name) for name in ("source", "side", "range_m", "score")
        }
        described |= {"height_m": sighted.height_m, "length_m": sighted.anchor.length_m}
        if entry := self._entries.get(sighted.source):
            imagery = self._store.file(entry, IMAGERY)
            if view := close_up(self._line(entry.name), imagery, sighted, _CLOSE_UP_CELLS):
                grey, grid, outline = view
                described |= _picture(grey) | {
                    "outline": (grid.to_cells(outline) + 0.5).round(1).tolist(),
                    "side_m": grid.resolution_m * _CLOSE_UP_CELLS,
                }
        return described

    def waterfall(self, sighted: Sighted) -> dict[str, Any]:
        """Empty for an input that has no pings."""
        if not (entry := self._entries.get(sighted.source)):
            return {}
        view = waterfall.view(self._store.file(entry, WATERFALL), self._line(entry.name), sighted)
        return _picture(view.image) | {"bottom": view.bottom, "mark": view.mark} if view else {}

    def _mosaics(self, own: Map) -> list[Path]:
        return [path for name in own.mosaics if (path := inside(self._folder, name)).exists()]

    def _read_line(self, name: str) -> Line:
        return self._store.line(self._entries[name], detections=False)


def _picture(grey: np.ndarray) -> dict[str, Any]:
    return {"image": jpeg_url(grey), "size": grey.shape[::-1]}


def _read_grid(path: Path) -> Grid:
    import rasterio

    with rasterio.open(path, driver="GTiff") as tif:
        return grid_of(tif)


def _overlap(a: Grid, b: Grid) -> bool:
    first, second = a.corners(), b.corners()
    return bool(((first.min(0) < second.max(0)) & (second.min(0) < first.max(0))).all())
