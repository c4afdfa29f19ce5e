"""The three stages of HOG: gradients, votes into cells, and contrast normalisation."""

import numpy as np

from esvm_core.kernels.resize import resize_into, row_length
from esvm_core.kernels.runtime import inline, kernel, scratch
from esvm_core.kernels.vector import (
    Lanes,
    absolute,
    convert,
    deal_four,
    load,
    sqrt,
    store,
    total,
    where,
    zeros,
)

BINS = 18  # directions, 20 degrees apart
HALF_BINS = 9  # the same without their sign
CORNER_BINS = 72  # every bin for each of the four cells around a pixel
DEPTH = 32  # the 31 channels and a zero, which makes a cell a whole number of vectors
#: Cells are stored as multiples of this. 0.4, where most channels are clipped, is exactly 71 steps,
#: and the largest possible value, 0.707, stays below 127.
STEP = 0.4 / 71

# A gradient leaves bin k for k + 1 where |gy| > SLOPES[k] |gx|. The original's rounding is kept.
_COS, _SIN = (np.round(f(np.radians(20 * np.arange(5))), 4) for f in (np.cos, np.sin))
SLOPES = tuple((-np.diff(_COS) / np.diff(_SIN)).astype(np.float32))


@inline
def _gradient(planes: np.ndarray, offset: int) -> tuple[Lanes, Lanes, Lanes]:
    row = 3 * planes.shape[2]
    gx = load(planes, offset + 1, 16) - load(planes, offset - 1, 16)
    gy = load(planes, offset + row, 16) - load(planes, offset - row, 16)
    return gx, gy, gx * gx + gy * gy


@inline
def _strongest_gradient(planes: np.ndarray, y: int, x: int) -> tuple[Lanes, Lanes]:
    """Magnitude and direction bin of 16 pixels, each in the colour that changes most."""
    stride = planes.shape[2]
    gx, gy, energy = _gradient(planes, 3 * y * stride + x)
    for colour in range(1, 3):
        other_x, other_y, other = _gradient(planes, (3 * y + colour) * stride + x)
        wins = other > energy
        gx, gy, energy = (
            where(wins, other_x, gx),
            where(wins, other_y, gy),
            where(wins, other, energy),
        )
    zero = zeros(16, np.int32)
    direction = zero
    for slope in SLOPES:  # find the bin within one quadrant, then reflect it into the right one
        direction = where(absolute(gy) > absolute(gx) * slope, direction + 1, direction)
    upper = where(gx < 0, zero + HALF_BINS - direction, direction)
    lower = where(gx > 0, zero + BINS - direction, direction + HALF_BINS)
    direction = where(gy < 0, lower, upper)
    return sqrt(energy), where(direction < BINS, direction, zero)


@kernel
def _histograms(planes: np.ndarray, width: int, size: int) -> np.ndarray:
    """Gradient magnitudes by cell and direction, with one spare ring of cells all round."""
    height = planes.shape[0]
    rows, columns = int(height / size + 0.5), int(width / size + 0.5)
    cells = np.zeros((rows + 2, columns + 2, BINS), np.float32)

    # The pixels between four cell centres form a patch. All of them vote for those four cells, so
    # a vote is one 4-lane addition, and its shares depend only on the pixel's place in the patch.
    shift = (size + 1) // 2
    shares = np.empty((size, size, 4), np.float32)
    for i in range(size):
        for j in range(size):
            down, right = (i - shift + 0.5) / size + 0.5, (j - shift + 0.5) / size + 0.5
            shares[i, j, 0], shares[i, j, 1] = (1 - down) * (1 - right), (1 - down) * right
            shares[i, j, 2], shares[i, j, 3] = down * (1 - right), down * right
    votes = scratch((columns + 1) * CORNER_BINS)
    magnitude = np.zeros((columns + 2) * size + 16, np.float32)
    slot = np.zeros(len(magnitude), np.int32)

    for row in range(rows + 1):
        votes[:] = 0
        for y in range(max(row * size - shift, 1), min((row + 1) * size - shift, rows * size - 1)):
            for x in range(1, width - 1, 16):
                strength, direction = _strongest_gradient(planes, min(y, height - 2), x)
                store(magnitude, x + shift, strength)
                store(slot, x + shift, direction * 4)
            for x in range(width - 1 + shift, columns * size - 1 + shift):  # grid wider than image
                magnitude[x], slot[x] = magnitude[x - 1], slot[x - 1]
            magnitude[columns * size - 1 + shift : (columns + 1) * size] = 0
            for j in range(size):  # successive votes go to different patches and need not wait
                share = load(shares, (((y + shift) % size) * size + j) * 4, 4)
                for patch in range(columns + 1):
                    pixel = np.uint64(patch * size + j)
                    at = patch * CORNER_BINS + slot[pixel]
                    store(votes, at, load(votes, at, 4) + share * magnitude[pixel])
        for side in range(2):
            for patch in range(columns + 1):
                corners = deal_four(load(votes, patch * CORNER_BINS, CORNER_BINS))
                above = (row * (columns + 2) + patch + side) * BINS
                below = above + (columns + 2) * BINS
                store(cells, above, load(cells, above, BINS) + (corners[1] if side else corners[0]))
                store(cells, below, load(cells, below, BINS) + (corners[3] if side else corners[2]))
    return cells


