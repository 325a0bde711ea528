"""The filter's uncertainty, without any pictures."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from sonar_core.ping import Odometry
from sonar_core.pose import Pose
from sonar_nav_tr import unknowns
from sonar_nav_tr.belief import Belief, sigma_m
from sonar_nav_tr.config import LocalizerConfig
from sonar_nav_tr.route import Route
from sonar_nav_tr.scatter import Scatter
from sonar_nav_tr.teacher import Teacher

CONFIG = LocalizerConfig()


@pytest.mark.parametrize(("true", "expected"), [(0.1, 0.1), (0.5, 0.5), (4, 1)])
def test_the_scatter_finds_how_noisy_fixes_are_and_never_exceeds_the_model(true, expected):
    rng, predicted, scatter, factors = np.random.default_rng(0), 0.05 * np.eye(6), Scatter(), []
    for innovation in rng.normal(0, np.sqrt(0.05 + true), (400, 6)):
        scatter = scatter.after(innovation, predicted, np.eye(6))
        factors.append(scatter.factor)
    assert np.mean(factors[30:]) == approx(expected, rel=0.15)


@given(st.floats(-200, 200), st.floats(-200, 200))
def test_a_belief_that_is_centred_on_a_guess_still_allows_its_old_place(x, y):
    belief = Belief(*unknowns.on_one_dive(CONFIG, True), 0, True)
    belief = belief.put_at(Pose(), unknowns.pose_variances(5, 1), 0)
    guessed = belief.centred_on(belief.put_at(Pose(x, y), np.eye(3), 0).mean)
    back = -np.array([x, y])
    assert guessed.pose[:2] == (x, y)
    assert back @ np.linalg.solve(guessed.covariance[:2, :2], back) < 1


def test_skipping_circles_costs_less_certainty_than_skipping_a_straight(tmp_path):
    def widened_m(name, turn_a_metre):
        with Route.create(tmp_path / name) as route:
            teacher, pose = Teacher(route, 0), Pose()
            for metre in range(940):
                pose @= Pose(1.01, 0, turn_a_metre)
                teacher.add_odometry(Odometry(1 + metre / 1.5, *pose))
            teacher.finish()
            certain = np.zeros(unknowns.COUNT), np.zeros((unknowns.COUNT, unknowns.COUNT))
            belief = Belief(*certain, len(route) - 1, False)
            return sigma_m(belief.at_node(0, route, CONFIG).covariance)

    assert widened_m("circles", 1 / 25) < widened_m("straight", 0) / 4
