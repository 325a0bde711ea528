"""What the tests share: real data, the command, and quick synthetic sonar."""

import csv
import importlib.util
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from benchmark.common import DATA, ROOT
from sonar_core.config import FrameConfig
from sonar_core.readers.sidecar import Sidecar
from sonar_core.readers.waterfall import Waterfall

FIXTURES = ROOT / "test" / "fixtures"
HAS_ROS = all(importlib.util.find_spec(name) for name in ("rclpy", "sonar_auv"))
NO_ROS = "ROS is not sourced, and its wheels do not fit this machine"


def real(name):
    if not (DATA / name).exists():
        pytest.skip(f"needs real data: set SONAR_AUV_DATA to the folder that has {name}")
    return DATA / name


def installed(package, program):
    """The path of another ROS package's program."""
    from ament_index_python import get_packages_with_prefixes

    if not (prefix := get_packages_with_prefixes().get(package)):
        pytest.skip(f"{package} is not installed")
    return f"{prefix}/lib/{package}/{program}"


def run(*arguments, status=0):
    """Runs the command in a process of its own, and gives what it printed."""
    command = [sys.executable, "-m", "sonar_cli", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=400)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def texture(seed, shape):
    """Amplitude with detail at the scales of mottled sediment."""
    noise = np.random.default_rng(seed).standard_normal((2, *shape)).astype("f4")
    return np.exp(
        cv2.GaussianBlur(noise[0], (0, 0), 1.2) + 2 * cv2.GaussianBlur(noise[1], (0, 0), 4)
    )


def speckled(amplitude, seed):
    return (amplitude * np.sqrt(np.random.default_rng(seed).gamma(2, 0.5, amplitude.shape))).astype(
        "f4"
    )


def waterfall(image, cell_m=0.25):
    """The frames of a straight run. Rows are pings, and the nadir is in the middle."""
    sidecar = Sidecar("", cell_m, cell_m, nadir_column=(image.shape[1] - 1) / 2)
    return list(Waterfall(Path("line"), image, sidecar, FrameConfig()).frames())
