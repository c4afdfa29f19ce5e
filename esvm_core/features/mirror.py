"""Mirroring HOG cells or weights without going back to the pixels."""

import numpy as np

from esvm_core.kernels.windows import MIRRORED_CHANNELS


def mirror(cells: np.ndarray) -> np.ndarray:
    """The left-right mirror image of (..., rows, columns, 31) features or weights."""
    return np.take(cells[..., ::-1, :], MIRRORED_CHANNELS, axis=-1)
