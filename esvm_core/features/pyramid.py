"""HOG at a ladder of scales, so that a template of one size can meet objects of any size."""

from itertools import count
from typing import NamedTuple

import numpy as np

from esvm_core.data.images import as_pixels
from esvm_core.features.hog import CELL, CHANNELS, check_scale, round_half_up
from esvm_core.kernels.hog import hog_cells
from esvm_core.kernels.resize import by_columns, resize_planes

LEVELS_PER_OCTAVE = 10


class Level(NamedTuple):
    """The features of an image resized by ``scale``, with their outer ring restored as zeros."""

    scale: float
    cells: np.ndarray


def plan_levels(height: int, width: int, first_scale: float) -> list[tuple[float, int, int]]:
    """Scale, height and width of each level, down to a few cells."""
    check_scale(first_scale, height, width)
    levels = []
    for step in count():
        scale = first_scale * 2 ** (-step / LEVELS_PER_OCTAVE)
        size = round_half_up(scale * height), round_half_up(scale * width)
        grid = [round_half_up(side / CELL) for side in size]
        if min(grid) < 3:
            break
        levels.append((scale, *size))
        if max(grid) <= 5:
            break
    return levels


def pyramid(image: np.ndarray, first_scale: float = 1.0) -> list[Level]:
    """The float32 HOG pyramid, finest level first. Searches use its compact twin, ``Canvas``."""
    pixels = as_pixels(image)
    columns = by_columns(pixels)
    levels = []
    for scale, height, width in plan_levels(len(pixels), pixels.shape[1], first_scale):
        inner = hog_cells(resize_planes(columns, len(pixels), height, width), width, CELL)
        cells = np.zeros((inner.shape[0] + 2, inner.shape[1] + 2, CHANNELS), np.float32)
        cells[1:-1, 1:-1] = inner[:, :, :CHANNELS]
        levels.append(Level(scale, cells))
    return levels
