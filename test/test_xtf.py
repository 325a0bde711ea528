"""XTF as sonars write it. Each file shows a disc whose place and size are known."""

import ctypes
import itertools
import math
from datetime import datetime, timedelta

import numpy as np
import pyproj
import pytest
import pyxtf
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from test_georeferencing import PLATE, PLATE_M, disc, survey

from benchmark import reading
from benchmark.xtf_writer import write_xtf
from sonar_core import geodesy
from sonar_core.config import RecordingConfig
from sonar_core.errors import InputError
from sonar_core.ping import Ping, Side
from sonar_core.readers import open_source
from support import real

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


def towed(ship=True, sensor_astern=False, depth_m=12, **fields):
    """The recorded position is 35 m ahead of the sonar."""

    def edit(ping):
        sonar = ping.SensorXcoordinate, ping.SensorYcoordinate
        ahead = (
            sonar[0] + 35 * math.cos(math.radians(60)),
            sonar[1] + 35 * math.sin(math.radians(60)),
        )
        move(ping, *(sonar if sensor_astern else ahead))
        if ship:
            ping.ShipXcoordinate, ping.ShipYcoordinate = ahead
        for name, value in (fields | {"SensorDepth": depth_m}).items():
            setattr(ping, name, value)

    return edit


def heading_in_attitude_packets(ping):
    heading, ping.SensorHeading = ping.SensorHeading, 0
    return packet(pyxtf.XTFAttitudeData, 3, Heading=heading)


def stamped(change):
    """`change` gives the seconds to add to the clock, from the ping's number."""
    numbers = itertools.count()

    def edit(ping):
        fields = ping.Year, ping.Month, ping.Day, ping.Hour, ping.Minute, ping.Second
        when = datetime(*fields) + timedelta(seconds=change(next(numbers)))
        ping.Year, ping.Month, ping.Day, ping.Hour, ping.Minute, ping.Second = when.timetuple()[:6]

    return edit


def weighted():
    rng = np.random.default_rng(0)

    def store(own, samples):
        own.Weight = int(rng.integers(-2, 4))
        return samples * 2.0**own.Weight

    return store


def delayed(range_from_sonar):
    def store(own, samples):
        own.TimeDelay, own.TimeDuration = 4 / 750, 26 / 750
        own.SlantRange = 30 if range_from_sonar else 26
        return samples[80:] if own.ChannelNumber else samples[:-80]

    return store


def setting(**fields):
    def edit(header):
        for name, value in fields.items():
            setattr(header, name, value)

    return edit


def backwards(channel):
    return lambda own, samples: samples[:: -1 if own.ChannelNumber == channel else 1]


def frequency_in_pings(own, samples):
    own.Frequency = (100, 900, 100, 900)[own.ChannelNumber]
    return samples


PORT, STARBOARD = Side
FOUR = ((STARBOARD, 100), (PORT, 900), (PORT, 100), (STARBOARD, 900))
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
    "four channels": {"channels": FOUR},
    "8 bits": {"kind": "u1"},
    "32 bits": {"kind": "<u4"},
    "floats": {"kind": "<f4"},
    "undeclared floats": {"kind": "<f4", "edit_info": setting(SampleFormat=0)},
    "signed": {"kind": "<i2", "store": lambda own, samples: samples * np.tile([1, -1], 300)},
    "a few below zero": {"kind": "<i2", "store": lambda own, s: s - np.tile([0, 40], 300)},
    "a weight for each ping": {"store": weighted()},
    "a delay, and range from the sonar": {"store": delayed(True)},
    "a delay, and range from the first sample": {"store": delayed(False)},
    "port near first": {"store": backwards(0)},
    "starboard far first": {"store": backwards(1)},
    "port near first, no altitude": {
        "store": backwards(0),
        "edit": setting(SensorPrimaryAltitude=0),
    },
    "frequency only in the pings": {
        "channels": FOUR,
        "edit_info": setting(Frequency=0),
        "store": frequency_in_pings,
    },
    "layback": {"edit": towed(Layback=35)},
    "layback, no ship": {"edit": towed(ship=False, Layback=35)},
    "layback applied already": {"edit": towed(sensor_astern=True, Layback=35)},
    "cable out": {"edit": towed(CableOut=37)},
    "cable out, and a position of its own": {"edit": towed(sensor_astern=True, CableOut=37)},
    "a mount that takes out the pitch": {
        "edit": setting(SensorPitch=15),
        "edit_info": setting(OffsetPitch=-15),
    },
    "a stamp an hour late": {"edit": stamped(lambda n: 3600 * (n == 100))},
    "a stamp 3 s late": {"edit": stamped(lambda n: 3 * (n == 170))},
    "a wrong first stamp": {"edit": stamped(lambda n: -9e5 * (n == 0))},
    "a clock set back an hour": {"edit": stamped(lambda n: -3600 * (n >= 180))},
    "a clock set back 2 s": {"edit": stamped(lambda n: -2 * (n >= 180))},
    "a clock set forward": {"edit": stamped(lambda n: 3600 * (n >= 180))},
    "whole seconds": {"edit": setting(HSeconds=0)},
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


def test_a_crab_angle_in_attitude_packets(tmp_path):
    write_xtf(tmp_path / "a.xtf", survey(60, 12, crab_deg=15), edit=heading_in_attitude_packets)
    assert disc(open_source(tmp_path / "a.xtf").frames())[0] == approx(PROJECTED, abs=0.15, rel=0)


def test_a_layback_from_the_cable_is_said_and_widens_sigma(tmp_path):
    write_xtf(tmp_path / "a.xtf", READINGS, edit=towed(CableOut=37))
    source = open_source(tmp_path / "a.xtf")
    list(source.frames())
    assert source.position_sigma_m == approx(3.5) and "layback of 35 m" in source.notes[0]


@pytest.mark.parametrize("name", ["a wrong first stamp", "a clock set back an hour"])
def test_start_counts_repaired_time(tmp_path, name):
    change = {"a wrong first stamp": lambda n: -9e5 * (n == 0)}.get(
        name, lambda n: -3600 * (n > 50)
    )
    write_xtf(tmp_path / "a.xtf", READINGS, edit=stamped(change))
    readings = open_source(tmp_path / "a.xtf", None, RecordingConfig(start=10, end=20)).readings()
    numbers = [each.number for each in readings if isinstance(each, Ping)]
    assert (min(numbers), max(numbers)) == approx((125, 250), abs=1.5)


def test_a_frequency_is_chosen_or_the_choices_are_listed(tmp_path):
    write_xtf(tmp_path / "a.xtf", READINGS[:80], channels=FOUR)

    def brightest(frequency):
        source = open_source(tmp_path / "a.xtf", None, RecordingConfig(frequency=frequency))
        return max(each.samples.max() for each in source.readings() if isinstance(each, Ping))

    assert brightest("high") == brightest("850") == 1000
    assert brightest("low") == brightest("100 kHz") == 7
    with pytest.raises(InputError, match="it has pings at 100 kHz and 900 kHz"):
        brightest("400")


@pytest.mark.parametrize("name", reading.FORMS)
def test_another_writer_s_forms_give_the_six_boulders(name):
    real("xtf_forms")
    figures = reading.form(name)
    assert figures["records"] == 6
    assert figures["place_error_m"] < 0.5 and figures["height_error_share"] <= 1 / 3
