"""ROS parameters, made from the config classes."""

import difflib
import sys
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor

from sonar_core.errors import InputError
from sonar_core.ros.parameter_files import NEAR_MISS, refuse_strays
from sonar_core.settings import Settings

_BUILT_IN = {"use_sim_time", "start_type_description_service"}


def declare(node: Any, configs: Sequence[type[Settings]]) -> list[str]:
    """For a node that has declared whatever it was given. Gives the names that are not its own.

    Any type is let in, so that `16` will do for a float. The config class checks the value.
    """
    given = node.get_parameters_by_prefix("").keys() - _BUILT_IN
    for name in given:
        node.undeclare_parameter(name)
    for item in (item for config in configs for item in fields(config)):
        text = item.metadata["description"]
        descriptor = ParameterDescriptor(description=text, dynamic_typing=True)
        node.declare_parameter(item.name, item.default, descriptor)
    return sorted(name for name in given if not node.has_parameter(name))


def values(node: Any) -> dict[str, Any]:
    return {name: each.value for name, each in node.get_parameters_by_prefix("").items()}


def refuse_slips(node: Any, configs: Sequence[type[Settings]], unknown: Sequence[str]) -> None:
    """A near miss of the node's name, or of a setting's. Others may be meant for other nodes."""
    own = [name for config in configs for name in config.names()]
    refuse_strays(sys.argv, node.get_fully_qualified_name(), own)
    for name in unknown:
        if near := difflib.get_close_matches(name.lower(), values(node), 1, NEAR_MISS):
            raise InputError(f"unknown setting {name!r}; did you mean {near[0]}?")
        node.get_logger().warning(f"{name} is not a setting of this node")
