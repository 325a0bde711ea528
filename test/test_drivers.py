"""Bags of other releases and drivers, written here with their own definitions."""

import math
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from test_georeferencing import PLATE, disc, survey

from benchmark.common import ROOT
from sonar_core import geodesy
from sonar_core.anchor import Anchor
from sonar_core.config import RecordingConfig
from sonar_core.errors import InputError
from sonar_core.messages.encode import encode, encode_fix
from sonar_core.messages.types import TOPIC_TYPES, typestore
from sonar_core.ping import Altitude, Odometry, Ping, Side
from sonar_core.readers import open_source

READINGS = list(survey(30, 10))
DVL, SIDESCAN = "marine_acoustic_msgs/msg/Dvl", "smarc_msgs/msg/Sidescan"
UTM, HOME = "EPSG:32632", np.array([660_000.0, 6_432_000.0])
"""At 58 N, where the grid is 2.3 degrees from true north."""


def message_of(reading):
    topic, data = encode(reading)
    return topic, typestore().deserialize_cdr(data, TOPIC_TYPES[topic])


def standard(readings=READINGS):
    return [(each.time_s, *message_of(each)) for each in readings]


def store_of(release):
    store = get_typestore(release)
    for path in (ROOT / "sonar_core/definitions").glob("*/*.msg"):
        store.register(get_types_from_msg(path.read_text(), f"{path.parent.name}/msg/{path.stem}"))
    return store


def converted(message, store, name=None):
    """The same values in another release's type. Fields that it adds are 0."""
    name = name or message.__msgtype__
    values = {}
    for field, (_, kind) in store.fielddefs[name][1]:
        value = getattr(message, field, None)
        if isinstance(kind, str):
            value = converted(value, store, kind)
        elif value is None and isinstance(kind[0], tuple):
            (_, item), count = kind
            is_message = isinstance(item, str)
            value = (
                [converted(None, store, item)] * count if is_message else np.zeros(count, item[0])
            )
        blank = "" if kind == ("string", 0) else 0
        values[field] = blank if value is None else value
    return store.types[name](**values)


def write(path, messages, release=Stores.ROS2_JAZZY, storage=rosbag2.StoragePlugin.MCAP):
    store, is_ros1, connections = store_of(release), release == Stores.ROS1_NOETIC, {}
    bag = (
        rosbag1.Writer(path) if is_ros1 else rosbag2.Writer(path, version=8, storage_plugin=storage)
    )
    serialize = store.serialize_ros1 if is_ros1 else store.serialize_cdr
    with bag:
        for time_s, topic, message in sorted(messages, key=lambda each: each[0]):
            name = message.__msgtype__
            if topic not in connections:
                connections[topic] = bag.add_connection(f"/{topic}", name, typestore=store)
            data = serialize(converted(message, store), name)
            bag.write(connections[topic], round(time_s * 1e9), data)
    return path


def assert_whole(source, altitude_topic="/altitude"):
    assert disc(source.frames())[0] == approx(PLATE, abs=0.1)
    assert not source.dropped and source.topics.get("altitude") == altitude_topic


def test_a_ros_1_bag(tmp_path):
    assert_whole(open_source(write(tmp_path / "dive.bag", standard(), Stores.ROS1_NOETIC)))


def test_a_humble_bag_keeps_its_altitudes(tmp_path):
    assert_whole(open_source(write(tmp_path / "mcap", standard(), Stores.ROS2_HUMBLE)))
    bag = write(tmp_path / "db", standard(), Stores.ROS2_HUMBLE, rosbag2.StoragePlugin.SQLITE3)
    with closing(sqlite3.connect(next(bag.glob("*.db3")))) as database:  # Humble stores none.
        database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version=3")
    assert_whole(open_source(bag))


