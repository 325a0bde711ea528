import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
import rasterio
from PIL import Image
from pytest import approx

from benchmark import real_route
from sonar_cli.processes import isolation
from support import HAS_ROS, NO_ROS, real, rows, run, texture


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    path = tmp_path_factory.mktemp("survey") / "out and back é"
    said = run(
        "simulate",
        "survey",
        "--out",
        path,
        "--length-m",
        120,
        "--offset-m",
        6,
        "--step-m",
        0.12,
        "--boulders-ha",
        100,
        "--boulder-size-m",
        1.2,
    )
    return path, float(said.split()[-2])


def test_one_bag_gives_both_legs(bag, tmp_path):
    path, turn_s = bag
    run("teach", path, "--end", turn_s, "--out", tmp_path / "a.route")
    run("localize", tmp_path / "a.route", path, "--start", turn_s + 25, "--out", tmp_path)
    track = rows(tmp_path / "track.csv")
    assert [row["state"] for row in track[:1] + track[-3:-1]] == [
        "searching",
        "tracking",
        "tracking",
    ]
    assert float(track[-2]["y"]) == approx(6, abs=1.5) and np.isnan(float(track[0]["x"]))
    assert "Similarity of each frame" in (tmp_path / "report.html").read_text()
    assert "nodes" in run("info", tmp_path / "a.route")
    assert "never overwritten" in run("teach", path, "--out", tmp_path / "a.route", status=1)


def test_geohazards_writes_a_surveyor_s_files_and_outlives_a_bad_input(bag, tmp_path):
    (tmp_path / "bad.xtf").write_bytes(b"no")
    said = run(
        "geohazards",
        tmp_path / "bad.xtf",
        bag[0],
        "--crs",
        "EPSG:32632",
        "--out",
        tmp_path,
        status=1,
    )
    found = rows(tmp_path / "detections.csv")
    assert "bad.xtf: not an XTF" in said
    assert sum(row["sightings"] == "2" for row in found) > len(found) / 3 > 3
    assert len(json.loads((tmp_path / "detections.geojson").read_text())["features"]) == len(found)
    with rasterio.open(tmp_path / "coverage.tif") as tif:
        looks = [int(each[0]) for each in tif.sample([(60, 20), (60, -37), (60, 0)])]
        assert looks == [2, 1, 1] and tif.crs == "EPSG:32632"
    with rasterio.open(tmp_path / "density.tif") as tif:
        assert 10 < np.nanmean(tif.read(1)) < 300
    with rasterio.open(tmp_path / "out and back é_mosaic.tif") as tif:
        assert tif.nodata == 0 and tif.read(1).any()


def test_an_image_gets_a_mask_of_its_own_size(tmp_path):
    Image.fromarray((60 * texture(0, (333, 121))).astype("u1")).save(tmp_path / "A.PNG", "png")
    assert "--resolution" in (
        said := run("geohazards", tmp_path / "A.PNG", "--out", tmp_path, status=1)
    )
    assert said.count("\n") == 1
    run("geohazards", tmp_path / "A.PNG", "--resolution", 0.1, "--out", tmp_path)
    assert Image.open(tmp_path / "A_mask.png").size == (121, 333)
    assert not (tmp_path / "mosaic.tif").exists()


def test_an_output_never_replaces_an_input(tmp_path):
    (tmp_path / "mosaic.tif").write_bytes(b"mine")
    assert "is an input" in run("geohazards", tmp_path / "mosaic.tif", "--out", tmp_path, status=1)


def test_a_mistyped_input_leaves_no_folder(tmp_path):
    for job in ("geohazards", "csas"):
        said = run(job, tmp_path / "lnie.xtf", "--out", tmp_path / "out", status=1)
        assert "lnie.xtf: No such file" in said and not (tmp_path / "out").exists()


def test_the_help_cuts_no_summary_short():
    said = run("--help") + run("train", "--help")
    assert not re.search(r"[a-z,]\.\.\.$", said, re.MULTILINE)


def test_csas_finds_the_simulated_target(tmp_path):
    run("simulate", "passes", "--count", 2, "--seed", 3, "--out", tmp_path / "in")
    run("csas", *sorted((tmp_path / "in").glob("*.npz")), "--out", tmp_path)
    mask, truth = (
        np.array(Image.open(tmp_path / name)) > 0 for name in ("mask.png", "in/truth.png")
    )
    assert (mask & truth).sum() / (mask | truth).sum() > 0.5
    flow = np.load(tmp_path / "flow_1.npy")
    assert (flow.shape, flow.dtype) == ((256, 256, 2), np.float32)


def test_two_processes_never_share_a_ros_domain():
    """Even if their ids would give them the same one."""
    code = (
        f"import os; os.getpid = lambda: {os.getpid()};"
        "from sonar_cli.processes import isolation; print(isolation()['ROS_DOMAIN_ID'])"
    )
    other = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert int(other) != int(isolation()["ROS_DOMAIN_ID"])


def test_help_imports_nothing_heavy():
    code = (
        "import sys, sonar_cli.main; print({'numpy', 'cv2', 'torch', 'rclpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.skipif(not HAS_ROS, reason=NO_ROS)
def test_the_demo_comes_home_over_dds_through_follow_path(tmp_path):
    said = run("demo", "--out", tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["outcome"] == "arrived" and summary["home_error_m"] < 1
    assert summary["target_error_m"] < 3 and summary["laps"] > 2.9
    assert float(said.split("Dead reckoning was out by: ")[1].split()[0]) > 3
    assert int(said.split("Boulders: ")[1].split()[0]) > 5
    assert (tmp_path / "report.html").read_text().count("<figcaption>Pass") == 3
    assert (
        "Traceback" not in said and "does not align" not in (tmp_path / "report.html").read_text()
    )


def test_real_lines_localize(tmp_path):
    run("teach", real("gullmarsfjord/line170.yaml"), "--out", tmp_path / "route")
    run("localize", tmp_path / "route", real("gullmarsfjord/line171.yaml"), "--out", tmp_path)
    track = [
        (int(r["ping"]), r["state"], [float(r[k]) for k in ("x", "y", "yaw")])
        for r in rows(tmp_path / "track.csv")
    ]
    figures = real_route.summary(real_route.errors(170, 171, track))
    assert figures["right"] >= 0.9 and figures["wrong"] == 0


def test_a_real_xtf_gives_a_mosaic_with_its_wreck(tmp_path):
    run("geohazards", real("xtf/scotsman-iver2.xtf"), "--out", tmp_path)
    with rasterio.open(tmp_path / "mosaic.tif") as tif:
        grey, cell_m = tif.read(1), tif.res[0]
        assert tif.crs.is_projected
    assert 50 < ((grey > 0) & (grey < 40)).sum() * cell_m**2 < 300  # The wreck's shadow.


def test_real_circular_passes_give_one_target(tmp_path):
    run("csas", *(real(f"circular_sas/cutout_20k_mic{n}.npz") for n in (1, 2)), "--out", tmp_path)
    (target,) = rows(tmp_path / "detections.csv")
    assert float(target["length_m"]) == approx(0.25, abs=0.05)
    assert np.abs(np.load(tmp_path / "flow_1.npy")[40:150, 70:120]).mean() < 2
