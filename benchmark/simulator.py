"""Simulated seabed beside real, with the sonar set up as each real one was."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from benchmark.common import OUT, data
from sonar_core.config import FrameConfig
from sonar_core.filters import masked_blur, resize
from sonar_core.frame import Frame
from sonar_core.mosaic import Mosaic
from sonar_core.readers import open_source
from sonar_core.sidescan.builder import FrameBuilder
from sonar_core.writers.files import write_png
from sonar_sim.config import SeabedConfig, SonarConfig, VehicleConfig
from sonar_sim.objects import Thing
from sonar_sim.patch import Label
from sonar_sim.seabed import Seabed
from sonar_sim.survey import Survey

CASES = {
    "gullmarsfjord/line171.yaml": (
        SeabedConfig(
            mud=1, rock=0, boulders_ha=0, trawls_ha=14, scours_ha=0.3, mottling=0.3, roughness=0.6
        ),
        SonarConfig(range_m=170, step_m=0.26, looks=6, noise_db=-8, lambert=1, beam_width_deg=0.2),
        VehicleConfig(altitude_m=17, depth_m=68, speed_m_s=4),
        [],
    ),
    "xtf/scotsman-iver2.xtf": (
        SeabedConfig(seed=1, mud=0, ripples=0.2, ripple_length_m=0.3, rock=0, boulder_size_m=0.4),
        SonarConfig(range_m=30, step_m=0.03, looks=2, noise_db=-20, shadow_db=-24),
        VehicleConfig(altitude_m=5, depth_m=15, speed_m_s=1.2),
        [Thing(Label.VESSEL, 32, -8, 22, 0.1, seed=3)],
    ),
    "xtf/Demowreck.xtf": (
        SeabedConfig(seed=2, mud=1, rock=0, boulders_ha=0, trawls_ha=0, scours_ha=0, mottling=0.4),
        SonarConfig(range_m=75, step_m=0.07, looks=1, noise_db=-3, shadow_db=-6, lambert=1),
        VehicleConfig(altitude_m=17, depth_m=0, speed_m_s=1.8),
        [Thing(Label.VESSEL, 90, -25, 60, 0.2, seed=5)],
    ),
    "mallorca_rock/images/transect1a.png": (
        SeabedConfig(seed=4, mud=0.3, ripples=0.4, ripple_length_m=1.2, rock=0.15, trawls_ha=0),
        SonarConfig(range_m=18, step_m=0.2, looks=1, shadow_db=-10),
        VehicleConfig(altitude_m=4, depth_m=30, speed_m_s=2),
        [],
    ),
}


def statistics(frames: list[Frame]) -> dict[str, float]:
    """Contrast in dB at three scales, and the shares of shadow and highlight."""
    parts = []
    for frame in frames:
        level = 20 * np.log10(np.maximum(frame.amplitude, 0.03))
        fine, middle, coarse = (masked_blur(level, frame.valid, sigma) for sigma in (1.5, 6, 24))
        bands = [level - fine, fine - middle, middle - coarse, fine]
        parts.append(np.array([band[frame.core] for band in bands]))
    speckle, texture, patches, smooth = np.concatenate(parts, axis=1)
    return {
        "speckle_db": round(float(speckle.std()), 2),
        "texture_db": round(float(texture.std()), 2),
        "patches_db": round(float(patches.std()), 2),
        "shadow_percent": round(100 * float((smooth < -6).mean()), 1),
        "highlight_percent": round(100 * float((smooth > 4).mean()), 1),
    }


def picture(frames: list[Frame], rows: int) -> np.ndarray:
    """A mosaic of the frames, turned so that their track runs to the right."""
    first, last = frames[0].pose, frames[-1].pose
    back = first._replace(yaw=np.arctan2(last.y - first.y, last.x - first.x)).inverse()
    with closing(Mosaic()) as mosaic:
        for frame in frames:
            mosaic.add(replace(frame, grid=frame.grid._replace(origin=back @ frame.grid.origin)))
        image = mosaic.preview(10_000)[0]
    image = resize(image, (rows, image.shape[1] * rows // len(image)))
    return np.pad(image, ((0, 6), (0, 800)))[:, :800]


def run() -> Iterator[dict]:
    pairs = []
    for name, (seabed, sonar, vehicle, things) in CASES.items():
        one_side = name.endswith(".png")
        config = FrameConfig(resolution=0.2 if one_side else 0)
        real = list(open_source(data(name), config).frames())
        length_m = min(len(real) * config.frame_length_m, 1000 if one_side else 300)
        survey = Survey(Seabed(seabed, things), sonar, vehicle)
        simulated = list(FrameBuilder(config).frames(survey.fly(np.array([(0, 0), (length_m, 0)]))))
        yield {"case": name, "data": "real", **statistics(real)}
        yield {"case": name, "data": "simulated", **statistics(simulated)}
        if one_side:
            pair = [np.pad(picture(real[10:], 83), ((83, 0), (0, 0))), picture(simulated, 166)]
        else:
            pair = [picture(real, 480), picture(simulated, 480)]
        pairs.append(np.hstack(pair))
    write_png(OUT / "simulator.png", np.vstack(pairs))
