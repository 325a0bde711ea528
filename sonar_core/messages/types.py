"""The message types and topics of a sonar recording."""

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

RAW_SONAR_IMAGE = "marine_acoustic_msgs/msg/RawSonarImage"
TOPIC_TYPES = {
    "sonar_image_port": RAW_SONAR_IMAGE,
    "sonar_image_starboard": RAW_SONAR_IMAGE,
    "odom": "nav_msgs/msg/Odometry",
    "altitude": "sensor_msgs/msg/Range",
    "fix": "sensor_msgs/msg/NavSatFix",
    "crs": "std_msgs/msg/String",
}
SAMPLE_TYPES = ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8")
"""NumPy's names for SonarImageData's dtype codes."""
CRS_TOPICS = ("crs", "teach_repeat/anchor")
"""Either gives a node the CRS of the odometry."""


def message_class(name: str) -> type:
    """ROS's own class for a type such as nav_msgs/msg/Odometry. Only a node can call this."""
    module, _, kind = name.rpartition("/")
    return getattr(import_module(module.replace("/", ".")), kind)


@cache
def typestore(release: str = "ROS2_JAZZY") -> Any:
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores[release])
    types: dict[str, Any] = {}
    for path in (Path(__file__).parents[1] / "definitions").glob("*/*.msg"):
        types |= get_types_from_msg(path.read_text(), f"{path.parent.name}/msg/{path.stem}")
    store.register(types)
    return store
