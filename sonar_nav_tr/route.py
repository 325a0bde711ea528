"""A taught route: one file, a node for each frame, with imagery read when it is needed."""

import math
import os
import shutil
import struct
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np

from sonar_core.errors import InputError, reading
from sonar_core.frame import Frame, Track
from sonar_nav_tr import route_file
from sonar_nav_tr.calibration import Calibration
from sonar_nav_tr.layout import Layout, Node
from sonar_nav_tr.trail import Trail
from sonar_nav_tr.view import View, cell_size_m

MAX_NODES = 50_000
_BLANK_CELL_M = 0.25
"""Of a route that has no seabed yet."""


class Route:
    """Positions are in the route frame: the odometry of the outbound leg, drift included."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path, self._file = path, file
        self.nodes: list[Node] = []
        self.crs: str | None = None
        """The geodetic anchor: the CRS of the route frame, if it is known."""
        self.calibration: Calibration | None = None
        """Of the vehicle that taught it."""
        self._layout = Layout([])
        self._unwritten: dict[int, bytes] = {}

    @classmethod
    def create(cls, path: Path | str) -> Self:
        """An empty route to teach. An existing file is never overwritten."""
        path = Path(path)
        with reading(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            route = cls(path, path.open("x+b", buffering=0))
            try:
                route_file.begin(route._file, path)
            except OSError:
                route.close()
                path.unlink()
                raise
        return route

    @classmethod
    def open(cls, path: Path | str, teach: bool = False) -> Self:
        """With `teach`, frames can be added after the last whole one."""
        path = Path(path)
        with reading(path, ValueError, struct.error):
            route = cls(path, path.open("r+b", buffering=0) if teach else path.open("rb"))
            try:
                route._read(teach)
            except Exception:
                route.close()
                raise
        return route

    def _read(self, teach: bool) -> None:
        end = len(route_file.HEADER)
        if teach:
            route_file.lock(self._file)
        for kind, offset, payload in route_file.records(self._file, self.path):
            end = offset + len(payload)
            if kind == route_file.NODE:
                self._check_room()
                self.nodes.append(Node(*route_file.unpack_place(payload), offset, len(payload)))
            elif kind == route_file.ANCHOR:
                self.crs = payload.decode()
            elif kind == route_file.CALIBRATION:
                self.calibration = route_file.unpack_calibration(payload)
        if teach:
            self._file.truncate(end)
        elif not self.nodes:
            raise InputError("has no frames")

    def close(self) -> None:
        if self._unwritten:
            with suppress(InputError):
                self._write()
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return len(self.nodes)

    def add(self, frame: Frame) -> None:
        """Appends a frame. It is on the disk when this returns."""
        self.extend([self.view_of(frame)])

    def view_of(self, frame: Frame) -> View:
        """At the route's cell size, which its first frame sets."""
        return View.from_frame(frame, self.cell_m if self.has_seabed else cell_size_m(frame))

    def extend(self, views: Iterable[View]) -> None:
        """If the disk is full, this raises, but keeps the views and writes them with later ones."""
        for view in views:
            self._check_room()
            self._unwritten[len(self)] = payload = route_file.pack_node(view)
            self.nodes.append(Node(view.grid, view.track, -1, len(payload)))
        self._write()

    @property
    def unwritten(self) -> int:
        return len(self._unwritten)

    def copy_to(self, path: Path) -> None:
        with reading(path), route_file.appearing(path) as scratch:
            shutil.copyfile(self.path, scratch)
            with scratch.open("r+b", buffering=0) as file:
                for payload in self._unwritten.values():
                    route_file.append_record(file, route_file.NODE, payload)

    def _write(self) -> None:
        with reading(self.path):
            for node, payload in list(self._unwritten.items()):
                offset = route_file.append_record(self._file, route_file.NODE, payload)
                self.nodes[node] = self.nodes[node]._replace(offset=offset)
                del self._unwritten[node]

    def _check_room(self) -> None:
        if len(self) >= MAX_NODES:
            raise InputError(f"a route has at most {MAX_NODES} frames")

    def anchor(self, crs: str) -> None:
        with reading(self.path):
            route_file.append_record(self._file, route_file.ANCHOR, crs.encode())
        self.crs = crs

    def keep_calibration(self, calibration: Calibration) -> None:
        """Only the process that taught a route writes to it."""
        if self._file.writable():
            with reading(self.path):
                payload = route_file.pack_calibration(calibration)
                route_file.append_record(self._file, route_file.CALIBRATION, payload)

    def view(self, node: int) -> View:
        _, _, offset, size = self.nodes[node]
        with reading(self.path, ValueError, struct.error, zlib.error):
            payload = self._unwritten.get(node) or os.pread(self._file.fileno(), size, offset)
            return route_file.unpack_node(payload)

    @property
    def has_seabed(self) -> bool:
        return not all(node.is_blank for node in self.nodes)

    @property
    def cell_m(self) -> float:
        sizes_m = (node.grid.resolution_m for node in self.nodes if not node.is_blank)
        return next(sizes_m, _BLANK_CELL_M)

    @property
    def _now(self) -> Layout:
        if len(self._layout.nodes) != len(self):
            self._layout = Layout(list(self.nodes))
        return self._layout

    @property
    def poses(self) -> np.ndarray:
        """(nodes, 3): x, y and yaw of the vehicle at each node's centre."""
        return self._now.poses

    @property
    def places(self) -> np.ndarray:
        """(nodes,): the same places as x + iy."""
        return self._now.places

    @property
    def elapsed_s(self) -> np.ndarray:
        """(nodes,): when the vehicle was there, by the trail's clock."""
        return self._now.elapsed_s

    @property
    def along_m(self) -> np.ndarray:
        """(nodes,): distance along the route from the first node."""
        return self._now.along_m

    @property
    def corners(self) -> np.ndarray:
        """(nodes, 4, 2): of each node's grid."""
        return self._now.corners

    @property
    def trail(self) -> Trail:
        return self._now.trail

    def apart_m(self, nodes: int | slice, other: int) -> Any:
        """Distance along the route between a node, or each of several, and another."""
        return np.abs(self.along_m[nodes] - self.along_m[other])

    def neighbours(self, node: int, count: int) -> range:
        """A node, and up to `count` on each side of it."""
        return range(max(node - count, 0), min(node + count + 1, len(self)))

    def nearest(self, x: float, y: float) -> int:
        return int(np.abs(self.places - complex(x, y)).argmin())

    def entries_round(self, node: int, reach_m: float, most: int = 200) -> slice:
        """Of the trail, within a distance of a node's centre along it, thinned to `most`."""
        trail_m, centre = self._now.trail_m, self._now.centres[node]
        first, last = np.searchsorted(trail_m, trail_m[centre] + np.array([-reach_m, reach_m]))
        first, last = max(first - 1, 0), min(last + 1, len(trail_m))
        return slice(first, last, math.ceil((last - first) / most))

    def track(self) -> tuple[Track, np.ndarray]:
        """The whole taught track, and the node of each of its entries."""
        counts = [len(node.track.x) for node in self.nodes]
        return self._now.track, np.repeat(np.arange(len(counts)), counts)

    def describe(self) -> dict[str, str]:
        track, _ = self.track()
        return {
            "nodes": str(len(self)),
            "length": f"{np.hypot(np.diff(track.x), np.diff(track.y)).sum():.0f} m",
            "cell": f"{self.cell_m:.2f} m",
            "size": f"{self.path.stat().st_size / 1e6:.2f} MB",
            "anchor": self.crs or "none",
            **(self.calibration.describe() if self.calibration else {}),
        }
