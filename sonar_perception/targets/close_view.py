"""A view of one small object, large enough for the target network to tell what it is."""

from sonar_core.detection import Detection
from sonar_core.filters import masked_resize
from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_perception.targets.finder import View
from sonar_perception.targets.view import SMALLEST_CELLS

SIDE_CELLS = 96
_OBJECT_CELLS, _CORE_CELLS = 40, 24
_MAX_ENLARGEMENT = 1.25


def close_view(frame: Frame, hazard: Detection) -> View | None:
    """None if the frame's cells are too coarse to show the object's shape."""
    cell_m = max(hazard.length_m / _OBJECT_CELLS, frame.grid.resolution_m / _MAX_ENLARGEMENT)
    if hazard.length_m < SMALLEST_CELLS * cell_m:
        return None
    centre = Pose(hazard.pose.x, hazard.pose.y, frame.grid.origin.yaw)
    grid = Grid.centred(centre, cell_m, (SIDE_CELLS, SIDE_CELLS))
    side = round(SIDE_CELLS * cell_m / frame.grid.resolution_m)
    native = Grid.centred(centre, SIDE_CELLS * cell_m / side, (side, side))
    amplitude = native.sample(frame.amplitude, frame.grid, nearest=True)
    valid = native.sample(frame.valid.astype("u1"), frame.grid, nearest=True) > 0
    amplitude, valid = masked_resize(amplitude, valid, grid.shape)
    core = Grid.centred(centre, cell_m, (_CORE_CELLS, _CORE_CELLS))
    return View(Frame(grid, amplitude, valid, valid), core)
