"""What drivers and navigation do wrong, sent to a real frame_builder. The disc must stay put."""

import math
import time
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from test_georeferencing import PLATE, PLATE_M, disc, survey

from support import HAS_ROS, NO_ROS

if not HAS_ROS:
    pytest.skip(NO_ROS, allow_module_level=True)

from rclpy.qos import QoSProfile, ReliabilityPolicy

from benchmark.graph import Graph
from sonar_auv.msg import SonarFrame
from sonar_core.messages.decode import SIDES
from sonar_core.messages.encode import encode
from sonar_core.messages.types import TOPIC_TYPES, message_class, typestore
from sonar_core.ping import Altitude, Odometry, Ping, Side
from sonar_core.ros import frames

CLEAN = list(survey(40, 12, speed=2.5, length_m=64))


class Builder:
    """One process takes every case, each as the next loop of a bag."""

    def __init__(self, graph, reliability=ReliabilityPolicy.RELIABLE, **settings):
        self.graph, self.heard = graph, graph.listen(SonarFrame, "frames")
        self.process = graph.start("sonar_core.nodes.frame_builder", **settings)
        qos = QoSProfile(depth=2000, reliability=reliability)
        self.topics = {
            name: graph.talk(message_class(TOPIC_TYPES[name]), name, qos)
            for name in (*SIDES, "odom", "altitude")
        }
        graph.status("frame_builder")
        graph.until(lambda: graph.node.count_publishers("frames"))
        graph.spin(0.5)

    def send(self, readings, edit):
        self.heard.clear()
        for number, reading in enumerate(readings):
            topic, data = encode(reading)
            message = edit(topic, typestore().deserialize_cdr(data, TOPIC_TYPES[topic]))
            self.topics[topic].publish(
                bytes(typestore().serialize_cdr(message, TOPIC_TYPES[topic]))
            )
            if number % 16 == 0:
                time.sleep(0.005)

    def play(self, readings, edit=lambda topic, message: message):
        """The frames up to the end of the disc."""
        self.send(readings, edit)
        self.graph.until(self._passed_the_disc)
        self.graph.spin(0.2)
        made = list(map(frames.from_message, self.heard))
        return made[int(np.argmin([each.time_s for each in made])) :]

    def dropped(self, cause, count):
        self.graph.until(
            lambda: int(self.graph.status("frame_builder").get(f"dropped {cause}", 0)) >= count
        )

    def _passed_the_disc(self):
        ends = [each.track.time_s[-1] for each in self.heard]
        return ends and min(ends) < 111 and ends[-1] > 112.5


@pytest.fixture(scope="module")
def builder():
    with Graph() as graph:
        yield Builder(graph)


def assert_disc(made, slack_m=0.12):
    centre, widths = disc(made)
    assert centre == approx(PLATE, abs=slack_m) and widths == approx([PLATE_M] * 2, abs=0.2)


def changed(kind, change, readings=CLEAN):
    """`change` gives a reading of that kind anew, or None to leave it out."""
    return [new for each in readings if (new := change(each) if isinstance(each, kind) else each)]


def auto_range(ping):
    half = ping._replace(samples=ping.samples[::2], step_m=2 * ping.step_m)
    return (ping, half, ping._replace(samples=ping.samples[40:500], sample0=40))[
        ping.number // 7 % 3
    ]


def pausing(turn):
    """It stops for 4 s at 101 s, and turns on the spot by `turn` and back."""
    for reading in CLEAN:
        yield reading._replace(time_s=reading.time_s + 4 * (reading.time_s > 101.01))
        if isinstance(reading, Ping) and reading.number == 12 and reading.side == Side.STARBOARD:
            for step in range(1, 51):
                for held in CLEAN[48:52]:
                    if isinstance(held, Odometry):
                        held = held._replace(yaw=held.yaw + turn * math.sin(step * math.pi / 50))
                    yield held._replace(time_s=held.time_s + 0.08 * step)


