"""The SVM with one positive, x_E, and many negatives.

It minimises, with h(z) = max(0, 1 − z) and a bias that is not penalised,

    ½‖w‖² + C₁ h(w·x_E + b) + C₂ Σᵢ h(−w·xᵢ − b).

In the dual the bias disappears and only differences remain: w = Σᵢ αᵢ (x_E − xᵢ), with
0 ≤ αᵢ ≤ C₂ and Σᵢ αᵢ ≤ C₁.
"""

from typing import NamedTuple

import numpy as np

from esvm_core.errors import InputError
from esvm_core.kernels.svm import ascend

C_POSITIVE = 0.5
C_NEGATIVE = 0.01


class Solution(NamedTuple):
    """A trained SVM, with the dual variable and the score of each of its negatives."""

    weights: np.ndarray
    bias: float
    alphas: np.ndarray
    scores: np.ndarray


def solve(
    positive: np.ndarray,
    negatives: np.ndarray,
    c_positive: float = C_POSITIVE,
    c_negative: float = C_NEGATIVE,
    *,
    unit: float = 1.0,
    alphas: np.ndarray | None = None,
    tolerance: float = 1e-3,
) -> Solution:
    """Train one exemplar SVM.

    Parameters
    ----------
    positive, negatives
        One example of any shape, and n of the same shape. int8 in 0..127 is fastest.
    unit
        The features are these arrays times ``unit``.
    alphas : (n,), optional
        A solution to start from, such as the last round's with zeros for new negatives.
    tolerance
        Stop when no margin is wrong by more than this.
    """
    count, length = len(negatives), positive.size
    if count == 0 or negatives.shape[1:] != positive.shape:
        raise InputError(f"need negatives of shape {positive.shape}, not {negatives.shape}")
    if not (c_positive > 0 and c_negative > 0):
        raise InputError("c_positive and c_negative must be above 0")
    fit_bytes = all(part.dtype == np.int8 and part.min() >= 0 for part in (positive, negatives))
    kind = np.int8 if fit_bytes else np.float32
    differences = np.empty((count, length + -length % 64), kind)
    differences[:, length:] = 0
    flat = negatives.reshape(count, length)
    np.subtract(positive.ravel(), flat, out=differences[:, :length], dtype=kind)
    alphas = np.zeros(count) if alphas is None else np.clip(alphas, 0, c_negative, dtype=float)
    if alphas.shape != (count,):
        raise InputError(f"need one alpha for each of {count} negatives, not {alphas.shape}")
    w, gaps = ascend(
        differences, float(unit), alphas, float(c_negative), float(c_positive), tolerance
    )

    # Raising b pays until the positive reaches its margin, or C₁/C₂ negatives are past theirs.
    outweighed = int(np.ceil(c_positive / c_negative - 1e-9)) - 1
    own_score = 1.0
    if outweighed < count:
        own_score = min(own_score, np.partition(gaps, outweighed)[outweighed] - 1)
    weights = w[:length].reshape(positive.shape)
    bias = own_score - float((weights * positive).sum(dtype=float)) * unit
    return Solution(weights, float(bias), alphas, own_score - gaps)


def objective(
    weights: np.ndarray,
    bias: float,
    positive: np.ndarray,
    negatives: np.ndarray,
    c_positive: float = C_POSITIVE,
    c_negative: float = C_NEGATIVE,
) -> float:
    """The quantity that ``solve`` minimises."""
    w = weights.ravel().astype(float)
    missed = max(0.0, 1 - w @ positive.ravel() - bias)
    false = np.maximum(0, 1 + negatives.reshape(-1, w.size) @ w + bias).sum()
    return float(w @ w / 2 + c_positive * missed + c_negative * false)
