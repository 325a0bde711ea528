"""Whether a region is larger than one grain of speckle, which may cover many cells."""

import math

import numpy as np

from sonar_core.detection import Region
from sonar_core.frame import PING_SPACING, SAMPLE_SPACING, Frame

MIN_SAMPLES = 2.99
"""Three range samples, less rounding."""
MIN_PINGS = 3.0
"""On fewer, as at speed or where pings are lost, highlight and shadow must be beyond speckle."""
_SPECKLE_SIGMAS = 5.3
"""About the most that speckle gave among the network's false boulders on bare seabed."""
_SURROUNDING_CELLS, _LONGEST_SHADOW_CELLS = 30, 80


def is_resolved(
    frame: Frame, region: Region, length_m: float, nadir: tuple[np.ndarray, np.ndarray] | None
) -> bool:
    cell_m = frame.grid.resolution_m
    sample_m = max(cell_m, _spacing_m(frame, SAMPLE_SPACING, region))
    across_m = sample_m * _stretch(region, nadir, cell_m)
    if length_m <= MIN_SAMPLES * across_m:
        return False
    along_m = _spacing_m(frame, PING_SPACING, region)
    if np.count_nonzero(region.mask.any(axis=0)) * cell_m > MIN_PINGS * along_m:
        return True
    cells_a_grain = across_m * max(along_m, cell_m) / cell_m**2
    rows, columns = region.window
    directions = (1, -1) if nadir is None else (1 if rows.start > nadir[0][columns.start] else -1,)
    return _contrast(frame, region, directions) / math.sqrt(cells_a_grain) > _SPECKLE_SIGMAS


def _contrast(frame: Frame, region: Region, directions: tuple[int, ...]) -> float:
    """Of highlight and shadow together, in standard errors if every cell were independent."""
    rows, columns = region.window
    near = tuple(
        slice(max(each.start - _SURROUNDING_CELLS, 0), each.stop + _SURROUNDING_CELLS)
        for each in region.window
    )
    low, typical, high = np.percentile(frame.amplitude[near][frame.valid[near]], [16, 50, 84])
    own = frame.amplitude[region.window][region.mask]
    highlight = max(float(own.mean() - typical), 0) * math.sqrt(len(own))

    fringe = (columns.stop - columns.start) // 5
    beam = np.s_[:, columns.start + fringe : columns.stop - fringe]
    darkness = np.where(frame.valid[beam], typical - frame.amplitude[beam], 0)
    profile = darkness.mean(axis=1) * math.sqrt(darkness.shape[1])
    middle = (rows.start + rows.stop) // 2
    behind = (profile[middle::way][:_LONGEST_SHADOW_CELLS] for way in directions)
    shadow = max(_darkest_run(each, latest_start=middle - rows.start + 3) for each in behind)
    return math.hypot(highlight, shadow) / max((high - low) / 2, 1e-6)


def _darkest_run(darkness: np.ndarray, latest_start: int) -> float:
    """The greatest sum of a run, over the root of its length."""
    total = np.r_[0, np.cumsum(darkness)]
    start, stop = np.triu_indices(len(total), 1)
    runs = (total[stop] - total[start]) / np.sqrt(stop - start)
    return float(runs[start <= latest_start].max(initial=0))


def _spacing_m(frame: Frame, name: str, region: Region) -> float:
    """The mean of a layer under a region. 0 if the frame does not have it."""
    if (layer := frame.layers.get(name)) is None:
        return 0.0
    rows, columns = (
        np.arange(own.start, own.stop) * side // whole
        for own, side, whole in zip(region.window, layer.shape, frame.grid.shape, strict=False)
    )
    return float(layer[rows[len(rows) // 2], columns].mean())


def _stretch(region: Region, nadir: tuple[np.ndarray, np.ndarray] | None, cell_m: float) -> float:
    """Ground range to slant range. Near nadir, one sample is as large as a boulder."""
    if nadir is None:
        return 1.0
    rows, columns = region.window
    nadir_row, altitude_m = (float(each[columns.start]) for each in nadir)
    ground_m = (abs((rows.start + rows.stop) / 2 - nadir_row) + 1) * cell_m
    return 1.0 if math.isnan(altitude_m) else math.hypot(ground_m, altitude_m) / ground_m
