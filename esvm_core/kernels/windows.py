"""Copying windows out of a canvas, mirrored or not."""

import numpy as np

from esvm_core.kernels.hog import DEPTH
from esvm_core.kernels.runtime import FRAME, kernel
from esvm_core.kernels.vector import load, picker, store

# A mirror sends the direction θ to 180° − θ, and swaps the left blocks with the right ones.
MIRRORED_CHANNELS = np.concatenate(
    [(9 - np.arange(18)) % 18, 18 + -np.arange(9) % 9, [29, 30, 27, 28]]
)

_mirror_cell = picker(lambda lanes: [[*MIRRORED_CHANNELS.tolist(), lanes[-1]]])


@kernel
def cut_windows(
    canvas: np.ndarray, windows: np.ndarray, mirrored: np.ndarray, extent: np.ndarray
) -> np.ndarray:
    """The cells ``extent`` of each window, after turning the ``mirrored`` ones left to right."""
    left, top, right, bottom = extent
    pieces = np.empty((len(windows), bottom - top, right - left, DEPTH), np.uint8)
    at = 0
    for i in range(len(windows)):
        for y in range(top, bottom):
            row = windows[i] + y * canvas.shape[1]
            for x in range(left, right):
                if mirrored[i]:
                    (cell,) = _mirror_cell(load(canvas, (row + FRAME - 1 - x) * DEPTH, DEPTH))
                else:
                    cell = load(canvas, (row + x) * DEPTH, DEPTH)
                store(pieces, at, cell)
                at += DEPTH
    return pieces
