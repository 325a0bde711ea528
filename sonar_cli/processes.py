"""Nodes as processes, without `ros2 launch`."""

import json
import os
import signal
import subprocess
import sys
import time
from typing import Self

from sonar_core.errors import InputError

_GRACE_S = 10


class Nodes:
    """On loopback, in one domain. Leaving the `with` block ends them all."""

    def __init__(self, domain: int) -> None:
        self.environment = os.environ | {
            "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
            "ROS_STATIC_PEERS": "",
            "ROS_DOMAIN_ID": str(domain),
        }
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
