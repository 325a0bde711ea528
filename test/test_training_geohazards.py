import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit

from benchmark.paper_table import write_survey
from sonar_core.config import FrameConfig
from sonar_core.errors import InputError
from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_core.inference import Model
from sonar_core.pose import Pose
from sonar_core.readers import open_source
from sonar_core.writers.files import write_png
from sonar_perception.geohazard import segmenter
from sonar_perception.geohazard.channels import network_input
from sonar_perception.geohazard.config import GeohazardConfig
from sonar_perception.geohazard.detector import Detector
from sonar_perception.geohazard.objects import Evidence
from sonar_train.config import ProxyConfig
from sonar_train.geohazard import mask_batches, shipped
from sonar_train.geohazard.calibration import Judged
from sonar_train.geohazard.crops import Atlas
from sonar_train.geohazard.examples import Example, example
from sonar_train.geohazard.from_masks import GeohazardTask
from sonar_train.geohazard.losses import twin_loss
from sonar_train.geohazard.proxy import proxy_labels
from sonar_train.geohazard.simulated import TWIN_SHIFT, Scenes
from sonar_train.networks.fast_unet import FastUNet
from sonar_train.networks.paper_unet import PaperStudent, Teacher
from sonar_train.optimiser import Muon
from sonar_train.samples import Sample
from sonar_train.stored import stored_weights
from support import FIXTURES, run, texture

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    """Its masks mark bright squares, which a few steps can learn and no shipped model knows."""
    folder, rng = tmp_path_factory.mktemp("survey"), np.random.default_rng(0)
    write_survey(folder, lines=2, tiles=5, labelled=4)
    for path in sorted((folder / "images").glob("*.png")):
        top, left = rng.integers(0, 64, 2)
        square = np.pad(np.ones((32, 32), "u1"), ((top, 64 - top), (left, 64 - left)))
        write_png(path, (rng.rayleigh(2000, square.shape) * (1 + 3 * square)).astype("u2"))
        if (mask := folder / "masks" / path.name).exists():
            write_png(mask, 255 * square)
    return folder


def test_the_paper_s_student_and_teacher():
    student, teacher = PaperStudent(3), Teacher("random")
    assert sum(each.numel() for each in student.parameters()) == 535_793
    assert (
        sum(isinstance(m, torch.nn.Conv2d | torch.nn.ConvTranspose2d) for m in student.modules())
        == 18
    )
    assert [layer.weight.requires_grad for layer in teacher.layers] == [False] * 11 + [True] * 2


def test_proxy_labels_and_their_weights():
    labels, weights = proxy_labels(np.array([0.1, 0.29, 0.3, 0.9]), 0.3)
    assert labels.tolist() == [False, False, True, True] and weights == approx(
        [0.9, 0.71, 0.3, 0.9]
    )


def test_the_first_model_format_still_opens():
    model = Model(FIXTURES / "format-1.onnx", "geohazard")
    assert model.card.channels == ["intensity"] and model.card.threshold == 0.5
    assert model.segment(np.full((1, 5, 7), np.log(3), "f4")) == approx(np.full((1, 5, 7), 0.75))


@given(st.floats(-200, 200), st.floats(-200, 200))
def test_a_crop_has_cells_of_its_own_picture_only_and_none_outside_it(row, column):
    atlas = Atlas([[np.full((40, 60), level)] for level in (1, 2, 3)], CPU)
    crop = atlas.cut(torch.tensor([[1, row, column]]), (32, 32), 0.5).planes
    assert crop.shape == (1, 1, 32, 32) and set(crop.unique().tolist()) <= {0, 2}
    if not (-35 < row < 75 and -35 < column < 95):
        assert not crop.any()
    elif 6 < row < 33 and 6 < column < 53:
        assert crop[0, 0, 16, 16] == 2


@pytest.fixture(scope="module")
def examples():
    return [example(seed) for seed in range(12)]


def test_training_sees_a_view_as_the_detector_sees_a_frame(examples):
    views = Scenes(examples, 12, CPU).views(6)
    for index, valid in enumerate(views.valid.numpy()):
        grid = Grid(Pose(), float(views.resolution_m[index]), valid.shape)
        frame = Frame(grid, views.amplitude[index].numpy() * valid, valid, valid)
        seen = network_input(frame, ["amplitude", "scale"])
        assert np.allclose(views.channels()[index, ::2], seen, atol=1e-4)


def test_twin_views_show_the_same_seabed_with_shadows_falling_as_the_look_says():
    planes = np.full((4, 256, 256), 255, "u1")
    row = np.arange(256) % 64
    planes[0, :] = np.where((row >= 8) & (row < 24), 90, 170)[:, None]  # A shadow behind each bar.
    planes[1] = np.where(row < 8, 255, 0)[:, None]
    torch.manual_seed(0)
    views = Scenes([Example(planes, 0.1, False)], 1, CPU).views(24, twins=True)
    first, twin = (views.hazard * views.valid).chunk(2)
    apart = first[:, TWIN_SHIFT:, TWIN_SHIFT:] - twin[:, :-TWIN_SHIFT, :-TWIN_SHIFT]
    assert apart.abs().mean() < 0.1 * first.mean()
    for look in (1, -1):
        own = views.look.flatten() == look
        behind, before = ((views.hazard[own] > 0.5).roll(way * 12, 1) for way in (look, -look))
        assert views.amplitude[own][behind].mean() < 0.7 * views.amplitude[own][before].mean()


