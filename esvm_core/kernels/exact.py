"""Chosen windows against blocks of 16 templates, in exact integer arithmetic."""

import numpy as np

from esvm_core.kernels.dot import ROWS, dot_rows
from esvm_core.kernels.runtime import FRAME, Parts, kernel, scratch
from esvm_core.kernels.shortlist import Lists, bonus_at, offer, set_bars
from esvm_core.kernels.vector import convert, load, mask_bits, prefetch, store, zeros

BLOCK = 16  # templates side by side


@kernel
def score_blocks(
    canvas: np.ndarray,
    level_at: np.ndarray,
    bonus: np.ndarray,
    bank: Parts,
    chosen: np.ndarray,
    spans: np.ndarray,
    lists: Lists,
) -> None:
    """Offer the windows ``chosen[spans[b, 0] : spans[b, 1]]`` to the shortlists of block b.

    ``bank`` holds each block's weights as (12, 12 × channels / 4, BLOCK, 4), their steps and
    biases, the templates in its lanes, and the rectangle of cells outside which all are zero.
    """
    weights, steps, biases, members, extents = bank
    _, columns, channels = canvas.shape
    bars, found = scratch(BLOCK), scratch(BLOCK)
    w = np.empty(ROWS, np.int64)
    for block in range(len(spans)):
        start, stop = spans[block]
        if start == stop:
            continue
        left, top, right, bottom = extents[block]
        templates = members[block]
        set_bars(lists, templates, bars)
        step, bias = load(steps, block * BLOCK, BLOCK), load(biases, block * BLOCK, BLOCK)
        for first in range(start, stop, ROWS):
            for row in range(ROWS):
                w[row] = chosen[min(first + row, stop - 1)] * channels
            rows = (w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7])
            # A block's last windows fetch the next block, so that it need not wait for memory.
            ahead = FRAME * FRAME * channels * BLOCK if first + ROWS >= stop else 0
            s = zeros(BLOCK, np.int32)
            sums = (s, s, s, s, s, s, s, s)
            for y in range(top, bottom):
                line = (block * FRAME + y) * FRAME * channels
                for i in range(left * channels, right * channels, 4):
                    quad = load(weights, (line + i) * BLOCK, 64)
                    sums = dot_rows(sums, canvas, rows, y * columns * channels + i, quad)
                    prefetch(weights, (line + i) * BLOCK + ahead)
            for row in range(min(ROWS, stop - first)):
                score = convert(sums[row], np.float32) * step + bias
                score += bonus_at(bonus, level_at.flat[chosen[first + row]])
                wanted = mask_bits(score > load(bars, 0, BLOCK))
                if wanted:
                    store(found, 0, score)
                    offer(lists, templates, bars, found, wanted, chosen[first + row])
