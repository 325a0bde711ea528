"""The seabed stage, on waterfall pictures and mosaics."""

from pathlib import Path

import numpy as np
import pytest
import rasterio
from pytest import approx

from sonar_core import geodesy
from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.errors import InputError
from sonar_core.readers import open_source
from sonar_core.readers.sidecar import Sidecar
from sonar_core.readers.waterfall import Waterfall
from support import real, speckled, texture

SEABED = 1000 * speckled(texture(0, (600, 400)) ** 0.5, 1)
COLUMN = np.arange(400)
EDGE = 70 + 25 * np.sin(np.arange(600) / 60)[:, None]


def picture(image, along_m=0.1, **sidecar):
    return Waterfall(Path("line"), image, Sidecar("", 0.1, along_m, **sidecar), FrameConfig())


def cores(frames):
    return np.hstack([each.amplitude[:, each.core.any(axis=0)] for each in frames])


@pytest.mark.parametrize("sidecar", [{}, {"nadir_column": 199.5}, {"along_m": 0.27}], ids=str)
def test_frames_stretches_and_the_whole_are_the_same_pixels(sidecar):
    image = SEABED * np.linspace(0.3, 2, 400) * np.linspace(1, 2, 600)[:, None]
    source = picture((image / 30).clip(1, 254).astype("u1"), **sidecar)
    framed = cores(source.frames())
    assert framed == approx(cores(source.stretches()), rel=1e-5)
    assert np.median(framed[:40]) == approx(np.median(framed[-40:]), rel=0.25)
    if "along_m" not in sidecar:
        whole = source.whole().amplitude.T
        assert whole / np.median(whole) == approx(framed / np.median(framed), rel=1e-4)


@pytest.mark.parametrize("layout", ["left", "right", "middle"])
@pytest.mark.parametrize("water", [0.05, 0.1 + 0.8 * np.exp(-COLUMN / 25)], ids=["silent", "noisy"])
def test_a_water_column_is_no_data(layout, water):
    def arranged(side):
        return {"left": side, "right": side[:, ::-1], "middle": np.c_[side[:, ::-1], side]}[layout]

    source = picture(arranged(SEABED * np.where(COLUMN < EDGE, water, 1)))
    assert (source.whole().valid != arranged(COLUMN >= EDGE)).mean() < 0.01
    assert "water column" in source.notes[0]


@pytest.mark.parametrize(
    "shade",
    [
        np.where(COLUMN < EDGE, 0.3, 1),
        np.where((COLUMN > EDGE - 35) & (COLUMN < EDGE + 10), 0.05, 1),
        np.where((COLUMN < EDGE) & (np.arange(600) // 200 == 1)[:, None], 0.03, 1),
        np.linspace(0.05, 1, 400),
    ],
    ids=["mud", "a long shadow", "a shadow to the edge", "range loss"],
)
def test_dark_seabed_is_not_a_water_column(shade):
    assert picture(SEABED * shade).whole().valid.all()


def test_real_water_columns_hold_hardly_any_hazard():
    from benchmark.reading import water_columns

    real("water_column")
    figures = water_columns()
    assert figures["hazards_in_water"] <= 3 and figures["seabed_lost"] < 0.03


def test_a_logarithmic_picture_gives_the_linear_one():
    logs = picture((40 * np.log10(SEABED)).astype("u1"))
    assert np.abs(logs.whole().amplitude - picture(SEABED).whole().amplitude).mean() < 0.03
    assert logs.notes == ["The samples look logarithmic, and were read at 0.5 dB a unit."]


@pytest.mark.parametrize("looks", [1, 2, 4])
def test_a_picture_in_decibels_keeps_its_contrast_whatever_its_looks(looks):
    power = np.random.default_rng(looks).gamma(looks, 1 / looks, SEABED.shape)
    amplitude = np.sqrt(power * texture(0, SEABED.shape))
    exported = (180 + 80 * np.log10(amplitude)).clip(1, 255).astype("u1")
    read, linear = (picture(each).whole().amplitude for each in (exported, amplitude.astype("f4")))
    assert np.abs(read - linear).mean() < 0.03


@pytest.mark.parametrize("value", [0, 90, np.nan])
def test_a_picture_without_seabed_is_an_error(value):
    with pytest.raises(InputError, match="no usable seabed"):
        list(picture(np.full((200, 100), value, "f4")).frames())


def mosaic(path, image, crs, pixel, corner):
    place = {"crs": crs, "transform": rasterio.Affine(pixel, 0, corner[0], 0, -pixel, corner[1])}
    with rasterio.open(path, "w", "GTiff", *image.shape[::-1], 1, dtype="float32", **place) as tif:
        tif.write(image.astype("f4"), 1)
    return path


def test_a_mosaic_s_tiles_share_one_level(tmp_path):
    image = np.tile(SEABED[:200], 5) * np.linspace(1, 4, 2000)
    first, second = open_source(
        mosaic(tmp_path / "a.tif", image, "EPSG:32632", 0.1, (5e5, 6e6))
    ).frames()
    assert first.amplitude[:, -128:] == approx(second.amplitude[:, :128], rel=1e-4)


def test_a_mosaic_in_degrees_that_names_no_crs(tmp_path):
    path = mosaic(tmp_path / "a.tif", SEABED, None, 1e-6, (4, 54))
    with pytest.raises(InputError, match=r"degrees.*--crs EPSG:4326"):
        open_source(path)
    source = open_source(path, None, RecordingConfig(crs="EPSG:4326"))
    centre = geodesy.reproject(source.whole().grid.centre[:2], source.crs, geodesy.WGS84)
    assert centre == approx((4.0002, 53.9997), abs=2e-6, rel=0)


@pytest.mark.parametrize(("unit", "metres"), [("metre", 1), ("foot", 0.3048)])
def test_a_mosaic_on_a_site_grid(tmp_path, unit, metres):
    site = f'LOCAL_CS["Quay",UNIT["{unit}",{metres}],AXIS["Easting",EAST],AXIS["Northing",NORTH]]'
    source = open_source(mosaic(tmp_path / "a.tif", SEABED, site, 0.2, (1000, 2000)))
    assert source.crs is None and "site grid" in source.notes[0]
    assert source.whole().grid.centre[:2] == approx((1040 * metres, 1940 * metres))


def test_a_blank_mosaic_is_an_error(tmp_path):
    path = mosaic(tmp_path / "a.tif", 0 * SEABED, "EPSG:32632", 0.1, (5e5, 6e6))
    with pytest.raises(InputError, match=r"a\.tif: no usable seabed"):
        list(open_source(path).frames())
