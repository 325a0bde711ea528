"""The seabed stage, on pings: tone, bottom track, gain, usable range, and what is left out."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from benchmark import endless
from benchmark.seams import agreement
from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.errors import InputError
from sonar_core.ping import Altitude, Odometry, Ping, Side
from sonar_core.readers import open_source
from sonar_core.sidescan.builder import FrameBuilder
from sonar_core.writers.bag import write_bag
from sonar_perception.geohazard.detector import Detector
from sonar_perception.geohazard.line import scan
from support import real, texture

SLANT_M = np.arange(400) * 0.06


def line(echo, pings=400, spacing_m=0.15, altitude_m=None, seed=0):
    """`echo` gives the mean amplitude at each range, from the ping's number and side."""
    rng = np.random.default_rng(seed)
    for number in range(pings):
        time_s = 100 + number / 10
        yield Odometry(time_s, number * spacing_m, 0, 0)
        if altitude_m:
            yield Altitude(time_s, altitude_m)
        for side in Side:
            samples = echo(number, side) * np.sqrt(rng.gamma(2, 0.5, len(SLANT_M)))
            yield Ping(time_s, side, number, samples.astype("f4"), 0.06)


def bare(number, side):
    return np.where(SLANT_M > 5, 1000, 50)


def build(readings, **config):
    return list(FrameBuilder(FrameConfig(**config)).frames(readings))


def resampled(readings, change):
    return [r._replace(samples=change(r.samples)) if isinstance(r, Ping) else r for r in readings]


def ground_ranges_m(frames):
    cells = (each.grid.to_world(np.argwhere(each.core)[::50, ::-1]) for each in frames)
    return np.abs(np.concatenate(list(cells))[:, 1])


def test_neither_the_start_nor_the_frames_ends_change_the_mosaic():
    def drifting(reading):  # A gain that changes would step at each frame, if it could.
        if not isinstance(reading, Ping):
            return reading
        return reading._replace(samples=reading.samples * np.float32(1 + reading.number / 600))

    readings = list(map(drifting, endless.run(0, 260)))
    whole = build(readings)
    assert agreement(whole, build(readings, frame_length_m=11)) > 0.99
    settled = [each for each in build(readings[4 * 17 :]) if each.pose.x > 190]
    assert agreement(whole, settled) > 0.99


@pytest.mark.parametrize("name", ["xtf/scotsman-iver2.xtf", "other_sonars/reef_log_samples.xtf"])
def test_a_real_line_started_later_gives_the_same_mosaic(name):
    later = open_source(real(name), None, RecordingConfig(start=2.3))
    assert agreement(open_source(real(name)).frames(), later.frames()) > 0.99


@pytest.mark.parametrize(("unit_db", "kind"), [(1, "f4"), (0.5, "u1"), (1 / 256, "u2")])
def test_logarithmic_samples_give_the_frames_of_linear_ones(unit_db, kind):
    readings = list(endless.run(0, 40))
    logs = resampled(readings, lambda s: (20 * np.log10(s + 1.0) / unit_db).astype(kind))
    for linear, other in zip(build(readings), build(logs), strict=True):
        assert np.abs(linear.amplitude - other.amplitude)[linear.valid].mean() < 0.03


def test_a_real_reef_in_logarithmic_samples_is_rock():
    found = scan(open_source(real("other_sonars/reef_log_samples.xtf")), Detector()).detections
    assert sum(each.length_m * each.width_m for each in found if each.label == "rock") > 500


