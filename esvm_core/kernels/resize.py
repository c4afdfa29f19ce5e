"""Resizing by area averaging, one axis after the other.

Averaging whole lines is easy to vectorise; averaging neighbours within a line is not. So the image
is stored column by column, narrowed by averaging columns, transposed, and shortened by averaging
rows.
"""

import numpy as np

from esvm_core.kernels.runtime import aligned, inline, kernel, scratch
from esvm_core.kernels.vector import Lanes, convert, load, prefetch, store, transpose16, zeros

STRIP = 64  # pixels averaged at once


@kernel
def by_columns(image: np.ndarray) -> np.ndarray:
    """A (height, width, 3) image as (width, 3, height), the height padded to whole strips."""
    height, width, _ = image.shape
    columns = np.zeros((width, 3, -(-height // STRIP) * STRIP), image.dtype)
    for top in range(0, height, STRIP):
        for x in range(width):
            for y in range(np.uint64(top), np.uint64(min(top + STRIP, height))):
                for colour in range(3):
                    columns[x, colour, y] = image[y, x, colour]
    return columns


@kernel
def _taps(old: int, new: int) -> tuple[np.ndarray, np.ndarray]:
    """For each new pixel, the first old pixel that it covers and the shares of those from there."""
    ratio = old / new
    span = max(ratio, 1.0)  # when enlarging, a footprint of one old pixel interpolates linearly
    count = 1 if old == new else min(int(np.ceil(span)) + 1, old)
    first, shares = np.empty(new, np.int64), np.empty((new, count), np.float32)
    for i in range(new):
        start = min(max((i + 0.5) * ratio - span / 2, 0.0), old - span)
        first[i] = min(int(start), old - count)
        for tap in range(count):
            overlap = min(start + span, first[i] + tap + 1) - max(start, first[i] + tap)
            shares[i, tap] = overlap / span if overlap > 1e-3 else 0.0
    return first, shares


@inline
def _blend(lines: np.ndarray, offset: int, stride: int, shares: np.ndarray, i: int) -> Lanes:
    mixed = zeros(STRIP, np.float32)
    for tap in range(shares.shape[1]):
        mixed += convert(load(lines, offset + tap * stride, STRIP), np.float32) * shares[i, tap]
        prefetch(lines, offset + tap * stride + 2 * STRIP)  # too many lines for the CPU to foresee
    return mixed


def room_for(height: int, width: int) -> np.ndarray:
    """Memory for the planes of an image of this size, or of any smaller one."""
    return aligned((height * 3 * (width + STRIP + 16),), np.float32, np.empty)


def resize_planes(columns: np.ndarray, old_height: int, height: int, width: int) -> np.ndarray:
    """Resize the result of ``by_columns`` to float32 planes (height, 3, at least width + 16)."""
    return resize_into(room_for(height, width), columns, old_height, height, width)


@kernel
def resize_into(
    room: np.ndarray, columns: np.ndarray, old_height: int, height: int, width: int
) -> np.ndarray:
    """``resize_planes`` in given memory: touching fresh memory costs more than the resizing."""
    old_width, _, padded_height = columns.shape
    line = 3 * padded_height
    first_x, shares_x = _taps(old_width, width)
    first_y, shares_y = _taps(old_height, height)
    stride = -(-width // STRIP) * STRIP + 16
    planes = room[: height * 3 * stride].reshape(height, 3, stride)
    planes[:, :, stride - 16 :] = 0
    block, narrow = scratch(16 * STRIP), scratch(line * STRIP)
    narrow[:] = 0
    for left in range(0, width, STRIP):  # a strip at a time, so that `narrow` stays in the cache
        for x0 in range(left, min(left + STRIP, width), 16):
            for y0 in range(0, line, STRIP):
                for i in range(16):
                    x = min(x0 + i, width - 1)
                    store(
                        block, i * STRIP, _blend(columns, first_x[x] * line + y0, line, shares_x, x)
                    )
                for y in range(0, STRIP, 16):
                    transpose16(block, y, narrow, (y0 + y) * STRIP + x0 - left, STRIP)
        for y in range(height):
            for colour in range(3):
                offset = (colour * padded_height + first_y[y]) * STRIP
                mixed = _blend(narrow, offset, STRIP, shares_y, y)
                store(planes, (y * 3 + colour) * stride + left, mixed)
    return planes
