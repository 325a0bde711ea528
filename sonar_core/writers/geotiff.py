"""A north-up grid to a GeoTIFF, a tile at a time."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from sonar_core.grid import Grid
from sonar_core.raster import Raster
from sonar_core.writers.files import atomic


def write_raster(path: Path, raster: Raster, crs: str | None, nodata: int | None = 0) -> None:
    write_geotiff(path, raster.grid, crs, raster.tiles(), "uint8", nodata)


def write_geotiff(
    path: Path,
    grid: Grid,
    crs: str | None,
    tiles: Iterable[tuple[int, int, np.ndarray]],
    dtype: str,
    nodata: float | None,
) -> None:
    """Each tile comes with its left and top in the grid."""
    import rasterio
    from rasterio.windows import Window

    origin, cell_m, (rows, columns) = grid
    profile = {
        "driver": "GTiff",
        "width": columns,
        "height": rows,
        "count": 1,
        "dtype": dtype,
        "nodata": nodata,
        "crs": crs,
        "transform": rasterio.Affine(cell_m, 0, origin.x, 0, -cell_m, origin.y),
        "tiled": True,
        "compress": "deflate",
        "zlevel": 1,
        "bigtiff": "if_safer",
    }
    with (
        rasterio.Env(GDAL_CACHEMAX=64),
        atomic(path) as scratch,
        rasterio.open(scratch, "w", **profile) as tif,
    ):
        for left, top, tile in tiles:
            tif.write(tile, 1, window=Window(left, top, *tile.shape[::-1]))
