"""Kernels that sketch the scores of every window, for 32 templates at a time.

Frequency f keeps the *quads* ``starts[f]`` to ``starts[f + 1]``. A quad is four bytes: the real and
imaginary parts of two mixtures of the channels. Steps are chosen so that all products of a
template come out in one unit, and nothing is rescaled on the way.
"""

import numpy as np

from data_scripts.reproduce.sketch.shorts import LANES, fft, fft_to_two_real, narrowed
from esvm_core.kernels.dot import dot_rows
from esvm_core.kernels.fourier import (
    COLUMN_STEP,
    FREQUENCIES,
    GROUP,
    HALF,
    KEPT_ROWS,
    TILE,
    TILE_WINDOWS,
    WIDTH,
    ZERO,
    multiply,
)
from esvm_core.kernels.runtime import Parts, inline, kernel, scratch
from esvm_core.kernels.vector import Lanes, convert, load, nearest, store, where, zeros

MIXTURES = WIDTH  # at most, at one frequency
POINT = 2 * LANES
STRIPS = KEPT_ROWS // 2  # in a tile; a strip is two rows of windows
SLOTS = 2 * TILE_WINDOWS  # of a strip in a sketch, column by column
_STEP = (GROUP + 1) * POINT
_HALF_SIZE = KEPT_ROWS * HALF * POINT


@inline
def _byte(values: Lanes) -> Lanes:
    values = where(values > ZERO - 1, ZERO - 1, values)
    return nearest(where(values < 1 - ZERO, 1 - ZERO, values))


@kernel
def mix_channels(spectra: Parts, filters: Parts, starts: np.ndarray) -> np.ndarray:
    """The quads of some tiles, as (groups, 2 × GROUP, bytes), with two rows for each tile.

    ``filters`` is like one block of a ``FourierBank``, followed by the mean of each mixture.
    """
    column, means = scratch(TILE * COLUMN_STEP), filters[3]
    pairs = np.empty((len(spectra[1]), 2 * GROUP, 2 * starts[-1] + MIXTURES), np.int16)
    for group in range(len(pairs)):
        for kx in range(HALF):
            multiply(spectra, group, filters, 0, kx, column)
            for ky in range(TILE):
                f = kx * TILE + ky
                for row in range(0, 2 * GROUP, 2):
                    at = ky * COLUMN_STEP + row * WIDTH
                    real = _byte(load(column, at, WIDTH) - load(means, f * WIDTH, WIDTH))
                    imaginary = _byte(load(column, at + WIDTH, WIDTH))
                    # All 16 are stored; the next frequency overwrites those that are not kept.
                    to = (group * 2 * GROUP + row) * pairs.shape[2] + 2 * starts[f]
                    store(pairs, to, convert(real + imaginary * 256 + 257 * ZERO, np.int16))
                    to += pairs.shape[2]
                    store(pairs, to, convert(imaginary - real * 256 + 257 * ZERO, np.int16))
    return pairs.view(np.uint8)


@kernel
def room_for(quads: np.ndarray) -> Parts:
    """Memory for ``sketch_block``. The first two arrays will hold the sketch and its peaks."""
    strips = len(quads) * GROUP * STRIPS
    return (
        scratch(strips * SLOTS * LANES // 2).view(np.int16),
        scratch(strips * LANES // 2).view(np.int16),
        scratch(TILE * _STEP // 2).view(np.int16),
        scratch(GROUP * _HALF_SIZE // 2).view(np.int16),
    )


@kernel
def sketch_block(image: Parts, bank: Parts, block: int, room: Parts) -> None:
    """Sketch one block of templates, by the steps of ``fourier.scan``, and find each strip's peak.

    ``image`` starts with the quads, each window's slot, and each strip's first window.
    """
    quads, slots, bounds = image[:3]
    starts, weights, offsets = bank
    sketch, peaks, column, half = room
    d, first = quads.shape[2], block * starts[-1]
    for group in range(len(quads)):
        r = group * 2 * GROUP * d
        rows = (r, r + d, r + 2 * d, r + 3 * d, r + 4 * d, r + 5 * d, r + 6 * d, r + 7 * d)
        for kx in range(HALF):
            for ky in range(TILE):
                f = np.uint64(kx * TILE + ky)
                s = load(offsets, (block * FREQUENCIES + np.int64(f)) * LANES, LANES)
                sums = (s, s, s, s, s, s, s, s)
                for quad in range(starts[f], starts[f + np.uint64(1)]):
                    lanes = load(weights, (first + quad) * 4 * LANES, 128)
                    sums = dot_rows(sums, quads, rows, 4 * quad, lanes)
                for row in range(2 * GROUP):
                    store(column, ky * _STEP + row * LANES, narrowed(sums[row]))
            for i in range(GROUP):
                to = i * _HALF_SIZE + kx * POINT
                fft(column, i * POINT, _STEP, half, to, HALF * POINT, KEPT_ROWS)
        for i in range(min(GROUP * STRIPS, len(bounds) - 1 - group * GROUP * STRIPS)):
            strip, peak = group * GROUP * STRIPS + i, zeros(LANES, np.int16) - 2**15
            if bounds[strip] < bounds[strip + 1]:
                at, to = i * 2 * HALF * POINT, strip * SLOTS * LANES
                fft_to_two_real(half, at, POINT, sketch, to, POINT, TILE_WINDOWS)
            for window in range(bounds[strip], bounds[strip + 1]):
                value = load(sketch, slots[np.uint64(window)] * LANES, LANES)
                peak = where(value > peak, value, peak)
            store(peaks, strip * LANES, peak)
