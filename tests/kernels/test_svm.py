import numpy as np
import pytest

from esvm_core.learning.solver import solve


@pytest.mark.parametrize("length", [1, 63, 64, 200])
@pytest.mark.parametrize("dtype", [np.int8, np.float32])
@pytest.mark.parametrize("budget", [0.05, 5.0])
def test_the_dual_solution_is_feasible_and_closes_the_duality_gap(length, dtype, budget):
    examples = np.random.default_rng(length).integers(128, size=(81, length))
    typed = examples.astype(dtype)
    w, bias, alphas, scores = solve(typed[0], typed[1:], budget, 0.01, unit=0.01)
    positive, negatives = examples[0] * 0.01, examples[1:] * 0.01
    assert alphas.min() >= 0 and alphas.max() <= 0.01 and alphas.sum() <= budget * 1.002
    np.testing.assert_allclose(w, alphas @ (positive - negatives), atol=1e-5)
    np.testing.assert_allclose(scores, negatives @ w + bias, atol=1e-4)
    losses = budget * max(0, 1 - w @ positive - bias) + 0.01 * np.maximum(0, 1 + scores).sum()
    assert w @ w / 2 + losses == pytest.approx(2 * alphas.sum() - w @ w / 2, rel=0.01)
