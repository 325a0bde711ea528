"""A whole survey folder: on one core, on all, and on a real Dask cluster on loopback."""

import json
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from PIL import Image

from benchmark.xtf_writer import write_xtf
from sonar_core.pose import Pose
from sonar_sim import circular_scenes
from sonar_sim.config import SeabedConfig, SonarConfig, VehicleConfig
from sonar_sim.seabed import Seabed
from sonar_sim.survey import Survey
from support import rows, run

CRS = ("--crs", "EPSG:32632")


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    """The folder, and the outputs of a serial run on it."""
    folder, seabed = tmp_path_factory.mktemp("ashore"), Seabed(SeabedConfig(boulders_ha=200))
    for number, name in enumerate(("day 1/a.xtf", "day 1/b.xtf", "day 2/a.xtf")):
        (path := folder / "survey" / name).parent.mkdir(parents=True, exist_ok=True)
        flight = Survey(
            seabed, SonarConfig(range_m=25), VehicleConfig(), number, Pose(0, 20 * number), 1
        )
        write_xtf(path, flight.fly(np.array([(0, 20 * number), (50, 20 * number)])))
    (folder / "survey" / "bad.xtf").write_bytes(b"no")
    run("geohazards", folder / "survey", *CRS, "--workers", 1, "--out", folder / "serial", status=1)
    assert len({row["source"] for row in rows(folder / "serial" / "detections.csv")}) == 3
    return folder / "survey", outputs(folder / "serial")


def outputs(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".sonar_auv"}


def start(*arguments):
    command = [sys.executable, "-m", *map(str, arguments)]
    return psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return found


def reading_a_line(processes):
    for process in processes:
        try:
            if any(file.path.endswith("a.xtf") for file in process.open_files()):
                return process
        except psutil.Error:
            pass
    return None


def test_a_killed_process_loses_nothing_and_a_rerun_skips_what_is_finished(survey, tmp_path):
    folder, serial = survey
    arguments = ("geohazards", folder, *CRS, "--workers", 2, "--out", tmp_path)
    command = start("sonar_cli", *arguments)
    wait_for(lambda: reading_a_line(command.children(recursive=True))).kill()
    said = command.communicate()[0]
    assert command.returncode == 1 and said.count("error") == 1 and "bad.xtf: not an XTF" in said
    assert outputs(tmp_path) == serial

    written = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*_mosaic.tif")}
    os.utime(folder / "day 1" / "b.xtf")
    assert "skipping 2 of 4" in run(*arguments, status=1)
    assert [path.name for path, ns in written.items() if path.stat().st_mtime_ns != ns] == [
        "b_mosaic.tif"
    ]
    assert outputs(tmp_path) == serial
    assert "skipping" not in run(*arguments, "--min-score", 0.9, status=1)


@pytest.fixture
def cluster(tmp_path_factory):
    """Its address and its workers."""
    file = tmp_path_factory.mktemp("dask") / "scheduler.json"
    shared = (
        "--host",
        "127.0.0.1",
        "--scheduler-file",
        file,
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    )
    processes = [start("dask", "scheduler", "--port", 0, *shared)]
    processes += [
        start(
            "dask",
            "worker",
            "--no-nanny",
            "--nthreads",
            1,
            "--local-directory",
            file.parent,
            *shared,
        )
        for _ in range(2)
    ]
    try:
        wait_for(lambda: file.exists() and file.read_text().strip().endswith("}"))
        yield json.loads(file.read_text())["address"], processes[1:]
    finally:
        for process in processes:
            if process.poll() is None:
                process.kill()
            process.communicate()


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    for seed in (1, 4):
        seabed, circles = circular_scenes.random_circles(seed, 2, False, 160, 36)
        (folder / f"contact {seed}").mkdir()
        for number, circle in enumerate(circles):
            full = circle._replace(aspect_deg=np.arange(0, 360, 15.0), looks=4)
            Image.fromarray(circular_scenes.image(seabed, full).layers["colour"]).save(
                folder / f"contact {seed}" / f"{number}.png"
            )
    shutil.copy(folder / "contact 4" / "0.png", folder / "contact 1" / "stray.png")
    (folder / "contact 4" / "torn.png").write_bytes(b"no")
    return folder


def test_a_cluster_that_loses_a_worker_gives_the_serial_results(survey, scenes, cluster, tmp_path):
    (folder, serial), (address, workers) = survey, cluster
    command = start(
        "sonar_cli",
        "geohazards",
        folder,
        *CRS,
        "--scheduler",
        address,
        "--out",
        tmp_path / "hazards",
    )
    wait_for(lambda: reading_a_line(workers)).kill()
    assert "bad.xtf: not an XTF" in command.communicate()[0]
    assert outputs(tmp_path / "hazards") == serial

    for name, where in (("here", ("--workers", 1)), ("there", ("--scheduler", address))):
        said = run("csas", scenes, "--resolution", 0.05, *where, "--out", tmp_path / name, status=1)
        assert "torn.png: not an image" in said and "stray.png: does not align" in said
    found = rows(tmp_path / "here" / "detections.csv")
    masks = {
        path.parent.relative_to(tmp_path / "here").as_posix()
        for path in (tmp_path / "here").glob("[!.]*/**/mask.png")
    }
    assert masks == {"contact 1", "contact 1/stray", "contact 4"} and "contact 1" in {
        row["scene"] for row in found
    }
    assert found == rows(tmp_path / "there" / "detections.csv")
    assert outputs(tmp_path / "here" / "contact 4") == outputs(tmp_path / "there" / "contact 4")


def test_outputs_inside_the_survey_are_not_read_as_inputs(survey, tmp_path):
    shutil.copy(survey[0] / "day 2" / "a.xtf", tmp_path)
    for out in ("first", "second"):
        run("geohazards", tmp_path, *CRS, "--out", tmp_path / out)
    assert outputs(tmp_path / "first") == outputs(tmp_path / "second")
    assert "taken for inputs" in run("geohazards", tmp_path, "--out", tmp_path, status=1)
