"""Training of the target network: its labels, its crops and its commands."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit

from benchmark.alignment import frame_of
from sonar_core.errors import InputError
from sonar_core.inference import Model
from sonar_core.writers.files import write_png
from sonar_perception.targets import view
from sonar_perception.targets.finder import SHIPPED
from sonar_train.boxes import boxes_round, read_boxes
from sonar_train.folder import read_folder
from sonar_train.stored import load_stored
from sonar_train.targets import picture, placement, simulated
from sonar_train.targets.crops import Library
from sonar_train.targets.network import TargetNetwork
from sonar_train.targets.picture import Plane
from sonar_train.targets.shelf import Shelf
from support import run, speckled

BOX = [0.25, 0.2, 0.75, 0.4]
YOLO = "0 0.5 0.3 0.5 0.2\n"
VOC = (
    "<annotation><size><width>200</width><height>100</height></size><object><name>épave</name>"
    "<bndbox><xmin>50</xmin><ymin>20</ymin><xmax>150.0</xmax><ymax>40</ymax></bndbox>"
    "<part><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>2</xmax><ymax>2</ymax></bndbox></part>"
    "</object></annotation>"
)


def block(shape=(100, 200)):
    mask = np.zeros(shape, bool)
    mask[20:40, 50:150] = True
    return mask


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.txt", YOLO.encode()),
        ("a.TXT", ("\n" + YOLO).replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.txt", YOLO.replace(" ", "\t").encode("utf-16")),
        ("a.txt", b"3 0.5 0.3 0.5 0.2 0.87"),
        ("a.txt", b"0 0.25 0.3 0.5 0.2 0.75 0.3 0.5 0.4"),
        ("a.xml", VOC.encode()),
        ("a.xml", VOC.encode("utf-16")),
    ],
)
def test_boxes_as_labelling_tools_save_them(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    assert read_boxes(tmp_path / name, (100, 200)) == approx(np.array([BOX]))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", "0 100 30 100 20", "from 0 to 1"),
        ("a.txt", "0 nan 0.3 0.5 0.2", "from 0 to 1"),
        ("a.txt", YOLO + "0 0,5 0,3 0,5 0,2", "line 2"),
        ("a.txt", "0 0.5 0.3", "line 1"),
        ("a.txt", "0 0.5 0.3 0 0.2", "no width"),
        ("a.xml", VOC.replace(">200<", ">400<"), "is for 400 x 100"),
        ("a.xml", VOC.replace("ymax", "bottom"), "has no ymax"),
        ("a.xml", "<annotations/>", "not Pascal VOC"),
    ],
)
def test_boxes_that_cannot_be_right_are_refused_with_the_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text, "utf-8")
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_boxes(tmp_path / name, (100, 200))


@given(
    st.sampled_from([("a.txt", YOLO), ("a.xml", VOC)]), st.integers(0, 300), st.binary(max_size=6)
)
def test_damaged_boxes_are_read_or_refused(tmp_path_factory, file, at, junk):
    path, data = tmp_path_factory.mktemp("boxes") / file[0], file[1].encode()
    at %= len(data)
    path.write_bytes(data[:at] + junk + data[at + 1 :])
    try:
        boxes = read_boxes(path)
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert ((boxes >= 0) & (boxes <= 1)).all()


def test_boxes_are_found_in_their_folder_or_beside_their_image(tmp_path):
    files = ("images/a.png", "labels/a.txt", "labels/classes.txt", "images/b.png", "images/b.xml")
    for name in (*files, "images/c.png", "images/notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    labels = [item.mask and item.mask.name for item in read_folder(tmp_path, takes_boxes=True)]
    assert labels == ["a.txt", "b.xml", None]
    (tmp_path / "labels/b.txt").touch()
    with pytest.raises(InputError, match="also has boxes"):
        read_folder(tmp_path, takes_boxes=True)


@settings(max_examples=15)
@given(st.integers(0, 10_000))
def test_a_crop_s_box_and_mask_lie_on_its_target(seed):
    shelf, mask = Shelf(), block()
    bare = picture.bare(frame_of(1 + 8 * mask.astype("f4")))
    shelf.add(bare)
    entries = [shelf.add(picture.with_mask(bare, mask, boxes_round(mask)))]
    to_crop = placement.placed(entries, 224, np.random.default_rng(seed))
    (planes,) = shelf.cut(entries, to_crop, 224).numpy()
    bright = (planes[Plane.ROOT_AMPLITUDE] > 2) & (planes[Plane.VALID] > 0.5)
    assert (bright != (planes[Plane.MASK] > 0.5)).sum() < 0.03 * bright.sum()
    box = placement.boxes_in(entries, to_crop)[0].clip(0, 224)
    assert boxes_round(bright) == approx(box, abs=3)


def test_aspect_turns_with_its_crop():
    """Each cell's aspect points away from the bright middle, wherever that ends up."""
    south, east = (np.indices((200, 200), "f4") - 99.5) / 150
    middle = np.hypot(east, south) < 0.1
    layers = {"aspect": np.dstack([east, -south]), "coverage": np.ones_like(east)}
    bare = picture.bare(replace(frame_of(1 + 8 * middle.astype("f4")), layers=layers))
    library = Library()
    library.add("passes", [picture.with_mask(bare, middle, boxes_round(middle))])
    crops = library.batch({"passes": 1}, {}, np.random.default_rng(0))
    rows, columns = np.indices(crops.inputs.shape[2:])
    with_aspect = [each for each in zip(crops.inputs, crops.boxes, strict=True) if each[0][2].any()]
    assert len(with_aspect) > 5
    for inputs, ((left, top, right, bottom),) in with_aspect:
        away = np.array([columns - float(left + right) / 2, float(top + bottom) / 2 - rows])
        aspect, seen = inputs[2:4].numpy(), inputs[1].numpy() > 0
        assert np.corrcoef(away[:, seen].ravel(), aspect[:, seen].ravel())[0, 1] > 0.98


