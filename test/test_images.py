"""Pictures as people save them."""

import cv2
import numpy as np
import pytest
from PIL import Image

from sonar_core.config import FrameConfig
from sonar_core.errors import InputError
from sonar_core.readers import open_source
from sonar_sim import circular_scenes
from support import speckled, texture

GREY = (50 * speckled(texture(0, (120, 90)), 1)).clip(1, 254).astype("u1")
COPPER = (np.arange(256)[:, None] * [1, 0.62, 0.3]).astype("u1")
SCALE = FrameConfig(resolution=0.1)


def paletted():
    image = Image.fromarray(255 - GREY).convert("P")
    image.putpalette(np.repeat(np.arange(256)[::-1], 3).tolist())
    return image


def whole(path, image):
    image.save(path)
    return open_source(path, SCALE).whole()


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("palette.png", paletted()),
        ("copper.png", Image.fromarray(COPPER[GREY])),
        ("copper.JPG", Image.fromarray(COPPER[GREY])),
        ("alpha.png", Image.fromarray(GREY).convert("LA")),
        ("ligne é 2.PNG", Image.fromarray(GREY).convert("RGBA")),
        ("16.png", Image.fromarray(GREY.astype("u2") * 200)),
        ("big-endian.TIF", Image.fromarray((GREY.astype("u2") * 200).astype(">u2"))),
        ("float.tiff", Image.fromarray(GREY / np.float32(1e4))),
    ],
)
def test_each_kind_gives_the_grey_picture(tmp_path, name, image):
    frame = whole(tmp_path / name, image)
    assert np.abs(frame.amplitude - GREY / np.median(GREY)).mean() < (
        0.25 if "JPG" in name else 0.02
    )
    assert frame.valid.all() and not frame.layers


def test_colour_by_aspect_is_not_taken_for_a_palette(tmp_path):
    seabed, (circle,) = circular_scenes.random_circles(5, 1, False, 96, 24)
    for aspect_deg in (np.arange(0, 360.0, 15), np.arange(90, 150.0, 10)):
        colour = circular_scenes.image(seabed, circle._replace(aspect_deg=aspect_deg)).layers[
            "colour"
        ]
        assert "colour" in whole(tmp_path / "a.png", Image.fromarray(colour)).layers


@pytest.mark.parametrize("fill", ["black", "white", "NaN", "clear"])
def test_a_border_is_no_data(tmp_path, fill):
    seen = (
        cv2.fillPoly(np.zeros_like(GREY), [np.array([(20, 6), (80, 6), (65, 110), (5, 110)])], 1)
        > 0
    )
    pixels = {
        "black": GREY * seen,
        "white": np.where(seen, GREY, 255).astype("u1"),
        "NaN": np.where(seen, GREY, np.nan).astype("f4"),
        "clear": np.dstack([GREY, GREY, GREY, seen.astype("u1") * 255]),
    }[fill]
    assert (whole(tmp_path / "a.tif", Image.fromarray(pixels)).valid != seen).mean() < 0.002
    (frame,) = open_source(tmp_path / "a.tif", SCALE).stretches()
    assert (seen != frame.valid.T).mean() < 0.002


def test_a_picture_past_the_limit_is_refused_from_its_header(tmp_path):
    (tmp_path / "huge.pgm").write_bytes(b"P5 100000 100000 255 ")
    with pytest.raises(InputError, match=r"huge\.pgm.*limit"):
        open_source(tmp_path / "huge.pgm", SCALE)


@pytest.mark.parametrize("pings", [3, 6, 40])
def test_a_few_pings_among_blank_ones_are_kept(tmp_path, pings):
    Image.fromarray(GREY * (np.arange(120) < pings)[:, None]).save(tmp_path / "end.png")
    frames = list(open_source(tmp_path / "end.png", SCALE).frames())
    assert sum(each.core.sum() for each in frames) == pings * 90
    assert frames[0].amplitude[frames[0].valid].mean() == pytest.approx(1, abs=0.3)
