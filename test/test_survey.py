"""Nobody's work is lost or moved, whatever is run into a survey's folder."""

import json
import shutil
import tarfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pytest import approx

from sonar_core.amplitude import to_grey
from sonar_core.errors import InputError
from sonar_core.readers import open_source
from sonar_core.writers.folder import OutputFolder
from sonar_perception.survey import spreadsheet
from sonar_perception.survey.contact import BOX, COLUMNS
from sonar_perception.survey.journal import Journal
from sonar_perception.survey.spreadsheet import Dialect
from support import FIXTURES
from surveys import CRS, ORIGIN, command, edit, nearest, place, save, table, write_line


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    command("geohazards", write_line(folder / "a.xtf"), *CRS, "--out", folder / "out")
    write_line(folder / "b.xtf", 20, 1, lambda x, y: ORIGIN + np.array([x + 2, y - 1]))
    return folder


@pytest.fixture
def out(made, tmp_path):
    return shutil.copytree(made / "out", tmp_path / "out")


def values(row, *names):
    return [row[name] for name in names]


def test_edits_outlive_a_rerun_and_a_further_line(made, out):
    first, second, third = (nearest(out, *at)["id"] for at in ((4, 9), (8, -10), (13, 8)))
    typed = {
        first: {"review": "accept", "label": "target", "x": "500004.5", "length_m": "3.25"},
        second: {"review": "Reject", "Checked by": "=Åse, on deck", "scene": "north"},
        third: {"height_m": "", "note": "pot"},
    }
    added = {"x": "500015.0", "y": "5999990.0", "length_m": "0.8"}
    edit(out, typed, added)
    before = table(out)
    for arguments in (("a.xtf", "--resolution", 0.1), ("b.xtf",), ("a.xtf",)):
        command("geohazards", made / arguments[0], *arguments[1:], *CRS, "--out", out)
        after = table(out)
        for name, cells in typed.items():
            assert [after[name][key].lstrip("'") for key in cells] == list(cells.values())
        assert values(nearest(out, 15, -10), *added, "review") == [*added.values(), "accept"]
    assert before.keys() - {""} < after.keys() and len(after) == len(before) + 1
    assert values(after[first], "sightings", "y") == ["2", before[first]["y"]]
    assert {row["source"] for row in after.values()} == {"a.xtf", "b.xtf"}


def test_a_table_that_was_open_during_a_rerun_changes_only_what_was_typed(made, out):
    stale, (first, second, *_) = table(out), table(out)
    edit(out, {second: {"review": "reject"}})
    command("geohazards", made / "a.xtf", *CRS, "--resolution", 0.1, "--out", out)
    fresh = table(out)
    for note in ("one", "two"):
        save(out, (stale | {first: stale[first] | {"note": note}}).values())
        command("deliver", out)
        assert values(table(out)[first], "note", "x") == [note, fresh[first]["x"]]
        assert table(out)[second] == fresh[second]


def test_another_recording_of_the_same_name_inherits_nothing(tmp_path):
    path, out = tmp_path / "line.xtf", tmp_path / "out"
    command("geohazards", write_line(path), "--out", out)
    edit(out, {name: {"review": "reject"} for name in table(out)})
    command("geohazards", write_line(path, seed=5), "--out", out)
    verdicts = [(row["source"], row["review"]) for row in table(out).values()]
    assert sorted(verdicts) == [("line.xtf", "reject")] * 8 + [("line.xtf (2)", "")] * 8

    command("geohazards", write_line(tmp_path / "renamed.xtf"), *CRS, "--out", out)
    command("deliver", out, "--drop", "line.xtf (2)")
    found = [values(row, "source", "review", "sightings") for row in table(out).values()]
    assert found == [["renamed.xtf", "reject", "1"]] * 8


