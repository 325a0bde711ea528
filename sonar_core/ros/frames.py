"""Frames to and from sonar_auv/SonarFrame."""

import array
import math

import numpy as np

from sonar_auv import msg
from sonar_core.errors import InputError
from sonar_core.frame import Frame, Track
from sonar_core.grid import Grid
from sonar_core.ros.geometry import from_pose, to_header, to_pose
from sonar_core.ros.images import from_image, to_image


def to_message(frame: Frame, frame_id: str, time_s: float | None = None) -> msg.SonarFrame:
    header = to_header(frame.time_s if time_s is None else time_s, frame_id)
    track = frame.track._asdict() if frame.track else {}
    layers = (
        each if each.dtype == np.uint8 else each.astype("f4") for each in frame.layers.values()
    )
    return msg.SonarFrame(
        header=header,
        origin=to_pose(frame.grid.origin),
        resolution_m=float(frame.grid.resolution_m),
        amplitude=to_image(frame.amplitude, header),
        extent=to_image(frame.valid.astype(np.uint8) + frame.core, header),
        layer_names=list(frame.layers),
        layers=[to_image(each, header) for each in layers],
        track=msg.Track(**{name: array.array("d", each.tolist()) for name, each in track.items()}),
    )


def from_message(message: msg.SonarFrame) -> Frame:
    """An empty `extent` means that every finite cell is the frame's own."""
    amplitude = from_image(message.amplitude).astype(np.float32, copy=False)
    extent = (
        from_image(message.extent)
        if message.extent.data
        else np.full(amplitude.shape, message.CORE)
    )
    if amplitude.ndim != 2 or extent.shape != amplitude.shape:
        raise InputError("amplitude and extent are not single images of one size")
    if not 0 < message.resolution_m < math.inf:
        raise InputError("resolution_m is not a positive number")
    if len(message.layer_names) != len(message.layers):
        raise InputError("layers and layer_names differ in length")
    if not (finite := np.isfinite(amplitude)).any():
        raise InputError("no cell is a number")
    valid = (extent != message.NO_DATA) & finite
    origin = from_pose(message.origin.position, message.origin.orientation)
    return Frame(
        Grid(origin, message.resolution_m, (amplitude.shape[0], amplitude.shape[1])),
        np.where(valid, np.abs(amplitude), np.float32(0)),
        valid,
        valid & (extent == message.CORE),
        _track(message.track),
        dict(zip(message.layer_names, map(from_image, message.layers), strict=True)),
    )


def _track(message: msg.Track) -> Track | None:
    track = Track(*(np.array(getattr(message, name)) for name in Track._fields))
    always_known = track.time_s, track.ping, track.x, track.y, track.yaw
    if len({len(each) for each in track}) > 1 or not np.isfinite(always_known).all():
        raise InputError("track has arrays of different lengths, or poses that are not finite")
    return track if len(track.x) else None
