"""A taught route: one file, a node for each frame, with imagery read when it is needed."""

import os
import shutil
import struct
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

import numpy as np

from sonar_core.errors import InputError, reading
from sonar_core.frame import Frame, Track
from sonar_core.grid import Grid
from sonar_core.writers.files import atomic
from sonar_nav_tr import route_file
from sonar_nav_tr.view import View, cell_size_m

MAX_NODES = 50_000


class Node(NamedTuple):
    grid: Grid
    track: Track
    offset: int
    size: int


class Route:
    """Positions are in the route frame: the odometry of the outbound leg, drift included."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path, self._file = path, file
        self.nodes: list[Node] = []
        self.crs: str | None = None
        """The geodetic anchor: the CRS of the route frame, if it is known."""
        self._poses = np.empty((0, 3))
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
        self.extend([View.from_frame(frame, self.cell_m if self.nodes else cell_size_m(frame))])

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
        with reading(path), atomic(path) as scratch:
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

    def view(self, node: int) -> View:
        _, _, offset, size = self.nodes[node]
        with reading(self.path, ValueError, struct.error, zlib.error):
            payload = self._unwritten.get(node) or os.pread(self._file.fileno(), size, offset)
            return route_file.unpack_node(payload)

    @property
    def cell_m(self) -> float:
        return self.nodes[0].grid.resolution_m

    @property
    def poses(self) -> np.ndarray:
        """(nodes, 3): x, y and yaw of the vehicle at each node's centre."""
        if len(self._poses) < len(self):
            tracks = [node.track for node in self.nodes[len(self._poses) :]]
            self._poses = np.r_[self._poses, [track.pose(track.centre) for track in tracks]]
        return self._poses

    @property
    def along_m(self) -> np.ndarray:
        """(nodes,): distance along the route from the first node."""
        return np.r_[0, np.cumsum(np.hypot(*np.diff(self.poses[:, :2], axis=0).T))]

    def track(self) -> tuple[Track, np.ndarray]:
        """The whole taught track, and the node of each of its entries."""
        tracks = [node.track for node in self.nodes]
        nodes = np.repeat(np.arange(len(tracks)), [len(track.x) for track in tracks])
        return Track(*map(np.concatenate, zip(*tracks, strict=True))), nodes

    def describe(self) -> dict[str, str]:
        track, _ = self.track()
        return {
            "nodes": str(len(self)),
            "length": f"{np.hypot(np.diff(track.x), np.diff(track.y)).sum():.0f} m",
            "cell": f"{self.cell_m:.2f} m",
            "size": f"{self.path.stat().st_size / 1e6:.2f} MB",
            "anchor": self.crs or "none",
        }
