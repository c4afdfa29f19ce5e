"""One level of greedy descent, for many windows at once.

Windows stay grouped by node, so a node's weights are fetched once for all the windows that meet it.
"""

import numpy as np

from esvm_core.kernels.dot import dot_lanes
from esvm_core.kernels.hog import DEPTH
from esvm_core.kernels.runtime import FRAME, Parts, inline, kernel
from esvm_core.kernels.vector import Lanes, load, total, zeros

_SIZE = FRAME * FRAME * DEPTH


@inline
def _both(
    sums: tuple[Lanes, Lanes], features: Lanes, left: Lanes, right: Lanes
) -> tuple[Lanes, Lanes]:
    return dot_lanes(sums[0], features, left), dot_lanes(sums[1], features, right)


@kernel
def dot_siblings(
    canvas: np.ndarray,
    weights: np.ndarray,
    extents: np.ndarray,
    windows: np.ndarray,
    nodes: np.ndarray,
) -> np.ndarray:
    """The (n, 2) products of each window with the two children of its node (eq. 8).

    ``weights`` is int8 of shape (nodes, 2, 12, 12, 32).
    """
    found, first = np.empty((len(windows), 2), np.int32), 0
    while first < len(windows):
        node, last = nodes[first], first
        while last < min(first + 3, len(windows) - 1) and nodes[last + 1] == node:
            last += 1  # up to four windows share each load of the weights
        w0, w1 = windows[first], windows[min(first + 1, last)]
        w2, w3 = windows[min(first + 2, last)], windows[last]
        x1, y1, x2, y2 = extents[node]
        a = b = c = d = (zeros(16, np.int32), zeros(16, np.int32))
        for y in range(y1, y2):
            for x in range(x1 // 2 * 2, x2, 2):
                at, cell = 2 * node * _SIZE + (y * FRAME + x) * DEPTH, y * canvas.shape[1] + x
                left, right = load(weights, at, 64), load(weights, at + _SIZE, 64)
                a = _both(a, load(canvas, (w0 + cell) * DEPTH, 64), left, right)
                b = _both(b, load(canvas, (w1 + cell) * DEPTH, 64), left, right)
                c = _both(c, load(canvas, (w2 + cell) * DEPTH, 64), left, right)
                d = _both(d, load(canvas, (w3 + cell) * DEPTH, 64), left, right)
        for i, sums in (
            (last, d),
            (min(first + 2, last), c),
            (min(first + 1, last), b),
            (first, a),
        ):
            found[i, 0], found[i, 1] = total(sums[0]), total(sums[1])
        first = last + 1
    return found


@kernel
def step_down(
    windows: np.ndarray,
    nodes: np.ndarray,
    sums: np.ndarray,
    merits: np.ndarray,
    depth: int,
    tree: Parts,
    thresholds: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Send each window to its better child, unless it scores below that child's threshold.

    Returns the windows that remain, the child that each has reached, its score there, and its new
    merit: the mean of its ``depth`` scores so far.
    """
    children, steps, biases = tree
    count = len(windows)
    kept, reached = np.empty(count + 1, np.int64), np.empty(count + 1, np.int64)
    scores, means = np.empty(count + 1, np.float32), np.empty(count + 1, np.float32)
    part, start, size = np.float32(1 / depth), 0, 0
    while start < count:
        node, stop = nodes[start], start
        while stop < count and nodes[stop] == node:
            stop += 1
        for side in range(2):
            child = children[node, side]
            for i in range(start, stop):
                left = np.float32(sums[i, 0]) * steps[node, 0] + biases[node, 0]
                right = np.float32(sums[i, 1]) * steps[node, 1] + biases[node, 1]
                kept[size], reached[size], scores[size] = windows[i], child, max(left, right)
                means[size] = merits[i] + part * (max(left, right) - merits[i])
                # Write always and count sometimes: a branch here would be a coin toss.
                size += ((right > left) == side) & (max(left, right) >= thresholds[child])
        start = stop
    return kept[:size], reached[:size], scores[:size], means[:size]
