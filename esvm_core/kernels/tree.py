"""Greedy descent, for many windows at once.

A parent scores the mean of its members, so its own score and the gap between its two children give
both children's scores: a step needs one product, not two. The gaps of a few levels form a block,
which is fetched once for all the windows that meet it.
"""

import numpy as np

from esvm_core.kernels.dot import dot_lanes
from esvm_core.kernels.hog import DEPTH
from esvm_core.kernels.runtime import FRAME, Parts, inline, kernel
from esvm_core.kernels.vector import Lanes, load, total, zeros

GAPS = 3  # in a block of weights: a node's and its two children's
_STEPPING = 128  # windows go down together, because their sums fit the fastest cache
_SIZE = FRAME * FRAME * DEPTH

Three = tuple[Lanes, Lanes, Lanes]


@kernel
def group(windows: np.ndarray, nodes: np.ndarray, block_of: np.ndarray, blocks: int) -> Parts:
    """Sort windows by their nodes' blocks, by counting.

    Returns the sorted windows, where each block's run of them starts, and where each window went.
    """
    starts = np.zeros(blocks + 2, np.int64)
    for node in nodes:
        starts[block_of[node] + 2] += 1
    for block in range(blocks):
        starts[block + 2] += starts[block + 1]
    grouped, rows = np.empty(len(windows), np.int64), np.empty(len(windows), np.int64)
    for i in range(len(windows)):
        free = block_of[nodes[i]] + 1
        rows[i], grouped[starts[free]] = starts[free], windows[i]
        starts[free] += 1
    return grouped, starts[:-1], rows


@inline
def _add(sums: Three, features: Lanes, weights: Three) -> Three:
    return (
        dot_lanes(sums[0], features, weights[0]),
        dot_lanes(sums[1], features, weights[1]),
        dot_lanes(sums[2], features, weights[2]),
    )


@inline
def _write(found: np.ndarray, row: int, sums: Three) -> None:
    found[row, 0], found[row, 1], found[row, 2] = total(sums[0]), total(sums[1]), total(sums[2])


@kernel
def dot_blocks(
    canvas: np.ndarray,
    weights: np.ndarray,
    extents: np.ndarray,
    windows: np.ndarray,
    starts: np.ndarray,
) -> np.ndarray:
    """The (n, 3) products of ``windows[starts[b] : starts[b + 1]]`` with block b (eq. 8).

    ``weights`` is int8 of shape (blocks, 3, 12, 12, 32).
    """
    found = np.empty((len(windows), GAPS), np.int32)
    for block in range(len(weights)):
        x1, y1, x2, y2 = extents[block]
        last = starts[block + 1] - 1
        for first in range(starts[block], last + 1, 4):  # four windows share each load of weights
            rows = (first, min(first + 1, last), min(first + 2, last), min(first + 3, last))
            w0, w1, w2, w3 = windows[rows[0]], windows[rows[1]], windows[rows[2]], windows[rows[3]]
            a = b = c = d = (zeros(16, np.int32), zeros(16, np.int32), zeros(16, np.int32))
            for y in range(y1, y2):
                for x in range(x1 // 2 * 2, x2, 2):
                    at = GAPS * block * _SIZE + (y * FRAME + x) * DEPTH
                    gaps = (
                        load(weights, at, 64),
                        load(weights, at + _SIZE, 64),
                        load(weights, at + 2 * _SIZE, 64),
                    )
                    cell = y * canvas.shape[1] + x
                    a = _add(a, load(canvas, (w0 + cell) * DEPTH, 64), gaps)
                    b = _add(b, load(canvas, (w1 + cell) * DEPTH, 64), gaps)
                    c = _add(c, load(canvas, (w2 + cell) * DEPTH, 64), gaps)
                    d = _add(d, load(canvas, (w3 + cell) * DEPTH, 64), gaps)
            _write(found, rows[0], a)
            _write(found, rows[1], b)
            _write(found, rows[2], c)
            _write(found, rows[3], d)
    return found


@kernel
def step_down(
    before: Parts,
    rows: np.ndarray,
    sums: np.ndarray,
    depths: tuple[int, int],
    tree: Parts,
    thresholds: np.ndarray,
    bonuses: np.ndarray,
) -> Parts:
    """Lead windows from one depth to another, always to the better child. Leaves stay put.

    ``before`` holds their nodes, their scores there and their merits: the mean of their scores so
    far. Window i's gaps are in ``sums[rows[i]]``. Returns the same three, and who met every
    threshold on the way, with the help of its bonus.
    """
    nodes, scores, merits = before[0].copy(), before[1].copy(), before[2].copy()
    children, pulls, lane_of, steps, biases = tree
    passed = np.ones(len(nodes), np.bool_)
    for first in range(0, len(nodes), _STEPPING):
        for depth in range(depths[0], depths[1]):
            part = np.float32(1 / (depth + 1))
            # Indices are unsigned, so that Numba need not allow for negative ones.
            for i in range(np.uint64(first), np.uint64(min(first + _STEPPING, len(nodes)))):
                node = np.uint64(nodes[i])
                gap = np.float32(sums[np.uint64(rows[i]), lane_of[node]]) * steps[node]
                gap += biases[node]
                side = np.uint64(gap < 0)  # not a branch, which would be a coin toss
                child, score = children[node, side], scores[i] + pulls[node, side] * gap
                merits[i] += part * np.float32(child != node) * (score - merits[i])
                nodes[i], scores[i] = child, score
                passed[i] &= score + bonuses[i] >= thresholds[child]
    return nodes, scores, merits, passed
