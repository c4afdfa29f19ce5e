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
WIDTH = 32  # templates in a table: one AVX-512 register of int16
_WINDOWS_AT_ONCE = 32768  # of a flat search; each table is fetched once for so many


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


@inline
def _sum_table(
    sums: np.ndarray,
    codes: np.ndarray,
    tables: np.ndarray,
    extents: np.ndarray,
    table: int,
    windows: np.ndarray,
) -> None:
    """Fill ``sums`` with one row of ``WIDTH`` for each window."""
    top, bottom, flat = extents[table, 1], extents[table, 3], codes.ravel()
    # If the windows will read much of the next row, each fetches a share of it ahead, in order.
    lines = -(-FRAME * WORDS // len(windows)) if len(windows) >= WORDS // 2 else 0
    for i in range(len(windows)):
        store(sums, i * WIDTH, zeros(WIDTH, np.int16))
    for y in range(top, bottom):  # a whole table is larger than the cache; a row is not
        row = table * FRAME + y
        for i in range(len(windows)):
            for line in range(i * lines, min((i + 1) * lines, FRAME * WORDS)):
                prefetch(tables, ((row + 1) * FRAME * WORDS + line) * WIDTH)
            at, before = windows[i] + y * codes.shape[1], load(sums, i * WIDTH, WIDTH)
            store(sums, i * WIDTH, _add_row(before, tables, row, flat, at))


@kernel
def sum_blocks(
    codes: np.ndarray,
    tables: np.ndarray,
    extents: np.ndarray,
    windows: np.ndarray,
    starts: np.ndarray,
) -> np.ndarray:
    """The (n, 32) sums of ``windows[starts[b] : starts[b + 1]]`` in table b (eq. 11)."""
    sums = scratch(len(windows) * WIDTH // 2).view(np.int16)
    for table in range(len(tables)):
        start, stop = starts[table], starts[table + 1]
        if start < stop:
            _sum_table(sums[start * WIDTH :], codes, tables, extents, table, windows[start:stop])
    return sums.reshape(-1, WIDTH)


@kernel
def best_of_flat(
    codes: np.ndarray,
    bank: Parts,
    windows: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """For each window, the template that scores it highest in any table, and that score."""
    tables, steps, biases, members, extents = bank
    winners, best = np.zeros(len(windows), np.int64), np.full(len(windows), -np.inf, np.float32)
    sums = scratch(min(_WINDOWS_AT_ONCE, len(windows)) * WIDTH // 2).view(np.int16)
    for table in range(len(members)):
        step, bias = load(steps, table * WIDTH, WIDTH), load(biases, table * WIDTH, WIDTH)
        for first in range(0, len(windows), _WINDOWS_AT_ONCE):
            count = min(_WINDOWS_AT_ONCE, len(windows) - first)
            _sum_table(sums, codes, tables, extents, table, windows[first : first + count])
            for i in range(first, first + count):
                scores = convert(load(sums, (i - first) * WIDTH, WIDTH), np.float32) * step + bias
                top_score = largest(scores)
                winner = largest(where(scores < top_score, -1, load(members, table * WIDTH, WIDTH)))
                winners[i] = winner if top_score > best[i] else winners[i]
                best[i] = max(best[i], top_score)
    return winners, best
