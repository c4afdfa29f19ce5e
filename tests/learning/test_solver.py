import numpy as np
import pytest
from sklearn.svm import SVC

from esvm_core import Canvas, InputError
from esvm_core.features import STEP
from esvm_core.learning.solver import objective, solve
from tests.builders import clutter


@pytest.fixture(scope="module")
def windows():
    """One positive and 300 negatives of 6 × 5 real cells, as bytes."""
    random = np.random.default_rng(0)
    canvas = Canvas.of(clutter(random, 200, 260))
    chosen = random.choice(canvas.windows, 301, replace=False)
    return canvas.cut(chosen, (4, 3, 9, 9)).view(np.int8)


def cost(w, bias, examples, c_positive, c_negative):
    scores = examples @ w.ravel() + bias
    hinges = c_positive * max(0, 1 - scores[0]) + c_negative * np.maximum(0, 1 + scores[1:]).sum()
    return (w.astype(float) ** 2).sum() / 2 + hinges


def test_two_points_worked_on_paper():
    """With a hard margin the plane bisects them; a small C₂ caps α, and b then favours x_E."""
    w, bias, alphas, _ = solve(np.array([3.0, 1]), np.array([[1.0, 1]]), 10, 10, tolerance=1e-6)
    assert [*w, bias, *alphas] == pytest.approx([1, 0, -2, 0.5], abs=1e-5)
    w, bias, alphas, _ = solve(np.array([3.0, 1]), np.array([[1.0, 1]]))
    assert [*w, bias, *alphas] == pytest.approx([0.02, 0, 0.94, 0.01])


@pytest.mark.parametrize("as_bytes", [True, False])
@pytest.mark.parametrize(
    "c_positive, c_negative, unit, budget_binds",
    [
        (0.5, 0.01, STEP, False),
        (0.5, 0.01, STEP / 4, True),
        (0.05, 0.01, STEP, True),
        (0.005, 0.01, STEP, True),
        (50, 1, STEP, False),
    ],
)
def test_the_objective_is_within_one_percent_of_libsvms(
    windows, c_positive, c_negative, unit, budget_binds, as_bytes
):
    examples, costs = windows.reshape(len(windows), -1) * unit, (c_positive, c_negative)
    peer = SVC(kernel="linear", class_weight={1: c_positive, 0: c_negative}, tol=1e-5)
    peer.fit(examples, np.arange(len(examples)) == 0)
    if as_bytes:
        w, bias, alphas, _ = solve(windows[0], windows[1:], *costs, unit=unit)
    else:
        w, bias, alphas, _ = solve(examples[0], examples[1:], *costs)
    ours = cost(w, bias, examples, *costs)
    assert ours == pytest.approx(cost(peer.coef_, peer.intercept_[0], examples, *costs), rel=0.01)
    assert objective(w, bias, examples[0], examples[1:], *costs) == pytest.approx(ours)
    assert (alphas.sum() > 0.99 * c_positive) == budget_binds


def test_the_bias_is_free_so_moving_all_examples_leaves_the_weights(windows):
    examples = windows * STEP
    here, there = (solve(x[0], x[1:], tolerance=1e-5) for x in (examples, examples + 7))
    np.testing.assert_allclose(there.weights, here.weights, atol=1e-4)
    np.testing.assert_allclose(there.scores, here.scores, atol=1e-3)


def test_any_warm_start_reaches_the_same_solution_and_is_left_alone(windows):
    cold = solve(windows[0], windows[1:], unit=STEP)
    for start in (cold.alphas, np.full(300, 5.0), np.full(300, -1.0)):
        before = start.copy()
        warm = solve(windows[0], windows[1:], unit=STEP, alphas=start)
        np.testing.assert_allclose(warm.scores, cold.scores, atol=0.01)
        assert np.array_equal(start, before)


def test_negatives_that_equal_the_positive_give_zero_weights(windows):
    for copies, bias in [(3, 1), (100, -1)]:  # C₁ outweighs up to 50 negatives
        solution = solve(windows[0], windows[[0] * copies], unit=STEP)
        assert not solution.weights.any() and solution.bias == bias


@pytest.mark.parametrize(
    "shape, options",
    [((0, 4), {}), ((3, 5), {}), ((3, 4), {"c_negative": 0}), ((3, 4), {"alphas": np.zeros(2)})],
)
def test_a_senseless_problem_is_refused(shape, options):
    with pytest.raises(InputError):
        solve(np.ones(4), np.zeros(shape), **options)


def test_negative_bytes_do_not_wrap_round():
    examples = np.random.default_rng(0).integers(-127, 128, (50, 64), np.int8)
    as_bytes, as_floats = (solve(x[0], x[1:], unit=0.01) for x in (examples, examples * 1.0))
    np.testing.assert_allclose(as_bytes.weights, as_floats.weights, atol=1e-4)
