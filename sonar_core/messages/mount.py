"""The sonar's mount from TF: where the pings' frames lie in the odometry's child frame."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from sonar_core.config import FrameConfig
from sonar_core.messages.decode import SIDES, is_ned
from sonar_core.messages.transforms import TransformTree

SETTINGS = ("sonar_x_m", "sonar_y_m", "sonar_z_m", "sonar_yaw_deg", "sonar_pitch_deg")
_FLU_FROM_FRD = np.diag([1.0, -1, -1, 1])
"""A north-east-down vehicle has y to starboard and z down."""
_DIGITS = 4


def is_given(config: FrameConfig) -> bool:
    return any(getattr(config, name) for name in SETTINGS)


def describe(config: FrameConfig) -> str:
    return ", ".join(f"{name} {getattr(config, name):g}" for name in SETTINGS)


class MountFinder:
    def __init__(self, config: FrameConfig) -> None:
        self.tree = TransformTree()
        self._config = config
        self._is_ned = False
        self._frames: dict[str, str] = {}
        """By role: each side's own, and the vehicle's for `odom`."""

    def hear(self, role: str, message: Any) -> bool:
        """Whether the message names a new frame."""
        if role == "odom":
            frame = message.child_frame_id
            self._is_ned = is_ned(message, self._config.odom_ned)
        elif role in SIDES:
            frame = message.header.frame_id
        else:
            return False
        is_new = self._frames.get(role) != frame
        self._frames[role] = frame
        return is_new

    def config(self) -> FrameConfig:
        """With TF's mount, if it has one and the settings give none."""
        vehicle = self._frames.get("odom")
        if is_given(self._config) or not vehicle:
            return self._config
        sides = (self.tree.between(vehicle, self._frames.get(role, "")) for role in SIDES)
        mounts = [each for each in sides if each is not None]
        if not mounts:
            return self._config
        if self._is_ned:
            mounts = [_FLU_FROM_FRD @ each for each in mounts]
        lever_m = np.mean([each[:3, 3] for each in mounts], axis=0)
        ahead, port, up = np.mean([_array_axis(each) for each in mounts], axis=0)
        yaw = math.atan2(port, ahead)
        pitch = math.atan2(-up, math.hypot(ahead, port))
        values = np.round([*lever_m, math.degrees(yaw), math.degrees(pitch)], _DIGITS)
        values += 0.0  # So that none is -0.
        found: dict[str, Any] = dict(zip(SETTINGS, values.tolist(), strict=True))
        return replace(self._config, **found)

    def links(self, config: FrameConfig) -> list[tuple[str, str, np.ndarray]]:
        """Each parent, child and 4 x 4 that would give this mount, for the frames heard so far."""
        mount = np.eye(4)
        mount[:3, 3] = config.sonar_x_m, config.sonar_y_m, config.sonar_z_m
        angles_deg = config.sonar_yaw_deg, config.sonar_pitch_deg
        mount[:3, :3] = Rotation.from_euler("ZY", angles_deg, degrees=True).as_matrix()
        if self._is_ned:
            mount = _FLU_FROM_FRD @ mount @ _FLU_FROM_FRD
        vehicle = self._frames.get("odom")
        sides = {
            frame for role, frame in self._frames.items() if role in SIDES and frame != vehicle
        }
        return [(vehicle, frame, mount) for frame in sides] if vehicle else []


def _array_axis(mount: np.ndarray) -> np.ndarray:
    """Drivers differ on which axis is the array. It is the one most nearly fore and aft."""
    axis = mount[:3, np.abs(mount[0, :3]).argmax()]
    return axis * np.sign(axis[0])
