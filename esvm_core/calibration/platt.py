"""One sigmoid for each exemplar, which turns its scores into comparable probabilities."""

import numpy as np

from esvm_core.kernels.runtime import kernel

POSITIVE_OVERLAP = 0.5
NEGATIVE_OVERLAP = 0.2  # hits between the two are neither right nor wrong, and are ignored
UNTRUSTED = (0.1, 100.0)  # α and β for an exemplar that gave too little evidence: p is near 0
_PENALTY = 1e-6  # on α², so that cleanly separated scores do not give a step


def probabilities(scores: np.ndarray, sigmoids: np.ndarray) -> np.ndarray:
    """1 / (1 + exp(−α (score − β))), with (α, β) in the last axis of ``sigmoids``."""
    return 0.5 + 0.5 * np.tanh(sigmoids[..., 0] * (scores - sigmoids[..., 1]) / 2)


def fit_sigmoid(
    scores: np.ndarray, overlaps: np.ndarray, weights: np.ndarray | None = None
) -> tuple[float, float]:
    """Fit (α, β) to one exemplar's hits by least squares, as the original does.

    Parameters
    ----------
    scores, overlaps : (n,)
        Each hit's score, and its best intersection over union with an object of the class.
    weights : (n,), optional
        How many hits each one stands for, when only some images were scanned.
    """
    positive = overlaps >= POSITIVE_OVERLAP
    if positive.sum() <= 1 or positive.all():
        return UNTRUSTED
    used = positive | (overlaps <= NEGATIVE_OVERLAP)
    weights = (np.ones(len(scores)) if weights is None else weights)[used]
    start = float(scores[positive].mean())
    return _descend(
        scores[used].astype(float), positive[used] * 1.0, weights / weights.sum(), start
    )


@kernel
def _descend(
    scores: np.ndarray, targets: np.ndarray, weights: np.ndarray, beta: float
) -> tuple[float, float]:
    """Levenberg–Marquardt from α = 3. SciPy's would take minutes over VOC's 12,608 exemplars."""
    alpha, damping = 3.0, 1e-2
    best_loss, best = np.inf, (alpha, beta, 0.0, 0.0, 0.0, 0.0, 0.0)
    for _ in range(200):
        loss, ga, gb, haa, hab, hbb = _PENALTY * alpha**2, _PENALTY * alpha, 0.0, _PENALTY, 0.0, 0.0
        for i in range(len(scores)):
            p = 1 / (1 + np.exp(-alpha * (scores[i] - beta)))
            error, weight = p - targets[i], weights[i]
            da, db = p * (1 - p) * (scores[i] - beta), -p * (1 - p) * alpha
            loss += weight * error**2
            ga, gb = ga + weight * error * da, gb + weight * error * db
            haa, hab, hbb = haa + weight * da * da, hab + weight * da * db, hbb + weight * db * db
        if abs(best_loss - loss) < 1e-10:
            break
        if loss < best_loss and alpha > 0:  # a higher score must never mean a lower probability
            best_loss, best, damping = loss, (alpha, beta, ga, gb, haa, hab, hbb), damping / 3
        else:
            damping *= 5
        alpha, beta, ga, gb, haa, hab, hbb = best
        haa, hbb = haa * (1 + damping), hbb * (1 + damping) + 1e-12
        determinant = haa * hbb - hab * hab
        alpha -= (hbb * ga - hab * gb) / determinant
        beta -= (haa * gb - hab * ga) / determinant
    return best[0], best[1]
