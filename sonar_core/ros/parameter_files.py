"""ROS ignores a section of a parameter file that names no node. A slip there must not pass."""

import difflib
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from sonar_core.errors import InputError, reading

NODE_NAMES = (
    "bag_player",
    "csas_alignment",
    "csas_passes",
    "csas_saliency",
    "demo_mission",
    "frame_builder",
    "geohazard",
    "path_follower",
    "simulator",
    "supervisor",
    "teach_repeat",
)
NEAR_MISS = 0.8
"""A name that is this like another, by difflib's ratio, is a slip of it."""
_WILDCARDS = {"**": r"(/\w+)*", "*": r"/\w+"}


class _NodeSection(NamedTuple):
    file: Path
    key: str
    """The node's name with its namespace, as in /**/geohazard."""
    settings: set[str]

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]

    def applies_to(self, full_name: str) -> bool:
        parts = self.key.strip("/").split("/")
        pattern = "".join(_WILDCARDS.get(each, f"/{re.escape(each)}") for each in parts)
        return bool(re.fullmatch(pattern, full_name))


def refuse_strays(arguments: Sequence[str], full_name: str, settings: Collection[str]) -> None:
    """Refuses a section that was meant for this node, whose own settings these are, and misses it.

    Any other may be for another node.
    """
    files = [Path(value) for option, value in pairwise(arguments) if option == "--params-file"]
    sections = [each for file in files for each in _read(file)]
    name = full_name.rpartition("/")[2]
    has_own = any(each.name == name and each.applies_to(full_name) for each in sections)
    for each in sections:
        if not each.applies_to(full_name) and _is_meant_for(each, name, settings, has_own):
            raise InputError(
                f"{each.file}: {each.key!r} does not name the node {full_name};"
                f" did you mean /**/{name}?"
            )


def _is_meant_for(
    section: _NodeSection, name: str, settings: Collection[str], has_own: bool
) -> bool:
    if section.name in _WILDCARDS or (section.name != name and section.name in NODE_NAMES):
        return False
    is_near = bool(difflib.get_close_matches(section.name.lower(), [name], 1, NEAR_MISS))
    if has_own:  # A namesake is then a second node of the kind, such as frame_builder_low.
        return is_near and name not in section.name and section.name not in name
    return is_near or bool(section.settings and section.settings <= set(settings))


def _read(file: Path) -> list[_NodeSection]:
    with reading(file, yaml.YAMLError):
        # Launch writes Python's own tags into its files. This loader passes over them.
        return list(_sections(file, "", yaml.load(file.read_bytes(), yaml.BaseLoader)))


def _sections(file: Path, key: str, tree: Any) -> Iterator[_NodeSection]:
    if not isinstance(tree, dict):
        return
    for name, branch in tree.items():
        if name == "ros__parameters":
            yield _NodeSection(file, key, set(branch))
        else:
            yield from _sections(file, f"{key}/{name.strip('/')}", branch)
