"""Geometry of boxes ``(x1, y1, x2, y2)``, 0-based and half-open."""

import numpy as np

from esvm_core.errors import InputError
from esvm_core.kernels.runtime import inline, kernel
from esvm_core.ordering import in_order


def area(boxes: np.ndarray) -> np.ndarray:
    """The area of each of (..., 4) boxes."""
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def intersection(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The (n, m) areas that n boxes share with m others."""
    low = np.maximum(first[:, None, :2], second[None, :, :2])
    high = np.minimum(first[:, None, 2:], second[None, :, 2:])
    return np.maximum(high - low, 0).prod(axis=2)


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The (n, m) intersections over union of n boxes with m others."""
    shared = intersection(first, second)
    return shared / np.maximum(area(first)[:, None] + area(second) - shared, 1e-12)


def clip(boxes: np.ndarray, height: int, width: int) -> np.ndarray:
    """The parts of the boxes that lie inside an image."""
    return np.clip(boxes, 0, [width, height, width, height])


def mirror_boxes(boxes: np.ndarray, width: int) -> np.ndarray:
    """Where (n, 4) boxes lie once a picture of this width is turned left to right."""
    return np.column_stack([width - boxes[:, 2], boxes[:, 1], width - boxes[:, 0], boxes[:, 3]])


def nms(
    boxes: np.ndarray,
    scores: np.ndarray,
    threshold: float = 0.3,
    measure: str = "own area",
    groups: np.ndarray | None = None,
) -> np.ndarray:
    """Greedy non-maximum suppression: the indices of the boxes that survive, best first.

    Parameters
    ----------
    threshold, measure
        A box goes if it shares more than ``threshold`` with a better one that stays. The original
        measures that share against the box's "own area"; the alternative is "iou".
    groups : (n,) integers, optional
        Only boxes of the same group compete. The result is then best first within each group.
    """
    boxes, scores = (
        np.asarray(boxes if len(boxes) else np.zeros((0, 4)), float),
        np.asarray(scores, float),
    )
    groups = np.zeros(len(boxes), np.int64) if groups is None else np.asarray(groups, np.int64)
    if measure not in ("own area", "iou") or boxes.shape != (len(scores), 4):
        raise InputError("nms takes (n, 4) boxes, n scores, and the measure 'own area' or 'iou'")
    order = in_order(groups, -scores)
    return order[_survivors(boxes[order], groups[order], float(threshold), measure == "iou")]


@inline
def _pair_areas(
    boxes: np.ndarray, i: int, others: np.ndarray, j: int
) -> tuple[float, float, float]:
    """The area that two boxes share, and the area of each."""
    width = max(min(boxes[i, 2], others[j, 2]) - max(boxes[i, 0], others[j, 0]), 0)
    height = max(min(boxes[i, 3], others[j, 3]) - max(boxes[i, 1], others[j, 1]), 0)
    own = (boxes[i, 2] - boxes[i, 0]) * (boxes[i, 3] - boxes[i, 1])
    return width * height, own, (others[j, 2] - others[j, 0]) * (others[j, 3] - others[j, 1])


@inline
def pair_iou(boxes: np.ndarray, i: int, others: np.ndarray, j: int) -> float:
    """``iou`` of ``boxes[i]`` and ``others[j]``, for compiled loops."""
    shared, own, other = _pair_areas(boxes, i, others, j)
    return shared / (own + other - shared)


@kernel
def _survivors(boxes: np.ndarray, groups: np.ndarray, threshold: float, by_iou: bool) -> np.ndarray:
    kept, count, first_rival = np.empty(len(boxes), np.int64), 0, 0
    for i in range(len(boxes)):
        if groups[i] != groups[i - 1]:
            first_rival = count
        for k in range(first_rival, count):
            shared, own, other = _pair_areas(boxes, i, boxes, kept[k])
            if shared > threshold * (own + other - shared if by_iou else own):
                break
        else:
            kept[count] = i
            count += 1
    return kept[:count]
