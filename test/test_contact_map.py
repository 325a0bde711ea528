"""The geohazard node's contact map, from a replay to the survey folder ashore."""

import signal
from pathlib import Path

import pytest

from support import HAS_ROS, NO_ROS
from surveys import command, table

if not HAS_ROS:
    pytest.skip(NO_ROS, allow_module_level=True)

from benchmark.vehicle import compared, replayed
from sonar_auv.msg import ContactArray
from sonar_core.ros.node import LATCHED
from sonar_perception.review.desk import Desk

GEOHAZARD = "sonar_perception.nodes.geohazard"


def ids(contacts):
    return {each.id for each in contacts}


def test_the_map_is_that_made_ashore_and_outlives_its_node(graph, tmp_path):
    bag, ashore = tmp_path / "bag", tmp_path / "ashore"
    world = "--length-m", 40, "--range-m", 20, "--boulders-ha", 300
    command("simulate", "survey", "--out", bag, *world)
    command("geohazards", bag, "--out", ashore)
    maps = graph.listen(ContactArray, "geohazards/contacts", LATCHED)
    contacts = replayed(graph, bag)
    counts = compared(contacts, ashore)
    assert counts["on_the_vehicle"] == counts["ashore"] == counts["same"] >= counts["merged"] > 3
    first = next(each.contacts for each in maps if each.contacts)
    assert len(first) < len(contacts) and len(ids(first) & ids(contacts)) >= 0.9 * len(first)

    graph.processes[GEOHAZARD].kill()
    graph.processes[GEOHAZARD].wait()
    graph.spin(0.5)
    maps.clear()
    successor = graph.start(GEOHAZARD)
    resumed = graph.until(lambda: maps)[-1]
    assert ids(resumed.contacts) == ids(contacts)
    assert compared(resumed.contacts, ashore) == counts

    successor.send_signal(signal.SIGINT)
    assert successor.wait(60) == 0
    command("deliver", folder := Path(resumed.folder))
    assert table(folder).keys() == Desk(folder).survey.contacts.keys() == ids(contacts)
    assert (folder / "report.html").exists()