def test_reviews_follow_their_objects_when_the_navigation_is_corrected(made, out):
    edit(out, {(name := nearest(out, 9, 12)["id"]): {"review": "reject"}})
    command("geohazards", made / "a.xtf", *CRS, "--sonar-x-m", 4.5, "--out", out)
    assert place(table(out)[name]) == approx((13.5, 12), abs=0.5) and len(table(out)) == 8


def test_what_was_accepted_keeps_its_size_at_another_scale(made, tmp_path):
    whole, out = open_source(made / "a.xtf").whole(), tmp_path / "out"
    Image.fromarray(to_grey(whole.amplitude, whole.valid).T[:, :150]).save(tmp_path / "strip.png")
    command("geohazards", tmp_path / "strip.png", "--resolution", 0.08, "--out", out)
    (kept, before), (refused, _), *_ = table(out).items()
    left, top, right, bottom = (round(float(before[name])) for name in BOX)
    assert np.array(Image.open(out / "strip_mask.png"))[top:bottom, left:right].mean() > 150
    assert max(right - left, bottom - top) == approx(float(before["length_m"]) / 0.08, abs=3)
    marked = np.count_nonzero(Image.open(out / "strip_mask.png"))
    edit(out, {kept: {"review": "accept"}, refused: {"review": "reject"}})
    command("deliver", out)
    assert 0.5 * marked < np.count_nonzero(Image.open(out / "strip_mask.png")) < 0.95 * marked

    command("geohazards", tmp_path / "strip.png", "--resolution", 0.24, "--out", out)
    (accepted,) = (row for row in table(out).values() if row["review"] == "accept")
    assert values(accepted, "id", "length_m", "sightings") == [kept, before["length_m"], "0"]
    assert float(accepted["x"]) == approx(3 * float(before["x"]), abs=0.01)
    assert table(out)[refused]["sightings"] == "1"


def test_nothing_of_another_job_another_run_or_a_user_is_overwritten(made, out, tmp_path):
    with pytest.raises(InputError, match="outputs of `geohazards`"):
        command("csas", made / "a.xtf", "--out", out)
    with OutputFolder(out, "geohazards"), pytest.raises(InputError, match="another run"):
        command("geohazards", made / "b.xtf", "--out", out)
    for name in ("report.html", "mosaic.tif", "detections.csv", "reviews.jsonl"):
        (path := tmp_path / name / name).parent.mkdir()
        path.write_text("mine\n")
        with pytest.raises(InputError, match=name):
            command("geohazards", made / "a.xtf", "--out", path.parent)
        assert path.read_text() == "mine\n"


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"length_m": "big"}, "line 2: length_m is 'big'"),
        ({"width_m": "-1"}, "must be from"),
        ({"x": "nan"}, "must be from"),
        ({"y": ""}, "blank"),
        ({"y": "600,007.5"}, r"moved by (5399|5400)\d{3} m"),
        ({"id": "Total", "x": "4 000 100,5"}, "outside the survey"),
    ],
)
def test_a_table_that_cannot_be_read_is_not_overwritten(out, cells, cause):
    edit(out, {next(iter(table(out))): cells})
    data = (out / "detections.csv").read_bytes()
    with pytest.raises(InputError, match=cause):
        command("deliver", out)
    assert (out / "detections.csv").read_bytes() == data


@pytest.mark.parametrize(
    ("encoding", "first"), [("cp1252", ""), ("utf-8-sig", "sep=;\r\n"), ("utf-16", "")]
)
def test_a_european_excel_s_table_is_written_back_as_it_came(out, encoding, first):
    lines = [list(COLUMNS), *(list(row.values()) for row in reversed(table(out).values()))]
    for cells in lines[1:]:
        cells[2:10] = [each.replace(".", ",") for each in cells[2:10]]
    lines[1][6], lines[1][-3:-1] = "2,5", ["accept", "gardé, à 2 m"]
    lines[0][-3] = "Review"
    text = first + "".join(";".join(cells) + "\r\n" for cells in lines)
    (out / "detections.csv").write_bytes(text.encode(encoding))
    command("deliver", out)
    (review,) = Journal(out).reviews.values()
    assert review.values == {"length_m": 2.5, "review": "accept", "note": "gardé, à 2 m"}
    again = (out / "detections.csv").read_bytes()
    assert again[:12] == text.encode(encoding)[:12]
    back = [line.split(";") for line in again.decode(encoding).removeprefix(first).splitlines()]
    assert [c[:12] + c[-3:-1] for c in back] == [c[:12] + c[-3:-1] for c in lines]


