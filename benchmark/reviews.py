"""Learning from reviews, with the truth standing in for the reviewer."""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmark.common import data
from benchmark.xtf_writer import write_xtf
from sonar_core.config import FrameConfig
from sonar_core.detection import regions
from sonar_core.grid import Grid
from sonar_core.inference import Model
from sonar_core.ping import Odometry
from sonar_core.pose import Pose, transform
from sonar_core.readers import open_source
from sonar_perception.geohazard.config import GeohazardConfig
from sonar_perception.geohazard.detector import Detector
from sonar_perception.geohazard.line import scan
from sonar_perception.review.desk import Desk
from sonar_sim.config import SeabedConfig, SonarConfig, VehicleConfig
from sonar_sim.objects import Thing
from sonar_sim.patch import Label
from sonar_sim.seabed import Seabed
from sonar_sim.survey import Survey
from sonar_train.evaluation import SEGMENTERS, score
from sonar_train.folder import read_folder, read_mask

_BOULDERS = SeabedConfig(boulders_ha=120, boulder_size_m=0.9, rock=0, rubble=0, targets_ha=0)
_WIDE_BEAM = SonarConfig(30, 0.06, beam_width_deg=1, looks=1, stripes=3)
WORLDS = {
    "noisy sonar, pitted and trawled seabed": (
        replace(_WIDE_BEAM, noise_db=-6, shadow_db=-8),
        replace(_BOULDERS, roughness=3, trawls_ha=25, scours_ha=150, scour_size_m=1.2, mud=0.6),
    ),
    "wide beam, gravel and megaripples": (
        replace(_WIDE_BEAM, beam_width_deg=1.5, lambert=0.7, shadow_db=-12),
        replace(
            _BOULDERS,
            roughness=3,
            rubble=0.15,
            stone_size_m=0.15,
            ripples=1,
            ripple_length_m=3.5,
            mud=0.1,
        ),
    ),
}
"""Each is beyond the shipped model's training scenes. The first hides boulders; the second has
much that passes for them."""
VEHICLE = VehicleConfig(
    speed_m_s=1.0,
    current_x_m_s=0,
    current_y_m_s=0,
    scale_error=0,
    heading_drift_deg_h=0,
    heading_walk_deg=0,
    position_walk_m=0,
)
LENGTH_M, SMALLEST_M, RANGES_M = 200, 0.5, (4, 27)
CLEAR_M = 1.0
"""Many that are smaller than this are narrower than the beam, and no eye finds them."""
ROCK = FrameConfig(resolution=0.2)
Decision = tuple[str | int, dict]
"""The id of a contact, or the number of the map to add one to, and the values."""


def sonar_auv(*arguments: object) -> None:
    command = [sys.executable, "-m", "sonar_cli", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)


def review(folder: Path, decisions: Sequence[Decision], count: int, seed: int) -> dict:
    """Of all that a reviewer would have to decide or add, a random few."""
    desk, kinds = Desk(folder), []
    for index in np.random.default_rng(seed).permutation(len(decisions))[:count]:
        which, values = decisions[index]
        (desk.change if isinstance(which, str) else desk.add)(desk.survey.version, which, values)
        kinds.append(values.get("review", "add"))
    return {kind: kinds.count(kind) for kind in ("accept", "reject", "add")}


def train(folder: Path, seed: int) -> tuple[Path, dict]:
    model, started_s = folder.with_suffix(".onnx"), time.monotonic()
    sonar_auv("train", "geohazard", folder, "--out", model, "--seed", seed)
    minutes = round((time.monotonic() - started_s) / 60, 1)
    return model, {"minutes": minutes, "its_verdict": Model(model).card.recipe["verdict"]}


