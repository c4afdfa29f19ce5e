"""Vector quantisation: naming each cell by a codeword, and scoring by adding up table entries.

A table is int16 of shape (12, 12, 256, lanes): for each cell of the frame and each codeword, the
partial scores of several templates side by side. One load and one addition serve them all.
"""

import numpy as np

from esvm_core.kernels.dot import dot_rows
from esvm_core.kernels.hog import DEPTH
from esvm_core.kernels.runtime import FRAME, Parts, inline, kernel, scratch
from esvm_core.kernels.vector import (
    Lanes,
    any_lane,
    convert,
    entry,
    largest,
    load,
    prefetch,
    store,
    where,
    zeros,
)

WORDS = 256  # as many as one byte can name
WIDTH = 32  # templates in a flat table: one AVX-512 register of int16
_SIBLING_ROW = FRAME * WORDS * 2
_WINDOWS_AT_ONCE = 2048  # their running sums stay in the cache beside one row of a table


@kernel
def assign(cells: np.ndarray, words: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The nearest codeword of each of (n, 32) cells, the first one on a tie.

    The nearest c maximises 2 x·c − ‖c‖². ``keys`` holds (255 − index) − 256 ‖c‖², so that one
    maximum yields the winner's index in its lowest byte. ``words`` is (2, 8, 128, 4).
    """
    codes = np.zeros(len(cells), np.uint8)
    for i in range(len(cells)):
        if not any_lane(load(cells, i * DEPTH, DEPTH) > 0):
            continue  # codeword 0 is the empty cell
        best = -(2**31)
        for half in range(2):
            sums = (zeros(128, np.int32),)
            for k in range(0, DEPTH, 4):
                sums = dot_rows(
                    sums, cells, (i * DEPTH,), k, load(words, (half * DEPTH + k) * 128, 512)
                )
            best = max(best, largest(sums[0] * 512 + load(keys, half * 128, 128)))
        codes[i] = 255 - (best & 255)
    return codes


@inline
def _add_row(sums: Lanes, tables: np.ndarray, row: int, codes: np.ndarray, at: int) -> Lanes:
    """Add the entries for one row of one window."""
    for x in range(FRAME):  # a fixed length lets the compiler unroll the loop
        sums += entry(tables, (row * FRAME + x) * WORDS + codes[np.uint64(at + x)], sums)
    return sums


@kernel
def sum_siblings(
    codes: np.ndarray,
    tables: np.ndarray,
    extents: np.ndarray,
    windows: np.ndarray,
    nodes: np.ndarray,
) -> np.ndarray:
    """The (n, 2) sums of each window for the two children of its node (eq. 11).

    The windows at one node take its table a row at a time, because a row fits the fastest cache.
    """
    sums, flat, start = np.zeros((len(windows), 2), np.int16), codes.ravel(), 0
    while start < len(windows):
        node, stop = nodes[start], start
        while stop < len(windows) and nodes[stop] == node:
            stop += 1
        for y in range(extents[node, 1], extents[node, 3]):
            row = node * FRAME + y
            if stop - start >= 16:  # enough windows to read most of the next row: fetch it in order
                for offset in range(0, _SIBLING_ROW, 32):
                    prefetch(tables, (row + 1) * _SIBLING_ROW + offset)
            for i in range(np.uint64(start), np.uint64(stop)):
                at = windows[i] + y * codes.shape[1]
                before = load(sums, 2 * np.int64(i), 2)
                store(sums, 2 * np.int64(i), _add_row(before, tables, row, flat, at))
        start = stop
    return sums.astype(np.int32)


@kernel
def best_of_flat(
    codes: np.ndarray,
    bank: Parts,
    windows: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """For each window, the template that scores it highest in any table, and that score."""
    tables, steps, biases, members, extents = bank
    winners, best = np.zeros(len(windows), np.int64), np.full(len(windows), -np.inf, np.float32)
    sums, flat = scratch(_WINDOWS_AT_ONCE * WIDTH // 2).view(np.int16), codes.ravel()
    for table in range(len(members)):
        _, top, _, bottom = extents[table]
        step, bias = load(steps, table * WIDTH, WIDTH), load(biases, table * WIDTH, WIDTH)
        for first in range(0, len(windows), _WINDOWS_AT_ONCE):
            count = min(_WINDOWS_AT_ONCE, len(windows) - first)
            sums[: count * WIDTH] = 0
            for y in range(top, bottom):  # a whole table is larger than the cache; a row is not
                for i in range(count):
                    at, before = (
                        windows[first + i] + y * codes.shape[1],
                        load(sums, i * WIDTH, WIDTH),
                    )
                    store(sums, i * WIDTH, _add_row(before, tables, table * FRAME + y, flat, at))
            for i in range(first, first + count):
                scores = convert(load(sums, (i - first) * WIDTH, WIDTH), np.float32) * step + bias
                top_score = largest(scores)
                winner = largest(where(scores < top_score, -1, load(members, table * WIDTH, WIDTH)))
                winners[i] = winner if top_score > best[i] else winners[i]
                best[i] = max(best[i], top_score)
    return winners, best