def test_a_faint_seabed_that_shows_on_one_side_at_a_time_is_tracked():
    def altitude_m(number):
        return 6 + 2 * np.sin(number / 80)

    def echo(number, side):
        shows = (number // 70 % 2 == 0) == (side == Side.PORT)
        fish = np.abs(SLANT_M - 3) < 0.1
        return 100 + 110 * shows * (altitude_m(number) < SLANT_M) + 900 * fish

    tracks = [each.track for each in build(line(echo))]
    ping, tracked_m = (
        np.concatenate([getattr(t, f) for t in tracks]) for f in ("ping", "altitude_m")
    )
    assert len(ping) > 300 and np.quantile(np.abs(tracked_m - altitude_m(ping)), 0.95) < 0.15


def test_a_real_faint_seabed_is_tracked_and_its_far_noise_is_not_seen():
    frames = list(open_source(real("other_sonars/dim_no_altitude.xtf")).frames())
    altitude_m = np.concatenate([each.track.altitude_m for each in frames])
    assert len(altitude_m) > 700 and altitude_m[[0, -1]] == approx([11.7, 19.8], abs=0.6)
    assert sum(each.core.sum() * each.grid.resolution_m**2 for each in frames) < 1900


def test_range_that_is_lost_in_noise_is_not_seen():
    def echo(number, side):
        return np.hypot(50, 3000 * np.exp(-(SLANT_M - 5) / 2) * (SLANT_M > 5))

    # The seabed is as loud as the noise at 13.2 m, which is 12.2 m over the ground.
    assert ground_ranges_m(build(line(echo, altitude_m=5))).max() == approx(12.5, abs=1)


def test_noise_that_grows_with_range_is_not_seen():
    mottled = texture(0, (400, len(SLANT_M))) ** 2

    def echo(number, side):
        seabed = 3000 * np.exp(-(SLANT_M - 5) / 2) * (SLANT_M > 5) * mottled[number]
        return np.hypot(8 * SLANT_M, seabed)

    assert 10 < ground_ranges_m(build(line(echo, altitude_m=5))).max() < 17


def test_featureless_seabed_and_a_long_shadow_are_seen():
    def echo(number, side):
        return np.where((SLANT_M > 10) & (150 < number < 280), 50, bare(number, side))

    frames = build(line(echo, altitude_m=5))
    area_m2 = sum(each.core.sum() * each.grid.resolution_m**2 for each in frames)
    assert area_m2 == approx(60 * 2 * (np.sqrt(24**2 - 5**2) - 0.6), rel=0.02)


@pytest.mark.parametrize("altitude_m", [None, 5])
def test_pings_of_noise_alone_are_an_error(tmp_path, altitude_m):
    write_bag(tmp_path / "bag", line(lambda *_: 50, altitude_m=altitude_m))
    with pytest.raises(InputError, match="no usable seabed: left out pings"):
        list(open_source(tmp_path / "bag").frames())


def test_saturated_near_range_is_no_data_and_a_clipped_highlight_stays_bright():
    def echo(number, side):
        rock = (np.abs(SLANT_M - 15) < 0.4) & (abs(number - 200) < 4)
        return np.select([SLANT_M < 5, SLANT_M < 8, rock], [5, 2000, 2000], 150)

    readings = resampled(line(echo, altitude_m=5), lambda s: s.clip(0, 255).astype("u1"))
    frames = build(readings)
    assert ground_ranges_m(frames).min() == approx(np.sqrt(8**2 - 5**2), abs=0.5)
    assert max(each.amplitude.max() for each in frames) > 4


@pytest.mark.parametrize(("spacing_m", "missing"), [(0.12, 0.25), (0.3, 0), (0.7, 0)])
def test_stretched_speckle_is_not_a_boulder(spacing_m, missing):
    lost = np.random.default_rng(3).random(600) < missing
    readings = line(bare, round(70 / spacing_m), spacing_m, 5, seed=4)
    frames = build(r for r in readings if not (isinstance(r, Ping) and lost[r.number]))
    assert np.median(frames[1].layers["ping_spacing_m"]) == approx(spacing_m, rel=0.4 + 3 * missing)
    detector = Detector()
    assert not [each for frame in frames for each in detector.detect(frame).detections]


FAULTS = ("no odometry", "hover", "blank", "repeat", "jump")


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from(FAULTS), st.integers(0, 299), st.integers(1, 150))))
def test_every_ping_is_in_one_frame_or_counted_once(faults):
    def has(fault, number):
        return any(name == fault and 0 <= number - at < count for name, at, count in faults)

    readings, x, rng = [], 0.0, np.random.default_rng(0)
    for number in range(300):
        x += 0 if has("hover", number) else 0.15 + 4 * has("jump", number)
        if not has("no odometry", number):
            readings.append(Odometry(100 + number / 10, x, 0, 0))
        echo = np.where(SLANT_M[::4] > 5, 50 if has("blank", number) else 1000, 50)
        ping = Ping(100 + number / 10, Side.PORT, number, echo * rng.rayleigh(1, 100), 0.24)
        readings += [ping] * (1 + has("repeat", number))
    dropped = Counter()
    framed = [
        n for f in FrameBuilder(FrameConfig(), dropped).frames(readings) for n in f.track.ping
    ]
    lost = sum(count for cause, count in dropped.items() if not cause.startswith("odometry"))
    assert len(set(framed)) == len(framed)
    assert len(framed) + lost == sum(isinstance(each, Ping) for each in readings)


def test_settings_that_no_sonar_has_are_refused():
    with pytest.raises(InputError, match=r"resolution is 0\.001"):
        FrameBuilder(FrameConfig(resolution=0.001))
    with pytest.raises(InputError, match="sonar_x_m"):
        FrameConfig(sonar_x_m=1e9)