def simulated_line(path: Path, world: str, seed: int) -> np.ndarray:
    """Its boulders, (n, 4): x, y, length, and whether one is large and near enough to count."""
    sonar, config = WORLDS[world]
    seabed = Seabed(replace(config, seed=seed))
    readings = Survey(seabed, sonar, VEHICLE, seed).fly(np.array([(0, 0), (LENGTH_M, 0)]))
    in_order = sorted(readings, key=lambda each: (each.time_s, not isinstance(each, Odometry)))
    write_xtf(path, in_order, lambda x, y: (x + 1000, y + 1000))
    things = seabed.things(Grid(Pose(-5, 35), 1, (70, LENGTH_M + 10)))
    bare = Seabed(replace(seabed.config, boulders_ha=0))
    x, y, length_m = np.array([_as_imaged(each, seabed, bare) for each in things]).T
    in_swath = (abs(y) > RANGES_M[0]) & (abs(y) < RANGES_M[1]) & (x > 2) & (x < LENGTH_M - 2)
    return np.c_[x + 1000, y + 1000, length_m, in_swath & (length_m >= SMALLEST_M)]


def _as_imaged(thing: Thing, seabed: Seabed, bare: Seabed) -> tuple[float, float, float]:
    """Its x, y and the length that is not buried. What stands high is imaged nearer the track."""
    side = round(thing.length_m / _WIDE_BEAM.step_m) + 4
    close = Grid.centred(Pose(thing.x, thing.y), _WIDE_BEAM.step_m, (side, side))
    own = seabed.patch(close)
    proud = max(regions(own.label == Label.BOULDER), key=lambda each: each.mask.sum(), default=None)
    length_m = min(proud.measure(close, "", 1).length_m, thing.length_m) if proud else 0
    middle_m = (own.height_m[side // 2, side // 2] + bare.patch(close).height_m.mean()) / 2
    nadir_m = bare.patch(Grid.centred(Pose(thing.x), 0.5, (4, 4))).height_m.mean()
    squared = (
        thing.y**2 + (VEHICLE.altitude_m - middle_m) ** 2 - (VEHICLE.altitude_m - nadir_m) ** 2
    )
    return thing.x, np.sign(thing.y) * np.sqrt(max(squared, 0)), length_m


def matched(places: Sequence[Sequence[float]], boulders: np.ndarray) -> tuple[list, np.ndarray]:
    """Whether each place is a boulder, and the boulders that count and are missed."""
    claimed, real = np.zeros(len(boulders), bool), []
    for place in places:
        off = np.hypot(*(boulders[:, :2] - place).T) / (0.6 * boulders[:, 2] + 0.3)
        off[claimed & (boulders[:, 3] > 0)] = np.inf
        real.append(off.min() < 1)
        claimed[off.argmin()] |= real[-1]
    return real, boulders[~claimed & (boulders[:, 3] > 0)]


def errors(model: Path | None, lines: dict[Path, np.ndarray]) -> dict:
    detector, false, missed_m = (
        Detector(GeohazardConfig(model=str(model or ""), no_targets=True)),
        0,
        [],
    )
    for path, boulders in lines.items():
        found = scan(open_source(path), detector).detections
        real, lost = matched([each.pose[:2] for each in found], boulders)
        false += real.count(False)
        missed_m += lost[:, 2].tolist()
    large = sum(each >= CLEAR_M for each in missed_m)
    return {
        "false": false,
        "missed": len(missed_m),
        "errors": false + len(missed_m),
        "errors_from_1_m": false + large,
    }


def boulder_decisions(folder: Path, lines: dict[Path, np.ndarray]) -> list[Decision]:
    survey, decisions = Desk(folder).survey, list[Decision]()
    for path, boulders in lines.items():
        rows = [each.row for each in survey.finals() if each.row["source"] == path.name]
        real, missed = matched([(row["x"], row["y"]) for row in rows], boulders)
        for row, is_real in zip(rows, real, strict=True):
            decisions.append((row["id"], {"review": "accept" if is_real else "reject"}))
        number = next(n for n, each in enumerate(survey.maps) if path.name in each.lines)
        for x, y, length_m, _ in missed.tolist():
            decisions.append((number, {"place": [x, y], "length_m": length_m}))
    return decisions


def simulated(
    folder: Path, world: str, first_seed: int = 7_000_000, draws: int = 3
) -> Iterator[dict]:
    paths = [folder / f"{number}.xtf" for number in range(6)]
    lines = [(path, simulated_line(path, world, first_seed + n)) for n, path in enumerate(paths)]
    reviewed, tested = dict(lines[:3]), dict(lines[3:])
    case = {"case": f"100 reviews: {world}", "data": "simulated"}
    case["boulders"] = int(sum(each[:, 3].sum() for each in tested.values()))
    yield case | {"method": "shipped", **errors(None, tested)}
    sonar_auv("geohazards", *reviewed, "--out", folder / "boulders")
    for seed in range(draws):
        own = shutil.copytree(folder / "boulders", folder / f"boulders {seed}")
        kinds = review(own, boulder_decisions(own, reviewed), 100, seed)
        model, training = train(own, seed)
        yield case | {"method": "from reviews", **kinds, **errors(model, tested), **training}


def rock_decisions(folder: Path, masks: dict[str, Path], redraws: bool) -> list[Decision]:
    """A contact that is mostly within the mask is accepted as it is, and any other rejected.

    A region of the mask that no contact touches is added. A reviewer who `redraws` gives a contact
    that is only partly right a rough outline round its largest part.
    """
    survey, decisions = Desk(folder).survey, list[Decision]()
    for number, own in enumerate(survey.maps):
        (name,) = own.lines
        found = cv2.imread(str(folder / f"{Path(name).stem}_mask.png"), cv2.IMREAD_GRAYSCALE) > 0
        truth = read_mask(masks[name], found.shape)
        for final in (each for each in survey.finals() if each.row["source"] == name):
            ring = transform(np.linalg.inv(own.pixels), final.ring()).round().astype(np.int32)
            inside = cv2.fillPoly(np.zeros(found.shape, np.uint8), [ring], 1) > 0
            decisions.append((final.row["id"], _judged(inside, truth, own.pixels, redraws)))
        outlines, _ = cv2.findContours(truth.view("u1"), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        for outline in (each for each in outlines if cv2.contourArea(each) > 9):
            if not found[cv2.fillPoly(np.zeros(found.shape, np.uint8), [outline], 1) > 0].any():
                ring = transform(np.array(own.pixels), outline[:, 0]).tolist()
                decisions.append((number, {"outline": ring, "label": "rock"}))
    return decisions


def _judged(inside: np.ndarray, truth: np.ndarray, pixels: list, redraws: bool) -> dict:
    share = truth[inside].mean()
    if not redraws or not 0.2 < share < 0.9:
        return {"review": "accept" if share > 0.5 else "reject"}
    near = cv2.dilate(inside.view("u1"), np.ones((11, 11))) & truth
    outlines, _ = cv2.findContours(near, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    corners = cv2.approxPolyDP(max(outlines, key=cv2.contourArea), 2, True)[:, 0]
    drawn = {"outline": transform(np.array(pixels), corners).tolist()} if len(corners) > 2 else {}
    return {"review": "accept"} | drawn


def rock_figures(model: Path | None, items: list) -> dict:
    confusion = score(SEGMENTERS["geohazard"](model), items, ROCK)
    return {"false_m2": round(confusion.false * ROCK.resolution**2), **confusion.figures()}


def real(folder: Path, redraws: bool, tested: str = "transect3", draws: int = 3) -> Iterator[dict]:
    items = read_folder(data("mallorca_rock"))
    test = [each for each in items if each.line == tested]
    reviewed = [each for each in items if each.line not in (tested, "transect3")]
    case = {"case": f"50 reviews of rock, tested on {tested}", "data": "real", "redraws": redraws}
    yield case | {"method": "shipped", **rock_figures(None, test)}
    paths = [each.path for each in reviewed]
    sonar_auv("geohazards", *paths, "--resolution", ROCK.resolution, "--out", folder / "rock")
    for seed in range(draws):
        own = shutil.copytree(folder / "rock", folder / f"rock {seed}")
        decisions = rock_decisions(own, {each.path.name: each.mask for each in reviewed}, redraws)
        kinds = review(own, decisions, 50, seed)
        model, training = train(own, seed)
        yield case | {"method": "from reviews", **kinds, **rock_figures(model, test), **training}


def run() -> Iterator[dict]:
    for world in WORLDS:
        with tempfile.TemporaryDirectory() as folder:
            yield from simulated(Path(folder), world)
    for redraws in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            yield from real(Path(folder), redraws)
