"""Histograms of oriented gradients, in the 31-channel form of Felzenszwalb et al. (2010)."""

import numpy as np

from esvm_core.data.images import MAX_PIXELS, as_pixels
from esvm_core.errors import InputError
from esvm_core.kernels.hog import hog_cells
from esvm_core.kernels.resize import by_columns, resize_planes

CELL = 8  # pixels on the side of a cell
CHANNELS = 31


def round_half_up(value: float) -> int:
    """Round as the original does; NumPy would send 2.5 to 2."""
    return int(value + 0.5)


def check_scale(scale: float, height: int, width: int) -> None:
    """Refuse to enlarge an image beyond the limits."""
    if not 0 < scale <= 8 or height * width * scale**2 > MAX_PIXELS:
        raise InputError(
            f"cannot scale {width} × {height} pixels by {scale:g}: the factor must be above 0 and "
            f"at most 8, and the result at most {MAX_PIXELS:,} pixels"
        )


def resize(image: np.ndarray, scale: float) -> np.ndarray:
    """Shrink an image by area averaging, or enlarge it by linear interpolation.

    Returns
    -------
    (round(scale × height), round(scale × width), 3) float32 in [0, 1]
    """
    pixels = as_pixels(image)
    check_scale(scale, *pixels.shape[:2])
    height, width = (max(round_half_up(scale * side), 1) for side in pixels.shape[:2])
    planes = resize_planes(by_columns(pixels), len(pixels), height, width)
    return np.clip(planes[:, :, :width].transpose(0, 2, 1) / 255, 0, 1, order="C")


def hog(image: np.ndarray, cell_size: int = CELL) -> np.ndarray:
    """Describe an image by the directions of its edges, cell by cell.

    Parameters
    ----------
    image
        Grey or colour; uint8, uint16, or float in [0, 1].
    cell_size
        Pixels on the side of a cell.

    Returns
    -------
    (rows, columns, 31) float32
        Channels 0–17 are signed directions, 18–26 unsigned ones and 27–30 texture. The outer ring
        of cells has no neighbours to be normalised by and is left out.
    """
    pixels = as_pixels(image)
    if cell_size not in range(2, 257):
        raise InputError(f"cell_size must be a whole number from 2 to 256, not {cell_size}")
    height, width = pixels.shape[:2]
    rows, columns = (max(round_half_up(side / cell_size) - 2, 0) for side in (height, width))
    if rows == 0 or columns == 0:
        return np.zeros((rows, columns, CHANNELS), np.float32)
    planes = resize_planes(by_columns(pixels), height, height, width)
    return hog_cells(planes, width, int(cell_size))[:, :, :CHANNELS].copy()
