import pytest

from sonar_core.errors import InputError
from sonar_nav_tr.config import LocalizerConfig
from sonar_nav_tr.localizer import Localizer
from sonar_nav_tr.route import Route
from sonar_train import matcher
from sonar_train.config import TrainingConfig
from sonar_train.run import Run
from support import FIXTURES, speckled, texture, waterfall


def test_the_paper_s_matcher_belongs_to_its_route(tmp_path):
    world, model = texture(0, (256, 200)), tmp_path / "m.onnx"
    with Route.create(tmp_path / "route") as route:
        for frame in waterfall(speckled(world, 1)):
            route.add(frame)
        assert matcher.train(route, Run(model, TrainingConfig(0.01), ""), model)["Regions"] > 8
        localizer = Localizer(route, LocalizerConfig(matcher=str(model)))
        assert [localizer.update(each) for each in waterfall(speckled(world, 2))][
            -1
        ].state == "tracking"
    with (
        Route.open(FIXTURES / "format-1.route") as other,
        pytest.raises(InputError, match="another route"),
    ):
        Localizer(other, LocalizerConfig(matcher=str(model)))
    assert len(matcher.AUGMENTATIONS) == 10
