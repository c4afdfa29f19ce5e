"""Geometry of boxes ``(x1, y1, x2, y2)``, 0-based and half-open."""

import numpy as np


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
