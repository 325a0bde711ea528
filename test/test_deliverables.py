"""What goes to the client obeys the review, and is in proportion to the seabed seen."""

import json
import re
import shutil
import subprocess

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from pytest import approx
from rasterio.windows import Window

from sonar_core import geodesy
from sonar_core.amplitude import from_grey
from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_core.raster import Raster
from sonar_core.writers.files import write_png
from sonar_perception.geohazard.coverage import density
from support import real, texture
from surveys import BOULDERS, CRS, ORIGIN, SHARED, command, edit, nearest, place, table, write_line


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """Two lines whose navigation differs by (3, -2) m, reviewed."""
    folder = tmp_path_factory.mktemp("reviewed")
    write_line(folder / "in" / "<b>a.xtf")
    write_line(folder / "in" / "b.xtf", 20, 1, lambda x, y: ORIGIN + np.array([x + 3, y - 2]))
    command("geohazards", folder / "in", *CRS, "--out", out := folder / "out")
    changes = {
        nearest(out, 9.5, -11)["id"]: {"review": "reject"},
        nearest(out, 21.5, -13)["id"]: {"review": "accept", "label": "wreck", "note": "<script>"},
    }
    edit(out, changes, {"lat": "54.1481", "lon": "9.0003", "length_m": "6", "label": "Rock"})
    shutil.rmtree(folder / "in")
    command("deliver", out)
    return out


def layer(out, name):
    meta, _, shapes, fields = pyogrio.raw.read(out / "detections.gpkg", layer=name)
    return shapely.from_wkb(shapes), dict(zip(meta["fields"], fields, strict=True))


def test_every_file_leaves_out_the_rejected_and_has_the_added(out):
    standing = {name for name, row in table(out).items() if row["review"] != "reject"}
    (rejected,) = table(out).keys() - standing
    features = json.loads((out / "detections.geojson").read_text())["features"]
    assert {each["properties"]["id"] for each in features} == standing and len(standing) == 9
    counts = {name: len(layer(out, name)[0]) for name in ("boulders", "rock", "targets", "tracks")}
    assert counts == {"boulders": 7, "rock": 1, "targets": 1, "tracks": 2}
    (rock,), fields = layer(out, "rock")
    assert rock.area == approx(9 * np.pi, rel=0.05) and fields["lat"] == approx([54.1481])

    page = (out / "report.html").read_text()
    assert all(name in page for name in standing) and rejected not in page
    for fact in (
        "<dt>Boulders</dt><dd>7<",
        "2023-11-14",
        "UTM zone 32N",
        "SHA-256",
        ": wreck</h2>",
    ):
        assert fact in page
    assert "&lt;b&gt;a.xtf" in page and "&lt;script&gt;" in page and "<script" not in page


def test_the_mosaic_is_shifted_to_lie_under_the_contacts(out):
    with rasterio.open(out / "mosaic.tif") as tif:
        assert tif.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG" and tif.overviews(1)
        grey = tif.read(1).astype(float)
        for at in BOULDERS:
            found = place(nearest(out, *np.add(at, (1.5, -1))))
            assert found == approx(np.add(at, (1.5, -1)), abs=0.5)
            row, column = tif.index(*(ORIGIN + found))
            near = grey[row - 5 : row + 6, column - 5 : column + 6]
            assert near.std() > 1.3 * grey[grey > 0].std()  # A highlight and its shadow.
    assert sum(row["sightings"] == "2" for row in table(out).values()) == len(SHARED)


def test_a_nadir_is_filled_from_another_line_whichever_comes_first(tmp_path):
    lines = [write_line(tmp_path / "a.xtf"), write_line(tmp_path / "b.xtf", 9, 1)]
    command(
        "geohazards", *lines, *CRS, "--min-score", 1, "--threshold", 1, "--out", tmp_path / "out"
    )

    def under(name, y):
        with rasterio.open(tmp_path / "out" / name) as tif:
            return np.ravel(list(tif.sample(ORIGIN + np.c_[np.linspace(3, 28, 200), [y] * 200])))

    for y, other in ((0, "b_mosaic.tif"), (9, "a_mosaic.tif")):
        assert under("mosaic.tif", y).all()
        assert under("mosaic.tif", y) == approx(under(other, y), abs=1)


@pytest.mark.skipif(not shutil.which("ogrinfo"), reason="needs GDAL's command-line tools")
def test_gdal_s_tools_read_the_gis_files(out):
    query = "SELECT ST_IsValid(geom) AS valid FROM targets"
    said = subprocess.run(
        ["ogrinfo", out / "detections.gpkg", "-sql", query], capture_output=True, text=True
    )
    assert "valid (Integer) = 1" in said.stdout and not said.stderr
    info = json.loads(subprocess.check_output(["gdalinfo", "-json", out / "mosaic.tif"]))
    assert info["metadata"]["IMAGE_STRUCTURE"]["LAYOUT"] == "COG"


def test_info_names_a_survey_s_lines_and_counts_its_reviews(out, capsys):
    command("info", out)
    said = capsys.readouterr().out
    assert "lines: <b>a.xtf, b.xtf\ncontacts: 10\naccepted: 2\nrejected: 1" in said


