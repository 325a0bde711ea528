"""Nothing is left under the user's home, where libraries queue what they would send away."""

import os
import subprocess
import sys

import pytest
from PIL import Image

from support import speckled, texture

API = "from sonar_perception.geohazard.detector import Detector; Detector()"
COMMAND = ["-m", "sonar_cli", "geohazards", "a.png", "b.png", "--resolution=0.1", "--out=out"]


@pytest.mark.parametrize("arguments", [["-c", API], [*COMMAND, "--workers=2"]], ids=["API", "CLI"])
def test_a_run_leaves_the_home_folder_empty(tmp_path, arguments):
    picture = (50 * speckled(texture(0, (120, 90)), 1)).clip(1, 254).astype("u1")
    Image.fromarray(picture).save(tmp_path / "a.png")
    Image.fromarray(picture[::-1]).save(tmp_path / "b.png")
    (home := tmp_path / "home").mkdir()
    # ONNX Runtime keeps quiet by itself where it sees a CI variable, so few are passed on.
    plain = {name: os.environ.get(name, "") for name in ("PATH", "PYTHONPATH")}
    subprocess.run(
        [sys.executable, *arguments], env=plain | {"HOME": str(home)}, cwd=tmp_path, check=True
    )
    assert not list(home.rglob("*"))
