import numpy as np
import pytest
import rasterio
from PIL import Image
from pytest import approx
from test_georeferencing import survey

from sonar_core import geodesy
from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.errors import InputError
from sonar_core.ping import Ping
from sonar_core.readers import open_source
from sonar_core.readers.folder import inputs_in
from sonar_core.sidescan.builder import FrameBuilder
from sonar_core.writers.bag import write_bag
from support import real, texture

SIDECAR = "image: line.png\nacross_m: 0.2\nalong_m: 0.4\nnadir_column: 50\nnodata: 0\n"


@pytest.fixture
def line(tmp_path):
    image = (60 * texture(0, (120, 101))).clip(1, 200).astype("u1")
    image[49:52, 19:22] = 255
    Image.fromarray(image).save(tmp_path / "line.png")
    return tmp_path / "line.yaml"


def brightest(source):
    frame = max(source.frames(), key=lambda each: (each.amplitude * each.core).max())
    cells = np.argwhere(frame.amplitude > 0.8 * frame.amplitude.max())
    return frame.grid.to_world(cells.mean(axis=0)[::-1])


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_bag_gives_the_frames_of_its_readings(tmp_path, storage):
    readings = list(survey(30, 10))
    write_bag(tmp_path / "bag", readings, "EPSG:32632", storage)
    source = open_source(tmp_path / "bag")
    assert source.crs == "EPSG:32632"
    for ours, stored in zip(
        FrameBuilder(FrameConfig()).frames(readings), source.frames(), strict=True
    ):
        assert stored.pose == approx(ours.pose, abs=1e-6)
        assert np.abs(stored.amplitude - ours.amplitude).mean() < 1e-3


def test_start_and_end_select_a_leg(tmp_path):
    write_bag(tmp_path / "bag", survey(0, 10))
    source = open_source(tmp_path / "bag", recording=RecordingConfig(start=10, end=20))
    times = [each.time_s for each in source.readings() if isinstance(each, Ping)]
    assert (min(times), max(times)) == approx((110, 120), abs=0.1)


def test_a_waterfall_runs_along_x_with_port_on_the_left(line):
    line.write_text(SIDECAR)
    assert brightest(open_source(line)) == approx((50 * 0.4, 30 * 0.2), abs=0.15)


@pytest.mark.parametrize(
    "data",
    [
        SIDECAR.replace("\n", "\r\n").encode("utf-8-sig"),
        SIDECAR.encode("utf-16"),
        SIDECAR.replace("0.2", "2e-1").replace("50", "050").encode(),
    ],
)
def test_a_sidecar_as_people_save_it(line, data):
    line.write_bytes(data)
    assert brightest(open_source(line)) == approx((20, 6), abs=0.15)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("across_m", "acros_m", "did you mean across_m"),
        ("0.2", "0,2", "across_m"),
        ("0.4", "-1", "along_m"),
        ("line.png", "gone.png", "gone.png"),
        ("nodata: 0", "along_m: 1", "one value"),
    ],
)
def test_a_wrong_sidecar_is_refused_by_name(line, old, new, cause):
    line.write_text(SIDECAR.replace(old, new))
    with pytest.raises(InputError, match=cause):
        open_source(line)


def test_a_folder_counts_an_image_and_its_sidecar_once(line):
    line.write_text(SIDECAR)
    (line.parent / "._line.png").write_bytes(b"")
    assert inputs_in(line.parent) == [line]


def test_a_geotiff_keeps_its_place(tmp_path):
    image = (60 * texture(0, (200, 300))).clip(1, 150).astype("u1")
    image[39:42, 249:252] = 255
    place = {"crs": "EPSG:32632", "transform": rasterio.Affine(0.1, 0, 5e5, 0, -0.1, 6e6)}
    with rasterio.open(
        tmp_path / "m.tif", "w", "GTiff", 300, 200, 1, dtype="uint8", **place
    ) as tif:
        tif.write(image, 1)
    assert brightest(open_source(tmp_path / "m.tif")) == approx((5e5 + 25.05, 6e6 - 4.05), abs=0.06)


@pytest.mark.parametrize(("bearing", "channel"), [(0, 0), (120, 2), (240, 1)])
def test_hue_is_the_bearing_of_the_echo(tmp_path, bearing, channel):
    aspect_deg, stack = np.arange(0, 360, 10.0), np.ones((36, 16, 16), "f4")
    stack[bearing // 10, 8, 8] = 100
    np.savez(tmp_path / "p.npz", subapertures=stack, aspect_deg=aspect_deg, resolution_m=0.1)
    colour = open_source(tmp_path / "p.npz").whole().layers["colour"].astype(int)
    assert colour[8, 8, channel] - np.delete(colour[8, 8], channel).max() > 100
    assert np.ptp(colour[0, 0]) <= 1


@pytest.mark.parametrize(
    "name", ["a.xtf", "a.mcap", "a.db3", "a.png", "a.tif", "a.npz", "a.yaml", "a.doc"]
)
def test_rubbish_is_refused_with_its_name(tmp_path, name):
    (tmp_path / name).write_bytes(np.random.default_rng(0).bytes(3000))
    with pytest.raises(InputError, match=name):
        list(open_source(tmp_path / name, FrameConfig(resolution=0.1)).frames())


def test_a_real_xtf_leaves_out_its_fix_at_zero():
    source = open_source(real("xtf/scotsman-iver2.xtf"))
    places = np.array([each.pose[:2] for each in source.frames()])
    assert np.ptp(places, axis=0).max() < 100
    assert abs(geodesy.reproject(places[0], source.crs, geodesy.WGS84)[1]) > 40


def test_a_cut_xtf_keeps_its_whole_pings(tmp_path, caplog):
    data = real("xtf/Demowreck.xtf").read_bytes()
    (tmp_path / "cut.xtf").write_bytes(data[: len(data) // 3])
    assert len(list(open_source(tmp_path / "cut.xtf").frames())) > 2
    assert "cut.xtf" in caplog.text