def test_a_bare_view_has_no_label_and_counts_fully(examples):
    views = Scenes(examples, 12, CPU).views(12, bare=6)
    assert not views.hazard[:6].any() and not views.centres[:6].any() and views.hazard[6:].any()
    assert views.weight[:6][views.valid[:6]].min() > 1


def test_a_step_of_training_never_waits_for_the_device(examples, monkeypatch):
    """The meta device holds no values, so reading one there fails."""
    meta, ones = torch.device("meta"), np.ones((70, 70), "f2")
    inputs, *labels = shipped.batch(Scenes(examples, 12, meta), 12)
    network = FastUNet(3, 2).to(meta)
    twin_loss(network(inputs), *labels).backward()
    Muon([network.up[0][0].weight]).step()
    monkeypatch.setattr(mask_batches, "DEVICE", meta)
    samples, seen = (
        [Sample(None, np.array([ones] * 2), ones, ones, 0.1)],
        {"amplitude": 0, "look": 1},
    )
    inputs, *_ = mask_batches.MaskBatches(samples, samples, seen, (64, 64), 20_000, 0.5)(None)
    assert inputs.is_meta and inputs.shape == (5, 2, 64, 64)


def test_calibration_finds_the_weights_that_made_the_verdicts():
    rng, weights = np.random.default_rng(0), [-3, 0.7, 2]
    evidence = np.c_[np.ones(20_000), rng.uniform(0, (8, 1), (20_000, 2))]
    is_right = rng.random(20_000) < expit(evidence @ weights)
    assert Judged(evidence, is_right, np.ones(20_000)).weights() == approx(weights, abs=0.25)


def test_the_shipped_model_s_recipe_runs_without_the_real_sets(tmp_path):
    model = tmp_path / "new.onnx"
    options = "--scenes", "3", "--steps", "2", "--batch", "2"
    shipped.main([str(model), *options], standalone_mode=False)
    card = Model(model, "geohazard").card
    assert card.channels == Model(segmenter.SHIPPED).card.channels
    assert len(card.score_weights) == len(Evidence._fields)
    assert card.recipe["data"] == "simulated scenes" and list(tmp_path.iterdir()) == [model]


def test_the_paper_s_teacher_sees_blurred_intensity(survey):
    frame = next(open_source(survey / "images" / "line0_tile0.yaml").frames())
    teacher, student = GeohazardTask(ProxyConfig("paper", "none"), [], FrameConfig()).channels(
        frame
    )
    sharp = network_input(frame, ["intensity"])[0]
    assert (teacher == student).all() and np.diff(teacher).std() < 0.6 * np.diff(sharp).std()


def test_train_geohazard_with_a_teacher_bathymetry_and_folds(survey, tmp_path):
    model = tmp_path / "rock.onnx"
    said = run(
        "train",
        "geohazard",
        survey,
        "--out",
        model,
        "--vgg",
        "random",
        "--effort",
        0.01,
        "--folds",
        2,
    )
    # Marking nothing would score under 0.5.
    assert float(said.split("held-out lines: ")[1].split()[0]) > 0.6
    assert "<td>line1</td>" in (tmp_path / "rock_report.html").read_text()
    assert sorted(each.name for each in tmp_path.iterdir()) == ["rock.onnx", "rock_report.html"]
    card = Model(model).card
    assert (
        card.channels[-2:] == ["bathymetry", "vertical_uncertainty"]
        and card.recipe["proxy_labelled_frames"] == 2
    )
    assert float(run("evaluate", "geohazard", survey, "--model", model).split()[1]) > 0.5
    plain = open_source(survey / "images" / "line0_tile0.png", FrameConfig(resolution=0.1))
    with pytest.raises(InputError, match="has no bathymetry"):
        Detector(GeohazardConfig(model=str(model))).detect(next(plain.frames()))


def test_training_outlives_a_blank_picture(tmp_path):
    for name, level in (("seabed", 60 * texture(0, (200, 96))), ("blank", np.full((200, 96), 90))):
        write_png(tmp_path / "images" / f"{name}.png", level.clip(1, 250).astype("u1"))
        write_png(
            tmp_path / "masks" / f"{name}.png",
            np.pad(np.full((40, 40), 255, "u1"), ((80, 80), (28, 28))),
        )
    options = ("--resolution", 0.1, "--student", "fast", "--effort", 0.001)
    said = run("train", "geohazard", tmp_path, *options, "--out", tmp_path / "m.onnx")
    assert "blank.png: has no usable seabed" in said and "Labelled files: 2" in said


def test_a_shipped_model_s_weights_load_back_for_fine_tuning(examples):
    network = FastUNet(3, 2)
    network.load_state_dict(stored_weights(segmenter.SHIPPED))
    torch.manual_seed(0)
    x = Scenes(examples, 12, CPU).views(12).channels()
    with torch.no_grad():
        ours = network.eval()(x).sigmoid().numpy()
    assert ours.max() > 0.9
    assert np.abs(Model(segmenter.SHIPPED).run(x.numpy()) - ours).mean() < 0.01
