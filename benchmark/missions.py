"""Missions of 600 m with turns, for vehicles and seas that are far from ideal."""

import cmath
import math
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from benchmark import closed_loop
from benchmark.closed_loop import INSIDE_95, Mission, Result
from sonar_nav_tr.localizer import State
from sonar_sim.config import SeabedConfig
from sonar_sim.objects import Thing
from sonar_sim.patch import Label
from sonar_sim.seabed import Seabed
from sonar_sim.vehicle import Vehicle

LENGTH_M = 600
HARDSHIPS = ("no DVL", "uncalibrated", "slope", "waves", "pinger")
TRAPS = ("featureless home", "featureless turn", "twins", "dead side", "dead sonar")
_HARDSHIP_CHANCE, _TRAP_CHANCE = 0.4, 0.08


def mission(seed: int, conditions: Collection[str]) -> Mission:
    """Whatever the conditions, a seed draws the same values for each."""
    rng = np.random.default_rng([seed, 13])
    path, vehicle = closed_loop.winding_path(rng, LENGTH_M), closed_loop.drifting_vehicle(rng)
    sonar, world, altitude_m = closed_loop.SONAR, SeabedConfig(seed=seed), vehicle.altitude_m
    current = cmath.rect(rng.uniform(0.2, 0.5), rng.uniform(0, math.tau))
    lever, signs = cmath.rect(1, rng.uniform(0, math.tau)), rng.choice([-1, 1], 4).tolist()
    uphill_deg, period, blank_m = rng.uniform(0, 360), rng.uniform(1.3, 9), rng.uniform(60, 300)
    if "no DVL" in conditions:
        vehicle = replace(vehicle, dvl=False, scale_error=0.2 * signs[0])
        vehicle = replace(vehicle, current_x_m_s=current.real, current_y_m_s=current.imag)
    if "uncalibrated" in conditions:
        sonar = replace(sonar, mount_x_m=lever.real, mount_y_m=lever.imag, stamp_delay_s=1.0)
        sonar = replace(sonar, mount_yaw_deg=2.0 * signs[1], sound_speed_error=0.03 * signs[2])
    if "slope" in conditions:
        world = replace(world, slope_deg=20.0, uphill_deg=uphill_deg)
        vehicle, altitude_m = replace(vehicle, depth_m=500.0), 2 * altitude_m
    if "waves" in conditions:
        vehicle = replace(vehicle, wave_deg=5.0)
    if "pinger" in conditions:
        sonar = replace(sonar, pinger_period=period)
    if "dead side" in conditions:
        sonar = replace(sonar, dead="port" if signs[3] > 0 else "starboard")
    if "dead sonar" in conditions:
        sonar = replace(sonar, dead="both")

    outbound = closed_loop.reckon(Vehicle(vehicle, seed), path)[:, :2]
    clearings, things = [], []
    if "featureless home" in conditions:
        clearings.append(closed_loop.clearing(*outbound[0], 2 * blank_m))
    if "featureless turn" in conditions:
        clearings.append(closed_loop.clearing(*outbound[-1], 2 * blank_m))
    if "twins" in conditions:
        # Smooth mud, with the same six blocks at two places 300 m apart.
        clearings.append(closed_loop.clearing(*outbound[len(outbound) // 2], 440))
        for share in (0.25, 0.75):
            things += cluster(*outbound[round(share * len(outbound))] + (0, 15 * signs[3]), seed)
    seabed = Seabed(world, things, clearings, cached_tiles=400)
    return Mission(seed, path, vehicle, seabed, sonar, altitude_m)


def cluster(x: float, y: float, seed: int) -> list[Thing]:
    """Six blocks, which lie the same way wherever they are put."""
    rng = np.random.default_rng([seed, 14])
    offsets = rng.uniform(-6, 6, (6, 2)).tolist()
    return [Thing(Label.BOULDER, x + dx, y + dy, 2.0, dx, n) for n, (dx, dy) in enumerate(offsets)]


def mixed(seed: int) -> list[str]:
    rng = np.random.default_rng([seed, 15])
    hardships = [name for name in HARDSHIPS if rng.random() < _HARDSHIP_CHANCE]
    return hardships + [name for name in TRAPS if rng.random() < _TRAP_CHANCE]


def hardship(name: str, runs: list[Result]) -> dict:
    inside = np.concatenate([each.mahalanobis for each in runs]) <= INSIDE_95
    return {
        "case": name,
        "data": "simulated",
        "runs": len(runs),
        "arrived": sum(each.has_arrived for each in runs),
        "home_within_1_m": sum(each.nearest_home_m <= 1 for each in runs),
        "worst_home_m": round(max(each.nearest_home_m for each in runs), 2),
        "inside_95_ellipse": round(float(inside.mean()), 3),
        "latencies_s": [each.measured.get("latency_s correction") for each in runs],
    }


def mixture(runs: dict[int, Result]) -> dict:
    fair = [each for seed, each in runs.items() if not set(mixed(seed)) & set(TRAPS)]
    tracking_m = [
        error_m
        for each in runs.values()
        for error_m, state in zip(each.error_m.tolist(), each.states, strict=True)
        if state == State.TRACKING
    ]
    codes = [str(each.outcome.code) if each.outcome else "none" for each in runs.values()]
    return {
        "case": "mixed missions",
        "data": "simulated",
        "runs": len(runs),
        "outcomes": {code: codes.count(code) for code in sorted(set(codes))},
        "worst_arrived_m": round(max(each.home_m for each in runs.values() if each.has_arrived), 2),
        "worst_tracking_m": round(max(tracking_m), 2),
        "with_texture_and_sonar": len(fair),
        "of_those_arrived": sum(each.has_arrived for each in fair),
    }


def run(seeds: range = range(1000, 1010), mixed_seeds: range = range(2000, 2200)) -> Iterator[dict]:
    """Development used seeds from 100 to 999."""
    for name in HARDSHIPS:
        yield hardship(name, [closed_loop.fly(mission(seed, [name])) for seed in seeds])
    yield mixture({seed: closed_loop.fly(mission(seed, mixed(seed))) for seed in mixed_seeds})
