import csv
import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from sonar_core.config import FrameConfig
from sonar_core.detection import Detection, regions
from sonar_core.errors import InputError
from sonar_core.pose import Pose
from sonar_core.sidescan.builder import FrameBuilder
from sonar_perception.geohazard.catalogue import catalogue
from sonar_perception.geohazard.config import CatalogueConfig
from sonar_perception.geohazard.deliverables import deliver
from sonar_perception.geohazard.detector import Detector
from sonar_perception.geohazard.line import Line
from sonar_perception.geohazard.splitting import split
from sonar_sim.config import SeabedConfig, SonarConfig, VehicleConfig
from sonar_sim.objects import Thing
from sonar_sim.patch import Label
from sonar_sim.seabed import Seabed
from sonar_sim.survey import Survey
from support import rows

CLEAR = SeabedConfig(rock=0, rubble=0, boulders_ha=0, scours_ha=0, targets_ha=0, ripples=0)
STEADY = VehicleConfig(current_x_m_s=0, current_y_m_s=0, scale_error=0, speed_m_s=1.0)


def detections(seabed, length_m):
    survey, detector = Survey(seabed, SonarConfig(range_m=25, step_m=0.05), STEADY), Detector()
    frames = FrameBuilder(FrameConfig()).frames(survey.fly(np.array([(0, 0), (length_m, 0)])))
    return [
        each for frame in frames for each in detector.detect(frame).detections
    ] + detector.flush()


def test_each_boulder_is_reported_once_and_measured_even_on_a_frame_border():
    places = [(8, 12), (15.7, -10), (16.1, 16), (16.5, -18), (24, -14), (32.1, 11)]
    seabed = Seabed(
        CLEAR, [Thing(Label.BOULDER, x, y, 0.9, seed=i) for i, (x, y) in enumerate(places)]
    )
    found, errors = detections(seabed, 42), []
    assert len(found) == len(places)
    for x, y in places:
        each = min(found, key=lambda d: d.pose.distance(Pose(x, y)))
        assert each.pose[:2] == approx((x, y), abs=0.35) and each.length_m == approx(0.9, abs=0.35)
        assert each.sighting.side == ("port" if y > 0 else "starboard")
        assert each.sighting.range_m == approx(abs(y), abs=0.4) and each.sighting.ping == approx(
            10 * x, abs=5
        )
        east, north = np.meshgrid(np.linspace(-1, 1, 41), np.linspace(-1, 1, 41))
        relief = seabed.sample(x + east, y + north, 0.05).height_m
        errors.append(each.height_m / (relief.max() - np.median(relief)) - 1)
    assert np.nanmedian(np.abs(errors)) < 0.2


def test_touching_boulders_are_split_and_a_long_one_is_not():
    mask = np.zeros((60, 60), np.uint8)
    cv2.circle(mask, (15, 15), 7, 1, -1), cv2.circle(mask, (27, 17), 6, 1, -1)
    cv2.ellipse(mask, (30, 45), (16, 6), 20, 0, 360, 1, -1)
    assert [len(split(each)) for each in regions(mask)] == [2, 1]
    assert [len(split(each)) for each in regions(mask.T)] == [2, 1]


def line(name, places, crs="EPSG:32632"):
    square = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * 0.3
    at = np.add(places, (5e5, 6e6))
    return Line(
        name, crs, True, [Detection("boulder", Pose(*p), 0.6, 0.6, 0.9, p + square) for p in at]
    )


@given(st.integers(0, 1000), st.floats(0, math.tau))
def test_overlapping_lines_give_one_record_a_boulder(seed, bearing):
    rng = np.random.default_rng(seed)
    places = 2.0 * np.argwhere(rng.random((12, 12)) < 0.5) + rng.normal(0, 0.1, 2) + 50
    shift = 3 * np.array([math.cos(bearing), math.sin(bearing)])
    lines = [line("a", places), line("b", places + shift + rng.normal(0, 0.1, places.shape))]
    records = catalogue(lines, CatalogueConfig())
    assert [len(each.originals) for each in records] == [2] * len(places)
    assert np.array([r.detection.pose[:2] for r in records]) == approx(
        places + shift / 2 + (5e5, 6e6), abs=0.3, rel=0
    )


def test_lines_without_a_crs_are_never_merged():
    places = [(0, 0), (5, 1), (9, 7), (3, 12)]
    assert (
        len(catalogue([line("a", places, None), line("b", places, None)], CatalogueConfig())) == 8
    )


@pytest.mark.parametrize(("delimiter", "encoding"), [(",", "utf-8"), (";", "utf-8-sig")])
def test_a_review_survives_a_rerun(tmp_path, delimiter, encoding):
    deliver(tmp_path, [line("=a.xtf", [(0, 0), (20, 0), (40, 0), (60, 0)])], CatalogueConfig())
    before = rows(tmp_path / "detections.csv")
    assert before[0]["source"] == "'=a.xtf"
    for row, review, note in zip(
        before, ["accept", "Reject", "accept", ""], ["pot, 2 m", "", "née", ""], strict=True
    ):
        row |= {
            "review": review,
            "Notes": note,
            "x": row["x"].replace(".", "," if delimiter == ";" else "."),
        }
    with (tmp_path / "detections.csv").open("w", newline="", encoding=encoding) as file:
        writer = csv.DictWriter(file, before[0], delimiter=delimiter)
        writer.writeheader(), writer.writerows(before[::-1])

    for _ in range(2):
        deliver(tmp_path, [line("=a.xtf", [(0.2, 0.1), (20.1, -0.2), (80, 0)])], CatalogueConfig())
        after = {
            row["id"]: (row["review"], row["Notes"], row["sightings"], row["source"])
            for row in rows(tmp_path / "detections.csv")
        }
        kept = [after[row["id"]][:3] for row in before[:3]]
        assert kept == [("accept", "pot, 2 m", "1"), ("Reject", "", "1"), ("accept", "née", "0")]
        assert len(after) == 4 and {each[3] for each in after.values()} == {"'=a.xtf"}


def test_a_table_that_cannot_be_read_is_not_overwritten(tmp_path):
    (tmp_path / "detections.csv").write_bytes(data := "id,review\n1,gardé\n".encode("cp1252"))
    with pytest.raises(InputError, match="UTF-8"):
        deliver(tmp_path, [line("a", [(0, 0)])], CatalogueConfig())
    assert (tmp_path / "detections.csv").read_bytes() == data


def test_a_file_name_stays_text_in_the_report(tmp_path):
    deliver(tmp_path, [line("<script>.xtf", [(0, 0)])], CatalogueConfig())
    assert (
        "&lt;script&gt;.xtf" in (page := (tmp_path / "report.html").read_text())
        and "<script" not in page
    )
