"""The demo's summary.json and report.html."""

import json
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from sonar_auv.action import Inspect
from sonar_auv.msg import RouteMode, RouteOutcome
from sonar_cli.nodes.demo_log import DemoLog, pose_of
from sonar_core.detection import Detection
from sonar_core.messages.decode import seconds
from sonar_core.mosaic import Mosaic
from sonar_core.pose import Pose
from sonar_core.report.figures import BLUE, GREEN, RED, YELLOW, Figure, Line, chart, seabed_map
from sonar_core.report.page import Section, write_report
from sonar_core.ros import detections, frames
from sonar_core.ros.images import from_image
from sonar_core.writers.files import atomic
from sonar_perception.csas import report as csas_report
from sonar_sim import scoring
from sonar_sim.truth import RouteTruth

_MOSAIC_CELL_M = 0.15
_BOULDER_MARK_M = 1.4
_LABEL_ABOVE_M = 3.0
_LABEL_LEFT_M = 9.0
_COASTING_S = 1.0
"""The vehicle runs on for about this long after its order has ended."""
_TURN_FOR_HOME_M = 100.0
"""The return is on the taught track only after this. Until then it turns round and joins it."""


def write_outputs(folder: Path, log: DemoLog, outcome: RouteOutcome) -> dict[str, object]:
    """Gives the headline facts."""
    mission = _Mission(log, seconds(outcome.stamp))
    summary = mission.summary() | {"outcome": outcome.code}
    with atomic(folder / "summary.json") as scratch:
        scratch.write_text(json.dumps(summary, indent=1) + "\n")
    facts = mission.facts(summary)
    sections = [Section("Out, round the target and home", "", facts, mission.figures())]
    if log.inspection and log.inspection.passes:
        sections.append(_passes(log))
    write_report(folder / "report.html", "sonar_auv demo (simulated)", sections)
    return facts


