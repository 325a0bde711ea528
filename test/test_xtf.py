"""XTF as sonars write it. Each file shows a disc whose place and size are known."""

import ctypes
import math

import numpy as np
import pyproj
import pytest
import pyxtf
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from test_georeferencing import PLATE, PLATE_M, disc, survey

from benchmark.xtf_writer import write_xtf
from sonar_core import geodesy
from sonar_core.config import RecordingConfig
from sonar_core.errors import InputError
from sonar_core.ping import Ping, Side
from sonar_core.readers import open_source

READINGS = list(survey(60, 12))
PROJECTED = np.add(PLATE, (5e5, 6e6))


def move(ping, x, y):
    ping.SensorXcoordinate, ping.SensorYcoordinate = x, y


def sometimes(offset):
    def edit(ping):
        if ping.HSeconds == 0 and ping.Second % 10 == 0:
            move(ping, *offset(ping.SensorXcoordinate, ping.SensorYcoordinate))

    return edit


def in_ship_fields(ping):
    ping.ShipXcoordinate, ping.ShipYcoordinate = ping.SensorXcoordinate, ping.SensorYcoordinate
    move(ping, 0, 0)


def packet(kind, code, **fields):
    made = kind()
    made.MagicNumber, made.HeaderType, made.NumBytesThisRecord = 0xFACE, code, ctypes.sizeof(kind)
    for name, value in fields.items():
        setattr(made, name, value)
    return bytes(made)


def in_packets(kind, code):
    def edit(ping):
        place = {"RawXcoordinate": ping.SensorXcoordinate, "RawYcoordinate": ping.SensorYcoordinate}
        move(ping, 0, 0)
        return packet(kind, code, **place)

    return edit


def held_for_a_second():
    fixes = {}
    return lambda ping: move(
        ping, *fixes.setdefault(ping.Second, (ping.SensorXcoordinate, ping.SensorYcoordinate))
    )


PORT, STARBOARD = Side
QUIRKS = {
    "clean": {},
    "fixes at (0, 0)": {"edit": sometimes(lambda x, y: (0, 0))},
    "spikes": {"edit": sometimes(lambda x, y: (x + 300, y - 40))},
    "NaN fixes": {"edit": sometimes(lambda x, y: (math.nan, y))},
    "ship fields": {"edit": in_ship_fields},
    "navigation packets": {"edit": in_packets(pyxtf.XTFHeaderNavigation, 42)},
    "raw position packets": {"edit": in_packets(pyxtf.XTFPosRawNavigation, 107)},
    "1 Hz fixes": {"edit": held_for_a_second()},
    "no altitude": {"edit": lambda ping: setattr(ping, "SensorPrimaryAltitude", 0)},
    "no heading": {"edit": lambda ping: setattr(ping, "SensorHeading", 0)},
    "other packets": {"edit": lambda ping: packet(pyxtf.XTFAttitudeData, 3)},
    "four channels": {"channels": ((STARBOARD, 100), (PORT, 900), (PORT, 100), (STARBOARD, 900))},
    "8 bits": {"kind": "u1"},
    "32 bits": {"kind": "<u4"},
    "floats": {"kind": "<f4"},
}


@pytest.mark.parametrize("name", QUIRKS)
def test_a_quirk_moves_nothing(tmp_path, name):
    write_xtf(tmp_path / "é A.XTF", READINGS, **QUIRKS[name])
    source = open_source(tmp_path / "é A.XTF")
    centre, widths = disc(source.frames())
    assert centre == approx(PROJECTED, abs=0.15, rel=0) and widths == approx([PLATE_M] * 2, abs=0.2)
    assert source.crs is None


def test_projected_metres_take_the_crs_that_is_given(tmp_path):
    write_xtf(tmp_path / "a.xtf", READINGS)
    assert (
        open_source(tmp_path / "a.xtf", None, RecordingConfig(crs="epsg:32632")).crs == "EPSG:32632"
    )
    with pytest.raises(InputError, match="not a projection in metres"):
        open_source(tmp_path / "a.xtf", None, RecordingConfig(crs="EPSG:4326"))


@pytest.mark.parametrize("lon_lat", [(180, -17), (6, 60), (20, 83.9), (-120, 88), (170, -84)])
def test_degrees_anywhere_on_earth(tmp_path, lon_lat):
    local = pyproj.Proj(geodesy.anchored_crs(*lon_lat, *PLATE))
    write_xtf(tmp_path / "a.xtf", READINGS, lambda x, y: local(x, y, inverse=True), degrees=True)
    source = open_source(tmp_path / "a.xtf")
    centre, widths = disc(source.frames())
    assert local(*geodesy.reproject(centre, source.crs, geodesy.WGS84)) == approx(PLATE, abs=0.2)
    assert widths == approx([PLATE_M] * 2, abs=0.2)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    write_xtf(path := tmp_path_factory.mktemp("xtf") / "whole.xtf", READINGS[: 4 * 40])
    return path


@given(st.integers(3, 39), st.integers(1, 2783))
def test_a_cut_file_keeps_its_whole_pings(small, pings, extra):
    small.with_name("cut.xtf").write_bytes(small.read_bytes()[: 1024 + 2784 * pings + extra])
    kept = [
        each
        for each in open_source(small.with_name("cut.xtf")).readings()
        if isinstance(each, Ping)
    ]
    assert len(kept) == 2 * pings
    assert np.array_equal(kept[-1].samples, READINGS[4 * pings - 1].samples)


def test_a_cut_file_is_named_in_a_warning(small, caplog):
    small.with_name("short.xtf").write_bytes(small.read_bytes()[:-9])
    assert list(open_source(small.with_name("short.xtf")).frames())
    assert "short.xtf: damaged or cut off" in caplog.text
