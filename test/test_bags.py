"""Bags as recorders leave them."""

import numpy as np
import pytest
import zstandard
from pytest import approx
from rosbags.rosbag2 import CompressionFormat, CompressionMode, Writer
from test_georeferencing import PLATE, disc, survey

from benchmark import endless
from sonar_core.config import RecordingConfig
from sonar_core.errors import InputError
from sonar_core.messages.encode import encode
from sonar_core.messages.types import TOPIC_TYPES, typestore
from sonar_core.ping import Ping
from sonar_core.readers import open_source
from sonar_core.readers.folder import inputs_in
from sonar_core.writers.bag import STORAGE, write_bag
from support import FIXTURES

READINGS = list(survey(30, 10))
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


def record(path, storage="mcap", compression=None, names=lambda topic: [f"/{topic}"]):
    bag, connections = Writer(path, version=8, storage_plugin=STORAGE[storage]), {}
    if compression:
        bag.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    with bag:
        for reading in READINGS:
            topic, data = encode(reading)
            for name in names(topic):
                if name not in connections:
                    connections[name] = bag.add_connection(
                        name, TOPIC_TYPES[topic], typestore=typestore()
                    )
                bag.write(connections[name], round(reading.time_s * 1e9), data)


def assert_whole(source):
    assert source.describe()["pings"] == "367 port, 367 starboard"
    assert disc(source.frames())[0] == approx(PLATE, abs=0.1)


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize("compression", [None, "FILE", "MESSAGE"])
def test_compressed_and_without_metadata(tmp_path, storage, compression):
    record(tmp_path / "bag", storage, compression)
    assert_whole(open_source(tmp_path / "bag"))
    (tmp_path / "bag" / "metadata.yaml").unlink()
    assert_whole(open_source(tmp_path / "bag"))
    assert inputs_in(tmp_path) == [tmp_path / "bag"]


@pytest.mark.parametrize("suffix", [".mcap", ".db3"])
def test_a_split_bag_is_read_in_the_order_of_its_numbers(tmp_path, suffix, caplog):
    (bag := tmp_path / "dive").mkdir()
    for number in range(12):
        part = tmp_path / str(number)
        write_bag(
            part, READINGS[123 * number :][:123], None, "mcap" if suffix == ".mcap" else "sqlite3"
        )
        next(part.glob(f"*{suffix}")).rename(bag / f"dive_{number}{suffix}")
    (bag / f"dive_12{suffix}").touch()  # The recorder was killed as it began this one.
    assert_whole(open_source(bag))
    assert "dive_12" in caplog.text


@pytest.mark.parametrize("storage", STORAGE)
def test_a_cut_bag_keeps_what_came_before_the_cut(tmp_path, storage, caplog):
    readings = list(endless.run(0, 500, samples=600))
    write_bag(tmp_path / "bag", readings, None, storage)
    (file,) = (each for each in (tmp_path / "bag").iterdir() if each.suffix != ".yaml")
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    kept, sent = (
        [each.samples for each in some if isinstance(each, Ping)]
        for some in (open_source(tmp_path / "bag").readings(), readings)
    )
    assert len(kept) > 0.45 * len(sent) and np.array_equal(kept, sent[: len(kept)])
    assert f"{file.name}: cut off" in caplog.text


def test_topics_are_found_by_type_and_a_choice_is_listed(tmp_path):
    names = {
        "sonar_image_port": ["/sss/left/raw"],
        "sonar_image_starboard": ["/sss/stbd/raw"],
        "odom": ["/nav/filtered", "/nav/dvl"],
        "altitude": ["/dvl/range"],
    }
    record(tmp_path / "bag", names=names.get)
    with pytest.raises(InputError, match="choose --odom-topic from /nav/filtered, /nav/dvl"):
        open_source(tmp_path / "bag")
    assert_whole(open_source(tmp_path / "bag", None, RecordingConfig(odom_topic="nav/dvl")))


def test_a_cut_compressed_file_is_refused_by_name(tmp_path):
    (tmp_path / "a.mcap.zstd").write_bytes(zstandard.compress(b"\x89MCAP0\r\n" * 99)[:-5])
    with pytest.raises(InputError, match=r"a\.mcap\.zstd"):
        open_source(tmp_path / "a.mcap.zstd")


def test_a_bag_of_the_first_release_still_opens_whole():
    source = open_source(FIXTURES / "release-0.1.mcap")
    assert source.crs == "EPSG:32632" and source.describe()["pings"] == "21 port, 21 starboard"
    assert [frame.pose[:2] for frame in source.frames()] == [approx((3, 0))]
