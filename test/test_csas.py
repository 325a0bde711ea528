import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from benchmark.alignment import Pair, frame_of
from sonar_perception.csas import maps
from sonar_perception.csas.alignment import Aligner, Alignment
from sonar_perception.csas.config import SaliencyConfig
from sonar_perception.csas.saliency import Saliency
from sonar_perception.csas.scene import Scene
from sonar_perception.csas.texture import cells
from sonar_sim import circular, circular_scenes, warps
from sonar_sim.patch import Label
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
    scene.add(blank, Alignment(np.zeros((200, 200, 2), "f4"), 0.2))
    (target,) = scene.result().detections
    assert target.pose[:2] == approx((0.75, 0.9), abs=0.1) and 1.4 < target.length_m < 2.2


def test_a_strong_bend_is_followed():
    rng = np.random.default_rng(1)
    flow = warps.random_flow(rng, 400, 15, 0.03, 6)
    pair = Pair(*map(frame_of, warps.pair(SEABED, flow, rng, 3)), flow)
    found = Aligner().align(pair.reference, pair.other)
    assert found.accepted and pair.error(found.flow) < 0.5


@given(st.integers(1, 300), st.integers(1, 300))
def test_the_paper_s_network_sees_only_its_own_size_and_every_cell(rows, columns):
    picture, shapes = SEABED[None, :rows, :columns], set()
    blended = maps.in_squares(lambda crop: shapes.add(crop.shape) or crop, picture, 64)
    assert np.allclose(blended, picture, atol=1e-4) and shapes == {(1, 64, 64)}


@pytest.mark.parametrize("seed", [5_000_001, 5_000_002])
def test_the_shipped_network_outlines_a_target_in_fused_passes(seed):
    seabed, circles = circular_scenes.random_circles(seed, 2, False, 192, 24)
    first, second = (circular_scenes.image(seabed, each._replace(looks=4)) for each in circles)
    scene = Scene(Saliency(), first)
    scene.add(second, Aligner().align(first, second))
    _, mask, found = scene.result()
    truth = circular.truth(seabed, circles[0].grid)[0] >= Label.VESSEL
    assert len(found) == 1 and (mask & truth).sum() > 0.7 * (mask | truth).sum()
