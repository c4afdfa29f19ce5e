"""Every window against every template, by the convolution theorem.

Sliding a template over a 32 × 32 tile of cells is a product of their Fourier transforms. That
gives the tile's 21 × 21 scores for a 29th of the multiplications, and the product is itself a
byte matrix product, one for each frequency. Rounding the spectra to bytes moves a score by about a
thousandth.
"""

import numpy as np

from esvm_core.kernels.dot import dot_rows
from esvm_core.kernels.fft import fft, fft_to_two_real
from esvm_core.kernels.runtime import FRAME, Parts, inline, kernel, scratch
from esvm_core.kernels.shortlist import Lists, bonus_at, offer, set_bars
from esvm_core.kernels.vector import (
    Lanes,
    absolute,
    any_lane,
    convert,
    halves,
    largest,
    load,
    mask_bits,
    nearest,
    prefetch,
    store,
    total,
    where,
    zeros,
)

TILE = 32
TILE_WINDOWS = 21  # windows that fit along a tile
HALF = 17  # real signals have symmetric spectra, so this many horizontal frequencies suffice
FREQUENCIES = HALF * TILE
WIDTH = 16  # templates side by side
GROUP = 4  # tiles multiplied at once; their real and imaginary parts make eight rows
POINT = 32  # floats in 16 complex lanes
ZERO = 64  # image spectra are stored as 64 + (-63..63), because the instruction wants 0..127
COLUMN_STEP = (GROUP + 1) * POINT  # one point of padding: powers of two collide in the cache
KEPT_ROWS = 22  # TILE_WINDOWS, made even


@kernel
def _spectrum(
    cells: np.ndarray, side: int, limit: float, rounded: np.ndarray, steps: np.ndarray
) -> None:
    """Transform (side, side, channels) floats; scale each frequency to ±limit and round it."""
    channels = cells.shape[2]
    row, half = scratch(TILE * POINT), scratch(HALF * TILE * POINT)
    row[:] = 0
    half[:] = 0
    for first in range(0, channels, 16):
        for y in range(side):
            for x in range(side):
                store(row, x * POINT, load(cells, (y * side + x) * channels + first, 16))
            fft(row, 0, POINT, half, y * POINT, TILE * POINT, HALF)
        for k in range(HALF):
            at = (k * TILE * channels + first) * 2
            fft(half, k * TILE * POINT, POINT, rounded, at, 2 * channels, TILE)
    for frequency in range(FREQUENCIES):
        start, peak = frequency * 2 * channels, zeros(POINT, np.float32) + 1e-20
        for at in range(start, start + 2 * channels, POINT):
            size = absolute(load(rounded, at, POINT))
            peak = where(size > peak, size, peak)
        steps[frequency] = largest(peak) / limit
        for at in range(start, start + 2 * channels, POINT):
            store(rounded, at, nearest(load(rounded, at, POINT) * (1 / steps[frequency])))


