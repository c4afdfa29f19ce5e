"""Each template's best few windows, kept while scanning so that no score matrix is ever stored.

A shortlist is a row of ``scores`` and ``windows``. It fills from the back and is kept as a heap, so
once it is full its worst entry comes first and sets the ``floor``. A new score is compared with the
floor alone, and almost always loses.
"""

import numpy as np

from esvm_core.kernels.runtime import inline, kernel
from esvm_core.kernels.vector import lowest_bit

Lists = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # scores, windows, free, floors


@inline
def offer(
    lists: Lists,
    templates: np.ndarray,
    bars: np.ndarray,
    found: np.ndarray,
    wanted: int,
    window: int,
) -> None:
    """Enter one window, with the scores ``found``, on some of a block's shortlists.

    ``bars`` holds the block's floors side by side, so that the caller can compare all at once.
    ``wanted`` has a bit for each lane that cleared its bar.
    """
    scores, windows, free, floors = lists
    length = scores.shape[1]
    while wanted:
        i = lowest_bit(wanted)
        wanted &= wanted - 1
        score, row = found[i], templates[i]
        place = free[row] = max(free[row] - 1, 0)
        while 2 * place + 1 < length:
            child = 2 * place + 1
            if child + 1 < length and scores[row, child + 1] < scores[row, child]:
                child += 1
            if scores[row, child] >= score:
                break
            scores[row, place], windows[row, place] = scores[row, child], windows[row, child]
            place = child
        scores[row, place], windows[row, place] = score, window
        if free[row] == 0:
            bars[i] = floors[row] = scores[row, 0]


@inline
def bonus_at(bonus: np.ndarray, level: int) -> float:
    """What is added to the scores on one pyramid level."""
    return bonus[min(np.uint64(level), np.uint64(len(bonus) - 1))]


@kernel
def set_bars(lists: Lists, templates: np.ndarray, bars: np.ndarray) -> None:
    """Copy some templates' floors into ``bars``. Nothing clears an empty lane's (-1)."""
    for i in range(len(templates)):
        bars[i] = lists[3][templates[i]] if templates[i] >= 0 else np.inf


@kernel
def entries(lists: Lists) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Template, window and score of everything listed, by template."""
    scores, windows, free, _ = lists
    count, at = scores.size - free.sum(), 0
    rows, places, values = (
        np.empty(count, np.int64),
        np.empty(count, np.int64),
        np.empty(count, np.float32),
    )
    for row in range(len(free)):
        for k in range(free[row], scores.shape[1]):
            rows[at], places[at], values[at] = row, windows[row, k], scores[row, k]
            at += 1
    return rows, places, values
