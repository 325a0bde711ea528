"""The bytes of a route: a header, then checksummed records. docs/formats.md has the layout."""

import logging
import math
import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from sonar_core.errors import InputError
from sonar_core.frame import Track
from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_core.writers.files import atomic
from sonar_nav_tr.calibration import MOUNT_SIGMAS, Calibration
from sonar_nav_tr.view import View

FORMAT_VERSION = 1
NODE, ANCHOR, CALIBRATION = b"N", b"A", b"C"
_MAGIC = b"sonar_auv route\n"
HEADER = _MAGIC + struct.pack("<I", FORMAT_VERSION)
_RECORD = struct.Struct("<cII")
_NODE = struct.Struct("<4d3I")
_MAX_SIDE, _MAX_POSITION_M, _MAX_ERROR = 20_000, 1e9, 100.0


def is_route(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


@contextmanager
def appearing(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path`, unless something else has taken that name meanwhile."""
    with atomic(path) as scratch:
        yield scratch
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            raise InputError(f"{path}: exists already, and a route is never overwritten") from None


def lock(file: BinaryIO) -> None:
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError("is being taught by another process") from None


def begin(file: BinaryIO, path: Path) -> None:
    lock(file)
    _write_all(file, HEADER)
    folder = os.open(path.parent, os.O_RDONLY)
    os.fsync(folder)  # Or a power cut could lose the file's name.
    os.close(folder)


def _write_all(file: BinaryIO, data: bytes) -> None:
    while data:
        data = data[file.write(data) :]
    os.fsync(file.fileno())


def append_record(file: BinaryIO, kind: bytes, payload: bytes) -> int:
    """Returns the payload's offset once it is on the disk. A failed write leaves nothing."""
    start = file.seek(0, os.SEEK_END)
    head = _RECORD.pack(kind, len(payload), zlib.crc32(payload))
    try:
        _write_all(file, head + struct.pack("<I", zlib.crc32(head)) + payload)
    except OSError:
        file.truncate(start)
        raise
    return start + _RECORD.size + 4


def records(file: BinaryIO, path: Path) -> Iterator[tuple[bytes, int, bytes]]:
    """The kind, offset and payload of each whole record."""
    header = file.read(len(HEADER))
    if len(header) < len(HEADER) or not header.startswith(_MAGIC):
        raise InputError("not a sonar_auv route")
    if int.from_bytes(header[len(_MAGIC) :], "little") > FORMAT_VERSION:
        raise InputError("made by a newer sonar_auv; upgrade to use it")
    while head := file.read(_RECORD.size + 4):
        offset = file.tell()
        if struct.pack("<I", zlib.crc32(head[:-4])) == head[_RECORD.size :]:
            kind, length, checksum = _RECORD.unpack(head[:-4])
            payload = file.read(length)
            if zlib.crc32(payload) == checksum:
                yield kind, offset, payload
                continue
        # After a power cut, a file may end early, or in zeros where its last blocks should be.
        if any(block.strip(b"\0") for block in iter(lambda: file.read(1 << 16), b"")):
            raise InputError(f"damaged at byte {offset - len(head)}")
        logging.getLogger(__name__).warning("%s: its last frame is cut off; kept the rest", path)


def pack_calibration(calibration: Calibration) -> bytes:
    return np.vstack([calibration.mean, calibration.covariance]).astype("<f8").tobytes()


def unpack_calibration(payload: bytes) -> Calibration:
    count = len(MOUNT_SIGMAS)
    values = np.frombuffer(payload, "<f8").reshape(count + 1, count)
    if not (np.abs(values) < _MAX_ERROR).all() or np.linalg.eigvalsh(values[1:]).min() < -1e-9:
        raise InputError("damaged: its calibration makes no sense")
    return Calibration(values[0].copy(), values[1:].copy())


def pack_node(view: View) -> bytes:
    origin, cell_m, shape = view.grid
    track = np.array(view.track, "<f8")
    head = _NODE.pack(*origin, cell_m, *shape, track.shape[1])
    return head + track.tobytes() + zlib.compress(view.grey.tobytes(), 1)


def unpack_place(payload: bytes) -> tuple[Grid, Track]:
    x, y, yaw, cell_m, rows, columns, count = _NODE.unpack_from(payload)
    track = np.frombuffer(payload, "<f8", len(Track._fields) * count, _NODE.size)
    fields = track.reshape(len(Track._fields), count).copy()
    sized = (
        count and 1e-5 < cell_m < 1e3 and 0 < min(rows, columns) <= max(rows, columns) <= _MAX_SIDE
    )
    if not sized or not (np.abs(np.r_[x, y, yaw, fields[2:5].ravel()]) < _MAX_POSITION_M).all():
        raise InputError("damaged: a frame's size or position makes no sense")
    return Grid(Pose(x, y, yaw), cell_m, (rows, columns)), Track(*fields)


def unpack_node(payload: bytes) -> View:
    grid, track = unpack_place(payload)
    grey = zlib.decompressobj().decompress(
        payload[_NODE.size + len(track) * track.x.nbytes :], math.prod(grid.shape)
    )
    return View(grid, np.frombuffer(grey, np.uint8).reshape(grid.shape), track)
