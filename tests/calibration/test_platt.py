import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from esvm_core.calibration.platt import fit_sigmoid, probabilities


def random_hits(random):
    """Scores and overlaps: a few objects above a crowd of false hits near the margin."""
    true, false = random.integers(2, 30), random.integers(1, 400)
    scores = -1 + random.exponential([random.uniform(0.03, 0.5)] * true + [0.07] * false)
    return scores, np.repeat([0.5, 0.2], [true, false])


def test_the_sigmoid_worked_on_paper_and_far_out():
    scores = np.array([-0.5, -0.5 + np.log(3) / 4, -1e6, 1e6])
    assert probabilities(scores, np.array([4, -0.5])) == pytest.approx([0.5, 0.75, 0, 1])


@pytest.mark.parametrize("seed", range(20))
def test_the_fit_is_as_good_as_the_originals_nelder_mead(seed):
    scores, overlaps = random_hits(np.random.default_rng(seed))
    true = overlaps >= 0.5

    def loss(sigmoid):
        alpha, beta = sigmoid
        return np.mean((expit(alpha * (scores - beta)) - true) ** 2) + 1e-6 * alpha**2

    peer = minimize(
        loss, [3, scores[true].mean()], method="Nelder-Mead", bounds=[(0, None), (None, None)]
    )
    alpha, beta = fit_sigmoid(scores, overlaps)
    assert alpha > 0 and loss((alpha, beta)) <= 1.01 * peer.fun


def test_middling_overlaps_are_ignored_and_weights_count_as_repeats():
    random = np.random.default_rng(0)
    scores, overlaps = random_hits(random)
    extended = np.append(scores, [1, -1]), np.append(overlaps, [0.21, 0.49])
    assert fit_sigmoid(*extended) == fit_sigmoid(scores, overlaps)
    repeats = np.where(overlaps < 0.5, 3, 1)
    expected = fit_sigmoid(scores.repeat(repeats), overlaps.repeat(repeats))
    assert fit_sigmoid(scores, overlaps, repeats * 1.0) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("overlaps", [[], [0, 0.1], [0.9, 0, 0], [0.9, 0.8]])
def test_too_little_evidence_gives_the_originals_fallback(overlaps):
    assert fit_sigmoid(np.zeros(len(overlaps)), np.array(overlaps)) == (0.1, 100)


@pytest.mark.parametrize(
    "scores, overlaps",
    [([0, 0, 0, 0], [1, 1, 0, 0]), ([-1, -1, 1, 1], [1, 1, 0, 0]), ([1, 0, -1], [1, 1, 0.3])],
)
def test_useless_scores_still_give_a_rising_sigmoid_that_a_model_file_can_hold(scores, overlaps):
    alpha, beta = fit_sigmoid(np.array(scores, float), np.array(overlaps))
    assert 0 < alpha < 1e9 and abs(beta) < 1e9
