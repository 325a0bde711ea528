"""The report that lies beside a trained model."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np

from sonar_core.config import FrameConfig
from sonar_core.filters import smooth_series
from sonar_core.mosaic import Mosaic
from sonar_core.readers import open_source
from sonar_core.report import figures
from sonar_core.report.page import Section, write_report
from sonar_train.evaluation import Confusion, Segment, compare
from sonar_train.folder import Item
from sonar_train.run import Run
from sonar_train.samples import with_seabed

_EXAMPLES, _SMOOTHING_SHARE = 8, 0.01
_YELLOW, _GREEN = (255, 210, 77), (46, 230, 166)
_PREVIEW_CELLS = 8000
_STRETCH_HEIGHTS, _LEAST_STRETCH_CELLS = 8, 600


def report_path(model: Path) -> Path:
    return model.with_name(f"{model.stem}_report.html")


def write(model: Path, run: Run, sections: Sequence[Section]) -> None:
    lines = [
        figures.Line(name, _smoothed(curve), colour)
        for (name, curve), colour in zip(run.losses.items(), cycle(figures.COLOURS), strict=False)
        if len(curve) > 1 and not name.startswith("fold")
    ]
    losses = Section("Training", figures=[figures.chart("Loss against step", lines)])
    write_report(report_path(model), model.name, [*sections, losses])


def _smoothed(curve: list[tuple[int, float]]) -> np.ndarray:
    steps, losses = np.transpose(curve)
    return np.c_[steps, smooth_series(losses, 1 + _SMOOTHING_SHARE * len(curve))]


def write_segmentation(
    model: Path,
    segment: Segment,
    items: list[Item],
    config: FrameConfig,
    run: Run,
    folds: dict[str, Confusion],
) -> dict[str, object]:
    parts, pictures = [], list[figures.Figure]()
    for item, found, truth in compare(segment, items, config):
        parts.append(Confusion.of(found, truth))
        if truth.any() and len(pictures) < _EXAMPLES:
            pictures.append(_example(item, config, found, truth))
    fit = Confusion.pooled(parts)
    facts: dict[str, object] = {
        "Labelled files": len(parts),
        "Unlabelled files": len(items) - len(parts),
        "Mean IoU on the training masks": f"{fit.mean_iou:.3f}",
    }
    text = "Its own training masks flatter a model. --folds measures it on unseen lines."
    sections = [Section("Fit", text, facts, pictures)]
    if folds:
        facts["Mean IoU on held-out lines"] = f"{Confusion.pooled(folds.values()).mean_iou:.3f}"
        rows = [(lines, *each.figures().values()) for lines, each in folds.items()]
        sections.append(
            Section("Cross-validation", columns=("Held out", "Mean IoU", "Class IoU"), rows=rows)
        )
    write(model, run, sections)
    return facts


def _example(
    item: Item, config: FrameConfig, found: np.ndarray, truth: np.ndarray
) -> figures.Figure:
    source, mosaic = open_source(item.path, config), Mosaic()
    for frame in with_seabed(lambda each: each.frames(), source):
        mosaic.add(frame)
    grey, grid = mosaic.preview(_PREVIEW_CELLS)
    mosaic.close()
    picture = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    assert source.pixels
    warp = np.linalg.solve(source.pixels.matrix, grid.matrix())[:2]
    for mask, colour in ((found, _YELLOW), (truth, _GREEN)):
        drawn = cv2.warpAffine(
            mask.astype(np.uint8), warp, grid.shape[::-1], flags=cv2.WARP_INVERSE_MAP
        )
        outlines, _ = cv2.findContours(drawn, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(picture, outlines, -1, colour)
    # Of a long line, the stretch with most marked in it.
    width = min(grid.shape[1], max(_STRETCH_HEIGHTS * grid.shape[0], _LEAST_STRETCH_CELLS))
    left = int(np.convolve(drawn.sum(axis=0), np.ones(width), "valid").argmax())
    caption = f"{item.path.name}: the mask in green, the model in yellow"
    return figures.picture(caption, picture[:, left : left + width], wide=width > 2 * grid.shape[0])
