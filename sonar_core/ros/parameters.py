"""ROS parameters, made from the config classes."""

import difflib
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor

from sonar_core.errors import InputError
from sonar_core.settings import Settings


def declare(node: Any, configs: Sequence[type[Settings]]) -> None:
    """Any type is let in, so that `16` will do for a float. The config class checks the value."""
    for item in (item for config in configs for item in fields(config)):
        text = item.metadata["description"]
        descriptor = ParameterDescriptor(description=text, dynamic_typing=True)
        node.declare_parameter(item.name, item.default, descriptor)


def values(node: Any) -> dict[str, Any]:
    """Refuses a near miss of one of the node's names. Other names may be meant for other nodes."""
    known = {name: each.value for name, each in node.get_parameters_by_prefix("").items()}
    for name in node._parameter_overrides.keys() - known.keys():
        if near := difflib.get_close_matches(name.lower(), known, 1, 0.8):
            raise InputError(f"unknown setting {name!r}; did you mean {near[0]}?")
        node.get_logger().warning(f"{name} is not a setting of this node")
    return known
