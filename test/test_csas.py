import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from benchmark.alignment import Pair, frame_of
from sonar_perception.csas import views
from sonar_perception.csas.alignment import Aligner, Alignment
from sonar_perception.csas.config import SaliencyConfig
from sonar_perception.csas.saliency import Saliency
from sonar_perception.csas.scene import Scene
from sonar_perception.csas.targets import ONE_LOOK, WITH_ASPECT, find_targets
from sonar_perception.csas.texture import cells
from sonar_sim import warps
from support import speckled, texture

SEABED = texture(0, (500, 500))


@settings(max_examples=8)
@given(st.integers(0, 1000))
def test_a_known_warp_is_recovered_under_fresh_speckle(seed):
    rng = np.random.default_rng(seed)
    flow = warps.random_flow(rng, 200, 15, 0.1, 1.2)
    pair = Pair(*map(frame_of, warps.pair(SEABED, flow, rng, 3)), flow)
    found = Aligner().align(pair.reference, pair.other)
    assert found.accepted and pair.error(found.flow) < 0.7


def test_a_pass_may_be_turned_and_have_another_size_and_resolution():
    reference = frame_of(speckled(SEABED[:240, :300], 1))
    other = frame_of(speckled(np.rot90(SEABED[20:260, 40:280]), 2)).resampled(0.045)
    x, y = np.moveaxis(cells((240, 300)) + 0.5, -1, 0)
    there = np.dstack([y - 20, 280 - x]) / 1.5 - 0.5
    found = Aligner().align(reference, other).flow + cells((240, 300))
    assert np.abs(found - there)[40:220, 60:260].mean() < 0.3


@pytest.mark.parametrize(
    "other",
    [texture(1, (200, 200)), np.ones((200, 200), "f4"), SEABED[:12, :12]],
    ids=["unrelated", "blank", "tiny"],
)
def test_a_pass_of_something_else_is_refused(other):
    assert (
        not Aligner()
        .align(frame_of(speckled(SEABED[:200, :200], 1)), frame_of(speckled(other, 2)))
        .accepted
    )


def test_classical_saliency_measures_a_target_and_leaves_out_a_refused_pass():
    bright, saliency = np.ones((200, 200), "f4"), Saliency(SaliencyConfig(model="classical"))
    blank = frame_of(speckled(bright, 3))
    assert not Scene(saliency, blank).result().detections
    bright[60:80, 100:150] = 5
    scene = Scene(saliency, frame_of(speckled(bright, 1)))
    scene.add(saliency.evidence(blank), Alignment(np.zeros((200, 200, 2), "f4"), 0.2))
    (target,) = scene.result().detections
    assert target.pose[:2] == approx((0.75, 0.9), abs=0.1) and 1.4 < target.length_m < 2.1


@given(st.integers(0, 170), st.integers(0, 120), st.integers(12, 90))
def test_a_second_look_lands_where_its_candidate_lies_even_at_an_edge(top, left, side):
    odds = np.full((1, 200, 150), -6, "f4")
    odds[0, top : top + side, left : left + side] = 6
    windows = views.candidates(odds[0], 4)
    close, _ = views.Viewer(lambda crop: crop, 160).through(odds, windows)
    assert len(windows) == 1 and ((close > 0) != (odds > 0)).sum() <= 4


@given(st.integers(1, 300), st.integers(1, 300))
def test_the_network_sees_only_its_own_size_and_every_cell(rows, columns):
    picture, shapes = SEABED[None, :rows, :columns], set()
    viewer = views.Viewer(lambda crop: shapes.add(crop.shape) or crop, 64)
    assert np.allclose(viewer.whole(picture), picture, atol=1e-4) and shapes == {(1, 64, 64)}


@pytest.mark.parametrize(
    ("side", "threshold", "rule", "found"),
    [
        (12, 0.5, ONE_LOOK, 1),
        (12, 0.5, WITH_ASPECT, 0),
        (12, 0.2, WITH_ASPECT, 1),
        (60, 0.5, WITH_ASPECT, 1),
    ],
)
def test_a_doubtful_region_needs_size_or_a_lower_threshold(side, threshold, rule, found):
    saliency = np.zeros((200, 200), "f4")
    saliency[50 : 50 + side, 50 : 50 + side] = 0.93
    assert len(find_targets(saliency, frame_of(saliency + 1).grid, threshold, rule)[1]) == found
