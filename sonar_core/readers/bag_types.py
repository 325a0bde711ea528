"""Reads a bag's messages by the definitions that they were recorded with."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore

from sonar_core.messages.types import typestore

_IDL_PARTS = "=" * 80 + "\nIDL: "


class Definition(NamedTuple):
    name: str
    text: str = ""
    """Empty if the bag has none, as in SQLite before Iron."""
    is_ros1: bool = False


@cache
def deserializer(definition: Definition) -> Callable[[bytes], Any]:
    """It raises SerdeError for bytes that are no such message."""
    name, text, is_ros1 = definition
    if not text:
        return partial(_jazzy_or_humble, name)
    store = get_typestore(Stores.EMPTY)
    try:
        store.register(_types(name, text))
        store.get_msgdef(name)
    except Exception:  # Some recorders leave out the types that a definition refers to.
        return partial(_jazzy_or_humble, name)
    return partial(store.deserialize_ros1 if is_ros1 else store.deserialize_cdr, typename=name)


def is_jazzy(definition: Definition, data: bytes) -> bool:
    """Whether a node would take this message as it is."""
    try:
        typestore().deserialize_cdr(data, definition.name)
    except (SerdeError, KeyError, AssertionError):
        return False
    return not definition.is_ros1


def _types(name: str, text: str) -> dict[str, Any]:
    if not text.startswith(_IDL_PARTS):
        return get_types_from_msg(text, name)
    parts = (part.partition("\n")[2] for part in text.split(_IDL_PARTS)[1:])
    return {name: fields for part in parts for name, fields in get_types_from_idl(part).items()}


def _jazzy_or_humble(name: str, data: bytes) -> Any:
    try:
        return typestore().deserialize_cdr(data, name)
    except SerdeError:
        return typestore("ROS2_HUMBLE").deserialize_cdr(data, name)
    except KeyError:
        raise SerdeError(f"{name} has no definition") from None
