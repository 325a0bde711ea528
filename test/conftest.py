import os

import pytest
from hypothesis import settings

from sonar_cli.processes import isolation
from support import HAS_ROS, NO_ROS

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

os.environ |= isolation()


@pytest.fixture
def graph():
    """A node of the test's own, and the node processes that it starts."""
    if not HAS_ROS:
        pytest.skip(NO_ROS)
    from benchmark.graph import Graph

    with Graph() as made:
        yield made