def test_the_map_of_a_long_line_is_cut_into_parts_that_can_be_seen(tmp_path):
    write_png(tmp_path / "a.png", (60 * texture(0, (1500, 64))).astype("u1"))
    command("geohazards", tmp_path / "a.png", "--resolution", 0.1, "--out", out := tmp_path / "out")
    page = (out / "report.html").read_text()
    sizes = np.array(re.findall(r'viewBox="0 0 (\d+) (\d+)"[^>]*"Part . of 3', page), float)
    assert sizes == approx(np.array([(500, 64)] * 3), abs=5)


def test_a_sliver_of_a_cell_has_no_density():
    seen, grid = Raster(0.5), Grid(Pose(), 0.5, (50, 64))
    seen.edit(
        grid, lambda cells, part: np.copyto(cells, part.sample(np.ones((50, 64), "u1"), grid))
    )
    per_hectare, _ = density(seen, np.array([(5, -5), (28, -5), (-90, 0)]))
    assert per_hectare[0, 0] == 16 and np.isnan(per_hectare[0, 1])


def test_outputs_grow_with_the_seabed_and_not_with_the_distance(tmp_path, caplog):
    def at(lon, lat, jump=0):
        return lambda x, y: (
            lon + x / 65_000 + jump * (x > 15),
            lat + y / 111_000 + jump * (x > 15),
        )

    places = {"a": at(9, 54), "far": at(11, 61.5), "zone": at(-170, -20), "jump": at(9, 55, 0.4)}
    for name, where in places.items():
        write_line(tmp_path / "in" / f"{name}.xtf", seed=len(name), place=where, degrees=True)
    command("geohazards", tmp_path / "in", "--out", out := tmp_path / "out")
    assert sum(each.stat().st_size for each in out.glob("*.tif")) < 2e6
    assert "too spread out" in caplog.text
    for row in table(out).values():
        lon, lat = geodesy.reproject((float(row["x"]), float(row["y"])), row["crs"], "EPSG:4326")
        assert (lon, lat) == approx((float(row["lon"]), float(row["lat"])), abs=1e-7)
    zones = {row["source"]: row["crs"] for row in table(out).values()}
    assert (zones["far.xtf"], zones["zone.xtf"]) == ("EPSG:32632", "EPSG:32702")
    assert layer(out, "tracks")[0].size == 4
    assert pyogrio.read_info(out / "detections.gpkg", "boulders")["crs"] == "EPSG:4326"


def test_csas_keeps_reviews_and_takes_lines_in_a_folder_for_separate_scenes(tmp_path):
    write_line(tmp_path / "in" / "a.xtf")
    write_line(
        tmp_path / "in" / "b.xtf", seed=1, place=lambda x, y: ORIGIN + np.array([x, y + 900])
    )
    out, options = tmp_path / "out", (*CRS, "--start", 1, "--model", "classical")
    command("csas", tmp_path / "in", *options, "--out", out)
    assert not list(out.glob("[!.]*/flow_*")) and (out / "b" / "saliency.tif").exists()
    edit(
        out,
        {},
        {"source": "b.xtf", "x": "500010", "y": "6000905", "length_m": "3", "label": "target"},
    )
    command("csas", tmp_path / "in" / "a.xtf", *options, "--out", out)
    added = nearest(out, 10, 905)
    assert (added["review"], added["scene"], added["lat"][:5]) == ("accept", "b", "54.15")
    assert added["id"] in layer(out, "targets")[1]["id"] and len(layer(out, "tracks")[0]) == 2
    assert "2023-11-14" in (page := (out / "report.html").read_text()) and "Boulders" not in page
    assert (out / "mask.png").read_bytes() == (out / "a" / "mask.png").read_bytes()


def test_a_real_line_s_polygons_are_valid(tmp_path):
    command("geohazards", real("xtf/scotsman-iver2.xtf"), "--out", tmp_path)
    features = json.loads((tmp_path / "detections.geojson").read_text())["features"]
    shapes = [shapely.geometry.shape(each["geometry"]) for each in features]
    assert any(each.area for each in shapes) and shapely.is_valid(shapes).all()
    wrecks, _ = layer(tmp_path, "targets")
    assert len(wrecks) and shapely.is_valid(wrecks).all()


def test_where_frames_end_changes_no_cell_of_a_real_mosaic(tmp_path):
    def mosaic(*options, bounds=None):
        out = tmp_path / str(options)
        command("geohazards", real("xtf/scotsman-iver2.xtf"), *options, "--out", out)
        with rasterio.open(out / "mosaic.tif") as tif:
            left, bottom, right, top = bounds or tif.bounds
            metres = left - tif.bounds.left, tif.bounds.top - top, right - left, top - bottom
            window = Window(*(round(each / tif.res[0]) for each in metres))
            return from_grey(tif.read(1, window=window, boundless=True)), tif.bounds

    usual, bounds = mosaic()
    for options in (("--frame-length-m", 11), ("--start", 2.3)):
        other, _ = mosaic(*options, bounds=bounds)
        both = (usual > 0) & (other > 0)
        decibels = 20 * np.log10(usual[both] / other[both])
        assert (
            both.sum() > 0.8 * np.count_nonzero(usual) and np.mean(np.abs(decibels) <= 0.5) > 0.99
        )
