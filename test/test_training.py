import numpy as np
import pytest
import torch
from PIL import Image
from pytest import approx

from benchmark.alignment import frame_of
from benchmark.paper_table import write_survey
from sonar_core.config import FrameConfig
from sonar_core.errors import InputError
from sonar_core.inference import Model, ModelCard
from sonar_core.writers.files import write_png
from sonar_perception.csas import saliency
from sonar_perception.csas.config import SaliencyConfig
from sonar_perception.csas.maps import CHANNELS
from sonar_perception.csas.scene import Scene
from sonar_train import evaluation, report
from sonar_train.config import MbCednConfig, ProxyConfig, TrainingConfig
from sonar_train.export import export
from sonar_train.folder import Item, read_folder, read_mask
from sonar_train.geohazard.from_masks import GeohazardTask
from sonar_train.loop import fit
from sonar_train.optimiser import Muon
from sonar_train.paper_saliency.glad import glad
from sonar_train.paper_saliency.task import PaperSaliencyTask
from sonar_train.run import Run
from sonar_train.samples import Sample, read_samples
from sonar_train.targets.task import TargetTask
from support import run, speckled, texture

MASK = np.pad(np.ones((6, 9), bool), 8)


def test_a_saliency_model_whose_card_names_no_views_sees_the_whole_picture(tmp_path):
    """Its network copies what lies 200 rows further down, which no smaller view holds."""
    network, path = torch.nn.Conv2d(4, 5, (3, 1), 1, (200, 0), (200, 1)), tmp_path / "s.onnx"
    network.weight.data[:], network.bias.data[:] = 0, -8
    network.weight.data[0, 0, 2] = 4
    export(network, ModelCard("saliency", CHANNELS, [0.01, 1], 0.5, 16, {"side": 256}), path)
    bright = speckled(np.ones((256, 256), "f4"), 1) ** 0.2
    bright[210:240, 150:230] *= 9
    scene = Scene(saliency.Saliency(SaliencyConfig(model=str(path))), frame_of(bright))
    assert (np.roll(bright > 4, -200, 0) != scene.result().mask).mean() < 0.002


@pytest.mark.parametrize(
    ("shape", "settings", "side"),
    [
        ((256, 120), {}, 256),
        ((90, 90), {}, 160),
        ((600, 600), {"side": 600}, 256),
        ((160, 160), {"fold": 3}, 168),
    ],
)
def test_a_saliency_view_holds_as_much_of_a_picture_as_fits(shape, settings, side, tmp_path):
    task, path = PaperSaliencyTask(MbCednConfig("random", 2, **settings)), tmp_path / "s.onnx"
    truth = np.zeros(shape, "f2")
    truth[30:50, 40:70] = 1
    channels = task.channels(frame_of(speckled(1 + 4 * truth.astype("f4"), 1))).astype("f2")
    sample = Sample(Item(path, path, "line"), channels, truth, np.ones_like(truth), 0.05)
    task.train([sample], Run(path, TrainingConfig(0.0005), ""), path)
    assert Model(path).card.recipe["crop"] == side


def paletted(indices, colours):
    image = Image.fromarray(indices.astype("u1"), "P")
    image.putpalette(colours)
    return image


@pytest.mark.parametrize(
    "image",
    [
        Image.fromarray(MASK),
        Image.fromarray(MASK.astype("u1")),
        Image.fromarray(MASK.astype("u1") * 255),
        Image.fromarray(MASK.astype("u2")),
        paletted(MASK, [0, 0, 0, 128, 0, 0]),
        paletted(~MASK, [255, 255, 255, 0, 0, 0]),
        paletted(MASK, [68, 1, 84, 253, 231, 36]),
        Image.fromarray((MASK[..., None] * [0, 0, 128]).astype("u1")),
        Image.fromarray(
            np.where(MASK[..., None], [255, 0, 0, 100], [255, 255, 255, 0]).astype("u1")
        ),
    ],
)
def test_masks_as_labelling_tools_save_them(tmp_path, image):
    image.save(tmp_path / "m.png")
    assert np.array_equal(read_mask(tmp_path / "m.png", MASK.shape), MASK)


def test_folds_keep_the_tiles_and_sides_of_a_line_together(tmp_path):
    for name in ("t1a", "t1b", "t2a", "left_x_tile_1", "right_x_tile_22", "bay/p", "bay/q"):
        for folder in ("images", "masks"):
            (tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / folder / f"{name}.png").touch()
    assert evaluation.folds(read_folder(tmp_path), 4) == [{"_x"}, {"bay"}, {"t1"}, {"t2"}]
    (tmp_path / "masks" / "t3.png").touch()
    with pytest.raises(InputError, match=r"t3\.png: no image"):
        read_folder(tmp_path)


