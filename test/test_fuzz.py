"""Damaged files give frames or one clear error, and nothing else."""

import struct
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmark import endless
from benchmark.jsf_writer import write_jsf
from benchmark.xtf_writer import write_xtf
from sonar_core.errors import InputError
from sonar_core.inference import Model
from sonar_core.readers import open_source
from sonar_nav_tr import route_file
from sonar_nav_tr.route import Route
from sonar_train.export import sealed
from support import FIXTURES, texture

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
VALUES = [struct.pack(f, v) for f in ("<f", "<d") for v in (np.nan, np.inf, 1e30, -1e9, 1e-30, 0)]
edits = st.lists(
    st.tuples(st.integers(0, 2**20), st.binary(min_size=1, max_size=4) | st.sampled_from(VALUES)),
    min_size=1,
    max_size=12,
)


def damaged(data, changes):
    data = bytearray(data)
    for at, value in changes:
        at = (at * 2654435761 % len(data)) & -len(value)
        data[at : at + len(value)] = value
    return bytes(data)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    write_xtf(folder / "a.xtf", endless.run(0, 6, samples=40))
    write_jsf(folder / "a.jsf", endless.run(0, 6, samples=40))
    (folder / "a.mcap").write_bytes((FIXTURES / "release-0.1.mcap").read_bytes())
    np.savez(
        folder / "a.npz",
        subapertures=np.ones((3, 4, 4), "f4"),
        aspect_deg=[0, 9, 18],
        resolution_m=0.1,
    )
    (folder / "line.pgm").write_bytes(
        b"P5 20 30 255 " + (50 * texture(0, (30, 20))).astype("u1").tobytes()
    )
    (folder / "a.yaml").write_text("image: line.pgm\nacross_m: 0.2\nalong_m: 0.4\naltitude_m: 5\n")
    return folder


@pytest.mark.parametrize("name", ["a.xtf", "a.jsf", "a.mcap", "a.npz", "a.yaml"])
@settings(max_examples=150)
@given(edits)
def test_a_damaged_input(folder, name, changes):
    (path := folder / f"bad {name}").write_bytes(damaged((folder / name).read_bytes(), changes))
    try:
        frames = list(open_source(path).frames())
    except InputError as error:
        assert path.name in str(error) and "\n" not in str(error)
    else:
        assert all(
            np.isfinite(each.amplitude).all() and np.isfinite(each.pose).all() for each in frames
        )


@given(edits)
def test_a_route_whose_checksums_hide_the_damage(folder, changes):
    with (FIXTURES / "format-1.route").open("rb") as file:
        *_, (_, _, payload) = route_file.records(file, FIXTURES)
    with (folder / "bad.route").open("wb") as file:
        file.write(route_file.HEADER)
        route_file.append_record(
            file, route_file.NODE, damaged(payload[:300], changes) + payload[300:]
        )
    with suppress(InputError), Route.open(folder / "bad.route") as route:
        assert (
            route.view(0).grey.shape == route.nodes[0].grid.shape and np.isfinite(route.poses).all()
        )


@given(st.floats(0, 0.8), st.booleans())
def test_a_damaged_or_cut_model_is_refused(folder, share, cut):
    data = bytearray(sealed((FIXTURES / "format-1.onnx").read_bytes()))
    (path := folder / "bad.onnx").write_bytes(data)
    assert Model(path).card.task == "geohazard"
    data[at := int(share * len(data))] ^= 1
    path.write_bytes(data[:at] if cut else data)
    with pytest.raises(InputError, match=r"bad\.onnx: .*(damaged|cut-off)"):
        Model(path)


def test_a_newer_model_is_refused(tmp_path):
    data = (FIXTURES / "format-1.onnx").read_bytes()
    (tmp_path / "new.onnx").write_bytes(
        data.replace(b'"format_version": 1', b'"format_version": 9')
    )
    with pytest.raises(InputError, match="newer"):
        Model(tmp_path / "new.onnx")
