import numpy as np
import pytest
from pytest import approx

from sonar_core.errors import InputError
from sonar_core.inference import Model
from sonar_perception.geohazard.segmenter import SHIPPED
from sonar_train.geohazard.held_out import Gain, gain
from sonar_train.geohazard.review_patches import patches
from sonar_train.geohazard.reviews import ReviewedSurvey
from surveys import CRS, ORIGIN, command, edit, nearest, table, write_line


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """The second line's navigation is out by (3, -2) m, so the mosaic is by half of that."""
    folder = tmp_path_factory.mktemp("learning")
    write_line(folder / "in" / "a.xtf")
    write_line(folder / "in" / "b.xtf", 20, 1, lambda x, y: ORIGIN + np.array([x + 3, y - 2]))
    command("geohazards", folder / "in", *CRS, "--out", out := folder / "out")
    with pytest.raises(InputError, match="training needs 8"):
        command("train", "geohazard", out, "--out", folder / "none.onnx")
    verdicts = {name: {"review": "accept"} for name in table(out)}
    verdicts[nearest(out, 9.5, -11)["id"]] = {"review": "reject"}
    edit(out, verdicts, {"x": "500015.5", "y": "5999990.0", "length_m": "1"})
    command("deliver", out)
    return out


def test_each_review_labels_the_cells_that_its_own_line_saw(out):
    survey = ReviewedSurvey(out)
    (added,) = (each for each in survey.reviewed if not each.was_found)
    (mark,) = added.marks
    assert mark.line.name == "a.xtf" and mark.ring.mean(axis=0) - ORIGIN == approx(
        (14, -9), abs=0.3
    )

    for reviewed in survey.reviewed:
        labelled, _ = patches(survey, [reviewed], 0)
        assert len(labelled) == max(reviewed.final.row["sightings"], 1)
        for patch in labelled:
            columns, rows = patch.focus.T
            assert patch.hazard.any() == reviewed.is_hazard and patch.weight[rows, columns].all()
            spread = patch.channels[0, rows, columns].std() / patch.channels[0, patch.valid].std()
            assert (spread > 1.3) == reviewed.was_found  # A highlight and a shadow.


def test_the_survey_s_own_model_gains_nothing(out):
    survey = ReviewedSurvey(out)
    assert gain(survey, survey.reviewed, SHIPPED) == Gain(10, (1, 1), (1, 1), 0, 0, 0)


@pytest.mark.parametrize(
    ("fixed", "broken", "doubtful", "verdict"),
    [
        (9, 1, 2, "better"),
        (1, 8, 0, "worse"),
        (1, 2, 0, "no gain"),
        (3, 1, 0, "no gain"),
        (9, 1, 30, "no gain"),
    ],
)
def test_only_a_clear_gain_is_called_better(fixed, broken, doubtful, verdict):
    assert Gain(25, (0, 0), (0, 0), fixed, broken, doubtful).verdict.startswith(verdict)


def test_a_model_from_reviews_says_what_it_gained_and_can_be_run(out, tmp_path, capsys):
    command("train", "geohazard", out, "--effort", 0.01, "--out", model := tmp_path / "m.onnx")
    said = capsys.readouterr().out
    assert "Reviews learned from: 8" in said and "Reviews held out: 2" in said
    assert "better" not in Model(model).card.recipe["verdict"]
    assert "held-out reviews" in (tmp_path / "m_report.html").read_text()
    command(
        "geohazards", out.parent / "in" / "a.xtf", "--model", model, "--out", tmp_path / "again"
    )
    assert len(table(tmp_path / "again")) >= 4
