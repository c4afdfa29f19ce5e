"""Scoring a window by its likeness to the exemplar: as it is, or by a learned distance."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from esvm_core.features import STEP
from esvm_core.features.hog import CHANNELS
from esvm_core.learning.framing import Framed
from esvm_core.learning.mining import centred_features, mine
from esvm_core.learning.negatives import Negatives
from esvm_core.learning.solver import Solution, solve
from esvm_core.templates import Templates


def nearest_neighbour(
    exemplars: Sequence[Framed], negatives: Negatives, progress: bool = False
) -> Templates:
    """No learning: correlate with the exemplar's centred features. The negatives are not used.

    The original also has a Euclidean distance, and does not say which of the two it reported.
    """
    return centred_features(exemplars)


def _expanded(importance: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, float]:
    """Σ importance × (x − centre)² as weights on x and on x², and a constant."""
    weights = np.concatenate([-2 * importance * centre, importance], axis=-1)
    return weights, float((importance * centre**2).sum(dtype=float))


def distance_svm(
    positive: np.ndarray, negatives: np.ndarray, alphas: np.ndarray, tolerance: float
) -> Solution:
    """The exemplar SVM on squared differences from the positive, which itself becomes zero."""
    squares = np.subtract(negatives, positive, dtype=np.float32)
    squares *= squares
    origin = np.zeros(positive.shape, np.float32)
    solution = solve(origin, squares, unit=STEP**2, alphas=alphas, tolerance=tolerance)
    weights, constant = _expanded(solution.weights[..., :CHANNELS], positive[..., :CHANNELS] * STEP)
    return solution._replace(weights=weights, bias=solution.bias + constant)


def distance_functions(
    exemplars: Sequence[Framed], negatives: Negatives, progress: bool = False
) -> Templates:
    """Learn for each exemplar how much a difference in each feature matters.

    The templates have 62 channels, which only the "exhaustive" method can search.
    """
    plain = centred_features(exemplars)
    start = replace(plain, weights=np.zeros_like(np.tile(plain.weights, 2)))
    for i, (cells, (left, top, right, bottom), _) in enumerate(exemplars):
        centre = cells[top:bottom, left:right] * STEP
        start.cropped(i)[:], start.biases[i] = _expanded(np.full_like(centre, -0.01), centre)
    return mine(exemplars, negatives, progress, distance_svm, start)
