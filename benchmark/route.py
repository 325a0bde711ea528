"""Teach and repeat, beside SIFT, plain correlation and the paper's matcher."""

import math
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import make_interp_spline

from benchmark import closed_loop, missions, places, real_route
from benchmark.common import data, train_matcher
from benchmark.route_peers import CELL_M, FRAME_PINGS, Correlation, Sift, prepared
from sonar_core.config import FrameConfig
from sonar_core.frame import Frame
from sonar_core.ping import Odometry
from sonar_core.pose import Pose
from sonar_core.readers.image import read_image
from sonar_core.readers.sidecar import read_sidecar
from sonar_core.readers.waterfall import Waterfall
from sonar_core.sidescan.builder import FrameBuilder
from sonar_nav_tr.config import LocalizerConfig
from sonar_nav_tr.localizer import Localizer, State
from sonar_nav_tr.route import Route
from sonar_sim import pinger
from sonar_sim.config import SeabedConfig
from sonar_sim.seabed import Seabed
from sonar_sim.survey import Survey

SEEDS = range(20)
"""Development used seeds from 100 on."""
LINES = (170, 171, 173)
ACROSS_M, ALONG_M = 0.26, 0.4
PINGER_PERIODS = (3.125, 3.125, 2.5, 1.6, 4.3, 2.0, 7.7, 5.25, 12.0, 9.4)
"""In pings."""
DISTORTIONS = {
    "sheared by 12 degrees": (12, 1, 1),
    "sheared by -12 degrees": (-12, 1, 1),
    "10% longer": (0, 1.1, 1),
    "10% shorter": (0, 0.9, 1),
    "10% wider": (0, 1, 1.1),
    "10% narrower": (0, 1, 0.9),
}

PeerRow = tuple[int, float, tuple[float, float, float]]
"""Ping, confidence and pose."""


def image(line: int) -> np.ndarray:
    return read_image(data(f"gullmarsfjord/line{line}.png"))


def frames(pixels: np.ndarray, config: FrameConfig | None = None) -> list[Frame]:
    """At the survey's scale, with the nadir in the middle."""
    sidecar = replace(
        read_sidecar(data("gullmarsfjord/line170.yaml")), nadir_column=pixels.shape[1] // 2
    )
    return list(Waterfall(Path(), pixels, sidecar, config or FrameConfig()).frames())


@contextmanager
def taught(leg: Iterable[Frame]) -> Iterator[Route]:
    with tempfile.TemporaryDirectory() as folder, Route.create(Path(folder) / "route") as route:
        for frame in leg:
            route.add(frame)
        yield route


def _track(route: Route, leg: list[Frame], matcher: str = "") -> list[real_route.Row]:
    localizer = Localizer(route, LocalizerConfig(matcher=matcher))
    return [(frame.ping, *localizer.update(frame)[:2]) for frame in leg]


