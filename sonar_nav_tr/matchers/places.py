"""The paper's matcher: a network that names the place on one route that a view shows."""

import zlib
from pathlib import Path

import cv2
import numpy as np

from sonar_core.errors import InputError
from sonar_core.filters import resize
from sonar_core.inference import Model
from sonar_nav_tr.route import Route
from sonar_nav_tr.view import GREY_A_NEPER, TYPICAL_GREY, View

SIDE = 224
_REGIONS, _MIN_SIDE, _SHORTLIST = 12, 24, 5
_SEGMENT_SCALE = 100
_LEAST_SEEN, _MOST_OVERLAP = 0.7, 0.6


def select_regions(view: View) -> list[np.ndarray]:
    """Selective search's proposals that are large, mostly seen and distinct, as grey crops."""
    grey = np.where(view.grey > 0, view.grey, np.uint8(TYPICAL_GREY))
    search = cv2.ximgproc.segmentation.createSelectiveSearchSegmentation()
    levelled = cv2.equalizeHist(cv2.GaussianBlur(grey, (0, 0), 1))
    search.setBaseImage(cv2.cvtColor(levelled, cv2.COLOR_GRAY2BGR))
    search.switchToSingleStrategy(_SEGMENT_SCALE)
    # OpenCV's own order is random, so the squarest of the large ones are taken first.
    boxes = sorted(
        {tuple(box) for box in search.process().tolist()},
        key=lambda b: (-min(b[2:]), max(b[2:]), b),
    )
    boxes = [
        (x, y, w, h)
        for x, y, w, h in boxes
        if min(w, h) >= _MIN_SIDE and (view.grey[y : y + h, x : x + w] > 0).mean() > _LEAST_SEEN
    ]
    if not boxes:
        return []
    ranks = np.linspace(1, 0.1, len(boxes)).tolist()
    kept = cv2.dnn.NMSBoxes(boxes, ranks, 0, _MOST_OVERLAP)[:_REGIONS]
    return [grey[y : y + h, x : x + w] for x, y, w, h in (boxes[index] for index in kept)]


def resized(region: np.ndarray) -> np.ndarray:
    return resize((region.astype(np.float32) - TYPICAL_GREY) * (2 / GREY_A_NEPER), (SIDE, SIDE))


def fingerprint(route: Route) -> str:
    return f"{zlib.crc32(route.poses.tobytes() + route.view(len(route) // 2).grey.tobytes()):08x}"


class PlaceMatcher:
    def __init__(self, path: Path, route: Route) -> None:
        self._model, self._places = Model(path, "matcher"), len(route)
        if self._model.card.recipe.get("route") != fingerprint(route):
            raise InputError(f"{path}: was trained on another route than {route.path}")

    def index_vector(self, view: View) -> np.ndarray:
        """(nodes,): the mean probability of each place over the view's regions."""
        regions = [resized(each) for each in select_regions(view)]
        if not regions:
            return np.zeros(self._places)
        return self._model.run(np.array(regions)[:, None]).mean(axis=0)

    def shortlist(self, view: View) -> list[int]:
        """It gives no metric position, so correlation then looks for one round these nodes."""
        return np.argsort(-self.index_vector(view))[:_SHORTLIST].tolist()