@kernel
def transform_tiles(
    canvas: np.ndarray, tiles: np.ndarray, spectra: np.ndarray, steps: np.ndarray
) -> None:
    """Fill ``spectra`` (groups, frequencies, GROUP, 2, 2 × channels) and their ``steps``.

    A tile has two rows at each frequency: against a template's (re, im), the row (re, im) gives
    the real part of the product and the row (-im, re) the imaginary part.
    """
    _, columns, channels = canvas.shape
    cells = scratch(TILE * TILE * channels).reshape(TILE, TILE, channels)
    rounded, step = scratch(FREQUENCIES * 2 * channels), scratch(FREQUENCIES)
    for tile in range(len(tiles)):
        for y in range(TILE):
            for x in range(0, TILE * channels, 32):
                line = load(canvas, (tiles[tile] + y * columns) * channels + x, 32)
                store(cells, y * TILE * channels + x, convert(line, np.float32))
        _spectrum(cells, np.int64(TILE), ZERO - 1.0, rounded, step)
        for frequency in range(FREQUENCIES):
            steps[tile // GROUP, frequency, tile % GROUP] = step[frequency]
            row = ((tile // GROUP * FREQUENCIES + frequency) * GROUP + tile % GROUP) * 4 * channels
            for i in range(0, 2 * channels, POINT):
                at = frequency * 2 * channels + i
                real, imaginary = load(rounded, at, 16), load(rounded, at + 16, 16)
                store(spectra, row + i, convert(real + ZERO, np.uint8))
                store(spectra, row + i + 16, convert(imaginary + ZERO, np.uint8))
                store(spectra, row + 2 * channels + i, convert(imaginary * -1 + ZERO, np.uint8))
                store(spectra, row + 2 * channels + i + 16, convert(real + ZERO, np.uint8))


@kernel
def transform_templates(
    weights: np.ndarray, spectra: np.ndarray, steps: np.ndarray, excess: np.ndarray
) -> None:
    """Fill one block, (frequencies, channels / 2, WIDTH, 4), from up to WIDTH templates.

    ``excess`` is what storing the image's spectrum with an offset adds to each sum.
    """
    depth = 2 * weights.shape[3]
    rounded, step = scratch(FREQUENCIES * depth), scratch(FREQUENCIES)
    for template in range(len(weights)):
        _spectrum(weights[template], np.int64(FRAME), 127.0, rounded, step)
        for frequency in range(FREQUENCIES):
            sums = zeros(4, np.float32)
            for i in range(frequency * depth, (frequency + 1) * depth, 4):
                sums += load(rounded, i, 4)
                store(spectra, i * WIDTH + template * 4, convert(load(rounded, i, 4), np.int8))
            excess[frequency, template] = total(sums) * ZERO
            steps[frequency, template] = step[frequency] / (TILE * TILE)


@inline
def multiply(
    image: Parts, group: int, bank: Parts, block: int, kx: int, column: np.ndarray
) -> None:
    """One column of frequencies: the complex products of GROUP tiles with WIDTH templates."""
    spectra, tile_steps, weights, weight_steps, excess = (
        image[1],
        image[2],
        bank[0],
        bank[1],
        bank[2],
    )
    d = spectra.shape[4]
    for ky in range(TILE):
        f = kx * TILE + ky
        r, at = (group * FREQUENCIES + f) * 2 * GROUP * d, (block * FREQUENCIES + f) * WIDTH
        rows = (r, r + d, r + 2 * d, r + 3 * d, r + 4 * d, r + 5 * d, r + 6 * d, r + 7 * d)
        s = zeros(WIDTH, np.int32) - load(excess, at, WIDTH)
        sums = (s, s, s, s, s, s, s, s)
        for i in range(0, d, 4):
            sums = dot_rows(sums, spectra, rows, i, load(weights, at * d + i * WIDTH, 64))
            prefetch(weights, (at + 3 * WIDTH) * d + i * WIDTH)
            prefetch(spectra, r + 24 * d + 8 * i)
        for row in range(2 * GROUP):
            step = load(weight_steps, at, WIDTH) * tile_steps[group, f, row // 2]
            store(column, ky * COLUMN_STEP + row * WIDTH, convert(sums[row], np.float32) * step)


@inline
def _peak(pair: np.ndarray) -> Lanes:
    """Each template's best score in two rows."""
    peak = load(pair, 0, POINT)
    for x in range(1, TILE_WINDOWS):
        both = load(pair, x * POINT, POINT)
        peak = where(both > peak, both, peak)
    upper, lower = halves(peak)
    return where(upper > lower, upper, lower)


@kernel
def scan(image: Parts, level_at: np.ndarray, bonus: np.ndarray, bank: Parts, lists: Lists) -> None:
    """Offer every window of some tiles to the shortlists of some blocks of templates.

    ``image`` is the tiles' positions, spectra and steps. ``bank`` is the templates' spectra, steps
    and excess, their biases, and the template in each lane. ``bonus`` is by pyramid level.
    """
    tiles, biases, members = image[0], bank[3], bank[4]
    half_size = KEPT_ROWS * HALF * POINT
    column, half = scratch(TILE * COLUMN_STEP), scratch(GROUP * half_size)
    pair, bars, found = scratch(TILE_WINDOWS * POINT), scratch(WIDTH), scratch(WIDTH)
    for block in range(len(members)):
        templates, bias = members[block], load(biases, block * WIDTH, WIDTH)
        hopeful = bias + bonus.max()
        set_bars(lists, templates, bars)
        for group in range(-(-len(tiles) // GROUP)):
            for kx in range(HALF):  # multiply, and at once transform back down the columns
                multiply(image, group, bank, block, kx, column)
                for i in range(GROUP):
                    to = i * half_size + kx * POINT
                    fft(column, i * POINT, COLUMN_STEP, half, to, HALF * POINT, KEPT_ROWS)
            for i in range(min(GROUP, len(tiles) - group * GROUP)):
                for y in range(0, TILE_WINDOWS, 2):  # then along the rows, two at a time
                    at = i * half_size + y * HALF * POINT
                    fft_to_two_real(half, at, POINT, pair, 0, POINT, TILE_WINDOWS)
                    if not any_lane(_peak(pair) + hopeful > load(bars, 0, WIDTH)):
                        continue
                    for dy in range(min(2, TILE_WINDOWS - y)):
                        first = tiles[group * GROUP + i] + (y + dy) * level_at.shape[1]
                        for x in range(TILE_WINDOWS):
                            level = level_at.flat[first + x]
                            score = load(pair, x * POINT + dy * WIDTH, WIDTH) + bias
                            score += bonus_at(bonus, level)
                            wanted = mask_bits(score > load(bars, 0, WIDTH))
                            if wanted and level >= 0:
                                store(found, 0, score)
                                offer(lists, templates, bars, found, wanted, first + x)