def _peer_places(peer: Correlation | Sift, line: np.ndarray) -> list[PeerRow]:
    rows = []
    for start in range(0, len(line) - FRAME_PINGS + 1, FRAME_PINGS // 2):
        found = peer.place(line[start : start + FRAME_PINGS])
        confidence, (column, row), yaw = found or (0.0, (0, 0), 0.0)
        pose = (row * CELL_M, ((line.shape[1] - 1) / 2 - column) * CELL_M, yaw)
        rows.append((start + FRAME_PINGS // 2, confidence, pose))
    return rows


def _line_pairs(method: str, errors: Sequence[np.ndarray], **more: float) -> dict:
    summary = real_route.summary(np.concatenate(errors))
    return {"case": "line pairs", "data": "real", "method": method, **summary, **more}


def real_pairs(paper: bool = False) -> dict:
    """With `paper`, its matcher is trained on each route, and chooses where to search."""
    legs, errors = {line: frames(image(line)) for line in LINES}, []
    for a in LINES:
        with taught(legs[a]) as route:
            matcher = str(train_matcher(route)) if paper else ""
            for b in set(LINES) - {a}:
                errors.append(real_route.errors(a, b, _track(route, legs[b], matcher)))
    return _line_pairs("paper, then correlation" if paper else "sonar_auv", errors)


def real_peer(kind: type[Correlation | Sift]) -> Iterator[dict]:
    """Answering whenever it can, and then abstaining at the threshold that suits it best.

    That is the lowest at which it is never wrong on these very pairs, which flatters it.
    """
    pictures = {line: prepared(image(line), ACROSS_M, ALONG_M, tight=True) for line in LINES}
    peers = {line: kind(picture) for line, picture in pictures.items()}
    pairs = {(a, b): _peer_places(peers[a], pictures[b]) for a, b in permutations(LINES, 2)}

    def above(threshold: float) -> dict:
        errors = []
        for (a, b), rows in pairs.items():
            track = [(n, "tracking" if each > threshold else "", pose) for n, each, pose in rows]
            errors.append(real_route.errors(a, b, track))
        return _line_pairs(kind.__name__.lower(), errors, threshold=round(threshold, 3))

    yield above(0.0)
    thresholds = sorted({float(each) for rows in pairs.values() for _, each, _ in rows})
    yield next(each for each in map(above, thresholds) if not each["wrong"])


def real_impostors() -> Iterator[dict]:
    rock = np.hstack(
        [
            read_image(data(f"mallorca_rock/images/transect{n}.png"))[:1900]
            for n in ("0a", "1b", "2a", "3b")
        ]
    )
    sites = [
        rock,
        read_image(data("scenes/aircraft_channel0.jpg"))[:, :1295],
        read_image(data("scenes/sassed_13.png")),
    ]
    counts: dict[str, list[bool]] = {"mirrored": [], "another site": []}
    for a, b, site in zip(LINES, (*LINES[1:], LINES[0]), sites, strict=True):
        with taught(frames(image(a))) as route:
            for name, pixels in (
                ("mirrored", image(a)[:, ::-1]),
                ("mirrored", image(b)[::-1]),
                ("another site", site),
            ):
                counts[name] += [row[1] == State.TRACKING for row in _track(route, frames(pixels))]
    for name, tracking in counts.items():
        yield {"case": name, "data": "real", "frames": len(tracking), "tracking": sum(tracking)}


def pinged(pixels: np.ndarray, period: float, delay: float, every_ping: bool) -> np.ndarray:
    """With a pulse every `period` pings, or one in every ping whose range has that period."""
    numbers, length = np.arange(len(pixels)) + delay, pinger.PULSE_M / ACROSS_M
    half = pixels.shape[1] // 2
    heard = pinger.pulses(numbers, half, period, length)
    if every_ping:
        heard = (np.arange(half) - numbers[:, None] / period * half) % half < length
    loud = pinger.LOUDNESS * np.median(pixels[pixels > 0])
    return np.where(np.c_[heard[:, ::-1], heard], loud, pixels).astype(np.float32)


def real_pingers(periods: Sequence[float] = PINGER_PERIODS) -> Iterator[dict]:
    """Both lines hear it, with a delay of their own. The two kinds of pulse take turns."""
    rng, summaries, found = np.random.default_rng(13), [], []
    for number, period in enumerate(periods):
        legs = {
            line: frames(pinged(image(line), period, rng.uniform(0, period), number % 2 == 0))
            for line in LINES
        }
        parts = []
        for a in LINES:
            with taught(legs[a]) as route:
                for b in set(LINES) - {a}:
                    parts.append(real_route.errors(a, b, _track(route, legs[b])))
        summaries.append(real_route.summary(np.concatenate(parts)))
        found += parts
    yield {
        "case": "a second pinger in both lines",
        "data": "real",
        **real_route.summary(np.concatenate(found)),
        "least_right": min(each["right"] for each in summaries),
        "most_wrong": max(each["wrong"] for each in summaries),
    }


def distorted(pixels: np.ndarray, shear_deg: float, along: float, across: float) -> np.ndarray:
    """About the nadir. A shear moves each range along the track, as crabbing does."""
    rows, columns = round(len(pixels) * along), 2 * round(pixels.shape[1] * across / 2)
    skew = math.tan(math.radians(shear_deg)) * ACROSS_M / ALONG_M
    left = pixels.shape[1] // 2 - columns // 2 / across
    matrix = np.array([[1 / across, 0, left], [skew, 1 / along, -skew * (columns // 2)]])
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    picture, seen = (
        cv2.warpAffine(each.astype(np.float32), matrix, (columns, rows), flags=flags)
        for each in (pixels, pixels > 0)
    )
    return picture * (seen > 0.99)


def real_distortions(changes: dict = DISTORTIONS) -> Iterator[dict]:
    """A row is wrong if it lies over 20 m from where the same ping lies without the distortion."""
    counts = {name: ([], []) for name in changes}
    for a in LINES:
        with taught(frames(image(a))) as route:
            for b in set(LINES) - {a}:
                plain = _track(route, frames(image(b)))
                share = np.mean([state == State.TRACKING for _, state, _ in plain])
                placed = np.array([(n, *pose[:2]) for n, _, pose in plain if np.isfinite(pose.x)])
                place_at = make_interp_spline(placed[:, 0], placed[:, 1:], k=1)
                for name, (shear_deg, along, across) in changes.items():
                    leg = frames(distorted(image(b), shear_deg, along, across))
                    off_m = [
                        math.dist(pose[:2], place_at(ping / along))
                        for ping, state, pose in _track(route, leg)
                        if state == State.TRACKING
                    ]
                    counts[name][0].append(len(off_m) / len(leg) / share)
                    counts[name][1].extend(off_m)
    for name, (shares, off_m) in counts.items():
        yield {
            "case": name,
            "data": "real",
            "share_still_tracking": round(float(np.mean(shares)), 3),
            "worst_pair": round(float(min(shares)), 3),
            "wrong_rows": sum(each > 20 for each in off_m),
            "worst_m": round(max(off_m), 1),
        }


def closed_loops(seeds: range = SEEDS) -> Iterator[dict]:
    plans = (closed_loop.plain_mission(seed) for seed in seeds)
    flown = [(closed_loop.fly(each), closed_loop.reckoned_home_m(each)) for each in plans]
    runs, reckoned_m = zip(*flown, strict=True)
    on_track = [each.off_track_m <= 2 for each in runs]
    inside = np.concatenate([each.mahalanobis for each in runs]) <= closed_loop.INSIDE_95
    yield {
        "case": "closed loop",
        "data": "simulated",
        "runs": len(runs),
        "arrived": sum(each.has_arrived for each in runs),
        "home_within_1_m": sum(each.home_m <= 1 for each in runs),
        "worst_home_m": round(max(each.home_m for each in runs), 2),
        "dead_reckoning_median_m": round(float(np.median(reckoned_m)), 1),
        "return_within_2_m": round(float(np.concatenate(on_track).mean()), 3),
        "worst_run_within_2_m": round(min(float(each.mean()) for each in on_track), 3),
        "inside_95_ellipse": round(float(inside.mean()), 3),
    }


def kidnappings(seeds: range = SEEDS) -> Iterator[dict]:
    """The vehicle is moved 100 m along the route, in the middle of a frame."""
    stale, found_m = [], []
    for seed in seeds:
        rng, seabed = np.random.default_rng([seed, 12]), Seabed(SeabedConfig(seed=seed))
        vehicle, builder = closed_loop.drifting_vehicle(rng), FrameBuilder(FrameConfig())
        out = Survey(seabed, closed_loop.SONAR, vehicle, seed).fly(np.array([(0, 0), (400, 0)]))
        with taught(list(FrameBuilder(FrameConfig()).frames(out))) as route:
            survey, localizer = (
                Survey(seabed, closed_loop.SONAR, vehicle, seed + 1),
                Localizer(route),
            )
            at_m, moved, wrong, right = rng.uniform(90, 130), False, 0, []
            for reading in survey.fly(np.array([(0, 0), (290, 0)])):
                if isinstance(reading, Odometry) and reading.x > at_m and not moved:
                    survey.render()
                    survey.vehicle.pose, moved = Pose(100) @ survey.vehicle.pose, True
                for frame in builder.add(reading):
                    estimate = localizer.update(frame)
                    if frame.pose.x > at_m and estimate.state == State.TRACKING:
                        is_new = abs(estimate.pose.x - frame.pose.x - 100) < 10
                        wrong += not is_new
                        right += [frame.track.x[-1] - at_m] * is_new
        stale.append(wrong)
        found_m.append(min(right, default=np.inf))
    yield {
        "case": "moved 100 m",
        "data": "simulated",
        "runs": len(stale),
        "most_stale_frames": max(stale),
        "worst_travel_to_new_fix_m": round(max(found_m)),
    }


def run() -> Iterator[dict]:
    yield real_pairs()
    yield real_pairs(paper=True)
    yield from real_peer(Correlation)
    yield from real_peer(Sift)
    yield from real_impostors()
    yield from real_pingers()
    yield from real_distortions()
    yield from closed_loops()
    yield from missions.run()
    yield from kidnappings()
    yield from places.top_one(seed=0)
    yield from places.six_places(seed=0)