HARMLESS = {
    "clean": CLEAN,
    "one side silent": changed(Ping, lambda p: p.side == Side.PORT and p),
    "odometry 8 s late": sorted(
        CLEAN, key=lambda each: each.time_s + 8 * isinstance(each, Odometry)
    ),
    "no altitude": changed(Altitude, lambda a: None),
    "altitude that stops": changed(Altitude, lambda a: a.time_s < 102 and a),
    "altitude that is stuck": changed(Altitude, lambda a: a._replace(altitude_m=10.0)),
    "range and samples that change": changed(Ping, auto_range),
    "signed samples": changed(
        Ping,
        lambda p: p._replace(samples=p.samples.astype("i2") * np.tile([1, -1], 300).astype("i2")),
    ),
    "samples in dB": changed(
        Ping, lambda p: p._replace(samples=20 * np.log10(p.samples / np.float32(1e4)))
    ),
    "a bag that starts midway": CLEAN[201:],
    "hovering": list(pausing(0)),
    "turning on the spot": list(pausing(0.4)),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_a_fault_that_costs_nothing(builder, name):
    assert_disc(builder.play(HARMLESS[name]))


def test_pings_stamped_to_the_second_are_spread_over_it(builder):
    def bunched(ping):  # No two real pings are alike, and that tells them from duplicates.
        return ping._replace(
            time_s=math.floor(ping.time_s + 1e-6), samples=ping.samples + ping.number % 20
        )

    made = builder.play(changed(Ping, bunched))
    assert_disc(made, 0.3)  # A ping is 0.2 m on from the last.
    assert all(np.diff(each.track.ping).max() == 1 for each in made)


def test_ned_odometry_and_big_endian_samples(builder):
    def edit(topic, message):
        if topic == "odom":
            at, turn = message.pose.pose.position, message.pose.pose.orientation
            half = math.pi / 4 - math.atan2(turn.z, turn.w)
            at.x, at.y, turn.z, turn.w = at.y, at.x, math.sin(half), math.cos(half)
            message.header.frame_id = "odom_ned"
        elif topic in SIDES:
            swapped = np.frombuffer(message.image.data, "u2").byteswap().view("u1")
            message.image = replace(message.image, is_bigendian=True, data=swapped)
        return message

    assert_disc(builder.play(CLEAN, edit))
    assert builder.heard[-1].header.frame_id == "odom"


def test_bad_messages_are_dropped_counted_and_named(builder):
    ping, odometry = CLEAN[402], CLEAN[400]
    bad = [
        ping,
        CLEAN[362],
        ping._replace(time_s=50.0),
        ping._replace(samples=ping.samples[:0]),
        ping._replace(samples=np.full(600, np.nan, "f4")),
        ping._replace(step_m=1e3),
        ping._replace(step_m=math.inf),
        odometry._replace(x=math.nan),
        odometry._replace(time_s=2e9),
        Altitude(odometry.time_s, math.nan),
    ]
    assert_disc(builder.play([*CLEAN[:404], *bad, *CLEAN[404:]]))
    for cause, count in {
        "port: duplicated": 1,
        "port: out of order": 2,
        "sonar_image_port: image.data is empty or not whole samples": 1,
        "sonar_image_port: no sample is a number": 1,
        "sonar_image_port: range is over 2000 m; check sample_rate": 1,
        "sonar_image_port: sample_rate is not set by the driver; give the sample_rate setting": 1,
        "odom: position is not a number, or not on Earth": 1,
        "odometry: out of order": 1,
        "altitude: range is outside min_range and max_range": 1,
    }.items():
        builder.dropped(cause, count)


def test_odometry_that_stops_or_jumps_costs_only_those_pings(builder):
    shifted = changed(Odometry, lambda o: o._replace(y=o.y - 500 * (o.time_s < 101)))
    made = builder.play(changed(Odometry, lambda o: not 102 < o.time_s < 106 and o, shifted))
    assert_disc(made)
    assert max(max(each.grid.shape) for each in made) < 1300
    builder.dropped("ping: no odometry for it", 96)


def test_a_best_effort_driver_that_sets_no_stamp_rate_or_sound_speed(builder):
    builder.process.terminate(), builder.process.wait()
    best_effort = ReliabilityPolicy.BEST_EFFORT
    own = Builder(builder.graph, best_effort, sample_rate=15_000, sound_speed=1500)

    def edit(topic, message):
        message.header.stamp.sec = message.header.stamp.nanosec = 0
        if topic in SIDES:
            message.sample_rate = message.ping_info.sound_speed = message.samples_per_beam = 0
        time.sleep(0.002)
        return message

    own.send(CLEAN, edit)
    own.graph.until(lambda: len(own.heard) >= 4)
    assert_disc(map(frames.from_message, own.heard), 0.4)
