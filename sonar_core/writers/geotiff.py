"""A grid to a GeoTIFF, a tile at a time. Tiles with no data take no room."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from sonar_core.grid import Grid
from sonar_core.raster import Raster
from sonar_core.writers.files import atomic

Tiles = Iterable[tuple[int, int, np.ndarray]]
"""Each with its left and top in the grid."""
BLOCK = 512
_CACHE_MB = 64


def write_raster(path: Path, raster: Raster, crs: str | None, nodata: int | None = 0) -> None:
    write_geotiff(path, raster.grid, crs, raster.tiles(), "uint8", nodata)


def write_geotiff(
    path: Path, grid: Grid, crs: str | None, tiles: Tiles, dtype: str, nodata: float | None
) -> None:
    with atomic(path) as scratch:
        _write(scratch, grid, crs, tiles, dtype=dtype, nodata=nodata, compress="deflate", zlevel=1)


def write_cloud_optimised(path: Path, grid: Grid, crs: str | None, tiles: Tiles) -> None:
    """Grey levels with overviews. 0 is no data."""
    import rasterio
    import rasterio.shutil

    with atomic(path) as scratch, rasterio.Env(GDAL_CACHEMAX=_CACHE_MB):
        plain = scratch.with_name("plain")
        _write(plain, grid, crs, tiles, dtype="uint8", nodata=0)
        options = {"compress": "deflate", "level": 1, "overview_resampling": "average"}
        rasterio.shutil.copy(
            plain, scratch, "COG", blocksize=BLOCK, sparse_ok=True, bigtiff="if_safer", **options
        )


def _write(path: Path, grid: Grid, crs: str | None, tiles: Tiles, **options: object) -> None:
    import rasterio
    from rasterio.windows import Window

    corners = grid.matrix() @ [[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]]
    profile = {
        "driver": "GTiff",
        "width": grid.shape[1],
        "height": grid.shape[0],
        "count": 1,
        "crs": crs,
        "transform": rasterio.Affine(*corners[:2].ravel()),
        "tiled": True,
        "blockxsize": BLOCK,
        "blockysize": BLOCK,
        "sparse_ok": True,
        "bigtiff": "if_safer",
    }
    with (
        rasterio.Env(GDAL_CACHEMAX=_CACHE_MB),
        rasterio.open(path, "w", **profile, **options) as tif,
    ):
        for left, top, tile in tiles:
            tif.write(tile, 1, window=Window(left, top, *tile.shape[::-1]))
