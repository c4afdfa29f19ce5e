"""Mirroring HOG cells or weights without going back to the pixels."""

import numpy as np

from esvm_core.errors import InputError
from esvm_core.kernels.windows import MIRRORED_CHANNELS


def mirror(cells: np.ndarray) -> np.ndarray:
    """The left-right mirror image of (..., rows, columns, 31) features or weights."""
    if cells.ndim < 2 or cells.shape[-1] != len(MIRRORED_CHANNELS):
        raise InputError(f"cells have 31 channels in their last axis, not the shape {cells.shape}")
    return np.take(cells[..., ::-1, :], MIRRORED_CHANNELS, axis=-1)