@inline
def _unsigned(cells: np.ndarray, offset: int) -> Lanes:
    return load(cells, offset, HALF_BINS) + load(cells, offset + HALF_BINS, HALF_BINS)


@inline
def _clipped(values: Lanes) -> Lanes:
    return where(values > 0.2, 0.2, values)


@kernel
def hog_cells(planes: np.ndarray, width: int, size: int) -> np.ndarray:
    """The (rows - 2, columns - 2, 32) features of an image of at least 3 × 3 cells, in 0..255."""
    cells = _histograms(planes, width, size)
    rows, columns = cells.shape[0] - 2, cells.shape[1] - 2
    energy = np.empty((rows, columns), np.float32)
    for i in range(rows):
        for j in range(columns):
            unsigned = _unsigned(cells, ((i + 1) * (columns + 2) + j + 1) * BINS)
            energy[i, j] = total(unsigned * unsigned)
    norms = np.empty((rows - 1, columns - 1), np.float32)
    for i in range(rows - 1):
        for j in range(columns - 1):
            block = energy[i, j] + energy[i, j + 1] + energy[i + 1, j] + energy[i + 1, j + 1]
            norms[i, j] = np.float32(1) / np.sqrt(block + np.float32(1e-4 * 255**2))

    features = np.empty((rows - 2, columns - 2, DEPTH), np.float32)
    for i in range(rows - 2):
        for j in range(columns - 2):
            offset = ((i + 2) * (columns + 2) + j + 2) * BINS
            signed, unsigned = load(cells, offset, BINS), _unsigned(cells, offset)
            signed_sum, unsigned_sum = zeros(BINS, np.float32), zeros(HALF_BINS, np.float32)
            for q in range(4):  # the blocks down-right, up-right, down-left and up-left
                norm = norms[i + 1 - q % 2, j + 1 - q // 2]
                normalised = _clipped(signed * norm)
                signed_sum += normalised
                unsigned_sum += _clipped(unsigned * norm)
                features[i, j, 27 + q] = total(normalised) * np.float32(0.2357)
            offset = (i * (columns - 2) + j) * DEPTH
            store(features, offset, signed_sum * 0.5)
            store(features, offset + BINS, unsigned_sum * 0.5)
            features[i, j, 31] = 0
    return features


@kernel
def paint_levels(
    room: np.ndarray,
    columns: np.ndarray,
    height: int,
    sizes: np.ndarray,
    corners: np.ndarray,
    canvas: np.ndarray,
) -> None:
    """For each (height, width) in ``sizes``, write that level's cells as bytes at its corner.

    A level that does not fit in ``room`` is made in bands. A band's first and last cells lack their
    neighbours, so bands overlap, and the result is the same.
    """
    for level in range(len(sizes)):
        size, top, last = (sizes[level, 0], sizes[level, 1]), np.int64(0), False
        band = len(room) // row_length(size[1]) // 8
        while not last:
            last = size[0] <= 8 * (top + band)
            bottom = size[0] if last else 8 * (top + band)
            planes = resize_into(room, columns, height, size, 8 * top, bottom)
            features = hog_cells(planes, size[1], np.int64(8))
            for i in range(1 if top else 0, features.shape[0] - (0 if last else 1)):
                start = (corners[level, 0] + top + i) * canvas.shape[1] + corners[level, 1]
                for j in range(features.shape[1]):
                    cell = load(features, (i * features.shape[1] + j) * DEPTH, DEPTH)
                    store(canvas, (start + j) * DEPTH, convert(cell * (1 / STEP) + 0.5, np.uint8))
            top += band - 4
