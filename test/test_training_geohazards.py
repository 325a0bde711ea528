import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from benchmark.paper_table import write_survey
from sonar_core.config import FrameConfig
from sonar_core.errors import InputError
from sonar_core.inference import Model
from sonar_core.readers import open_source
from sonar_core.writers.files import write_png
from sonar_perception.geohazard import segmenter
from sonar_perception.geohazard.config import GeohazardConfig
from sonar_perception.geohazard.detector import Detector
from sonar_train.export import stored_weights
from sonar_train.geohazard.proxy import proxy_labels
from sonar_train.networks.fast_unet import FastUNet
from sonar_train.networks.paper_unet import PaperStudent, Teacher
from sonar_train.samples import Sample, cut
from support import FIXTURES, run, texture


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    write_survey(folder := tmp_path_factory.mktemp("survey"), lines=2, tiles=5, labelled=4)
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


@given(st.floats(-200, 200), st.floats(-200, 200), st.floats(0.2, 2))
def test_a_crop_may_lie_partly_or_wholly_outside_its_picture(x, y, scale):
    ones, rng = np.ones((40, 60), "f2"), np.random.default_rng(0)
    sample = Sample(None, ones[None], ones, ones, 0.1)
    crop, _ = cut(sample, (32, 32), np.array([x, y]), np.full(2, scale), 0, 0, rng)
    assert crop.shape == (3, 32, 32)
    if not (-20 * scale - 2 < x < 62 + 20 * scale and -20 * scale - 2 < y < 42 + 20 * scale):
        assert not crop.any()
    elif 2 < x < 58 and 2 < y < 38:
        assert crop[:, 16, 16].all()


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
    assert 0 < float(said.split("held-out lines: ")[1].split()[0]) < 1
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


def test_a_shipped_model_s_weights_load_back_for_fine_tuning():
    network = FastUNet(4, 2)
    network.load_state_dict(stored_weights(segmenter.SHIPPED), strict=False)
    x = np.random.default_rng(0).standard_normal((1, 4, 64, 96), np.float32)
    with torch.no_grad():
        ours = network.eval()(torch.from_numpy(x)).sigmoid()
    assert Model(segmenter.SHIPPED).run(x) == approx(ours.numpy(), abs=5e-3)
