"""Resizing by area averaging, one axis after the other.

Averaging whole lines is easy to vectorise; averaging neighbours within a line is not. So the image
is stored column by column, narrowed by averaging columns, transposed, and shortened by averaging
rows.
"""

import numpy as np

from esvm_core.kernels.runtime import aligned, inline, kernel, scratch
from esvm_core.kernels.vector import Lanes, convert, load, prefetch, store, transpose16, zeros

STRIP = 64  # pixels averaged at once
_PIXELS_AT_ONCE = 400_000  # in a band, so that it stays in the cache
_FEWEST_ROWS = 320  # in a band; each repeats 32 rows of the one before


def by_columns(image: np.ndarray) -> np.ndarray:
    """A (height, width, 3) image as (width, 3, height), the height padded to whole strips."""
    # Allocated here because NumPy, unlike Numba, asks for large pages of memory.
    shape = (image.shape[1], 3, -(-len(image) // STRIP) * STRIP)
    columns = aligned(shape, image.dtype.type, np.empty)
    columns[:, :, len(image) :] = 0
    _transpose(image, columns)
    return columns


@kernel
def _transpose(image: np.ndarray, columns: np.ndarray) -> None:
    height, width, _ = image.shape
    for top in range(0, height, STRIP):
        for x in range(width):
            for y in range(np.uint64(top), np.uint64(min(top + STRIP, height))):
                for colour in range(3):
                    columns[x, colour, y] = image[y, x, colour]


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


@kernel
def row_length(width: int) -> int:
    """The floats in one row of three planes: whole strips, and 16 zeros that a vector may read."""
    return 3 * (-(-width // STRIP) * STRIP + 16)


def room_for(height: int, width: int) -> np.ndarray:
    """Memory for the planes of an image of this size, or of any smaller one."""
    return aligned((height * row_length(width),), np.float32, np.empty)


def room_for_bands(height: int, width: int) -> np.ndarray:
    """Memory for a small image in one piece, or for a band of a large one, in whole cells."""
    return room_for(min(max(_PIXELS_AT_ONCE // width, _FEWEST_ROWS), height + 7), width)


def resize_planes(columns: np.ndarray, old_height: int, height: int, width: int) -> np.ndarray:
    """Resize the result of ``by_columns`` to float32 planes (height, 3, at least width + 16)."""
    return resize_into(room_for(height, width), columns, old_height, (height, width), 0, height)


@kernel
def resize_into(
    room: np.ndarray,
    columns: np.ndarray,
    old_height: int,
    size: tuple[int, int],
    top: int,
    bottom: int,
) -> np.ndarray:
    """Some rows of ``resize_planes``, in given memory: fresh memory costs more than resizing."""
    (old_width, _, padded_height), (height, width) = columns.shape, size
    first_x, shares_x = _taps(old_width, width)
    first_y, shares_y = _taps(old_height, height)
    stride = row_length(width) // 3
    planes = room[: (bottom - top) * 3 * stride].reshape(bottom - top, 3, stride)
    planes[:, :, stride - 16 :] = 0
    start = first_y[top] // STRIP * STRIP  # the old rows that these rows cover, in whole strips
    rows = -(-(first_y[bottom - 1] + shares_y.shape[1]) // STRIP) * STRIP - start
    block, narrow, line = scratch(16 * STRIP), scratch(3 * rows * STRIP), 3 * padded_height
    narrow[:] = 0
    for left in range(0, width, STRIP):  # a strip at a time, so that `narrow` stays in the cache
        for x0 in range(left, min(left + STRIP, width), 16):
            for y0 in range(0, 3 * rows, STRIP):
                old_y = y0 // rows * padded_height + start + y0 % rows
                for i in range(16):
                    x = min(x0 + i, width - 1)
                    mixed = _blend(columns, first_x[x] * line + old_y, line, shares_x, x)
                    store(block, i * STRIP, mixed)
                for y in range(0, STRIP, 16):
                    transpose16(block, y, narrow, (y0 + y) * STRIP + x0 - left, STRIP)
        for y in range(top, bottom):
            for colour in range(3):
                offset = (colour * rows + first_y[y] - start) * STRIP
                mixed = _blend(narrow, offset, STRIP, shares_y, y)
                store(planes, ((y - top) * 3 + colour) * stride + left, mixed)
    return planes
