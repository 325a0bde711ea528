"""Nodes as processes, without `ros2 launch`."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache
from typing import Self

from sonar_core.errors import InputError

_GRACE_S = 10
_DOMAINS = range(20, 100)
"""Clear of the low ones that vehicles use, and of those whose ports Linux hands out."""
_reservations: list[socket.socket] = []


def isolation() -> dict[str, str]:
    """Variables that keep ROS on loopback, in a domain of this process's own."""
    return {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "ROS_DOMAIN_ID": str(_reserved_domain()),
    }


@cache
def _reserved_domain() -> int:
    """Its name is taken as an abstract socket's, which Linux frees when the process ends."""
    reservation = socket.socket(socket.AF_UNIX)
    _reservations.append(reservation)
    first = os.getpid() % len(_DOMAINS)  # The last user of a domain may have left nodes in it.
    for domain in (*_DOMAINS[first:], *_DOMAINS[:first]):
        with suppress(OSError):
            reservation.bind(f"\0sonar_auv domain {domain}")
            return domain
    return _DOMAINS[first]


class Nodes:
    """Apart from all others: a simulator must never talk to a real vehicle.

    Leaving the `with` block ends them all.
    """

    def __init__(self) -> None:
        self.environment = os.environ | isolation()
        self.processes: dict[str, subprocess.Popen] = {}

    def start(self, module: str, *arguments: str, **parameters: object) -> subprocess.Popen:
        """`arguments` are those that follow --ros-args."""
        command = [sys.executable, "-c", f"from {module} import main; main()"]
        command += ["--ros-args", *arguments]
        for name, value in parameters.items():
            command += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
        self.processes[module] = subprocess.Popen(command, env=self.environment)
        return self.processes[module]

    def wait_for_first(self, limit_s: float) -> tuple[str, int]:
        """The module that ends first, and its exit status."""
        deadline = time.monotonic() + limit_s
        while time.monotonic() < deadline:
            for module, process in self.processes.items():
                if process.poll() is not None:
                    return module, process.returncode
            time.sleep(0.1)
        raise InputError(f"the nodes did not finish within {limit_s:g} s")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes.values():
            process.send_signal(signal.SIGINT)
        for process in self.processes.values():
            try:
                process.wait(_GRACE_S)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