def test_the_shipped_weights_load_back_whole():
    network = TargetNetwork()
    load_stored(network, SHIPPED)
    frame, _ = simulated.circular_pass(0, empty_share=0)
    x = view.network_input(frame)[None]
    with torch.no_grad():
        ours = network.eval()(torch.from_numpy(x)).numpy()
    eight_bit = Model(SHIPPED).run(x)
    for part in (view.SCORE, view.MASK):
        assert expit(ours[:, part]).max() > 0.5
        assert np.abs(expit(eight_bit[:, part]) - expit(ours[:, part])).mean() < 0.005
    assert SHIPPED.stat().st_size < 8e6
    network.spare = torch.nn.Linear(1, 1)
    with pytest.raises(InputError, match=r"differ in spare\.bias"):
        load_stored(network, SHIPPED)


def test_train_saliency_takes_yolo_and_voc_boxes(tmp_path):
    (tmp_path / "labels").mkdir()
    for seed, (name, text) in enumerate([("a.txt", YOLO), ("b.xml", VOC), ("c.txt", "")]):
        grey = speckled(40 + 100 * block() * bool(text), seed).clip(1, 250).astype("u1")
        write_png((tmp_path / "images" / name).with_suffix(".png"), grey)
        (tmp_path / "labels" / name).write_text(text, "utf-8")
    model, scale = tmp_path / "m.onnx", ("--resolution", 0.1)
    said = run("train", "saliency", tmp_path, *scale, "--effort", 0.001, "--out", model)
    assert "Labelled files: 3" in said
    assert Model(model, "saliency").card.recipe["model_labelled_masks"] == 2


def test_the_shipped_model_is_remade_without_real_data(tmp_path):
    options = ["--resnet", "random", "--dino", "random", "--scenes", "1", "--effort", "0.0001"]
    command = [sys.executable, "-m", "sonar_train.targets.shipped", tmp_path / "a.onnx", *options]
    subprocess.run(command, check=True, capture_output=True)
    outputs = Model(tmp_path / "a.onnx", "saliency").run(np.zeros((1, 5, 64, 96), "f4"))
    assert outputs.shape == (1, view.MASK.stop, 8, 12) and np.isfinite(outputs).all()
    assert [each.name for each in tmp_path.iterdir()] == ["a.onnx"]
