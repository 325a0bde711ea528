"""Batches of simulated frames. The scenes stay on the training device, and each view is new."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch.nn import functional

from sonar_perception.geohazard import channels
from sonar_train.geohazard import examples, sonars
from sonar_train.geohazard.draws import Draws
from sonar_train.geohazard.examples import Example
from sonar_train.geohazard.sonars import Spacing

SIDE = 160
TWIN_SHIFT = 11
"""Cells between two views of one recording, on each axis. It is no multiple of any stride."""
_WINDOW = 192
"""Cells a side of the seabed that is recorded."""
_SPECKLE_WEIGHT = 2


class Views(NamedTuple):
    """(pictures, rows, columns) each, but for the last two, which are (pictures, 1, 1)."""

    amplitude: torch.Tensor
    valid: torch.Tensor
    hazard: torch.Tensor
    centres: torch.Tensor
    weight: torch.Tensor
    look: torch.Tensor
    resolution_m: torch.Tensor

    def channels(self) -> torch.Tensor:
        """`channels.SHIPPED`, as `channels.network_input` gives them."""
        level = channels.LEVEL_GAIN * self.amplitude.clamp_min(channels.DARKEST).log()
        scale = (self.resolution_m / channels.MIDDLE_CELL_M).log() / 2
        planes = level.clamp(-channels.LIMIT, channels.LIMIT), self.look, scale.clamp(-1, 1)
        return torch.stack([each * self.valid for each in planes], 1)


class Scenes:
    def __init__(self, made: Iterable[Example], count: int, device: torch.device) -> None:
        shape = count, 4, examples.SIDE, examples.SIDE
        self._planes, facts = torch.empty(shape, dtype=torch.uint8, device=device), []
        for planes, each in zip(self._planes, made, strict=True):
            planes.copy_(torch.from_numpy(each.planes))
            facts.append((each.resolution_m, each.has_speckle))
        self._facts = torch.tensor(facts, dtype=torch.float32, device=device)

    def __len__(self) -> int:
        return len(self._planes)

    def views(self, pictures: int, twins: bool = False, bare: int = 0) -> Views:
        """With `twins`, all the recordings follow again, on a grid moved by about `TWIN_SHIFT`.

        The first `bare` recordings show nothing but coarse speckle.
        """
        draws = Draws(pictures, self._planes.device)
        chosen = draws.indices(len(self))
        resolution_m, has_speckle = self._facts[chosen].T[..., None, None]
        recording = _Recording(self._planes[chosen].float(), resolution_m, has_speckle > 0, draws)
        if bare:
            recording.leave_only_speckle(bare)
        if not twins:
            return recording.view(0)
        return Views(
            *map(torch.cat, zip(recording.view(0), recording.view(TWIN_SHIFT), strict=True))
        )


class _Recording:
    """A window of each scene, as pings, and how those are laid on a frame's grid."""

    def __init__(
        self,
        planes: torch.Tensor,
        resolution_m: torch.Tensor,
        has_speckle: torch.Tensor,
        draws: Draws,
    ) -> None:
        self._draws = draws
        # In a waterfall picture, a cell is a sample and nothing is interpolated.
        self._is_waterfall = draws.chance(0.4) | has_speckle
        zoom = torch.where(has_speckle, 1.0, draws.log_uniform(0.8, 1.25))
        self._resolution_m = resolution_m * zoom * draws.log_uniform(0.8, 1.25)
        rows = self._scene_cells(zoom, has_speckle)
        columns = self._scene_cells(zoom * draws.log_uniform(0.8, 1.06), has_speckle)
        columns = torch.where(draws.chance(0.5), columns.flip(2), columns)

        down = Spacing.of(
            torch.where(self._is_waterfall, 1.0, sonars.sample_spacing(draws, _WINDOW))
        )
        is_dense = self._is_waterfall | draws.chance(0.25)
        along = Spacing.of(torch.where(is_dense, 1.0, sonars.ping_spacing(draws, _WINDOW)))
        pulse, beam = self._blurs(down, along, has_speckle)
        power = ((planes[:, 0] - examples.UNIT_LEVEL) / examples.LEVELS_A_NEPER).exp()
        # Real rock may have brighter faces and blacker clefts than the simulator's, or duller.
        power = power ** torch.where(has_speckle, 1.0, draws.log_uniform(0.8, 1.4))
        power = _held(down).weights(rows, pulse) @ power @ _held(along).weights(columns, beam).mT
        amplitude = torch.where(has_speckle, power.sqrt(), sonars.heard(power, draws))
        self._amplitude = sonars.displayed(amplitude, draws)

        cells, shape = draws.steps(_WINDOW), (-1, _WINDOW, _WINDOW)
        on_cells = Spacing.of(torch.ones_like(down.gaps))
        labels = on_cells.weights(rows, 0.3)[:, None] @ planes[:, 1:] / 255
        labels = labels @ on_cells.weights(columns, 0.3).mT[:, None]
        sample = down.index_at(cells)[:, :, None].expand(shape)
        ping = along.index_at(cells)[:, None].expand(shape)
        trend = draws.smooth_noise((6, 3), shape[1:]) * draws.uniform(0, 0.25) + draws.normal(0.2)
        others = torch.stack([sample, ping, trend.exp(), _coverage(draws).float()], 1)
        self._planes = torch.cat([labels, others], 1)
        self._is_unmasked = draws.chance(0.12)
        self._blank = draws.log_uniform(0.03, 0.4)
        self._orient()

    def leave_only_speckle(self, count: int) -> None:
        """Of a fast vehicle, flying high: in the first so many, each sample covers many cells."""
        draws = Draws(count, self._draws.device)
        cells = draws.steps(_WINDOW)
        down = Spacing.of(sonars.sample_spacing(draws, _WINDOW, near_nadir=0.75))
        along = Spacing.of(draws.log_uniform(1.5, 8).expand(-1, 1, _WINDOW))
        hazard, centres, weight, sample, ping, *_ = self._planes[:count].unbind(1)
        hazard.zero_()
        centres.zero_()
        weight.fill_(_SPECKLE_WEIGHT / examples.MAX_WEIGHT)
        sample.copy_(down.index_at(cells)[:, :, None])
        ping.copy_(along.index_at(cells)[:, None])
        one_look = torch.hypot(draws.noise(_WINDOW, _WINDOW), draws.noise(_WINDOW, _WINDOW))
        any_sonar = sonars.heard(torch.ones_like(one_look), draws)
        self._amplitude[:count] = sonars.levelled(
            torch.where(draws.chance(0.65), one_look, any_sonar)
        )

    def _scene_cells(self, zoom: torch.Tensor, is_aligned: torch.Tensor) -> torch.Tensor:
        """(pictures, 1, scene cells): where each lies in the window."""
        zoom = torch.where(is_aligned, 1.0, zoom)
        start = (self._draws.uniform() * (examples.SIDE - zoom * _WINDOW)).floor()
        return (self._draws.steps(examples.SIDE) - start) / zoom

    def _blurs(
        self, down: Spacing, along: Spacing, has_speckle: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Of the pulse and of the beam, in cells. A beam may be wider than its pings are apart."""
        draws = self._draws
        pulse = down.gaps.mT * draws.uniform(0.35, 0.7)
        beam = along.gaps.mT.sqrt() * draws.uniform(0.35, 0.9)
        beam = beam * torch.where(draws.chance(0.15), draws.log_uniform(1, 2.5), 1.0)
        return torch.where(has_speckle, 0.1, pulse), torch.where(has_speckle, 0.1, beam)

    def _orient(self) -> None:
        """A vehicle crabs and turns, which slants a frame. A mosaic is seen from any side."""
        draws = self._draws
        is_look_known = draws.chance(0.6)
        side = draws.sign()
        self._look = side * is_look_known
        angle = draws.uniform(0, math.tau)
        angle = torch.where(
            self._is_waterfall, (angle / (math.pi / 2)).round() * math.pi / 2, angle
        )
        angle = angle * (~is_look_known & draws.chance(0.3))
        is_slanted = ~self._is_waterfall & draws.chance(0.5)
        turn, crab = draws.normal(0.12) * is_slanted, draws.normal(0.2) * is_slanted
        self._to_column = angle.cos(), side * (turn - angle.sin())
        self._to_row = angle.sin() + crab, side * angle.cos()

    def view(self, shift: int) -> Views:
        draws, cells = self._draws, self._draws.steps(SIDE) - SIDE / 2 - TWIN_SHIFT // 2 + shift
        x = cells + draws.uniform(-0.5, 0.5) * ~self._is_waterfall
        y = cells[:, None] + draws.uniform(-0.5, 0.5) * ~self._is_waterfall
        column, row = (a * x + b * y + _WINDOW / 2 for a, b in (self._to_column, self._to_row))
        planes = _looked_up(self._planes, row, column)
        hazard, centres, weight, sample, ping, gain, covered = planes.unbind(1)
        amplitude = _looked_up(self._amplitude[:, None], sample, ping)[:, 0]
        amplitude = amplitude * gain * draws.normal(0.03).exp()

        in_window = (torch.minimum(row, column) >= 0) & (torch.maximum(row, column) < _WINDOW)
        is_covered = covered > 0.5
        # Water columns and the blanks of a mosaic are not always known for what they are.
        amplitude = torch.where(is_covered, amplitude, self._blank * amplitude.pow(0.2))
        valid = in_window & (is_covered | self._is_unmasked)
        weight = examples.MAX_WEIGHT * weight * valid
        labels = hazard * is_covered, centres * is_covered, weight
        return Views(amplitude, valid, *labels, self._look, self._resolution_m)


def _held(spacing: Spacing) -> Spacing:
    """Samples that would fall beyond the window see it again, so that its statistics hold."""
    return spacing._replace(places=_WINDOW - (spacing.places % (2 * _WINDOW) - _WINDOW).abs())


def _looked_up(planes: torch.Tensor, row: torch.Tensor, column: torch.Tensor) -> torch.Tensor:
    places = torch.stack([column, row], -1) * (2 / (_WINDOW - 1)) - 1
    return functional.grid_sample(planes, places, padding_mode="border", align_corners=True)


def _coverage(draws: Draws) -> torch.Tensor:
    """(pictures, rows, columns) bool. Swaths have gaps and ends, and mosaics have ragged edges."""
    column, shape = draws.steps(_WINDOW), (_WINDOW, _WINDOW)
    row = column[:, None]
    wander = draws.smooth_noise((1, 5), (1, _WINDOW)) * draws.uniform(0, 6)
    teeth = draws.noise(1, _WINDOW // 4).repeat_interleave(4, 2) * draws.uniform(-6, 4).clamp_min(0)
    across = row + wander + teeth
    gap = (across - draws.uniform(-20, _WINDOW)).abs() < draws.log_uniform(2, 35)
    beyond_swath = (across - draws.uniform(50, 140)).abs() > draws.uniform(30, 70)
    along = column + draws.normal(0.15) * (row - _WINDOW / 2)
    beyond_frame = (along - draws.uniform(50, 140)).abs() > draws.uniform(40, 90)
    holes = draws.smooth_noise((5, 5), shape) + 0.2 * draws.smooth_noise((40, 40), shape) > 0.7
    missing = gap & draws.chance(0.2)
    missing = missing | (beyond_swath & draws.chance(0.25))
    missing = missing | (beyond_frame & draws.chance(0.2))
    return ~(missing | (holes & draws.chance(0.06)))
