"""Dense registration of a view to the taught seabed near a predicted pose."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import fft

from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_nav_tr.matchers.features import features, is_textured
from sonar_nav_tr.matchers.peak import find_peak
from sonar_nav_tr.matchers.taught_seabed import TaughtSeabed
from sonar_nav_tr.view import View

_BLOCKS = 10
_SAME_TRACK = 0.1
"""As a share of the swath."""
_REACH_CELLS = (12, 72)
_TURN = (math.radians(1.0), math.radians(6.0))


class Fix(NamedTuple):
    pose: Pose
    covariance: np.ndarray
    """3 x 3, of x, y and yaw in the route frame."""
    score: float
    """The peak's height over chance in standard deviations, less what a search gains by luck."""


class Match(NamedTuple):
    fix: Fix | None
    similarity: float
    contradicts: bool
    """There is no fix, although both pictures have texture and overlap well."""


class Query:
    """A view, prepared once for all the hypotheses that it is tried on."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.features = features(view)

    @cached_property
    def reflectivity(self) -> np.ndarray:
        return features(self.view, relief=False)

    @cached_property
    def textured(self) -> bool:
        return is_textured(self.features)


def register(query: Query, seabed: TaughtSeabed, node: int, pose: Pose, prior: np.ndarray) -> Match:
    """Searches as far from the vehicle's `pose` as its covariance, `prior`, allows.

    Seabed between two tracks is seen from opposite sides. Whether its detail is relief or
    reflectivity then matters, so both readings are tried.
    """
    _, cell_m, (rows, _) = query.view.grid
    apart = abs((seabed.pose(node).inverse() @ pose).y) > _SAME_TRACK * rows * cell_m
    matches = [
        _register(query, seabed, node, pose, prior, relief) for relief in (True, False)[: 1 + apart]
    ]
    return max(matches, key=lambda match: match.fix.score if match.fix else 0)


def _register(
    query: Query, seabed: TaughtSeabed, node: int, pose: Pose, prior: np.ndarray, relief: bool
) -> Match:
    origin, cell_m, (rows, columns) = query.view.grid
    origin = pose @ query.view.pose.inverse() @ origin
    turn = float(np.clip(3 * math.sqrt(prior[2, 2]), *_TURN))
    reach = int(np.clip(3 * math.sqrt(prior[0, 0] + prior[1, 1]) / cell_m, *_REACH_CELLS))
    height, pad = -(-rows // _BLOCKS), reach + math.ceil(turn * rows / 2)
    size = (fft.next_fast_len(height + 2 * reach), fft.next_fast_len(columns + 2 * pad, True))
    corner = origin @ Pose(-pad * cell_m, reach * cell_m)
    window = Grid(corner, cell_m, ((_BLOCKS - 1) * height + size[0], size[1]))
    taught = seabed.draw(window, node, relief)
    seen = query.features if relief else query.reflectivity

    under = np.s_[reach : reach + rows, pad : pad + columns]
    shared = (seen != 0) & (taught[under] != 0)
    if np.count_nonzero(shared) < 500:
        return Match(None, 0.0, False)
    blocks, footprint = (_split(each, height) for each in (seen, np.square(taught[under]) * shared))
    windows = np.lib.stride_tricks.sliding_window_view(taught, size)[::height, 0]
    spectra = fft.rfft2(windows) * fft.rfft2(blocks, size).conj()

    # Each block is short enough for a turn to be only a shift along the track.
    weights = footprint.sum(axis=(1, 2))
    middles = (np.arange(_BLOCKS) + 0.5) * height - 0.5
    pivot_row = float(np.average(middles, weights=weights))
    arm = math.sqrt(np.average((middles - pivot_row) ** 2, weights=weights) + height**2 / 12)
    steps = math.ceil(turn * arm * 1.5)
    turns = np.linspace(-turn, turn, 2 * steps + 1)
    shifts = turns[:, None] * (middles - pivot_row) + (pad - reach)
    correlation = _combine(spectra, shifts, size[1], 2 * reach + 1)
    scores = correlation / _chance(spectra, windows, weights, np.count_nonzero(blocks, axis=(1, 2)))

    energy = math.sqrt(float(np.square(seen[shared]).sum()) * float(weights.sum()))
    similarity = float(np.clip(correlation.max() / energy, 0, 1))

    pivot = origin @ Pose(columns / 2 * cell_m, -(pivot_row + 0.5) * cell_m)
    units = np.array([cell_m, -cell_m, turn / steps])
    lever = pivot.matrix()
    lever[:2, 2] = pivot.y - pose.y, pose.x - pivot.x
    to_route = lever * units
    to_indices = np.linalg.inv(to_route)
    if not (peak := find_peak(scores, to_indices @ prior @ to_indices.T)):
        overlaps = bool(np.count_nonzero(shared) > np.count_nonzero(seen) / 2)
        return Match(None, similarity, overlaps and query.textured and is_textured(taught[under]))
    fixed = pivot @ Pose(*(peak.offset * units).tolist()) @ pivot.inverse() @ pose
    return Match(Fix(fixed, to_route @ peak.covariance @ to_route.T, peak.score), similarity, False)


def _split(image: np.ndarray, height: int) -> np.ndarray:
    blocks = np.zeros((_BLOCKS * height, image.shape[1]), np.float32)
    blocks[: len(image)] = image
    return blocks.reshape(_BLOCKS, height, -1)


def _combine(spectra: np.ndarray, shifts: np.ndarray, width: int, span: int) -> np.ndarray:
    """(columns, rows, turns): the blocks' correlations, each moved by (turns, blocks) shifts."""
    by_row = fft.ifft(spectra, axis=1)[:, :span].transpose(2, 1, 0)
    phases = (2 * np.pi * fft.rfftfreq(width)[:, None, None] * shifts.T).astype(np.float32)
    return fft.irfft(by_row @ (np.cos(phases) + 1j * np.sin(phases)), width, axis=0)[:span]


def _chance(
    spectra: np.ndarray, windows: np.ndarray, energy: np.ndarray, cells: np.ndarray
) -> float:
    """The standard deviation of a correlation between these two pictures at a wrong shift.

    It is measured, so ripples and long furrows, which resemble themselves, earn a high one.
    """
    variance = 2 * np.square(np.abs(spectra)).sum(axis=(1, 2)) / windows[0].size ** 2
    # That is a mean over all shifts, some of which may miss the taught seabed.
    mean_energy = np.square(windows).mean(axis=(1, 2)) * cells
    return math.sqrt((variance * np.maximum(energy / np.maximum(mean_energy, 1), 0.5)).sum())