@given(st.text().map(str.strip), st.sampled_from(",;\t"), st.sampled_from(["utf_8", "cp1252"]))
def test_any_note_comes_back_from_the_table(note, delimiter, encoding):
    dialect, row = Dialect(encoding, "", delimiter), {"id": "B-1", "length_m": 1.5, "note": note}
    data = spreadsheet.formatted(dialect, dict(zip(row, row, strict=True)), [row])
    ((_, cells),) = spreadsheet.parse(data, COLUMNS).rows
    assert cells["note"] == (note or None)


@given(st.binary(max_size=60) | st.text(',;"\r\nsep=id\0', max_size=30).map(str.encode))
def test_any_bytes_are_a_table_or_a_clear_error(data):
    with suppress(InputError):
        sheet = spreadsheet.parse(data, COLUMNS)
        assert all(cells.keys() == sheet.headings.keys() for _, cells in sheet.rows)


def test_a_review_that_was_cut_off_by_a_kill_costs_no_other(out):
    first, second, *_ = table(out)
    edit(out, {first: {"review": "accept"}})
    command("deliver", out)
    whole = (out / "reviews.jsonl").read_bytes()
    (out / "reviews.jsonl").write_bytes(whole + whole[:50])
    edit(out, {second: {"review": "reject"}})
    command("deliver", out)
    assert {name: each.verdict for name, each in Journal(out).reviews.items()} == {
        first: "accept",
        second: "reject",
    }


@pytest.fixture
def old(tmp_path):
    """Simulated lines, and the folders that 0.3.0 made of them, with their tables then edited."""
    with tarfile.open(FIXTURES / "reviewed-0.3.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.mark.parametrize("only_the_table", [False, True])
@pytest.mark.parametrize(
    ("name", "inputs", "options"),
    [("lines", ["a.xtf", "b.xtf"], CRS), ("image", ["strip.png"], ("--resolution", 0.1))],
)
def test_a_folder_reviewed_with_0_3_0_keeps_every_review(
    old, name, inputs, options, only_the_table
):
    out, typed = old / name, json.loads((old / "typed.json").read_text())[name]
    if only_the_table:
        (out := old / "new").mkdir()
        shutil.copy(old / name / "detections.csv", out)
    before = table(out)
    for step in [
        ("deliver", out),
        *(("geohazards", old / e, *options, "--out", out) for e in inputs),
    ]:
        command(*step)
        after = table(out)
        for contact, cells in typed.items():
            assert values(after[contact], *cells) == list(cells.values())
        assert Journal(out).reviews.keys() == typed.keys()
        assert step[0] != "deliver" or list(after) == list(before)
    assert {row["source"] for row in after.values()} == set(inputs)
    assert len(after.keys() & before.keys()) > 0.7 * len(after)


def test_a_line_from_0_3_0_is_not_taken_for_another_of_its_name(old):
    with pytest.raises(InputError, match="outputs of `geohazards`"):
        command("csas", old / "a.xtf", "--out", old / "lines")
    before = table(old / "lines")
    other = write_line(old / "day 2" / "a.xtf", place=lambda x, y: ORIGIN + np.array([x, y + 300]))
    command("geohazards", other, *CRS, "--out", old / "lines")
    after = table(old / "lines")
    assert {after[name]["review"] for name in after.keys() - before.keys()} == {""}
    assert len(after) == len(before) + 8
