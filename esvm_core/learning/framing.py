"""Choosing the cells that will stand for an object: its level, its shape and its place."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from esvm_core.boxes import iou
from esvm_core.features import FRAME, Canvas
from esvm_core.features.canvas import BORDER
from esvm_core.features.hog import CELL, CHANNELS, round_half_up
from esvm_core.templates import centred_extent

SHORTEST_SIDE = 50  # pixels; smaller objects are framed with some of their surroundings
LONGEST_ASPECT = 4


class Framed(NamedTuple):
    """An object as a window of a canvas."""

    cells: np.ndarray  # (12, 12, 31) uint8 in units of STEP, with the context around the extent
    extent: np.ndarray  # the cells that the template will use
    box: np.ndarray  # the object's box, in cells of the frame


def _grown(box: np.ndarray, scale: float, height: int, width: int) -> np.ndarray:
    """The box widened, within the image, until it is neither tiny nor a sliver."""
    limits, size = np.array([width, height]), box[2:] - box[:2]
    wanted = np.maximum(size, max(SHORTEST_SIDE / scale, size.max() / LONGEST_ASPECT))
    wanted = np.minimum(wanted, limits)
    corner = np.clip(box[:2] - (wanted - size) / 2, 0, limits - wanted)
    return np.concatenate([corner, corner + wanted])


def _covered(start: float, stop: float, pixels: int, cells: int) -> slice:
    """The inner cells, along one axis, of which the interval covers more than about a tenth."""
    inside = np.zeros((1, pixels), np.float32)
    inside[0, int(start) : int(np.ceil(stop))] = 1
    share = np.asarray(Image.fromarray(inside).resize((cells, 1), Image.Resampling.BICUBIC))[
        0, 1:-1
    ]
    chosen = np.flatnonzero(share > 0.1) if share.max() > 0.1 else [share.argmax()]
    return slice(chosen[0], chosen[-1] + 1)


def _finest_fit(canvas: Canvas, box: np.ndarray) -> tuple[int, np.ndarray]:
    """The window and extent at the finest level where the object takes at most 12 × 12 cells."""
    layout, (height, width) = canvas.layout, canvas.pixels.shape[:2]
    box = _grown(box, canvas.first_scale, height, width)
    too_fine = int(((box[2:] - box[:2]).max() * layout.scales > (FRAME + 3) * CELL).sum())
    for level in range(min(too_fine, len(layout.scales) - 1), len(layout.scales)):
        grid = [round_half_up(side / CELL) for side in layout.sizes[level]]
        down = _covered(box[1], box[3], height, grid[0])
        across = _covered(box[0], box[2], width, grid[1])
        rows, columns = down.stop - down.start, across.stop - across.start
        if max(rows, columns) <= FRAME:
            break
    # Centre the frame on those cells. In a sliver of an image none may fit: the middle will do.
    top, left = layout.corners[level] + BORDER
    top, left = top + down.start - (FRAME - rows) // 2, left + across.start - (FRAME - columns) // 2
    window = top * canvas.cells.shape[1] + left
    return window, centred_extent(min(rows, FRAME), min(columns, FRAME))


def frame(canvas: Canvas, box: np.ndarray) -> Framed | None:
    """Frame one object, or return None if its image is too small or too blank to describe it.

    As in the original, the positive is the window that the first guess itself likes best, so that
    an exemplar is something the detector can really find. We look only near the object.
    """
    if len(canvas.windows) == 0:
        return None
    box = np.asarray(box, float)
    guess, extent = _finest_fit(canvas, box)
    cells = canvas.cut(np.array([guess]), extent)[0, ..., :CHANNELS]
    if not cells.any():
        return None
    level = canvas.layout.level_at.flat[guess]
    similar = canvas.windows[abs(canvas.layout.level_at.flat[canvas.windows] - level) <= 2]
    near = similar[iou(canvas.frames(np.array([guess])), canvas.frames(similar))[0] > 0.7]
    agreement = (canvas.cut(near, extent)[..., :CHANNELS] * (cells - cells.mean())).sum(
        axis=(1, 2, 3)
    )
    window = near[[agreement.argmax()]]
    left, top, right, _ = canvas.frames(window)[0]
    box_in_cells = (box - [left, top, left, top]) * FRAME / (right - left)
    return Framed(canvas.cut(window)[0, ..., :CHANNELS], extent, box_in_cells)