def other_drivers():
    """A SMaRC side-scan and a DVL."""
    store, port = typestore(), None
    for reading, (time_s, topic, message) in zip(READINGS, standard(), strict=True):
        if isinstance(reading, Altitude):
            dvl = replace(
                converted(None, store, DVL), header=message.header, altitude=message.range
            )
            yield time_s, "dvl", dvl
        elif isinstance(reading, Odometry):
            yield time_s, topic, message
        elif reading.side == Side.PORT:
            port = (reading.samples // 30).astype("u1")
        else:
            channels = {
                "port_channel": port,
                "starboard_channel": (reading.samples // 30).astype("u1"),
            }
            both = replace(converted(message, store, SIDESCAN), max_duration=60 / 1500, **channels)
            yield time_s, "payload/sidescan", both


def test_a_smarc_side_scan_and_a_dvl(tmp_path):
    assert_whole(open_source(write(tmp_path / "bag", other_drivers())), "/dvl")


def test_edgetech_stamps_are_given_their_true_times(tmp_path):
    messages = standard(survey(30, 10, late_s=1.7e9))
    for index, (time_s, topic, message) in enumerate(messages):
        if "sonar" in topic:
            message.header.stamp.nanosec = round(message.header.stamp.nanosec / 1e6) * 1000
        else:
            message.header.stamp.sec += 1_700_000_000
        messages[index] = time_s % 1.7e9, topic, message
    assert_whole(open_source(write(tmp_path / "bag", messages)))


def test_start_counts_on_through_a_clock_reset(tmp_path):
    messages = standard()
    for time_s, _, message in messages:
        message.header.stamp.sec -= 90 * (time_s > 105)
    source = open_source(write(tmp_path / "bag", messages), None, RecordingConfig(start=10))
    assert_whole(source)
    assert min(r.number for r in source.readings() if isinstance(r, Ping)) == approx(125, abs=1)


@pytest.mark.parametrize("altimeter", [True, False])
def test_a_forward_looking_range_is_not_the_altitude(tmp_path, altimeter):
    times_s = np.arange(100, 130, 0.2)
    ahead = [(s, "altitude_2", message_of(Altitude(s, 25 - (s - 100) / 2))[1]) for s in times_s]
    source = open_source(
        write(tmp_path / "bag", standard(survey(30, 10, altimeter=altimeter)) + ahead)
    )
    assert_whole(source, "/altitude" if altimeter else None)
    assert altimeter or "/altitude_2" in source.notes[0]


def long_dive(fixes):
    """2 km of odometry on the UTM grid, from its own zero. `fixes` gives each topic's places."""
    messages = standard()[:8]
    for second in range(0, 1000, 5):
        time_s, at = 101.0 + second, np.array([0.0, 2.0 * second])
        messages.append((time_s, *message_of(Odometry(time_s, *at, 0))))
        for topic, place in fixes(at, second).items():
            _, data = encode_fix(time_s, *geodesy.reproject(HOME + place, UTM, geodesy.WGS84))
            messages.append((time_s, topic, typestore().deserialize_cdr(data, TOPIC_TYPES["fix"])))
    return messages


def error_m(source, place=(0, 2000)):
    return math.dist(geodesy.reproject(place, source.crs, UTM), HOME + place)


def test_odometry_is_fitted_to_the_good_fixes(tmp_path):
    rng = np.random.default_rng(0)

    def fixes(at, second):  # At the surface only, and the first is 400 m out.
        return (
            {} if 100 < second < 950 else {"gps": at + rng.normal(0, 1.5, 2) + 400 * (not second)}
        )

    source = open_source(write(tmp_path / "bag", long_dive(fixes)))
    assert error_m(source) < 2 and error_m(source, (500, 0)) < 2
    assert 1 < source.position_sigma_m < 3 and "turn of -2.3 degrees" in source.notes[0]


def test_a_turn_that_the_fixes_cannot_show_is_in_sigma(tmp_path):
    source = open_source(write(tmp_path / "bag", long_dive(lambda at, s: {} if s else {"gps": at})))
    assert error_m(source, (0, 0)) < 10 and error_m(source) < 2 * source.position_sigma_m < 120


def test_the_ship_s_fixes_are_not_the_vehicle_s(tmp_path):
    def drifting(at, second):
        return {"a_ship": np.array([50 + 0.1 * second, 0]), "vehicle": at}

    source = open_source(write(tmp_path / "both", long_dive(drifting)))
    assert source.topics["fix"] == "/vehicle" and error_m(source) < 1
    alone = long_dive(lambda at, second: {"ship": drifting(at, second)["a_ship"]})
    source = open_source(write(tmp_path / "alone", alone))
    assert source.crs is None and "/ship do not move with the odometry" in source.notes[0]

    escort = write(tmp_path / "escort", long_dive(lambda at, _: {"ship": at + 60, "vehicle": at}))
    with pytest.raises(InputError, match="choose --fix-topic from /ship, /vehicle"):
        open_source(escort)
    assert error_m(open_source(escort, None, RecordingConfig(fix_topic="vehicle"))) < 1


def test_odometry_in_utm_coordinates_is_given_that_crs():
    anchor = Anchor()
    anchor.add(*HOME, *geodesy.reproject(HOME + 0.5, UTM, geodesy.WGS84))
    assert anchor.fit().crs == UTM


@pytest.mark.parametrize("name", ["ROS 1", "other drivers"])
def test_the_player_sends_other_types_as_the_standard_ones(graph, tmp_path, name):
    from sonar_auv.msg import SonarFrame
    from sonar_core.ros.frames import from_message

    if name == "ROS 1":
        bag = write(tmp_path / "dive.bag", standard(), Stores.ROS1_NOETIC)
    else:
        bag = write(tmp_path / "bag", other_drivers())
    heard = graph.listen(SonarFrame, "frames")
    graph.start("sonar_core.nodes.frame_builder", lossless=True)
    graph.start("sonar_core.nodes.bag_player", bag=str(bag), rate=30)
    graph.until(lambda: len(heard) == 3 and "altitude received" in graph.status("frame_builder"))
    assert disc(map(from_message, heard))[0] == approx(PLATE, abs=0.1)


def test_the_node_takes_a_dvl_and_names_a_type_that_it_is_not_set_for(graph):
    from marine_acoustic_msgs.msg import Dvl

    graph.node.create_publisher(Dvl, "sonar_image_port", 10)
    graph.start("sonar_core.nodes.frame_builder", altitude_type=DVL)
    altitude = graph.talk(Dvl, "altitude")
    graph.status("frame_builder")
    for value in (6.0, -1.0):
        altitude.publish(Dvl(altitude=value))
    graph.until(lambda: graph.status("frame_builder").get("altitude received") == "2")
    status = graph.status("frame_builder")
    assert status["dropped"] == status["dropped altitude: the DVL has no bottom lock"] == "1"
    assert f"sonar_image_port is sent as {DVL}" in status["message"]
