"""The scenes that a circular-SAS node remembers."""

from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")
MAX_SCENES = 4


class Recent(Generic[T]):
    """The scene that has gone longest without a message is forgotten first."""

    def __init__(self) -> None:
        self._scenes: dict[str, T] = {}

    def get(self, scene_id: str, new: Callable[[], T]) -> T:
        scene = self._scenes.pop(scene_id) if scene_id in self._scenes else new()
        self._scenes[scene_id] = scene
        if len(self._scenes) > MAX_SCENES:
            del self._scenes[next(iter(self._scenes))]
        return scene