class _Mission:
    def __init__(self, log: DemoLog, ended_s: float) -> None:
        """After `ended_s` the vehicle only drifts."""
        self._log = log
        self._turn_s = log.began_s[RouteMode.RETURN_HOME]
        true = log.track("ground_truth")
        flight = scoring.Flight(true[true[:, 0] <= ended_s + _COASTING_S], log.track("odom"))
        self._flight = flight
        self._truth = RouteTruth(flight.true, flight.reckoned, flight.step(self._turn_s))
        self._back = flight.places(self._turn_s)
        self._back_m = np.r_[0, np.cumsum(np.hypot(*np.diff(self._back, axis=0).T))]
        self._contacts = [self._in_world(each) for each in log.contacts]

    def summary(self) -> dict[str, Any]:
        objects = np.array([(*pose_of(each)[:2], each.length_m) for each in self._log.objects])
        is_target = [each.label == "target" for each in self._log.objects]
        joined_m = self._truth.off_track_m[self._back_m >= min(_TURN_FOR_HOME_M, self._back_m[-1])]
        figures: dict[str, Any] = {"target_error_m": None, "laps": 0.0}
        began_s = self._log.began_s
        if Inspect.Feedback.CIRCLING in began_s:
            left_s = began_s.get(Inspect.Feedback.FUSING, self._turn_s)
            places = self._flight.places(began_s[Inspect.Feedback.CIRCLING], left_s)
            figures = scoring.circling(places, objects[is_target, :2])
        figures |= {
            "home_error_m": np.hypot(*self._back.T).min(),
            "duplicate_share": scoring.duplicate_share(self._contacts, objects),
            "off_track_95_m": np.percentile(joined_m, 95),
            "off_track_95_with_turn_m": np.percentile(self._truth.off_track_m, 95),
        }
        rounded = {name: value and round(float(value), 3) for name, value in figures.items()}
        passes = self._log.inspection.passes if self._log.inspection else 0
        return rounded | {"contacts": len(self._contacts), "passes": passes}

    def facts(self, summary: dict[str, Any]) -> dict[str, object]:
        states = Counter(each.state for each in self._log.heard["teach_repeat/match"])
        labels = Counter(each.label for each in self._contacts)
        drift_m = np.hypot(*(self._flight.reckoned[-1] - self._flight.true[-1])[1:3])
        error_m = summary["target_error_m"]
        circled = f"{summary['laps']:.1f} times, centred within {error_m or 0:.1f} m"
        return {
            "Outcome": summary["outcome"],
            "Target circled": "none" if error_m is None else circled,
            "Distance from home": f"{summary['home_error_m']:.2f} m",
            "Dead reckoning was out by": f"{drift_m:.1f} m",
            "Frames tracking": f"{states['tracking']} of {states.total()}",
            "Boulders": labels["boulder"],
            "Outcrops": labels["rock"],
            "Targets": labels["target"],
        }

    def figures(self) -> list[Figure]:
        return [
            self._map(),
            chart("Error on the way home (m) against distance (m)", self._errors()),
        ]

    def _in_world(self, contact: Any) -> Detection:
        """Where its best sighting truly lay."""
        merged = detections.from_message(contact.detection)
        best = contact.sightings[0]
        to_best = Pose(best.position.x - merged.pose.x, best.position.y - merged.pose.y)
        if merged.label != "boulder":  # Its outline is round all its sightings, and stays so.
            to_best = Pose()
        return merged.moved(self._flight.to_world(best.time_s) @ to_best)

    def _map(self) -> Figure:
        flight = self._flight
        with closing(Mosaic(_MOSAIC_CELL_M)) as mosaic:
            for message in self._log.heard["frames"]:
                time_s = seconds(message.header.stamp)
                mosaic.add(frames.from_message(message).moved(flight.to_world(time_s)))
            grey, grid = mosaic.preview()
        tracks = [
            Line("the way out", flight.places(0, self._turn_s), BLUE),
            Line("the way home, by sonar", self._back, GREEN),
        ]
        caption = "The seabed, as the simulated side-scan sonar saw it."
        figure = seabed_map(caption, grey, grid, tracks, self._contacts)
        figure.circles = [(x, y, _BOULDER_MARK_M / grid.resolution_m) for x, y, _ in figure.circles]
        figure.legend.append(("each boulder, outcrop or target found", YELLOW))
        places = {"Home": (0.0, _LABEL_ABOVE_M)}
        if chosen := self._log.chosen:
            target = self._in_world(chosen)
            top_m = target.pose.y + target.length_m / 2
            places["Target"] = target.pose.x - _LABEL_LEFT_M, top_m + _LABEL_ABOVE_M
        for name, place in places.items():
            column, row = grid.to_cells(place).tolist()
            figure.labels.append((column, row, name))
        return figure

    def _errors(self) -> list[Line]:
        matched = self._log.track("teach_repeat/match")
        reckoned = self._flight.reckoned
        time_s = matched[:, 0]
        on_route = np.reshape([self._truth.at(each) for each in time_s], (-1, 2))
        by_odometry = np.transpose(
            [np.interp(time_s, reckoned[:, 0], reckoned[:, n]) for n in (1, 2)]
        )
        at_m = np.interp(time_s, reckoned[-len(self._back) :, 0], self._back_m)
        return [
            Line("dead-reckoned", np.c_[at_m, np.hypot(*(by_odometry - on_route).T)], RED),
            Line("by sonar", np.c_[at_m, np.hypot(*(matched[:, 1:3] - on_route).T)], GREEN),
        ]


def _passes(log: DemoLog) -> Section:
    confidence = {each.pass_id: each.confidence for each in log.heard["csas/alignments"]}
    passes = {each.pass_id: frames.from_message(each.frame) for each in log.heard["csas/passes"]}
    figures = [
        csas_report.pass_figure(f"Pass {number}", frame, confidence.get(number))
        for number, frame in passes.items()
    ]
    targets = [detections.from_message(each) for each in log.inspection.targets.detections]
    saliency = from_image(log.heard["csas/saliency"][-1])
    return csas_report.section(figures, next(iter(passes.values())), saliency, targets)