def test_an_interrupted_run_ends_where_a_whole_one_does(tmp_path, monkeypatch):
    monkeypatch.setattr("sonar_train.loop._CHECKPOINT_S", 0)

    def train(checkpoint, stop):
        torch.manual_seed(0)
        network = torch.nn.Conv2d(9, 9, 3)
        steps = fit(
            network,
            lambda rng: (rng.random((2, 9, 8, 8), "f4"),),
            lambda y: y.square().mean(),
            8,
            0.1,
            checkpoint,
            muon=True,
        )
        done = [step for _, (step, _) in zip(range(stop), steps, strict=False)]
        return done, torch.nn.utils.parameters_to_vector(
            each.detach().contiguous() for each in network.parameters()
        )

    train(tmp_path / "a", 5)
    steps, weights = train(tmp_path / "a", 99)
    assert steps == [6, 7, 8] and torch.equal(weights, train(None, 99)[1])


@pytest.mark.parametrize("shape", [(12, 10, 3, 3), (32, 12, 1, 1)])
def test_muon_moves_equally_far_in_each_direction_and_downhill(shape):
    torch.manual_seed(0)
    weight = torch.nn.Parameter(torch.zeros(shape))
    weight.grad = torch.randn(shape) * torch.linspace(1, 5, shape[0]).view(-1, 1, 1, 1)
    rule = Muon([weight])
    rule.param_groups[0]["lr"] = 1.0
    rule.step()
    lengths = torch.linalg.svdvals(weight.detach().flatten(1))
    assert lengths.min() > 0.98 * lengths.max() and (weight * weight.grad).sum() < 0
    assert weight.detach().square().mean().sqrt() == approx(0.2, rel=0.02)


def test_glad_finds_the_labeller_who_guesses():
    rng = np.random.default_rng(0)
    truth = rng.random(400) < 0.2
    votes = truth[:, None] ^ (rng.random((400, 4)) < [0.05, 0.1, 0.1, 0.5])
    found = glad(votes.astype(float))
    assert found.ability.argmin() == 3 and ((found.truth > 0.5) == truth).mean() > 0.95


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    write_survey(folder := tmp_path_factory.mktemp("survey"), lines=2, tiles=5, labelled=4)
    return folder


def test_a_report_shows_a_marked_picture_that_has_no_data(tmp_path):
    write_png(image := tmp_path / "blank.png", np.zeros((40, 40), "u1"))
    write_png(mask := tmp_path / "mask.png", np.eye(40, dtype="u1"))
    model = tmp_path / "m.onnx"
    report.write_segmentation(
        model,
        evaluation.SEGMENTERS["saliency"](None),
        [Item(image, mask, "blank")],
        FrameConfig(resolution=0.03),
        Run(model, TrainingConfig(), ""),
        {},
    )
    assert "blank.png: the mask in green" in report.report_path(model).read_text()


def test_the_paper_s_network_and_a_flow_model_serve_csas(survey, tmp_path):
    paper = ("--width", 4, "--start", "random", "--effort", 0.001)
    run("train", "saliency", survey, "--out", tmp_path / "s.onnx", *paper)
    assert Model(tmp_path / "s.onnx", "saliency").card.recipe["width"] == 4
    run("train", "flow", survey, "--out", tmp_path / "f.onnx", "--effort", 0.001)
    seabed, passes = 40 * texture(0, (220, 220)), [tmp_path / "a.png", tmp_path / "b.png"]
    for seed, (path, view) in enumerate(zip(passes, (seabed[9:, 14:], seabed), strict=True)):
        write_png(path, speckled(view[:200, :200], seed).clip(1, 250).astype("u1"))
    models = ("--model", tmp_path / "s.onnx", "--flow-model", tmp_path / "f.onnx")
    out = ("--resolution", 0.05, "--out", tmp_path / "out")
    run("csas", *passes, *models, *out)
    assert np.median(np.load(tmp_path / "out/flow_1.npy"), (0, 1)) == approx((14, 9), abs=0.3)
    said = run("csas", passes[0], "--model", tmp_path / "f.onnx", *out, status=1)
    assert "where a saliency model is needed" in said


@pytest.mark.parametrize("kind", ["geohazard", "saliency"])
def test_a_mask_lies_on_what_it_marks(tmp_path, kind):
    mask = np.zeros((300, 200), "u1")
    mask[30:60, 140:180] = 1
    for name, image in (
        ("images", 30 * texture(0, mask.shape).clip(0.5, 2) + 180 * mask),
        ("masks", mask),
    ):
        (tmp_path / name).mkdir()
        Image.fromarray(image.astype("u1")).save(tmp_path / name / "a.png")
    items, config = read_folder(tmp_path), FrameConfig(resolution=0.1)
    task = TargetTask() if kind == "saliency" else GeohazardTask(ProxyConfig(), items, config)
    (sample,) = read_samples(
        items, config, task.frames, lambda f: f.amplitude[None], lambda _: None
    )
    assert ((sample.channels[0] > 3) != (sample.truth > 0.5)).mean() < 0.003
