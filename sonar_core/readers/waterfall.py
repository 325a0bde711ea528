"""Images without navigation: a straight run along +x from ping 0, with +y to port."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from sonar_core.amplitude import level
from sonar_core.aspect import amplitude_from_colour
from sonar_core.config import FrameConfig
from sonar_core.errors import InputError
from sonar_core.filters import masked_resize
from sonar_core.frame import LAYERS, PING_SPACING, SAMPLE_SPACING, Frame, Track
from sonar_core.grid import Grid, Pixels
from sonar_core.pose import Pose
from sonar_core.readers.formats import SIDECAR
from sonar_core.readers.image import BORDER_ROWS, brightness, is_false_colour, read_image
from sonar_core.readers.sidecar import Sidecar, read_sidecar
from sonar_core.readers.source import NO_SEABED, Source
from sonar_core.sidescan.picture import PictureStage
from sonar_core.tiling import Span, spans

_STRETCH_CELLS, _STRETCH_MARGIN_CELLS = 384, 48
_MAX_PINGS, _MAX_MARGIN_PINGS = 2048, 256
"""In a frame, however fine the picture is."""
_MAX_CELLS_A_PIXEL = 8


def open_waterfall(path: Path, config: FrameConfig, *_: object) -> "Waterfall":
    if path.suffix.lower() in SIDECAR.suffixes:
        sidecar = read_sidecar(path)
    elif config.resolution:
        sidecar = Sidecar(path.name, config.resolution, config.resolution)
    else:
        raise InputError("has no scale: give --resolution in metres a pixel, or pass its sidecar")
    layers = {
        name: _read_layer(path.parent / file) for name in LAYERS if (file := getattr(sidecar, name))
    }
    return Waterfall(path, read_image(path.parent / sidecar.image), sidecar, config, layers)


def _read_layer(path: Path) -> np.ndarray:
    layer = read_image(path)
    if layer.ndim != 2:
        raise InputError(f"{path} is a colour picture, not values in metres")
    return layer.astype(np.float32)


class Waterfall(Source):
    """`frames`, `stretches` and `whole` are the same prepared pixels, in different packaging."""

    pixels: Pixels

    def __init__(
        self,
        path: Path,
        image: np.ndarray,
        sidecar: Sidecar,
        config: FrameConfig,
        layers: dict[str, np.ndarray] | None = None,
    ) -> None:
        self.path, self._image, self._sidecar, self._config = path, image, sidecar, config
        self._layers = layers or {}
        pings, columns = image.shape[:2]
        along_m, across_m = sidecar.along_m, sidecar.across_m
        self._has_nadir = sidecar.nadir_column is not None or sidecar.altitude_m is not None
        self._nadir = (columns - 1) / 2 if sidecar.nadir_column is None else sidecar.nadir_column
        matrix = np.array([[0, along_m, 0], [-across_m, 0, self._nadir * across_m], [0, 0, 1]])
        self.pixels = Pixels(matrix, (pings, columns))
        finest_m = max(across_m, along_m) / _MAX_CELLS_A_PIXEL
        self._resolution_m = max(min(across_m, along_m), finest_m)

    @property
    def notes(self) -> list[str]:
        if "_stage" not in vars(self):
            return []
        water = (
            "The picture has a water column, which was left out. It is in slant range, so near the"
            " nadir objects look narrower than they are, and further from the track."
        )
        return self._stage.tone.notes + ([] if self._stage.nadir is None else [water])

    def frames(self) -> Iterator[Frame]:
        return self._frames(self._config.frame_length_m, self._config.margin_m(self._resolution_m))

    def stretches(self) -> Iterator[Frame]:
        length_m = max(self._config.frame_length_m, _STRETCH_CELLS * self._resolution_m)
        margin_m = _STRETCH_MARGIN_CELLS * self._resolution_m
        return self._frames(length_m, max(margin_m, self._config.margin_m(0)))

    def whole(self) -> Frame:
        """As a view from above, on the image's own pixels."""
        image = self._image
        if self._sidecar.along_m != self._sidecar.across_m:
            raise InputError(f"{self.path}: a pass needs square pixels: along_m equal to across_m")
        if image.ndim == 3 and not is_false_colour(image):
            layers = {"colour": np.ascontiguousarray(image[..., :3])}
            valid = ~np.isnan(self._recorded(slice(0, len(image))))
            amplitude = amplitude_from_colour(layers["colour"])
        else:
            layers, amplitude = {}, np.empty(self.pixels.shape, np.float32)
            for rows, _ in spans(len(image), _MAX_PINGS, 0):
                amplitude[rows] = self._stage.pings(rows)
            valid = ~np.isnan(amplitude)
        return Frame(self._from_above(), level(amplitude, valid), valid, valid, layers=layers)

    def pixels_under(self, frame: Frame) -> Pixels:
        return (
            self.pixels if frame.track else Pixels(self._from_above().matrix(), self.pixels.shape)
        )

    def describe(self) -> dict[str, str]:
        pings, columns = self._image.shape[:2]
        return {
            "size": f"{columns} x {pings} pixels",
            "swath": f"{columns * self._sidecar.across_m:.1f} m",
            "track": f"{pings * self._sidecar.along_m:.1f} m",
        }

    @cached_property
    def _stage(self) -> PictureStage:
        stage = PictureStage(
            self._recorded,
            self.pixels.shape,
            self._sidecar.along_m,
            self._nadir if self._has_nadir else None,
            may_be_logarithmic=not self._config.decibels,
            is_8_bit=self._image.dtype == np.uint8 and not self._config.decibels,
        )
        if not stage.has_seabed:
            raise InputError(f"{self.path}: {NO_SEABED}")
        return stage

    def _recorded(self, rows: slice) -> np.ndarray:
        first = max(rows.start - BORDER_ROWS, 0)
        around = self._image[first : rows.stop + BORDER_ROWS]
        amplitude = brightness(around, self._sidecar.nodata, self._config.decibels)
        return amplitude[rows.start - first : rows.stop - first]

    def _frames(self, length_m: float, margin_m: float) -> Iterator[Frame]:
        pings, along_m = len(self._image), self._sidecar.along_m
        size = min(max(1, round(length_m / along_m)), _MAX_PINGS)
        for span in spans(pings, size, min(round(margin_m / along_m), _MAX_MARGIN_PINGS)):
            self.progress = span.core.stop / pings
            yield self._frame(span)

    def _frame(self, span: Span) -> Frame:
        """Its cells are those of one lattice for the whole picture."""
        along_m, across_m, cell_m = (
            self._sidecar.along_m,
            self._sidecar.across_m,
            self._resolution_m,
        )
        pings, columns = self.pixels.shape
        cells_a_ping = along_m / cell_m
        first, last = (round(each * cells_a_ping) for each in (span.whole.start, span.whole.stop))
        ping = (np.arange(first, max(last, first + 1)) + 0.5) / cells_a_ping
        picture = np.ascontiguousarray(self._at_pings(ping, 1 / cells_a_ping).T)
        shape = (max(1, round(columns * across_m / cell_m)), len(ping))
        amplitude, valid = masked_resize(picture, ~np.isnan(picture), shape)
        ping = np.minimum(ping, pings - 0.5)
        owned = valid & (ping >= span.core.start) & (ping < span.core.stop)

        layers = {name: self._rows_of(layer, span.whole).T for name, layer in self._layers.items()}
        if along_m != across_m:
            layers[PING_SPACING] = np.full((1, 1), along_m, np.float32)
            layers[SAMPLE_SPACING] = np.full((1, 1), across_m, np.float32)
        # Rounding to whole cells stretches the swath a little, so it is centred.
        middle_y = (self._nadir + 0.5 - columns / 2) * across_m
        centre = Pose((first + len(ping) / 2) * cell_m - along_m / 2, middle_y)
        grid = Grid.centred(centre, cell_m, shape)
        return Frame(grid, amplitude, valid, owned, self._track(span.core), layers)

    def _at_pings(self, ping: np.ndarray, pings_a_cell: float) -> np.ndarray:
        """(cells, columns) between the picture's rows. Ping i reaches from i to i + 1."""
        if pings_a_cell == 1:
            return self._stage.pings(slice(int(ping[0]), int(ping[-1]) + 1))
        reach = max(pings_a_cell, 1.0)
        first, last = max(int(ping[0] - reach), 0), min(int(ping[-1] + reach) + 1, len(self._image))
        rows = self._stage.pings(slice(first, last))
        distance = np.abs(ping[:, None] - (np.arange(first, last) + 0.5))
        weights = csr_array(np.maximum(1 - distance / reach, 0).astype(np.float32))
        share = weights @ (~np.isnan(rows)).astype(np.float32)
        is_seen = share > weights.sum(axis=1)[:, None] / 2
        return weights @ np.nan_to_num(rows) / np.where(is_seen, share, np.float32(np.nan))

    def _rows_of(self, layer: np.ndarray, rows: slice) -> np.ndarray:
        middles = np.arange(rows.start, rows.stop) + 0.5
        return layer[(middles * len(layer) / len(self._image)).astype(int)]

    def _track(self, core: slice) -> Track:
        ping = np.arange(core.start, core.stop, dtype=float)
        x, zero, unknown = ping * self._sidecar.along_m, 0 * ping, np.nan * ping
        nadir = (x, zero) if self._has_nadir else (unknown, unknown)
        # Heights are measured in ground range, which a picture with a water column is not.
        altitude_m = self._sidecar.altitude_m if self._stage.nadir is None else None
        return Track(zero, ping, x, zero, zero, unknown, *nadir, zero + (altitude_m or np.nan))

    def _from_above(self) -> Grid:
        return Grid.centred(Pose(), self._sidecar.across_m, self.pixels.shape)
